import type { Db } from '../store';
import type { ResourceRow } from '../store/journal-tables';
import { FEED_START, type FeedPosition } from './cursors';

/* What every transaction that changes the journal's rows must do. */

/** Rows in one statement: well inside both databases' limits on parameters. */
export const ROWS_AT_ONCE = 500;

/**
 * Locks the deployment's journal until the transaction ends, and gives the first of `count` new positions in the feed.
 * So positions rise in the order of commits, and a reader never sees one before an earlier one.
 */
export async function lockJournal(transaction: Db, queue: string, count = 0): Promise<FeedPosition> {
  const now = count > 0 ? Date.now() : 0;
  const { last_seq, stamp } = await transaction
    .insertInto('parley_journal_heads')
    .values({ queue, last_seq: count, stamp: now })
    .onConflict((conflict) =>
      conflict.column('queue').doUpdateSet((eb) => {
        const next = eb('parley_journal_heads.stamp', '+', Math.min(count, 1));
        return {
          last_seq: eb('parley_journal_heads.last_seq', '+', count),
          stamp: eb.case().when('parley_journal_heads.stamp', '<', now).then(eb.ref('excluded.stamp')).else(next).end(),
        };
      }),
    )
    .returning(['last_seq', 'stamp'])
    .executeTakeFirstOrThrow();
  return { seq: last_seq - count + 1, stamp };
}

export async function headOf(db: Db, queue: string): Promise<FeedPosition> {
  const heads = db.selectFrom('parley_journal_heads').select(['last_seq as seq', 'stamp']).where('queue', '=', queue);
  return (await heads.executeTakeFirst()) ?? FEED_START;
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

export function inChunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}
