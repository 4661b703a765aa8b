import { activityInfo, getClient } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { decode, eventsOf, millisOf } from '../../temporal/history';
import { Reading } from '../../temporal/reading';
import { actionFlow } from '../../domain/actions/flow';
import type { ActionTypes } from '../../domain/actions/state';
import type { Execution, Reset } from '../../domain/actions/work';
import type { Address } from '../../domain/shared/ids';
import { wasReset } from '../worker/service';

/** Reads only the original run. `readNow` would follow it into the run that is asking. */
async function lastRunner(temporal: Client, original: Address): Promise<Reset['earlier']> {
  let reading: Reading<ActionTypes> | undefined;
  for await (const event of eventsOf(temporal, original)) {
    if (reading) await reading.take(event);
    else reading = await Reading.begin(temporal, actionFlow, original, event);
  }
  if (!reading) return 'forgotten';
  const { runner, attempts, prompt, approval } = reading.resource;
  return runner ? { runner, attempts, prompt, approval } : null;
}

async function lastExecution(temporal: Client, original: Address): Promise<Reset['earlier']> {
  let last: Reset['earlier'] = 'forgotten';
  for await (const event of eventsOf(temporal, original)) {
    if (event.workflowExecutionStartedEventAttributes) last = null;
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled?.activityType?.name !== 'parleyExecuteAction') continue;
    const activity = { activityId: scheduled.activityId ?? undefined, isLocal: false };
    last = (await decode(temporal, scheduled.input?.payloads, { ...original, activity }))[0] as Execution;
  }
  return last;
}

/** Describes the Reset that made the calling run. For any other run it gives null, without calling Temporal. */
export async function findReset(originRunId: string, executor?: 'caller'): Promise<Reset | null> {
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
  const earlier = await (executor ? lastRunner : lastExecution)(temporal, {
    workflowId: run.workflowId,
    runId: originRunId,
  });
  return { at, firstTaskAt: firstTaskAt ?? null, earlier };
}
