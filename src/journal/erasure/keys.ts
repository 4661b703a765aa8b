import type { BaseContext } from '../../client/shared/base-context';
import { readMark, setMark } from '../../client/shared/marks';
import { mapInParallel } from '../../client/shared/parallel';
import type { Storage } from '../storage';

/*
 * Deleting a workflow frees its id, and so its `Idempotency-Key`. The journal's blank row refuses that key. So that it
 * is refused while the database is away too, Temporal gets a mark.
 */

const MARKS_AT_ONCE = 4;
const PAGE = 200;

export async function wasErased(context: BaseContext, workflowId: string): Promise<boolean> {
  return (await readMark(context, 'erasure', workflowId)) !== undefined;
}

/** Sets the marks that `parley_erased_keys` still owes. */
export async function markErasedKeys(storage: Storage): Promise<void> {
  const { context, queue } = storage;
  for (;;) {
    const rows = await storage.query((db) =>
      db.selectFrom('parley_erased_keys').select('workflow_id').where('queue', '=', queue).limit(PAGE).execute(),
    );
    if (rows.length === 0) return;
    const ids = rows.map(({ workflow_id }) => workflow_id);
    await mapInParallel(ids, MARKS_AT_ONCE, (id) => setMark(context, 'erasure', id));
    await storage.query((db) =>
      db.deleteFrom('parley_erased_keys').where('queue', '=', queue).where('workflow_id', 'in', ids).execute(),
    );
  }
}
