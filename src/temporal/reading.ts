import type { Client } from '@temporalio/client';
import type { Verdict } from '../domain/shared/commands';
import { ParleyError } from '../domain/shared/errors';
import type { Flow, FlowTypes } from '../domain/shared/flow';
import type { Address } from '../domain/shared/ids';
import {
  applyChanges,
  firstState,
  RECORD_ACTIVITY,
  UPDATE_MEMO,
  type ResultWithChanges,
  type StartOptions,
  type Update,
} from '../domain/shared/record';
import { Unjudged } from '../domain/shared/unjudged';
import { decode, describeRun, eventsOf, millisOf, type HistoryEvent } from './history';

/** How a run ended. One that was `cut_short` may live on in a run made by a Reset. */
type Ending = { kind: 'completed' | 'cut_short' } | { kind: 'continued'; runId: string };

function endingOf(event: HistoryEvent): Ending | undefined {
  const runId = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  if (runId) return { kind: 'continued', runId };
  if (event.workflowExecutionCompletedEventAttributes) return { kind: 'completed' };
  const cutShort =
    event.workflowExecutionTerminatedEventAttributes ??
    event.workflowExecutionCanceledEventAttributes ??
    event.workflowExecutionFailedEventAttributes ??
    event.workflowExecutionTimedOutEventAttributes;
  return cutShort ? { kind: 'cut_short' } : undefined;
}

/** Rebuilds a resource from the history of one run, an event at a time. */
export class Reading<T extends FlowTypes> {
  /** The commands that were applied, the latest of earlier runs included. */
  readonly applied: Verdict[];
  readonly refused: Verdict[] = [];
  /** The size of the run so far, for comparison with Temporal's limits. */
  readonly load = { events: 1, signals: 0, verdicts: 0, bytes: 0 };
  /** The resource as the workflow has recorded it, or as it reads for good once the run was cut short. */
  resource: T['resource'];
  ending?: Ending;
  /** The run that an operator reset to make this one, until this one records a change. That run may have got further. */
  resetFrom?: string;
  /** When a worker began a task that it has not ended. Until then, Temporal keeps new signals out of the history. */
  taskBegunAt?: number;
  private readonly unjudged: Unjudged<T>;
  /** The name of each command that this run has been sent. */
  private readonly commands: string[] = [];
  /** The id of each activity, by the event that scheduled it. A codec needs it to decode the result. */
  private readonly activityIds = new Map<string, string>();

  private constructor(
    private readonly temporal: Client,
    private readonly flow: Flow<T>,
    readonly address: Address,
    readonly start: StartOptions & { firstRunId: string; originalRunId: string },
    /** When Temporal stored the run's first event, by its own clock. */
    readonly startedAt: number,
    first: T['state'],
  ) {
    this.resource = flow.view(first);
    this.unjudged = new Unjudged(flow, first);
    this.applied = [...(start.carried?.applied ?? [])];
  }

  /** What callers are shown: `resource`, with what follows from the commands that no worker has judged yet. */
  get current(): T['resource'] {
    return this.ending ? this.resource : this.unjudged.shown(this.resource);
  }

  /** The names of the stored commands that have no verdict yet. It overlooks those that an earlier run carried over. */
  get unjudgedCommands(): string[] {
    return this.commands.slice(this.load.verdicts);
  }

