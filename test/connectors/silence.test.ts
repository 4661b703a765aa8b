import { setTimeout as pause } from 'node:timers/promises';
import { createServer } from '../../src/api/server';
import { eventually, unique, withParley } from '../support/parley';
import { restClient } from '../support/rest';
import { FAST, refund } from './support';

/** A Parley whose only connector keeps its cards in `shown`. */
function withPager({ show = () => undefined, ...settings }, use) {
  const shown = [];
  const client = { show: async (to, card) => (shown.push({ to, ...card }), show(to)) };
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
  const events = [];
  return withPager({ onEvent: ({ type }) => events.push(type) }, async ({ taskQueue, temporal }, shown) => {
    const server = createServer({ taskQueue, client: temporal });
    const api = restClient(await server.listen({ port: 0, host: '127.0.0.1' }));
    await api.post('/v1/clarifications', question(['user:mia'])).finally(() => server.close());
    await eventually(() => expect([events, shown.length]).toEqual([['clarification.pending'], 1]));
  });
});
