import type { Pause, ResumeState } from '../subagents/pauses';
import type { Wait } from '../subagents/waits';
import type { Settings } from './settings';

/*
 * A room's state. It holds no message, so its size does not depend on the length of the log.
 *
 * Each message opens a discussion, which goes in rounds. In a round, each member in the queue takes one turn. The
 * members whom they mention make up the next round. A turn is in one of five states:
 *
 * - running: its agent is being called.
 * - waiting: its agent has asked or proposed, and one of the room's `waits` follows that request.
 * - resuming: the request has its outcome, and the agent will be called with it.
 * - deferred: the call timed out or was lost, and a person may retry or discard the turn.
 * - ready: the call will be tried again.
 *
 * A turn that is `ready` or `resuming` runs as soon as its member and its thread are free. A turn that has settled,
 * failed or been cancelled is in the log only.
 */

/** A member's turn that has not ended. */
export interface Turn {
  taskId: string;
  memberId: string;
  round: number;
  leadRouting: boolean;
  seenThroughSeq: number;
  attempt: number;
  status:
    | { is: 'running'; /** True if no person asked for this attempt. */ automatic: boolean }
    | { is: 'ready'; automatic: boolean }
    | { is: 'deferred'; discardAt: number }
    | { is: 'waiting' }
    /** `waitedOn` is null if the request was refused before any resource was created. */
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
  /** The `seq` of the thread's newest message. */
  throughSeq: number;
  /** The `edition` of the room's settings that it began with. */
  edition: number;
  /** True while the lead has yet to pick who answers. */
  routing: boolean;
  /** The lead's id, if the lead is to take a turn should none of the members that it picked reply. */
  backstop: string | null;
  round: number;
  /** The members who have yet to take their turn in this round. */
  queue: string[];
  /** The members whom another member has mentioned, and who have not posted since. They make up the next round. */
  called: string[];
  /** Whether anyone has posted since this round began. After a silent round there is nothing new to answer. */
  lively: boolean;
  turns: Turn[];
  /** False if the message was addressed to nobody, as a scheduled post with no mention is. */
  woke: boolean;
  replies: number;
  /** The budget: the discussion is bounded before round `roundLimit` begins, or once it has `replyLimit` replies. */
  roundLimit: number;
  replyLimit: number;
}

/** Who posts a member's message, and where. */
export interface Speaker extends Pick<Turn, 'taskId' | 'memberId' | 'round'> {
  threadId: string;
  discussionId: string;
  handle: string;
}

/** A wait carries its speaker, so that an action's outcome can be posted after the turn has ended. */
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

/** A person's message that is being offered as a typed reply. It opens a discussion only if it decides nothing. */
export interface Offer extends OpeningMessage {
  /** When it was received. */
  at: number;
  /** The `seq` of the thread's newest message. */
  throughSeq: number;
  /** The resources that it is being offered to, with the members who wait for them. */
  targets?: { id: string; memberId: string }[];
}

/**
 * A discussion that has spent its budget. The database keeps it until it is continued, or a person writes in its
 * thread.
 */
export interface BoundedDiscussion {
  discussion: Discussion;
  settings: Settings;
}

export const ROOM_STATUSES = ['open', 'closed'] as const;
/** A closed room takes no commands, but its log can still be read. */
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
  /** The version of `settings`. It rises with each change. */
  edition: number;
  /** Earlier versions of the settings, for as long as a discussion that began under them is open. */
  editions: Record<number, Settings>;
  /** The discussions that have not ended, oldest first. */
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
  /** The call was cut off, so what the agent did is unknown. */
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

/** Identifies one attempt at a turn. */
export function attemptKey({ taskId, attempt }: Pick<Turn, 'taskId' | 'attempt'>): string {
  return `${taskId}/${attempt}`;
}
