import { signalled } from '../support/history';
import { eventually, inTime, past, withParley } from '../support/parley';
import { ask, pick } from './support';

/* With no worker, signals wait in the order in which they were stored. That forces each race. */

const withNoWorker = (use) => withParley({}, { worker: false }, use);
const outcomeOf = async (desk, { path }) => (await desk.api.get(`${path}?wait=30`)).body;

test.concurrent(
  'after a Terminate, the stored answer that counted gets 200 when it is repeated, and its rival 409',
  () =>
    withNoWorker(async (desk) => {
      const asked = await ask(desk);
      const answer = async (by) => (await desk.api.post(`${asked.path}/answer`, { ...pick('Small'), by })).status;
      expect([await answer('bob'), await answer('ann')]).toEqual([202, 202]);
      await desk.temporal.workflow.getHandle(asked.workflow_id).terminate();
      expect([await answer('bob'), await answer('ann')]).toEqual([200, 409]);
    }),
);

test.concurrent(
  'with no worker, a question can be asked, read and listed, and an answer gets 202 and wakes its waiters',
  () =>
    withNoWorker(async (desk) => {
      const asked = await ask(desk);
      await eventually(async () =>
        expect((await desk.api.get('/v1/clarifications')).body.items).toMatchObject([{ id: asked.id }]),
      );
      expect(await desk.api.post(`${asked.path}/answer`, pick('Small'))).toMatchObject({
        status: 202,
        body: { status: 'answered' },
      });
      expect((await outcomeOf(desk, asked)).response).toMatchObject({ by: 'cus_1' });
      await desk.startWorker();
      expect(await desk.api.command(`${asked.path}/answer`, pick('Small'))).toMatchObject({
        status: 200,
        body: { status: 'answered' },
      });
    }),
);

test.concurrent('an answer received in time counts after the deadline, and a later one never does', () =>
  withNoWorker(async (desk) => {
    const late = await ask(desk, { timeout_s: 0.2 });
    await past(late.expires_at);
    const answer = ({ path }) => desk.api.post(`${path}/answer`, pick('Small'));
    const answers = [answer(late)];
    const timely = await inTime(async (timeout_s) => {
      const asked = await ask(desk, { timeout_s });
      answers.push(answer(asked));
      await signalled(desk, asked.workflow_id, 'answer');
      return asked;
    });
    await Promise.all([...answers, past(timely.expires_at)]);
    await desk.startWorker();
    await desk.temporal.workflow.getHandle(timely.workflow_id).result();
    expect((await outcomeOf(desk, timely)).status).toBe('answered');
    expect(await outcomeOf(desk, late)).toMatchObject({ status: 'expired', response: null });
  }),
);

test.concurrent('of an answer, a cancel and expiry, the first received in time wins for every waiter', () =>
  withNoWorker(async (desk) => {
    const orders = [
      [
        [
          ['answer', -2],
          ['cancel', -1],
        ],
        'answered',
      ],
      [
        [
          ['cancel', -2],
          ['answer', -1],
        ],
        'cancelled',
      ],
      [
        [
          ['cancel', 1],
          ['answer', 0],
        ],
        'answered',
      ],
      [
        [
          ['answer', 1],
          ['cancel', 2],
        ],
        'expired',
      ],
    ];
    const races = [];
    for (const [commands, winner] of orders) {
      const asked = await ask(desk, { timeout_s: 0.1 });
      for (const [name, offset] of commands) {
        const stamp = { id: name, at: new Date(Date.parse(asked.expires_at) + offset).toISOString() };
        await desk.temporal.workflow
          .getHandle(asked.workflow_id)
          .signal(name, name === 'answer' ? pick('Small') : {}, stamp);
      }
      races.push({ winner, waiters: Promise.all([1, 2, 3].map(() => outcomeOf(desk, asked))) });
    }
    await desk.startWorker();
    for (const { winner, waiters } of races)
      expect((await waiters).map(({ status }) => status)).toEqual(Array(3).fill(winner));
  }),
);

test.concurrent('a backlog gets 429, and the command that ends the question still gets in', () =>
  withNoWorker(async (desk) => {
    const asked = await ask(desk, { require_ack: true });
    const handle = desk.temporal.workflow.getHandle(asked.workflow_id);
    for (let sent = 0; sent < 13; sent++) await handle.signal('delivery', { padding: 'x'.repeat(1_000_000) });

    const refused = await desk.api.post(`${asked.path}/delivery`, { state: 'started', waiter: 'w' });
    expect(refused).toMatchObject({ status: 429, body: { code: 'backlog_full' } });
    expect(refused.headers.get('retry-after')).toBe('1');
    expect((await desk.api.post(`${asked.path}/answer`, pick('Small'))).status).toBe(202);
    await desk.startWorker();
    expect((await outcomeOf(desk, asked)).status).toBe('answered');
  }),
);

test.concurrent('it runs to its end with the workflow cache off', () => {
  const events = [];
  return withParley(
    { onEvent: ({ type }) => void events.push(type) },
    { worker: { maxCachedWorkflows: 0 } },
    async (desk) => {
      const { path } = await ask(desk, { require_ack: true, remind_after_s: [0.1] });
      await eventually(() => expect(events).toContain('clarification.reminder'));
      await desk.api.command(`${path}/answer`, { answers: [{ question_id: 'q1', custom_text: 'x'.repeat(2000) }] });
      await desk.api.command(`${path}/delivery`, { state: 'started', waiter: 'w' });
      expect((await desk.api.command(`${path}/delivery`, { state: 'confirmed', waiter: 'w' })).body.delivery).toBe(
        'confirmed',
      );
    },
  );
});
