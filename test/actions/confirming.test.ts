import { ActionRefusedError, UnknownOutcomeError } from '../../src';
import { withoutNotes } from '../../src/domain/actions/resource';
import { actionResult } from '../../src/domain/tools/results';
import { eventsOf } from '../support/history';
import { receiver } from '../support/host';
import { eventually, inTime, sharedParley, unique } from '../support/parley';
import { BY, createShop, eventsIn, gate, proposal, propose } from './support';

const shop = createShop();
const heard = receiver();
const desk = sharedParley({ actions: shop.actions, onEvent: heard.onEvent });
const fail = (error) => () => Promise.reject(error);

test.concurrent('a confirmed action runs once, with what was previewed and who confirmed it', async () => {
  const order = shop.order();
  const action = await propose(desk, 'reconciled', order, { metadata: { ticket: 7 } });
  expect(action).toMatchObject({
    status: 'awaiting_confirmation',
    prompt: `Refund ${order.id}?`,
    message: null,
    attempts: 0,
  });
  expect(Date.parse(action.expires_at) - Date.parse(action.created_at)).toBe(900_000);

  const { body } = await action.send('confirm?wait=30', { ...BY, metadata: { channel: 'web' } });

  expect(body).toMatchObject({ status: 'succeeded', message: 'Refunded', data: { attempt: 1 }, attempts: 1 });
  expect(body.timeline).toMatchObject([
    { event: 'preparing' },
    { event: 'awaiting_confirmation' },
    { event: 'executing', by: 'cus_1' },
    { event: 'succeeded' },
  ]);
  expect(order.ledger).toEqual([action.idempotency_key]);
  expect(order.calls.at(-1)).toMatchObject({
    args: { order_id: order.id, amount: 5 },
    ctx: {
      actionId: action.id,
      sessionId: action.session_id,
      customer: { id: 'cus_1', type: 'member' },
      metadata: { ticket: 7 },
      binding: { bound: order.id },
      confirmedBy: 'cus_1',
      confirmation: { channel: 'web' },
      attempt: 1,
    },
  });
  await eventually(() => expect(heard.about(action.id)).toHaveLength(4));
  expect(heard.about(action.id).every(({ type, data }) => type === `action.${data.status}`)).toBe(true);
});

test.concurrent('bad arguments and unknown codes get 400, and an unlisted customer type 403', async () => {
  const order = shop.order();
  const create = (code, extra) => desk.api.post('/v1/actions', proposal(code, order, extra));
  expect((await create('refund', { arguments: { order_id: 1 } })).body.errors).toMatchObject([
    { path: 'arguments.order_id' },
  ]);
  expect((await create('refund', { arguments: { order_id: 'x'.repeat(65_536) } })).status).toBe(400);
  expect((await create('constructor')).body.errors).toMatchObject([{ path: 'code' }]);
  expect((await create('per_order', { customer: { id: 'c', type: 'guest' } })).status).toBe(403);
  expect((await create('per_order', { customer: { id: 'c' } })).status).toBe(403);
  expect(order.calls).toEqual([]);
});

test.concurrent('a JSON Schema is enforced, even on a number too large for JSON to store', async () => {
  const send = (args) =>
    desk.api.post(
      '/v1/actions',
      JSON.stringify(proposal('by_schema', shop.order(), { arguments: 'ARGS' })).replace('"ARGS"', args),
    );
  const replies = await Promise.all(['{"amount": 1e999}', '{"amount": 0}', '{}'].map(send));
  expect(replies.map(({ body }) => body.errors[0].path)).toEqual(Array(3).fill('arguments.amount'));
});

test.concurrent('a confirm with a wait outlasts a slow authorization', async () => {
  const order = shop.order({ authorize: () => desk.api.get(`${action.path}?wait=3.5`).then(() => true) });
  const action = await propose(desk, 'guarded', order);
  expect(await desk.api.post(`${action.path}/confirm?wait=30`, BY)).toMatchObject({
    status: 200,
    body: { status: 'succeeded' },
  });
});

test.concurrent('types and intents offer a customer only what their type may have', async () => {
  const { body } = await desk.api.get('/v1/action-types?customer_type=guest');
  expect(body.items.map(({ code }) => code)).not.toContain('per_order');
  expect(body.items[0]).toMatchObject({ code: 'refund', input_schema: { type: 'object', required: ['order_id'] } });
  const match = async (text) => (await desk.api.post('/v1/intents', { text, customer: { id: 1 } })).body;
  expect([await match('A REFUND please'), await match('hello')]).toEqual([{ matches: ['refund'] }, { matches: [] }]);
});

