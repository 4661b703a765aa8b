import type { Announcement, Step } from '../shared/flow';
import {
  batchSize,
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
 * A room moves one batch at a time: recall what the database knows of the batch, decide it, commit it. Only a
 * committed room is shown, answers commands or starts turns.
 */

/** Events of the log, `after` one `seq` and `through` another. */
export interface SeqRange {
  after: number;
  through: number;
}

export interface RoomState {
  /** As last committed. */
  room: StoredRoom;
  backlog: PendingInput[];
  /** What is being done about the first `size` of the backlog. */
  work:
    | ({ is: 'recalling'; size: number; questions: RecallQuery } | ({ is: 'committing'; size: number } & DecidedBatch))
    | null;
  /** How many unstamped signals have come. */
  unstamped: number;
  /** Events that were committed without this run hearing of it, and so may not have been announced. */
  untold: SeqRange | null;
  /**
   * True from an operator's Cancel until the room has sent itself `close`. Reset forgets a Cancel but sends signals
   * again, and without one an idle room would not learn from its database that it has closed.
   */
  sealing: boolean;
}

const NOTHING_RECALLED: RecallResult = { receipts: [], threads: [] };

function startCommit(state: RoomState, size: number, recalled: RecallResult, now: number): RoomState {
  const decided = decideBatch(state.room, state.backlog.slice(0, size), recalled, now);
  return { ...state, work: { is: 'committing', size, ...decided } };
}

/** Takes up the next batch, unless one is under way. */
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

/** The database was ahead. Its room replaces ours, and the same batch is decided again against it. */
export function onOvertaken(state: RoomState, room: StoredRoom, now: number): RoomState {
  if (room.firstRunId !== state.room.firstRunId) {
    // An earlier workflow had this id. Until its log has been taken over, only the draft sees its room.
    const decided = decideBatch(room, [{ kind: 'opened', room: state.room }], NOTHING_RECALLED, now);
    return { ...state, work: { is: 'committing', size: 0, ...decided } };
  }
  const missed = room.lastSeq > state.room.lastSeq;
  const untold = missed ? { after: state.untold?.after ?? state.room.lastSeq, through: room.lastSeq } : state.untold;
  return startNextBatch({ ...state, room, untold, work: null }, now);
}

/** Announces a page of the untold events. An empty page says that nobody listens. */
export function onMissedEvents(state: RoomState, events: RoomEvent[]): Step<RoomState> {
  const after = events.at(-1)?.seq ?? Infinity;
  const untold = state.untold && after < state.untold.through ? { ...state.untold, after } : null;
  return { state: { ...state, untold }, events: announce(state.room, events) };
}
