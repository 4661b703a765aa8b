import { readReply } from '../replies';
import { accept, refuse, type CommandOf } from '../shared/commands';
import { notActive } from '../shared/errors';
import type { Alarm, Input, Step } from '../shared/flow';
import { wakeTurns, withoutTurns, withSuspended } from '../shared/turns';
import { onReview } from './amendment';
import { reconcileKey, onAttemptResult, onFinding, onFollowed, endBackoff, resume } from './execution';
import { onGrantsFound } from './granting';
import { onPauseCheck, takeBackAttempt, withHoldEvents } from './holding';
import { followTask, OVERDUE_CAUSE } from './later';
import { onPreview, withdraw } from './proposal';
import { giveUp, onReset, resolve, retry } from './recovery';
import { onAuthorization, onRequest } from './requests';
import { awaitsCaller, hasOutcome, interrupted, isProvisional, NOT_BEGUN_MESSAGE } from './resource';
import { begin, lapse, report } from './runner';
import { end, enter, hookCall, type ActionState, type ActionTypes } from './state';
import { onWaitingAlarm, waitingAlarm } from './waiting';

function applyCommand(state: ActionState, command: CommandOf<ActionTypes['commands']>, now: number): Step<ActionState> {
  switch (command.name) {
    case 'confirm':
    case 'decline':
      return onRequest(state, { command, decision: command.name }, now);
    case 'reply': {
      const decision = readReply(command.body.text, state.settings);
      if (decision !== 'unclear') return onRequest(state, { command, decision }, now);
      return { state, verdicts: [accept(command, { decision })] };
    }
    case 'amend':
      return onRequest(state, { command, decision: 'amend' }, now);
    case 'cancel':
      return state.phase.name === 'resting' ? giveUp(state, command, now) : withdraw(state, command, now);
    case 'cancel_unconfirmed':
      if (command.body.unless_held && state.phase.name === 'held')
        return { state, verdicts: [refuse(command, notActive('This action has been approved.'))] };
      return withdraw(state, command, now);
    case 'retry':
      return retry(state, command, now);
    case 'resolve':
      return resolve(state, command, now);
    case 'begin':
      return begin(state, command, now);
    case 'report':
      return report(state, command, now);
    case 'suspend':
      return { state: withSuspended(state, command.body), verdicts: [accept(command)] };
    case 'forget_turns':
      return { state: withoutTurns({ ...state, suspends: undefined }), verdicts: [accept(command)] };
    case 'late_result':
      return { state: onAttemptResult(state, command.body.attempt, command.body, now), verdicts: [accept(command)] };
  }
}

export function nextAlarm(state: ActionState): Alarm | undefined {
  const { phase } = state;
  switch (phase.name) {
    case 'waiting':
      return waitingAlarm(state);
    case 'held':
      return { at: phase.until, label: 'Expire unless the pause ends' };
    case 'approved':
      return { at: phase.until, label: 'Expire unless begun' };
    case 'leased':
      return { at: phase.until, label: 'End the lease' };
    case 'backing_off':
      return { at: phase.until, label: 'Make the next attempt' };
    case 'reconciling':
      return phase.asking ? undefined : { at: phase.askAt, label: 'Ask the host again' };
    case 'submitted':
      return { at: phase.until, label: 'Ask an operator unless settled' };
    case 'resting':
      return { at: phase.until, label: 'Fail unless retried' };
    default:
      return undefined;
  }
}

function onAlarm(state: ActionState, now: number): Step<ActionState> {
  const { phase } = state;
  switch (phase.name) {
    case 'waiting':
      return onWaitingAlarm(state, now);
    case 'held':
    case 'approved':
      return { state: end(state, 'expired', now, { message: NOT_BEGUN_MESSAGE }) };
    case 'leased':
      return { state: lapse(state, now) };
    case 'backing_off':
      return { state: endBackoff(state, phase.neverBegan, now) };
    case 'reconciling':
      return { state: { ...state, phase: { ...phase, askAt: now, asking: true } } };
    case 'submitted':
      return {
        state: enter(state, 'unknown_outcome', { name: 'unknown' }, now, { details: { cause: OVERDUE_CAUSE } }),
      };
    case 'resting':
      return { state: end(state, 'failed', now, { details: { via: 'timeout' } }) };
    default:
      return { state };
  }
}

