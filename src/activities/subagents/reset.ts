import { getClient } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { decode, eventsOf } from '../../temporal/history';
import type { CallResult } from '../../domain/subagents/agents';
import type { RunInput } from '../../domain/subagents/state';
import { callingRun, listedRunIds } from '../worker/service';

/** What `parleyRunAgent` gives. With `reset` and `handed_back`, the agent was not called. */
export type RunResult = CallResult | { kind: 'reset' } | { kind: 'handed_back' };

interface EarlierCall {
  /** How many pauses came before it. */
  pauses: number;
  result?: RunResult;
}

/** The calls in one run's history. Adds the run that it was reset from to `runIds`. */
async function callsIn(
  temporal: Client,
  workflowId: string,
  runId: string,
  originRunId: string,
  runIds: Set<string>,
): Promise<EarlierCall[]> {
  const calls = new Map<string, EarlierCall & { activityId: string }>();
  for await (const event of eventsOf(temporal, { workflowId, runId })) {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started && started.originalExecutionRunId !== originRunId) return [];
    const base = event.workflowTaskFailedEventAttributes?.baseRunId;
    if (base) runIds.add(base);

    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled?.activityType?.name === 'parleyRunAgent') {
      const activityId = scheduled.activityId ?? '';
      const [input] = await decode(temporal, scheduled.input?.payloads, {
        workflowId,
        activity: { activityId, isLocal: false },
      });
      calls.set(String(event.eventId), { activityId, pauses: (input as RunInput).progress?.pauses ?? 0 });
    }
    const completed = event.activityTaskCompletedEventAttributes;
    const call = completed && calls.get(String(completed.scheduledEventId));
    if (call) {
      const activity = { activityId: call.activityId, isLocal: false };
      [call.result] = (await decode(temporal, completed.result?.payloads, { workflowId, activity })) as RunResult[];
    }
  }
  return [...calls.values()];
}

/**
 * After a Reset, no call of the agent may be made twice, so this looks the call up in the workflow's earlier runs.
 * Gives its result if that can be reused, `reset` if the call may have been made, and undefined if it is safe to make
 * now.
 */
export async function earlierResult({ progress }: RunInput, originRunId: string): Promise<RunResult | undefined> {
  const temporal = getClient();
  const { workflowId, runId } = callingRun();
  const runIds = await listedRunIds(temporal);

  const results: (RunResult | undefined)[] = [];
  // A Set's iterator also visits what is added on the way.
  for (const each of runIds) {
    const calls = await callsIn(temporal, workflowId, each, originRunId, runIds);
    if (each !== runId)
      results.push(...calls.filter(({ pauses }) => pauses === (progress?.pauses ?? 0)).map(({ result }) => result));
  }
  const kept = results.find((result) => result?.kind === 'paused' || (progress && result?.kind === 'text'));
  if (kept) return kept;
  return progress && results.every((result) => result?.kind === 'handed_back') ? undefined : { kind: 'reset' };
}
