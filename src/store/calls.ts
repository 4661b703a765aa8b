import { lastEndedAttempt, type RoomDraft, type RoomEvent } from '../domain/rooms/log';
import type { TurnResult } from '../domain/rooms/room';
import type { Codec } from './codec';
import type { Db } from './schema';

/* A row of `parley_room_calls` exists from the start of an attempt until the room no longer counts it as running. */

export interface AttemptKey {
  roomId: string;
  taskId: string;
  attempt: number;
}

export interface Call {
  /** Rises for as long as the worker that calls the agent is alive. */
  beats: number;
  outcome?: TurnResult;
}

export interface StoredDraft {
  roomId: string;
  attempt: number;
  draft: RoomDraft;
}

export function columnsOf({ roomId, taskId, attempt }: AttemptKey): {
  room_id: string;
  task_id: string;
  attempt: number;
} {
  return { room_id: roomId, task_id: taskId, attempt };
}

export async function read(db: Db, codec: Codec, key: AttemptKey): Promise<Call | undefined> {
  const row = await db
    .selectFrom('parley_room_calls')
    .select(['beats', 'outcome'])
    .where((each) => each.and(columnsOf(key)))
    .executeTakeFirst();
  return (
    row && {
      beats: row.beats,
      ...(row.outcome !== null && { outcome: await codec.decode<TurnResult>(row.outcome, key.roomId) }),
    }
  );
}

/** Also counts as a heartbeat. False if the row is gone. */
export async function update(db: Db, key: AttemptKey, values: { draft?: string; outcome?: string }): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('parley_room_calls')
    .set((row) => ({ ...values, beats: row('beats', '+', 1) }))
    .where((row) => row.and(columnsOf(key)))
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

export async function remove(db: Db, key: AttemptKey): Promise<void> {
  await db
    .deleteFrom('parley_room_calls')
    .where((row) => row.and(columnsOf(key)))
    .execute();
}

/** Deletes the rows of the attempts that `events` show to be over. */
export async function removeEnded(db: Db, roomId: string, events: RoomEvent[]): Promise<void> {
  const ended = events.flatMap((event) => lastEndedAttempt(event) ?? []).filter(({ attempt }) => attempt > 0);
  for (const { taskId, attempt } of ended) {
    await db
      .deleteFrom('parley_room_calls')
      .where('room_id', '=', roomId)
      .where('task_id', '=', taskId)
      .where('attempt', '<=', attempt)
      .execute();
  }
}

export async function drafts(db: Db, codec: Codec, roomIds: string[]): Promise<StoredDraft[]> {
  const rows = await db
    .selectFrom('parley_room_calls')
    .select(['room_id', 'attempt', 'draft'])
    .where('room_id', 'in', roomIds)
    .where('draft', 'is not', null)
    .where('outcome', 'is', null)
    .execute();
  return Promise.all(
    rows.map(async ({ room_id: roomId, attempt, draft }) => ({
      roomId,
      attempt,
      draft: await codec.decode<RoomDraft>(draft ?? '', roomId),
    })),
  );
}
