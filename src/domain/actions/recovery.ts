import { accept, refuse, type Command } from '../shared/commands';
import { invalid, notActive, type Refusal } from '../shared/errors';
import type { Step } from '../shared/flow';
import { after } from '../shared/time';
import type { CancelAction, ResolveAction, RetryAction } from './bodies';
import { beginRound, markUnknown, RESET_CAUSE, awaitRetry } from './execution';
import { phasesFor, refuseOnceReturned, submit, whyNotResolved, withoutRef, withRef } from './later';
import { GIVEN_UP_MESSAGE, type Action } from './resource';
import { awaitRunner } from './runner';
import { end, update, type ActionState, type Details, type Phase } from './state';
import type { Reset } from './work';

/* What an operator does about an action that did not simply succeed: resolve, retry, give up, and Reset. */

/** Temporal delivers old signals again after a Reset. A signal with no stamp is old if it came in the run's first task. */
function predatesReset({ reset }: ActionState, { at, stamped }: Command): boolean {
  return reset !== undefined && at <= (stamped ? reset.at : reset.firstTaskAt);
}

type Recovery = Command<string, { attempt?: number; ref?: string }>;

/** Refuses a command whose sender saw another attempt than the present one. */
export function whyStaleAttempt({ attempts }: Action, { attempt = attempts }: Recovery['body']): Refusal | undefined {
  if (attempt === attempts) return undefined;
  const message = `This was meant for attempt ${attempt}, but the action is at attempt ${attempts}. Look at it again.`;
  return { code: 'stale', message };
}

/** Once an action has been retried, a `resolve` or a `retry` that names no attempt may be a repeat of an earlier one. */
export function whyAttemptNeeded(
  { status, timeline, ref }: Action,
  { attempt, ...body }: Recovery['body'],
): Refusal | undefined {
  if (ref && ref === body.ref) return undefined;
  if (['succeeded', 'errored', 'refused', 'failed'].includes(status)) return undefined;
  const rested = timeline.findIndex(({ event }) => event === 'retryable_failed');
  const wasRetried =
    rested >= 0 && timeline.slice(rested).some(({ event }) => event === 'executing' || event === 'approved');
  const message = 'is needed, since this action has been retried. Read the action, and send its `attempts`';
  return wasRetried && attempt === undefined ? invalid([{ path: 'attempt', message }]) : undefined;
}

function whyRefused(state: ActionState, command: Recovery, phases: Phase['name'][]): Refusal | undefined {
  const { phase, resource } = state;
  const stale = whyStaleAttempt(resource, command.body);
  if (stale) return stale;
  if (!phases.includes(phase.name))
    return notActive(`This action is ${resource.status}, so "${command.name}" does not apply.`);
  if (command.at < state.attempt.startedAt || predatesReset(state, command)) {
    return notActive(`This "${command.name}" was meant for an earlier attempt. Look at the action again.`);
  }
  const over = phase.name === 'resting' && command.at > phase.until;
  return over ? notActive('The time for trying this action again has passed.') : undefined;
}

function applyUnless(
  state: ActionState,
  command: Command,
  refusal: Refusal | undefined,
  next: () => ActionState,
): Step<ActionState> {
  return refusal ? { state, verdicts: [refuse(command, refusal)] } : { state: next(), verdicts: [accept(command)] };
}

export function resolve(
  state: ActionState,
  command: Command<'resolve', ResolveAction>,
  now: number,
): Step<ActionState> {
  const { outcome, message, data, ref, by, operator, note } = command.body;
  const details: Details = { by, operator, via: 'resolve', note };
  const refusal = whyRefused(state, command, phasesFor(state, command.body)) ?? whyNotResolved(state, command.body);
  return applyUnless(state, command, refusal, () => {
    if (outcome === 'not_applied') return awaitRetry(state, now, { message, details });
    const notes = { message, data, details };
    if (outcome === 'refused' && ref !== undefined && state.resource.status === 'executing')
      return refuseOnceReturned(state, ref, notes);
    return end(withRef(state, ref), outcome === 'applied' ? 'succeeded' : outcome, now, notes);
  });
}

export function retry(state: ActionState, command: Command<'retry', RetryAction>, now: number): Step<ActionState> {
  const { by, operator } = command.body;
  const unseen = now > after(command.at, state.settings.confirmTtlS);
  const refusal =
    whyRefused(state, command, ['resting']) ??
    (unseen ? notActive('No worker took up this retry in time.') : undefined);
  return applyUnless(state, command, refusal, () => beginRound(state, command.at, now, { by, operator, via: 'retry' }));
}

export function giveUp(state: ActionState, command: Command<'cancel', CancelAction>, now: number): Step<ActionState> {
  const { by, operator, reason } = command.body;
  return applyUnless(state, command, whyRefused(state, command, ['resting']), () =>
    end(state, 'failed', now, { message: GIVEN_UP_MESSAGE, details: { by, operator, via: 'cancel', reason } }),
  );
}

const attemptsIn = (timeline: Action['timeline']): number =>
  timeline.filter(({ event }) => event === 'executing').length;

/** A Reset undoes the task that began an attempt, and with it the record of who had consented. */
function withTimeline(state: ActionState, timeline: Action['timeline'] = []): ActionState {
  return attemptsIn(timeline) > attemptsIn(state.resource.timeline) ? update(state, { timeline }) : state;
}

/**
 * If the original run got further than this one knows, the outcome is unknown at once:
 * going on from here could end as refused, expired or failed something that has happened.
 */
function catchUp(state: ActionState, { at, earlier }: Reset, now: number): ActionState {
  if (earlier === null) return state.caller && state.resource.status === 'approved' ? awaitRunner(state, now) : state;
  const details = { cause: RESET_CAUSE };
  if (earlier === 'forgotten') return markUnknown(state, now, { details });
  if (!('call' in earlier)) return markUnknown(update(state, earlier), now, { details });

  const { call, deadline, prompt, settings, approval = null } = earlier;
  if (call.attempt <= state.resource.attempts && state.phase.name !== 'attempting') return state;
  const { binding, confirmedBy, confirmation, approvals } = call;
  const caughtUp = update(withoutRef(state), { arguments: call.arguments, attempts: call.attempt, prompt, approval });
  return markUnknown(
    { ...caughtUp, settings, binding, confirmedBy, confirmation, approvals, attempt: { startedAt: at, deadline } },
    now,
    { details },
  );
}

/** A bare `not_applied` is true of what is still pending, and may be of what is half done. Neither is harmless. */
function recall(state: ActionState, said: Reset['said'], now: number): ActionState {
  if (!said || state.phase.name === 'ended') return state;
  const { outcome, message, data, ref } = said;
  if (outcome === 'errored') return end(withRef(state, ref), outcome, now, { message, data });
  const isAsked = state.phase.name === 'reconciling' && !state.settings.workflow;
  return isAsked ? submit(state, said, now) : withRef(state, ref);
}

/** This run was made by a Reset. A worker says so before each batch of inputs. */
export function onReset(before: ActionState, reset: Reset, now: number): ActionState {
  const { at, firstTaskAt, timeline, said, workflowDecides } = reset;
  if (before.phase.name === 'ended') return before;
  if (before.reset?.at === at) return { ...before, reset: { ...before.reset, workflowDecides } };
  const state = { ...withTimeline(before, timeline), reset: { at, firstTaskAt: firstTaskAt ?? now, workflowDecides } };
  return recall(catchUp(state, reset, now), said, now);
}
