import { Random } from './random';

/* What a seed means: which clients start and which faults strike, in what order, and what goes wrong at the host. */

export type Role = 'worker' | 'api' | 'temporal' | 'host' | 'database';
/**
 * A `rollback` drains a process, runs it on an earlier configuration for a while, and deploys the current one again.
 * A `partition` leaves a worker running, cut off from Temporal, the databases and the host.
 */
export type Harm = 'kill' | 'freeze' | 'drain' | 'rollback' | 'partition' | DataHarm;
/** These strike Parley's database, and spare the host's ledger. A `restore` takes a copy, and later puts it back. */
export type DataHarm = 'read-only' | 'restore';

export interface Fault {
  kind: 'fault';
  role: Role;
  /** Chooses among the processes of that role. */
  which: number;
  harm: Harm;
  /** How long the harm lasts. After a kill or a drain, how long it is until the next start. */
  forMs: number;
}

/** Something that an operator does to open workflows. To `garble` is to send a signal that cannot be decoded. */
export interface Operation {
  kind: 'operation';
  index: number;
  verb: 'cancel' | 'terminate' | 'garble';
  targets: 'claims' | 'one type' | 'everything';
  /** Strikes all of the targets, and not just a few. */
  batch: boolean;
}

/** Clients of each workload for each action. The control's least number keeps a short run conclusive. */
const MIX = {
  actions: { share: 1, least: 1 },
  approvals: { share: 0.12, least: 2 },
  cancels: { share: 0.2, least: 8 },
  repeats: { share: 0.06, least: 2 },
  guarded: { share: 0.08, least: 3 },
  limits: { share: 0.05, least: 2 },
  pauses: { share: 0.03, least: 1 },
  grants: { share: 0.03, least: 1 },
  payouts: { share: 0.04, least: 2 },
  turns: { share: 0.04, least: 1 },
  scenes: { share: 0.06, least: 1 },
  chats: { share: 0.05, least: 1 },
  clarifications: { share: 0.1, least: 4 },
  rooms: { share: 0.075, least: 3 },
  streams: { share: 0.04, least: 3 },
  runs: { share: 0.04, least: 3 },
  control: { share: 0.15, least: 20 },
};
export type WorkloadName = keyof typeof MIX;

export interface Job {
  kind: 'job';
  workload: WorkloadName;
  index: number;
}

export type Step = Job | Fault | Operation;

export interface Plan {
  seed: number;
  actions: number;
  faults: number;
  operations: number;
}

/** Faults are dealt from this deck, shuffled anew each time it runs out, so every 20 hold every kind. */
const FAULTS: [Role, Harm][] = [
  ['worker', 'kill'],
  ['worker', 'kill'],
  ['worker', 'kill'],
  ['worker', 'freeze'],
  ['worker', 'partition'],
  ['worker', 'drain'],
  ['worker', 'rollback'],
  ['worker', 'rollback'],
  ['api', 'rollback'],
  ['api', 'kill'],
  ['api', 'kill'],
  ['api', 'freeze'],
  ['temporal', 'kill'],
  ['temporal', 'freeze'],
  ['host', 'kill'],
  ['host', 'freeze'],
  ['database', 'kill'],
  ['database', 'freeze'],
  ['database', 'read-only'],
  ['database', 'restore'],
];

/** Operations are dealt in the same way, so every 12 hold every kind. */
const OPERATIONS: Omit<Operation, 'kind' | 'index'>[] = [
  { verb: 'terminate', targets: 'claims', batch: false },
  { verb: 'terminate', targets: 'claims', batch: true },
  { verb: 'terminate', targets: 'everything', batch: false },
  { verb: 'terminate', targets: 'one type', batch: false },
  { verb: 'terminate', targets: 'everything', batch: true },
  { verb: 'cancel', targets: 'claims', batch: false },
  { verb: 'cancel', targets: 'claims', batch: true },
  { verb: 'cancel', targets: 'everything', batch: false },
  { verb: 'cancel', targets: 'one type', batch: false },
  { verb: 'cancel', targets: 'one type', batch: true },
  { verb: 'garble', targets: 'everything', batch: false },
  { verb: 'garble', targets: 'everything', batch: true },
];

/** The settings of every action and channel. They are short, so that faults outlast them. */
export const TIMEOUT_S = 5;
export const SETTLE_S = 1;
/** By now an attempt has been given up, asked about, and perhaps followed by another. */
export const OVERDUE_MS = (TIMEOUT_S + SETTLE_S + 3) * 1000;

/** How far each API process's clock is from everyone else's. */
export const CLOCK_SKEWS_MS = [-1000, 2500];

export function scheduleOf({ seed, actions, faults, operations }: Plan): Step[] {
  const random = new Random(seed, 'schedule');
  const jobs = (Object.keys(MIX) as WorkloadName[]).flatMap((workload) => {
    const length = Math.max(Math.round(actions * MIX[workload].share), MIX[workload].least);
    return Array.from({ length }, (_, index) => ({
      step: { kind: 'job', workload, index } as Job,
      at: index / length,
    }));
  });
  const blows = deal(FAULTS, faults, random).map(([role, harm], index) => {
    const lasts = harm !== 'kill' && harm !== 'drain';
    const forMs = Math.round(lasts ? random.between(1000, OVERDUE_MS) : random.between(0, 1500));
    const step: Fault = { kind: 'fault', role, harm, which: random.pick([0, 1]), forMs };
    return { step, at: (index + random.between(0.2, 1)) / faults };
  });
  const meddling = deal(OPERATIONS, operations, random).map((operation, index) => {
    const step: Operation = { kind: 'operation', index, ...operation };
    return { step, at: (index + random.between(0.2, 1)) / operations };
  });
  return [...jobs, ...blows, ...meddling].sort((a, b) => a.at - b.at).map(({ step }) => step);
}

function deal<Card>(deck: Card[], count: number, random: Random): Card[] {
  const decks = Array.from({ length: Math.ceil(count / deck.length) }, () => random.shuffled(deck));
  return decks.flat().slice(0, count);
}

/** Of each 100 calls to the host that have an effect. */
const MISHAPS = {
  none: 85,
  /** It takes effect, and the connection is cut. */
  reply_dropped: 4,
  /** It takes effect, and the reply comes long after the deadline. */
  reply_late: 2,
  /** The connection is cut, and nothing happens. */
  request_dropped: 2,
  /** The connection is cut, and it takes effect a little later. */
  commit_after_hangup: 2,
  /** It tries to take effect long after the deadline. */
  commit_late: 2,
  retryable_failed: 2,
  refused: 1,
};
export type Mishap = keyof typeof MISHAPS;

export function mishapOf(seed: number, subject: string, attempt: number | string): Mishap {
  return new Random(seed, 'mishap', subject, attempt).weighted(MISHAPS);
}
