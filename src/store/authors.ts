import type { Actor, Payloads, RoomEvent } from '../domain/rooms/log';
import { authorKey, type Codec } from './codec';
import type { Db } from './schema';

const PAGE = 200;

/** What the `author` column holds for an event, so that a person's events can be found although they are encrypted. */
export function authorOf({ kind, actor, payload }: RoomEvent): string | null {
  if (kind === 'room.stop_requested') return payload.by === null ? null : authorKey(payload.by);
  return actor.kind === 'user' ? authorKey(actor.id) : null;
}

/** Blanks a person's messages, and takes their name off them and off their stops. Each event keeps its place. */
export async function erase(db: Db, codec: Codec, subject: string): Promise<void> {
  const theirs = db.selectFrom('parley_room_events').select(['room_id', 'seq', 'kind', 'payload']).limit(PAGE);
  // Release 0.1.0 wrote plain JSON, and no `author`.
  const queries = [
    theirs.where('author', '=', authorKey(subject)),
    theirs.where((row) =>
      row.or([
        row('actor', '=', JSON.stringify({ kind: 'user', id: subject })),
        row.and({ kind: 'room.stop_requested', payload: JSON.stringify({ by: subject }) }),
      ]),
    ),
  ];
  for (const query of queries) {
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
        await db.transaction().execute((transaction) =>
          transaction
            .updateTable('parley_room_events')
            .set(values)
            .where((row) => row.and({ room_id, seq }))
            .execute(),
        );
      }
    }
  }
}