test.concurrent('a preview may refuse, is retried when it errors, and never ends unknown', async () => {
  const refusing = shop.order({ preview: fail(new Error('wrapped', { cause: new ActionRefusedError('Too old') })) });
  const flaky = shop.order({
    preview: (_ctx, { calls }) => (calls.length < 3 ? Promise.reject(new Error('blip')) : 'Sure?'),
  });
  const broken = shop.order({ preview: fail(new Error('password=hunter2')) });
  const unsure = shop.order({ preview: fail(new UnknownOutcomeError('Cannot tell')) });

  const actions = await Promise.all([refusing, flaky, broken, unsure].map((order) => propose(desk, 'refund', order)));

  expect(actions).toMatchObject([
    { status: 'refused', message: 'Too old' },
    { prompt: 'Sure?' },
    { status: 'failed' },
    { status: 'failed' },
  ]);
  expect(refusing.calls).toHaveLength(1);
  expect(actions[2].timeline.at(-1).cause).toBe('password=hunter2');
  const told = [actions[2].message, actionResult(actions[2]), withoutNotes(actions[2], { staff: true })];
  expect(JSON.stringify(told)).not.toContain('hunter2');
});

test.concurrent('a slow preview gives 202, cannot be confirmed unseen, and ends a wait begun on it', async () => {
  const { open, opened } = gate();
  const created = await desk.api.post('/v1/actions', proposal('refund', shop.order({ preview: () => opened })));
  expect(created).toMatchObject({ status: 202, body: { status: 'preparing', prompt: null } });
  const path = `/v1/actions/${created.body.id}`;
  const waiting = desk.api.get(`${path}?wait=30`);
  expect((await desk.api.command(`${path}/confirm`, BY)).status).toBe(409);
  open('Sure?');
  expect((await waiting).body.status).toBe('awaiting_confirmation');
});

test.concurrent('twins proposed at once make one action, and only the same proposal is given it', async () => {
  const order = shop.order();
  const create = (extra, headers) => desk.api.post('/v1/actions', proposal('refund', order, extra), headers);
  const replies = await Promise.all(Array.from({ length: 6 }, () => create()));
  const { id } = replies[0].body;
  expect(replies.map(({ body }) => body.id)).toEqual(Array(6).fill(id));
  expect(replies.filter(({ status }) => status === 200)).toHaveLength(5);

  expect((await create({ arguments: { amount: 5, order_id: order.id } })).body.id).toBe(id);
  const duplicate = { status: 409, body: { code: 'duplicate_action', resource: { id } } };
  expect(await create({ session_id: unique() })).toMatchObject(duplicate);
  expect(await create({}, { 'idempotency-key': 'new' })).toMatchObject(duplicate);
  expect((await create({ customer: { id: 'cus_2' } })).body.id).not.toBe(id);

  await desk.api.command(`/v1/actions/${id}/cancel`);
  const next = await create({}, { 'idempotency-key': 'new' });
  expect(next.body.idempotency_key).not.toBe(replies[0].body.idempotency_key);
  expect(await create({}, { 'idempotency-key': 'new' })).toMatchObject({ status: 200, body: { id: next.body.id } });
  expect((await create({ metadata: { a: 1 } }, { 'idempotency-key': 'new' })).status).toBe(422);
});

test.concurrent('a dedupeKey makes twins of proposals whose arguments differ', async () => {
  const order = shop.order();
  await propose(desk, 'per_order', order);
  const other = proposal('per_order', order, { arguments: { order_id: order.id, amount: 9 } });
  expect((await desk.api.post('/v1/actions', other)).body.code).toBe('duplicate_action');
});

test.concurrent('only the customer may confirm or decline, and a denial leaves the action waiting', async () => {
  const order = shop.order();
  const action = await propose(desk, 'refund', order);
  for (const name of ['confirm', 'decline']) {
    // With a wait, a slow verdict does not make the helper send the vote again.
    expect(await action.send(`${name}?wait=60`, { by: 'stranger' })).toMatchObject({
      status: 403,
      body: { code: 'not_authorized' },
    });
  }
  const { body } = await action.send('decline', BY);
  expect(eventsIn(body)).toEqual(['preparing', 'awaiting_confirmation', 'denied', 'denied', 'declined']);
  expect(body.message).toMatch(/nothing was changed/);
  expect((await action.send('confirm', BY)).body.code).toBe('not_active');
  expect(order.ledger).toEqual([]);
});

