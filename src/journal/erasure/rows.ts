import { sql } from 'kysely';
import type { Kept } from '../../domain/journal/erasure';
import { ERASED } from '../../domain/shared/events';
import { resourceId } from '../../domain/shared/ids';
import { MAX_PAUSES } from '../../domain/subagents/pauses';
import type { Db } from '../../store';
import { INDEXING, type Relation, type ResourceRow } from '../../store/journal-tables';
import { flowNamed } from '../../temporal/flows';
import { keyedWorkflowId, pauseKey } from '../../temporal/hash';
import { inSessions, noticeTag, seersOf, type IdQuery } from '../access';
import type { Storage } from '../storage';
import { COUNTED, inChunks, lockJournal, recount, ROWS_AT_ONCE } from '../tables';
import { TABLES } from './holders';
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
  'created_at',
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
  indexing: INDEXING.done,
  decision_ms: null,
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

/** The ids of those of `rows` to which somebody has one of `relations`. */
export async function withRelation(db: Db, rows: ErasableRow[], relations: Relation[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (const chunk of inChunks(rows, ROWS_AT_ONCE)) {
    const ids = chunk.map(({ id }) => id);
    const people = db.selectFrom('parley_journal_people').select('resource_id').where('resource_id', 'in', ids);
    for (const { resource_id } of await people.where('relation', 'in', relations).execute()) found.add(resource_id);
  }
  return found;
}

/** Those of `names` that are the id or the workflow id of an erased resource, and of no other. */
export async function erasedAmong(db: Db, queue: string, names: string[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (const chunk of inChunks([...new Set(names)], ROWS_AT_ONCE)) {
    for (const column of ['id', 'workflow_id'] as const) {
      const rows = await db
        .selectFrom('parley_journal_resources')
        .select([column, 'queue', 'erased'])
        .where(column, 'in', chunk)
        .orderBy('erased', 'desc')
        .execute();
      for (const row of rows) if (row.queue === queue) found[row.erased ? 'add' : 'delete'](row[column]);
    }
  }
  return found;
}

/** Those of `ids` that name rooms. A room's questions and actions have its id for their session. */
export async function roomsAmong(db: Db, ids: string[]): Promise<string[]> {
  const rooms = db.selectFrom('parley_rooms').select('room_id');
  const found = await Promise.all(
    inChunks(ids, ROWS_AT_ONCE).map((some) => rooms.where('room_id', 'in', some).execute()),
  );
  return found.flat().map(({ room_id }) => room_id);
}

async function changeKept(
  db: Db,
  erasureId: string,
  change: (kept: Kept[]) => Promise<Kept[]> | Kept[],
): Promise<void> {
  const erasures = db.selectFrom('parley_erasures').select('kept').where('id', '=', erasureId);
  const before = (await erasures.executeTakeFirstOrThrow()).kept;
  const kept = JSON.stringify(await change(JSON.parse(before) as Kept[]));
  if (kept !== before) await db.updateTable('parley_erasures').set({ kept }).where('id', '=', erasureId).execute();
}

/**
 * Adds to an erasure's `kept`. This cannot wait for the end, since what leads to a kept resource may be erased next.
 * A resource is named only once, with the first of its reasons.
 */
export function addKept(db: Db, erasureId: string, added: Kept[]): Promise<void> {
  return changeKept(db, erasureId, (kept) => {
    const byId = new Map<string, Kept>();
    for (const each of [...kept, ...added]) if (!byId.has(each.id)) byId.set(each.id, each);
    return [...byId.values()];
  });
}

/** Takes out of `kept` what has been erased after all, and adds what the journal could not decode, and so not judge. */
export async function settleKept(db: Db, queue: string, erasureId: string): Promise<void> {
  const unread = await db.selectFrom('parley_journal_unread').selectAll().where('queue', '=', queue).execute();
  const ids = unread.map(({ flow, workflow_id, run_id }) => resourceId(flowNamed(flow), workflow_id, run_id));
  await addKept(
    db,
    erasureId,
    ids.map((id) => ({ id, reason: 'unreadable' })),
  );
  await changeKept(db, erasureId, async (kept) => {
    const erased = await erasedAmong(
      db,
      queue,
      kept.map(({ id }) => id),
    );
    return kept.filter(({ id }) => !erased.has(id));
  });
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

/** Takes places in the feed, and gives the function that fills the next. Only a notice whose id is `ERASED` names its resource. */
async function reserveNotices(transaction: Db, queue: string, count: number) {
  const { seq, stamp } = await lockJournal(transaction, queue, count);
  const notice = { queue, stamp, type: ERASED, timestamp: new Date().toISOString(), log_seq: null };
  let next = seq;
  return (id: string, resource_id: string, told: string[]): Promise<unknown> =>
    transaction
      .insertInto('parley_journal_events')
      .values({
        ...notice,
        seq: next++,
        id,
        resource_id,
        data: told.map((key) => noticeTag(resource_id, key)).join(' '),
      })
      .execute();
}

/** Has pages read their rooms again. It goes by `kept`, since blank messages no longer lead to their rooms. */
export async function tellOfBlankMessages(transaction: Db, queue: string, erasureId: string): Promise<void> {
  const erasure = transaction.selectFrom('parley_erasures').select('kept').where('id', '=', erasureId);
  const kept = JSON.parse((await erasure.executeTakeFirstOrThrow()).kept) as Kept[];
  const rooms = kept.filter(({ reason }) => reason === 'room');
  if (rooms.length === 0) return;
  const tell = await reserveNotices(transaction, queue, rooms.length);
  for (const { id } of rooms) await tell('messages', id, [id]);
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
  const tell = await reserveNotices(transaction, queue, found.length);
  for (const { row, runs } of found) {
    const blanked = await transaction
      .updateTable('parley_journal_resources')
      .set({ ...BLANK, version: row.version + 1 })
      .where('id', '=', row.id)
      .where('version', '=', row.version)
      .returning(COUNTED)
      .executeTakeFirst();
    if (!blanked) continue;
    const told = await seersOf(transaction, row);
    await recount(transaction, [{ ...blanked, erased: 0 }], []);
    for (const [table, rule] of Object.entries(TABLES)) {
      if (typeof rule === 'string') continue;
      await sql`delete from ${sql.table(table)} where ${sql.ref(rule.deletedBy)} = ${row.id}`.execute(transaction);
    }
    await tell(ERASED, row.id, told);
    await queueRuns(transaction, erasureId, runs);
    await transaction
      .insertInto('parley_erased_keys')
      .values({ queue, workflow_id: row.workflow_id })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await transaction
      .updateTable('parley_erasures')
      .set((erasure) => ({ erased: erasure('erased', '+', 1) }))
      .where('id', '=', erasureId)
      .execute();
  }
}

/** The workflow ids that a sub-agent run's questions have, or would have. */
function questionIdsOf({ id, first_run_id, session_id }: ErasableRow, taskQueue: string): string[] {
  return Array.from({ length: MAX_PAUSES }, (_, index) =>
    keyedWorkflowId(flowNamed('clarification'), taskQueue, session_id, pauseKey(first_run_id, id, index + 1)),
  );
}

/**
 * The sub-agent runs that asked one of these questions, and whose histories therefore hold the response. A run that has
 * a customer is that customer's, so those are given apart.
 */
export async function findAskingRuns(
  storage: Storage,
  rows: ErasableRow[],
): Promise<{ withCustomer: ErasableRow[]; withoutCustomer: ErasableRow[] }> {
  const questions = rows.filter(({ flow }) => flow === 'clarification');
  const workflowIds = new Set(questions.map(({ workflow_id }) => workflow_id));
  const sessionIds = [...new Set(questions.flatMap(({ session_id }) => session_id ?? []))];
  const found = { withCustomer: [] as ErasableRow[], withoutCustomer: [] as ErasableRow[] };
  for (const chunk of inChunks(sessionIds, ROWS_AT_ONCE)) {
    const runs = await storage.query((db) => rowsWithIds(db, storage.queue, inSessions(db, chunk), 'subagent'));
    for (const run of runs) {
      if (!questionIdsOf(run, storage.context.taskQueue).some((id) => workflowIds.has(id))) continue;
      const customer = await storage.query((db) =>
        db
          .selectFrom('parley_journal_people')
          .select('person')
          .where((row) => row.and({ resource_id: run.id, relation: 'customer' }))
          .executeTakeFirst(),
      );
      found[customer ? 'withCustomer' : 'withoutCustomer'].push(run);
    }
  }
  return found;
}
