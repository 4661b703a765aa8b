import { inChunks } from '../client/shared/parallel';
import type { Db } from '../store';
import type { ResourceRow } from '../store/journal-tables';

/* What every transaction that changes the journal's rows must do. */

/** Rows in one statement: well inside both databases' limits on parameters. */
export const ROWS_AT_ONCE = 500;

/**
 * Locks the deployment's journal until the transaction ends, and gives the first of `count` new positions in the feed.
 * So positions rise in the order of commits, and a reader never sees one before an earlier one.
 */
export async function lockJournal(transaction: Db, queue: string, count = 0): Promise<number> {
  const { last_seq } = await transaction
    .insertInto('parley_journal_heads')
    .values({ queue, last_seq: count })
    .onConflict((conflict) =>
      conflict.column('queue').doUpdateSet((eb) => ({ last_seq: eb('parley_journal_heads.last_seq', '+', count) })),
    )
    .returning('last_seq')
    .executeTakeFirstOrThrow();
  return last_seq - count + 1;
}

export async function headOf(db: Db, queue: string): Promise<number> {
  const heads = db.selectFrom('parley_journal_heads').select('last_seq').where('queue', '=', queue);
  return (await heads.executeTakeFirst())?.last_seq ?? 0;
}

export type Counted = Pick<ResourceRow, 'queue' | 'flow' | 'status' | 'code' | 'erased'>;

/** Erased rows are in no list, and so in no count. */
export async function recount(transaction: Db, removed: Counted[], added: Counted[]): Promise<void> {
  const changes = new Map<string, Omit<Counted, 'erased'> & { total: number }>();
  const count = ({ queue, flow, status, code, erased }: Counted, step: number): void => {
    const key = JSON.stringify([queue, flow, status, code]);
    if (!erased) changes.set(key, { queue, flow, status, code, total: (changes.get(key)?.total ?? 0) + step });
  };
  for (const row of removed) count(row, -1);
  for (const row of added) count(row, 1);
  const values = [...changes.values()].filter(({ total }) => total !== 0);
  for (const chunk of inChunks(values, ROWS_AT_ONCE)) {
    await transaction
      .insertInto('parley_journal_counts')
      .values(chunk)
      .onConflict((conflict) =>
        conflict
          .columns(['queue', 'flow', 'status', 'code'])
          .doUpdateSet((eb) => ({ total: eb('parley_journal_counts.total', '+', eb.ref('excluded.total')) })),
      )
      .execute();
  }
}

/** Deletes what other tables hold of these resources. */
export async function deleteDependents(transaction: Db, ids: string[]): Promise<void> {
  await transaction.deleteFrom('parley_journal_events').where('resource_id', 'in', ids).execute();
  await transaction.deleteFrom('parley_journal_people').where('resource_id', 'in', ids).execute();
}
