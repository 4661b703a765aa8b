import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { temporal } from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { ParleyClient } from '../../src/client';
import '../support/parley';
import { folderWith } from '../support/processes';
import { contentsOf, query } from './database';
import { bundle, FIXTURES, fixturesNamed, read, readFixture, startOf } from './fixtures';
import * as workflows from './workflows';

jest.setTimeout(240_000);

const runs = fixturesNamed('.runs.json.gz').flatMap((file) =>
  readFixture(file).map((run, index) => {
    const history = historyFromJSON(run.history);
    return { ...run, history, name: `${file} #${index} (${run.label})`, type: startOf(history).workflowType.name };
  }),
);

let code;
beforeAll(async () => void (code = await bundle()));

/** The runs that do not replay on `code`, each with its error. */
async function failures(code, some) {
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code } }, some)) errors.push(error);
  expect(errors).toHaveLength(some.length);
  return some.flatMap(({ name }, index) => (errors[index] ? [`${name}: ${errors[index]}`] : []));
}

test.each(Object.keys(workflows))('%s is recorded open, closed, terminated and reset', (type) => {
  const own = runs.filter((run) => run.type === type);
  expect(own.map(({ label }) => label)).toEqual(expect.arrayContaining(['open', 'closed', 'before the Reset']));
  expect(own.some(({ history }) => history.events.at(-1).workflowExecutionTerminatedEventAttributes)).toBe(true);
});

test("every recorded history replays on today's workflows", async () => {
  // A claim or a link can end before its delayed start. It has then run no code, and the SDK's replayer would wait for ever.
  const begun = runs.filter(({ history }) =>
    history.events.some((event) => event.workflowTaskScheduledEventAttributes),
  );
  expect(await failures(code, begun)).toEqual([]);
});

test('a workflow that renames an activity no longer replays', async () => {
  const succeeded = runs.filter(({ name }) => name.includes('actions/succeeded.') && name.endsWith('(closed)'));
  const found = await failures(code.replaceAll('parleyExecuteAction', 'parleyRunAction'), succeeded.slice(0, 1));
  expect(found).toEqual([expect.stringMatching(/DeterminismViolationError[^]*parleyRunAction/)]);
});

test('the client reads each history as it did when it was recorded, and as its workflow returned it', async () => {
  for (const { name, workflowId, history, resource } of runs) {
    const today = { name, resource: (await read(workflowId, history))?.resource };
    expect(today).toMatchObject({ name, resource });
    const result = history.events.at(-1).workflowExecutionCompletedEventAttributes?.result;
    if (resource && result) {
      expect(today).toMatchObject({ name, resource: defaultPayloadConverter.fromPayload(result.payloads[0]) });
    }
  }
});

test('no history names a host, a path or a secret', () => {
  const leaks = runs.flatMap(({ name, history }) => {
    const bytes = Buffer.from(temporal.api.history.v1.History.encode(history).finish()).toString('latin1');
    const leak = /\d@[\w.-]{4,}|\/(tmp|home|root|Users|var|node_modules)\/|\.[jt]s:\d+|secret/.exec(bytes);
    return leak ? [`${name}: ${bytes.slice(leak.index - 20, leak.index + 40)}`] : [];
  });
  expect(leaks).toEqual([]);
});

test.each(fixturesNamed('.db.gz'))('%s opens, and reads as it did', async (name) => {
  const file = join(folderWith(), 'rooms.db');
  writeFileSync(file, gunzipSync(readFileSync(join(FIXTURES, name))));
  const { keys, rooms, taskQueue, actions = [] } = readFixture(name.replace('.db.gz', '.contents.json.gz'));
  expect(await contentsOf(file, keys)).toMatchObject(rooms);
  const [{ count }] = query(file, 'select count(*) as count from parley_room_events');
  expect(rooms.flatMap(({ events }) => events)).toHaveLength(count);

  // Temporal no longer has these resources, as when their retention has passed.
  const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
  const parley = new ParleyClient({ client: new Client({ connection }), taskQueue, database: `file:${file}` });
  try {
    for (const { id, events } of rooms) {
      expect(await parley.rooms.get(id)).toMatchObject({ id, name: 'Ops', status: 'closed', last_seq: events.length });
      expect((await parley.rooms.events(id)).items).toMatchObject(events);
    }
    for (const action of actions) expect(await parley.actions.get(action.id)).toMatchObject(action);
  } finally {
    await parley.close();
    await connection.close();
  }
});
