import { distinct } from '../approvals/names';
import { asksForMore } from '../approvals/policy';
import { changeOpenStage, unopenedStages } from '../approvals/stages';
import { accept } from '../shared/commands';
import type { Step } from '../shared/flow';
import { oneLine } from '../shared/text';
import { afterReview, withCharges } from './limits';
import { onAuthorization, refuseRequest } from './requests';
import { addToTimeline, update, type ActionState, type Request } from './state';
import { openNextStage, stageEvent } from './waiting';
import type { Review } from './work';

/**
 * Applies the host's review of an amendment. The stages stay as they are unless the policy now asks for more, and the
 * open stage always loses its votes. So an amendment never executes by itself, however little the new policy asks.
 */
export function onReview(
  reviewed: ActionState,
  request: Extract<Request, { decision: 'amend' }>,
  review: Review,
  now: number,
): Step<ActionState> {
  const before = review.outcome === 'denied' ? reviewed : afterReview(reviewed);
  if (review.outcome === 'refused') return refuseRequest(before, request, review.refusal, now);
  const { approval } = before.resource;
  if (!('arguments' in review)) return onAuthorization(before, request, review, now);
  if (!approval || !before.policy || !review.policy)
    return onAuthorization(before, request, { outcome: 'failed' }, now);

  const stricter = asksForMore(before.policy, review.policy);
  const startsOver = stricter || review.outcome === 'reconfirm';
  const policy = stricter ? review.policy : before.policy;
  const revision = approval.revision + 1;
  const cleared = startsOver
    ? { ...approval, stage: 0, stages: unopenedStages(policy) }
    : changeOpenStage(approval, { votes: [] });

  const { by, operator, channel, reason } = request.command.body;
  const previous_prompt = oneLine(before.resource.prompt ?? '', 1000);
  const noted = addToTimeline(afterReview(withCharges(before, review.charged)), 'amended', now, {
    by,
    operator,
    channel,
    reason,
    revision,
    previous_prompt,
  });
  const { prompt, repeats = before.resource.repeats } = review;
  const amended: ActionState = {
    ...update(noted, { arguments: review.arguments, prompt, repeats, approval: { ...cleared, revision } }),
    phase: { name: 'waiting' },
    binding: review.binding,
    policy,
    amendedClaims: distinct([...(before.amendedClaims ?? []), ...(review.claim ? [review.claim] : [])]),
    approvals: before.approvals?.filter(({ stage }) => stage < cleared.stage),
  };
  const { state, events = [] } = startsOver ? openNextStage(amended, 0, now) : { state: amended };
  return { state, verdicts: [accept(request.command)], events: [stageEvent(state, 'amended'), ...events] };
}
