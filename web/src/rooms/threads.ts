import type { RoomEvent } from '../api/types';

export type OpenTurn = RoomEvent<'turn.started' | 'turn.resumed' | 'turn.waiting' | 'turn.deferred'>;

export interface Thread {
  id: string;
  /** What is worth showing, in order. */
  entries: RoomEvent[];
  /** The latest event of each turn that is running, deferred or waiting for a person. */
  turns: OpenTurn[];
  /** The ids of its discussions that have not ended. */
  open: Set<string>;
  /** The ending that Continue would take up. */
  paused?: RoomEvent<'room.activity'>;
  /** Who asked for each stop, by the `seq` of the ending that it caused. */
  stoppedBy: Map<number, string | null>;
}

function apply(thread: Thread, event: RoomEvent): void {
  switch (event.kind) {
    case 'message.user':
      // While a turn waits for a person, a message may be just the answer. If it opens a discussion, `turn.started` follows.
      if (!thread.turns.some(({ kind }) => kind === 'turn.waiting')) thread.open.add(event.event_id);
      if (event.actor.kind === 'user') thread.paused = undefined;
      return void thread.entries.push(event);
    case 'message.member':
    case 'room.assignment':
      return void thread.entries.push(event);
    case 'turn.started':
    case 'turn.resumed':
    case 'turn.waiting':
    case 'turn.deferred': {
      if (event.kind === 'turn.waiting') thread.entries.push(event);
      const { task_id, discussion_event_id } = event.payload;
      thread.turns = [...thread.turns.filter(({ payload }) => payload.task_id !== task_id), event];
      thread.open.add(discussion_event_id);
      if (thread.paused?.payload.discussion_event_id === discussion_event_id) thread.paused = undefined;
      return;
    }
    case 'turn.settled':
    case 'turn.failed':
    case 'turn.cancelled':
      thread.turns = thread.turns.filter(({ payload }) => payload.task_id !== event.payload.task_id);
      return void thread.entries.push(event);
    case 'room.activity': {
      const { status, discussion_event_id } = event.payload;
      thread.open.delete(discussion_event_id);
      if (status === 'bounded') thread.paused = event;
      else if (thread.paused?.payload.discussion_event_id === discussion_event_id) thread.paused = undefined;
      return void thread.entries.push(event);
    }
    case 'room.gap':
      // What was under way may have ended in the events that were lost.
      Object.assign(thread, { turns: [], open: new Set(), paused: undefined });
      return void thread.entries.push(event);
    default:
  }
}

/** Folds any stretch of a room's log into threads, in the order in which they begin. */
export function threadsOf(events: RoomEvent[]): Thread[] {
  const threads = new Map<string, Thread>();
  let stoppedBy: string | null = null;
  for (const event of events) {
    if (event.kind === 'room.stop_requested') {
      stoppedBy = event.payload.by;
      continue;
    }
    if (event.kind === 'room.gap') for (const thread of threads.values()) apply(thread, event);
    const id = 'thread_id' in event.payload ? event.payload.thread_id : undefined;
    if (typeof id !== 'string') continue;
    const thread = threads.get(id) ?? { id, entries: [], turns: [], open: new Set(), stoppedBy: new Map() };
    threads.set(id, thread);
    apply(thread, event);
    if (event.kind === 'room.activity' && event.payload.status === 'stopped')
      thread.stoppedBy.set(event.seq, stoppedBy);
  }
  return [...threads.values()];
}
