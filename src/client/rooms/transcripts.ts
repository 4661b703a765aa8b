import { setTimeout as pause } from 'node:timers/promises';
import type { PostToRoom } from '../../domain/rooms/bodies';
import { roomFlow, type RoomTypes } from '../../domain/rooms/flow';
import { eventId } from '../../domain/rooms/ids';
import type { Receipt } from '../../domain/rooms/ledger';
import type { RoomEvent } from '../../domain/rooms/log';
import type { Named } from '../../domain/rooms/mentions';
import { memberOf } from '../../domain/rooms/settings';
import { view, type Room } from '../../domain/rooms/view';
import { isRefusal, notFound, ParleyError } from '../../domain/shared/errors';
import { addressOf } from '../../domain/shared/ids';
import { SETTLED_SIGNAL } from '../../domain/shared/commands';
import { resourceOf } from '../../domain/subagents/waits';
import { PAGE_BYTES, STREAM_PAGE_BYTES } from '../../domain/shared/pages';
import type { Database } from '../../store';
import type { CallOptions } from '../../domain/calls';
import type { Resources } from '../resources/resources';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import type { Watch } from '../../temporal/watch';

export interface Page {
  items: RoomEvent[];
  /** True if no event will follow these. */
  last: boolean;
}

const FOLLOW_PAGE = 50;
const RECONNECT_MS = 1000;
const GAP_MARK_S = 3;
const WRONG_DATABASE =
  'This database lacks events that the room has written. Give the API and the workers the same database.';

/** A room that has ended cannot mark what a restored database has lost of its log, so its readers do. */
function gapAtEnd({ id, last_seq: seq, created_at }: Room, after: number): RoomEvent {
  const [event_id, payload] = [eventId(id, 'gap', seq), { from_seq: after + 1 }];
  return { seq, event_id, kind: 'room.gap', actor: { kind: 'room', id }, payload, created_at };
}

/**
 * Reads rooms' logs from the database. To wait for more events, all of a room's readers share one watch on Temporal.
 */
export class Transcripts {
  /** Reads under way. The readers that one event wakes all want the same rows. */
  private readonly reading = new Map<string, Promise<RoomEvent[]>>();
  private closed = false;
  /** The room that was last woken, and its `last_seq` then. */
  private woken?: string;

  constructor(
    private readonly resources: Resources<RoomTypes>,
    private readonly database: Database,
  ) {
    resources.context.onClose(() => void (this.closed = true));
  }

  /** A room whose workflow Temporal no longer has. */
  async archived(id: string, options: CallOptions): Promise<Room> {
    this.requireAccess(id, options);
    const room = this.database.configured && (await this.database.use((store) => store.room(id)));
    if (!room) throw notFound('room');
    return roomFlow.interrupted(view(room));
  }

  /** The member whose turn waits for this question or action. */
  async askerOf(id: string, resourceId: string): Promise<Named | undefined> {
    const room = await this.database.use((store) => store.room(id));
    const wait = room?.waits?.find((each) => resourceOf(each) === resourceId);
    return room && wait && memberOf(room.settings, wait.memberId);
  }

  /** Whether a post repeats its author's last message in a thread where an action may be waiting. */
  echoes(id: string, threadId: string, { text, by }: PostToRoom, options: CallOptions): Promise<boolean> {
    this.requireAccess(id, options);
    return this.database.use(async (store) => {
      const { waits = [], lastSeq = 0 } = (await store.room(id)) ?? {};
      const here = waits.filter((wait) => wait.threadId === threadId && !wait.withdrawn);
      if (!here.some((wait) => resourceOf(wait)?.startsWith('act') ?? true)) return false;
      const messages = await store.messages(id, { threadId, throughSeq: lastSeq, limit: FOLLOW_PAGE });
      return messages.findLast(({ kind, actor }) => kind === 'message.user' && actor.id === by)?.payload.text === text;
    });
  }

  async receipt(id: string, key: string): Promise<Receipt | undefined> {
    return this.database.configured ? (await this.database.use((store) => store.receipts(id, [key])))[0] : undefined;
  }

