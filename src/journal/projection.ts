import type { Client } from '@temporalio/client';
import type { AnyFlow } from '../temporal/flows';
import { decode, describeRun, eventsOf, millisOf, type HistoryEvent } from '../temporal/history';
import { Reading } from '../temporal/reading';
import { dataOf, ROOM_EVENT } from '../domain/journal/recorded-events';
import { eventId } from '../domain/shared/events';
import type { FlowTypes, Resource } from '../domain/shared/flow';
import { applyChanges, firstViews, type Update } from '../domain/shared/record';
import { readyEvents } from '../domain/shared/turns';
import type { Action } from '../domain/actions/resource';
import type { Clarification } from '../domain/clarifications/resource';
import { hasEnded, sendersIn, type Traces } from './facts';

/** An event for the feed. A room's has `logSeq` in place of `data`. */
export interface NewEvent {
  id: string;
  type: string;
  at: number;
  data?: object;
  logSeq?: number;
}

/** What the feed already has of a resource. */
export interface Announced {
  eventIds: Set<string>;
  status?: string;
  logSeq: number;
}

/** A resource as far as its committed history goes, with the events that the feed lacks. */
export class Projection {
  runId: string;
  historyLength = 1;
  closed = false;
  endedAt: number | null = null;
  readonly events: NewEvent[] = [];
  readonly traces: Traces = { senders: new Set() };
  /** How often each status has been reached. The count is part of the id of that status's event. */
  private reached: Record<string, number> = {};

  constructor(
    readonly flow: AnyFlow,
    public resource: Resource,
    readonly firstRunId: string,
    readonly digest: string | undefined,
    readonly announced: Announced = { eventIds: new Set(), logSeq: 0 },
  ) {
    this.runId = firstRunId;
  }

  /** Begins a run. After a continue-as-new, `reached` has the counts that the earlier run handed over. */
  begin(resource: Resource, reached?: Record<string, number>): this {
    this.resource = resource;
    this.reached = { ...reached };
    this.endedAt = null;
    const createdAt = Date.parse(resource.created_at);
    if (!reached) for (const view of firstViews(this.flow, resource)) this.addStatus(createdAt, view);
    this.addLog(createdAt);
    return this;
  }

  apply(update: Update, recordedAt: number): void {
    const at = update.at ?? recordedAt;
    const before = this.resource.status;
    this.resource = applyChanges(this.resource, update);
    this.addLog(at);
    // 0.1.0 recorded no events, but its status events follow from its updates.
    if (!update.events && this.resource.status !== before) this.addStatus(at);
    for (const event of update.events ?? []) this.add(event.type, event.key, at, dataOf(this.resource, event));
    this.endedAt = hasEnded(this.flow, this.resource, false) ? (this.endedAt ?? at) : null;
  }

  /** A Terminate or a Reset changes a status with no event of the workflow's own, so the feed gets one here. */
  finish(resource: Resource, closed: boolean, at: number): this {
    [this.resource, this.closed] = [resource, closed];
    this.endedAt = hasEnded(this.flow, resource, closed) ? (this.endedAt ?? at) : null;
    if (resource.status !== this.announced.status) {
      this.add(`${this.flow.name}.${resource.status}`, `${this.runId}_${this.historyLength}`, at, resource);
    }
    const unwoken = closed && 'suspended' in resource ? readyEvents(resource as Action | Clarification) : [];
    for (const { type, key, data } of unwoken) this.add(type, key, at, data);
    return this;
  }

  private addStatus(at: number, resource = this.resource): void {
    const { status } = resource;
    this.add(`${this.flow.name}.${status}`, String((this.reached[status] ?? 0) + 1), at, resource);
  }

  private add(type: string, key: string, at: number, data: object): void {
    const status = this.flow.statuses.find((each) => type === `${this.flow.name}.${each}`);
    if (status) this.reached[status] = (this.reached[status] ?? 0) + 1;
    const id = eventId(this.firstRunId, type, key);
    if (this.announced.eventIds.has(id)) return;
    this.announced.eventIds.add(id);
    this.announced.status = status ?? this.announced.status;
    this.events.push({ id, type, at, data });
  }

