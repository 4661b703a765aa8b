import { activityInfo, getClient } from '@temporalio/activity';
import { IF_STARTED, rpc } from '../../client/shared/rpc';
import { CALL_QUERY, type HookCall, type PassedCall } from '../../domain/actions/work';
import { deliveryIdOf, describeBatch, EVENT_WORKFLOW, type EventBatch } from '../../domain/shared/events';
import { sessionKeywords } from '../../domain/shared/record';

/*
 * A history stores the input of every activity and child workflow. A large action would fill its own with a copy of its
 * arguments for each vote, so its hooks' calls and its events reach the worker by ways that store nothing.
 */

export interface LargeActionActivities {
  /** Does nothing. That a worker has run it proves that the workflow task which scheduled it has committed. */
  parleyAwaitCommit: () => Promise<void>;
  /** A local activity, whose input is not stored. */
  parleyStartEvents: (batch: EventBatch, sessionId: string) => Promise<void>;
}

export async function fetchCall(passed: PassedCall): Promise<HookCall> {
  if (!('held' in passed)) return passed;
  const { workflowId = '', runId } = activityInfo().workflowExecution ?? {};
  const call = await getClient()
    .workflow.getHandle(workflowId, runId)
    .query<HookCall | null, [string]>(CALL_QUERY, passed.held);
  if (!call) throw new Error('The action no longer waits for this call');
  return call;
}

export function largeActionActivities(taskQueue: string): LargeActionActivities {
  return {
    parleyAwaitCommit: async () => undefined,
    async parleyStartEvents(batch, sessionId) {
      const temporal = getClient();
      const start = (): Promise<unknown> =>
        temporal.workflow.start(EVENT_WORKFLOW, {
          workflowId: deliveryIdOf(batch),
          taskQueue,
          args: [batch],
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
          typedSearchAttributes: sessionKeywords(sessionId),
          staticSummary: `Deliver ${describeBatch(batch)}`,
        });
      await rpc(temporal, start, IF_STARTED);
    },
  };
}
