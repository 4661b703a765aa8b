import { actionFlow } from '../../domain/actions/flow';
import { clarificationFlow } from '../../domain/clarifications/flow';
import { ParleyError } from '../../domain/shared/errors';
import { NOTE_WORKFLOW } from '../../domain/shared/claims';
import type { Journal } from '../../journal/journal';
import { summaryOf } from '../../temporal/list-index/list';
import { isAnyOf, quote } from '../../temporal/list-index/query';
import { queryOf, type IndexRow, type NarrowedQuery } from '../../temporal/list-index/visibility';
import type { ClientContext } from '../context';
import { flowOfType } from '../../temporal/flows';
import { randomId } from '../../temporal/hash';
import { writeNote } from '../../temporal/notes';
import { unlistedIn } from '../resources/start';

/*
 * What waits in a session. No one source can vouch for that. The journal lacks a row if the database was read-only,
 * full, away or restored, or if the creating process died. Temporal's index has everything, but late. So both are asked,
 * and so is the list in which a create leaves its id when the journal did not take it.
 */

const FLOWS = [clarificationFlow, actionFlow];
const WAITING_STATUSES = ['pending', 'preparing', 'awaiting_confirmation', 'approved'];
const USUAL_ROWS = 200;
const INDEX_WAIT_MS = 5000;

/** Undefined if the database is away. */
async function inJournal({ storage }: Journal, sessionId: string): Promise<string[] | undefined> {
  const rows = storage.query((db) =>
    db
      .selectFrom('parley_journal_resources')
      .select(['id', 'queue', 'flow', 'status'])
      .where('session_id', '=', sessionId)
      .where('check_at', 'is not', null)
      .execute(),
  );
  return (await storage.ifAvailable(rows))
    ?.filter(({ queue, status }) => queue === storage.queue && WAITING_STATUSES.includes(status))
    .filter(({ flow }) => FLOWS.some(({ name }) => name === flow))
    .map(({ id }) => id);
}

async function inIndex(context: ClientContext, sessionId: string): Promise<string[]> {
  const { visibility, taskQueue } = context;
  const types = FLOWS.map(({ workflowType }) => workflowType);
  const query = `${isAnyOf('WorkflowType', types)} AND TaskQueue = ${quote(taskQueue)} AND ExecutionStatus = 'Running'`;
  const selection: NarrowedQuery = { query, by: 'session', values: [sessionId] };
  const first = await visibility.firstPage(selection, USUAL_ROWS);
  const rows: IndexRow[] = first.next === undefined ? first.rows : [];
  if (first.next !== undefined) for await (const row of visibility.all(queryOf(selection))) rows.push(row);

  const ids = rows.map(async (row) => {
    const flow = flowOfType(row.workflowType);
    const summary = flow && (await summaryOf(context, flow, row));
    return summary?.session_id === sessionId && WAITING_STATUSES.includes(summary.status) ? summary.id : [];
  });
  return (await Promise.all(ids)).flat();
}

/** Waits until the index shows a workflow that is started now. The list calls' own limit sets the pace. */
async function awaitIndex(context: ClientContext): Promise<void> {
  const name = `probe_${randomId()}`;
  await writeNote(context, name, '', "how far behind Temporal's index is");
  const query = isAnyOf('WorkflowType', [NOTE_WORKFLOW]);
  const probe: NarrowedQuery = { query, by: 'workflow', values: [`claim_${name}`] };
  const giveUpAt = performance.now() + INDEX_WAIT_MS;
  while ((await context.visibility.firstPage(probe, 1)).rows.length === 0) {
    if (performance.now() < giveUpAt) continue;
    const message = "The database is away and Temporal's index is behind, so what waits is not known. Send it again.";
    throw new ParleyError({ code: 'unavailable', message });
  }
}

/**
 * The id of each question and unconfirmed action of the session whose create has returned. Some may have ended, so read
 * each from its own history. Throws a 503 rather than give too few.
 */
export async function mayWaitIn(context: ClientContext, sessionId: string): Promise<string[]> {
  const journaled = context.journal ? await inJournal(context.journal, sessionId) : [];
  if (!journaled) await awaitIndex(context);
  const others = await Promise.all([unlistedIn(context, sessionId), inIndex(context, sessionId)]);
  return [...new Set([...(journaled ?? []), ...others.flat()])];
}
