import { flowNamed } from '../../temporal/flows';
import { inChunks } from '../chunks';
import { keyedWorkflowId, pauseKey } from '../../temporal/hash';
import { MAX_PAUSES } from '../../domain/subagents/pauses';
import { inSessions } from '../access';
import type { Storage } from '../storage';
import { ROWS_AT_ONCE } from '../tables';
import { rowsWithIds, type ErasableRow } from './rows';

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
