import { join } from 'node:path';
import { z } from 'zod';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith } from '../support/processes';

const KIB = 1024;
const VOTES = 10;
const managers = Array.from({ length: 40 }, (_, index) => `manager-${index}`);
const events = [];
const checked = [];
const executed = [];
const base = {
  description: 'Publish a document',
  input: z.object({ text: z.string() }),
  preview: () => 'Publish it?',
  execute: (_ctx, args) => ({ message: `Published ${executed.push(args)}` }),
};
const publish = {
  ...base,
  code: 'publish',
  approval: [{ by: 'group:managers', count: VOTES }],
  bindConfirmation: () => 'b'.repeat(30 * KIB),
  reviewAmendment: () => 'keep',
  authorizeConfirmation: ({ binding }, { text }) => checked.push([binding.length, text[0], text.length]) > 0,
};
const byName = (from) => ({ by: managers.slice(from, from + 20).map((name) => `user:${name}`), count: 20 });
const desk = sharedParley({
  database: `file:${join(folderWith(), 'parley.db')}`,
  groups: { managers },
  onEvent: (event) => void events.push(event),
  actions: [publish, { ...base, code: 'sign', approval: [byName(0), byName(20)] }],
});
const documentOf = (letter) => ({ text: letter.repeat(63 * KIB) });

test('a vote on the largest action does not store its arguments again', async () => {
  const { actions } = desk.parley;
  const body = { session_id: unique(), code: 'publish', customer: { id: 'cus_1' }, arguments: documentOf('a') };
  const { id, workflow_id } = await actions.create({ ...body, metadata: { note: 'm'.repeat(30 * KIB) } });
  await actions.get(id, { waitS: 30, until: 'prepared' });
  await actions.amend(id, { by: managers[0], revision: 1, arguments: documentOf('z') }, { waitS: 30 });
  const size = async () => (await desk.temporal.workflow.getHandle(workflow_id).describe()).historySize;

  const before = await size();
  for (const by of managers.slice(1, VOTES)) await actions.confirm(id, { by, revision: 2 }, { waitS: 30 });
  expect(((await size()) - before) / VOTES).toBeLessThan(16 * KIB);

  expect((await actions.confirm(id, { by: managers[0], revision: 2 }, { waitS: 30 })).status).toBe('succeeded');
  expect(executed).toEqual([documentOf('z')]);
  expect(checked.slice(1)).toEqual(Array(VOTES).fill([30 * KIB, 'z', 63 * KIB]));
  await eventually(() => {
    const voted = events.filter(
      ({ type, data }) => type === 'action.voted' && data.arguments.text === executed[0].text,
    );
    expect(new Set(voted.map((event) => event.id)).size).toBe(VOTES - 1);
  });
});

test('wordy votes that were stored with no worker are all decided, and each event has its own timeline', async () => {
  const { actions } = desk.parley;
  const body = { session_id: unique(), code: 'sign', customer: { id: 'cus_1' }, arguments: documentOf('s') };
  const { id, workflow_id } = await actions.create(body);
  await actions.get(id, { waitS: 30, until: 'prepared' });
  await desk.stopWorker();
  const handle = desk.temporal.workflow.getHandle(workflow_id);
  for (const by of managers) await handle.signal('confirm', { by, text: 'y'.repeat(8000) });
  await desk.startWorker();

  expect((await actions.get(id, { waitS: 60 })).status).toBe('succeeded');
  const lengths = [];
  let after;
  await eventually(async () => {
    const page = await desk.parley.events.list({ session_id: body.session_id, type: 'action.voted', after });
    after = page.next_cursor;
    lengths.push(...page.items.map(({ data }) => data.timeline.filter(({ event }) => event === 'voted').length));
    expect(lengths).toEqual(managers.map((_, index) => index + 1).filter((count) => count % 20 > 0));
  });
});
