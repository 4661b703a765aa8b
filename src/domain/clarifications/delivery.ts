import { accept, refuse, type Command } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Step } from '../shared/flow';
import { after } from '../shared/time';
import type { ReportDelivery } from './bodies';
import { update, type ClarificationState } from './state';

/*
 * With `require_ack`, a response must also reach the agent. Its delivery is `pending` until a waiter takes the response,
 * `started` until that waiter reports, and then `confirmed` or `failed`. It is `abandoned` if no waiter takes it in time.
 */

/** The longest that a waiter has between taking a response and reporting on it. */
const MAX_DELIVERY_S = 5 * 60;

/** Counts from `now`, not from the response's receipt: no waiter could have seen it before a worker recorded it. */
export function awaitDelivery(state: ClarificationState, now: number): ClarificationState {
  if (!state.resource.require_ack) return state;
  return { ...update(state, { delivery: 'pending' }), deliverBy: after(now, state.resource.ack_timeout_s) };
}

/** The response stays, so that the host can start a new turn with it. */
export function giveUpDelivery(state: ClarificationState): Step<ClarificationState> {
  const delivery = state.resource.delivery === 'started' ? 'failed' : 'abandoned';
  return { state: update(state, { delivery }), events: [{ type: 'clarification.undelivered', key: '1' }] };
}

function whyRefused(state: ClarificationState, { body, at }: Command<'delivery', ReportDelivery>): Refusal | undefined {
  const { delivery } = state.resource;
  if (state.waiter !== undefined && state.waiter !== body.waiter) {
    return { code: 'already_claimed', message: 'Another waiter has claimed this response. Leave it to them.' };
  }
  if (delivery === null) return notActive('There is no response to deliver.');
  if (delivery !== 'pending' && delivery !== 'started') return notActive(`Delivery is already ${delivery}.`);
  if (at > (state.deliverBy ?? at)) return notActive('The time for delivering this response has passed.');
  if (delivery === 'pending' && body.state === 'failed') return notActive('Claim the response with "started" first.');
  return undefined;
}

export function reportDelivery(
  state: ClarificationState,
  command: Command<'delivery', ReportDelivery>,
  now: number,
): Step<ClarificationState> {
  const refusal = whyRefused(state, command);
  if (refusal) return { state, verdicts: [refuse(command, refusal)] };

  const { state: reported, waiter } = command.body;
  const verdicts = [accept(command)];
  if (reported === 'failed') return { ...giveUpDelivery(state), verdicts };
  const deliverBy =
    state.resource.delivery === 'pending'
      ? after(now, Math.min(state.resource.timeout_s, MAX_DELIVERY_S))
      : state.deliverBy;
  return { state: { ...update(state, { delivery: reported }), waiter, deliverBy }, verdicts };
}
