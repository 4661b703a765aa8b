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
    .select((row) => ['room_id as roomId', 'lane', row.fn.min<number>('seq').as('firstSeq')])
    .groupBy(['room_id', 'lane']);
  return (await Promise.all(writtenBy(subject).map((filter) => threads.where(filter).execute()))).flat();
}

/** Blanks a person's messages, and takes their name off those and off their stops. Each event keeps its `seq`. */
export async function erase(db: Db, codec: Codec, { subject, queue }: Author): Promise<void> {
  const page = eventsIn(db, queue).select(['room_id', 'seq', 'kind', 'payload']).limit(PAGE);
  for (const query of writtenBy(subject).map((filter) => page.where(filter))) {
    for (let rows = await query.execute(); rows.length > 0; rows = await query.execute()) {
      for (const { room_id, seq, kind, payload } of rows) {
        const { thread_id } = await codec.decode<Payloads['room.stop_requested']>(payload, room_id);
        const isStop = kind === 'room.stop_requested';
        const blank = isStop ? { by: null, thread_id } : { thread_id, text: '', attachments: [] };
        const actor: Actor = isStop ? { kind: 'room', id: room_id } : { kind: 'user', id: '' };
        const values = {
          author: null,
          actor: await codec.encode(actor, room_id),
          payload: await codec.encode(blank, room_id),
        };
        await db
          .updateTable('parley_room_events')
          .set(values)
          .where((row) => row.and({ room_id, seq }))
          .execute();
      }
    }
  }
}
