import { useState } from 'preact/hooks';
import { pathOf } from '../api/http';
import type { Action } from '../api/types';
import { useResource } from '../api/use-resource';
import { useTimeLeft } from '../shared/clock';
import { useSession } from '../shared/session';
import { ActionPill, describe, needsOperator } from '../ui/action-status';
import { Card, type Placement } from '../ui/card';
import { DecidingButton, Note, Pill, Receipt } from '../ui/controls';
import { LongText, Text, Time } from '../ui/text';

function Outcome({ action, lost }: { action: Action; lost: boolean }) {
  const { role } = useSession();
  const { tone } = describe(action.status);
  const decision = action.timeline.find(({ event }) => event === 'executing' || event === 'declined');
  if (action.status === 'awaiting_confirmation') return <p class="quiet">The time for confirming has run out.</p>;
  return (
    <div class="stack">
      {lost && (
        <Note tone="warn">
          {decision ? 'Another response came first, so yours was not used.' : 'Your response came too late to be used.'}
        </Note>
      )}
      <Note tone={tone}>
        <LongText>{action.message ?? 'Working on it. It carries on if you close this page.'}</LongText>
      </Note>
      {decision?.by && (
        <p class="quiet">
          {decision.event === 'declined' ? 'Declined' : 'Confirmed'} by <bdi>{decision.by}</bdi> ·{' '}
          <Time at={decision.at} />
        </p>
      )}
      {role === 'service' && needsOperator(action) && <a href="#attention">Open Needs attention</a>}
    </div>
  );
}

export function ConfirmationCard(placement: Placement) {
  const path = pathOf('actions', placement.row.id);
  const { subject } = useSession();
  const [standIn, setStandIn] = useState<string>();
  const { resource, problem, progress, busy, send } = useResource<Action>(path, ({ status }) => {
    if ((status === 'awaiting_confirmation' && placement.listed) || describe(status).final) return 'rest';
    return needsOperator({ status }) ? 'poll' : 'wait';
  });

  const awaiting = resource?.status === 'awaiting_confirmation';
  const left = useTimeLeft(awaiting ? resource.expires_at : undefined);
  const open = awaiting && (left !== null || busy);
  const lost = progress.is === 'failed' && progress.problem.status === 409;
  const finished = !!resource && (!!describe(resource.status).final || needsOperator(resource));
  // Unless its host says otherwise, only the customer may confirm an action.
  const by = subject ?? standIn ?? resource?.customer.id;
  const badge = resource && (awaiting ? <Pill>{left ?? 'Time is up'}</Pill> : <ActionPill action={resource} />);

  return (
    <Card {...placement} kind="Confirmation" {...{ badge, problem, finished }}>
      {resource && (
        <>
          <Text class="prompt">{resource.prompt ?? placement.row.text}</Text>
          {open && (
            <div class="buttons">
              <DecidingButton primary busy={busy} onClick={() => send(`${path}/confirm`, { by })}>
                Confirm
              </DecidingButton>
              <DecidingButton busy={busy} onClick={() => send(`${path}/decline`, { by })}>
                Decline
              </DecidingButton>
              {subject === null && (
                <label class="inline-field">
                  On behalf of
                  <input dir="auto" value={by} readOnly={busy} onInput={(e) => setStandIn(e.currentTarget.value)} />
                </label>
              )}
            </div>
          )}
          {open && <Receipt progress={progress} />}
          <div role="status">{!open && <Outcome action={resource} lost={lost} />}</div>
        </>
      )}
    </Card>
  );
}
