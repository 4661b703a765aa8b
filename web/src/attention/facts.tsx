import type { Action } from '../api/types';
import { useSession } from '../shared/session';
import { describe } from '../ui/action-status';
import { LongText, Time } from '../ui/text';

/** What an operator needs in order to look the action up in the system that it writes to. */
export function Facts({ action }: { action: Action }) {
  const { workflows_url } = useSession();
  return (
    <dl class="facts">
      <dt>Action</dt>
      <dd>
        <code>{action.code}</code> for <bdi>{action.customer.id}</bdi>, {action.attempts}{' '}
        {action.attempts === 1 ? 'attempt' : 'attempts'}
      </dd>
      <dt>Arguments</dt>
      <dd class="mono">
        <LongText>{JSON.stringify(action.arguments)}</LongText>
      </dd>
      <dt>Idempotency key</dt>
      <dd>
        <code class="whole">{action.idempotency_key}</code>
      </dd>
      <dt>Workflow</dt>
      <dd>
        {workflows_url ? (
          <a href={`${workflows_url}/${encodeURIComponent(action.workflow_id)}`} target="_blank" rel="noreferrer">
            Open in the Temporal UI
          </a>
        ) : (
          <code class="whole">{action.workflow_id}</code>
        )}
      </dd>
      <dt>Timeline</dt>
      <dd>
        <ol class="timeline">
          {action.timeline.map(({ at, event, by }) => (
            <li>
              <span>
                {event === 'denied' ? 'Not allowed to respond' : describe(event).label}
                {by && ' · '}
                <bdi>{by}</bdi>
              </span>
              <Time at={at} exact />
            </li>
          ))}
        </ol>
      </dd>
    </dl>
  );
}
