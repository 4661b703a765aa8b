import type { Pause, ResumeState } from '../subagents/pauses';
import type { Wait } from '../subagents/waits';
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
    | { is: 'deferred'; discardAt: number }
    /** Its agent has asked or proposed, and one of the room's `waits` follows that. */
    | { is: 'waiting' }
    /** To be called with the outcome once its member and its thread are free. Null if there was nothing to wait for. */
    | { is: 'resuming'; waitedOn: string | null };
  /** Set from its agent's first pause. */
  progress?: ResumeState;
  /** True if the database holds something that its agent saved. */
  hasRows?: boolean;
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

/** Who posts a member's message, and where. */
export interface Speaker extends Pick<Turn, 'taskId' | 'memberId' | 'round'> {
  threadId: string;
  discussionId: string;
  handle: string;
}

/** It names its speaker, so that an outcome can be posted after the turn has ended. */
export type RoomWait = Wait & Speaker;

/** A message that opens a discussion. */
export interface OpeningMessage {
  /** Its `event_id`. */
  id: string;
  threadId: string;
  seq: number;
  /** The lead, to route it, or the members of round 0. */
  audience: 'lead' | string[];
}

/** A person's message in a thread that waits. It opens a discussion only if it decides nothing. */
export interface Offer extends OpeningMessage {
  /** When it was received. */
  at: number;
  /** The thread's newest message. */
  throughSeq: number;
  /** The resources that it is being offered to, with the members who wait for them. */
  targets?: { id: string; memberId: string }[];
}

/** A bounded discussion, kept in SQL until it is continued or a person writes in its thread. */
export interface BoundedDiscussion {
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
  /** This and `offers` are absent until a member first pauses. */
  waits?: RoomWait[];
  offers?: Offer[];
}

/** How an attempt at a turn ended. */
export type TurnResult =
  | { kind: 'spoke'; text: string; mentions: string[]; truncated?: true }
  | { kind: 'passed' }
  | (Pause & { mentions: string[]; truncated?: true })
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
