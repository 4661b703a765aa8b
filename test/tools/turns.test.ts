import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { parleyTools } from '../../src/sdk/adapters/ai-sdk';
import { Parley } from '../../src/sdk/http';
import { BY, createShop } from '../actions/support';
import { eventually, sharedParley, unique } from '../support/parley';

const shop = createShop();
const [refund] = shop.actions;
const stamped = {
  ...refund,
  code: 'orders.stamp',
  input: z.object({ order_id: z.string(), ref: z.string().default(randomUUID) }),
};
const validated = [];
const counted = {
  ...refund,
  code: 'counted',
  input: z.object({ order_id: z.string().refine((id) => validated.push(id)) }),
};
// There is no database here: a turn's rules need only Temporal.
const desk = sharedParley({ actions: [...shop.actions, stamped, counted] });
const customer = { id: BY.by };
const answer = (id, custom_text) =>
  desk.parley.clarifications.answer(id, { answers: [{ question_id: 'q1', custom_text }] });

/** A turn over plain REST. */
function restTurn() {
  const turn = { session_id: unique(), turn_id: 'm1', customer };
  return async (name, args, { wait = 0, ...more } = {}) => {
    const { status, body } = await desk.api.post(`/v1/tools/${name}?wait=${wait}`, {
      ...turn,
      arguments: args,
      ...more,
    });
    expect(status).toBe(200);
    return body;
  };
}

/** A turn through an adapter. Each call of the result starts a run, as a restart does. */
function adapterTurn() {
  const turn = { sessionId: unique(), turnId: 'm1', customer, waitS: 0 };
  return async (options) => {
    const tools = await parleyTools(desk.parley, { ...turn, ...options });
    return (name, args, details) => tools[name].execute(args, details);
  };
}

async function confirm(id) {
  await eventually(async () => expect((await desk.parley.actions.get(id)).status).toBe('awaiting_confirmation'));
  await desk.parley.actions.confirm(id, BY);
}

test.concurrent('the list has the actions of the customer, under safe names', async () => {
  const names = async (query) => (await desk.api.get(`/v1/tools${query}`)).body.items.map(({ name }) => name);
  expect(await names('')).toEqual(['ask_user', 'wait']);
  expect(await names('?customer_id=c')).toContain('orders_stamp');
  expect(await names('?customer_id=c')).not.toContain('per_order');
  expect(await names('?customer_id=c&customer_type=member')).toContain('per_order');
  expect((await desk.api.get('/v1/tools?customer_type=member')).status).toBe(400);
  const unknown = await desk.api.post('/v1/tools/refund', { session_id: 's', arguments: {} });
  expect(unknown).toMatchObject({ status: 404, body: { detail: expect.stringContaining('needs a customer') } });
});

test.concurrent("a call's arguments go through the action's schema once", async () => {
  const order_id = shop.order().id;
  expect(await restTurn()('counted', { order_id })).toMatchObject({ status: 'pending' });
  expect(validated).toEqual([order_id]);
});

test.concurrent('the same question gets the same resource, open or ended, until the turn changes', async () => {
  const call = restTurn();
  const { id } = await call('ask_user', { question: 'Which size?' });
  expect(await call('ask_user', { questions: [{ prompt: ' Which size? ' }] })).toMatchObject({ id, status: 'pending' });
  await answer(id, 'Small');
  const again = await call('ask_user', 'Which size?', { wait: 30 });
  expect(again).toMatchObject({ id, status: 'answered', answers: [{ custom_text: 'Small' }] });
  expect(again).not.toHaveProperty('recovered');
  const next = await call('ask_user', { question: 'Which size?' }, { turn_id: 'm2' });
  expect(next.status).toBe('pending');
  expect(next.id).not.toBe(id);
});

