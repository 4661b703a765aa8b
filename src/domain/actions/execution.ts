import { after, backoffS } from '../shared/time';
import { end, enter, update, type ActionState, type Details, type Particulars, type Phase } from './state';
import type { AttemptOutcome, Finding } from './work';

/* From consent to an outcome. An attempt begins in one place, `beginAttempt`, and only when nothing is in doubt. */

const FIRST_BACKOFF_S = 0.5;
const LONGEST_BACKOFF_S = 30;
/** Asks are at most this far apart, or further where that would make more than about a hundred. */
const LONGEST_ASK_GAP_S = 60;
const MAX_ASKS = 100;
const HAND_BACK_PAUSE_S = 2;

export const RESET_CAUSE = 'The workflow was reset, and a run made by a Reset never executes.';

type Reconciling = Extract<Phase, { name: 'reconciling' }>;

function beginAttempt(state: ActionState, now: number, details?: Details): ActionState {
  if (state.reset) return markUnknown(state, now, { details: { ...details, cause: RESET_CAUSE } });
  const next = {
    ...update(state, { attempts: state.resource.attempts + 1 }),
    attemptsLeft: state.attemptsLeft - 1,
    attempt: { startedAt: now, deadline: after(now, state.settings.timeoutS) },
  };
  return enter(next, 'executing', { name: 'attempting' }, now, { details });
}

/** A confirm or a retry, received at `consentAt`, buys `maxAttempts` attempts. */
export function beginRound(state: ActionState, consentAt: number, now: number, details?: Details): ActionState {
  const attemptsLeft = state.settings.maxAttempts;
  return beginAttempt({ ...state, consentAt, attemptsLeft, handedBackSince: undefined }, now, details);
}

/** Nothing was applied. A reset run could never execute a retry, so there it is the end. */
export function rest(state: ActionState, now: number, said?: Particulars): ActionState {
  if (state.reset) return end(state, 'failed', now, said);
  return enter(
    state,
    'retryable_failed',
    { name: 'resting', until: after(now, state.settings.confirmTtlS) },
    now,
    said,
  );
}

/** It may have happened. */
export function markUnknown(state: ActionState, now: number, said?: Particulars): ActionState {
  const { reconciles, reconcileForS } = state.settings;
  if (!reconciles) return enter(state, 'unknown_outcome', { name: 'unknown' }, now, said);
  const phase: Phase = { name: 'reconciling', askAt: now, asking: true, asked: 0, until: after(now, reconcileForS) };
  return enter(state, 'reconciling', phase, now, said);
}

/** The backoff is over. Consent that no worker acted on goes stale, as an unseen confirmation does. */
export function resume(state: ActionState, neverBegan: boolean, now: number): ActionState {
  const stale = neverBegan && now > after(state.consentAt, state.settings.confirmTtlS);
  return stale ? rest(state, now) : beginAttempt(state, now);
}

/** Takes what attempt number `attempt` says of itself, on time or late. */
export function attempted(state: ActionState, attempt: number, result: AttemptOutcome, now: number): ActionState {
  const { phase, resource, attemptsLeft, settings } = state;
  const said = { message: result.message };
  if (phase.name === 'ended' || attempt > resource.attempts) return state;
  // Whichever attempt it was, and whatever was believed since, the effect is there.
  if (result.outcome === 'succeeded') return end(state, 'succeeded', now, { ...said, data: result.data });

  const inDoubt = phase.name === 'reconciling' || phase.name === 'unknown';
  if (attempt < resource.attempts || !(inDoubt || phase.name === 'attempting')) return state;
  if (result.outcome === 'refused') return end(state, 'refused', now, said);
  if (result.outcome === 'unknown_outcome')
    return inDoubt ? state : markUnknown(state, now, { ...said, details: { cause: result.cause } });
  // In a reset run, an attempt that reached no worker says nothing of the same attempt in the original run.
  if (result.outcome === 'unreached' && state.reset)
    return inDoubt ? state : markUnknown(state, now, { details: { cause: RESET_CAUSE } });

  // A worker that lacks the action has made no attempt, so for a while this does not count against `maxAttempts`.
  const { handedBackSince = now } = state;
  if (result.handBackForS && !state.legacy && !inDoubt && now < after(handedBackSince, result.handBackForS)) {
    const pause: Phase = { name: 'backing_off', until: after(now, HAND_BACK_PAUSE_S), neverBegan: true };
    return { ...state, phase: pause, attemptsLeft: attemptsLeft + 1, handedBackSince };
  }
  if (inDoubt || attemptsLeft <= 0) return rest(state, now, said);

  const until = after(now, backoffS(settings.maxAttempts - attemptsLeft, FIRST_BACKOFF_S, LONGEST_BACKOFF_S));
  return { ...state, phase: { name: 'backing_off', until, neverBegan: result.outcome === 'unreached' } };
}

/** Tells each ask from every other, so that a finding can only ever count for the ask that it answers. */
export function askKey({ resource }: ActionState, { askAt, asked }: Reconciling): string {
  return `reconcile-${resource.attempts}-${asked}-${askAt}`;
}

export function found(state: ActionState, phase: Reconciling, finding: Finding, now: number): ActionState {
  if (finding.outcome === 'applied')
    return end(state, 'succeeded', now, { message: finding.message, data: finding.data });

  // Until then, the attempt could still commit after the host has looked.
  const settledAt = after(state.attempt.deadline, state.settings.settleS);
  if (finding.outcome === 'not_applied' && phase.askAt >= settledAt) {
    const retries = finding.safeToRetry && state.attemptsLeft > 0 && !state.reset;
    return retries ? beginAttempt(state, now) : rest(state, now);
  }

  if (phase.askAt >= phase.until) {
    const cause = state.resource.timeline.findLast(({ event }) => event === 'reconciling')?.cause;
    return enter(state, 'unknown_outcome', { name: 'unknown' }, now, { details: { cause } });
  }
  const asked = phase.asked + 1;
  const gapS = backoffS(asked, FIRST_BACKOFF_S, Math.max(LONGEST_ASK_GAP_S, state.settings.reconcileForS / MAX_ASKS));
  const askAt = Math.min(after(now, gapS), phase.until, phase.askAt < settledAt ? settledAt : Infinity);
  return { ...state, phase: { ...phase, askAt, asking: false, asked } };
}
