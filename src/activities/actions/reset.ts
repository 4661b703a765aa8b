import { activityInfo, getClient } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { decode, eventsOf, millisOf } from '../../temporal/history';
import { Reading } from '../../temporal/reading';
import { actionFlow } from '../../domain/actions/flow';
import type { ActionTypes } from '../../domain/actions/state';
import type { Execution, Reset } from '../../domain/actions/work';
import type { Address } from '../../domain/shared/ids';
import { wasReset } from '../worker/service';

/** How far the original run got. `readNow` would follow it into the run that is asking. */
async function readOriginal(temporal: Client, original: Address): Promise<Pick<Reset, 'earlier' | 'timeline'>> {
  let reading: Reading<ActionTypes> | undefined;
  let execution: Execution | null = null;
  for await (const event of eventsOf(temporal, original)) {
    if (reading) await reading.take(event);
    else reading = await Reading.begin(temporal, actionFlow, original, event);
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled?.activityType?.name !== 'parleyExecuteAction') continue;
    const activity = { activityId: scheduled.activityId ?? undefined, isLocal: false };
    execution = (await decode(temporal, scheduled.input?.payloads, { ...original, activity }))[0] as Execution;
  }
  if (!reading) return { earlier: 'forgotten' };
  const { runner, attempts, prompt, approval, timeline } = reading.resource;
  return {
    earlier: runner ? { runner, attempts, prompt, approval } : execution,
    timeline: timeline.slice(0, timeline.findLastIndex(({ event }) => event === 'executing') + 1),
  };
}

/** Describes the Reset that made the calling run. For any other run it gives null, without calling Temporal. */
export async function findReset(originRunId: string): Promise<Reset | null> {
  const run = activityInfo().workflowExecution;
  if (!run || !wasReset(originRunId)) return null;
  const temporal = getClient();
  let at = 0;
  let firstTaskAt: number | undefined;
  for await (const event of eventsOf(temporal, run)) {
    if (event.workflowTaskFailedEventAttributes?.newRunId) [at, firstTaskAt] = [millisOf(event.eventTime), undefined];
    // Only a task that completed counts. The one that is calling has yet to.
    if (event.workflowTaskCompletedEventAttributes) firstTaskAt ??= millisOf(event.eventTime);
  }
  const original = await readOriginal(temporal, { workflowId: run.workflowId, runId: originRunId });
  return { at, firstTaskAt: firstTaskAt ?? null, ...original };
}
