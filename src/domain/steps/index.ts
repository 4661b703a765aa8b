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

/** The caller's own idempotency key, or else the run, and how many steps with the same fingerprint that run has begun. */
export type StepKey = string | { run: string; nth: number };

export interface StepTarget {
  id: string;
  workflowId: string;
}

export interface StepActivities {
  /** Creates the resource, or finds the one that this key already made. */
  parleyBeginStep(kind: StepKind, body: unknown, key: StepKey): Promise<StepTarget>;
  /** Gives the resource if it has an outcome, or else null. With `require_ack`, it first confirms the delivery. */
  parleyFinishStep(kind: StepKind, id: string): Promise<Steps[StepKind]['resource'] | null>;
}

/**
 * What a step is about. Steps are counted for each fingerprint, so that after a Reset each step finds its own resource,
 * even if other steps are skipped or reordered. The fingerprint leaves out an action's arguments and a run's prompt: if
 * those differ after the Reset, the step must be refused and not start anew. A question that differs is a new question.
 */
export function fingerprintOf(kind: StepKind, body: unknown): string {
  const { session_id, code, agent } = isRecord(body) ? body : {};
  return canonicalJson(kind === 'ask' ? [kind, body] : [kind, session_id, code ?? agent]);
}
