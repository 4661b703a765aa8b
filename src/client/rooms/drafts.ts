import { setTimeout as pause } from 'node:timers/promises';
import { lastEndedAttempt, type RoomDraft, type RoomEvent } from '../../domain/rooms/log';
import { attemptKey } from '../../domain/rooms/room';
import type { Database } from '../../store';
import type { DraftEvent } from '../../domain/calls/results';

type Listener = (call: string, draft: RoomDraft) => void;

const POLL_MS = 100;
/**
 * A draft may be read just before its turn ends, and arrive after. The latest endings are remembered to drop such
 * drafts.
 */
const REMEMBERED_ENDINGS = 100;

/** What members are writing now. One query serves all the readers of a process, and none runs while there are none. */
export class Drafts {
  private readonly listeners = new Map<string, Set<Listener>>();
  private polling = false;

  constructor(private readonly database: Database) {}

  /** Adds a room's drafts to its `events`. A reader that is slow gets only the latest draft of each turn. */
  async *mergeWith(roomId: string, events: AsyncIterator<RoomEvent>): AsyncGenerator<RoomEvent | DraftEvent> {
    const sent = new Map<string, string>();
    const unsent = new Map<string, RoomDraft>();
    const ended: string[] = [];
    let wake = (): void => undefined;
    const stopListening = this.listen(roomId, (call, draft) => {
      if (ended.includes(call) || sent.get(call) === draft.text) return;
      unsent.set(call, draft);
      wake();
    });

    let arrived: Promise<IteratorResult<RoomEvent>> | undefined;
    const askForEvent = (): void => {
      const next = events.next();
      arrived = undefined;
      void Promise.allSettled([next]).then(() => {
        arrived = next;
        wake();
      });
    };
    try {
      for (askForEvent(); ;) {
        const [draft] = unsent;
        if (arrived) {
          const next = await arrived;
          if (next.done) return;
          const endedAttempt = lastEndedAttempt(next.value);
          if (endedAttempt) {
            const call = attemptKey(endedAttempt);
            if (ended.push(call) > REMEMBERED_ENDINGS) ended.shift();
            for (const drafts of [sent, unsent]) drafts.delete(call);
          }
          yield next.value;
          askForEvent();
        } else if (draft) {
          const [call, payload] = draft;
          unsent.delete(call);
          sent.set(call, payload.text);
          yield { kind: 'draft', payload };
        } else {
          await new Promise<void>((resolve) => (wake = resolve));
        }
      }
    } finally {
      stopListening();
    }
  }

  private listen(roomId: string, listener: Listener): () => void {
    const listeners = this.listeners.get(roomId) ?? new Set();
    this.listeners.set(roomId, listeners.add(listener));
    if (!this.polling) void this.poll();
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) this.listeners.delete(roomId);
    };
  }

  private async poll(): Promise<void> {
    this.polling = true;
    while (this.listeners.size > 0) {
      const rooms = [...this.listeners.keys()];
      // An outage only drops drafts here. Reading the log is what reports it.
      const found = await this.database.use((store) => store.drafts(rooms)).catch(() => []);
      for (const { roomId, attempt, draft } of found) {
        for (const listener of this.listeners.get(roomId) ?? [])
          listener(attemptKey({ taskId: draft.task_id, attempt }), draft);
      }
      await pause(POLL_MS, undefined, { ref: false });
    }
    this.polling = false;
  }
}
