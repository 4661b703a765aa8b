import { FLOWS } from '../temporal/flows';
import type { Storage } from './storage';
import { COUNTED, deleteDependents, lockJournal, recount, ROWS_AT_ONCE } from './tables';

/** Keeps a sweep short. The next sweep drops the rest. */
const BATCHES_PER_SWEEP = 10;

/** Drops the resources that ended more than `journalDays` ago. An erased one stays, to keep its key refused. */
export async function dropExpired(storage: Storage): Promise<void> {
  if (!Number.isFinite(storage.keptSince)) return;
  const before = Math.round(storage.keptSince);
  for (let batches = 0; batches < BATCHES_PER_SWEEP; batches++) {
    const dropped = await storage.transaction(async (transaction) => {
      await lockJournal(transaction, storage.queue);
      // An erasure puts back the dropped rows that it needs.
      const running = transaction.selectFrom('parley_erasures').select('id').where('due_at', 'is not', null);
      if (await running.where('queue', '=', storage.queue).executeTakeFirst()) return 0;
      const expired = transaction
        .selectFrom('parley_journal_resources')
        .select('id')
        .where('queue', '=', storage.queue)
        .where(
          'flow',
          'in',
          FLOWS.map(({ name }) => name),
        )
        .where('status', 'in', [...new Set(FLOWS.flatMap(({ statuses }) => statuses))])
        .where('ended_at', '<', before)
        .where('check_at', 'is', null)
        .where('erased', '=', 0)
        .limit(ROWS_AT_ONCE);
      const rows = await transaction
        .deleteFrom('parley_journal_resources')
        .where('id', 'in', expired)
        .returning(['id', ...COUNTED])
        .execute();
      if (rows.length > 0)
        await deleteDependents(
          transaction,
          rows.map(({ id }) => id),
        );
      await recount(transaction, rows, []);
      return rows.length;
    });
    if (dropped < ROWS_AT_ONCE) return;
  }
}
