import { activityInfo } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import type { WorkerOptions } from '@temporalio/worker';
import type { ParleyClient } from '../../client';
import type { ParleyConfig } from '../../config';
import { quote } from '../../temporal/list-index/query';

/** What a flow's activities are made from. There is one for each worker that has the plugin. */
export interface ServiceContext {
  config: ParleyConfig;
  /** The worker's own task queue, on which Parley's workflows run. */
  taskQueue: string;
  /** The channels whose single connection this process holds. */
  ownChannels: readonly string[];
  /** The worker's one client. It exists from the moment that the worker runs, so any activity can ask for it. */
  parley: () => ParleyClient;
}

export type SideWorkerOptions = Pick<
  WorkerOptions,
  'taskQueue' | 'activities' | 'maxConcurrentActivityTaskExecutions' | 'maxHeartbeatThrottleInterval'
>;

/** What a service may use while its worker runs. */
export interface RunningWorker {
  temporal: Client;
  parley: ParleyClient;
  log: Logger;
  /** Serves all of Parley's activities on another task queue too, until the worker stops or `until` aborts. */
  serve(options: SideWorkerOptions, until?: AbortSignal): Promise<void>;
  /** Stops the worker, whose `run` then rejects with `error`. */
  fail(error: unknown): void;
}

/** A flow's part of a worker. */
export interface Service {
  activities: object;
  sinks?: WorkerOptions['sinks'];
  /** Runs when the worker has started. A throw stops the worker. */
  start?(worker: RunningWorker): Promise<void>;
  /** Runs when every activity has finished, whether or not `start` succeeded. */
  stop?(): Promise<void>;
}

/** The workflow run whose activity is calling. */
export function callingRun(): { workflowId: string; runId: string } {
  return activityInfo().workflowExecution ?? { workflowId: '', runId: '' };
}

/** True if the calling workflow's run was made by an operator's Reset, and so may be doing something a second time. */
export function wasReset(originRunId: string): boolean {
  return callingRun().runId !== originRunId;
}

/** The calling workflow's runs, its own first. No history names those of earlier Resets, so Temporal's index is asked. */
export async function listedRunIds(temporal: Client): Promise<Set<string>> {
  const { workflowId, runId } = callingRun();
  const runIds = new Set([runId]);
  for await (const run of temporal.workflow.list({ query: `WorkflowId = ${quote(workflowId)}` })) runIds.add(run.runId);
  return runIds;
}
