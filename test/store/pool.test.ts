import { Client } from 'pg';
import { checkConfig } from '../../src/config';
import { openRoom, settings } from '../rooms/support';
import { eventually, withParley } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';

const PEOPLE = ['kim', 'pat', 'lee'];
const refund = {
  code: 'refund',
  description: 'Refund an order',
  input: { type: 'object' },
  preview: () => 'Refund it?',
  execute: () => ({ message: 'Refunded.' }),
};

/** The most connections that the database had at once while `work` ran. */
async function peakConnections(url, work) {
  const observer = new Client({ connectionString: POSTGRES_URL });
  await observer.connect();
  let [peak, done] = [0, false];
  const working = work().finally(() => (done = true));
  working.catch(() => undefined);
  const count =
    "select count(*)::int as open from pg_stat_activity where datname = $1 and backend_type = 'client backend'";
  while (!done) {
    const { rows } = await observer.query(`${count} and (select pg_sleep(0.02)) is not null`, [
      new URL(url).pathname.slice(1),
    ]);
    peak = Math.max(peak, rows[0].open);
  }
  await observer.end();
  await working;
  return peak;
}

/** Uses the database in every way: a room, an agent's saved state, the journal's writes and reads, and an erasure. */
async function visit(desk, by) {
  const { parley, api } = desk;
  const room = await openRoom(desk, ({ resumed }) =>
    resumed ? `${resumed.state.length}` : { ask: { questions: [{ prompt: 'Which?' }] }, state: 'x'.repeat(7000) },
  );
  await room.post('@ada hello', { by });
  await parley.clarifications.decline((await room.until('turn.waiting')).at(-1).payload.waiting_on);
  expect(await room.ended()).toContain('ada: 7000');

  const { id } = await parley.actions.create({ code: 'refund', session_id: by, customer: { id: by }, arguments: {} });
  await parley.actions.get(id, { waitS: 30, until: 'prepared' });
  expect(await parley.actions.confirm(id, { by }, { waitS: 30 })).toMatchObject({ status: 'succeeded' });

  const paths = ['/v1/actions', '/v1/events', '/v1/audit', `${room.path}/events`];
  const reads = paths.flatMap((path) => Array.from({ length: 10 }, () => api.get(path)));
  const lists = Array.from({ length: 20 }, () => parley.actions.list());
  const [replies] = await Promise.all([Promise.all(reads), Promise.all(lists)]);
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200]));

  if (by !== PEOPLE[0]) return;
  const erasure = await parley.erasures.create({ subject: by });
  await eventually(async () => expect((await parley.erasures.get(erasure.id)).status).toBe('done'));
}

(POSTGRES_URL ? test.concurrent : test.skip).each([
  [undefined, 10],
  [2, 2],
  [1, 1],
])(
  'a worker, an API and a client in one process, with a pool size of %s, do all their work on %i connections',
  (databasePoolSize, most) =>
    withPostgres(async (database) => {
      const config = { ...settings, actions: [refund], database, databasePoolSize, journalSweepS: 1 };
      const load = (desk) => Promise.all(PEOPLE.map((by) => visit(desk, by)));
      expect(await peakConnections(database, () => withParley(config, {}, load))).toBe(most);
    }),
);

test.each([0, 1.5, '4'])('a pool size of %p is refused', (databasePoolSize) => {
  expect(() => checkConfig({ databasePoolSize })).toThrow(/databasePoolSize: must be/);
});
