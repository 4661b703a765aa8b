import { z } from 'zod';
import { ParleyPlugin } from '../../src/plugin';
import { ask, pick } from '../clarifications/support';
import { eventually, loggedWith, withParley, workerLog } from '../support/parley';
import { BY, createShop, gate, proposal, propose } from './support';

/* The configuration changes while actions are open, or differs between the API and a worker. */

const shop = createShop();
const [refund] = shop.actions;

async function deploy(desk, changes) {
  await desk.stopWorker();
  await desk.startWorker({ plugins: [new ParleyPlugin({ ...desk.config, ...changes })] });
}

test.concurrent('an authorizeConfirmation that is deployed after the proposal is asked', () =>
  withParley({ actions: [refund] }, {}, async (desk) => {
    const action = await propose(desk, 'refund', shop.order());
    await deploy(desk, { actions: [{ ...refund, authorizeConfirmation: (ctx) => ctx.confirmedBy === 'manager' }] });
    expect((await action.send('confirm', BY)).status).toBe(403);
    expect((await action.send('confirm?wait=30', { by: 'manager' })).body.status).toBe('succeeded');
  }),
);

test.concurrent('once the hook or the whole action is removed, the customer can still decline', () => {
  const actions = [
    { ...refund, authorizeConfirmation: () => false },
    { ...refund, code: 'retired' },
  ];
  return withParley({ actions }, {}, async (desk) => {
    const [guarded, retired] = await Promise.all(actions.map(({ code }) => propose(desk, code, shop.order())));
    await deploy(desk, { actions: [refund] });
    expect((await guarded.send('confirm', BY)).body).toMatchObject({
      status: 503,
      detail: expect.stringMatching(/no longer deployed/),
    });
    expect((await guarded.send('decline', { by: 'stranger' })).status).toBe(403);
    for (const action of [guarded, retired]) expect((await action.send('decline', BY)).body.status).toBe('declined');
  });
});

test.concurrent('a worker that lacks the action or its policy leaves it to a newer one, for a while', () => {
  const actions = [
    { ...refund, approval: [{ by: 'user:mia' }] },
    { ...refund, code: 'added' },
  ];
  return withParley({ actions }, { worker: false }, async (desk) => {
    const create = async (code) => (await desk.api.post('/v1/actions', proposal(code, shop.order()))).body;
    const prepared = async ({ id }) => (await desk.api.get(`/v1/actions/${id}?wait=30&until=prepared`)).body;
    await deploy(desk, { actions: [refund], unknownNameWaitS: 0.1 });
    expect((await prepared(await create('added'))).status).toBe('failed');

    await deploy(desk, { actions: [refund] });
    const waiting = await Promise.all(['refund', 'added'].map(create));
    for (const { id } of waiting) await loggedWith({ action: id });
    await deploy(desk, {});
    expect(await Promise.all(waiting.map(prepared))).toMatchObject([
      { status: 'awaiting_confirmation', approval: { stages: [{ by: ['user:mia'] }] } },
      { status: 'awaiting_confirmation' },
    ]);
  });
});

test.concurrent('an attempt that meets a worker without the action is not spent', () =>
  withParley({ actions: [{ ...refund, maxAttempts: 1 }] }, {}, async (desk) => {
    const order = shop.order({
      execute: (ctx, self) => (ctx.attempt === 1 ? { outcome: 'retryable_failed', message: 'Busy' } : self.commit(ctx)),
    });
    const action = await propose(desk, 'refund', order);
    await action.send('confirm?wait=30', BY);
    await deploy(desk, { actions: [] });
    await action.send('retry', { attempt: 1, by: 'ops' }, { 'idempotency-key': 'once' });
    const handedBack = ({ message, meta }) => meta?.action === action.id && /leaves the task/.test(message);
    await eventually(() => expect(workerLog.some(handedBack)).toBe(true));
    await deploy(desk, {});
    const { timeline } = await action.reaches('succeeded');
    expect(timeline.at(-2)).toMatchObject({ event: 'executing', via: 'retry', by: 'ops' });
    expect(order.ledger).toHaveLength(1);
  }),
);

test.concurrent('a dedupeKey that hangs is a 503, and until names the goal', () => {
  const actions = [refund, { ...refund, code: 'stuck', timeoutS: 0.2, dedupeKey: () => new Promise(() => {}) }];
  return withParley({ actions }, {}, async (desk) => {
    const stuck = await desk.api.post('/v1/actions', proposal('stuck', shop.order()));
    expect(stuck.body).toMatchObject({ status: 503, detail: expect.stringContaining('dedupeKey') });

    const { open, opened } = gate();
    const { body } = await desk.api.post('/v1/actions', proposal('refund', shop.order({ preview: () => opened })));
    const waitFor = (until) => desk.api.get(`/v1/actions/${body.id}?wait=60&until=${until}`);
    const outcome = waitFor('outcome');
    open('Sure?');
    for (const _time of [1, 2]) expect((await waitFor('prepared')).body.status).toBe('awaiting_confirmation');
    await desk.api.command(`/v1/actions/${body.id}/decline`, BY);
    expect((await outcome).body.status).toBe('declined');
  });
});

test.concurrent('a worker whose policy is older than that of the API skips no stage', () => {
  const [customer, mia] = [{ by: 'customer' }, { by: 'user:mia' }];
  const actions = [
    { ...refund, code: 'fixed', approval: [customer, mia] },
    { ...refund, code: 'hook', approval: () => [customer, mia] },
  ];
  return withParley({ actions }, { worker: false }, async (desk) => {
    const older = [
      { ...refund, code: 'fixed', approval: [customer] },
      { ...refund, code: 'hook', reviewAmendment: () => 'keep' },
    ];
    await deploy(desk, { actions: older, unknownNameWaitS: 0.1 });
    const proposed = await Promise.all(actions.map(({ code }) => propose(desk, code, shop.order())));
    expect(proposed.map(({ status }) => status)).toEqual(['failed', 'failed']);
  });
});

