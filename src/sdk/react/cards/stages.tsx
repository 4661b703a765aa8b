import type { Action } from '../../../domain/actions/resource';
import type { ApprovalStage } from '../../../domain/approvals/stages';
import { useLabels } from '../live/context';
import { Time, timeInWords } from '../ui/text';
import { audienceInWords, nameOf } from './people';

function Escalation({ stage: { escalates_to, escalated, escalates_at } }: { stage: ApprovalStage }) {
  const labels = useLabels();
  const names = audienceInWords(escalates_to, labels);
  const news = escalated
    ? labels.escalated(names)
    : escalates_at && labels.escalates(names, timeInWords(escalates_at, labels));
  return news ? <p className="parley-quiet">{news}</p> : null;
}

/** Which stage an approval is at, who has voted, and whom it waits for. */
export function Stages({ action }: { action: Action }) {
  const labels = useLabels();
  const { approval, status, customer } = action;
  // A lone confirmation by the customer needs no explaining.
  const isPlain = ({ by, escalates_to }: ApprovalStage): boolean =>
    by.join() === 'customer' && escalates_to.length === 0;
  if (!approval || approval.stages.every(isPlain)) return null;
  return (
    <ol className="parley-stages" aria-label={labels.stages}>
      {approval.stages.map((stage, index) => {
        const { by, count, votes } = stage;
        const met = votes.length >= count;
        const open = status === 'awaiting_confirmation' && index === approval.stage;
        const names = audienceInWords(by, labels, customer.id);
        const isToCome = status === 'awaiting_confirmation' && !open && !met;
        return (
          <li key={index} className={met ? 'parley-met' : undefined} aria-current={open ? 'step' : undefined}>
            <span className="parley-number" aria-hidden="true">
              {met ? '✓' : index + 1}
            </span>
            <div>
              <p className="parley-who">
                {open ? labels.waitingFor(names) : isToCome ? labels.then(names) : names.replace(/^the /, 'The ')}
                {count > 1 && ` · ${labels.outOf(votes.length, count)}`}
              </p>
              {votes.map((vote, at) => (
                <p key={at} className="parley-quiet">
                  {labels.doneBy(labels.confirmed, nameOf(vote, labels))} · <Time at={vote.at} />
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
