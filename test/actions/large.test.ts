import { z } from 'zod';
import { eventually, sharedParley, unique } from '../support/parley';

const KIB = 1024;
const VOTES = 40;
const managers = Array.from({ length: VOTES }, (_, index) => `manager-${index}`);
const events = [];
const checked = [];
const executed = [];
const desk = sharedParley({
  groups: { managers },
  onEvent: (event) => void events.push(event),
  actions: [
    {
      code: 'publish',
      description: 'Publish a document',
      input: z.object({ text: z.string() }),
      approval: [1, 2].map(() => ({ by: 'group:managers', count: VOTES / 2 })),
      preview: () => 'Publish it?',
      bindConfirmation: () => 'b'.repeat(30 * KIB),
      reviewAmendment: () => 'keep',
      authorizeConfirmation: ({ binding }, { text }) => checked.push([binding.length, text[0], text.length]) > 0,
      execute: (_ctx, args) => ({ message: `Published ${executed.push(args)}` }),
    },
  ],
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
  for (const by of managers.slice(1)) await actions.confirm(id, { by, revision: 2 }, { waitS: 30 });
  expect(((await size()) - before) / VOTES).toBeLessThan(16 * KIB);

  expect((await actions.confirm(id, { by: managers[0], revision: 2 }, { waitS: 30 })).status).toBe('succeeded');
  expect(executed).toEqual([documentOf('z')]);
  expect(checked.slice(1)).toEqual(Array(VOTES).fill([30 * KIB, 'z', 63 * KIB]));
  await eventually(() => {
    const voted = events.filter(
      ({ type, data }) => type === 'action.voted' && data.arguments.text === executed[0].text,
    );
    expect(new Set(voted.map((event) => event.id)).size).toBe(VOTES - 2);
  });
});
