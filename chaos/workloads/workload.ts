import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import type { Interference, Section } from '../checks/check';
import type { Call } from '../host/calls';
import type { Row } from '../host/ledger';
import type { Operator } from '../operator';
import type { Random } from '../random';
import type { Loss } from '../topology/database';
import type { Api } from './api';

export interface World {
  seed: number;
  api: Api;
  temporal: Client;
  telegram: LoopbackTelegram;
  operator: Operator;
  /** One for each restore of the database so far. */
  losses: Loss[];
  /** Aborts when clients have had all the time they get. */
  stop: AbortSignal;
}

/** What really happened, from the host's own books. */
export interface Evidence {
  ledger: Row[];
  calls: Call[];
}

/** One flow's clients, and what they were told. */
export interface Workload {
  /** Plays one client to its end. A throw is a violation. */
  play(index: number, random: Random): Promise<void>;
  /** Runs when the faults are over and the clients have ended, before the evidence is read. */
  wrapUp?(): Promise<void>;
  /** Reads everything once more, after the faults, and judges it. */
  judge(evidence: Evidence): Promise<Section>;
}

/** Enough to keep both API processes busy, and few enough for each request to be quick. */
const AT_ONCE = 8;

/** Works through the items a few at a time, and gives the results in no set order. */
export async function inParallel<Item, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const waiting = items.values();
  const lane = async (): Promise<void> => {
    for (const item of waiting) results.push(await work(item));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return results;
}

/** Several of the journal's sweeps, and several tries at a card. */
const SETTLING_MS = 45_000;
const LOOK_GAP_MS = 3000;

/** For a copy, which may lag behind its resource but must not stay wrong. Judges again until it passes or time is up. */
export async function judgeOnceSettled(judge: () => Promise<Section>): Promise<Section> {
  const giveUpAt = Date.now() + SETTLING_MS;
  for (;;) {
    const section = await judge();
    if (Date.now() > giveUpAt || section.checks.every(({ violations }) => violations.length === 0)) return section;
    await pause(LOOK_GAP_MS);
  }
}

/** Each record with its resource as it is now, and what the operator did to it. */
export function withFinal<R extends { path: string }, Final extends { workflow_id: string }>(
  { api, operator }: World,
  records: R[],
): Promise<(R & { final: Final; interference?: Interference })[]> {
  return inParallel(records, async (record) => {
    const final = await api.get<Final>(record.path);
    return { ...record, final, interference: operator.interferenceWith(final.workflow_id) };
  });
}
