import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sql } from 'kysely';
import { Database, openStore } from '../../src/store';
import { openDriver } from '../../src/store/database';
import { POSTGRES_URL, withPostgres } from '../support/postgres';

async function withSqlite(use) {
  const dir = await mkdtemp(join(tmpdir(), 'parley-store-'));
  await use(`file:${dir}/not yet made/rooms.db`).finally(() => rm(dir, { recursive: true }));
}

async function withStore(url, use) {
  const store = await openStore(url);
  await use(store).finally(() => store.close());
}

const onPostgres = POSTGRES_URL ? test : test.skip;

function onBoth(title, body) {
  const run = (url) => withStore(url, (store) => body(store, url));
  test(`SQLite: ${title}`, () => withSqlite(run));
  onPostgres(`PostgreSQL: ${title}`, () => withPostgres(run));
}

const event = (event_id, kind = 'message.user', payload = {}) => ({
  event_id,
  kind,
  actor: { kind: 'user', id: 'kim' },
  payload: { thread_id: 't', ...payload },
  created_at: '2026-01-01T00:00:00.000Z',
});
const change = (follows, events, rest = {}) => ({
  roomId: 'room',
  follows,
  room: { revision: follows + 1 },
  events,
  receipts: [],
  pauses: [],
  ...rest,
});
const ids = (events) => events.map(({ seq, event_id }) => `${seq}${event_id}`);

onBoth('each room numbers its events from 1, and they are read in pages', async (store) => {
  await store.commit(change(0, [event('a'), event('b')]));
  await store.commit(change(0, [event('a')], { roomId: 'other' }));
  await store.commit(change(1, [event('c')]));
  expect(ids(await store.events('room', 0, 2))).toEqual(['1a', '2b']);
  expect(ids(await store.events('room', 2, 2))).toEqual(['3c']);
  expect(ids(await store.events('other', 0, 9))).toEqual(['1a']);
  expect(await store.events('room', Number.MAX_SAFE_INTEGER, 9)).toEqual([]);
});

onBoth('a change that is stale, or repeats an event id, writes nothing and leaves no gap', async (store) => {
  expect(await store.commit(change(0, [event('a')]))).toBe(true);
  expect(await store.commit(change(0, [event('x')]))).toBe(false);
  expect(await store.commit(change(2, [event('x')]))).toBe(false);
  await expect(store.commit(change(1, [event('x'), event('a')]))).rejects.toMatchObject({
    message: expect.stringMatching(/unique/i),
  });
  expect(await store.commit(change(1, [event('b')]))).toBe(true);
  expect(ids(await store.events('room', 0, 9))).toEqual(['1a', '2b']);
  expect(await store.room('room')).toEqual({ revision: 2 });
});

onBoth('any text comes back as it went in', async (store) => {
  const text = `nul\0 lone\ud800 \udc00 😀 小明 '); drop table parley_rooms; -- \\u0000 $1 ?`;
  const threadId = `小明's "thread"`;
  const sent = event('a', 'message.user', { thread_id: threadId, text });
  const receipts = [{ key: 'k', digest: 'd', refusal: { message: text } }];
  await store.commit(change(0, [sent], { room: { text }, receipts, pauses: [{ threadId, paused: { text } }] }));
  expect(await store.events('room', 0, 9)).toEqual([{ seq: 1, ...sent }]);
  expect(await store.room('room')).toEqual({ text });
  expect(await store.receipts('room', ['k', 'unknown'])).toEqual(receipts);
  expect(await store.thread('room', threadId)).toEqual({ threadId, lastMessageSeq: 1, paused: { text } });
  await store.commit(change(1, [], { pauses: [{ threadId, paused: null }] }));
  expect((await store.thread('room', threadId)).paused).toBeNull();
});

onBoth('a thread gives its last messages, and a watermark that only settled member turns move', async (store) => {
  const turn = (seen, lead_routing = false) => ({ member_id: 'ada', seen_through_seq: seen, lead_routing });
  await store.commit(
    change(0, [
      event('a'),
      event('b', 'message.member'),
      event('c', 'message.user', { thread_id: 'other' }),
      event('d', 'turn.settled', turn(1)),
      event('e'),
      event('f', 'turn.failed', turn(5)),
      event('g', 'turn.settled', turn(4, true)),
      event('h'),
    ]),
  );
  expect(ids(await store.messages('room', { threadId: 't', throughSeq: 7, limit: 2 }))).toEqual(['2b', '5e']);
  expect(await store.watermark('room', 't', 'ada')).toBe(1);
  expect(await store.watermark('room', 'other', 'ada')).toBe(0);
});

