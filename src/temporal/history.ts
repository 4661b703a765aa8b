import type { Client } from '@temporalio/client';
import type { Payload, SerializationContext } from '@temporalio/common';
import type { temporal as proto } from '@temporalio/proto';
import { ParleyError } from '../domain/shared/errors';
import type { Address } from '../domain/shared/ids';
import { IF_MISSING, isTooMuch, rpc } from './rpc';

export type HistoryEvent = proto.api.history.v1.IHistoryEvent;

export interface Page {
  events: HistoryEvent[];
  /** Absent at the end of the history, which for a long poll means that the run has closed. */
  next?: Uint8Array;
}

export interface PageRequest {
  next?: Uint8Array;
  /** The most batches of events to give. */
  size: number;
  withinMs: number;
  /** Whether to wait for new events, in place of ending at the present. */
  wait?: boolean;
}

export async function fetchPage(temporal: Client, execution: Address, request: PageRequest): Promise<Page> {
  const { history, nextPageToken } = await temporal.withDeadline(Date.now() + request.withinMs, () =>
    temporal.workflowService.getWorkflowExecutionHistory({
      namespace: temporal.options.namespace,
      execution,
      maximumPageSize: request.size,
      nextPageToken: request.next,
      waitNewEvent: request.wait,
    }),
  );
  return { events: history?.events ?? [], next: nextPageToken?.length ? nextPageToken : undefined };
}

/**
 * True if events are missing between event `lastId` and the end of `page`. Temporal adds to a reply what was written
 * while it read, but only one page of that, and its token then points past the rest.
 */
export function skipsEvents(lastId: number, { events }: Page): boolean {
  return events.some(({ eventId }, index) => Number(eventId) > Number(events[index - 1]?.eventId ?? lastId) + 1);
}

/**
 * A Temporal `Connection` takes replies of 4 MiB unless it is told otherwise, and pages are not cut by bytes. So a
 * page that does not come is asked for again in the next size.
 */
const PAGE_SIZES = [
  { size: 200, withinMs: 1500 },
  { size: 8, withinMs: 4000 },
  { size: 1, withinMs: 10_000 },
];

/** A refused page costs seconds, so each client remembers the page size of the latest histories that were too large. */
const smallerSizes = new WeakMap<Client, Map<string, number>>();
const REMEMBERED = 1000;
const REPLY_BYTES = 4 * 2 ** 20;

export function largestPage(temporal: Client, { workflowId }: Address): number {
  return smallerSizes.get(temporal)?.get(workflowId) ?? Infinity;
}

async function rememberRefusal(temporal: Client, execution: Address, size: number): Promise<void> {
  // A Temporal that was only slow fails in the same way.
  if (((await describeRun(temporal, execution))?.historyBytes ?? 0) < REPLY_BYTES) return;
  const sizes = smallerSizes.get(temporal) ?? new Map<string, number>();
  const next = PAGE_SIZES.find((each) => each.size < size)?.size ?? size;
  smallerSizes.set(temporal, sizes.set(execution.workflowId, next));
  const [oldest = ''] = sizes.keys();
  if (sizes.size > REMEMBERED) sizes.delete(oldest);
}

/** Every event that a run has so far. None if there is no such run. */
export async function* eventsOf(temporal: Client, execution: Address): AsyncGenerator<HistoryEvent> {
  let next: Page['next'];
  for (const size of PAGE_SIZES.filter(({ size }) => size <= largestPage(temporal, execution))) {
    try {
      do {
        const page = await rpc(temporal, () => fetchPage(temporal, execution, { ...size, next }), IF_MISSING);
        yield* page?.events ?? [];
        next = page?.next;
      } while (next);
      return;
    } catch (error) {
      if (!isTooMuch(error) || size === PAGE_SIZES.at(-1)) throw error;
      void rememberRefusal(temporal, execution, size.size).catch(() => undefined);
    }
  }
}

