import { accept, refuse, type CommandOf } from '../shared/commands';
import { notActive } from '../shared/errors';
import type { Alarm, Input, Step } from '../shared/flow';
import { authorized, expiresAt, prepared, respond, withdraw } from './confirmation';
import { askKey, attempted, found, resume } from './execution';
import { giveUp, learnOfReset, resolve, retry } from './recovery';
import { readReply } from './replies';
import { hasOutcome, interrupted } from './resource';
import { end, type ActionState, type ActionTypes } from './state';

function obey(state: ActionState, command: CommandOf<ActionTypes['commands']>, now: number): Step<ActionState> {
  switch (command.name) {
    case 'confirm':
    case 'decline':
      return respond(state, { command, decision: command.name }, now);
    case 'reply': {
      const decision = readReply(command.body.text, state.settings);
      if (decision !== 'unclear') return respond(state, { command, decision }, now);
      return { state, verdicts: [accept(command, { decision })] };
    }
    case 'cancel':
      return state.phase.name === 'resting' ? giveUp(state, command, now) : withdraw(state, command, now);
    case 'cancel_unconfirmed':
      return withdraw(state, command, now);
    case 'retry':
      return retry(state, command, now);
    case 'resolve':
      return resolve(state, command, now);
    case 'late_result':
      return { state: attempted(state, command.body.attempt, command.body, now), verdicts: [accept(command)] };
  }
}

export function nextAlarm(state: ActionState): Alarm | undefined {
  const { phase } = state;
  switch (phase.name) {
    case 'waiting':
      return { at: expiresAt(state), label: 'Expire unless confirmed' };
    case 'backing_off':
      return { at: phase.until, label: 'Make the next attempt' };
    case 'reconciling':
      return phase.asking ? undefined : { at: phase.askAt, label: 'Ask the host again' };
    case 'resting':
      return { at: phase.until, label: 'Fail unless retried' };
    default:
      return undefined;
  }
}

function ring(state: ActionState, now: number): ActionState {
  const { phase } = state;
  switch (phase.name) {
    case 'waiting':
      return end(state, 'expired', now);
    case 'backing_off':
      return resume(state, phase.neverBegan, now);
    case 'reconciling':
      return { ...state, phase: { ...phase, askAt: now, asking: true } };
    case 'resting':
      return end(state, 'failed', now);
    default:
      return state;
  }
}

function interrupt(state: ActionState, now: number): ActionState {
  if (hasOutcome(state.resource)) return { ...state, phase: { name: 'ended' } };
  return end(state, interrupted(state.resource).status, now);
}

/** Where an authorization was under way and `next` has left it behind, its command still gets a verdict. */
function overtake({ phase }: ActionState, next: ActionState): Step<ActionState> {
  if (phase.name !== 'authorizing' || next.phase.name === 'authorizing') return { state: next };
  return { state: next, verdicts: [refuse(phase.command, notActive(`This action is ${next.resource.status}.`))] };
}

export function decide(state: ActionState, input: Input<ActionTypes>, now: number): Step<ActionState> {
  const { phase } = state;
  switch (input.kind) {
    case 'command':
      return obey(state, input, now);
    case 'alarm':
      return { state: ring(state, now) };
    case 'interrupt':
      return overtake(state, interrupt(state, now));
    case 'reset':
      return overtake(state, learnOfReset(state, input, now));
    case 'prepared':
      return { state: phase.name === 'preparing' ? prepared(state, input, now) : state };
    case 'authorized':
      return phase.name === 'authorizing' ? authorized(state, phase, input, now) : { state };
    case 'attempted':
      return { state: attempted(state, input.attempt, input, now) };
    case 'found': {
      const awaited = phase.name === 'reconciling' && input.key === askKey(state, phase);
      return { state: awaited ? found(state, phase, input, now) : state };
    }
    case 'released':
      return { state: { ...state, claim: undefined } };
  }
}
