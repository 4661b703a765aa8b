import type { Announcement, Step } from '../shared/flow';
import { literal, signalHint } from '../shared/markdown';
import { after, DAY_S, timestamp } from '../shared/time';
import type { Hold } from './pauses';
import { enter, update, type ActionState, type Details, type Phase } from './state';

/*
 * What a pause does to an action. Wherever an attempt would begin, the action is `held` instead. A worker looks for a
 * pause before each batch of inputs, and again just before it calls the host. That second look is the one that the
 * promise rests on. The first keeps a held action from ever reading as `executing`, and is all that a runner's begin has.
 */

export type Held = Extract<Phase, { name: 'held' }>;

const HELD_FOR_S = 7 * DAY_S;
const HELD_MESSAGE = 'This has been approved, and is on hold for now. It will go ahead by itself.';

export function hold(state: ActionState, by: Hold, now: number, details?: Details): ActionState {
  const until = state.phase.name === 'held' ? state.phase.until : after(now, HELD_FOR_S);
  const next = { ...update(state, { paused: true, expires_at: timestamp(until) }), holds: (state.holds ?? 0) + 1 };
  return enter(next, 'approved', { name: 'held', by, until }, now, { message: HELD_MESSAGE, details });
}

/** The worker found a pause and did not call the host, so the attempt does not count. */
export function takeBackAttempt(state: ActionState, attempt: number, by: Hold, now: number): ActionState {
  if (state.phase.name !== 'attempting' || attempt !== state.resource.attempts) return state;
  const before = update(state, { attempts: state.resource.attempts - 1 });
  return hold({ ...before, attemptsLeft: state.attemptsLeft + 1 }, by, now);
}

/** Takes a worker's word on pauses. An action that awaits its runner is held, unless it lapsed before the pause. */
export function onPauseCheck(before: ActionState, by: Hold | undefined, now: number): ActionState {
  const state = { ...before, pause: by };
  const { phase } = state;
  return by && phase.name === 'approved' && (by.id === null ? now : by.since) <= phase.until
    ? hold(state, by, now)
    : state;
}

/** Adds the events of a hold's beginning and end, which need not change the status. */
export function withHoldEvents({ phase }: ActionState, step: Step<ActionState>): Step<ActionState> {
  const { resource, holds, reset } = step.state;
  if ((phase.name === 'held') === (step.state.phase.name === 'held')) return step;
  if (resource.status !== 'approved' && resource.status !== 'executing') return step;
  const key = [holds, ...(reset ? [reset.at] : [])].join('_');
  const event: Announcement = { type: resource.paused ? 'action.paused' : 'action.resumed', key };
  return { ...step, events: [...(step.events ?? []), event] };
}

export function explainHold({ by, until }: Held): string[] {
  return [
    by.id === null
      ? 'It is **held**, since a worker could not tell whether there is a pause. It goes on once one can.'
      : `It is **held** by the pause ${literal(by.id)}, of ${timestamp(by.since)}. \`GET /v1/pauses\` says whose that is, and why. It goes on by itself when the pause ends.`,
    `Its approval lapses at ${timestamp(until)}.\n`,
    signalHint('Withdraw it', 'cancel'),
  ];
}
