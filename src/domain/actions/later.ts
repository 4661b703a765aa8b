import { notActive, type Refusal } from '../shared/errors';
import { after } from '../shared/time';
import type { ResolveAction } from './bodies';
import { end, enter, update, type ActionState, type Phase, type StatusNotes } from './state';
import type { ActionTask, HookCall, Told } from './work';

/*
 * An attempt that its host has accepted and not finished is `submitted`. It is followed in one of three ways: by asking
 * `reconcile`, by watching the workflow that it started, or by waiting for a `resolve`. A `resolve` that has a `ref` is a
 * provider's word about one attempt, and may come before that attempt has returned.
 */

const FIRST_ASK_S = 1;
/** Temporal keeps a closed workflow for at least this long. Any later, one that is missing may have run. */
const SHORTEST_RETENTION_S = 3000;

export const OVERDUE_CAUSE = 'It was still pending after `reconcileForS`.';

export function workflowIdOf({ code, idempotencyKey, attempt }: HookCall): string {
  return `${code}-${idempotencyKey}-${attempt}`;
}

export function withRef(state: ActionState, ref: string | undefined): ActionState {
  return ref === undefined ? state : update(state, { ref });
}

/** What the attempt before was called, and what was said of it, must not settle the next. */
export function withoutRef(state: ActionState): ActionState {
  return { ...(state.resource.ref ? update(state, { ref: null }) : state), earlyRefusal: undefined };
}

function phaseOnceSubmitted({ phase, settings }: ActionState, now: number): Phase {
  if (phase.name === 'reconciling' || phase.name === 'submitted') return phase;
  if (settings.workflow) return { name: 'following' };
  const until = after(now, settings.reconcileForS);
  if (!settings.reconciles) return { name: 'submitted', until };
  return { name: 'reconciling', askAt: Math.min(after(now, FIRST_ASK_S), until), asking: false, asked: 1, until };
}

/** Ends an action that was refused before its attempt returned, unless that attempt turns out to be about something else. */
export function heedEarlyRefusal(state: ActionState, ref: string | undefined, now: number): ActionState | undefined {
  const { earlyRefusal: early } = state;
  if (!early || (ref ?? early.ref) !== early.ref) return undefined;
  return end(withRef(state, early.ref), 'refused', now, early.notes);
}

/** The host says that the latest attempt is pending. What it leaves out stays as it last said. */
export function submit(state: ActionState, { message, data, ref }: Told, now: number): ActionState {
  const before = state.resource.status === 'submitted' ? state.resource : undefined;
  const notes = { message: message ?? before?.message ?? undefined, data: data ?? before?.data };
  const next = withRef({ ...state, earlyRefusal: undefined }, ref);
  return heedEarlyRefusal(state, ref, now) ?? enter(next, 'submitted', phaseOnceSubmitted(state, now), now, notes);
}

/** The phases in which a `resolve` can be taken. */
export function phasesFor({ resource }: ActionState, { outcome, ref }: ResolveAction): Phase['name'][] {
  const inDoubt: Phase['name'][] = ['reconciling', 'unknown', 'submitted', 'following'];
  if (ref === undefined || outcome === 'not_applied' || resource.attempts === 0) return inDoubt;
  // Word of an effect outweighs an attempt that reported none, and must stop the next.
  return [
    ...inDoubt,
    'attempting',
    'leased',
    ...(outcome === 'refused' ? [] : (['backing_off', 'resting', 'held', 'approved'] as const)),
  ];
}

export function whyNotResolved({ phase, resource, reset }: ActionState, body: ResolveAction): Refusal | undefined {
  if (body.ref !== undefined && resource.ref && resource.ref !== body.ref)
    return { code: 'stale', message: 'This action has another `ref`. Look at it again.' };
  const deniesEffect = body.outcome === 'not_applied' || body.outcome === 'refused';
  // An action whose own workflow has been ended is settled by a Reset, whose run has yet to follow the attempt's.
  if (deniesEffect && phase.name === 'following' && (!reset || reset.workflowDecides))
    return notActive("This action's workflow may still take effect. Wait for it to end, or end it first.");
  return undefined;
}

export function refuseOnceReturned(state: ActionState, ref: string, notes: StatusNotes): ActionState {
  return { ...state, earlyRefusal: { ref, notes } };
}

export function followTask({ resource, attempt }: ActionState, call: HookCall): ActionTask {
  const hasStarted = resource.status === 'submitted';
  const mayCallOffUntil = hasStarted ? null : after(attempt.deadline, SHORTEST_RETENTION_S);
  const key = `follow-${call.attempt}-${resource.status}`;
  return { key, kind: 'follow', workflowId: workflowIdOf(call), mayCallOffUntil };
}
