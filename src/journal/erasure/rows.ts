import { inChunks } from '../../client/shared/parallel';
import type { CreateErasure } from '../../domain/journal/erasure';
import type { Db } from '../../store';
import type { Relation, ResourceRow } from '../../store/journal-tables';
import { inSessions, relatedTo } from '../access';
import { userKey } from '../facts';
import { deleteDependents, lockJournal, recount, ROWS_AT_ONCE } from '../tables';
import type { Run } from './runs';

const COLUMNS = [
  'id',
  'flow',
  'status',
  'session_id',
  'workflow_id',
  'first_run_id',
  'run_id',
  'check_at',
  'version',
] as const;
export type Held = Pick<ResourceRow, (typeof COLUMNS)[number]>;

/** What an erased row keeps is its ids, code, status and times. */
const BLANK = {
  erased: 1,
  session_id: null,
  digest: null,
  owed_by: null,
  owed_command: null,
  search: '',
  summary: '',
  resource: '',
};

/** The session's rows, or those to which the subject stands in one of `relations`. */
export function rowsOf(
  db: Db,
  queue: string,
  { subject, session_id }: CreateErasure,
  ...relations: Relation[]
): Promise<Held[]> {
  const ids =
    subject === undefined ? inSessions(db, [session_id ?? '']) : relatedTo(db, [userKey(subject)], ...relations);
  return db
    .selectFrom(ids.as('few'))
    .crossJoin('parley_journal_resources as r')
    .whereRef('r.id', '=', 'few.id')
    .where('r.queue', '=', queue)
    .select(COLUMNS.map((column) => `r.${column}` as const))
    .orderBy('r.created_at')
    .execute();
}

export async function noteRuns(db: Db, erasure_id: string, runs: Run[]): Promise<void> {
  for (const chunk of inChunks(runs, ROWS_AT_ONCE)) {
    await db
      .insertInto('parley_erasure_runs')
      .values(chunk.map(({ workflowId, runId }) => ({ erasure_id, workflow_id: workflowId, run_id: runId })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/**
 * Blanks the rows that have not changed since they were read. Their runs are noted in the same transaction, because
 * nothing else could lead to them afterwards.
 */
export async function blankRows(
  transaction: Db,
  queue: string,
  erasureId: string,
  held: { row: Held; runs: Run[] }[],
): Promise<void> {
  await lockJournal(transaction, queue);
  for (const { row, runs } of held) {
    const blanked = await transaction
      .updateTable('parley_journal_resources')
      .set({ ...BLANK, version: row.version + 1 })
      .where('id', '=', row.id)
      .where('version', '=', row.version)
      .returning(['queue', 'flow', 'status', 'code'])
      .executeTakeFirst();
    if (!blanked) continue;
    await recount(transaction, [{ ...blanked, erased: 0 }], []);
    await deleteDependents(transaction, [row.id]);
    await transaction.deleteFrom('parley_agent_states').where('owner_id', '=', row.id).execute();
    await noteRuns(transaction, erasureId, runs);
  }
}
