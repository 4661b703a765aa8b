import { sql } from 'kysely';
import { COUNTED, DEPENDENTS, inChunks, lockJournal, recount, ROWS_AT_ONCE } from './tables';
import type { Db } from '../store';
import { INDEXING, type ResourceRow } from '../store/journal-tables';
import type { Entry } from './entries';
import type { Storage } from './storage';

const ENTRIES_AT_ONCE = 100;

/** Most changes leave a row's text as it was, and so need not be indexed. */
const INDEXING_AFTER_WRITE = sql<number>`case
  when parley_journal_resources.indexing = ${sql.lit(INDEXING.done)} and parley_journal_resources.search = excluded.search
  then ${sql.lit(INDEXING.done)} else excluded.indexing end`;

interface QueuedEntry {
  entry: Entry;
  resolve(written: boolean): void;
  reject(error: unknown): void;
}

/** Keeps a resource whose workflow id has been used again, under an id of its own, so that the audit still has it. */
async function keepUnderOwnId(
  transaction: Db,
  { id, first_run_id }: Pick<ResourceRow, 'id' | 'first_run_id'>,
): Promise<void> {
  const ownId = `${id}.${first_run_id}`;
  await transaction
    .updateTable('parley_journal_resources')
    .set({ id: ownId, check_at: null })
    .where('id', '=', id)
    .execute();
  for (const table of DEPENDENTS) {
    await transaction.updateTable(table).set({ resource_id: ownId }).where('resource_id', '=', id).execute();
  }
}

/** Writes the entries whose rows nobody has changed since they were read, and gives those. */
export async function writeEntries(transaction: Db, queue: string, entries: Entry[]): Promise<Entry[]> {
  // An entry whose row has changed leaves its positions unused. Readers expect gaps.
  const { seq, stamp } = await lockJournal(transaction, queue, entries.flatMap(({ events }) => events).length);
  const found = await transaction
    .selectFrom('parley_journal_resources')
    .select(['id', 'version', 'history_length', 'first_run_id', 'ended_seq', ...COUNTED])
    .where(
      'id',
      'in',
      entries.map(({ row }) => row.id),
    )
    .execute();
  const stored = new Map(found.map((row) => [row.id, row]));
  const winners = entries.filter(
    ({ row, replaces }, index) =>
      stored.get(row.id)?.version === replaces?.version &&
      stored.get(row.id)?.history_length === replaces?.history_length &&
      entries.findIndex((other) => other.row.id === row.id) === index,
  );
  if (winners.length === 0) return [];

  for (const { row } of winners) {
    const before = stored.get(row.id);
    if (!before || before.first_run_id === row.first_run_id) continue;
    await keepUnderOwnId(transaction, before);
    stored.delete(row.id);
  }
  const replaced = winners.flatMap(({ row }) => stored.get(row.id) ?? []);
  const rows = winners.map(({ row, replaces }) => {
    const ended_seq = row.ended_at === null ? null : (stored.get(row.id)?.ended_seq ?? seq);
    return { ...row, version: (replaces?.version ?? 0) + 1, ended_seq };
  });
  const columns = Object.keys(rows[0] ?? {}) as (keyof ResourceRow)[];
  await transaction
    .insertInto('parley_journal_resources')
    .values(rows)
    .onConflict((conflict) =>
      conflict.column('id').doUpdateSet((eb) => ({
        ...Object.fromEntries(columns.map((name) => [name, eb.ref(`excluded.${name}`)])),
        indexing: INDEXING_AFTER_WRITE,
      })),
    )
    .execute();
  await recount(transaction, replaced, rows);

  if (replaced.length > 0) {
    const ids = replaced.map(({ id }) => id);
    await transaction.deleteFrom('parley_journal_people').where('resource_id', 'in', ids).execute();
  }
  const people = winners.flatMap(({ row, people }) => people.map((person) => ({ ...person, resource_id: row.id })));
  for (const chunk of inChunks(people, ROWS_AT_ONCE)) {
    await transaction.insertInto('parley_journal_people').values(chunk).execute();
  }
  const events = winners.flatMap(({ events }) => events).map((event, n) => ({ ...event, queue, stamp, seq: seq + n }));
  for (const chunk of inChunks(events, ROWS_AT_ONCE)) {
    await transaction.insertInto('parley_journal_events').values(chunk).execute();
  }
  return winners;
}

/** Writes one transaction at a time. Entries that arrive meanwhile share the next. */
export class Writer {
  private readonly waiting: QueuedEntry[] = [];
  private writing?: Promise<void>;

  constructor(private readonly storage: Storage) {}

  /** False if the row has changed since the entry's version was read. */
  write(entry: Entry): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ entry, resolve, reject });
      this.writing ??= this.drain();
    });
  }

  async idle(): Promise<void> {
    await this.writing;
  }

  private async drain(): Promise<void> {
    await new Promise(setImmediate);
    while (this.waiting.length > 0) {
      const batch = this.waiting.splice(0, ENTRIES_AT_ONCE);
      const entries = batch.map(({ entry }) => entry);
      try {
        const written = await this.storage.transaction((db) => writeEntries(db, this.storage.queue, entries));
        for (const each of batch) each.resolve(written.includes(each.entry));
      } catch (error) {
        // The queued entries fail too, so that none pile up while the database is away.
        for (const each of [...batch, ...this.waiting.splice(0)]) each.reject(error);
      }
    }
    this.writing = undefined;
  }
}
