import { distinct } from '../approvals/names';
import { asksForMore } from '../approvals/policy';
import { changeOpenStage, unopenedStages } from '../approvals/stages';
import { accept } from '../shared/commands';
import type { Step } from '../shared/flow';
import { byteLength, cutToBytes, oneLine } from '../shared/text';
import { afterReview, withCharges } from './limits';
import { onAuthorization, refuseRequest } from './requests';
import { addToTimeline, update, type ActionState, type Request } from './state';
import { openNextStage, stageEvent } from './waiting';
import type { Review } from './work';

const PREVIOUS_BYTES = { all: 1000, start: 300 };
/** A passage of this many characters that the new prompt lacks is taken for a change. */
const PASSAGE = 24;

/** The prompt that was replaced. Of a long one, its start and then the passages that changed, wherever they are. */
export function replacedText(before: string, after: string): string {
  const [old, now] = [oneLine(before, Infinity), oneLine(after, Infinity)];
  if (byteLength(old) <= PREVIOUS_BYTES.all) return old;
  const kept = new Set(Array.from({ length: now.length }, (_, at) => now.slice(at, at + PASSAGE)));
  const passages: { from: number; to: number }[] = [];
  for (let at = cutToBytes(old, PREVIOUS_BYTES.start).length - PASSAGE; at < old.length; at++) {
    if (kept.has(old.slice(at, at + PASSAGE))) continue;
    const last = passages.at(-1);
    if (last && at <= last.to) last.to = at + PASSAGE;
    else passages.push({ from: at, to: at + PASSAGE });
  }
  const quoted = passages.map(({ from, to }) => old.slice(from, to).toWellFormed() + (to < old.length ? '…' : ''));
  const changes = oneLine(quoted.join(' '), PREVIOUS_BYTES.all - PREVIOUS_BYTES.start);
  return oneLine(old, PREVIOUS_BYTES.all - byteLength(changes)) + changes;
}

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
  const previous_prompt = replacedText(before.resource.prompt ?? '', review.prompt);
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
