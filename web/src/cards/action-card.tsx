import { useRef } from 'preact/hooks';
import type { Action } from '../api/types';
import type { Progress } from '../api/use-command';
import { useResource, type LiveResource } from '../api/use-resource';
import { useTimeLeft } from '../shared/clock';
import { useSession } from '../shared/session';
import { describe, isFinal, needsOperator } from '../shared/statuses';
import { Note, Pill, CommandStatus, StatusPill } from '../ui/controls';
import { LongText, Time } from '../ui/text';
import { Card, TimeLeft, type CardPlacement } from './card';
import { markChanges } from './changes';
import { Confirmation } from './confirmation';
import { ActionFacts, Recovery } from './recovery';
import { Stages } from './stages';
import { decisionOn } from './timeline';
import { changedKeys, Values } from './values';

/** The exact prompt. After an amendment, the words that differ from the one before are marked. */
function ActionPrompt({ action }: { action: Action }) {
  const prompt = action.prompt ?? action.code;
  const split = action.executor ? prompt.indexOf('\n\n') : -1;
  if (split > 0)
    return (
      <>
        <span class="text prompt">{prompt.slice(0, split)}</span>
        <span class="text mono arguments">
          {prompt
            .slice(split + 2)
            .split(/(?<=\n)/)
            .map((line) => (
              <span>{line}</span>
            ))}
        </span>
      </>
    );
  const before = action.timeline.findLast(({ event }) => event === 'amended')?.previous_prompt;
  return (
    <span class="text prompt" dir="auto">
      {!before
        ? prompt
        : markChanges(before, prompt).map(({ text, changed }) => (changed ? <mark>{text}</mark> : text))}
    </span>
  );
}

const UNDER_WAY = {
  approved: 'Nothing has been done yet. The agent that asked can now go ahead.',
  executing: 'Working on it. It carries on if you close this page.',
};

function Outcome({ action, lost }: { action: Action; lost: boolean }) {
  const decision = decisionOn(action);
  const reason = action.timeline.findLast((entry) => entry.event === action.status)?.reason;
  if (action.status === 'awaiting_confirmation') return <p class="quiet">The time for confirming has run out.</p>;
  return (
    <div class="outcome">
      {lost && (
        <Note tone="warn">
          {decision
            ? 'Somebody else responded first, so yours was not used.'
            : 'Your response came too late to be used.'}
        </Note>
      )}
      <Note tone={describe(action.status).tone}>
        <LongText>{action.message ?? UNDER_WAY[action.status === 'approved' ? 'approved' : 'executing']}</LongText>
        {decision && <p class="decision">{decision}</p>}
        {reason && (
          <div class="remark">
            <b>Reason</b> <LongText>{reason}</LongText>
          </div>
        )}
      </Note>
    </div>
  );
}

function badgeOf(action: Action) {
  const { status, expires_at, timeline } = action;
  if (status === 'awaiting_confirmation' && expires_at) return <TimeLeft until={expires_at} />;
  const via = timeline.at(-1)?.via;
  if (status === 'executing' && action.executor) return <Pill tone="busy">Running</Pill>;
  if (status === 'executing' && via)
    return <Pill tone="busy">{via === 'policy' ? 'Approved by policy' : 'Retrying'}</Pill>;
  return <StatusPill status={status} />;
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

interface ActionViewProps {
  placement: CardPlacement;
  live: LiveResource<Action>;
  /** Whether to offer Resolve, Retry and Give up, and whether with the facts that they need. */
  recovery?: 'buttons' | 'buttons and facts';
}

export function ActionView({ placement, live, recovery }: ActionViewProps) {
  const { resource: action, problem } = live;
  const { role } = useSession();
  const progress = useCurrentProgress(live);
  const busy = live.busy || progress.is === 'saved';
  const lastSent = useRef('');
  function send(command: string, body: object): void {
    lastSent.current = command;
    live.send(command, body);
  }

  const awaiting = action?.status === 'awaiting_confirmation';
  const left = useTimeLeft(awaiting ? action.expires_at : undefined);
  // A response that is on its way is judged by when it arrived, so it may yet count.
  const open = awaiting && (left !== null || busy);
  const responded = ['confirm', 'decline', 'amend'].includes(lastSent.current);
  const lost = responded && progress.is === 'failed' && progress.problem.status === 409;
  const awaitsOperator = !!action && needsOperator(action);
  const finished = !!action && (isFinal(action.status) || (awaitsOperator && !recovery));

  return (
    <Card
      kind={recovery ? 'Action' : 'Confirmation'}
      resource={action}
      {...{ placement, problem, finished }}
      badge={action && badgeOf(action)}
      reread={live.reread}
    >
      {action && (
        <>
          <ActionPrompt action={action} />
          {action.repeats && (
            <Note tone="warn">
              The same was already done at <Time at={action.repeats.at} />.{open && ' Confirming does it again.'}
            </Note>
          )}
          {changedKeys(action.proposed_arguments, action.arguments).length > 0 && (
            <div class="amended">
              <p class="quiet">Changed since it was proposed</p>
              <Values values={action.arguments} before={action.proposed_arguments} onlyChanged />
            </div>
          )}
          {recovery === 'buttons and facts' ? <ActionFacts action={action} /> : <Stages action={action} />}
          {open && <Confirmation {...{ action, busy, progress, send }} />}
          <div role="status">{!open && !(recovery && awaitsOperator) && <Outcome {...{ action, lost }} />}</div>
          {recovery && awaitsOperator && <Recovery key={action.attempts} {...{ action, busy, send }} />}
          {!open && !lost && (awaitsOperator || progress.is === 'failed') && <CommandStatus progress={progress} />}
          {role === 'service' && awaitsOperator && !recovery && (
            <a class="link" href="#attention">
              Open Needs attention
            </a>
          )}
        </>
      )}
    </Card>
  );
}

export function ActionCard({ recovery, ...placement }: CardPlacement & Pick<ActionViewProps, 'recovery'>) {
  return <ActionView {...{ placement, recovery }} live={useResource('actions', placement)} />;
}
