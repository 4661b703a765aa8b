import { sql } from 'kysely';
import type { Db } from '../store';
import { SLOT_MS, type ResourceRow } from '../store/journal-tables';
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

export const COUNTED = ['queue', 'flow', 'status', 'code', 'erased', 'created_at', 'decision'] as const;
type Counted = Pick<ResourceRow, (typeof COUNTED)[number]>;

/** Adds each step to the `total` of the row with its key. */
async function addUp(
  transaction: Db,
  table: 'parley_journal_counts' | 'parley_journal_tallies',
  steps: [key: Record<string, string | number>, step: number][],
): Promise<void> {
  const totals = new Map<string, Record<string, string | number> & { total: number }>();
  for (const [key, step] of steps) {
    const name = JSON.stringify(key);
    totals.set(name, { ...key, total: (totals.get(name)?.total ?? 0) + step });
  }
  const values = [...totals.values()].filter(({ total }) => total !== 0);
  for (const chunk of inChunks(values, ROWS_AT_ONCE)) {
    await transaction
      .insertInto(table)
      .values(chunk as never)
      .onConflict((conflict) =>
        conflict
          .columns(Object.keys(steps[0]?.[0] ?? {}) as never)
          .doUpdateSet({ total: sql`${sql.table(table)}.total + excluded.total` }),
      )
      .execute();
  }
}

/** Erased rows are in no list, and so in no count. */
export async function recount(transaction: Db, removed: Counted[], added: Counted[]): Promise<void> {
  const steps = [...removed.map((row) => ({ ...row, step: -1 })), ...added.map((row) => ({ ...row, step: 1 }))].filter(
    ({ erased }) => !erased,
  );
  await addUp(
    transaction,
    'parley_journal_counts',
    steps.map(({ queue, flow, status, code, step }) => [{ queue, flow, status, code }, step]),
  );
  await addUp(
    transaction,
    'parley_journal_tallies',
    steps
      .filter(({ flow }) => flow === 'action')
      .map(({ queue, created_at, code, status, decision, step }) => [
        { queue, slot: created_at - (created_at % SLOT_MS), code, status, decision },
        step,
      ]),
  );
}

/** The tables whose rows belong to one resource each. */
export const DEPENDENTS = ['parley_journal_events', 'parley_journal_people', 'parley_journal_terms'] as const;

/** Deletes what other tables hold of these resources. */
export async function deleteDependents(transaction: Db, ids: string[]): Promise<void> {
  for (const table of DEPENDENTS) await transaction.deleteFrom(table).where('resource_id', 'in', ids).execute();
}

export function inChunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}
