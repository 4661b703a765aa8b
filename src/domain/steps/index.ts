import type { CreateAction } from '../actions/bodies';
import type { Action } from '../actions/resource';
import type { CreateClarification } from '../clarifications/bodies';
import type { Clarification } from '../clarifications/resource';
import { canonicalJson, isRecord } from '../shared/json';
import type { CreateSubagent } from '../subagents/bodies';
import type { Subagent } from '../subagents/resource';

/* What passes between a step and its activities. It is stored in users' own histories, so it may only grow. */

export interface Steps {
  ask: { body: CreateClarification; resource: Clarification };
  propose: { body: CreateAction; resource: Action };
  delegate: { body: CreateSubagent; resource: Subagent };
}

export type StepKind = keyof Steps;

/** The caller's own idempotency key, or else which step on its subject this is, in which run. */
export type StepKey = string | { run: string; nth: number };

export interface StepTarget {
  id: string;
  workflowId: string;
}

export interface StepActivities {
  /** Creates the resource, or finds the one that this key already made. */
  parleyBeginStep(kind: StepKind, body: unknown, key: StepKey): Promise<StepTarget>;
  /** Gives the resource if it has an outcome, having claimed a response that needs it. */
  parleyFinishStep(kind: StepKind, id: string): Promise<Steps[StepKind]['resource'] | null>;
}

/**
 * Steps are counted by subject, so that after a Reset each finds its own resource even if others are skipped or come
 * in another order. An action's arguments and a run's prompt are left out: if they differ the second time, the step
 * must be refused and not start anew. A question that differs is simply another question.
 */
export function subjectOf(kind: StepKind, body: unknown): string {
  const { session_id, code, agent } = isRecord(body) ? body : {};
  return canonicalJson(kind === 'ask' ? [kind, body] : [kind, session_id, code ?? agent]);
}
