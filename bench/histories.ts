import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { temporal as proto } from '@temporalio/proto';

/* What a piece of work cost in Temporal, counted from the histories of every workflow that it started or moved. */

type HistoryEvent = proto.api.history.v1.IHistoryEvent;

export interface Cost {
  workflows: number;
  workflowTasks: number;
  /** Workflow tasks that issued no command. */
  emptyTasks: number;
  /** By Temporal Cloud's rules. Heartbeats are billed too, but are in no history. */
  billableActions: number;
  events: number;
}

/** Longer than the list index lags, and than any follow-up work takes to begin. */
const QUIET_MS = 1500;

/** The workflow task that issued the command behind this event, if it had one. */
function issuedBy(event: HistoryEvent): string | undefined {
  const attributes = Object.values(event) as ({ workflowTaskCompletedEventId?: object } | null)[];
  return attributes.find((each) => each?.workflowTaskCompletedEventId)?.workflowTaskCompletedEventId?.toString();
}

/** See https://docs.temporal.io/cloud/actions. */
function billableIn(events: HistoryEvent[]): number {
  const count = (isBilled: (event: HistoryEvent) => unknown): number => events.filter(isBilled).length;
  const upserted = (event: HistoryEvent): string[] =>
    Object.keys(event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields ?? {});
  const localActivities = events.filter((e) => e.markerRecordedEventAttributes?.markerName === 'core_local_activity');
  return (
    // A child costs two: its own start, and its parent's request.
    count((event) => event.workflowExecutionStartedEventAttributes) +
    count((event) => event.startChildWorkflowExecutionInitiatedEventAttributes) +
    count((event) => event.activityTaskScheduledEventAttributes) +
    count((event) => event.timerStartedEventAttributes) +
    count((event) => event.workflowExecutionSignaledEventAttributes) +
    count((event) => event.workflowExecutionUpdateAcceptedEventAttributes) +
    count((event) => upserted(event).some((name) => name !== 'TemporalChangeVersion')) +
    // The local activities of one workflow task cost one between them.
    new Set(localActivities.map(issuedBy)).size
  );
}

/** The cost of these histories, or of these parts of histories. */
export function costOf(histories: HistoryEvent[][]): Cost {
  const sum = (of: (events: HistoryEvent[]) => number): number => histories.reduce((all, each) => all + of(each), 0);
  const tasksIn = (events: HistoryEvent[]): string[] =>
    events.flatMap((event) => (event.workflowTaskCompletedEventAttributes ? String(event.eventId) : []));
  return {
    workflows: sum((events) => events.filter((event) => event.workflowExecutionStartedEventAttributes).length),
    workflowTasks: sum((events) => tasksIn(events).length),
    emptyTasks: sum((events) => tasksIn(events).filter((id) => !events.some((e) => issuedBy(e) === id)).length),
    billableActions: sum(billableIn),
    events: sum((events) => events.length),
  };
}

/** Each run that the query finds, by its id, once none has changed for a while. */
async function quietHistories(temporal: Client, query: string): Promise<Map<string, HistoryEvent[]>> {
  for (let previous = -1; ;) {
    const histories = new Map<string, HistoryEvent[]>();
    for await (const { workflowId, runId } of temporal.workflow.list({ query })) {
      histories.set(runId, (await temporal.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? []);
    }
    const events = [...histories.values()].flat().length;
    if (events === previous) return histories;
    previous = events;
    await pause(QUIET_MS);
  }
}

/** Does `work`, and gives the cost of every event that was added on the task queue meanwhile. */
export async function costOfWork(temporal: Client, taskQueue: string, work: () => Promise<unknown>): Promise<Cost> {
  const query = `TaskQueue = "${taskQueue}" AND (ExecutionStatus = "Running" OR CloseTime > "${new Date().toISOString()}")`;
  const before = await quietHistories(temporal, query);
  await work();
  const after = await quietHistories(temporal, query);
  return costOf([...after].map(([runId, events]) => events.slice(before.get(runId)?.length ?? 0)));
}
