import type { Client } from '@temporalio/client';
import type { Stamp } from '../../domain/shared/commands';
import type { Address } from '../../domain/shared/ids';
import { keywordsFor, SESSION_ATTRIBUTE } from '../../domain/shared/record';
import { SWEEP_WORKFLOW, type Sweep, type SweepTarget } from '../../domain/shared/sweep';
import { timestamp } from '../../domain/shared/time';
import { VERDICT_WAIT_S } from './commands';
import type { BaseContext } from './base-context';
import type { AnyFlow } from './flows';
import { hash, randomId } from './hash';
import { describeRun } from './history';
import { mapInParallel } from './parallel';
import { IF_MISSING, IF_STARTED, rpc } from './rpc';
import { Watch } from './watch';

/*
 * A sweep sends one command to many resources: the cancel of a session, or the detaching of a channel. The caller
 * does what it can in a few seconds, and a workflow does the rest, also if the caller dies.
 */

/** A sweep's workflow. Its id is the id of every command that it sends, and its start is their time of receipt. */
export interface SweepRun {
  id: string;
  at: number;
}

export interface SweepOrder extends Sweep {
  /** The sweep workflow's summary. */
  label: string;
  /** The status that the command leads to. With it, the caller also learns of what the workflow got to first. */
  outcome?: string;
  /** The caller's idempotency key. A repeat under it goes on with the first sweep, and covers nothing newer. */
  key?: string;
}

export interface Swept {
  /** The resources that took the command, or will when a worker gets to them. */
  ids: string[];
  /** 202 if a worker has yet to judge some of them, or if some may not have been found yet. */
  status: 200 | 202;
}

/** A resource that a sweep has found, and the command for it. */
export interface Addressee {
  id: string;
  flow: AnyFlow;
  address: Address;
  target: SweepTarget;
}

/** `unjudged`: Temporal has the command and no worker has judged it. `unsent`: it is left to the sweep's workflow. */
export type Delivery = 'applied' | 'refused' | 'unjudged' | 'unsent';

/** Each command waits for its verdict, so a sweep never has more than this many tasks ahead of other people's. */
const AT_ONCE = 4;

export function sweepIdFor({ taskQueue }: BaseContext, { key, sessionId }: SweepOrder): string {
  return `swp_${key === undefined ? randomId() : hash(taskQueue, sessionId, key)}`;
}

/** Undefined if no sweep has this id. */
export async function sweepStartedAt({ temporal }: BaseContext, id: string): Promise<number | undefined> {
  return (await describeRun(temporal, { workflowId: id }))?.startedAt;
}

/** Does nothing if a sweep with this id has been started before. */
export async function startSweep(
  { temporal, taskQueue }: BaseContext,
  id: string,
  { label, outcome: _outcome, key: _key, ...sweep }: SweepOrder,
): Promise<void> {
  const session = keywordsFor('', sweep.sessionId ?? null).filter(({ key }) => key.name === SESSION_ATTRIBUTE);
  const options = { workflowId: id, taskQueue, args: [sweep], staticSummary: label, typedSearchAttributes: session };
  const start = () =>
    temporal.workflow.start(SWEEP_WORKFLOW, { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' });
  await rpc(temporal, start, IF_STARTED);
}

/** Stores the command in the resource's workflow, unless that has closed. */
export async function sendSignal(
  temporal: Client,
  run: SweepRun,
  { address, target }: Pick<Addressee, 'address' | 'target'>,
): Promise<void> {
  const stamp: Stamp = { id: run.id, at: timestamp(run.at) };
  const handle = temporal.workflow.getHandle(address.workflowId, address.runId);
  await rpc(temporal, () => handle.signal(target.signal, target.body, stamp), IF_MISSING);
}

/** The verdict is looked for even in a closed workflow, since another process may have sent this same command. */
export async function deliver(temporal: Client, run: SweepRun, addressee: Addressee): Promise<Delivery> {
  await sendSignal(temporal, run, addressee);
  // A watch that fails leaves the command unjudged, which the caller reports.
  const watch = await Watch.open(temporal, addressee.flow, addressee.address, () => undefined);
  if (!watch) return 'refused';
  const isIn = (list: 'applied' | 'refused'): boolean => watch.reading[list].some(({ id }) => id === run.id);
  await watch.until(() => isIn('applied') || isIn('refused'), VERDICT_WAIT_S).finally(() => watch.stop());
  if (isIn('applied')) return 'applied';
  return isIn('refused') || watch.closed ? 'refused' : 'unjudged';
}

/** Delivers a few at a time. Those whose turn comes when `mayGoOn` is false, or whose delivery fails, are `unsent`. */
export function deliverAll(
  temporal: Client,
  run: SweepRun,
  addressees: Addressee[],
  mayGoOn: () => boolean,
): Promise<Delivery[]> {
  return mapInParallel(addressees, AT_ONCE, async (addressee) =>
    mayGoOn() ? deliver(temporal, run, addressee).catch(() => 'unsent' as const) : 'unsent',
  );
}

export function sweptBy(addressees: Addressee[], deliveries: Delivery[]): Swept {
  const ids = addressees.filter((_addressee, index) => deliveries[index] !== 'refused').map(({ id }) => id);
  const judged = deliveries.every((delivery) => delivery === 'applied' || delivery === 'refused');
  return { ids: [...new Set(ids)], status: judged ? 200 : 202 };
}
