import type { RoomEvent } from '../api/types';

export interface Thread {
  id: string;
  /** What is worth showing, in order. */
  entries: RoomEvent[];
  /** The latest event of each turn that is running or deferred. */
  turns: RoomEvent<'turn.started' | 'turn.deferred'>[];
  /** The ids of its discussions that have not ended. */
  open: Set<string>;
  /** The ending that Continue would take up. */
  paused?: RoomEvent<'room.activity'>;
}

function apply(thread: Thread, event: RoomEvent): void {
  switch (event.kind) {
    case 'message.user':
      thread.open.add(event.event_id);
      if (event.actor.kind === 'user') thread.paused = undefined;
      return void thread.entries.push(event);
    case 'message.member':
    case 'room.assignment':
      return void thread.entries.push(event);
    case 'turn.started':
    case 'turn.deferred': {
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
    default:
  }
}

/** Folds any stretch of a room's log into threads, in the order in which they begin. */
export function threadsOf(events: RoomEvent[]): Thread[] {
  const threads = new Map<string, Thread>();
  for (const event of events) {
    const id = 'thread_id' in event.payload ? event.payload.thread_id : undefined;
    if (typeof id !== 'string') continue;
    const thread = threads.get(id) ?? { id, entries: [], turns: [], open: new Set() };
    threads.set(id, thread);
    apply(thread, event);
  }
  return [...threads.values()];
}
