import { accept, refuse, SETTLED_SIGNAL } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Input, Step } from '../shared/flow';
import { cutToBytes, jsonBytes, KIB } from '../shared/text';
import { after, backoffS } from '../shared/time';
import { afterOutcome, afterPause, isInDatabase, type Pause } from './pauses';
import type { Subagent } from './resource';
import type { RunReport, SubagentState, SubagentTypes } from './state';
import { beginWait, isReportOf, onPending, onSettled, onTimer, withdraw, type WaitReport } from './waits';

/*
 * A run stays `running` until it has succeeded, failed or been cancelled. Meanwhile it does one of three things:
 *
 * - It calls its agent.
 * - It waits until `retryAt` to repeat a call that was lost, if the agent is `retrySafe`.
 * - It follows the `wait` of an agent that has asked or proposed, and then calls the agent with the outcome.
 *
 * After the run has ended, its workflow stays open until it has withdrawn that wait and deleted what the agent saved.
 */

/** Attempts at one call: enough to outlast a rolling restart, and few in case the prompt itself crashes workers. */
const MAX_ATTEMPTS = 3;
const BACKOFF_S = { first: 1, most: 10 };
/** For the prompt and the answer together: the workflow's result holds both, and Temporal allows it 2 MiB. */
const MAX_JSON_BYTES = 1792 * KIB;

export function whyTooLate({ status }: Subagent): Refusal | undefined {
  return status === 'running' ? undefined : notActive(`This run has already ended as ${status}.`);
}

export function interrupted(resource: Subagent): Subagent {
  return resource.status === 'running' ? { ...resource, status: 'cancelled' } : resource;
}

/**
 * Cuts an answer to fit the workflow's result. That happens only with many control characters, six bytes each in JSON.
 */
function cutToFitResult(text: string, prompt: string): string {
  const bytesLeft = MAX_JSON_BYTES - jsonBytes(prompt);
  return jsonBytes(text) > bytesLeft ? cutToBytes(text, Math.floor(bytesLeft / 6)) : text;
}

/**
 * Ends a run that got no answer from its agent. If an action was confirmed, the run's text is that action's outcome.
 */
function endUnanswered({ retryAt: _retryAt, wait, ...state }: SubagentState, resource: Subagent): SubagentState {
  return {
    ...state,
    resource: { ...resource, text: state.progress?.untold ?? null },
    ...(wait && { wait: withdraw(wait) }),
  };
}

function pause(state: SubagentState, paused: Pause): SubagentState {
  const { resource } = state;
  const progress = afterPause(state.progress, paused);
  return {
    ...state,
    resource: { ...resource, waiting_on: null, waiting_text: paused.text ?? null },
    progress,
    wait: beginWait(resource.id, progress.pauses, paused.request),
    earlierRetries: resource.attempts - 1,
    hasRows: state.hasRows === true || [paused.request, paused.state].some(isInDatabase),
  };
}

/**
 * Only a call that was lost or crashed is retried. An error, a broken protocol or a timeout would most likely recur.
 */
function onRunReport(state: SubagentState, { result, retrySafe }: RunReport, now: number): SubagentState {
  const { resource, earlierRetries = 0 } = state;
  if (result.kind === 'paused') return pause(state, result);
  if (result.kind === 'text') {
    const text = cutToFitResult(result.text, resource.prompt);
    const truncated = result.truncated ?? text !== result.text;
    return { ...state, resource: { ...resource, status: 'succeeded', text, truncated } };
  }
  const wasLost = result.error.kind === 'worker_lost' || result.error.kind === 'crashed';
  const attempts = resource.attempts - earlierRetries;
  if (wasLost && retrySafe && attempts < MAX_ATTEMPTS) {
    return { ...state, retryAt: after(now, backoffS(attempts, BACKOFF_S.first, BACKOFF_S.most)) };
  }
  return endUnanswered(state, { ...resource, status: 'failed', error: result.error });
}

function onWaitReport(state: SubagentState, report: WaitReport, now: number): SubagentState {
  const { wait, ...rest } = state;
  const { result } = report;
  if (!wait || !state.progress || !isReportOf(wait, report)) return state;
  if (result.is === 'pending') {
    return { ...state, resource: { ...state.resource, waiting_on: result.id }, wait: onPending(wait, result.id, now) };
  }
  const resource = { ...state.resource, waiting_on: null, waiting_text: null };
  const progress = afterOutcome(state.progress, result.outcome, result.message);
  const resumed = { ...rest, resource, progress, hasRows: state.hasRows === true || isInDatabase(result.outcome) };
  return wait.withdrawn ? endUnanswered(resumed, resource) : resumed;
}

function onAlarm({ retryAt, ...state }: SubagentState, now: number): SubagentState {
  const { resource, wait } = state;
  if (wait) return { ...state, wait: onTimer(wait, now) };
  return retryAt === undefined ? state : { ...state, resource: { ...resource, attempts: resource.attempts + 1 } };
}

export function decide(state: SubagentState, input: Input<SubagentTypes>, now: number): Step<SubagentState> {
  const { resource, wait } = state;
  const tooLate = whyTooLate(resource);
  switch (input.kind) {
    case 'command':
      if (input.name === SETTLED_SIGNAL) {
        return { state: wait ? { ...state, wait: onSettled(wait, input.body) } : state, verdicts: [accept(input)] };
      }
      if (tooLate) return { state, verdicts: [refuse(input, tooLate)] };
      return { state: endUnanswered(state, interrupted(resource)), verdicts: [accept(input)] };
    case 'interrupt':
      return { state: tooLate ? state : endUnanswered(state, interrupted(resource)) };
    case 'ran':
      return { state: tooLate ? state : onRunReport(state, input, now) };
    case 'waited':
      return { state: onWaitReport(state, input, now) };
    case 'notified':
      return { state };
    case 'deleted':
      return { state: { ...state, hasRows: false } };
    case 'alarm':
      return { state: onAlarm(state, now) };
  }
}
