import { accept, refuse, type Command } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Step } from '../shared/flow';
import { oneLine } from '../shared/text';
import { after, timestamp } from '../shared/time';
import { beginRound } from './execution';
import { isUnconfirmed, type Action } from './resource';
import { end, enter, note, update, type ActionState, type Response } from './state';
import type { Authorization, Preparation } from './work';

/* From the proposal to the customer's word. */

/** Past this, denials are left out of the timeline, so that a flood of them cannot outgrow a payload. */
const MAX_TIMELINE = 500;

export function expiresAt({ createdAt, settings }: ActionState): number {
  return after(createdAt, settings.confirmTtlS);
}

export function prepared(state: ActionState, preparation: Preparation, now: number): ActionState {
  const { admitted } = preparation;
  if (admitted) state = { ...update(state, { arguments: admitted.arguments }), claim: admitted.claim };
  if (preparation.outcome !== 'ready') return end(state, preparation.outcome, now, preparation);
  const { prompt, binding, settings } = preparation;
  const ready = { ...state, binding, settings };
  const shown = update(ready, { prompt, expires_at: timestamp(expiresAt(ready)) });
  return enter(shown, 'awaiting_confirmation', { name: 'waiting' }, now);
}

/** Why nothing can be confirmed, declined or withdrawn any more, if that is so. */
export function whyDecided(action: Action): Refusal | undefined {
  return isUnconfirmed(action)
    ? undefined
    : notActive(`This action no longer awaits confirmation: it is ${action.status}.`);
}

/** Expiry itself is left to the alarm: a command received in time may still be behind this one in the queue. */
function whyTooLate(state: ActionState, { at }: Command): Refusal | undefined {
  const expired = state.phase.name !== 'preparing' && at > expiresAt(state);
  return whyDecided(state.resource) ?? (expired ? notActive('This action has expired.') : undefined);
}

export function withdraw(state: ActionState, command: Command, now: number): Step<ActionState> {
  const refusal = whyTooLate(state, command);
  if (refusal) return { state, verdicts: [refuse(command, refusal)] };
  return { state: end(state, 'cancelled', now), verdicts: [accept(command)] };
}

export function respond(state: ActionState, response: Response, now: number): Step<ActionState> {
  const { command } = response;
  const early = state.phase.name === 'preparing' ? notActive('This action has no prompt yet. Wait for it.') : undefined;
  const refusal = early ?? whyTooLate(state, command);
  if (refusal) return { state, verdicts: [refuse(command, refusal)] };
  if (state.settings.authorizes) {
    return {
      state: { ...state, phase: { name: 'authorizing', ...response }, authorizations: state.authorizations + 1 },
    };
  }
  return authorized(
    state,
    response,
    { outcome: command.body.by === state.resource.customer.id ? 'allowed' : 'denied' },
    now,
  );
}

export function authorized(
  before: ActionState,
  { command, decision }: Response,
  { outcome, message }: Authorization,
  now: number,
): Step<ActionState> {
  const { by, metadata = null } = command.body;
  const state: ActionState = { ...before, phase: { name: 'waiting' } };
  const refused = (refusal: Refusal, next = state): Step<ActionState> => ({
    state: next,
    verdicts: [refuse(command, refusal)],
  });

  if (outcome === 'failed')
    return refused({ code: 'unavailable', message: 'The check of who may respond failed. Try again.' });
  if (outcome === 'denied') {
    const reason = oneLine(message ?? '', 1000) || `This person may not ${decision} this action.`;
    const noted = state.resource.timeline.length < MAX_TIMELINE ? note(state, 'denied', now, by) : state;
    return refused({ code: 'not_authorized', message: reason }, noted);
  }

  const verdicts = [accept(command, { decision })];
  if (decision === 'decline') return { state: end(state, 'declined', now, { by }), verdicts };
  if (now > after(command.at, state.settings.confirmTtlS)) {
    return refused(notActive('No worker took up this confirmation in time, and the action has expired.'));
  }
  return { state: beginRound({ ...state, confirmedBy: by, confirmation: metadata }, command.at, now, by), verdicts };
}
