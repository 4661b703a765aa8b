import type { Json } from '../domain/shared/json';
import type { Codec } from './codec';
import type { Db } from './schema';

/* What paused agents have saved, where it is too large for a workflow to carry. */

export interface StateKey {
  /** The id of a room or a run. */
  ownerId: string;
  taskId: string;
  /** Follows from the value, so that saving it again changes nothing. */
  digest: string;
}

export async function save(db: Db, { ownerId, taskId, digest }: StateKey, value: string): Promise<void> {
  await db
    .insertInto('parley_agent_states')
    .values({ owner_id: ownerId, task_id: taskId, digest, value })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function read(db: Db, codec: Codec, { ownerId, taskId, digest }: StateKey): Promise<Json | undefined> {
  const row = await db
    .selectFrom('parley_agent_states')
    .select('value')
    .where((each) => each.and({ owner_id: ownerId, task_id: taskId, digest }))
    .executeTakeFirst();
  return row && codec.decode<Json>(row.value, ownerId);
}

export async function remove(db: Db, ownerId: string, taskIds: string[]): Promise<void> {
  await db.deleteFrom('parley_agent_states').where('owner_id', '=', ownerId).where('task_id', 'in', taskIds).execute();
}
