import { after, backoffS } from '../shared/time';
import { hold } from './holding';
import { heedEarlyRefusal, OVERDUE_CAUSE, submit, withoutRef, withRef } from './later';
import { awaitRunner } from './runner';
import { end, enter, update, type ActionState, type Details, type StatusNotes, type Phase } from './state';
import type { AttemptOutcome, Finding } from './work';

/* From consent to an outcome. An attempt begins in one place, `beginAttempt`, and only when nothing is in doubt. */

const FIRST_BACKOFF_S = 0.5;
const LONGEST_BACKOFF_S = 30;
/** Calls of `reconcile` are at most this far apart, unless that would make more than `MAX_RECONCILES` of them. */
const LONGEST_RECONCILE_GAP_S = 60;
const MAX_RECONCILES = 100;
const HAND_BACK_PAUSE_S = 2;

export const RESET_CAUSE = 'The workflow was reset, and a run made by a Reset never executes.';

type Reconciling = Extract<Phase, { name: 'reconciling' }>;

function beginAttempt(state: ActionState, now: number, details?: Details): ActionState {
  if (state.reset) return markUnknown(state, now, { details: { ...details, cause: RESET_CAUSE } });
  if (state.pause) return hold(state, state.pause, now, details);
  const next = {
    ...update(withoutRef(state), { attempts: state.resource.attempts + 1 }),
    attemptsLeft: state.attemptsLeft - 1,
    attempt: { startedAt: now, deadline: after(now, state.settings.timeoutS) },
  };
  return enter(next, 'executing', { name: 'attempting' }, now, { details });
}

/** A confirm or a retry, received at `consentAt`, allows up to `maxAttempts` attempts. */
export function beginRound(state: ActionState, consentAt: number, now: number, details?: Details): ActionState {
  if (state.caller) return awaitRunner(state, now, details);
  const attemptsLeft = state.settings.maxAttempts;
  return beginAttempt({ ...state, consentAt, attemptsLeft, handedBackSince: undefined }, now, details);
}

/** The pause has ended. The time that it took does not make the consent stale. */
export function resume(state: ActionState, now: number): ActionState {
  return state.caller ? awaitRunner(state, now) : beginAttempt({ ...state, consentAt: now }, now);
}

/** Nothing was applied, so an operator may retry. A reset run never executes, so there the action fails instead. */
export function awaitRetry(state: ActionState, now: number, notes?: StatusNotes): ActionState {
  if (state.reset) return end(state, 'failed', now, notes);
  return enter(
    state,
    'retryable_failed',
    { name: 'resting', until: after(now, state.settings.confirmTtlS) },
    now,
    notes,
  );
}

/** The attempt may have had its effect. `reconcile` is asked if the action has one, and otherwise an operator must say. */
export function markUnknown(state: ActionState, now: number, notes?: StatusNotes): ActionState {
  const { reconciles, reconcileForS } = state.settings;
  // Temporal can say whether a workflow was started.
  if (state.settings.workflow && state.phase.name !== 'following')
    return enter(state, 'reconciling', { name: 'following' }, now, notes);
  if (!reconciles) return enter(state, 'unknown_outcome', { name: 'unknown' }, now, notes);
  const phase: Phase = { name: 'reconciling', askAt: now, asking: true, asked: 0, until: after(now, reconcileForS) };
  return enter(state, 'reconciling', phase, now, notes);
}

/** Begins the next attempt, unless no worker has acted on the confirmation within `confirmTtlS`. */
export function endBackoff(state: ActionState, neverBegan: boolean, now: number): ActionState {
  const stale = neverBegan && now > after(state.consentAt, state.settings.confirmTtlS);
  return stale ? awaitRetry(state, now) : beginAttempt(state, now);
}

