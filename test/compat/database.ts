import Database from 'libsql';
import { openStore } from '../../src/store';

/** Runs one statement on a SQLite file, and gives its rows. */
export function query(file, statement, ...values) {
  const database = new Database(file);
  try {
    return database.prepare(statement).all(...values);
  } finally {
    database.close();
  }
}

/** All that the store can tell of each room in a SQLite file. `keys` names the receipts to ask for, by room. */
export async function contentsOf(file, keys) {
  const store = await openStore(`file:${file}`);
  const rooms = [];
  try {
    for (const [id, commands] of Object.entries(keys)) {
      const events = await store.events(id, 0, 1000);
      const room = await store.room(id);
      const threads = [];
      for (const threadId of new Set(events.flatMap(({ payload }) => payload.thread_id ?? []))) {
        threads.push({
          ...(await store.thread(id, threadId)),
          messages: await store.messages(id, { threadId, throughSeq: events.length, limit: 1000 }),
          seen: await store.watermark(id, threadId, 'ada'),
        });
      }
      const receipts = await Promise.all(commands.map((key) => store.receipts(id, [key])));
      rooms.push({ id, room, events, threads, receipts });
    }
    return rooms;
  } finally {
    await store.close();
  }
}
