import type { Refusal } from '../shared/errors';
import type { RoomEvent } from './log';
import type { BoundedDiscussion, StoredRoom } from './room';

/*
 * What a room and its database say to each other. Each change is one transaction that holds the new events and the
 * state they lead to, and is refused unless it follows the stored revision. A workflow that has been rewound, by an
 * operator's Reset or a failed workflow task, so learns what has already happened instead of doing it again.
 */

/** What the sender of a post is told. */
export type Posted = { event_id: string; thread_id: string; seq: number };

/** What became of a command. It is kept for as long as the log. */
export interface Receipt {
  key: string;
  /** Tells a repeat from another body under the same key. */
  digest: string;
  refusal?: Refusal;
  result?: Posted;
}

export interface Commit {
  roomId: string;
  /** The revision that this change follows: 0 for a room's first. */
  follows: number;
  room: StoredRoom;
  events: RoomEvent[];
  receipts: Receipt[];
  /** Threads whose bounded discussion can now be continued, or with `null` no longer can. */
  pauses: { threadId: string; paused: BoundedDiscussion | null }[];
  /** The tasks whose agents' saved values are no longer needed. */
  released?: string[];
}

export interface Thread {
  threadId: string;
  /** 0 in a thread that has no message yet. */
  lastMessageSeq: number;
  paused: BoundedDiscussion | null;
}
