import { useState } from 'preact/hooks';
import { get, isPassing, pathOf, type Problem } from '../api/http';
import { readStream } from '../api/stream';
import type { Room, RoomEvent } from '../api/types';
import { pause, RETRY_MS, useTask } from '../shared/tasks';

/** A log has no bound, so it is read from this many events before its end, and further back on request. */
const WINDOW = 500;
/** A hidden tab holds no connection. It catches up as soon as it is shown. */
const HIDDEN_MS = 60_000;

export interface LiveRoom {
  room?: Room;
  /** An unbroken stretch of the log, up to its end. */
  events: RoomEvent[];
  problem?: Problem;
  /** Absent once the log is there from its beginning. */
  showEarlier?: () => void;
}

/** Follows one room, and after any break goes on from the last event that it has. `id` must not change. */
export function useRoom(id: string): LiveRoom {
  const path = pathOf('rooms', id);
  const [room, setRoom] = useState<Room>();
  const [events, setEvents] = useState<RoomEvent[]>([]);
  const [problem, setProblem] = useState<Problem>();

  useTask(async (signal) => {
    let after: number | undefined;
    while (!signal.aborted) {
      const reply = await get<Room>(path, signal);
      if (!reply.ok && !isPassing(reply.problem)) return setProblem(reply.problem);
      if (reply.ok && !document.hidden) {
        const { last_seq, status } = reply.body;
        setRoom(reply.body);
        after ??= Math.max(0, last_seq - WINDOW);
        await readStream<RoomEvent>(`${path}/events?after=${after}`, signal, (batch) => {
          after = batch.at(-1)?.seq;
          setEvents((known) => [...known, ...batch]);
          for (const { kind, seq, payload } of batch) {
            if (kind === 'room.updated' && seq > last_seq) setRoom((old) => old && { ...old, ...payload });
          }
        });
        if (status === 'closed' && after >= last_seq) return;
      }
      await pause(document.hidden ? HIDDEN_MS : RETRY_MS, signal);
    }
  }, []);

  const first = events[0]?.seq ?? 1;
  async function showEarlier(): Promise<void> {
    let earlier: RoomEvent[] = [];
    // A page of long messages may be shorter than was asked for.
    for (let after = Math.max(0, first - 1 - WINDOW); after < first - 1; after = earlier.at(-1)?.seq ?? first) {
      const reply = await get<{ items: RoomEvent[] }>(`${path}/events?after=${after}&limit=${first - 1 - after}`);
      if (!reply.ok || reply.body.items.length === 0) return;
      earlier = [...earlier, ...reply.body.items];
    }
    setEvents((known) => (known[0]?.seq === first ? [...earlier, ...known] : known));
  }

  return { room, events, problem, showEarlier: first > 1 ? () => void showEarlier() : undefined };
}
