import type { Verdict } from '../shared/commands';
import { KEY_REUSED } from '../shared/errors';
import { jsonBytes, KIB } from '../shared/text';
import { onSettled, onTimer, type WaitReport } from '../subagents/waits';
import { close, judge, open, type RoomCommand } from './commands';
import { Draft } from './draft';
import type { Commit, Receipt, Thread } from './ledger';
import { FIRST_RULES } from './mentions';
import { fingerprint, receiptKey } from './names';
import { onWaitReport, updateWaits } from './pausing';
import { advanceOffers, onOfferReport, type OfferReport } from './posts';
import type { Outcome, StoredRoom } from './room';
import { advance } from './rounds';
import { conclude, discardOverdue } from './turns';

/** A command, with the keys of the receipts that it leaves if it is applied and if it is refused. */
export interface Filed {
  kind: 'filed';
  command: RoomCommand;
  key: string;
  refusalKey: string;
  digest: string;
  /** True for a post that release 0.1.0 judged, and that a replay must judge in the same way. */
  firstRules?: boolean;
}

/** Something that has happened to a room and is not yet in its database. */
export type PendingInput =
  | Filed
  | { kind: 'opened'; room: StoredRoom }
  | { kind: 'turned'; attempt: string; outcome: Outcome }
  | WaitReport
  | OfferReport
  /** The question or the action with this id has an outcome. */
  | { kind: 'settled'; id: string }
  | { kind: 'alarm' }
  | { kind: 'interrupt' };

/** What the database must be asked before a batch can be decided. */
export interface Questions {
  roomId: string;
  keys: string[];
  threadIds: string[];
}

export interface Facts {
  receipts: Receipt[];
  threads: Thread[];
}

/** Together these keep a commit far below Temporal's limit for one payload. */
const BATCH = { count: 50, bytes: 256 * KIB };

export function digestOf({ name, body }: { name: string; body: unknown }): string {
  return fingerprint(name, body);
}

/** True for an operator's signal, whose id the workflow made up and would make up differently after a Reset. */
function isNameless({ id }: RoomCommand): boolean {
  return /^signal-\d+-\d+$/.test(id);
}

export function isUnstamped(command: RoomCommand): boolean {
  return !command.stamped || isNameless(command);
}

/**
 * Reset sends signals again, and each must then find its receipt. One that lacks an id or a time of its own goes by
 * `place`: which of the room's unstamped signals it is.
 */
export function file(command: RoomCommand, place: string): Filed {
  const digest = digestOf(command);
  const id = isNameless(command) ? fingerprint(place, digest) : command.id;
  // A refused command may be sent again under its id, so a refusal belongs to one sending.
  const refusalKey = fingerprint('refused', id, command.stamped ? command.at : place, digest);
  return { kind: 'filed', command, key: receiptKey(id), refusalKey, digest };
}

/** How many from the front of `backlog` go into one batch: at least one, if there is any. */
export function batchSize(backlog: unknown[]): number {
  let bytes = 0;
  const candidates = backlog.slice(0, BATCH.count);
  const overflow = candidates.findIndex((input) => (bytes += jsonBytes(input)) > BATCH.bytes);
  return overflow < 0 ? candidates.length : Math.max(overflow, 1);
}

export function questionsFor(room: StoredRoom, batch: PendingInput[]): Questions {
  const filed = batch.filter((input) => input.kind === 'filed');
  const threadIds = filed.flatMap(({ command: { body } }) => ('thread_id' in body && body.thread_id) || []);
  const keys = filed.flatMap(({ key, refusalKey }) => [key, refusalKey]);
  return { roomId: room.id, keys, threadIds: [...new Set(threadIds)] };
}

function verdictOn(draft: Draft, { command, key, refusalKey, digest, firstRules }: Filed, facts: Facts): Verdict {
  const known = [...facts.receipts, ...draft.receipts];
  const earlier = (wanted: string): Receipt | undefined => known.find((receipt) => receipt.key === wanted);
  let receipt = earlier(refusalKey) ?? earlier(key);
  if (!receipt) {
    // A command is judged as of the time it was received, however late a worker sees it.
    if (discardOverdue(draft, Math.min(command.at, draft.now))) advance(draft);
    const judgement = judge(draft, key, command, firstRules ? FIRST_RULES : undefined);
    receipt = { key: judgement.refusal ? refusalKey : key, digest, ...judgement };
    draft.receipts.push(receipt);
  } else if (command.name === 'close') {
    // Every `close` has the same id, so this receipt may be from an earlier room whose log this one carries on.
    close(draft, 'closed');
  }
  const { key: _key, digest: first, ...judgement } = receipt;
  return { id: command.id, at: command.at, ...(first === digest ? judgement : { refusal: KEY_REUSED }) };
}

export interface Decided {
  commit: Commit;
  /** To be given once the commit has been made. */
  verdicts: Verdict[];
}

function apply(draft: Draft, input: Exclude<PendingInput, Filed>): void {
  switch (input.kind) {
    case 'opened':
      return open(draft, input.room);
    case 'turned':
      return conclude(draft, input.attempt, input.outcome);
    case 'waited':
      return onWaitReport(draft, input);
    case 'offered':
      return onOfferReport(draft, input);
    case 'settled':
      return updateWaits(draft, (wait) => onSettled(wait, input.id));
    case 'alarm':
      discardOverdue(draft, draft.now);
      return updateWaits(draft, (wait) => onTimer(wait, draft.now));
    case 'interrupt':
      return close(draft, 'cancelled');
  }
}

/** Applies a batch, in order. Whatever in it the room has already seen changes nothing. */
export function decideBatch(room: StoredRoom, batch: PendingInput[], facts: Facts, now: number): Decided {
  const draft = new Draft(room, facts.threads, now);
  const verdicts: Verdict[] = [];
  for (const input of batch) {
    if (input.kind === 'filed') verdicts.push(verdictOn(draft, input, facts));
    else apply(draft, input);
    advanceOffers(draft);
    advance(draft);
  }
  return { commit: draft.toCommit(), verdicts };
}
