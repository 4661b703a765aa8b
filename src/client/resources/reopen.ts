import type { Client } from '@temporalio/client';
import { describeRun, eventsOf } from '../../temporal/history';
import { rpc } from '../../temporal/rpc';

/**
 * Brings back a workflow that an operator cancelled or terminated, by a Reset to its last task before that. A run made
 * by a Reset never executes. Gives the time, by Temporal's clock, at which the open run began.
 */
export async function reopen(temporal: Client, workflowId: string, reason: string): Promise<number> {
  const latest = await describeRun(temporal, { workflowId });
  const workflowExecution = { workflowId, runId: latest?.runId };
  let cancelled = false;
  let cutShort = false;
  let lastTask;
  for await (const event of eventsOf(temporal, workflowExecution)) {
    cancelled ||= Boolean(event.workflowExecutionCancelRequestedEventAttributes);
    cutShort ||= Boolean(
      event.workflowExecutionTerminatedEventAttributes ?? event.workflowExecutionCanceledEventAttributes,
    );
    // A runner may have been granted an action that no worker has seen. Temporal resets to the event before this one.
    if (event.workflowTaskScheduledEventAttributes) lastTask ??= event.eventId?.add(1);
    if (event.workflowTaskCompletedEventAttributes && !cancelled) lastTask = event.eventId;
  }
  // Somebody else has reopened it already.
  if (!cutShort) return latest?.startedAt ?? 0;

  const { namespace } = temporal.options;
  // Temporal makes one Reset of two requests with the same id.
  const requestId = latest?.runId;
  const request = { namespace, workflowExecution, reason, workflowTaskFinishEventId: lastTask, requestId };
  const { runId } = await rpc(temporal, () => temporal.workflowService.resetWorkflowExecution(request));
  return (await describeRun(temporal, { workflowId, runId }))?.startedAt ?? 0;
}
