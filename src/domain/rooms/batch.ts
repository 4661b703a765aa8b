import type { Verdict } from '../shared/commands';
import { KEY_REUSED } from '../shared/errors';
import { jsonBytes, KIB } from '../shared/text';
import { onSettled, onTimer, type WaitReport } from '../subagents/waits';
import { closeRoom, applyCommand, openRoom, type RoomCommand } from './commands';
import { RoomChange } from './change';
import type { Commit, Receipt, Thread } from './ledger';
import { mentionRulesOf, type JudgedBy } from './histories-0.2';
import { eventId, fingerprint, receiptKey } from './ids';
import { onWaitReport, updateWaits } from './pausing';
import { advanceOffers, onOfferReport, type OfferReport } from './posts';
import type { TurnResult, StoredRoom } from './room';
import { advanceDiscussions } from './rounds';
import { onTurnResult, discardOverdue } from './turns';

/* Deciding a batch of inputs against a room, which gives one commit and a verdict for each command. */

/** A command, with two receipt keys: `key` is used if it is applied, and `refusalKey` if it is refused. */
export interface KeyedCommand extends JudgedBy {
  kind: 'filed';
  command: RoomCommand;
  key: string;
  refusalKey: string;
  digest: string;
}

/** An input that the room has received and not yet committed to its database. */
export type PendingInput =
  | KeyedCommand
  | { kind: 'opened'; room: StoredRoom }
  | { kind: 'turned'; attempt: string; outcome: TurnResult }
  | WaitReport
  | OfferReport
  /** The question or the action with this id has an outcome. */
  | { kind: 'settled'; id: string }
  | { kind: 'alarm' }
  | { kind: 'interrupt' };

/** The receipts and threads that must be read from the database before a batch can be decided. */
export interface RecallQuery {
  roomId: string;
  keys: string[];
  threadIds: string[];
}

export interface RecallResult {
  receipts: Receipt[];
  threads: Thread[];
}

/** These limits keep a commit far below Temporal's limit for one payload. */
const BATCH = { count: 50, bytes: 256 * KIB };

export function digestOf({ name, body }: { name: string; body: unknown }): string {
  return fingerprint(name, body);
}

/** True for an operator's signal that came with no id. The workflow generated one, which a Reset would change. */
function hasGeneratedId({ id }: RoomCommand): boolean {
  return /^signal-\d+-\d+$/.test(id);
}

export function isUnstamped(command: RoomCommand): boolean {
  return !command.stamped || hasGeneratedId(command);
}

/**
 * A Reset delivers signals a second time, and each must then find the receipt of its first delivery. So a signal with
 * no id or time of its own is identified by `position`, its place among the room's unstamped signals.
 */
export function withReceiptKeys(command: RoomCommand, position: string): KeyedCommand {
  const digest = digestOf(command);
  const id = hasGeneratedId(command) ? fingerprint(position, digest) : command.id;
  // A refused command may be sent again under the same id, so the key of a refusal includes when it was sent.
  const refusalKey = fingerprint('refused', id, command.stamped ? command.at : position, digest);
  return { kind: 'filed', command, key: receiptKey(id), refusalKey, digest };
}

/** How many inputs from the front of `backlog` fit in one batch. Never 0, unless the backlog is empty. */
export function batchSize(backlog: unknown[]): number {
  let bytes = 0;
  const candidates = backlog.slice(0, BATCH.count);
  const overflow = candidates.findIndex((input) => (bytes += jsonBytes(input)) > BATCH.bytes);
  return overflow < 0 ? candidates.length : Math.max(overflow, 1);
}

export function recallQueryFor(room: StoredRoom, batch: PendingInput[]): RecallQuery {
  const commands = batch.filter((input) => input.kind === 'filed');
  const threadIds = commands.flatMap(({ command: { body } }) => ('thread_id' in body && body.thread_id) || []);
  const keys = commands.flatMap(({ key, refusalKey }) => [key, refusalKey]);
  return { roomId: room.id, keys, threadIds: [...new Set(threadIds)] };
}

function verdictOn(
  change: RoomChange,
  { command, key, refusalKey, digest, ...judgedBy }: KeyedCommand,
  recalled: RecallResult,
): Verdict {
  const known = [...recalled.receipts, ...change.receipts];
  const earlier = (wanted: string): Receipt | undefined => known.find((receipt) => receipt.key === wanted);
  let receipt = earlier(refusalKey) ?? earlier(key);
  if (!receipt) {
    // A command is judged as of the time it was received, however late a worker sees it.
    if (discardOverdue(change, Math.min(command.at, change.now))) advanceDiscussions(change);
    const judgement = applyCommand(change, key, command, mentionRulesOf(judgedBy));
    receipt = { key: judgement.refusal ? refusalKey : key, digest, ...judgement };
    change.receipts.push(receipt);
  } else if (command.name === 'close') {
    // Every `close` has the same id, so the receipt may have been left by an earlier room with this room's id.
    closeRoom(change, 'closed');
  }
  const { key: _key, digest: firstDigest, ...judgement } = receipt;
  return { id: command.id, at: command.at, ...(firstDigest === digest ? judgement : { refusal: KEY_REUSED }) };
}

export interface DecidedBatch {
  commit: Commit;
  /** These are given to the senders only after the commit has succeeded. */
  verdicts: Verdict[];
}

function apply(change: RoomChange, input: Exclude<PendingInput, KeyedCommand>): void {
  switch (input.kind) {
    case 'opened':
      return openRoom(change, input.room);
    case 'turned':
      return onTurnResult(change, input.attempt, input.outcome);
    case 'waited':
      return onWaitReport(change, input);
    case 'offered':
      return onOfferReport(change, input);
    case 'settled':
      return updateWaits(change, (wait) => onSettled(wait, input.id));
    case 'alarm':
      discardOverdue(change, change.now);
      return updateWaits(change, (wait) => onTimer(wait, change.now));
    case 'interrupt':
      return closeRoom(change, 'cancelled');
  }
}

/** Brings a database that was restored from an older copy up to `room`, and marks in the log what it has lost. */
export function bridgeGap(room: StoredRoom, stored: Pick<StoredRoom, 'revision' | 'lastSeq'>, now: number): Commit {
  const change = new RoomChange(room, [], now);
  const skips = { revisions: room.revision - stored.revision, events: room.lastSeq - stored.lastSeq };
  if (skips.events > 0) change.log('room.gap', eventId(room.id, 'gap', room.lastSeq), { from_seq: stored.lastSeq + 1 });
  return { ...change.toCommit(), follows: stored.revision, skips };
}

/** Applies a batch in order. An input that the room has applied before changes nothing. */
export function decideBatch(
  room: StoredRoom,
  batch: PendingInput[],
  recalled: RecallResult,
  now: number,
): DecidedBatch {
  const change = new RoomChange(room, recalled.threads, now);
  const verdicts: Verdict[] = [];
  for (const input of batch) {
    if (input.kind === 'filed') verdicts.push(verdictOn(change, input, recalled));
    else apply(change, input);
    advanceOffers(change);
    advanceDiscussions(change);
  }
  return { commit: change.toCommit(), verdicts };
}
