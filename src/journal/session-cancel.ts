import { VERDICT_WAIT_S } from '../client/shared/commands';
import { flowOfType } from '../client/shared/flows';
import { deliverAll, startSweep, sweepIdFor, sweepStartedAt, sweptBy } from '../client/shared/sweep-run';
import type { Addressee, SweepOrder, SweepRun, Swept } from '../client/shared/sweep-run';
import type { SweepTarget } from '../domain/shared/sweep';
import { inSessions } from './access';
import type { Storage } from './storage';
import { lockJournal } from './tables';

/*
 * One statement marks every waiting resource of the session as owed the cancel, however many there are. The commands
 * then go out at the workers' pace. Whoever would answer a marked resource meanwhile delivers its cancel first.
 */

export interface OwedCommand {
  run: SweepRun;
  target: SweepTarget;
}

/** Marks the session's waiting resources as owed the cancel, and gives those resources. */
export async function markSession(
  storage: Storage,
  sessionId: string,
  { targets }: SweepOrder,
  run: SweepRun,
): Promise<Addressee[]> {
  const commands = await Promise.all(
    targets.map((target) => storage.codec.encode({ run, target } satisfies OwedCommand, run.id)),
  );
  return storage.transaction(async (transaction) => {
    await lockJournal(transaction, storage.queue);
    const addressees: Addressee[] = [];
    for (const [index, target] of targets.entries()) {
      const flow = flowOfType(target.workflowType);
      if (!flow) continue;
      const waiting = transaction
        .selectFrom(inSessions(transaction, [sessionId]).as('ids'))
        .crossJoin('parley_journal_resources as r')
        .whereRef('r.id', '=', 'ids.id')
        .select('r.id')
        .where('r.queue', '=', storage.queue)
        .where('r.flow', '=', flow.name)
        // A statement that the database held up must not cover what was created meanwhile.
        .where('r.created_at', '<=', run.at)
        .where('r.status', 'in', target.statuses);
      const rows = await transaction
        .updateTable('parley_journal_resources')
        .set({ owed_by: run.id, owed_command: commands[index] })
        .where('id', 'in', waiting)
        .returning(['id', 'workflow_id', 'run_id'])
        .execute();
      for (const { id, workflow_id: workflowId, run_id: runId } of rows) {
        addressees.push({ id, flow, target, address: { workflowId, runId: flow.idNamesRun ? runId : undefined } });
      }
    }
    return addressees;
  });
}

/** Undefined if the database is away. */
export async function cancelSession(
  storage: Storage,
  sessionId: string,
  order: SweepOrder,
): Promise<Swept | undefined> {
  const { context } = storage;
  const [id, receivedAt] = [sweepIdFor(context, order), Date.now()];
  const firstReceivedAt = order.key === undefined ? undefined : await sweepStartedAt(context, id);
  const run = { id, at: firstReceivedAt ?? receivedAt };
  const addressees = await storage.ifAvailable(markSession(storage, sessionId, order, run));
  if (!addressees) return undefined;
  await startSweep(context, run.id, order);
  const stopAt = Date.now() + VERDICT_WAIT_S * 1000;
  return sweptBy(addressees, await deliverAll(context.temporal, run, addressees, () => Date.now() < stopAt));
}

export async function owedCommandOf(storage: Storage, id: string): Promise<OwedCommand | undefined> {
  const row = await storage.query((db) =>
    db
      .selectFrom('parley_journal_resources')
      .select(['owed_by', 'owed_command'])
      .where('id', '=', id)
      .executeTakeFirst(),
  );
  return row?.owed_by && row.owed_command ? storage.decode<OwedCommand>(row.owed_command, row.owed_by) : undefined;
}