test.concurrent('the same proposal is paid once, however its arguments are written', async () => {
  const [call, order] = [restTurn(), shop.order()];
  const { id } = await call('refund', { order_id: order.id });
  await confirm(id);
  for (const args of [{ order_id: order.id, amount: null }, `{"amount": "5", "order_id": "${order.id}"}`]) {
    expect(await call('refund', args, { wait: 30 })).toMatchObject({ id, status: 'succeeded' });
  }
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('a default that differs each time does not make a call another', async () => {
  const [call, args] = [restTurn(), { order_id: shop.order().id }];
  const { id } = await call('orders_stamp', args);
  expect(await call('orders_stamp', args)).toMatchObject({ id, status: 'pending' });
});

test.concurrent('calls that race get one resource for each different call', async () => {
  const call = restTurn();
  const orders = [shop.order(), shop.order(), shop.order()];
  const all = () =>
    Promise.all(
      [...orders, ...orders].flatMap(({ id }) => [
        call('refund', { order_id: id }),
        call('ask_user', { question: `${id}?` }),
      ]),
    );
  const ids = (await all()).map(({ id }) => id);
  expect(new Set(ids).size).toBe(6);
  expect(ids.slice(6)).toEqual(ids.slice(0, 6));
  expect((await all()).map(({ id }) => id)).toEqual(ids);
  expect((await desk.parley.actions.get(ids[2])).arguments.order_id).toBe(orders[1].id);
});

test.concurrent('a later turn joins a proposal that is still open', async () => {
  const [call, args] = [restTurn(), { order_id: shop.order().id }];
  const { id } = await call('refund', args);
  expect(await call('refund', args, { turn_id: 'm2' })).toMatchObject({ id, status: 'pending' });

  // The later turn is run again after the refund, as after a restart.
  await desk.parley.actions.get(id, { waitS: 60, until: 'prepared' });
  await desk.parley.actions.confirm(id, BY, { waitS: 60 });
  expect(await call('refund', args, { turn_id: 'm2' })).toMatchObject({ id, status: 'succeeded' });
});

test.concurrent('calls that join and create at the same time are all found again', async () => {
  const call = restTurn();
  const orders = [shop.order(), shop.order(), shop.order()].map(({ id }) => ({ order_id: id }));
  for (const args of orders.slice(0, 2)) await call('refund', args);
  const laterTurn = async () =>
    (await Promise.all(orders.map((args) => call('refund', args, { turn_id: 'm2' })))).map(({ id }) => id);
  const ids = await laterTurn();
  for (const id of ids) {
    await desk.parley.actions.get(id, { waitS: 60, until: 'prepared' });
    await desk.parley.actions.confirm(id, BY, { waitS: 60 });
  }
  expect(await laterTurn()).toEqual(ids);
});

test.concurrent('after a restart a reworded proposal is recovered, and a further call starts one', async () => {
  const [start, order] = [adapterTurn(), shop.order()];
  const { id } = await (await start())('refund', { order_id: order.id, amount: 5 });

  const call = await start({ waitS: 60, onPending: (action) => confirm(action.id) });
  expect(await call('refund', { order_id: order.id, amount: -1 })).toMatchObject({ status: 'error' });
  expect(await call('refund', { order_id: order.id, amount: 7 })).toMatchObject({
    id,
    status: 'succeeded',
    recovered: true,
    proposed: { code: 'refund', arguments: { amount: 5 } },
    instruction: expect.stringContaining('started nothing new'),
  });
  expect(order.ledger).toHaveLength(1);

  const further = await call('refund', { order_id: order.id, amount: 7 });
  expect(further.recovered).toBeUndefined();
  expect((await desk.parley.actions.get(further.id)).arguments.amount).toBe(7);
});

test.concurrent('reworded parallel calls each recover their own earlier call, in any order', async () => {
  const start = adapterTurn();
  const askAll = async (prompts) => {
    const call = await start();
    return Promise.all(prompts.map((question) => call('ask_user', { question })));
  };
  const [size, colour] = await askAll(['Which size?', 'Which colour?']);
  expect(size.id).not.toBe(colour.id);
  const results = await askAll(['What colour is best?', 'What colour is best?', 'And your size?', 'Gift wrap?']);
  expect(results.slice(0, 3)).toMatchObject([
    { id: colour.id, recovered: true },
    { id: colour.id, recovered: true },
    { id: size.id, recovered: true, asked: { questions: [{ prompt: 'Which size?' }] } },
  ]);
  expect(results[3].recovered).toBeUndefined();
  expect([size.id, colour.id]).not.toContain(results[3].id);
});

test.concurrent('an earlier question is not recovered for an action, nor for another turn', async () => {
  const start = adapterTurn();
  await (
    await start()
  )('ask_user', { question: 'Which order?' });
  expect(await (await start())('refund', { order_id: shop.order().id })).not.toHaveProperty('recovered');
  expect(await (await start({ turnId: 'm2' }))('ask_user', { question: 'Which one?' })).not.toHaveProperty('recovered');
});

test.concurrent('onPending hears once of each resource, and a wait can time out or be aborted', async () => {
  const shown = [];
  const call = await adapterTurn()({ waitS: 1, onPending: (resource) => shown.push(resource) });
  const { id, status } = await call('ask_user', { question: 'Which size?' });
  expect(status).toBe('pending');
  await call('wait', { id });
  expect(shown).toMatchObject([{ id, questions: [{ prompt: 'Which size?' }] }]);

  const aborter = new AbortController();
  const endless = await adapterTurn()({ waitS: undefined, onPending: () => aborter.abort(new Error('Stopped')) });
  await expect(endless('ask_user', { question: 'Which size?' }, { abortSignal: aborter.signal })).rejects.toThrow(
    'Stopped',
  );
});

test.concurrent('wrong arguments are a result, and use up nothing', async () => {
  const call = restTurn();
  for (const [name, args, cause] of [
    ['refund', {}, 'arguments.order_id'],
    ['refund', [1], 'must be a JSON object'],
    ['refund', '{"order_id": 9007199254740993}', 'arguments.order_id has too many digits'],
    ['ask_user', { options: ['A'] }, 'prompt is required'],
    ['wait', { id: 'made-up' }, 'no such'],
  ]) {
    expect(await call(name, args)).toMatchObject({ status: 'error', instruction: expect.stringContaining(cause) });
  }
  expect(await call('ask_user', { question: 'Which?' }, { seen: [] })).not.toHaveProperty('recovered');
});

test.concurrent('over REST an optional null is left out, and a reused key gives what it made', async () => {
  const order = shop.order();
  const body = { session_id: unique(), code: 'refund', customer, arguments: { order_id: order.id, amount: null } };
  const headers = { 'idempotency-key': 'k' };
  const created = await desk.api.post('/v1/actions', body, headers);
  expect(created.body.arguments).toEqual({ order_id: order.id, amount: 5 });
  const reused = await desk.api.post('/v1/actions', { ...body, arguments: { order_id: order.id, amount: 6 } }, headers);
  expect(reused.body).toMatchObject({ code: 'key_reused', resource: { id: created.body.id } });
  expect(reused.body.detail).not.toMatch(/new key/);
});

test.concurrent('with no turn, the same call through the HTTP client rejoins what is open', async () => {
  const { tools } = new Parley({ url: desk.url });
  const session_id = unique();
  for (const [name, args] of [
    ['ask_user', { question: 'Why?' }],
    ['refund', { order_id: shop.order().id }],
  ]) {
    const call = () => tools.call(name, { session_id, customer, arguments: args });
    const { id } = await call();
    expect(await call()).toMatchObject({ id, status: 'pending' });
  }
});
