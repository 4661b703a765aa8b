import { join } from 'node:path';
import Sqlite from 'libsql';
import { Client } from 'pg';
import { codecOf, Database } from '../../src/store';
import { eraseAuthor } from '../../src/store/authors';
import { eventually, unique, withParley } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith } from '../support/processes';
import { outline } from './simulation';
import { openRoom, settings } from './support';

const reversed = (payloads) =>
  payloads.map((payload) => ({ ...payload, data: Buffer.from(payload.data ?? []).reverse() }));
const dataConverter = {
  payloadCodecs: [{ encode: async (all) => reversed(all), decode: async (all) => reversed(all) }],
};
const TABLES = ['parley_rooms', 'parley_room_events', 'parley_room_calls', 'parley_agent_states'];
const rowsOf = (database, table) => database.query((db) => db.selectFrom(table).selectAll().execute());

test('with a codec no text is stored as it was written, what a turn saved ends with it, and a person can be erased', () => {
  const url = `file:${join(folderWith(), 'rooms.db')}`;
  return withParley({ ...settings, database: url, dataConverter }, {}, async (desk) => {
    const database = new Database(url, () => codecOf(desk.temporal));
    const state = 'kettle '.repeat(1000);
    const room = await openRoom(desk, ({ resumed }) =>
      resumed ? `${resumed.state.length}` : { ask: { questions: [{ prompt: 'Which?' }] }, state },
    );
    await room.post('@ada my kettle', { thread_id: 't' });
    const { payload } = (await room.until('turn.waiting')).at(-1);
    expect(await rowsOf(database, 'parley_agent_states')).toHaveLength(1);
    for (const table of TABLES) expect(JSON.stringify(await rowsOf(database, table))).not.toMatch(/kettle|"kim/);

    await desk.parley.clarifications.decline(payload.waiting_on);
    expect(await room.ended()).toContain('ada: 7000');
    for (const table of TABLES.slice(2)) expect(await rowsOf(database, table)).toEqual([]);

    await room.post('mine', { by: 'pat', scheduled: true });
    await room.send('stop', { by: 'kim', thread_id: 't' });
    await database.query((db) =>
      eraseAuthor(db, codecOf(desk.temporal), { subject: 'kim', queue: `default/${desk.taskQueue}` }),
    );
    const log = await room.events();
    expect(JSON.stringify(log)).not.toMatch(/kettle|"kim/);
    expect(log[0]).toMatchObject({ seq: 1, actor: { kind: 'user', id: '' }, payload: { thread_id: 't', text: '' } });
    expect(outline(log)).toContain('user: mine');
    await database.close();
  });
});

test('on SQLite, a write that had to wait for the lock is committed, and leaves the lock free', async () => {
  const path = join(folderWith(), 'rooms.db');
  const database = new Database(`file:${path}`);
  const save = (digest) => database.use((store) => store.saveAgentState({ ownerId: 'o', taskId: 't', digest }, 1));
  await save('first');
  const other = new Sqlite(path, { timeout: 0 });
  other.exec('begin immediate');
  const waiting = save('second');
  await new Promise(setImmediate);
  other.exec('commit');
  await waiting;
  other.exec('begin immediate');
  expect(other.prepare('select * from parley_agent_states').all()).toHaveLength(2);
  other.close();
  await database.close();
});

(POSTGRES_URL ? test : test.skip)(
  'on PostgreSQL, rooms whose tables are locked leave the slots of a small worker to an action',
  () =>
    withPostgres((database) => {
      const action = {
        code: 'refund',
        description: 'Refund',
        input: { type: 'object' },
        preview: () => 'Sure?',
        execute: () => ({ message: 'Done' }),
      };
      const worker = { maxConcurrentActivityTaskExecutions: 10, maxConcurrentLocalActivityExecutions: 10 };
      return withParley({ ...settings, database, actions: [action] }, { worker }, async (desk) => {
        const rooms = await Promise.all(Array.from({ length: 20 }, () => openRoom(desk)));
        await Promise.all(rooms.map((room) => room.post('before', { scheduled: true })));
        const locker = new Client({ connectionString: database });
        await locker.connect();
        try {
          await locker.query('begin; lock table parley_rooms, parley_room_receipts in access exclusive mode');
          const handles = rooms.map(({ id }) => desk.temporal.workflow.getHandle(id));
          await Promise.all(handles.map((handle) => handle.signal('post', { text: '@ada during', by: 'kim' })));
          // A room whose activity has been turned away holds no slot.
          await eventually(async () => {
            const pending = (await Promise.all(handles.map((handle) => handle.describe()))).flatMap(
              ({ raw }) => raw.pendingActivities,
            );
            expect(
              pending.filter(({ lastFailure }) => lastFailure?.message.includes('not answering')).length,
            ).toBeGreaterThanOrEqual(10);
          });
          const { id } = await desk.parley.actions.create({
            session_id: unique(),
            code: 'refund',
            arguments: {},
            customer: { id: 'kim' },
          });
          await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
          expect(await desk.parley.actions.confirm(id, { by: 'kim' }, { waitS: 30 })).toMatchObject({
            status: 'succeeded',
          });
        } finally {
          await locker.end();
        }
        for (const room of rooms)
          expect((await room.ended(2)).filter((line) => line === 'user: @ada during')).toHaveLength(1);
      });
    }),
);