  /** Undefined if `event` does not start a resource of this flow. */
  static async begin<T extends FlowTypes>(
    temporal: Client,
    flow: Flow<T>,
    address: Address,
    event: HistoryEvent,
  ): Promise<Reading<T> | undefined> {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started?.workflowType?.name !== flow.workflowType) return undefined;
    const [body, options] = await decode(temporal, started.input?.payloads, address);
    const firstRunId = started.firstExecutionRunId ?? '';
    const start = { ...(options as StartOptions), firstRunId, originalRunId: started.originalExecutionRunId ?? '' };
    const run = { workflowId: address.workflowId, firstRunId, startedAt: millisOf(event.eventTime) };
    try {
      const reading = new Reading(temporal, flow, address, start, run.startedAt, firstState(flow, run, body, start));
      reading.load.bytes = started.input?.payloads?.[0]?.data?.length ?? 0;
      return reading;
    } catch (error) {
      if (error instanceof ParleyError) return undefined; // An operator started it with a bad body.
      throw error;
    }
  }

  /** Reads the next event, and gives the update that it recorded, if any. */
  async take(event: HistoryEvent): Promise<Update | undefined> {
    const update = (await this.updateIn(event)) ?? (await this.changesInResult(event));
    if (update) this.resource = applyChanges(this.resource, update);
    for (const verdict of update?.verdicts ?? []) (verdict.refusal ? this.refused : this.applied).push(verdict);

    this.load.verdicts += update?.verdicts?.length ?? 0;
    this.load.events = Number(event.eventId);
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (signal) this.load.signals++;
    if (signal?.signalName && Object.hasOwn(this.flow.commands, signal.signalName))
      this.commands.push(signal.signalName);
    const input = (signal ?? event.activityTaskScheduledEventAttributes)?.input;
    for (const { data } of input?.payloads ?? []) this.load.bytes += data?.length ?? 0;

    if (update) this.unjudged.onUpdate(this.resource, update.verdicts ?? []);
    else if (this.unjudged.wantsSignals) await this.lookAhead(event);

    // A task that fails or times out is tried again with no event, unless a signal has come meanwhile.
    if (event.workflowTaskStartedEventAttributes) this.taskBegunAt = millisOf(event.eventTime);
    if (event.workflowTaskCompletedEventAttributes ?? event.workflowTaskScheduledEventAttributes)
      delete this.taskBegunAt;

    const failed = event.workflowTaskFailedEventAttributes;
    if (update?.set ?? update?.append) this.resetFrom = undefined;
    else if (failed?.newRunId && !this.flow.continuesAsNew) this.resetFrom = failed.baseRunId ?? undefined;

    this.ending = endingOf(event);
    if (this.ending?.kind === 'cut_short') {
      // A Reset that no worker took up has undone nothing. Otherwise a payment would read as cancelled or failed.
      const base = this.resetFrom && { workflowId: this.address.workflowId, runId: this.resetFrom };
      const before = base && (await readRun(this.temporal, this.flow, base));
      // An answer that was stored in time outlasts a Terminate, although no worker will ever judge it.
      this.resource = this.flow.interrupted(this.unjudged.atEnd(before ? before.resource : this.resource));
      this.applied.push(...this.unjudged.certainVerdicts);
    }
    return update;
  }

  /** The run in which the resource lives on after this one, if it does. */
  async successor(): Promise<Address | undefined> {
    const { workflowId, runId } = this.address;
    if (this.ending?.kind === 'continued') return { workflowId, runId: this.ending.runId };
    // With no run id, the latest run was read, so none can follow it.
    if (this.ending?.kind !== 'cut_short' || runId === undefined) return undefined;
    const latest = await describeRun(this.temporal, { workflowId });
    const next =
      latest?.firstRunId === this.start.firstRunId
        ? latest.runId
        : (await describeRun(this.temporal, this.address))?.resetRunId;
    return next === undefined || next === runId ? undefined : { workflowId, runId: next };
  }

  private async lookAhead(event: HistoryEvent): Promise<void> {
    const at = millisOf(event.eventTime);
    if (event.timerFiredEventAttributes) this.unjudged.onTimer(at);
    if (event.workflowExecutionCancelRequestedEventAttributes) this.unjudged.stopJudging();
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (!signal?.signalName || !Object.hasOwn(this.flow.commands, signal.signalName)) return;
    // The worker may have a key that this process lacks.
    const args = await decode(this.temporal, signal.input?.payloads, this.address).catch(() => undefined);
    if (args) this.unjudged.onSignal(signal.signalName, args, at);
    else this.unjudged.stopJudging();
  }

  private async changesInResult(event: HistoryEvent): Promise<Update | undefined> {
    if (!this.flow.isCoveredByResults) return undefined;
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled) this.activityIds.set(String(event.eventId), scheduled.activityId ?? '');
    const completed = event.activityTaskCompletedEventAttributes;
    if (!completed) return undefined;
    const activity = { activityId: this.activityIds.get(String(completed.scheduledEventId)), isLocal: false };
    const { workflowId } = this.address;
    const [result] = await decode(this.temporal, completed.result?.payloads, { workflowId, activity });
    return (result as ResultWithChanges | undefined)?.changes;
  }

  private async updateIn(event: HistoryEvent): Promise<Update | undefined> {
    const { workflowId } = this.address;
    const inMemo = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.[UPDATE_MEMO];
    if (inMemo) return (await decode(this.temporal, [inMemo], { workflowId }))[0] as Update;

    const marker = event.markerRecordedEventAttributes;
    const about = marker?.markerName === 'core_local_activity' && marker.details?.data?.payloads?.[0]?.data;
    if (!about) return undefined;
    const local = JSON.parse(Buffer.from(about).toString()) as { activity_type?: string; activity_id?: string };
    if (local.activity_type !== RECORD_ACTIVITY) return undefined;
    const activity = { activityId: local.activity_id, isLocal: true };
    return (await decode(this.temporal, marker.details?.result?.payloads, { workflowId, activity }))[0] as Update;
  }
}

/** Reads one run, without following it into the next. `onEvent` sees each of its events. */
export async function readRun<T extends FlowTypes>(
  temporal: Client,
  flow: Flow<T>,
  address: Address,
  onEvent?: (event: HistoryEvent) => void,
): Promise<Reading<T> | undefined> {
  let reading: Reading<T> | undefined;
  for await (const event of eventsOf(temporal, address)) {
    if (reading) await reading.take(event);
    else reading = await Reading.begin(temporal, flow, address, event);
    if (!reading) return undefined;
    onEvent?.(event);
  }
  return reading;
}

/** Reads a resource as it is now, following it through continue-as-new and Reset. */
export async function readNow<T extends FlowTypes>(
  temporal: Client,
  flow: Flow<T>,
  address: Address,
): Promise<Reading<T> | undefined> {
  const reading = await readRun(temporal, flow, address);
  const successor = await reading?.successor();
  return successor ? readNow(temporal, flow, successor) : reading;
}