export interface RunInfo {
  runId: string;
  firstRunId: string;
  startedAt: number;
  historyLength: number;
  historyBytes: number;
  /** The run that an operator's Reset made from this one. */
  resetRunId?: string;
}

export async function describeRun(temporal: Client, execution: Address): Promise<RunInfo | undefined> {
  const request = { namespace: temporal.options.namespace, execution };
  const reply = await rpc(temporal, () => temporal.workflowService.describeWorkflowExecution(request), IF_MISSING);
  const info = reply?.workflowExecutionInfo;
  if (!info) return undefined;
  return {
    runId: info.execution?.runId ?? '',
    firstRunId: info.firstRunId ?? '',
    startedAt: millisOf(info.startTime),
    historyLength: Number(info.historyLength),
    historyBytes: Number(info.historySizeBytes),
    resetRunId: reply.workflowExtendedInfo?.resetRunId || undefined,
  };
}

export function millisOf(time: HistoryEvent['eventTime']): number {
  return Number(time?.seconds ?? 0) * 1000 + Math.floor((time?.nanos ?? 0) / 1e6);
}

/** A stored payload that this process's codec or converter cannot read. */
export class DecodeError extends ParleyError {
  constructor(workflowId: string, cause: unknown) {
    const message =
      `This process cannot decode what Temporal has stored for workflow ${workflowId}. Give it the same payload codec ` +
      'as the workers, with every key that was ever used. If they fail too, see "A stray signal" in the encryption guide.';
    super({ code: 'unavailable', message }, { cause });
  }
}

type Stored = Payload[] | null | undefined;

interface Owner {
  workflowId: string;
  activity?: { activityId?: string; isLocal: boolean };
}

function serializationOf({ options: { namespace } }: Client, { workflowId, activity }: Owner): SerializationContext {
  return activity
    ? { type: 'activity', namespace, workflowId, ...activity }
    : { type: 'workflow', namespace, workflowId };
}

async function throughCodecs(temporal: Client, payloads: Stored, owner: Owner): Promise<Payload[]> {
  const { payloadCodecs } = temporal.options.loadedDataConverter;
  const context = serializationOf(temporal, owner);
  try {
    let plain = payloads ?? [];
    for (const codec of payloadCodecs.toReversed()) plain = await codec.decode(plain, context);
    return plain;
  } catch (error) {
    throw new DecodeError(owner.workflowId, error);
  }
}

function convert(temporal: Client, plain: Payload[], owner: Owner): unknown[] {
  const { payloadConverter } = temporal.options.loadedDataConverter;
  const context = serializationOf(temporal, owner);
  try {
    return plain.map((payload) => payloadConverter.fromPayload(payload, context));
  } catch (error) {
    throw new DecodeError(owner.workflowId, error);
  }
}

/** Reads payloads through the client's codecs and converter. Throws a `DecodeError`. */
export async function decode(temporal: Client, payloads: Stored, owner: Owner): Promise<unknown[]> {
  return convert(temporal, await throughCodecs(temporal, payloads, owner), owner);
}

/**
 * A signal's arguments, or none if the converter cannot read them, since the workflow then ignores the signal. A codec's
 * failure is still thrown, as it holds the workflow too: a stray signal looks like a real one whose key is away.
 */
export async function decodeSignal(temporal: Client, payloads: Stored, owner: Owner): Promise<unknown[]> {
  const plain = await throughCodecs(temporal, payloads, owner);
  try {
    return convert(temporal, plain, owner);
  } catch {
    return [];
  }
}

/** The arguments that a run was started with. None if there is no such run. */
export async function inputOf(temporal: Client, { workflowId, runId }: Address): Promise<unknown[]> {
  for await (const event of eventsOf(temporal, { workflowId, runId })) {
    return decode(temporal, event.workflowExecutionStartedEventAttributes?.input?.payloads, { workflowId });
  }
  return [];
}
