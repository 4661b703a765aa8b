import type { Commit } from '../domain/rooms/ledger';
import { laneOf } from './lanes';
import type { Db } from './schema';

/** Rows in one statement: well inside both databases' limits on parameters. */
const ROWS_PER_INSERT = 500;

/** Moves the room to its next revision and locks its row. Gives the new last `seq`, or nothing if it has moved on. */
async function advance(db: Db, { roomId, follows, room, events }: Commit): Promise<number | undefined> {
  const next = { revision: follows + 1, state: JSON.stringify(room) };
  const statement =
    follows === 0
      ? db
          .insertInto('parley_rooms')
          .values({ room_id: roomId, last_seq: events.length, ...next })
          .onConflict((conflict) => conflict.doNothing())
          .returning('last_seq')
      : db
          .updateTable('parley_rooms')
          .set((row) => ({ last_seq: row('last_seq', '+', events.length), ...next }))
          .where('room_id', '=', roomId)
          .where('revision', '=', follows)
          .returning('last_seq');
  return (await statement.executeTakeFirst())?.last_seq;
}

/** Writes all of a change or none of it. False if it does not follow the stored revision. */
export function commit(db: Db, change: Commit): Promise<boolean> {
  const { roomId: room_id, events, receipts, pauses } = change;
  return db.transaction().execute(async (transaction) => {
    const lastSeq = await advance(transaction, change);
    if (lastSeq === undefined) return false;

    const rows = events.map((event, index) => ({
      room_id,
      seq: lastSeq - events.length + index + 1,
      event_id: event.event_id,
      kind: event.kind,
      lane: laneOf(event),
      actor: JSON.stringify(event.actor),
      payload: JSON.stringify(event.payload),
      created_at: event.created_at,
    }));
    while (rows.length > 0) {
      await transaction.insertInto('parley_room_events').values(rows.splice(0, ROWS_PER_INSERT)).execute();
    }
    if (receipts.length > 0) {
      const values = receipts.map((receipt) => ({ room_id, command: receipt.key, receipt: JSON.stringify(receipt) }));
      await transaction.insertInto('parley_room_receipts').values(values).execute();
    }
    for (const { threadId: thread_id, paused } of pauses) {
      await transaction
        .deleteFrom('parley_room_pauses')
        .where('room_id', '=', room_id)
        .where('thread_id', '=', thread_id)
        .execute();
      if (paused === null) continue;
      const discussion = JSON.stringify(paused);
      await transaction.insertInto('parley_room_pauses').values({ room_id, thread_id, discussion }).execute();
    }
    return true;
  });
}

export interface AttemptKey {
  roomId: string;
  taskId: string;
  attempt: number;
}

export type Claim = { kind: 'won' } | { kind: 'taken'; runId: string };

/** Lets one caller, ever, make an attempt at a task. The others learn which workflow run made it. */
export function claim(db: Db, { roomId, taskId, attempt }: AttemptKey, runId: string): Promise<Claim> {
  const key = { room_id: roomId, task_id: taskId, attempt };
  return db.transaction().execute(async (transaction) => {
    const won = await transaction
      .insertInto('parley_room_attempts')
      .values({ ...key, run_id: runId })
      .onConflict((conflict) => conflict.doNothing())
      .returning('run_id')
      .executeTakeFirst();
    if (won) return { kind: 'won' };
    const holder = await transaction
      .selectFrom('parley_room_attempts')
      .select('run_id')
      .where((row) => row.and(key))
      .executeTakeFirstOrThrow();
    return { kind: 'taken', runId: holder.run_id };
  });
}
