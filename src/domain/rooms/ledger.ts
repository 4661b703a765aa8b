import type { Refusal } from '../shared/errors';
import type { RoomEvent } from './log';
import type { BoundedDiscussion, StoredRoom } from './room';

/*
 * What a room writes to its database, and reads back. Each change is one transaction with the new events and the room's
 * new state. The database refuses a change that is not based on the stored revision. That is how a workflow that was
 * rewound, by a Reset or a failed workflow task, learns what it has already done and does not do it again.
 */

/** What the sender of a post is told. */
export type Posted = { event_id: string; thread_id: string; seq: number };

/** The stored verdict on a command, which answers any repeat of it. It is kept for as long as the log. */
export interface Receipt {
  key: string;
  /** A hash of the command, to tell a true repeat from a different body under the same key. */
  digest: string;
  refusal?: Refusal;
  result?: Posted;
}

export interface Commit {
  roomId: string;
  /** The revision that this change is based on. It is 0 for a room's first change. */
  follows: number;
  room: StoredRoom;
  events: RoomEvent[];
  receipts: Receipt[];
  /** For each of these threads, the bounded discussion to store, or `null` to delete the stored one. */
  pauses: { threadId: string; paused: BoundedDiscussion | null }[];
  /** The tasks whose agents' saved values are no longer needed. */
  released?: string[];
  /** Set if the database has lost changes: how many revisions and events lie between its copy and this change. */
  skips?: { revisions: number; events: number };
}

export interface Thread {
  threadId: string;
  /** 0 in a thread that has no message yet. */
  lastMessageSeq: number;
  paused: BoundedDiscussion | null;
}
