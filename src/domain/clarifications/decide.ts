import { accept, refuse, type CommandOf } from '../shared/commands';
import { invalid, notActive, type Refusal } from '../shared/errors';
import type { Alarm, Input, Step } from '../shared/flow';
import { trimmed } from '../shared/text';
import { after, timestamp } from '../shared/time';
import { readAnswers } from './answers';
import { awaitDelivery, giveUpDelivery, reportDelivery } from './delivery';
import { isBeingDelivered, type Clarification } from './resource';
import { update, type ClarificationState, type ClarificationTypes } from './state';

type Ending = Exclude<CommandOf<ClarificationTypes['commands']>, { name: 'delivery' }>;

/** Why an answer, a decline or a cancel can no longer count, if it cannot. */
export function whyTooLate({ status }: Clarification): Refusal | undefined {
  if (status === 'pending') return undefined;
  if (status === 'cancelled' || status === 'expired') return notActive(`This clarification is ${status}.`);
  return { code: 'already_responded', message: `This clarification was already ${status}.` };
}

function end(state: ClarificationState, command: Ending, now: number): Step<ClarificationState> {
  const refused = (refusal: Refusal): Step<ClarificationState> => ({ state, verdicts: [refuse(command, refusal)] });
  const late = whyTooLate(state.resource);
  if (late) return refused(late);
  // Expiry is left to the alarm: a command received in time may still be behind this one in the queue.
  if (command.at > state.expiresAt) return refused(notActive('This clarification has expired.'));

  const verdicts = [accept(command)];
  if (command.name === 'cancel') {
    return { state: update(state, { status: 'cancelled', cancel_reason: trimmed(command.body.reason) }), verdicts };
  }
  const response = { answers: [], reason: null, by: command.body.by ?? null, responded_at: timestamp(command.at) };
  if (command.name === 'decline') {
    const declined = update(state, {
      status: 'declined',
      response: { ...response, reason: trimmed(command.body.reason) },
    });
    return { state: awaitDelivery(declined, now), verdicts };
  }
  const answers = readAnswers(state.resource.questions, command.body.answers);
  if (!answers.ok) return refused(invalid(answers.issues));
  const answered = update(state, { status: 'answered', response: { ...response, answers: answers.value } });
  return { state: awaitDelivery(answered, now), verdicts };
}

export function nextAlarm({
  resource,
  createdAt,
  expiresAt,
  reminded,
  deliverBy,
}: ClarificationState): Alarm | undefined {
  if (isBeingDelivered(resource) && deliverBy !== undefined) return { at: deliverBy, label: 'Give up on delivery' };
  if (resource.status !== 'pending') return undefined;
  const remindAt = after(createdAt, resource.remind_after_s[reminded] ?? Infinity);
  return remindAt < expiresAt
    ? { at: remindAt, label: `Reminder ${reminded + 1}` }
    : { at: expiresAt, label: 'Expire' };
}

function ring(state: ClarificationState, now: number): Step<ClarificationState> {
  if (state.resource.status !== 'pending') return giveUpDelivery(state);
  if (now >= state.expiresAt) return { state: update(state, { status: 'expired' }) };
  const reminder = state.reminded + 1;
  const event = { type: 'clarification.reminder', key: String(reminder), data: { ...state.resource, reminder } };
  return { state: { ...state, reminded: reminder }, events: [event] };
}

/** What an operator's Cancel or Terminate does: a response stays, and whatever was under way is given up. */
export function interrupted(resource: Clarification): Clarification {
  if (resource.status === 'pending') return { ...resource, status: 'cancelled' };
  if (!isBeingDelivered(resource)) return resource;
  return { ...resource, delivery: resource.delivery === 'started' ? 'failed' : 'abandoned' };
}

export function decide(
  state: ClarificationState,
  input: Input<ClarificationTypes>,
  now: number,
): Step<ClarificationState> {
  switch (input.kind) {
    case 'command':
      return input.name === 'delivery' ? reportDelivery(state, input, now) : end(state, input, now);
    case 'alarm':
      return ring(state, now);
    case 'interrupt':
      return isBeingDelivered(state.resource)
        ? giveUpDelivery(state)
        : { state: update(state, interrupted(state.resource)) };
    case 'released':
      return { state: { ...state, claim: undefined } };
  }
}
