import type { Action, ApprovalStage } from '../api/types';
import { listOf, Time } from '../ui/text';
import { audienceName, byline } from './timeline';

function Escalation({ stage: { escalates_to, escalated, escalates_at } }: { stage: ApprovalStage }) {
  const names = listOf(
    escalates_to.map((name) => audienceName(name)),
    'or',
  );
  if (escalated) return <p class="quiet">Escalated: {names} may decide too.</p>;
  return escalates_at ? (
    <p class="quiet">
      Escalates to {names} at <Time at={escalates_at} />
    </p>
  ) : null;
}

/** Which stage an approval is at, who has voted, and whom it waits for. */
export function Stages({ action }: { action: Action }) {
  const { approval, status, customer } = action;
  // A lone confirmation by the customer needs no explaining.
  const isPlain = ({ by, escalates_to }: ApprovalStage): boolean =>
    by.join() === 'customer' && escalates_to.length === 0;
  if (!approval || approval.stages.every(isPlain)) return null;
  return (
    <ol class="stages" aria-label="Approval stages">
      {approval.stages.map((stage, index) => {
        const { by, count, votes } = stage;
        const met = votes.length >= count;
        const open = status === 'awaiting_confirmation' && index === approval.stage;
        const names = listOf(
          by.map((name) => audienceName(name, customer.id)),
          'or',
        );
        const isToCome = status === 'awaiting_confirmation' && !open && !met;
        return (
          <li class={met ? 'met' : undefined} aria-current={open ? 'step' : undefined}>
            <span class="number" aria-hidden="true">
              {met ? '✓' : index + 1}
            </span>
            <div>
              <p class="who">
                {open ? `Waiting for ${names}` : isToCome ? `Then ${names}` : names.replace(/^the /, 'The ')}
                {count > 1 && ` · ${votes.length} of ${count}`}
              </p>
              {votes.map((vote) => (
                <p class="quiet">
                  Confirmed{byline(vote)} · <Time at={vote.at} />
                </p>
              ))}
              {open && <Escalation stage={stage} />}
            </div>
          </li>
        );
      })}
    </ol>
  );
}
