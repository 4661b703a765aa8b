import { timestamp } from '../shared/time';
import type { Commit, Receipt, Thread } from './ledger';
import type { Actor, EventKind, InDiscussion, Payloads, RoomEvent } from './log';
import { eventId } from './ids';
import { settingsOf, type Discussion, type BoundedDiscussion, type StoredRoom, type Turn } from './room';
import { memberOf } from './settings';

type TurnKind = Extract<EventKind, `turn.${string}`>;
type TurnExtra = { passed: boolean } | { reason: string } | { waiting_on: string } | Record<string, never>;

/** The fields by which an event names its discussion. */
export function discussionFields({ threadId, id }: Discussion): InDiscussion {
  return { thread_id: threadId, discussion_event_id: id };
}

/** An uncommitted change to a room. The rules alter its private copy of the room, and `toCommit` gives the result. */
export class RoomChange {
  readonly room: StoredRoom;
  readonly receipts: Receipt[] = [];
  private readonly events: RoomEvent[] = [];
  private readonly threads: Map<string, Thread>;
  private readonly pauses = new Map<string, BoundedDiscussion | null>();
  private readonly released: string[] = [];

  /** `threads` are the stored threads that the batch's commands name. */
  constructor(
    room: StoredRoom,
    threads: Thread[],
    readonly now: number,
  ) {
    const copy = JSON.parse(JSON.stringify({ room, threads })) as { room: StoredRoom; threads: Thread[] };
    this.room = copy.room;
    this.threads = new Map(copy.threads.map((thread) => [thread.threadId, thread]));
  }

  /** Appends an event to the log, and gives its `seq`. The default actor is the room itself. */
  log<K extends EventKind>(kind: K, event_id: string, payload: Payloads[K], actor?: Actor): number {
    const seq = ++this.room.lastSeq;
    actor ??= { kind: 'room', id: this.room.id };
    this.events.push({ seq, event_id, kind, actor, payload, created_at: timestamp(this.now) } as RoomEvent);
    return seq;
  }

  logTurn(kind: TurnKind, discussion: Discussion, turn: Turn, extra: TurnExtra = {}): void {
    this.log(kind, eventId(this.room.id, turn.taskId, turn.attempt, kind), {
      ...discussionFields(discussion),
      task_id: turn.taskId,
      member_id: turn.memberId,
      round: turn.round,
      lead_routing: turn.leadRouting,
      seen_through_seq: turn.seenThroughSeq,
      attempt: turn.attempt,
      ...extra,
    });
  }

  isSeated(memberId: string | null): boolean {
    return memberOf(this.room.settings, memberId) !== undefined;
  }

  discussionsIn(threadId: string): Discussion[] {
    return this.room.discussions.filter((discussion) => discussion.threadId === threadId);
  }

  thread(threadId: string): Thread {
    const thread = this.threads.get(threadId) ?? { threadId, lastMessageSeq: 0, paused: null };
    this.threads.set(threadId, thread);
    return thread;
  }

  /** Records the message at `seq` as the thread's newest, so that later turns see it. */
  noteMessage(threadId: string, seq: number): void {
    this.thread(threadId).lastMessageSeq = seq;
    for (const discussion of this.discussionsIn(threadId)) discussion.throughSeq = seq;
    for (const offer of this.room.offers ?? []) if (offer.threadId === threadId) offer.throughSeq = seq;
  }

  /** Has the commit delete what this task's agent saved in the database. */
  deleteSavedValues(taskId: string): void {
    this.released.push(taskId);
  }

  /** Stores the thread's bounded discussion for a later `continue`, or with `null` forgets it. */
  setBounded(threadId: string, paused: BoundedDiscussion | null): void {
    this.thread(threadId).paused = paused;
    this.pauses.set(threadId, paused);
  }

  toCommit(): Commit {
    const { room, events, receipts } = this;
    const earlier = room.discussions.filter(({ edition }) => edition !== room.edition);
    const editions = Object.fromEntries(
      earlier.map((discussion) => [discussion.edition, settingsOf(room, discussion)]),
    );
    return {
      roomId: room.id,
      follows: room.revision,
      room: { ...room, editions, revision: room.revision + 1 },
      events,
      receipts,
      pauses: [...this.pauses].map(([threadId, paused]) => ({ threadId, paused })),
      ...(this.released.length > 0 && { released: this.released }),
    };
  }
}
