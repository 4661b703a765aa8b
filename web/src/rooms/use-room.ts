import { useState } from 'preact/hooks';
import { useChanges } from '../../../src/sdk/react/live/context';
import { settle, isTemporary, type Problem } from '../../../src/sdk/react/live/problems';
import { pause, RETRY_MS, useTask, whileVisible } from '../../../src/sdk/react/live/tasks';
import { parley } from '../api/client';
import type { Room, RoomDraft, RoomEvent } from '../api/types';
import { threadsOf } from './threads';

/** A log has no bound, so it is read from this many events before its end, and further back as needed. */
const WINDOW = 500;
/** How many windows are read, at most, in search of a discussion that has not ended. */
const MAX_WINDOWS = 20;
/** A hidden tab holds no connection. It catches up as soon as it is shown. */
const HIDDEN_MS = 60_000;

export interface LiveRoom {
  room?: Room;
  /** An unbroken stretch of the log, up to its end. */
  events: RoomEvent[];
  /** The text so far of each reply that is being written, by task id. */
  drafts: Map<string, RoomDraft>;
  problem?: Problem;
  /** Absent once the log is there from its beginning. */
  showEarlier?: () => void;
}

/** The window of events that ends at `lastSeq`. */
async function readWindow(id: string, lastSeq: number, signal?: AbortSignal): Promise<RoomEvent[]> {
  const events: RoomEvent[] = [];
  // A page of long messages may be shorter than was asked for.
  for (let after = Math.max(0, lastSeq - WINDOW); after < lastSeq;) {
    const { items } = await parley.rooms.events(id, { after, limit: lastSeq - after }, { signal });
    events.push(...items);
    after = items.at(-1)?.seq ?? lastSeq;
  }
  return events;
}

/** The room, and the end of its log back to the oldest discussion that is still open, whose turn may need a person. */
async function openRoom(id: string, signal: AbortSignal): Promise<{ room: Room; events: RoomEvent[] }> {
  const room = await parley.rooms.get(id, { signal });
  let events = await readWindow(id, room.last_seq, signal);
  for (let windows = 1; windows < MAX_WINDOWS; windows++) {
    const before = (events[0]?.seq ?? 1) - 1;
    const found = threadsOf(events).reduce((count, { open }) => count + open.size, 0);
    if (before === 0 || found >= room.open_discussions) break;
    events = [...(await readWindow(id, before, signal)), ...events];
  }
  return { room, events };
}

/** Follows one room, and after any break goes on from the last event that it has. `id` must not change. */
export function useRoom(id: string): LiveRoom {
  const [room, setRoom] = useState<Room>();
  const [events, setEvents] = useState<RoomEvent[]>([]);
  const [drafts, setDrafts] = useState(new Map<string, RoomDraft>());
  const [problem, setProblem] = useState<Problem>();

  function applyEvent(event: RoomEvent): void {
    setEvents((known) => [...known, event]);
    if (event.kind === 'room.updated') setRoom((old) => old && { ...old, ...event.payload });
    if (event.kind === 'turn.started' || event.kind === 'turn.resumed' || !('task_id' in event.payload)) return;
    const { task_id } = event.payload;
    setDrafts((known) => new Map([...known].filter(([task]) => task !== task_id)));
  }

  useTask(async (signal) => {
    let opened = await settle(openRoom(id, signal));
    while (!opened.ok) {
      if (signal.aborted) return;
      if (!isTemporary(opened.problem)) return setProblem(opened.problem);
      await pause(RETRY_MS, signal);
      opened = await settle(openRoom(id, signal));
    }
    setRoom(opened.body.room);
    setEvents(opened.body.events);

    let after = opened.body.room.last_seq;
    let ended = false;
    const applyDraft = (draft: RoomDraft): void => setDrafts((known) => new Map(known).set(draft.task_id, draft));
    /** Returns when the room closes. */
    async function follow(visible: AbortSignal): Promise<void> {
      for await (const event of parley.rooms.followWithDrafts(id, { after }, { signal: visible })) {
        if (event.kind === 'draft') {
          applyDraft(event.payload);
          continue;
        }
        after = event.seq;
        applyEvent(event);
      }
    }
    while (!signal.aborted && !ended) {
      await whileVisible(signal, async (visible) => {
        const reply = await settle(follow(visible));
        ended = reply.ok || !isTemporary(reply.problem);
        if (ended && !reply.ok) setProblem(reply.problem);
      });
      await pause(document.hidden ? HIDDEN_MS : RETRY_MS, signal);
    }
  }, []);

  const first = events[0]?.seq ?? 1;
  // An erasure blanks messages where they stand, which the room's own stream does not report.
  const [erasures, setErasures] = useState(0);
  useChanges(({ kind }) => kind === 'erased' && setErasures((count) => count + 1));
  useTask(
    async (signal) => {
      for (let last = erasures > 0 ? (events.at(-1)?.seq ?? 0) : 0; last >= first && !signal.aborted;) {
        const reply = await settle(readWindow(id, last, signal));
        if (!reply.ok) {
          await pause(RETRY_MS, signal);
          continue;
        }
        const bySeq = new Map(reply.body.map((event) => [event.seq, event]));
        setEvents((known) => known.map((event) => bySeq.get(event.seq) ?? event));
        last -= WINDOW;
      }
    },
    [erasures],
  );

  async function showEarlier(): Promise<void> {
    const earlier = await settle(readWindow(id, first - 1));
    if (earlier.ok) setEvents((known) => (known[0]?.seq === first ? [...earlier.body, ...known] : known));
  }

  return { room, events, drafts, problem, showEarlier: first > 1 ? () => void showEarlier() : undefined };
}
