// Migrates, then commits COUNT changes of two events each to one room, against any other process doing the same.
import { createJiti } from 'jiti';

async function main(url, name, count) {
  const { openStore } = await createJiti(import.meta.url).import('../../src/store/index.ts');
  process.send('loaded');
  await new Promise((resolve) => process.once('message', resolve));
  const store = await openStore(url);
  await store.migrate();
  for (let done = 0; done < Number(count);) {
    const follows = (await store.room('room'))?.revision ?? 0;
    const events = ['a', 'b'].map((half) => ({
      event_id: `${name}-${done}-${half}`,
      kind: 'room.updated',
      actor: { kind: 'room', id: 'room' },
      payload: {},
      created_at: new Date().toISOString(),
    }));
    const room = { revision: follows + 1 };
    if (await store.commit({ roomId: 'room', follows, room, events, receipts: [], pauses: [] })) done++;
  }
  await store.close();
  process.disconnect();
}

void main(...process.argv.slice(2));
