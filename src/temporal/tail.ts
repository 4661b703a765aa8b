import type { Client } from '@temporalio/client';
import type { Flow, FlowTypes } from '../domain/shared/flow';
import type { Address } from '../domain/shared/ids';
import { describeRun, fetchPage, largestPage, skipsEvents, type Page } from './history';
import { Reading, readNow } from './reading';
import { IF_MISSING, isTooMuch, rpc } from './rpc';

/** A resource read up to the present. */
export interface Tail<T extends FlowTypes> {
  reading: Reading<T>;
  /** Where a long poll can go on from. Absent once the run has ended, or where Temporal would grant none. */
  next?: Page['next'];
}

/** These pages are already written, so one that takes longer than this is being refused. */
const CATCHING_UP = { size: 200, withinMs: 3000, wait: true };

async function readForPolling<T extends FlowTypes>(
  temporal: Client,
  flow: Flow<T>,
  at: Address,
): Promise<Tail<T> | undefined> {
  const latest = at.runId === undefined ? await describeRun(temporal, at) : undefined;
  const address = { workflowId: at.workflowId, runId: at.runId ?? latest?.runId };
  if (address.runId === undefined) return undefined;
  const size = Math.min(CATCHING_UP.size, largestPage(temporal, address));
  const pageAfter = (next: Page['next']): Promise<Page | undefined> =>
    rpc(temporal, () => fetchPage(temporal, address, { ...CATCHING_UP, size, next }), IF_MISSING);

  let page = await pageAfter(undefined);
  const [started, ...events] = page?.events ?? [];
  const reading = started && (await Reading.begin(temporal, flow, address, started));
  if (!page || !reading) return undefined;
  if (skipsEvents(0, page)) return readPlainly(temporal, flow, address);
  for (const event of events) await reading.take(event);

  // A long poll does not say when it has reached the present. A short first page has, unless a Reset cut it short.
  const whole = !page.next || (page.events.length < size && reading.start.originalRunId === address.runId);
  const length = whole ? 0 : ((latest ?? (await describeRun(temporal, address)))?.historyLength ?? 0);
  while (page?.next && reading.load.events < length) {
    page = await pageAfter(page.next);
    if (page && skipsEvents(reading.load.events, page)) return readPlainly(temporal, flow, address);
    for (const event of page?.events ?? []) await reading.take(event);
  }
  const successor = await reading.successor();
  return successor ? readForPolling(temporal, flow, successor) : { reading, next: page?.next };
}

export async function readPlainly<T extends FlowTypes>(
  temporal: Client,
  flow: Flow<T>,
  at: Address,
): Promise<Tail<T> | undefined> {
  const reading = await readNow(temporal, flow, at);
  return reading && { reading };
}

/** Temporal limits long polls. At that limit this reads without one, so that waiters cannot block the answers they await. */
export async function catchUp<T extends FlowTypes>(
  temporal: Client,
  flow: Flow<T>,
  at: Address,
): Promise<Tail<T> | undefined> {
  try {
    return await readForPolling(temporal, flow, at);
  } catch (error) {
    if (!isTooMuch(error)) throw error;
    return readPlainly(temporal, flow, at);
  }
}
