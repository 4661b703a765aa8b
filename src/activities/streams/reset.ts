import type { Client } from '@temporalio/client';
import { eventsOf } from '../../temporal/history';
import { purposeOf, type EarlierRuns } from '../../domain/streams/frames';
import { callingRun, listedRunIds, wasReset } from '../worker/service';

/** True if the calling run was made by a Reset, and has not yet learnt what the runs before it did. */
export function isUncheckedReset(knownRunIds: string[]): boolean {
  return knownRunIds.every(wasReset);
}

/**
 * Reads which frames the calling workflow's other runs have scheduled. Each history names the run that it was reset
 * from, and the run that it continued as.
 */
export async function readEarlierRuns(temporal: Client): Promise<EarlierRuns> {
  const { workflowId, runId } = callingRun();
  const runIds = await listedRunIds(temporal);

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