function interrupt(state: ActionState, now: number): ActionState {
  if (hasOutcome(state.resource) && state.resource.status !== 'submitted')
    return { ...state, phase: { name: 'ended' } };
  const { status } = interrupted(state.resource);
  const cause = status === 'unknown_outcome' ? 'An operator cancelled the workflow during an attempt.' : undefined;
  return end(state, status, now, { details: { cause } });
}

/** If the host was being asked about a command and `next` no longer waits for that, the command is refused. */
function refusePendingCheck({ phase }: ActionState, next: ActionState): Step<ActionState> {
  if (phase.name !== 'authorizing' || next.phase.name === 'authorizing') return { state: next };
  return { state: next, verdicts: [refuse(phase.command, notActive(`This action is ${next.resource.status}.`))] };
}

function apply(state: ActionState, input: Input<ActionTypes>, now: number): Step<ActionState> {
  const { phase } = state;
  switch (input.kind) {
    case 'command':
      return applyCommand(state, input, now);
    case 'alarm':
      return onAlarm(state, now);
    case 'interrupt':
      return refusePendingCheck(state, interrupt(state, now));
    case 'reset':
      return refusePendingCheck(state, onReset(state, input, now));
    case 'worker_checked': {
      const { mayAuthorize: workerMayAuthorize, endedGrants } = input;
      const checked = onPauseCheck({ ...state, workerMayAuthorize, endedGrants }, input.pause, now);
      return refusePendingCheck(state, input.reset ? onReset(checked, input.reset, now) : checked);
    }
    case 'prepared':
      return phase.name === 'preparing' ? onPreview(state, input, now) : { state };
    case 'reviewed':
      return phase.name === 'authorizing' && phase.decision === 'amend'
        ? onReview(state, phase, input, now)
        : { state };
    case 'authorized':
      return phase.name === 'authorizing' ? onAuthorization(state, phase, input, now) : { state };
    case 'grants_found':
      return onGrantsFound(state, input.key, input.votes, now);
    case 'resumed':
      return { state: phase.name === 'held' && now <= phase.until ? resume(state, now) : state };
    case 'attempted':
      if (input.outcome === 'held') return { state: takeBackAttempt(state, input.attempt, input.by, now) };
      return { state: onAttemptResult(state, input.attempt, input, now) };
    case 'found': {
      const awaited = phase.name === 'reconciling' && input.key === reconcileKey(state, phase);
      return { state: awaited ? onFinding(state, phase, input, now) : state };
    }
    case 'followed': {
      const awaited = phase.name === 'following' && input.key === followTask(state, hookCall(state)).key;
      return { state: awaited ? onFollowed(state, input, now) : state };
    }
    case 'charges_stated':
      return { state };
    case 'released':
      return { state: { ...state, claim: undefined } };
  }
}

/** The proposer's own call gives it an approval or a first outcome that needed nobody, so it is told only what follows. */
function suspendProposer(state: ActionState): ActionState {
  const { suspends: turn_id, ...rest } = state;
  if (turn_id === undefined) return state;
  const { status, paused, executor, suspended } = state.resource;
  if (suspended?.some((turn) => turn.turn_id === turn_id)) return rest;
  // A Reset has undone the record of what the proposer's call was given.
  if (status === 'awaiting_confirmation' || paused || state.reset) return withSuspended(rest, { turn_id });
  if (isProvisional(state.resource)) return withSuspended(rest, { turn_id, told: status });
  const isRunByCaller = executor && (status === 'approved' || status === 'executing');
  return isRunByCaller ? withSuspended(rest, { turn_id, told: 'approved' }) : state;
}

export function decide(before: ActionState, input: Input<ActionTypes>, now: number): Step<ActionState> {
  const applied = withHoldEvents(before, apply(before, input, now));
  const step = { ...applied, state: suspendProposer(applied.state) };
  const { resource } = step.state;
  if (!hasOutcome(resource) && !awaitsCaller(resource)) return step;
  const isReported = input.kind === 'command' && input.name === 'report';
  return wakeTurns(step, { isFinal: hasOutcome(resource) && !isProvisional(resource), isReported });
}
