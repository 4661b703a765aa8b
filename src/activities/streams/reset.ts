import type { Client } from '@temporalio/client';
import { eventsOf } from '../../temporal/history';
import { quote } from '../../temporal/list-index/query';
import { purposeOf, type EarlierRuns } from '../../domain/streams/frames';
import { callingRun, wasReset } from '../worker/service';

/** True if the calling run was made by a Reset, and has not yet learnt what the runs before it did. */
export function isUncheckedReset(knownRunIds: string[]): boolean {
  return knownRunIds.every(wasReset);
}

/**
 * Reads which frames the calling workflow's other runs have scheduled. Each history names the run that it was reset
 * from, and the run that it continued as. No history names the runs of earlier Resets, so those come from the list
 * index.
 */
export async function readEarlierRuns(temporal: Client): Promise<EarlierRuns> {
  const { workflowId, runId } = callingRun();
  const runIds = new Set([runId]);
  for await (const run of temporal.workflow.list({ query: `WorkflowId = ${quote(workflowId)}` })) runIds.add(run.runId);

  const purposes = new Set<string>();
  // A Set's iterator also visits what is added on the way.
  for (const each of runIds) {
    for await (const event of eventsOf(temporal, { workflowId, runId: each })) {
      const linked =
        event.workflowTaskFailedEventAttributes?.baseRunId ??
        event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
      if (linked) runIds.add(linked);
      const activityId = event.activityTaskScheduledEventAttributes?.activityId;
      if (activityId && each !== runId) purposes.add(purposeOf(activityId));
    }
  }
  return { runId, closed: purposes.has('close'), replied: purposes.has('reply') };
}
