import type { Announcement, Step } from '../shared/flow';
import {
  batchSize,
  bridgeGap,
  decideBatch,
  recallQueryFor,
  type DecidedBatch,
  type RecallResult,
  type PendingInput,
  type RecallQuery,
} from './batch';
import type { RoomEvent } from './log';
import type { StoredRoom } from './room';

/*
 * A room works through its inputs one batch at a time, in two steps:
 *
 * - recalling: it reads from the database the receipts and threads that the batch's commands refer to.
 * - committing: it has decided the batch, and writes the result in one transaction.
 *
 * Only when the commit has succeeded does the room show the change, answer the commands and start turns. If the
 * database turns out to be ahead, as after a Reset, the room adopts the stored state and decides the same batch again. If
 * it is behind, as after a restore, the room first writes its own state there.
 */

/** The events whose `seq` is above `after`, up to and including `through`. */
export interface SeqRange {
  after: number;
  through: number;
}

export interface RoomState {
  /** The room as last committed. */
  room: StoredRoom;
  backlog: PendingInput[];
  /** The batch under way, which is the first `size` inputs of the backlog. */
  work:
    | ({ is: 'recalling'; size: number; questions: RecallQuery } | ({ is: 'committing'; size: number } & DecidedBatch))
    | null;
  /** How many signals have come without an id or a time of their own. */
  unstamped: number;
  /** Events that this run found already committed, as after a Reset. They may not have been announced. */
  untold: SeqRange | null;
  /**
   * True from an operator's Cancel until the room has sent itself a `close` signal. A Reset forgets a Cancel, but
   * delivers signals again. Without this signal, an idle room would be open again after a Reset.
   */
  sealing: boolean;
  /** Identifies the database that took the last commit. It tells a restored copy from another database altogether. */
  database?: string;
}

const NOTHING_RECALLED: RecallResult = { receipts: [], threads: [] };

function startCommit(state: RoomState, size: number, recalled: RecallResult, now: number): RoomState {
  const decided = decideBatch(state.room, state.backlog.slice(0, size), recalled, now);
  return { ...state, work: { is: 'committing', size, ...decided } };
}

/** Starts the next batch, unless one is under way. */
function startNextBatch(state: RoomState, now: number): RoomState {
  if (state.work || state.backlog.length === 0) return state;
  const size = batchSize(state.backlog);
  const questions = recallQueryFor(state.room, state.backlog.slice(0, size));
  if (questions.keys.length === 0) return startCommit(state, size, NOTHING_RECALLED, now);
  return { ...state, work: { is: 'recalling', size, questions } };
}

export function enqueue(state: RoomState, input: PendingInput, now: number): RoomState {
  return startNextBatch({ ...state, backlog: [...state.backlog, input] }, now);
}

export function onRecalled(state: RoomState, recalled: RecallResult, now: number): RoomState {
  return state.work?.is === 'recalling' ? startCommit(state, state.work.size, recalled, now) : state;
}

function announce(room: StoredRoom, events: RoomEvent[]): Announcement[] {
  return events.map((event) => ({ type: 'room.event', key: String(event.seq), data: { room_id: room.id, ...event } }));
}

export function onCommitted(state: RoomState, now: number): Step<RoomState> {
  if (state.work?.is !== 'committing') return { state };
  const { size, verdicts } = state.work;
  const { room, events } = state.work.commit;
  const next = startNextBatch({ ...state, room, backlog: state.backlog.slice(size), work: null }, now);
  return { state: next, verdicts, events: announce(room, events) };
}

/** The commit was refused because the database is ahead. Adopts the stored room, and decides the same batch again. */
export function onOvertaken(state: RoomState, room: StoredRoom, now: number): RoomState {
  if (room.firstRunId !== state.room.firstRunId) {
    // The stored room belongs to an earlier workflow with this id. Take it over in a commit of its own, and do not show
    // it until then.
    const decided = decideBatch(room, [{ kind: 'opened', room: state.room }], NOTHING_RECALLED, now);
    return { ...state, work: { is: 'committing', size: 0, ...decided } };
  }
  const missed = room.lastSeq > state.room.lastSeq;
  const untold = missed ? { after: state.untold?.after ?? state.room.lastSeq, through: room.lastSeq } : state.untold;
  return startNextBatch({ ...state, room, untold, work: null }, now);
}

/** The commit was refused because the database is behind. The batch is decided again once the gap has been bridged. */
export function onRestored(state: RoomState, stored: Pick<StoredRoom, 'revision' | 'lastSeq'>, now: number): RoomState {
  return { ...state, work: { is: 'committing', size: 0, commit: bridgeGap(state.room, stored, now), verdicts: [] } };
}

/** Announces one page of the `untold` events. An empty page means that no receiver is configured. */
export function onMissedEvents(state: RoomState, events: RoomEvent[]): Step<RoomState> {
  const after = events.at(-1)?.seq ?? Infinity;
  const untold = state.untold && after < state.untold.through ? { ...state.untold, after } : null;
  return { state: { ...state, untold }, events: announce(state.room, events) };
}
