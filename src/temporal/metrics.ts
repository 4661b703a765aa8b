import type { Client } from '@temporalio/client';
import type { Summary } from '../domain/shared/flow';
import type { BaseContext } from './context';
import { millisOf } from './history';
import { rpc } from './rpc';

/** The statuses in which somebody waits, by flow. */
export const WAITS = [
  ['clarification', 'pending'],
  ['action', 'awaiting_confirmation'],
  ['action', 'submitted'],
  ['action', 'reconciling'],
  ['action', 'retryable_failed'],
  ['subagent', 'running'],
  ['stream', 'open'],
  ['stream', 'detached'],
] as const;

/** A list row with whatever its flow adds to it. */
export type MetricsRow = Summary & Record<string, unknown>;

/** The figures of a whole deployment, so that any API process can report on all workers. */
export interface MetricsSnapshot {
  waiting: { flow: string; status: string; count: number }[];
  unknownActions: number;
  /** What has ended since the last snapshot. */
  ended: { flow: string; row: MetricsRow }[];
  openStreams: MetricsRow[];
  journal?: { lagS: number; unreadRuns?: number };
}

/** An idle worker asks again every minute. Temporal goes on listing one that has stopped for five. */
export const POLLED_WITHIN_MS = 75_000;
const WORKFLOW_TASKS = 1;

/** Who has lately polled a queue for workflow tasks, and when. */
export async function pollersOf(temporal: Client, name: string): Promise<{ identity: string; at: number }[]> {
  const request = { namespace: temporal.options.namespace, taskQueue: { name }, taskQueueType: WORKFLOW_TASKS };
  const { pollers } = await rpc(temporal, () => temporal.workflowService.describeTaskQueue(request));
  return pollers.map(({ identity, lastAccessTime }) => ({ identity: identity ?? '', at: millisOf(lastAccessTime) }));
}

export async function countPollingWorkers({ temporal, taskQueue }: BaseContext): Promise<number> {
  const recent = (await pollersOf(temporal, taskQueue)).filter(({ at }) => Date.now() - at < POLLED_WITHIN_MS);
  return new Set(recent.map(({ identity }) => identity)).size;
}
