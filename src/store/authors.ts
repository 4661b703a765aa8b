import { sql, type Expression, type ExpressionBuilder, type SqlBool } from 'kysely';
import type { Actor, Payloads, RoomEvent } from '../domain/rooms/log';
import { authorKey, type Codec } from './codec';
import type { Db, Tables } from './schema';

const PAGE = 200;

/** What the `author` column holds for an event, so that a person's events can be found although they are encrypted. */
export function authorOf({ kind, actor, payload }: RoomEvent): string | null {
  if (kind === 'room.stop_requested') return payload.by === null ? null : authorKey(payload.by);
  return actor.kind === 'user' ? authorKey(actor.id) : null;
}

/** Matches a person's events. Release 0.1.0 wrote no `author`, but its plain JSON can be compared. */
function writtenBy(subject: string): ((row: ExpressionBuilder<Tables, 'parley_room_events'>) => Expression<SqlBool>)[] {
  // Two filters, so that the first can use its index.
  return [
    (row) => row('author', '=', authorKey(subject)),
    (row) =>
      row.or([
        row('actor', '=', JSON.stringify({ kind: 'user', id: subject })),
        row.and({ kind: 'room.stop_requested', payload: JSON.stringify({ by: subject }) }),
      ]),
  ];
}

/** A thread in which a person has written. `lane` is null for their stops, which are in no thread's lane. */
export interface AuthoredThread {
  roomId: string;
  lane: string | null;
  firstSeq: number;
  lastSeq: number;
}

/** A person of one deployment, which the journal knows as `queue`. */
export interface Author {
  subject: string;
  queue: string;
}

/** Leaves out the rooms that the journal knows to be another deployment's, where the same id may be somebody else. */
function eventsIn(db: Db, queue: string) {
  const elsewhere = db
    .selectFrom('parley_journal_resources')
    .select('id')
    .where('id', '=', sql.ref<string>('parley_room_events.room_id'))
    .where('queue', '!=', queue);
  return db.selectFrom('parley_room_events').where((row) => row.not(row.exists(elsewhere)));
}

export async function threadsOf(db: Db, { subject, queue }: Author): Promise<AuthoredThread[]> {
  const threads = eventsIn(db, queue)
    .select((row) => [
      'room_id as roomId',
      'lane',
      row.fn.min<number>('seq').as('firstSeq'),
      row.fn.max<number>('seq').as('lastSeq'),
    ])
    .groupBy(['room_id', 'lane']);
  return (await Promise.all(writtenBy(subject).map((filter) => threads.where(filter).execute()))).flat();
}

type EventRow = Pick<Tables['parley_room_events'], (typeof EVENT)[number]>;
const EVENT = ['room_id', 'seq', 'event_id', 'kind', 'payload'] as const;

/** A blank event keeps its `seq`. A member's message loses its text, and a person's message or stop its author too. */
async function blank(db: Db, codec: Codec, { room_id, seq, kind, payload }: EventRow): Promise<void> {
  const before = await codec.decode<{ thread_id?: string }>(payload, room_id);
  const { thread_id } = before;
  const encode = (value: object): Promise<string> => codec.encode(value, room_id);
  const anonymous = async (actor: Actor, left: object) => ({
    author: null,
    actor: await encode(actor),
    payload: await encode({ thread_id, ...left }),
  });
  let values;
  if (kind === 'message.member') values = { payload: await encode({ ...before, text: '' }) };
  else if (kind === 'message.user') values = await anonymous({ kind: 'user', id: '' }, { text: '', attachments: [] });
  else values = await anonymous({ kind: 'room', id: room_id }, { by: null });
  await db
    .updateTable('parley_room_events')
    .set(values)
    .where((row) => row.and({ room_id, seq }))
    .execute();
}

/** A room's events of some kinds from `fromSeq` on, in one lane if it is given. */
async function* eventsFrom(
  db: Db,
  roomId: string,
  kinds: string[],
  fromSeq = 0,
  lane?: string,
): AsyncGenerator<EventRow> {
  for (let seq = fromSeq; ;) {
    const rows = await db
      .selectFrom('parley_room_events')
      .select(EVENT)
      .where((row) => row.and({ room_id: roomId, lane }))
      .where('kind', 'in', kinds)
      .where('seq', '>=', seq)
      .orderBy('seq')
      .limit(PAGE)
      .execute();
    yield* rows;
    if (rows.length < PAGE) return;
    seq = (rows.at(-1)?.seq ?? seq) + 1;
  }
}

/** Blanks every message and stop of a room. Safe to repeat. */
export async function eraseAll(db: Db, codec: Codec, roomId: string): Promise<void> {
  const kinds = ['message.user', 'message.member', 'room.stop_requested'];
  for await (const row of eventsFrom(db, roomId, kinds)) await blank(db, codec, row);
}

/** Blanks a person's messages and stops in every room, and the members' replies to those. Safe to repeat. */
export async function eraseAuthor(db: Db, codec: Codec, author: Author): Promise<void> {
  const own = writtenBy(author.subject).map((filter) => eventsIn(db, author.queue).where(filter));
  const openings = await Promise.all(own.map((query) => query.select('event_id').execute()));
  const theirs = new Set(openings.flat().map(({ event_id }) => event_id));
  // The replies go first, since only the person's own messages lead to them.
  for (const { roomId, lane, firstSeq } of await threadsOf(db, author)) {
    if (lane === null) continue;
    for await (const row of eventsFrom(db, roomId, ['message.member'], firstSeq, lane)) {
      const { discussion_event_id } = await codec.decode<Payloads['message.member']>(row.payload, roomId);
      if (theirs.has(discussion_event_id)) await blank(db, codec, row);
    }
  }
  for (const page of own.map((query) => query.select(EVENT).limit(PAGE))) {
    for (let rows = await page.execute(); rows.length > 0; rows = await page.execute()) {
      for (const row of rows) await blank(db, codec, row);
    }
  }
}
