import type { CreateAction } from '../actions/bodies';
import type { CreateClarification } from '../clarifications/bodies';
import type { Refusal } from '../shared/errors';
import type { Json } from '../shared/json';

/*
 * An agent pauses by ending its call with a request in place of text: either a question or a proposal. Nothing runs
 * while the request waits for its outcome. Then the agent is called again, with that outcome and the state that it
 * saved.
 */

/** Refused requests count too, so this also bounds an agent that keeps sending a malformed one. */
export const MAX_PAUSES = 20;

/** A value that a workflow carries: the value itself if it is small, or else the digest that it is stored under. */
export type SavedValue = { value: Json } | { digest: string };

/** An agent's request, once it has been checked and given its customer. */
export type AgentRequest =
  | { ask: Omit<CreateClarification, 'session_id'> }
  | { propose: Omit<CreateAction, 'session_id'> }
  | { refusal: Refusal };

/** What a workflow is told of a call that paused. */
export interface Pause {
  kind: 'paused';
  /** An `AgentRequest`. */
  request: SavedValue;
  state: SavedValue;
  /** Posted before the request. */
  text?: string;
  /** How long this call took. */
  ranS: number;
}

/** What a turn or a run remembers between the calls of its agent. */
export interface ResumeState {
  pauses: number;
  /** The total time of its calls so far. Only this counts towards the timeout, and not the time spent waiting. */
  ranS: number;
  state: SavedValue;
  /** The outcome of the last request, once there is one. */
  outcome?: SavedValue;
  /**
   * The outcome of a confirmed action, until the agent next posts. If the agent never does, this text is posted for it.
   */
  untold?: string;
}

export function afterPause(progress: ResumeState | undefined, { state, ranS, text }: Pause): ResumeState {
  const untold = text === undefined ? progress?.untold : undefined;
  return { pauses: (progress?.pauses ?? 0) + 1, ranS: (progress?.ranS ?? 0) + ranS, state, ...(untold && { untold }) };
}

export function afterOutcome(progress: ResumeState, outcome: SavedValue, message: string | undefined): ResumeState {
  const untold = [progress.untold, message].filter(Boolean).join('\n\n');
  return { ...progress, outcome, ...(untold && { untold }) };
}

export function isInDatabase(saved: SavedValue | undefined): boolean {
  return saved !== undefined && 'digest' in saved;
}
