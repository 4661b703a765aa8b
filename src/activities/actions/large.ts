import { getClient } from '@temporalio/activity';
import { CALL_QUERY, type HookCall, type PassedCall } from '../../domain/actions/work';
import type { EventBatch } from '../../domain/shared/events';
import { startDelivery } from '../events/receivers';
import { callingRun } from '../worker/service';

/*
 * A history stores the input of every activity and child workflow. Each vote on a large action would add another
 * copy of the arguments, so hook calls and events for such an action reach the worker without being stored.
 */

export interface LargeActionActivities {
  /** Does nothing. That a worker has run it proves that the workflow task which scheduled it has committed. */
  parleyAwaitCommit: () => Promise<void>;
  /** A local activity, whose input is not stored. */
  parleyStartEvents: (batch: EventBatch, sessionId: string) => Promise<void>;
}

export async function fetchCall(passed: PassedCall): Promise<HookCall> {
  if (!('held' in passed)) return passed;
  const { workflowId, runId } = callingRun();
  const call = await getClient()
    .workflow.getHandle(workflowId, runId)
    .query<HookCall | null, [string]>(CALL_QUERY, passed.held);
  if (!call) throw new Error('The action no longer waits for this call');
  return call;
}

export function largeActionActivities(taskQueue: string): LargeActionActivities {
  return {
    parleyAwaitCommit: async () => undefined,
    parleyStartEvents: (batch, sessionId) => startDelivery({ temporal: getClient(), taskQueue }, batch, sessionId),
  };
}
