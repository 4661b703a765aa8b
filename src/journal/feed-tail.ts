import { setTimeout as pause } from 'node:timers/promises';
import { cursorLost } from '../domain/shared/errors';
import type { Db } from '../store';
import { nonEmpty } from './access';
import { cursorOf, FEED_START, isInFeed, type FeedPosition } from './cursors';
import type { Storage } from './storage';
import { headOf } from './tables';

/** Enough of an event to tell whether a reader wants it. It holds nothing that anybody wrote. */
export interface EventHeader {
  seq: number;
  type: string;
  resource_id: string;
  flow: string;
  code: string;
  session_id: string | null;
  /** The hashes of the names that may read the resource from any session. */
  readers: string[];
}

/** Polling costs one small query, and unlike LISTEN it also works on SQLite and behind a pooler. */
const POLL_MS = 80;
/** Polling goes on this long after the last reader has left, because a long poll's caller soon asks again. */
const LINGER_MS = 2000;
const MAX_HEADERS = 2000;
const RECENT_ENDS = 100;

async function headersIn(db: Db, queue: string, after: number, through: number): Promise<EventHeader[]> {
  const events = await db
    .selectFrom('parley_journal_events as e')
    .crossJoin('parley_journal_resources as r')
    .whereRef('r.id', '=', 'e.resource_id')
    .select(['e.seq', 'e.type', 'e.resource_id', 'r.flow', 'r.code', 'r.session_id'])
    .where('e.queue', '=', queue)
    .where('e.seq', '>', after)
    .where('e.seq', '<=', through)
    .orderBy('e.seq')
    .execute();
  const people = await db
    .selectFrom('parley_journal_people')
    .select(['resource_id', 'person'])
    .where('resource_id', 'in', nonEmpty([...new Set(events.map(({ resource_id }) => resource_id))]))
    .where('relation', '=', 'reader')
    .execute();
  const readersOf = (id: string): string[] => people.flatMap((row) => (row.resource_id === id ? row.person : []));
  return events.map((event) => ({ ...event, readers: readersOf(event.resource_id) }));
}

/** Follows the end of the feed for all of a process's readers, so that an idle reader costs no query of its own. */
export class FeedTail {
  /** The feed's last position. */
  end = FEED_START;
  /** The latest cursors that `end` has had. Most readers are at one of them, and so need no query to be checked. */
  private recentEnds: string[] = [];
  /** `headers` has every event after this position. */
  private knownAfter = Infinity;
  private headers: EventHeader[] = [];
  private readonly waiters = new Set<(error?: Error) => void>();
  private wantedUntil = 0;
  private polling = false;
  private failed = false;
  private current?: Promise<void>;
  private queued?: Promise<void>;

  constructor(private readonly storage: Storage) {
    storage.closing.signal.addEventListener('abort', () => this.wake());
  }

  /** True while polling keeps `end` fresh. */
  get isLive(): boolean {
    return this.polling && !this.failed;
  }

  /** Throws if `position` is of events that the database has lost. Otherwise gives the end of the feed that it is in. */
  async endAfter(position: FeedPosition): Promise<FeedPosition> {
    const { storage, end } = this;
    if (position.seq === 0 || this.recentEnds.includes(cursorOf(position))) return end;
    if (await storage.query((db) => isInFeed(db, storage.queue, position, end))) return end;
    throw cursorLost();
  }

  /** The events after `seq`. Undefined if that is further back than is remembered. */
  since(seq: number): EventHeader[] | undefined {
    if (seq < this.knownAfter) return undefined;
    return this.headers.slice(this.headers.findLastIndex((header) => header.seq <= seq) + 1);
  }

  /** Resolves once `end` is at least as fresh as this call. Concurrent callers share one query. */
  refresh(): Promise<void> {
    if (!this.current) return (this.current = this.readHead().finally(() => (this.current = undefined)));
    const next = (): Promise<void> => {
      this.queued = undefined;
      return this.refresh();
    };
    return (this.queued ??= this.current.then(next, next));
  }

  /** Resolves when the feed has passed `seq`, `ms` have gone by or the client closes. Rejects if the database fails. */
  async waitPast(seq: number, ms: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (this.end.seq !== seq || this.storage.closed) return;
    await new Promise<void>((resolve, reject) => {
      const done = (error?: Error): void => {
        clearTimeout(timer);
        this.waiters.delete(done);
        signal?.removeEventListener('abort', onAbort);
        this.wantedUntil = Date.now() + LINGER_MS;
        if (error) reject(error);
        else resolve();
      };
      const onAbort = (): void => done();
      const timer = setTimeout(done, ms);
      this.waiters.add(done);
      signal?.addEventListener('abort', onAbort);
      if (!this.polling) void this.poll();
    });
    signal?.throwIfAborted();
  }

  /** Yields the ids of resources as they get events, and undefined where some may have been missed, as at the start. */
  async *changes(signal: AbortSignal): AsyncGenerator<string[] | undefined> {
    await this.refresh();
    for (let headers: EventHeader[] | undefined; !this.storage.closed;) {
      const { seq } = this.end;
      yield headers?.map(({ resource_id }) => resource_id);
      await this.waitPast(seq, LINGER_MS, signal);
      headers = this.since(seq);
    }
  }

  private async poll(): Promise<void> {
    this.polling = true;
    for (;;) {
      await pause(POLL_MS, undefined, { ref: false });
      if (this.storage.closed || (this.waiters.size === 0 && Date.now() > this.wantedUntil)) break;
      await this.refresh().catch((error: Error) => this.wake(error));
    }
    this.polling = false;
  }

  private async readHead(): Promise<void> {
    const { queue } = this.storage;
    const { end, headers, wasRestored } = await this.storage
      .query(async (db) => {
        const end = await headOf(db, queue);
        if (cursorOf(end) === cursorOf(this.end)) return { end, headers: [] };
        // A reader's cursor must never name a position that a power cut could give to another event.
        await this.storage.database.flush();
        const wasRestored = !(await isInFeed(db, queue, this.end, end));
        const isKeepingUp = this.polling && !wasRestored && end.seq - this.end.seq <= MAX_HEADERS;
        return {
          end,
          wasRestored,
          headers: isKeepingUp ? await headersIn(db, queue, this.end.seq, end.seq) : undefined,
        };
      })
      .catch((error: unknown) => {
        this.failed = true;
        throw error;
      });
    const moved = cursorOf(end) !== cursorOf(this.end);
    [this.end, this.failed] = [end, false];
    if (moved) this.recentEnds = [cursorOf(end), ...this.recentEnds.slice(0, wasRestored ? 0 : RECENT_ENDS)];
    if (headers && this.knownAfter <= end.seq) this.headers.push(...headers);
    else [this.headers, this.knownAfter] = [[], end.seq];
    const forgotten = this.headers.splice(0, Math.max(this.headers.length - MAX_HEADERS, 0));
    this.knownAfter = forgotten.at(-1)?.seq ?? this.knownAfter;
    if (moved) this.wake();
  }

  private wake(error?: Error): void {
    for (const waiter of [...this.waiters]) waiter(error);
  }
}
