import { createHash, randomBytes } from 'node:crypto';
import { canonicalJson } from '../domain/shared/json';

/** 128 bits, in hex. Codecs do not encrypt ids, so whatever goes into one is hashed. */
export function hash(...parts: unknown[]): string {
  return createHash('sha256').update(canonicalJson(parts)).digest('hex').slice(0, 32);
}

/** Stands for a customer or a session in the limits' ledger. */
export function budgetOwner(per: 'customer' | 'session', id: string): string {
  return hash('budget', per, id);
}

export function randomId(): string {
  return randomBytes(16).toString('hex');
}

/** The workflow id for whatever `parts` name. Deployments on other task queues get other ids. */
export function workflowIdFor({ prefix }: { prefix: string }, taskQueue: string, ...parts: unknown[]): string {
  return `${prefix}_${hash(taskQueue, ...parts)}`;
}

/** The workflow id of the resource that an idempotency key creates in a session. */
export function keyedWorkflowId(
  flow: { prefix: string },
  taskQueue: string,
  sessionId: string | null,
  key: string,
): string {
  return workflowIdFor(flow, taskQueue, 'key', sessionId, key);
}

/** The idempotency key under which a paused agent asks or proposes. `firstRunId` is that of its room or its run. */
export function pauseKey(firstRunId: string, taskId: string, pause: number): string {
  return `pause_${hash(firstRunId, taskId, pause)}`;
}
