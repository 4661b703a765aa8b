import { setTimeout as pause } from 'node:timers/promises';
import { sql, type SelectQueryBuilder } from 'kysely';
import { hashed, storedText, termsOf } from '../domain/journal/words';
import type { Resource } from '../domain/shared/flow';
import { thatFit } from '../domain/shared/pages';
import { KIB } from '../domain/shared/text';
import type { Db } from '../store';
import { INDEXING } from '../store/journal-tables';
import type { Tables } from '../store/schema';
import { flowNamed } from '../temporal/flows';
import { nonEmpty } from './access';
import { decisionColumnsOf, listItemOf, searchTextOf } from './facts';
import type { Storage } from './storage';
import { COUNTED, lockJournal, recount } from './tables';

/*
 * The search index is written after the rows, in batches, so no request waits for it, and a resource that changes three
 * times between two sweeps is indexed once. A search also reads the rows that are yet to be indexed, so it never lags.
 */

/** A batch holds the journal's lock, so it is kept short. */
const BATCH = { rows: 100, search: 16 * KIB, resource: 512 * KIB };

/** The rows that the index does not have as they are now. */
export function backlogOf(
  db: Db,
  queue: string,
): SelectQueryBuilder<Tables, 'parley_journal_resources', { id: string }> {
  return db
    .selectFrom('parley_journal_resources')
    .select('id')
    .where('queue', '=', queue)
    .where('indexing', '<', sql.lit(INDEXING.done));
}

/** The newest rows in one state, as many as make a batch by the size of `column`. */
async function nextBatch(db: Db, queue: string, state: number, column: 'search' | 'resource'): Promise<string[]> {
  const rows = await backlogOf(db, queue)
    .select((eb) => eb.fn<number>('octet_length', [column]).as('bytes'))
    .where('indexing', '=', state)
    .orderBy('created_at', 'desc')
    .limit(BATCH.rows)
    .execute();
  return thatFit(rows, BATCH[column]).map(({ id }) => id);
}

/** False if there was nothing to index. */
async function indexBatch(storage: Storage): Promise<boolean> {
  const ids = await storage.query((db) => nextBatch(db, storage.queue, INDEXING.due, 'search'));
  if (ids.length === 0) return false;
  await storage.transaction(async (transaction) => {
    // Under the lock, no row changes and none is erased between the reading of its text and the writing of its terms.
    await lockJournal(transaction, storage.queue);
    const rows = await transaction
      .updateTable('parley_journal_resources')
      .set({ indexing: INDEXING.done })
      .where('id', 'in', ids)
      .where('indexing', '=', INDEXING.due)
      .returning(['id', 'flow', 'search'])
      .execute();
    if (rows.length === 0) return;
    const values = rows.map(({ id, flow, search }) => ({
      resource_id: id,
      terms: termsOf(search)
        .map((term) => hashed(flow, term))
        .join(' '),
    }));
    const indexed = rows.map(({ id }) => id);
    await transaction.deleteFrom('parley_journal_terms').where('resource_id', 'in', indexed).execute();
    await transaction.insertInto('parley_journal_terms').values(values).execute();
  });
  return true;
}

/** Gives rows of 0.2.0 the text and the decision that a row is now written with. False if none is left. */
async function updateBatch(storage: Storage): Promise<boolean> {
  const rows = await storage.query(async (db) =>
    db
      .selectFrom('parley_journal_resources')
      .select([...COUNTED, 'id', 'workflow_id', 'search', 'resource'])
      .where('id', 'in', nonEmpty(await nextBatch(db, storage.queue, INDEXING.outdated, 'resource')))
      .execute(),
  );
  if (rows.length === 0) return false;
  const updates = await Promise.all(
    rows.map(async (row) => {
      if (row.erased) return { row, changes: { indexing: INDEXING.done } };
      const resource = await storage.decode<Resource>(row.resource, row.workflow_id);
      const search = resource
        ? searchTextOf(listItemOf(flowNamed(row.flow), resource), resource, storage.codec.hides)
        : storedText([row.search]);
      return { row, changes: { indexing: INDEXING.due, search, ...(resource && decisionColumnsOf(resource)) } };
    }),
  );
  await storage.transaction(async (transaction) => {
    await lockJournal(transaction, storage.queue);
    const updated: typeof updates = [];
    for (const update of updates) {
      // Whatever has written the row since it was read has also brought it up to date.
      const { numUpdatedRows } = await transaction
        .updateTable('parley_journal_resources')
        .set(update.changes)
        .where((row) => row.and({ id: update.row.id, indexing: INDEXING.outdated }))
        .executeTakeFirstOrThrow();
      if (numUpdatedRows > 0) updated.push(update);
    }
    await recount(
      transaction,
      updated.map(({ row }) => row),
      updated.map(({ row, changes }) => ({ ...row, ...changes })),
    );
  });
  return true;
}

/** Indexes for at most one interval between sweeps. True if there is more to do. */
export async function indexBacklog(storage: Storage): Promise<boolean> {
  const deadline = performance.now() + storage.sweepMs;
  for (let began = performance.now(); began < deadline && !storage.closed; began = performance.now()) {
    if (!(await indexBatch(storage)) && !(await updateBatch(storage))) return false;
    // Other writers get their turn at the lock, and on SQLite this process's requests get theirs at the event loop.
    await pause((performance.now() - began) / 2);
  }
  return true;
}
