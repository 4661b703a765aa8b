import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import { VERDICT_WAIT_S, type Stamp } from '../domain/shared/commands';
import type { FlowTypes } from '../domain/shared/flow';
import type { Address } from '../domain/shared/ids';
import { sessionKeywords } from '../domain/shared/record';
import { BROADCAST_WORKFLOW, type Broadcast, type BroadcastTarget } from '../domain/shared/broadcast';
import { timestamp } from '../domain/shared/time';
import type { BaseContext } from './context';
import type { AnyFlow } from './flows';
import { hash, randomId } from './hash';
import { describeRun } from './history';
import { setMark } from './marks';
import type { Reading } from './reading';
import { IF_MISSING, IF_STARTED, rpc } from './rpc';
import { Watch } from './watch';

/*
 * A broadcast sends one command to many resources: the cancel of a session, or the detaching of a channel. The caller
 * does what it can in a few seconds, and a workflow does the rest, also if the caller dies.
 */

/** A broadcast's workflow. Its id is the id of every command that it sends, and its start is their time of receipt. */
export interface BroadcastRun {
  id: string;
  at: number;
}

export interface BroadcastOrder extends Broadcast {
  /** The broadcast workflow's summary. */
  label: string;
  /** The status that the command leads to. With it, the caller also learns of what the workflow got to first. */
  outcome?: string;
  /** The caller's idempotency key. A repeat under it goes on with the first broadcast, and covers nothing newer. */
  key?: string;
}

export interface Reached {
  /** The resources that took the command, or are certain to when a worker gets to them. */
  ids: string[];
  /** 202 if a worker has yet to judge some of them, or if some may not have been found yet. */
  status: 200 | 202;
}

/** A resource that a broadcast has found, and the command for it. */
export interface Addressee {
  id: string;
  flow: AnyFlow;
  address: Address;
  target: BroadcastTarget;
}

/**
 * - `certain`: no worker has judged the command, and nothing can get ahead of it.
 * - `contested`: Temporal has the command, behind another that may win.
 * - `unsent`: it is left to the broadcast's workflow.
 */
export type Delivery = 'applied' | 'refused' | 'certain' | 'contested' | 'unsent';

const AT_ONCE = 8;
/** After this long, a caller leaves the rest to the broadcast's workflow. */
const LONGEST_CALL_MS = 25_000;

async function startedAt({ temporal }: BaseContext, id: string): Promise<number | undefined> {
  return (await describeRun(temporal, { workflowId: id }))?.startedAt;
}

/** Marks the session, if the order names one, and starts the broadcast's workflow. A repeat under a key does neither. */
export async function beginBroadcast(
  context: BaseContext,
  { label, outcome: _outcome, key, ...broadcast }: BroadcastOrder,
): Promise<BroadcastRun> {
  const { temporal, taskQueue } = context;
  const { sessionId } = broadcast;
  const id = `swp_${key === undefined ? randomId() : hash(taskQueue, sessionId, key)}`;
  const firstAt = key === undefined ? undefined : await startedAt(context, id);
  if (firstAt !== undefined) return { id, at: firstAt };

  if (sessionId !== undefined) await setMark(context, 'cancel', sessionId, id);
  const start = () =>
    temporal.workflow.start(BROADCAST_WORKFLOW, {
      workflowId: id,
      taskQueue,
      args: [broadcast],
      staticSummary: label,
      typedSearchAttributes: sessionId === undefined ? [] : sessionKeywords(sessionId),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    });
  await rpc(temporal, start, IF_STARTED);
  return { id, at: (await startedAt(context, id)) ?? Date.now() };
}

/** Stores the command in the resource's workflow, unless that has closed. */
export async function sendSignal(
  temporal: Client,
  run: BroadcastRun,
  { workflowId, runId }: Address,
  { signal, body }: Pick<BroadcastTarget, 'signal' | 'body'>,
): Promise<void> {
  const stamp: Stamp = { id: run.id, at: timestamp(run.at) };
  await rpc(temporal, () => temporal.workflow.getHandle(workflowId, runId).signal(signal, body, stamp), IF_MISSING);
}