onBoth('of many starts of one attempt, from two connections, exactly one wins', (store, url) =>
  withStore(url, async (second) => {
    const attempt = { roomId: 'room', taskId: 'task', attempt: 1 };
    const starts = await Promise.all(
      [0, 1, 2, 3, 4, 5].map((n) => (n % 2 ? store : second).startAttempt(attempt, `run${n}`)),
    );
    const winner = starts.findIndex(({ kind }) => kind === 'won');
    expect(starts.toSpliced(winner, 1)).toEqual(Array(5).fill({ kind: 'taken', runId: `run${winner}` }));
    expect(await store.startAttempt({ ...attempt, attempt: 2 }, 'run')).toEqual({ kind: 'won' });
  }),
);

onBoth('a change of thousands of events is written whole', async (store) => {
  await store.commit(
    change(
      0,
      Array.from({ length: 9000 }, (_, n) => event(`e${n + 1}`)),
    ),
  );
  expect(ids(await store.events('room', 8998, 9))).toEqual(['8999e8999', '9000e9000']);
});

onBoth('three processes migrate and append at once, with no gap or repeat', async (store, url) => {
  const writers = ['p', 'q', 'r'].map((name) => fork(join(__dirname, 'writer.mjs'), [url, name, '20']));
  const exits = Promise.all(writers.map((writer) => once(writer, 'exit')));
  await Promise.all(writers.map((writer) => once(writer, 'message')));
  for (const writer of writers) writer.send('go');
  expect(await exits).toEqual(Array(3).fill([0, null]));
  const events = await store.events('room', 0, 999);
  expect(events.map(({ seq }) => seq)).toEqual(Array.from({ length: 120 }, (_, n) => n + 1));
  expect(events.map(({ event_id }) => event_id.at(-1)).join('')).toBe('ab'.repeat(60));
});

async function execute(url, ...statements) {
  const { db } = await openDriver(url);
  try {
    for (const statement of statements) await sql.raw(statement).execute(db);
  } finally {
    await db.destroy();
  }
}

onBoth('a migration that fails leaves nothing behind, and can be tried again', async (store, url) => {
  await execute(url, 'create table parley_erasures (id text)');
  await expect(store.migrate()).rejects.toMatchObject({ message: expect.stringContaining('already exists') });
  await execute(url, 'drop table parley_erasures');
  expect(await store.commit(change(0, [event('a')]))).toBe(true);
});

onBoth('a database that a newer release has migrated further still opens', async (store, url) => {
  await store.migrate();
  await execute(url, `insert into parley_schema_migrations values ('999-later', '2099-01-01T00:00:00.000Z')`);
  await withStore(url, async (second) => expect(await second.commit(change(0, [event('a')]))).toBe(true));
});

onPostgres('PostgreSQL: two schemas of one database are migrated apart', () =>
  withPostgres(async (url) => {
    await execute(url, 'create schema a', 'create schema b');
    for (const schema of ['a', 'b']) {
      await withStore(`${url}?options=-csearch_path%3D${schema}`, async (store) =>
        expect(await store.commit(change(0, [event('a')]))).toBe(true),
      );
    }
  }),
);

onPostgres('PostgreSQL: a store works again once its database is back', () =>
  withPostgres((url, outage) =>
    withStore(url, async (store) => {
      for (const follows of [0, 1]) {
        await outage.begin();
        await expect(store.commit(change(follows, [event('lost')]))).rejects.toThrow();
        await outage.end();
        await store.commit(change(follows, [event(`e${follows}`)]));
      }
      expect(ids(await store.events('room', 0, 9))).toEqual(['1e0', '2e1']);
    }),
  ),
);

test('a URL of another kind is refused without being shown', async () => {
  await expect(openStore('mysql://kim:hunter2@localhost/db')).rejects.toThrow(
    /^The database URL must be postgres:\/\/… or file:PATH\.$/,
  );
});

test('SQLite: a single write that finds the file busy waits, and leaves no lock behind', () =>
  withSqlite(async (url) => {
    const [holder, waiter] = [new Database(url), new Database(url)];
    const insert = (db, queue) => db.insertInto('parley_journal_heads').values({ queue, last_seq: 0 });
    await waiter.query((db) => insert(db, 'first').execute());
    let tries = 0;
    let waiting;
    await holder.query((db) =>
      db.transaction().execute(async (transaction) => {
        await insert(transaction, 'holder').execute();
        await new Promise((retried) => {
          waiting = waiter.query((own) => (++tries > 2 && retried(), insert(own, 'waiter').execute()));
        });
      }),
    );
    await waiting;
    await holder.query((db) => insert(db, 'last').returning('queue').execute());
    expect(await holder.query((db) => db.selectFrom('parley_journal_heads').selectAll().execute())).toHaveLength(4);
    await Promise.all([holder.close(), waiter.close()]);
  }));
