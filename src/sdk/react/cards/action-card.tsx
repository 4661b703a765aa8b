import { useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import type { Action } from '../../../domain/actions/resource';
import { hasCuts, promptFor } from '../../../domain/actions/shown';
import type { AllLabels } from '../labels';
import { useLabels, useSession, useTimeLeft } from '../live/context';
import { describe, inWords, isFinal, needsOperator } from '../live/statuses';
import type { Progress } from '../live/use-command';
import { useResource, type LiveResource } from '../live/use-resource';
import { CommandStatus, Note, Pill, StatusPill } from '../ui/controls';
import { LongText, Text, timeInWords } from '../ui/text';
import { Arguments, Marked } from './arguments';
import { Card, TimeLeft, type CardPlacement } from './card';
import { Confirmation, decisionKeyOf, type Commands } from './confirmation';
import { ResponseDialog, type OpenDialog } from './dialogs';
import { useOnBehalf } from './on-behalf';
import { decisionOn, mayRespond } from './people';
import { Stages } from './stages';
import { changedKeys, Values } from './values';

/** The exact prompt, with the words of an amendment marked. Where Parley wrote it from a tool's arguments, those as rows. */
function ActionPrompt({ action }: { action: Action }) {
  const labels = useLabels();
  const { prompt, code, executor, arguments: values } = action;
  const hasValues = Object.keys(values).length > 0;
  if (prompt === null || (executor && hasValues && prompt === promptFor(code, values))) {
    return (
      <>
        <Text className="parley-prompt">{prompt === null ? labels.requestTo(inWords(code)) : labels.run(code)}</Text>
        <Arguments values={values} />
        {hasCuts(values) && <Note tone="warn">{labels.wereCut}</Note>}
      </>
    );
  }
  const before = action.timeline.findLast(({ event }) => event === 'amended')?.previous_prompt;
  return (
    <>
      <Text className="parley-prompt">{before ? <Marked before={before} after={prompt} /> : prompt}</Text>
      {executor && hasValues && (
        <details>
          <summary>{labels.arguments}</summary>
          <Arguments values={values} />
        </details>
      )}
    </>
  );
}

/** What a person should weigh before they confirm. */
function Warnings({ action, open }: { action: Action; open: boolean }) {
  const labels = useLabels();
  const { repeats, over_limit: limits = [], overages = [] } = action;
  const number = (amount: number): string => amount.toLocaleString(labels.locale, { maximumFractionDigits: 20 });
  /** Only the staff are told how far over it is. */
  function overage(name: string): string {
    const { max = 0, excess } = overages.find((each) => each.name === name) ?? {};
    if (excess === undefined) return labels.overLimit(name);
    return excess === null ? labels.limitUnchecked(name) : labels.overLimitBy(name, number(excess), number(max));
  }
  return (
    <>
      {repeats && (
        <Note tone="warn">
          {labels.repeat(timeInWords(repeats.at, labels))} {open && labels.repeatAgain}
        </Note>
      )}
      {limits.length > 0 && (
        <Note tone="warn">
          {limits.map((name) => (
            <Text key={name}>{overage(name)}</Text>
          ))}
        </Note>
      )}
      {changedKeys(action.proposed_arguments, action.arguments).length > 0 && (
        <div className="parley-amended">
          <p className="parley-quiet">{labels.changedSince}</p>
          <Values values={action.arguments} before={action.proposed_arguments} />
        </div>
      )}
    </>
  );
}

function Outcome({ action, lost }: { action: Action; lost: boolean }) {
  const labels = useLabels();
  const { status, paused, message } = action;
  const decision = decisionOn(action, labels);
  const reason = action.timeline.findLast((entry) => entry.event === status)?.reason;
  if (status === 'preparing') return null;
  if (status === 'awaiting_confirmation') return <p className="parley-quiet">{labels.confirmTimeUp}</p>;
  const underWay = status === 'approved' && action.executor ? labels.mayGoAhead : labels.underWay;
  return (
    <div className="parley-outcome">
      {lost && <Note tone="warn">{decision ? labels.respondedFirst : labels.tooLate}</Note>}
      <Note tone={paused ? 'warn' : describe(status).tone}>
        <LongText>{paused ? labels.isHeld : (message ?? underWay)}</LongText>
        {decision && <p className="parley-decision">{decision}</p>}
        {reason && (
          <div className="parley-remark">
            <b>{labels.reason}</b> <LongText>{reason}</LongText>
          </div>
        )}
      </Note>
    </div>
  );
}

function badgeOf({ status, expires_at, timeline, executor, paused }: Action, labels: AllLabels) {
  if (status === 'awaiting_confirmation' && expires_at) return <TimeLeft until={expires_at} />;
  if (paused) return <Pill tone="warn">{labels.held}</Pill>;
  const via = timeline.at(-1)?.via;
  const running = executor ? labels.running : via === 'policy' ? labels.byPolicy : via === 'retry' && labels.retrying;
  return status === 'executing' && running ? <Pill tone="busy">{running}</Pill> : <StatusPill status={status} />;
}

/** The progress of this card's own command, or `saved` while anybody's command awaits a verdict. */
function useCurrentProgress({ resource, progress }: LiveResource<Action>): Progress {
  const steps = resource?.timeline.length;
  const sentAt = useRef(steps);
  if (progress.is === 'sending') sentAt.current = steps;
  if (progress.is !== 'sending' && resource?.processing?.length) return { is: 'saved', stored: resource.processing };
  // Once the action has moved on, "may not have been sent" no longer helps. A refusal stays, since it explains.
  const outdated = progress.is === 'failed' && progress.problem.status >= 500 && sentAt.current !== steps;
  return outdated ? { is: 'idle' } : progress;
}

export interface ActionPlacement extends CardPlacement {
  /** In place of "Confirmation". */
  kind?: string;
  /** In place of the stages. */
  facts?: (action: Action) => ReactNode;
  /** In place of the outcome, while the action needs an operator. */
  recovery?: (commands: Commands) => ReactNode;
}

export function ActionView({ placement, live }: { placement: ActionPlacement; live: LiveResource<Action> }) {
  const { resource: action } = live;
  const { facts, recovery } = placement;
  const labels = useLabels();
  const session = useSession();
  const progress = useCurrentProgress(live);
  const busy = live.busy || progress.is === 'saved';
  const { sender, field } = useOnBehalf(action, busy);
  const [dialog, setDialog] = useState<OpenDialog>();
  const lastSent = useRef('');
  function send(command: string, body: object): void {
    lastSent.current = command;
    live.send(command, body);
  }
  const respond = (command: string, body: object): void =>
    send(command, { ...body, ...sender, revision: action?.approval?.revision });
  function closeDialog(): void {
    setDialog(undefined);
    if (lastSent.current === 'amend') live.dismiss();
  }
  useLayoutEffect(
    () => void (progress.is === 'applied' && lastSent.current === 'amend' && setDialog(undefined)),
    [progress.is],
  );

  const awaiting = action?.status === 'awaiting_confirmation';
  const left = useTimeLeft(awaiting ? action.expires_at : undefined);
  // A response that is on its way is judged by when it arrived, so it may yet count.
  const open = awaiting && (left !== null || busy);
  const responded = ['confirm', 'decline', 'amend'].includes(lastSent.current);
  const lost = responded && progress.is === 'failed' && progress.problem.status === 409;
  const awaitsOperator = !!action && needsOperator(action);
  const recovering = awaitsOperator && recovery;

  return (
    <Card
      kind={placement.kind ?? labels.confirmation}
      {...{ placement, live }}
      badge={action && badgeOf(action, labels)}
      phase={action ? `${open}/${action.status}/${decisionKeyOf(action)}` : ''}
      finished={!!action && (isFinal(action.status) || (awaitsOperator && !recovery))}
    >
      {action && (
        <>
          <ActionPrompt action={action} />
          <Warnings {...{ action, open }} />
          {facts ? facts(action) : <Stages action={action} />}
          {open && (
            <Confirmation
              {...{ action, busy }}
              by={sender.by}
              send={respond}
              onOpen={(kind) => setDialog({ kind, seen: action })}
            >
              {field}
            </Confirmation>
          )}
          <div role="status">{!open && !recovering && <Outcome {...{ action, lost }} />}</div>
          {recovering && recovering({ action, busy, send })}
          {dialog?.kind !== 'amend' && (open || (!lost && (awaitsOperator || progress.is === 'failed'))) && (
            <CommandStatus progress={progress} />
          )}
          {dialog && (
            <ResponseDialog
              {...dialog}
              {...{ action, busy, progress }}
              mayStill={open && mayRespond(action, session)}
              send={respond}
              onClose={closeDialog}
            />
          )}
        </>
      )}
    </Card>
  );
}

export function ActionCard(placement: ActionPlacement) {
  return <ActionView placement={placement} live={useResource('actions', placement)} />;
}
