import { accept, refuse } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Input, Step } from '../shared/flow';
import { cutToBytes, jsonBytes, KIB } from '../shared/text';
import { after, backoffS } from '../shared/time';
import type { Subagent } from './resource';
import type { RunReport, SubagentState, SubagentTypes } from './state';

/** Outlasts a rolling restart, and bounds a prompt that brings down every worker it meets. */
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

/** JSON takes six bytes for a control character, so only a prompt and an answer both full of them are cut here. */
function fitted(text: string, prompt: string): string {
  const room = MAX_JSON_BYTES - jsonBytes(prompt);
  return jsonBytes(text) > room ? cutToBytes(text, Math.floor(room / 6)) : text;
}

/** Only an accident is tried again. An error, a broken protocol or a timeout would most likely come back. */
function conclude(state: SubagentState, { result, retrySafe }: RunReport, now: number): SubagentState {
  const { resource } = state;
  if (result.kind === 'text') {
    const text = fitted(result.text, resource.prompt);
    const truncated = result.truncated ?? text !== result.text;
    return { resource: { ...resource, status: 'succeeded', text, truncated } };
  }
  const accident = result.error.kind === 'worker_lost' || result.error.kind === 'crashed';
  if (accident && retrySafe && resource.attempts < MAX_ATTEMPTS) {
    return { ...state, retryAt: after(now, backoffS(resource.attempts, BACKOFF_S.first, BACKOFF_S.most)) };
  }
  return { resource: { ...resource, status: 'failed', error: result.error } };
}

export function decide(state: SubagentState, input: Input<SubagentTypes>, now: number): Step<SubagentState> {
  const { resource } = state;
  const tooLate = whyTooLate(resource);
  if (tooLate) return input.kind === 'command' ? { state, verdicts: [refuse(input, tooLate)] } : { state };
  switch (input.kind) {
    case 'command':
      return { state: { resource: interrupted(resource) }, verdicts: [accept(input)] };
    case 'interrupt':
      return { state: { resource: interrupted(resource) } };
    case 'ran':
      return { state: conclude(state, input, now) };
    case 'alarm':
      return { state: { resource: { ...resource, attempts: resource.attempts + 1 } } };
  }
}
