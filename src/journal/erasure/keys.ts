import pMap from 'p-map';
import type { BaseContext } from '../../temporal/context';
import { randomId } from '../../temporal/hash';
import { describeRun, inputOf } from '../../temporal/history';
import { readMark, setMark } from '../../temporal/marks';
import { IF_MISSING, IF_STARTED, rpc } from '../../temporal/rpc';
import { tookEffect, type ActionStatus } from '../../domain/actions/resource';
import { CLAIM_WORKFLOW, type Claim } from '../../domain/shared/claims';
import type { Address } from '../../domain/shared/ids';
import { timestamp } from '../../domain/shared/time';
import type { Storage } from '../storage';

/*
 * What must outlive an erasure, so that nothing is paid twice. None of it names a person.
 *
 * Deleting a workflow frees its id, and so its `Idempotency-Key`. The journal's blank row refuses that key. So that it
 * is refused while the database is away too, Temporal gets a mark.
 */

const MARKS_AT_ONCE = 4;
const PAGE = 200;

export async function wasErased(context: BaseContext, workflowId: string): Promise<boolean> {
  return (await readMark(context, 'erasure', workflowId)) !== undefined;
}

/** Sets a mark for each row of `parley_erased_keys` that has none yet. */
export async function markErasedKeys(storage: Storage): Promise<void> {
  const { context, queue } = storage;
  for (;;) {
    const rows = await storage.query((db) =>
      db.selectFrom('parley_erased_keys').select('workflow_id').where('queue', '=', queue).limit(PAGE).execute(),
    );
    if (rows.length === 0) return;
    const ids = rows.map(({ workflow_id }) => workflow_id);
    await pMap(ids, (id) => setMark(context, 'erasure', id), { concurrency: MARKS_AT_ONCE });
    await storage.query((db) =>
      db.deleteFrom('parley_erased_keys').where('queue', '=', queue).where('workflow_id', 'in', ids).execute(),
    );
  }
}

/**
 * Deleting the latest run of an action's claim would make its next twin look like the first, and no repeat. So that run
 * is first followed by one that has no owner, and says only when a twin last took effect.
 */
export async function keepEffect(storage: Storage, { workflowId, runId }: Required<Address>): Promise<void> {
  const { temporal, taskQueue } = storage.context;
  if (workflowId.includes('_after_') || (await describeRun(temporal, { workflowId }))?.runId !== runId) return;
  const { owner = '', effect: earlier } = ((await inputOf(temporal, { workflowId, runId }))[0] ?? {}) as Partial<Claim>;
  const action = await storage.query((db) =>
    db
      .selectFrom('parley_journal_resources')
      .select(['id', 'status', 'created_at', 'ended_at'])
      .where((row) => row.and({ queue: storage.queue, flow: 'action', workflow_id: owner }))
      .orderBy('created_at', 'desc')
      .executeTakeFirst(),
  );
  if (!action) return;
  const own = tookEffect({ status: action.status as ActionStatus }) && {
    id: action.id,
    at: timestamp(action.ended_at ?? action.created_at),
  };
  const last = own || earlier;
  if (last === null) return;
  const claim: Claim = { owner: 'erased', token: randomId(), effect: last && { ...last, customer: '' } };
  const end = (id?: string): Promise<unknown> =>
    rpc(temporal, () => temporal.workflow.getHandle(workflowId, id).terminate('Erased'), IF_MISSING);
  await end(runId);
  const options = { workflowId, taskQueue, startDelay: '7 days' } as const;
  const started = await rpc(
    temporal,
    () => temporal.workflow.start(CLAIM_WORKFLOW, { ...options, args: [claim] }),
    IF_STARTED,
  );
  if (started) await end(started.firstExecutionRunId);
}
