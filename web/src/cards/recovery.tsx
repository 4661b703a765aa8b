import { useId, useState } from 'preact/hooks';
import { TimeLeft } from '../../../src/sdk/react/cards/card';
import type { Commands } from '../../../src/sdk/react/cards/confirmation';
import { Values } from '../../../src/sdk/react/cards/values';
import { useDraft, useSession } from '../../../src/sdk/react/live/context';
import { DecidingButton, Form, Note } from '../../../src/sdk/react/ui/controls';
import { Choice, Field } from '../../../src/sdk/react/ui/fields';
import { LongText, Text } from '../../../src/sdk/react/ui/text';
import type { Action } from '../api/types';
import { AskFirst } from '../ui/dialog';
import { Facts } from '../ui/screen';
import { Steps } from './steps';
import { actionSteps } from './timeline';

export function WorkflowLink({ id }: { id: string }) {
  const { workflows_url } = useSession();
  if (!workflows_url) return <code class="whole">{id}</code>;
  return (
    <a href={`${workflows_url}/${encodeURIComponent(id)}`} target="_blank" rel="noreferrer">
      Open in the Temporal UI
    </a>
  );
}

/** What an operator needs in order to look the action up in the system that it writes to. */
export function ActionFacts({ action }: { action: Action }) {
  const { code, attempts } = action;
  return (
    <Facts
      facts={{
        Action: (
          <>
            <code>{code}</code>, {attempts} {attempts === 1 ? 'attempt' : 'attempts'}
          </>
        ),
        Arguments: <Values values={action.arguments} />,
        'Idempotency key': <code class="whole">{action.idempotency_key}</code>,
        Workflow: <WorkflowLink id={action.workflow_id} />,
        Timeline: <Steps steps={actionSteps(action)} />,
      }}
    />
  );
}

const OUTCOMES = [
  { outcome: 'applied', label: 'It happened', description: 'The action ends as done.' },
  {
    outcome: 'not_applied',
    label: 'It did not happen',
    description: 'Be sure that the attempt is not still under way. The action can then be retried.',
  },
];

function ResolveForm({ action, busy, send }: Commands) {
  const group = useId();
  const { name } = useSession();
  const attempt = action.attempts;
  const [draft, edit] = useDraft(`resolve:${action.id}/${attempt}`, { outcome: '', message: '', note: '' });
  const [tried, setTried] = useState(false);
  const set = (part: Partial<typeof draft>) => edit((old) => ({ ...old, ...part }));
  return (
    <Form onSubmit={() => (draft.outcome ? send('resolve', { ...draft, attempt, by: name }) : setTried(true))}>
      <fieldset>
        <legend>
          <span class="text prompt">What happened?</span>
        </legend>
        <p class="quiet">
          {action.status === 'reconciling' && 'Parley is still asking the host, and may settle this by itself. '}
          Look up the idempotency key in the system that the action writes to.
        </p>
        <div class="pair">
          {OUTCOMES.map(({ outcome, ...words }) => (
            <Choice
              {...words}
              group={group}
              checked={draft.outcome === outcome}
              readOnly={busy}
              onChange={() => set({ outcome })}
            />
          ))}
        </div>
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

function RetryButtons({ action, busy, send }: Commands) {
  const by = useSession().name;
  const prompt = <Text>{action.prompt ?? action.code}</Text>;
  return (
    <>
      {action.message && (
        <Note tone="warn">
          <LongText>{action.message}</LongText>
        </Note>
      )}
      <div class="buttons">
        <AskFirst
          primary
          busy={busy}
          label="Retry"
          question="Run this action again?"
          yes="Yes, retry"
          onYes={() => send('retry', { attempt: action.attempts, by })}
        >
          {prompt}
          <p class="quiet">It runs under the same idempotency key, and the customer is not asked again.</p>
        </AskFirst>
        <AskFirst
          busy={busy}
          label="Give up"
          question="Give up on this action?"
          yes="Yes, give up"
          onYes={() => send('cancel', { attempt: action.attempts, by })}
        >
          {prompt}
          <p class="quiet">It ends as failed, and cannot be retried afterwards.</p>
        </AskFirst>
        {action.retry_until && <TimeLeft until={action.retry_until} suffix=" to retry" />}
      </div>
    </>
  );
}

/** Resolve, or Retry and Give up. The attempt is the `key`, so that no choice carries over to the next attempt. */
export function recovery(props: Commands) {
  const Controls = props.action.status === 'retryable_failed' ? RetryButtons : ResolveForm;
  return <Controls key={props.action.attempts} {...props} />;
}
