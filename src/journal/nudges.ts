import { sql } from 'kysely';
import type { Storage } from './storage';
import { inChunks, ROWS_AT_ONCE } from './tables';

/** Outlasts the task of a worker that has died, during which Temporal keeps a command out of the history. */
const LASTS_MS = 12_000;
const READ_EVERY_MS = 1000;

/**
 * The feed has only what workers have recorded, whereas a stored command can settle a resource before any has run. So
 * a process that sees no worker judge such a command nudges the others, whose parked waiters then read the history.
 */
export class Nudges {
  constructor(private readonly storage: Storage) {}

  /** Never throws: a waiter that misses a nudge still gets its turn to look. */
  async send(ids: string[]): Promise<void> {
    if (ids.length === 0 || this.storage.closed) return;
    const { queue, clock } = this.storage;
    const write = this.storage.query(async (db) => {
      await db.deleteFrom('parley_journal_nudges').where('queue', '=', queue).where('ends_at', '<', clock).execute();
      for (const chunk of inChunks(ids, ROWS_AT_ONCE)) {
        const rows = chunk.map((resource_id) => ({ queue, resource_id, ends_at: sql<number>`${clock} + ${LASTS_MS}` }));
        await db.insertInto('parley_journal_nudges').values(rows).execute();
      }
    });
    await this.storage.ifAvailable(write);
  }

  /** Yields `changes`, and among them the resource of each nudge, once as it begins and once as it ends. */
  async *among(changes: AsyncIterable<string[] | undefined>): AsyncGenerator<string[] | undefined> {
    let [known, readAt] = [new Map<string, string>(), -Infinity];
    for await (const ids of changes) {
      yield ids;
      if (performance.now() - readAt < READ_EVERY_MS) continue;
      const [before, now] = [known, await this.current()];
      [known, readAt] = [now, performance.now()];
      yield [...before, ...now].flatMap(([key, id]) => (before.has(key) === now.has(key) ? [] : id));
    }
  }

  private async current(): Promise<Map<string, string>> {
    const { queue, clock } = this.storage;
    const rows = await this.storage.query((db) =>
      db
        .selectFrom('parley_journal_nudges')
        .selectAll()
        .where('queue', '=', queue)
        .where('ends_at', '>', clock)
        .execute(),
    );
    return new Map(rows.map(({ resource_id, ends_at }) => [`${resource_id} ${ends_at}`, resource_id]));
  }
}
