import { activityInfo, getClient } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { decode, eventsOf, millisOf, type HistoryEvent } from '../../temporal/history';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import { readRun } from '../../temporal/reading';
import { actionFlow } from '../../domain/actions/flow';
import { workflowIdOf } from '../../domain/actions/later';
import { wasPending, type Action } from '../../domain/actions/resource';
import type { Execution, Reset } from '../../domain/actions/work';
import type { Address } from '../../domain/shared/ids';
import { MARK_WORKFLOW } from '../../domain/shared/registers';
import { wasReset } from '../worker/service';

function saidOf(action: Action): Reset['said'] {
  const { status, data } = action;
  const [message, ref] = [action.message ?? undefined, action.ref ?? undefined];
  if (status === 'errored') return { outcome: status, message, data, ref };
  return wasPending(action) ? { outcome: 'pending', ref } : undefined;
}

async function workflowDecides(temporal: Client, { call, settings }: Execution): Promise<boolean> {
  if (!settings.workflow) return false;
  const found = await rpc(temporal, () => temporal.workflow.getHandle(workflowIdOf(call)).describe(), IF_MISSING);
  if (!found || found.type === MARK_WORKFLOW) return false;
  return !['CANCELLED', 'TERMINATED', 'TIMED_OUT'].includes(found.status.name);
}

/** How far the original run got. `readNow` would follow it into the run that is asking. */
async function readOriginal(temporal: Client, original: Address): Promise<Omit<Reset, 'at' | 'firstTaskAt'>> {
  let effect: HistoryEvent['activityTaskScheduledEventAttributes'];
  const reading = await readRun(
    temporal,
    actionFlow,
    original,
    ({ activityTaskScheduledEventAttributes: scheduled }) => {
      if (scheduled?.activityType?.name === 'parleyExecuteAction') effect = scheduled;
    },
  );
  if (!reading) return { earlier: 'forgotten' };
  const activity = { activityId: effect?.activityId ?? undefined, isLocal: false };
  const inputs = effect && (await decode(temporal, effect.input?.payloads, { ...original, activity }));
  const execution = (inputs?.[0] as Execution | undefined) ?? null;
  const { runner, attempts, prompt, approval, timeline } = reading.resource;
  return {
    earlier: runner ? { runner, attempts, prompt, approval } : execution,
    timeline: timeline.slice(0, timeline.findLastIndex(({ event }) => event === 'executing') + 1),
    said: saidOf(reading.resource),
    ...(execution && (await workflowDecides(temporal, execution)) && { workflowDecides: true }),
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
