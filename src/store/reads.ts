import type { Receipt, Thread } from '../domain/rooms/ledger';
import type { MessageEvent, RoomEvent } from '../domain/rooms/log';
import type { BoundedDiscussion, StoredRoom } from '../domain/rooms/room';
import { thatFit } from '../domain/shared/pages';
import type { Codec } from './codec';
import { messageLane, requestLane, seenLane } from './lanes';
import type { Db, Tables } from './schema';

async function eventOf(codec: Codec, row: Tables['parley_room_events']): Promise<RoomEvent> {
  const { room_id, seq, event_id, kind, created_at } = row;
  const [actor, payload] = await Promise.all([codec.decode(row.actor, room_id), codec.decode(row.payload, room_id)]);
  return { seq, event_id, kind, actor, payload, created_at } as RoomEvent;
}

function newestIn(db: Db, roomId: string, lane: string) {
  return db
    .selectFrom('parley_room_events')
    .where('room_id', '=', roomId)
    .where('lane', '=', lane)
    .orderBy('seq', 'desc');
}

export async function room(db: Db, codec: Codec, roomId: string): Promise<StoredRoom | undefined> {
  const row = await db.selectFrom('parley_rooms').select('state').where('room_id', '=', roomId).executeTakeFirst();
  return row && codec.decode<StoredRoom>(row.state, roomId);
}

/** The largest number that the `seq` column holds. PostgreSQL refuses to compare it with a larger one. */
const MAX_SEQ = 2 ** 31 - 1;

export async function events(
  db: Db,
  codec: Codec,
  roomId: string,
  after: number,
  limit: number,
  maxBytes?: number,
): Promise<RoomEvent[]> {
  const next = db
    .selectFrom('parley_room_events')
    .where('room_id', '=', roomId)
    .where('seq', '>', Math.min(after, MAX_SEQ))
    .orderBy('seq');
  const sizes = next.select((eb) => eb.fn<number>('octet_length', ['payload']).as('bytes')).limit(limit);
  const count = maxBytes === undefined ? limit : thatFit(await sizes.execute(), maxBytes).length;
  const rows = count > 0 ? await next.selectAll().limit(count).execute() : [];
  return Promise.all(rows.map((row) => eventOf(codec, row)));
}

export interface Window {
  threadId: string;
  throughSeq: number;
  limit: number;
}

export async function messages(db: Db, codec: Codec, roomId: string, window: Window): Promise<MessageEvent[]> {
  const rows = await newestIn(db, roomId, messageLane(window.threadId))
    .selectAll()
    .where('seq', '<=', window.throughSeq)
    .limit(window.limit)
    .execute();
  return (await Promise.all(rows.reverse().map((row) => eventOf(codec, row)))) as MessageEvent[];
}

export type WaitingEvent = RoomEvent<'turn.waiting'>;

export async function requests(
  db: Db,
  codec: Codec,
  roomId: string,
  threadId: string,
  limit: number,
): Promise<WaitingEvent[]> {
  const rows = await newestIn(db, roomId, requestLane(threadId)).selectAll().limit(limit).execute();
  return (await Promise.all(rows.reverse().map((row) => eventOf(codec, row)))) as WaitingEvent[];
}

export async function watermark(
  db: Db,
  codec: Codec,
  roomId: string,
  threadId: string,
  memberId: string,
): Promise<number> {
  const row = await newestIn(db, roomId, seenLane(threadId, memberId)).selectAll().limit(1).executeTakeFirst();
  return row ? ((await eventOf(codec, row)) as RoomEvent<'turn.settled'>).payload.seen_through_seq : 0;
}

export async function thread(db: Db, codec: Codec, roomId: string, threadId: string): Promise<Thread> {
  const last = await newestIn(db, roomId, messageLane(threadId)).select('seq').limit(1).executeTakeFirst();
  const pause = await db
    .selectFrom('parley_room_pauses')
    .select('discussion')
    .where('room_id', '=', roomId)
    .where('thread_id', '=', threadId)
    .executeTakeFirst();
  return {
    threadId,
    lastMessageSeq: last?.seq ?? 0,
    paused: pause ? await codec.decode<BoundedDiscussion>(pause.discussion, roomId) : null,
  };
}

export async function receipts(db: Db, roomId: string, keys: string[]): Promise<Receipt[]> {
  if (keys.length === 0) return [];
  const rows = await db
    .selectFrom('parley_room_receipts')
    .select('receipt')
    .where('room_id', '=', roomId)
    .where('command', 'in', keys)
    .execute();
  return rows.map(({ receipt }) => JSON.parse(receipt) as Receipt);
}