  /** The events after `after`. If there are none, waits up to `waitS` for one. */
  async page(id: string, after: number, limit: number, options: CallOptions, maxBytes = PAGE_BYTES): Promise<Page> {
    this.requireAccess(id, options);
    const items = await this.database.use((store) => store.events(id, after, limit, maxBytes));
    return items.length > 0 ? { items, last: false } : this.awaitPage(id, after, limit, options, maxBytes);
  }

  /**
   * Yields pages from `after` until the room or the client closes. It waits out an outage of Temporal or the database.
   */
  async *follow(id: string, after: number, options: CallOptions): AsyncGenerator<RoomEvent[]> {
    this.requireAccess(id, options);
    this.database.require();
    const waiting = { ...options, waitS: Infinity };
    for (let caughtUp = false; !this.closed;) {
      try {
        const next: Promise<Page> = caughtUp
          ? this.awaitPage(id, after, FOLLOW_PAGE, waiting, STREAM_PAGE_BYTES)
          : this.page(id, after, FOLLOW_PAGE, waiting, STREAM_PAGE_BYTES);
        const { items, last } = await next;
        if (items.length > 0) yield items;
        if (last) return;
        after = items.at(-1)?.seq ?? after;
        caughtUp = items.length < FOLLOW_PAGE;
      } catch (error) {
        if (!isRefusal(error, 'unavailable')) throw error;
        await pause(RECONNECT_MS, undefined, { signal: options.signal });
      }
    }
  }

  private async awaitPage(
    id: string,
    after: number,
    limit: number,
    options: CallOptions,
    maxBytes: number,
  ): Promise<Page> {
    const { waitS = 0, signal } = options;
    const wait = async (watch: Watch<RoomTypes>): Promise<{ room: Room; over: boolean }> => {
      await watch.until(({ last_seq }) => last_seq > after, waitS, signal);
      return { room: watch.resource, over: watch.closed };
    };
    const watched = this.resources.watch(id, options, wait, { onlyWaits: waitS > 0 });
    const { room, over } = await watched.catch(async (error: unknown) => {
      if (!isRefusal(error, 'not_found')) throw error;
      return { room: await this.archived(id, options), over: true };
    });
    if (this.closed || (room.last_seq <= after && !over)) return { items: [], last: false };
    const items = await this.sharedRead(id, after, limit, maxBytes, room.last_seq);
    const atEnd = items.length < limit && (items.at(-1)?.seq ?? after) >= room.last_seq;
    if (items.length > 0 || atEnd) return { items, last: over && atEnd };
    if (over) return { items: [gapAtEnd(room, after)], last: true };

    await this.awaitGapMark(room, options);
    const marked = await this.database.use((store) => store.events(id, after, limit, maxBytes));
    if (marked.length === 0) throw new ParleyError({ code: 'unavailable', message: WRONG_DATABASE });
    return { items: marked, last: false };
  }

  /** A room notices a restored database when it next writes. So it is woken, with news of nothing that it waits for. */
  private awaitGapMark({ id, workflow_id, last_seq }: Room, options: CallOptions): Promise<void> {
    const { temporal } = this.resources.context;
    const key = `${id} ${last_seq}`;
    const wake = (): Promise<void> => temporal.workflow.getHandle(workflow_id).signal(SETTLED_SIGNAL, id);
    return this.resources.watch(id, options, async (watch) => {
      if (this.woken !== key) await rpc(temporal, wake, IF_MISSING);
      this.woken = key;
      await watch.until((room) => room.last_seq > last_seq, GAP_MARK_S, options.signal);
    });
  }

  /**
   * `known`, the room's last `seq`, is in the key so that no reader joins a read that began before the event that woke
   * it.
   */
  private sharedRead(id: string, after: number, limit: number, maxBytes: number, known: number): Promise<RoomEvent[]> {
    const key = [id, after, limit, maxBytes, known].join();
    const read =
      this.reading.get(key) ??
      this.database.use((store) => store.events(id, after, limit, maxBytes)).finally(() => this.reading.delete(key));
    this.reading.set(key, read);
    return read;
  }

  private requireAccess(id: string, { scope }: CallOptions): void {
    const plausible = typeof id === 'string' && addressOf(roomFlow, id);
    if (!plausible || (scope && !scope.ids.includes(id))) throw notFound('room');
  }
}