test.concurrent('an authorization hook decides, may change its mind, and is a 503 while it is broken', async () => {
  const order = shop.order();
  const action = await propose(desk, 'guarded', order);
  expect((await action.send('confirm', BY)).status).toBe(403);
  order.script.authorize = fail(new ActionRefusedError('Ask a manager'));
  expect((await action.send('confirm', BY)).body).toMatchObject({ code: 'not_authorized', detail: 'Ask a manager' });
  for (const answer of [null, undefined, 1, 'true', {}]) {
    order.script.authorize = () => answer;
    expect((await action.send('confirm', BY)).status).toBe(403);
  }
  order.script.authorize = fail(new Error('directory is down'));
  const broken = await action.send('confirm', BY);
  expect(broken).toMatchObject({ status: 503, body: { resource: { status: 'awaiting_confirmation' } } });
  expect(JSON.stringify(broken.body)).not.toContain('directory');
  order.script.authorize = () => true;
  expect((await action.send('confirm?wait=30', BY)).body.status).toBe('succeeded');
});

test.concurrent('confirmations and a cancel that pile up behind an authorization lead to one execution', async () => {
  const { open, opened } = gate();
  const order = shop.order({ authorize: () => opened });
  const action = await propose(desk, 'guarded', order);
  const first = desk.api.post(`${action.path}/confirm`, { by: 'first' });
  await eventually(() => expect(order.callsTo('authorize')).toHaveLength(1));
  const rivals = [
    ['confirm', { by: 'first' }],
    ['confirm', { by: 'second' }],
    ['cancel', {}],
  ];
  const stored = await Promise.all([
    first,
    ...rivals.map(([name, body]) => desk.api.post(`${action.path}/${name}`, body)),
  ]);
  expect(stored.map(({ status }) => status)).toEqual([202, 202, 202, 202]);

  open(true);

  await action.reaches('succeeded');
  const again = await Promise.all(rivals.map(([name, body]) => action.send(name, body)));
  expect(again.map(({ status }) => status)).toEqual([200, 409, 409]);
  expect(order.callsTo('execute')).toMatchObject([{ confirmedBy: 'first' }]);
});

test.concurrent('a caller who asks again during a slow authorization hears its denial', async () => {
  const { open, opened } = gate();
  const order = shop.order({ authorize: () => opened });
  const action = await propose(desk, 'guarded', order);
  expect((await desk.api.post(`${action.path}/confirm`, BY)).status).toBe(202);
  const again = desk.api.post(`${action.path}/confirm?wait=60`, BY);
  await eventually(async () => {
    const events = await eventsOf(desk, action.workflow_id);
    expect(events.filter((event) => event.workflowExecutionSignaledEventAttributes)).toHaveLength(2);
  });
  open(false);
  expect((await again).status).toBe(403);
  expect(order.callsTo('authorize')).toHaveLength(1);
});

test.concurrent('a reply counts only as a whole word from the lists in force', async () => {
  const order = shop.order();
  const [usual, french] = await Promise.all([propose(desk, 'refund', order), propose(desk, 'per_order', order)]);
  const reply = async (action, text) => (await action.send('reply?wait=30', { ...BY, text })).body;
  expect(await reply(usual, 'yes, but only half')).toMatchObject({
    decision: 'unclear',
    action: { status: 'awaiting_confirmation' },
  });
  expect((await reply(french, 'yes')).decision).toBe('unclear');
  expect(await reply(usual, '不要。')).toMatchObject({ decision: 'decline', action: { status: 'declined' } });
  expect(await reply(french, ' OUI! ')).toMatchObject({ decision: 'confirm', action: { status: 'succeeded' } });
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('an unconfirmed action expires', async () => {
  const order = shop.order();
  const action = await inTime((seconds) => propose(desk, `within_${seconds}`, order, { session_id: unique() }));
  await action.reaches('expired');
  expect((await action.send('confirm', BY)).body.code).toBe('not_active');
  expect(order.ledger).toEqual([]);
});
