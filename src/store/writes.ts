import type { Commit } from '../domain/rooms/ledger';
import * as agentStates from './agent-states';
import { authorOf } from './authors';
import { columnsOf, removeEnded, type AttemptKey } from './calls';
import type { Codec } from './codec';
import { laneOf } from './lanes';
import type { Db } from './schema';

/** Rows in one statement: well inside both databases' limits on parameters. */
const ROWS_PER_INSERT = 500;

/** Moves the room to its next revision and locks its row. Gives the new last `seq`, or nothing if it has moved on. */
async function advance(db: Db, { roomId, follows, events, skips }: Commit, state: string): Promise<number | undefined> {
  const next = { revision: follows + (skips?.revisions ?? 0) + 1, state };
  const added = (skips?.events ?? 0) + events.length;
  const statement =
    follows === 0
      ? db
          .insertInto('parley_rooms')
          .values({ room_id: roomId, last_seq: added, ...next })
          .onConflict((conflict) => conflict.doNothing())
          .returning('last_seq')
      : db
          .updateTable('parley_rooms')
          .set((row) => ({ last_seq: row('last_seq', '+', added), ...next }))
          .where('room_id', '=', roomId)
          .where('revision', '=', follows)
          .returning('last_seq');
  return (await statement.executeTakeFirst())?.last_seq;
}

/** Writes all of a change or none of it. False if it does not follow the stored revision. */
export async function commit(db: Db, codec: Codec, change: Commit): Promise<boolean> {
  const { roomId: room_id, room, events, receipts, released = [] } = change;
  // A codec may call a server, so it does its work before the room's row is locked.
  const encode = (value: unknown): Promise<string> => codec.encode(value, room_id);
  const [state, encoded, pauses] = await Promise.all([
    encode(room),
    Promise.all(
      events.map(async (event) => ({
        room_id,
        event_id: event.event_id,
        kind: event.kind,
        lane: laneOf(event),
        author: authorOf(event),
        actor: await encode(event.actor),
        payload: await encode(event.payload),
        created_at: event.created_at,
      })),
    ),
    Promise.all(
      change.pauses.map(async ({ threadId, paused }) => ({ threadId, discussion: paused && (await encode(paused)) })),
    ),
  ]);

  return db.transaction().execute(async (transaction) => {
    const lastSeq = await advance(transaction, change, state);
    if (lastSeq === undefined) return false;

    const rows = encoded.map((row, index) => ({ ...row, seq: lastSeq - events.length + index + 1 }));
    while (rows.length > 0) {
      await transaction.insertInto('parley_room_events').values(rows.splice(0, ROWS_PER_INSERT)).execute();
    }
    if (receipts.length > 0) {
      const values = receipts.map((receipt) => ({ room_id, command: receipt.key, receipt: JSON.stringify(receipt) }));
      await transaction.insertInto('parley_room_receipts').values(values).execute();
    }
    for (const { threadId: thread_id, discussion } of pauses) {
      await transaction
        .deleteFrom('parley_room_pauses')
        .where('room_id', '=', room_id)
        .where('thread_id', '=', thread_id)
        .execute();
      if (discussion === null) continue;
      await transaction.insertInto('parley_room_pauses').values({ room_id, thread_id, discussion }).execute();
    }
    await removeEnded(transaction, room_id, events);
    if (released.length > 0) await agentStates.remove(transaction, room_id, released);
    return true;
  });
}

export type AttemptStart = { kind: 'won' } | { kind: 'taken'; runId: string };

/** Lets one caller, ever, make an attempt at a task. The others learn which workflow run made it. */
export function startAttempt(db: Db, attempt: AttemptKey, runId: string): Promise<AttemptStart> {
  const key = columnsOf(attempt);
  return db.transaction().execute(async (transaction) => {
    const won = await transaction
      .insertInto('parley_room_attempts')
      .values({ ...key, run_id: runId })
      .onConflict((conflict) => conflict.doNothing())
      .returning('run_id')
      .executeTakeFirst();
    if (won) {
      await transaction
        .insertInto('parley_room_calls')
        .values({ ...key, beats: 0 })
        .execute();
      return { kind: 'won' };
    }
    const holder = await transaction
      .selectFrom('parley_room_attempts')
      .select('run_id')
      .where((row) => row.and(key))
      .executeTakeFirstOrThrow();
    return { kind: 'taken', runId: holder.run_id };
  });
}
