import { useEffect, useId, useState } from 'preact/hooks';
import { pathOf } from '../api/http';
import type { Action } from '../api/types';
import { useResource } from '../api/use-resource';
import { useDraft, useSession } from '../shared/session';
import { ActionPill, describe } from '../ui/action-status';
import { Card, type Placement } from '../ui/card';
import { DecidingButton, Choice, Field, Form, Note, Receipt } from '../ui/controls';
import { AskFirst } from '../ui/dialog';
import { LongText, Text } from '../ui/text';
import { Facts } from './facts';

const OUTCOMES = [
  { outcome: 'applied', label: 'It happened', description: 'The action ends as done.' },
  {
    outcome: 'not_applied',
    label: 'It did not happen',
    description: 'Be sure that the attempt is not still under way. The action can then be retried.',
  },
];

interface ResolveProps {
  action: Action;
  busy: boolean;
  onResolve: (body: object) => void;
}

function ResolveForm({ action, busy, onResolve }: ResolveProps) {
  const group = useId();
  const { name } = useSession();
  const [draft, edit] = useDraft(`resolve/${action.id}/${action.attempts}`, { outcome: '', message: '', note: '' });
  const [tried, setTried] = useState(false);
  const set = (part: Partial<typeof draft>) => edit((old) => ({ ...old, ...part }));
  return (
    <Form onSubmit={() => (draft.outcome ? onResolve({ ...draft, by: name }) : setTried(true))}>
      <fieldset>
        <legend>
          <span class="text prompt">What happened?</span>
        </legend>
        <p class="quiet">
          {action.status === 'reconciling' && 'Parley is still asking the host, and may settle this by itself. '}
          Look up the idempotency key in the system that the action writes to.
        </p>
        {OUTCOMES.map(({ outcome, ...words }) => (
          <Choice
            {...words}
            group={group}
            checked={draft.outcome === outcome}
            disabled={busy}
            onChange={() => set({ outcome })}
          />
        ))}
        {tried && !draft.outcome && <Note tone="bad">Choose what happened.</Note>}
      </fieldset>
      <div class="pair">
        <Field
          label="Message for the customer (optional)"
          value={draft.message}
          readOnly={busy}
          onInput={(message) => set({ message })}
        />
        <Field label="Internal note (optional)" value={draft.note} readOnly={busy} onInput={(note) => set({ note })} />
      </div>
      <div class="buttons">
        <DecidingButton primary busy={busy}>
          Resolve
        </DecidingButton>
      </div>
    </Form>
  );
}

export function AttentionCard(placement: Placement) {
  const { row, listed } = placement;
  const path = pathOf('actions', row.id);
  const { resource, problem, progress, busy, send } = useResource<Action>(path, ({ status }) => {
    if (describe(status).final) return 'rest';
    return listed && status === row.status ? 'poll' : 'wait';
  });
  const status = resource?.status;
  const { final = false, tone } = describe(status ?? row.status);
  const inDoubt = status === 'unknown_outcome' || status === 'reconciling';
  const command = (name: string, body?: object) => send(`${path}/${name}`, body, resource?.attempts);

  // Once the action has moved on, "saved" and "may not have been sent" are old news. A refusal still needs reading.
  const [sentAt, setSentAt] = useState(0);
  useEffect(() => void (progress.is === 'sending' && setSentAt(resource?.timeline.length ?? 0)), [progress]);
  const current = sentAt === resource?.timeline.length || (progress.is === 'failed' && progress.problem.status === 409);

  return (
    <Card
      {...placement}
      kind="Action"
      badge={resource && <ActionPill action={resource} />}
      {...{ problem }}
      finished={final}
    >
      {resource && (
        <>
          <Text class="prompt">{resource.prompt ?? row.text}</Text>
          <Facts action={resource} />
          <div role="status">
            {!inDoubt && (
              <Note tone={tone}>
                <LongText>{resource.message ?? 'It is being tried again.'}</LongText>
              </Note>
            )}
          </div>
          {inDoubt && (
            <ResolveForm
              key={resource.attempts}
              {...{ action: resource, busy }}
              onResolve={(body) => command('resolve', body)}
            />
          )}
          {status === 'retryable_failed' && (
            <div class="buttons" key={resource.attempts}>
              <AskFirst
                primary
                busy={busy}
                label="Retry"
                question="Run this action again?"
                yes="Yes, retry"
                onYes={() => command('retry')}
              >
                <Text>{resource.prompt ?? row.text}</Text>
              </AskFirst>
              <AskFirst
                busy={busy}
                label="Give up"
                question="Give up on this action?"
                yes="Yes, give up"
                onYes={() => command('cancel')}
              >
                <Text>{resource.prompt ?? row.text}</Text>
              </AskFirst>
            </div>
          )}
          {current && <Receipt progress={progress} />}
        </>
      )}
    </Card>
  );
}
