import { accept, refuse, type Command } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Step } from '../shared/flow';
import { after } from '../shared/time';
import type { ResolveAction } from './bodies';
import { beginRound, doubt, rest } from './execution';
import { end, update, type ActionState, type Phase } from './state';
import type { Reset } from './work';

/* What an operator does about an action that did not simply succeed: resolve, retry, give up, and Reset. */

/** Temporal sends old signals again after a Reset. One with no stamp shows it only by coming in the first task. */
function predatesReset({ reset }: ActionState, { at, stamped }: Command): boolean {
  return reset !== undefined && at <= (stamped ? reset.at : reset.firstTaskAt);
}

function objectTo(state: ActionState, command: Command, phases: Phase['name'][]): Refusal | undefined {
  const { phase, resource } = state;
  if (!phases.includes(phase.name))
    return notActive(`This action is ${resource.status}, so "${command.name}" does not apply.`);
  if (command.at < state.attempt.startedAt || predatesReset(state, command)) {
    return notActive(`This "${command.name}" was meant for an earlier attempt. Look at the action again.`);
  }
  const over = phase.name === 'resting' && command.at > phase.until;
  return over ? notActive('The time for trying this action again has passed.') : undefined;
}

function judge(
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
  const { outcome, message, data, by } = command.body;
  return judge(state, command, objectTo(state, command, ['reconciling', 'unknown']), () =>
    outcome === 'applied' ? end(state, 'succeeded', now, { message, data, by }) : rest(state, now, { message, by }),
  );
}

export function retry(state: ActionState, command: Command, now: number): Step<ActionState> {
  const stale = now > after(command.at, state.settings.confirmTtlS);
  const refusal =
    objectTo(state, command, ['resting']) ?? (stale ? notActive('No worker took up this retry in time.') : undefined);
  return judge(state, command, refusal, () => beginRound(state, command.at, now));
}

export function giveUp(state: ActionState, command: Command, now: number): Step<ActionState> {
  return judge(state, command, objectTo(state, command, ['resting']), () => end(state, 'failed', now));
}

/**
 * This run was made by a Reset. If the original run got further than this one knows, the outcome is unknown at once:
 * going on from here could end as refused, expired or failed something that has happened.
 */
export function learnOfReset(before: ActionState, { at, firstTaskAt, earlier }: Reset, now: number): ActionState {
  if (before.phase.name === 'ended' || before.reset?.at === at) return before;
  const state = { ...before, reset: { at, firstTaskAt: firstTaskAt ?? now } };
  if (earlier === null) return state;
  if (earlier === 'forgotten') return doubt(state, now);

  const { call, deadline, prompt, settings } = earlier;
  if (call.attempt <= state.resource.attempts && state.phase.name !== 'attempting') return state;
  const { binding, confirmedBy, confirmation } = call;
  const caughtUp = update(state, { arguments: call.arguments, attempts: call.attempt, prompt });
  return doubt(
    { ...caughtUp, settings, binding, confirmedBy, confirmation, attempt: { startedAt: at, deadline } },
    now,
  );
}
