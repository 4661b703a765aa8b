import { sendSignal, type BroadcastRun } from '../temporal/broadcast';
import type { BroadcastTarget } from '../domain/shared/broadcast';
import type { Storage } from './storage';

/** A session's cancel of 0.2.0 noted its commands in the journal's rows. This sends those that were still unsent. */
export async function sendNotedCancels(storage: Storage): Promise<void> {
  const rows = await storage.query((db) =>
    db
      .selectFrom('parley_journal_resources')
      .select(['workflow_id', 'run_id', 'owed_by', 'owed_command'])
      .where('queue', '=', storage.queue)
      .where('check_at', 'is not', null)
      .where('owed_by', 'is not', null)
      .where('status', 'in', ['pending', 'preparing', 'awaiting_confirmation'])
      .execute(),
  );
  for (const { workflow_id: workflowId, run_id: runId, owed_by: id, owed_command: command } of rows) {
    const noted = id && command && (await storage.decode<{ run: BroadcastRun; target: BroadcastTarget }>(command, id));
    if (noted) await sendSignal(storage.context.temporal, noted.run, { workflowId, runId }, noted.target);
  }
}
