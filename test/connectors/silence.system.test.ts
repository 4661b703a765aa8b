import { setTimeout as pause } from 'node:timers/promises';
import { createServer } from '../../src/api/server';
import { tellChat } from '../../src/client/chats/signals';
import { chatId } from '../../src/temporal/chat-ids';
import { receiver } from '../support/host';
import { eventually, unique, withParley } from '../support/parley';
import { restClient } from '../support/rest';
import { FAST, refund } from './support';

/** A Parley whose only connector keeps its cards in `shown`. */
function withPager({ show = () => undefined, ...settings }, use) {
  const shown = [];
  const client = {
    show: async (to, card) => (shown.push({ to, ...card }), show(to)),
    write: async (frame) => void shown.push(frame),
  };
  const connector = { platform: 'pager', cards: { maxLength: 500, buttons: 5 }, load: async () => client };
  const people = { addressesOf: (subject) => ({ pager: subject }), subjectOf: ({ user }) => user };
  const config = { actions: [refund], people, channels: { pager: { connector, rate: FAST } }, ...settings };
  return withParley(config, {}, (desk) => use(desk, shown));
}

const question = (to) => ({ session_id: unique(), to, questions: [{ prompt: 'Which order?' }] });

test.concurrent('a large group is reached through a small pool, and a failed lookup shows and is tried again', () => {
  const staff = Array.from({ length: 30 }, (_, n) => `p${n}`);
  let pool = Promise.resolve();
  let away = true;
  async function addressesOf(subject) {
    if (subject === 'p0' && away) throw new Error('Away');
    await (pool = pool.then(() => pause(200)));
    return { pager: subject };
  }
  return withPager({ groups: { staff }, people: { addressesOf, subjectOf: () => undefined } }, async (desk, shown) => {
    const { id } = await desk.parley.clarifications.create(question(['group:staff']));
    const failed = async () =>
      (await desk.parley.clarifications.get(id)).notifications.filter((n) => n.status === 'failed');
    await eventually(async () => expect(await failed()).toMatchObject([{ reason: expect.stringMatching(/^1 of/) }]));
    away = false;
    await eventually(() => expect(shown.map(({ to }) => to).sort()).toEqual(staff.toSorted()));
  });
});

test.concurrent('a card of unknown fate is followed by a reminder', () =>
  withPager({ show: () => Promise.reject(new Error('Cut off')) }, async (desk, shown) => {
    await desk.parley.clarifications.create(question(['user:mia']));
    await eventually(() => expect(shown.map(({ title }) => title)).toEqual(['Question', 'Reminder: Question']), 50_000);
  }),
);

test.concurrent("an API that knows of no receiver leaves it to the workers' configuration", () => {
  const { onEvent, typesOf } = receiver();
  return withPager({ onEvent }, async ({ taskQueue, temporal }, shown) => {
    const server = createServer({ taskQueue, client: temporal });
    const api = restClient(await server.listen({ port: 0, host: '127.0.0.1' }));
    const { body } = await api.post('/v1/clarifications', question(['user:mia'])).finally(() => server.close());
    await eventually(() => expect([typesOf(body.id), shown.length]).toEqual([['clarification.pending'], 1]));
  });
});

test.concurrent(
  "a terminated resource's last events are sent, with the ids that they would have had, and no others",
  () => {
    const { onEvent, typesOf } = receiver();
    return withParley({ journalSweepS: 0.3, onEvent }, {}, async (desk) => {
      const heard = await desk.parley.clarifications.create(question());
      await eventually(() => expect(typesOf(heard.id)).toEqual(['clarification.pending']));
      await desk.stopWorker();
      const unheard = await desk.parley.clarifications.create(question());
      for (const { workflow_id } of [heard, unheard]) await desk.temporal.workflow.getHandle(workflow_id).terminate();
      await desk.startWorker();
      for (const asked of [heard, unheard]) {
        await eventually(() => expect(typesOf(asked.id)).toEqual(['clarification.cancelled', 'clarification.pending']));
      }
    });
  },
);

test.concurrent('an action that is terminated while it offers an event still gets it there', () => {
  const heard = [];
  const terminated = new Set();
  let temporal;
  async function onEvent({ type, data }) {
    if (type !== 'action.succeeded' || terminated.has(data.id)) return heard.push(`${data.id} ${type}`);
    terminated.add(data.id);
    await temporal.workflow
      .getHandle(data.workflow_id)
      .terminate()
      .catch(() => undefined);
    throw new Error('Not now');
  }
  return withParley({ journalSweepS: 0.3, actions: [refund], onEvent }, {}, async (desk) => {
    ({ temporal } = desk);
    const body = { session_id: unique(), code: 'refund', customer: { id: 'mia' }, arguments: { order: unique() } };
    const { id } = await desk.parley.actions.create(body);
    await eventually(() => expect(heard).toContain(`${id} action.awaiting_confirmation`));
    await desk.parley.actions.confirm(id, { by: 'mia' });
    await eventually(() => expect(heard).toContain(`${id} action.succeeded`));
  });
});

test.concurrent('whoever wrote to a chat that was terminated before it got to them is told', () =>
  withPager({ journalSweepS: 0.3 }, async (desk, shown) => {
    const chat = { channel: 'pager', chat: 'mia', group: false };
    const say = (id) => tellChat(desk, chat, 'message', { id, request_id: id, group: false, user: 'mia', text: 'Hi' });
    const apologies = () => shown.filter(({ text }) => text?.includes('try again')).map(({ streamId }) => streamId);
    await say('routed');
    await eventually(() => expect(shown).not.toEqual([]));
    await desk.stopWorker();
    for (const id of ['second', 'third']) await say(id);
    await desk.temporal.workflow.getHandle(chatId(desk.taskQueue, chat)).terminate();
    await desk.startWorker();
    await eventually(() => expect(apologies().sort()).toEqual(['second', 'third']));
  }),
);

test.concurrent('a receiver that is added hears of a resource that was already open', () =>
  withParley({}, {}, async (desk) => {
    const { id, workflow_id } = await desk.parley.clarifications.create(question());
    await desk.temporal.workflow.getHandle(workflow_id).query('state');
    await desk.stopWorker();
    const { onEvent, typesOf } = receiver();
    await withParley({ taskQueue: desk.taskQueue, onEvent }, {}, async () => {
      await desk.parley.clarifications.cancel(id);
      await eventually(() => expect(typesOf(id)).toEqual(['clarification.cancelled']));
    });
  }),
);