test.concurrent('a worker whose policy is older than that of the API judges no amendment', () => {
  const [customer, mia] = [{ by: 'customer' }, { by: 'user:mia' }];
  const amendable = { ...refund, reviewAmendment: () => 'reconfirm' };
  const actions = [
    { ...amendable, code: 'fixed', approval: [customer, mia] },
    { ...amendable, code: 'hook', approval: () => [customer, mia] },
  ];
  return withParley({ actions }, {}, async (desk) => {
    const proposed = await Promise.all(actions.map(({ code }) => propose(desk, code, shop.order())));
    const older = [
      { ...amendable, code: 'fixed', approval: [customer] },
      { ...amendable, code: 'hook' },
    ];
    await deploy(desk, { actions: older, unknownNameWaitS: 0.1 });
    for (const action of proposed) {
      const { arguments: before } = await action.read();
      const amendment = { arguments: { ...before, amount: 5000 }, revision: 1, ...BY };
      expect((await action.send('amend', amendment)).status).toBe(503);
      expect((await action.read()).approval).toMatchObject({ revision: 1, stages: [{}, {}] });
    }
  });
});

test.concurrent('a vote that could not be checked does not count, and shows in the timeline', () => {
  const groups = { managers: () => Promise.reject(new Error('The directory is away')) };
  return withParley(
    { actions: [{ ...refund, approval: [{ by: 'group:managers' }] }], groups: { managers: ['mia'] } },
    {},
    async (desk) => {
      const action = await propose(desk, 'refund', shop.order());
      await deploy(desk, { groups });
      expect((await action.send('decline', { by: 'mia' })).status).toBe(503);
      const { status, timeline } = await action.read();
      expect([status, timeline.at(-1)]).toMatchObject(['awaiting_confirmation', { event: 'unchecked', by: 'mia' }]);
    },
  );
});

test.concurrent('a worker that lacks a group leaves a vote and an answer to a newer one', () =>
  withParley(
    { actions: [{ ...refund, approval: [{ by: 'group:managers' }] }], groups: { managers: ['mia'] } },
    {},
    async (desk) => {
      const action = await propose(desk, 'refund', shop.order());
      const asked = await ask(desk, { to: ['group:managers'] });
      await deploy(desk, { actions: [refund], groups: {} });
      const replies = await Promise.all([
        desk.api.post(`${action.path}/confirm`, { by: 'mia' }),
        desk.api.post(`${asked.path}/answer`, pick('Small', 'mia')),
      ]);
      expect(replies.map(({ status }) => status)).toEqual([202, 202]);
      await loggedWith({ action: action.id });
      await deploy(desk, {});
      await action.reaches('succeeded');
      expect((await desk.api.get(`${asked.path}?wait=30`)).body.status).toBe('answered');
    },
  ),
);

test.concurrent('an answer that was told 202 outlasts a directory that is away when a worker first checks it', () => {
  let lookups = 0;
  const managers = () => (++lookups < 3 ? Promise.reject(new Error('The directory is away')) : ['mia']);
  return withParley({ groups: { managers: ['mia'] } }, { worker: false }, async (desk) => {
    const asked = await ask(desk, { to: ['group:managers'] });
    expect((await desk.api.post(`${asked.path}/answer`, pick('Small', 'mia'))).status).toBe(202);
    await deploy(desk, { groups: { managers } });
    expect([(await desk.api.get(`${asked.path}?wait=30`)).body.status, lookups]).toEqual(['answered', 3]);
  });
});

test.concurrent('a transformed value inside a list is refused too, when its neighbour is amended', () => {
  const line = z.object({ price: z.number().transform((dollars) => dollars * 100), note: z.string().optional() });
  const input = z.object({ order_id: z.string(), lines: z.array(line) });
  return withParley({ actions: [{ ...refund, input, reviewAmendment: () => 'keep' }] }, {}, async (desk) => {
    const order = shop.order();
    const action = await propose(desk, 'refund', order, { arguments: { order_id: order.id, lines: [{ price: 3 }] } });
    const amended = { order_id: order.id, lines: [{ price: 300, note: 'Torn' }] };
    const { body } = await action.send('amend', { arguments: amended, revision: 1, ...BY });
    expect(body).toMatchObject({ status: 400, errors: [{ path: 'arguments.lines.0.price' }] });
  });
});

test.concurrent('an amendment that sends back a value that the schema has transformed is refused', () => {
  const input = z.object({
    order_id: z.string(),
    amount: z.number().transform((dollars) => dollars * 100),
    note: z.string().optional(),
  });
  return withParley({ actions: [{ ...refund, input, reviewAmendment: () => 'keep' }] }, {}, async (desk) => {
    const order = shop.order();
    const action = await propose(desk, 'refund', order, { arguments: { order_id: order.id, amount: 3 } });
    const amend = (amount) =>
      action.send('amend', { arguments: { order_id: order.id, amount, note: 'Torn' }, revision: 1, ...BY });
    expect((await amend(300)).body).toMatchObject({ status: 400, errors: [{ path: 'arguments.amount' }] });
    expect((await amend(3)).body.arguments).toMatchObject({ amount: 300, note: 'Torn' });
  });
});
