import type { Client } from '@temporalio/client';
import type { Section } from '../checks/check';
import type { Entry } from '../host/journal';
import type { Row } from '../host/ledger';
import type { Random } from '../random';
import type { Api } from './api';

export interface World {
  seed: number;
  api: Api;
  temporal: Client;
  /** Aborts when clients have had all the time they get. */
  stop: AbortSignal;
}

/** What really happened, from the host's own books. */
export interface Evidence {
  ledger: Row[];
  journal: Entry[];
}

/** One flow's clients, and what they were told. */
export interface Workload {
  /** Plays one client to its end. A throw is a violation. */
  play(index: number, random: Random): Promise<void>;
  /** Reads everything once more, after the faults, and judges it. */
  judge(evidence: Evidence): Promise<Section>;
}

/** Enough to keep both API processes busy, and few enough for each read to be quick. */
const READERS = 8;

/** Each record with its resource as it is now. */
export async function withFinal<R extends { path: string }, Final>(
  api: Api,
  records: R[],
): Promise<(R & { final: Final })[]> {
  const read: (R & { final: Final })[] = [];
  const unread = records.values();
  const reader = async (): Promise<void> => {
    for (const record of unread) read.push({ ...record, final: await api.get<Final>(record.path) });
  };
  await Promise.all(Array.from({ length: READERS }, reader));
  return read;
}