/**
 * True if the history holds this command, and no other awaits a verdict but those that would cancel as well. After a
 * Reset, only a worker can tell.
 */
export function isFirstInLine<T extends FlowTypes>(
  { unjudgedCommands, resetFrom }: Reading<T>,
  signal: string,
): boolean {
  if (resetFrom !== undefined) return false;
  return unjudgedCommands.includes(signal) && unjudgedCommands.every((name) => name === signal || name === 'cancel');
}

/** The verdict is looked for even in a closed workflow, since another process may have sent this same command. */
async function deliver(temporal: Client, run: BroadcastRun, addressee: Addressee, waitS: number): Promise<Delivery> {
  const { flow, address, target } = addressee;
  // A watch that fails leaves the command contested, which the caller reports.
  const watch = await Watch.open(temporal, flow, address, () => undefined);
  if (!watch) return 'refused';
  watch.follow();
  const isIn = (list: 'applied' | 'refused'): boolean => watch.reading[list].some(({ id }) => id === run.id);
  const verdict = (): Delivery | undefined => {
    if (isIn('applied')) return 'applied';
    return isIn('refused') || watch.closed ? 'refused' : undefined;
  };
  try {
    // A flow that continues as new has no first event to go by, so the index has judged its age.
    const isNewer = !flow.continuesAsNew && watch.reading.startedAt > run.at;
    if (isNewer || verdict()) return verdict() ?? 'refused';
    await sendSignal(temporal, run, address, target);
    await watch.until(() => verdict() !== undefined, waitS);
    if (flow.continuesAsNew) return verdict() ?? 'certain';

    // A signal that comes during a workflow task is not in the history until that task has ended.
    const isShown = (): boolean => watch.reading.unjudgedCommands.includes(target.signal);
    await watch.until(() => verdict() !== undefined || isShown(), VERDICT_WAIT_S);
    const { status, expires_at } = watch.reading.resource as { status: string; expires_at?: string | null };
    const isInTime = target.statuses.includes(status) && !(run.at > Date.parse(expires_at ?? ''));
    return verdict() ?? (isInTime && isFirstInLine(watch.reading, target.signal) ? 'certain' : 'contested');
  } finally {
    watch.stop();
  }
}

/**
 * Delivers a few at a time, so that other people's work is still served. `waitS` gives how long to wait for the next
 * verdict, or undefined to send no more.
 */
export function deliverAll(
  temporal: Client,
  run: BroadcastRun,
  addressees: Addressee[],
  waitS: () => number | undefined,
): Promise<Delivery[]> {
  return pMap(
    addressees,
    async (addressee) => {
      const seconds = waitS();
      return seconds === undefined
        ? 'unsent'
        : deliver(temporal, run, addressee, seconds).catch(() => 'unsent' as const);
    },
    { concurrency: AT_ONCE },
  );
}

/** Waits for verdicts during the first few seconds, and then only until each command is stored. */
export function deliverForCaller(temporal: Client, run: BroadcastRun, addressees: Addressee[]): Promise<Delivery[]> {
  const began = Date.now();
  return deliverAll(temporal, run, addressees, () => {
    const spentMs = Date.now() - began;
    return spentMs < LONGEST_CALL_MS ? Math.max(VERDICT_WAIT_S - spentMs / 1000, 0) : undefined;
  });
}

export function reachedBy(addressees: Addressee[], deliveries: Delivery[]): Reached {
  const ended = addressees.filter((_addressee, index) => ['applied', 'certain'].includes(deliveries[index] ?? ''));
  const judged = deliveries.every((delivery) => delivery === 'applied' || delivery === 'refused');
  return { ids: [...new Set(ended.map(({ id }) => id))], status: judged ? 200 : 202 };
}
