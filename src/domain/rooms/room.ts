import type { Settings } from './settings';

/* What a room must remember to go on. It holds no message, so its size does not depend on the length of the log. */

/** A task that has begun and has no final receipt yet. */
export interface Turn {
  taskId: string;
  memberId: string;
  round: number;
  leadRouting: boolean;
  seenThroughSeq: number;
  attempt: number;
  status:
    | { is: 'running'; /** True if no person asked for this attempt. */ automatic: boolean }
    /** To be tried again once its member and its thread are free. */
    | { is: 'ready'; automatic: boolean }
    | { is: 'deferred'; discardAt: number };
}

export interface Discussion {
  /** The `event_id` of the message that opened it. */
  id: string;
  threadId: string;
  openingSeq: number;
  /** The thread's newest message. */
  throughSeq: number;
  /** Which of the room's settings it began with. */
  edition: number;
  /** True until it is known whom the lead picks. */
  routing: boolean;
  /** The lead, while it is to have a turn if nobody that it picked replies. */
  backstop: string | null;
  round: number;
  /** Who has yet to take a turn in this round. */
  queue: string[];
  /** Whom another member mentioned, and who has not posted since. */
  called: string[];
  /** Whether anyone has posted since this round began. After a silent round there is nothing new to answer. */
  lively: boolean;
  turns: Turn[];
  /** Whether the message was for anyone at all. */
  woke: boolean;
  replies: number;
  /** The first round, and the count of replies, that its budget does not cover. */
  roundLimit: number;
  replyLimit: number;
}

/** A bounded discussion, kept in SQL until it is continued or a person writes in its thread. */
export interface Paused {
  discussion: Discussion;
  settings: Settings;
}

export const ROOM_STATUSES = ['open', 'closed'] as const;
export type RoomStatus = (typeof ROOM_STATUSES)[number];

export interface StoredRoom {
  id: string;
  workflowId: string;
  firstRunId: string;
  createdAt: number;
  status: RoomStatus;
  /** How many changes have been committed. */
  revision: number;
  lastSeq: number;
  settings: Settings;
  /** Rises with each change of `settings`. */
  edition: number;
  /** The earlier settings that discussions still go by. */
  editions: Record<number, Settings>;
  /** Those that have not ended, oldest first. */
  discussions: Discussion[];
}

/** How an attempt at a turn ended. */
export type Outcome =
  | { kind: 'spoke'; text: string; mentions: string[]; truncated?: true }
  | { kind: 'passed' }
  | { kind: 'picked'; memberIds: string[] }
  /** `cause` is for the history and the worker's log. The people in the room see only `reason`. */
  | { kind: 'failed'; reason: string; cause: string }
  /** Nobody knows what the agent did. */
  | { kind: 'lost'; reason: 'worker_lost' | 'timed_out' | 'reset'; retrySafe: boolean };

export function settingsOf(room: StoredRoom, { edition }: Discussion): Settings {
  return room.editions[edition] ?? room.settings;
}

export interface OpenTurn {
  discussion: Discussion;
  turn: Turn;
}

export function openTurns(room: StoredRoom): OpenTurn[] {
  return room.discussions.flatMap((discussion) => discussion.turns.map((turn) => ({ discussion, turn })));
}

export function runningTurns(room: StoredRoom): OpenTurn[] {
  return openTurns(room).filter(({ turn }) => turn.status.is === 'running');
}

/** Names one attempt at a turn. */
export function attemptKey({ taskId, attempt }: Pick<Turn, 'taskId' | 'attempt'>): string {
  return `${taskId}/${attempt}`;
}
