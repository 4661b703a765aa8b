import { entitlementAmong } from '../approvals/names';
import { accept, refuse, type CommandOf } from '../shared/commands';
import { invalid, notActive, type Refusal } from '../shared/errors';
import type { Alarm, Input, Step } from '../shared/flow';
import { trimmed } from '../shared/text';
import { after, timestamp } from '../shared/time';
import { wakeTurns, withoutTurns, withSuspended } from '../shared/turns';
import { readAnswers } from './answers';
import { awaitDelivery, giveUpDelivery, reportDelivery } from './delivery';
import { isBeingDelivered, type Clarification } from './resource';
import {
  update,
  type ClarificationState,
  type ClarificationTypes,
  type MembershipChecked,
  type Response,
} from './state';

type Ending = Exclude<CommandOf<ClarificationTypes['commands']>, { name: 'delivery' | 'suspend' | 'forget_turns' }>;

/** Refuses an answer, a decline or a cancel once the clarification is no longer pending. */
export function whyTooLate({ status }: Clarification): Refusal | undefined {
  if (status === 'pending') return undefined;
  if (status === 'cancelled' || status === 'expired') return notActive(`This clarification is ${status}.`);
  return { code: 'already_responded', message: `This clarification was already ${status}.` };
}

const NOT_ADDRESSED: Refusal = { code: 'not_authorized', message: 'This question is addressed to other people.' };

function refused(state: ClarificationState, command: Ending, refusal: Refusal): Step<ClarificationState> {
  return { state, verdicts: [refuse(command, refusal)] };
}

function respond(state: ClarificationState, command: Response, now: number): Step<ClarificationState> {
  const { by = null, operator, channel } = command.body;
  const verdicts = [accept(command)];
  const response = {
    answers: [],
    reason: null,
    by,
    ...(operator && { operator }),
    ...(channel && { channel }),
    responded_at: timestamp(command.at),
  };
  if (command.name === 'decline') {
    const declined = update(state, {
      status: 'declined',
      response: { ...response, reason: trimmed(command.body.reason) },
    });
    return { state: awaitDelivery(declined, now), verdicts };
  }
  const answers = readAnswers(state.resource.questions, command.body.answers);
  if (!answers.ok) return refused(state, command, invalid(answers.issues));
  const answered = update(state, { status: 'answered', response: { ...response, answers: answers.value } });
  return { state: awaitDelivery(answered, now), verdicts };
}

function respondIfAddressed(state: ClarificationState, command: Response, now: number): Step<ClarificationState> {
  const { to } = state.resource;
  const { by } = command.body;
  if (!to) return respond(state, command, now);
  if (by === undefined) {
    return refused(state, command, {
      ...NOT_ADDRESSED,
      message: 'This question is addressed. Say who responds, in "by".',
    });
  }
  const entitlement = entitlementAmong(to, by);
  if (entitlement.kind === 'allowed') return respond(state, command, now);
  if (entitlement.kind === 'denied') return refused(state, command, NOT_ADDRESSED);
  const checks = (state.checks ?? 0) + 1;
  const task = {
    key: `check-${checks}`,
    kind: 'check_membership',
    subject: by,
    groups: entitlement.groups,
    receivedAt: command.at,
  } as const;
  return { state: { ...state, checks, checking: { response: command, task } } };
}

function membershipChecked(
  { checking, ...state }: ClarificationState,
  { outcome }: MembershipChecked,
  now: number,
): Step<ClarificationState> {
  if (!checking) return { state };
  if (outcome === 'allowed') return respond(state, checking.response, now);
  const failed: Refusal = { code: 'unavailable', message: 'The check of who may respond failed. Try again.' };
  return refused(state, checking.response, outcome === 'denied' ? NOT_ADDRESSED : failed);
}

function end(state: ClarificationState, command: Ending, now: number): Step<ClarificationState> {
  const late = whyTooLate(state.resource);
  if (late) return refused(state, command, late);
  // Expiry is left to the alarm: a command received in time may still be behind this one in the queue.
  if (command.at > state.expiresAt) return refused(state, command, notActive('This clarification has expired.'));
  if (command.name !== 'cancel') return respondIfAddressed(state, command, now);

  const { reason, by = null, operator = null } = command.body;
  const cancellation = { cancel_reason: trimmed(reason), cancelled_by: by, cancel_operator: operator };
  return { state: update(state, { status: 'cancelled', ...cancellation }), verdicts: [accept(command)] };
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

function onAlarm(state: ClarificationState, now: number): Step<ClarificationState> {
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

function interrupt({ checking, ...state }: ClarificationState): Step<ClarificationState> {
  if (isBeingDelivered(state.resource)) return giveUpDelivery(state);
  const ended = update(state, interrupted(state.resource));
  return checking ? refused(ended, checking.response, notActive('This clarification is cancelled.')) : { state: ended };
}

function apply(state: ClarificationState, input: Input<ClarificationTypes>, now: number): Step<ClarificationState> {
  switch (input.kind) {
    case 'command':
      if (input.name === 'suspend') return { state: withSuspended(state, input.body), verdicts: [accept(input)] };
      if (input.name === 'forget_turns') return { state: withoutTurns(state), verdicts: [accept(input)] };
      return input.name === 'delivery' ? reportDelivery(state, input, now) : end(state, input, now);
    case 'alarm':
      return onAlarm(state, now);
    case 'interrupt':
      return interrupt(state);
    case 'membership_checked':
      return membershipChecked(state, input, now);
    case 'released':
      return { state: { ...state, claim: undefined } };
  }
}

export function decide(
  state: ClarificationState,
  input: Input<ClarificationTypes>,
  now: number,
): Step<ClarificationState> {
  const step = apply(state, input, now);
  return step.state.resource.status === 'pending' ? step : wakeTurns(step, { isFinal: true });
}
