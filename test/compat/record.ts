// Adds the fixtures that this release lacks, and changes none that it has:
//   npm run record
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { BY } from '../actions/support';
import { dereferenced } from '../api/openapi';
import { eventually, startParley, withParley } from '../support/parley';
import { folderWith } from '../support/processes';
import { contentsOf, query } from './database';
import { bundle, isRecorded, writeFixture } from './fixtures';
import { openApiFacts } from './openapi-facts';
import actions, { waiting } from './paths/actions';
import clarifications from './paths/clarifications';
import connectors from './paths/connectors';
import rooms, { open } from './paths/rooms';
import shared, { UNHEARD } from './paths/shared';
import standing from './paths/standing';
import steps from './paths/steps';
import streams from './paths/streams';
import subagents from './paths/subagents';
import { settings } from './settings';
import { Tape } from './tape';

jest.setTimeout(180_000);

const missing = Object.entries({
  steps,
  clarifications,
  actions,
  rooms,
  streams,
  subagents,
  connectors,
  shared,
  standing,
})
  .flatMap(([group, paths]) => Object.entries(paths).map(([name, path]) => [`${group}/${name}.runs.json.gz`, path]))
  .filter(([file]) => !isRecorded(file));

function onEvent({ data }) {
  if (data.context === UNHEARD) throw new Error('The receiver is away');
}

/** Two Parleys, of which one has a receiver of events. */
let quiet, heard;

beforeAll(async () => {
  if (missing.length === 0) return;
  const config = { ...settings, database: `file:${folderWith()}/rooms.db` };
  quiet = await startParley(config, { worker: { workflowBundle: { code: await bundle() } } });
  heard = await startParley({ ...config, onEvent });
});

afterAll(() => Promise.all([quiet?.close(), heard?.close()]));

for (const [file, path] of missing) {
  test.concurrent(`records ${file}`, async () => {
    const tape = new Tape(quiet);
    await path(tape, { heard });
    writeFixture(file, tape.runs);
  });
}

// A release's first recording makes its API the one that later versions must keep.
if (!version.includes('-') && !isRecorded('')) {
  test.concurrent('records the facts of the OpenAPI document', () =>
    withParley({}, { worker: false }, async ({ api }) => {
      const facts = openApiFacts(dereferenced((await api.get('/openapi.json')).body));
      writeFileSync(join(__dirname, '../fixtures/openapi/released.txt'), `${facts.sort().join('\n')}\n`);
      writeFileSync(join(__dirname, '../fixtures/openapi/changed.txt'), '');
    }),
  );
}

/** Pays an action that leaves a charge and a grant, and gives it once the journal has its end. */
async function journalled(tape) {
  const action = await waiting(tape, 'standing');
  await action.send('confirm', { ...BY, remember_s: 600 });
  const paid = await action.reaches('succeeded');
  await action.ends();
  await eventually(async () => expect((await tape.desk.parley.actions.list({ status: 'succeeded' })).total).toBe(1));
  return paid;
}

if (!isRecorded('rooms.db.gz')) {
  test.concurrent(
    'records a database with a closed room, a paused discussion, a deferred turn and an action',
    async () => {
      const [live, copy] = ['live.db', 'copy.db'].map((name) => join(folderWith(), name));
      const limits = [{ name: 'day', windowS: 86_400, max: 10, over: 'refuse' }];
      const actions = [...settings.actions, { ...settings.actions[0], code: 'standing', remember: true, limits }];
      let journal;
      await withParley({ ...settings, actions, database: `file:${live}` }, {}, async (desk) => {
        const tape = new Tape(desk);
        const closed = await open(tape, 'lead', 'brief', { routing: 'lead', lead_member_id: 'ada' });
        const paused = await open(tape, 'chatty', 'chatty', { max_rounds: 1 });
        const deferred = await open(tape, 'hasty', 'broken');
        for (const room of [closed, paused, deferred]) await room.post('磁盘满了 😀 \0 \ud800', { metadata: { n: 1 } });
        await Promise.all([closed.logs('room.activity'), paused.logs('room.activity'), deferred.logs('turn.failed')]);
        await closed.close();
        journal = { taskQueue: desk.taskQueue, actions: [await journalled(tape)] };
      });
      query(live, 'vacuum into ?', copy);
      const keys = {};
      for (const row of query(copy, 'select * from parley_room_receipts')) (keys[row.room_id] ??= []).push(row.command);
      const bytes = readFileSync(copy);
      writeFixture('rooms.contents.json.gz', { ...journal, keys, rooms: await contentsOf(copy, keys) });
      writeFixture('rooms.db.gz', bytes);
    },
  );
}