  private addLog(at: number): void {
    const { last_seq: lastSeq = 0 } = this.resource as { last_seq?: number };
    while (this.announced.logSeq < lastSeq) {
      const logSeq = ++this.announced.logSeq;
      this.events.push({ id: eventId(this.firstRunId, ROOM_EVENT, String(logSeq)), type: ROOM_EVENT, at, logSeq });
    }
  }
}

/**
 * Temporal shows the retry of a failed workflow task before it has stored it, and may then give the ids of those events
 * to others, such as a Terminate. Counting them would make the journal think that it had read that Terminate.
 */
function isProvisional(event: HistoryEvent, afterProvisional: boolean): boolean {
  if (event.workflowTaskStartedEventAttributes) return afterProvisional;
  return (event.workflowTaskScheduledEventAttributes?.attempt ?? 1) > 1;
}

/** Reads one workflow's runs into a `Projection`. */
export class HistoryReader {
  private projection?: Projection;
  private last?: { reading: Reading<FlowTypes>; at: number };
  private readonly visited = new Set<string>();

  constructor(
    private readonly temporal: Client,
    private readonly flow: AnyFlow,
    private readonly workflowId: string,
    /** What the feed already has of the resource whose first run is `firstRunId`. */
    private readonly known?: { firstRunId: string; announced: Announced },
  ) {}

  /**
   * Reads from the first of `runIds` that Temporal still has, through continue-as-new and Reset, to the present.
   * `seenRunId` is the run that prompted the read. If the chain does not lead to it, a completed run has been reset.
   */
  async read(runIds: string[], seenRunId: string): Promise<Projection | undefined> {
    for (const runId of new Set(runIds)) if (!this.last) await this.readFrom(runId);
    const mayHaveLaterRun = !this.last || (this.last.reading.ending && !this.visited.has(seenRunId));
    if (mayHaveLaterRun && !this.flow.idNamesRun) {
      await this.readFrom((await describeRun(this.temporal, { workflowId: this.workflowId }))?.runId);
    }
    if (!this.last) return undefined;
    const { reading, at } = this.last;
    return this.projection?.finish(reading.resource, reading.ending !== undefined, at);
  }

  private async readFrom(firstRunId: string | undefined): Promise<void> {
    for (let runId = firstRunId; runId !== undefined && !this.visited.has(runId);) {
      this.visited.add(runId);
      runId = (await (await this.readRun(runId))?.successor())?.runId;
    }
  }

  private async readRun(runId: string): Promise<Reading<FlowTypes> | undefined> {
    const address = { workflowId: this.workflowId, runId };
    let reading: Reading<FlowTypes> | undefined;
    let provisional = false;
    for await (const event of eventsOf(this.temporal, address)) {
      const at = millisOf(event.eventTime);
      if (reading) {
        const update = await reading.take(event);
        if (update) this.projection?.apply(update, at);
        for (const sender of await this.sendersOf(event)) this.projection?.traces.senders.add(sender);
      } else {
        reading = await Reading.begin(this.temporal, this.flow, address, event);
        if (!reading) return undefined;
        const projection = this.projectionFor(reading).begin(reading.resource, reading.start.carried?.reached);
        projection.runId = runId;
        projection.traces.start ??= reading.start;
      }
      provisional = isProvisional(event, provisional);
      if (this.projection && !provisional) this.projection.historyLength = Number(event.eventId);
      this.last = { reading, at };
    }
    return reading;
  }

  /** A signal that cannot be decoded is skipped, so that a workflow which was terminated over it can still be listed as ended. */
  private async sendersOf({ workflowExecutionSignaledEventAttributes: signal }: HistoryEvent): Promise<string[]> {
    const body = signal?.input?.payloads?.slice(0, 1);
    return body
      ? sendersIn((await decode(this.temporal, body, { workflowId: this.workflowId }).catch(() => []))[0])
      : [];
  }

  /** A workflow id can be used again, for a resource that has nothing to do with the one before. */
  private projectionFor({ resource, start: { firstRunId, digest } }: Reading<FlowTypes>): Projection {
    if (this.projection?.firstRunId === firstRunId) return this.projection;
    const announced = this.known?.firstRunId === firstRunId ? this.known.announced : undefined;
    return (this.projection = new Projection(this.flow, resource, firstRunId, digest, announced));
  }
}