/** Takes the result of attempt number `attempt`, which may come long after its deadline. */
export function onAttemptResult(state: ActionState, attempt: number, result: AttemptOutcome, now: number): ActionState {
  const { phase, resource, attemptsLeft, settings } = state;
  const notes = { message: result.message, ...(result.why && { details: { cause: result.why } }) };
  if (state.caller || phase.name === 'ended' || attempt > resource.attempts) return state;
  // A success counts even from an earlier attempt, and even if that attempt was since believed to have failed.
  if (result.outcome === 'succeeded' || result.outcome === 'errored')
    return end(withRef(state, result.ref), result.outcome, now, { ...notes, data: result.data });
  if (result.outcome === 'pending') {
    // So does the word that it is pending. Only Temporal is believed about a workflow whose start was in doubt.
    const isAwaited = attempt === resource.attempts && phase.name === 'attempting';
    const isKnown = settings.workflow ?? (resource.status === 'submitted' && attempt < resource.attempts);
    return isKnown && !isAwaited ? state : submit(state, result, now);
  }
  if (resource.status === 'submitted') return state;

  const inDoubt = ['reconciling', 'unknown', 'following'].includes(phase.name);
  if (attempt < resource.attempts || !(inDoubt || phase.name === 'attempting')) return state;
  if (result.outcome === 'refused') return end(state, 'refused', now, notes);
  if (result.outcome === 'unknown_outcome')
    return inDoubt
      ? state
      : (heedEarlyRefusal(state, undefined, now) ??
          markUnknown(state, now, { ...notes, details: { cause: result.cause } }));
  // In a reset run, an attempt that reached no worker says nothing of the same attempt in the original run.
  if (result.outcome === 'unreached' && state.reset)
    return inDoubt ? state : markUnknown(state, now, { details: { cause: RESET_CAUSE } });

  // A worker that lacks the action has made no attempt, so for a while this does not count against `maxAttempts`.
  const { handedBackSince = now } = state;
  if (result.handBackForS && !inDoubt && now < after(handedBackSince, result.handBackForS)) {
    const pause: Phase = { name: 'backing_off', until: after(now, HAND_BACK_PAUSE_S), neverBegan: true };
    return { ...state, phase: pause, attemptsLeft: attemptsLeft + 1, handedBackSince };
  }
  if (inDoubt || attemptsLeft <= 0) return awaitRetry(state, now, notes);

  const until = after(now, backoffS(settings.maxAttempts - attemptsLeft, FIRST_BACKOFF_S, LONGEST_BACKOFF_S));
  return { ...state, phase: { name: 'backing_off', until, neverBegan: result.outcome === 'unreached' } };
}

/** Unique to each call of `reconcile`, so that a finding counts only for the call that made it. */
export function reconcileKey({ resource }: ActionState, { askAt, asked }: Reconciling): string {
  return `reconcile-${resource.attempts}-${asked}-${askAt}`;
}

/** The end of the action, if the finding is one. */
function conclude(state: ActionState, finding: Finding, now: number): ActionState | undefined {
  if (finding.outcome === 'not_applied' || finding.outcome === 'unknown' || finding.outcome === 'pending')
    return undefined;
  const { outcome, message, data, ref } = finding;
  return end(withRef(state, ref), outcome === 'applied' ? 'succeeded' : outcome, now, { message, data });
}

/** Takes what became of an attempt's workflow. `not_applied` says that it never started, and now never can. */
export function onFollowed(state: ActionState, finding: Finding, now: number): ActionState {
  if (finding.outcome === 'pending') return submit(state, finding, now);
  if (finding.outcome === 'not_applied')
    return state.attemptsLeft > 0 && !state.reset ? endBackoff(state, true, now) : awaitRetry(state, now);
  // An activity of that workflow may still be running, so `settleS` counts from now.
  const ended = { ...state, attempt: { ...state.attempt, deadline: now } };
  return conclude(state, finding, now) ?? markUnknown(ended, now, { details: { cause: finding.cause } });
}

export function onFinding(before: ActionState, phase: Reconciling, finding: Finding, now: number): ActionState {
  const state =
    finding.outcome === 'pending' ? submit(before, finding, now) : (conclude(before, finding, now) ?? before);
  if (state.phase.name === 'ended') return state;
  // What is pending can commit at any time, so only the word that it no longer can is believed.
  const isPending = state.resource.status === 'submitted';

  // Before `settledAt`, the attempt could still commit after the host has looked, so `not_applied` is not believed.
  const settledAt = after(state.attempt.deadline, state.settings.settleS);
  if (finding.outcome === 'not_applied' && phase.askAt >= settledAt && (finding.safeToRetry || !isPending)) {
    const retries = finding.safeToRetry && state.attemptsLeft > 0 && !state.reset;
    return retries ? beginAttempt(state, now) : awaitRetry(state, now);
  }

  if (phase.askAt >= phase.until) {
    const cause = isPending
      ? OVERDUE_CAUSE
      : state.resource.timeline.findLast(({ event }) => event === 'reconciling')?.cause;
    return enter(state, 'unknown_outcome', { name: 'unknown' }, now, { details: { cause } });
  }
  const asked = phase.asked + 1;
  const gapS = backoffS(
    asked,
    FIRST_BACKOFF_S,
    Math.max(LONGEST_RECONCILE_GAP_S, state.settings.reconcileForS / MAX_RECONCILES),
  );
  const askAt = Math.min(after(now, gapS), phase.until, phase.askAt < settledAt ? settledAt : Infinity);
  return { ...state, phase: { ...phase, askAt, asking: false, asked } };
}
