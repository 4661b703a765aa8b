import { inChunks } from '../../client/shared/parallel';
import type { Kept } from '../../domain/journal/erasure';
import type { Db } from '../../store';
import type { Relation, ResourceRow } from '../../store/journal-tables';
import { nonEmpty, relatedTo, type IdQuery } from '../access';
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
export type ErasableRow = Pick<ResourceRow, (typeof COLUMNS)[number]>;

/** An erased row keeps only its ids, code, status and times. */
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

/** The rows with these ids, oldest first. */
export function rowsWithIds(db: Db, queue: string, ids: IdQuery, flow?: string): Promise<ErasableRow[]> {
  return db
    .selectFrom(ids.as('ids'))
    .crossJoin('parley_journal_resources as r')
    .whereRef('r.id', '=', 'ids.id')
    .where('r.queue', '=', queue)
    .$if(flow !== undefined, (query) => query.where('r.flow', '=', flow ?? ''))
    .select(COLUMNS.map((column) => `r.${column}` as const))
    .orderBy('r.created_at')
    .execute();
}

/** The rows to which the subject has one of `relations`. */
export function rowsOf(db: Db, queue: string, subject: string, ...relations: Relation[]): Promise<ErasableRow[]> {
  return rowsWithIds(db, queue, relatedTo(db, [userKey(subject)], ...relations));
}

/** Those of `ids` that name rooms. A room's questions and actions have its id for their session. */
export async function roomsAmong(db: Db, ids: string[]): Promise<string[]> {
  const rooms = await db.selectFrom('parley_rooms').select('room_id').where('room_id', 'in', nonEmpty(ids)).execute();
  return rooms.map(({ room_id }) => room_id);
}

/** True if one of these session cancels has yet to reach a resource that it covers. */
export async function isCancelUnderWay(db: Db, sessionIds: string[], cancelIds: string[]): Promise<boolean> {
  const waiting = await db
    .selectFrom('parley_journal_resources')
    .select('id')
    .where('session_id', 'in', nonEmpty(sessionIds))
    .where('owed_by', 'in', nonEmpty(cancelIds))
    .where('status', 'in', ['pending', 'preparing', 'awaiting_confirmation'])
    .limit(1)
    .execute();
  return waiting.length > 0;
}

/**
 * Adds to an erasure's `kept`. This cannot wait for the end, since what leads to a kept resource may be erased next.
 * A resource is named only once, with the first of its reasons.
 */
export async function addKept(db: Db, erasureId: string, added: Kept[]): Promise<void> {
  const row = await db
    .selectFrom('parley_erasures')
    .select('kept')
    .where('id', '=', erasureId)
    .executeTakeFirstOrThrow();
  const byId = new Map((JSON.parse(row.kept) as Kept[]).map((each) => [each.id, each]));
  const before = byId.size;
  for (const each of added) if (!byId.has(each.id)) byId.set(each.id, each);
  if (byId.size === before) return;
  const kept = JSON.stringify([...byId.values()]);
  await db.updateTable('parley_erasures').set({ kept }).where('id', '=', erasureId).execute();
}

/** Stores the runs that an erasure must delete from Temporal. */
export async function queueRuns(db: Db, erasure_id: string, runs: Run[]): Promise<void> {
  for (const chunk of inChunks(runs, ROWS_AT_ONCE)) {
    await db
      .insertInto('parley_erasure_runs')
      .values(chunk.map(({ workflowId, runId }) => ({ erasure_id, workflow_id: workflowId, run_id: runId })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/**
 * Blanks the rows that have not changed since they were read. Their runs are queued for deletion in the same
 * transaction, because nothing else could lead to them afterwards.
 */
export async function blankRows(
  transaction: Db,
  queue: string,
  erasureId: string,
  found: { row: ErasableRow; runs: Run[] }[],
): Promise<void> {
  await lockJournal(transaction, queue);
  for (const { row, runs } of found) {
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
    await queueRuns(transaction, erasureId, runs);
  }
}
