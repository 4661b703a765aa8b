import { setTimeout as pause } from 'node:timers/promises';
import type { Db } from '../store';
import { orNothing } from './access';
import type { Storage } from './storage';
import { headOf } from './tables';

/** Enough of an event to tell whether a reader wants it. It holds nothing that anybody wrote. */
export interface Heading {
  seq: number;
  type: string;
  resource_id: string;
  flow: string;
  code: string;
  session_id: string | null;
  /** The hashes of the names that may read the resource from any session. */
  readers: string[];
}

/** One small query, which works the same on SQLite, on PostgreSQL and behind a pooler. */
const POLL_MS = 80;
/** A long poll's caller soon asks again. */
const LINGER_MS = 2000;
const MAX_HEADINGS = 2000;

async function headingsIn(db: Db, queue: string, after: number, through: number): Promise<Heading[]> {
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
    .where('resource_id', 'in', orNothing([...new Set(events.map(({ resource_id }) => resource_id))]))
    .where('relation', '=', 'reader')
    .execute();
  const readersOf = (id: string): string[] => people.flatMap((row) => (row.resource_id === id ? row.person : []));
  return events.map((event) => ({ ...event, readers: readersOf(event.resource_id) }));
}

/** Follows the end of the feed for all of a process's readers, so that an idle reader costs no query of its own. */
export class FeedTail {
  /** The feed's last position. */
  head = 0;
  /** `headings` has every event after this position. */
  private floor = Infinity;
  private headings: Heading[] = [];
  private readonly waiters = new Set<(error?: Error) => void>();
  private wantedUntil = 0;
  private polling = false;
  private failed = false;
  private current?: Promise<void>;
  private queued?: Promise<void>;

  constructor(private readonly storage: Storage) {
    storage.closing.signal.addEventListener('abort', () => this.wake());
  }

  /** True while `head` is being kept up. */
  get isLive(): boolean {
    return this.polling && !this.failed;
  }

  /** The events after `seq`. Undefined if that is further back than is remembered. */
  since(seq: number): Heading[] | undefined {
    if (seq < this.floor) return undefined;
    return this.headings.slice(this.headings.findLastIndex((heading) => heading.seq <= seq) + 1);
  }

  /** Resolves once a look that began after this call has ended. Callers share that look. */
  refresh(): Promise<void> {
    if (!this.current) return (this.current = this.look().finally(() => (this.current = undefined)));
    const next = (): Promise<void> => {
      this.queued = undefined;
      return this.refresh();
    };
    return (this.queued ??= this.current.then(next, next));
  }

  /** Resolves when the feed has passed `seq`, `ms` have gone by or the client closes. Rejects if the database fails. */
  async waitPast(seq: number, ms: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (this.head > seq || this.storage.closed) return;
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

  private async poll(): Promise<void> {
    this.polling = true;
    for (;;) {
      await pause(POLL_MS, undefined, { ref: false });
      if (this.storage.closed || (this.waiters.size === 0 && Date.now() > this.wantedUntil)) break;
      await this.refresh().catch((error: Error) => this.wake(error));
    }
    this.polling = false;
  }

  private async look(): Promise<void> {
    const { queue } = this.storage;
    const { head, headings } = await this.storage
      .query(async (db) => {
        const head = await headOf(db, queue);
        if (head === this.head) return { head, headings: [] };
        const follows = this.polling && head > this.head && head - this.head <= MAX_HEADINGS;
        return { head, headings: follows ? await headingsIn(db, queue, this.head, head) : undefined };
      })
      .catch((error: unknown) => {
        this.failed = true;
        throw error;
      });
    const moved = head !== this.head;
    [this.head, this.failed] = [head, false];
    if (headings && this.floor <= head) this.headings.push(...headings);
    else [this.headings, this.floor] = [[], head];
    const forgotten = this.headings.splice(0, Math.max(this.headings.length - MAX_HEADINGS, 0));
    this.floor = forgotten.at(-1)?.seq ?? this.floor;
    if (moved) this.wake();
  }

  private wake(error?: Error): void {
    for (const waiter of [...this.waiters]) waiter(error);
  }
}
