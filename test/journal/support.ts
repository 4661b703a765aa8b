import { join } from 'node:path';
import { contextOf } from '../../src/client/parley-client';
import { eventually, startParley, unique } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith } from '../support/processes';

export const withSqlite = (use) => use(`file:${join(folderWith(), 'parley.db')}`);

/** Runs `define` for SQLite and, if there is a server, for PostgreSQL. It is given a lender of new databases. */
export function onBothDatabases(define) {
  describe('on SQLite', () => define(withSqlite));
  (POSTGRES_URL ? describe : describe.skip)('on PostgreSQL (needs a server)', () => define(withPostgres));
}

/** A create waits only briefly for its row, and on a busy machine a new database's migrations can take longer. */
export const migrated = (desk) => desk.parley.events.list();

/** Two APIs and two workers on one new database, for all the tests of a `describe`. `desk.other` is the second pair. */
export function sharedDeployment(withDatabase, settings) {
  const desk = {};
  let finish, finished;
  beforeAll(
    () =>
      new Promise((ready, fail) => {
        finished = withDatabase(async (database) => {
          const config = { taskQueue: unique('queue'), journalSweepS: 0.5, database, ...settings };
          const pairs = [await startParley(config), await startParley(config)];
          await Promise.all(pairs.map(migrated));
          Object.assign(desk, pairs[0], { other: pairs[1] });
          await new Promise((resolve) => ((finish = resolve), ready()));
          await Promise.all(pairs.map((pair) => pair.close()));
        }).catch(fail);
      }),
  );
  afterAll(() => (finish?.(), finished));
  return desk;
}

export const journalOf = ({ parley }) => contextOf(parley).journal;
export const typesOf = (events) => events.map(({ type }) => type);
export const idsOf = (items) => items.map(({ id }) => id);

/** Waits until a session's events have these types, and gives them. */
export const feedReaches = (api, session_id, types) =>
  eventually(async () => {
    const { items } = (await api.get(`/v1/events?${new URLSearchParams({ session_id })}`)).body;
    expect(typesOf(items)).toEqual(types);
    return items;
  });

/** Opens a stream of server-sent events. `take(n)` gives the next n that have data. */
export async function openStream(url, headers = {}) {
  const aborter = new AbortController();
  const response = await fetch(url, { headers: { accept: 'text/event-stream', ...headers }, signal: aborter.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  async function take(count) {
    const events = [];
    while (events.length < count) {
      const end = text.indexOf('\n\n');
      if (end < 0) {
        const { value, done } = await reader.read();
        if (done) return events;
        text += value;
        continue;
      }
      const [, id, data] = /^id: (.*)\ndata: (.*)$/.exec(text.slice(0, end)) ?? [];
      if (data) events.push({ lastEventId: id, ...JSON.parse(data) });
      text = text.slice(end + 2);
    }
    return events;
  }
  return { status: response.status, take, close: () => aborter.abort() };
}

/** Deletes a workflow's latest run, as retention would, and waits until it has gone. */
export async function forget({ temporal }, workflowId) {
  await temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: { workflowId } });
  await eventually(() => expect(temporal.workflow.getHandle(workflowId).describe()).rejects.toThrow(), 90_000);
}

/** Without those in which SQLite keeps its index of `parley_journal_terms`. */
export async function tablesOf(desk) {
  const tables = await journalOf(desk).storage.query((db) => db.introspection.getTables());
  return tables.filter(({ name }) => !name.startsWith('parley_journal_index'));
}

/** Everything in the deployment's database, as text. */
export function dumpOf(desk) {
  return journalOf(desk).storage.query(async (db) => {
    const rows = [];
    for (const { name } of await db.introspection.getTables())
      rows.push(await db.selectFrom(name).selectAll().execute());
    return JSON.stringify(rows);
  });
}

/** Starts an erasure, and gives it once it is done. */
export async function erase({ api }, body) {
  const created = await api.post('/v1/erasures', body);
  expect(created).toMatchObject({ status: 201, body: { status: 'running' } });
  return eventually(async () => {
    const { body: erasure } = await api.get(`/v1/erasures/${created.body.id}?wait=60`);
    expect(erasure).toMatchObject({ status: 'done', ended_at: expect.any(String) });
    return erasure;
  }, 90_000);
}
