import { once } from 'node:events';
import { ActionRefusedError, RetryableActionError, UnknownOutcomeError } from '../../src';
import { eventually, inTime, loggedWith, sharedParley, unique } from '../support/parley';
import { BY, createShop, eventsIn, gate, proposal, propose } from './support';

const shop = createShop();
const desk = sharedParley({ actions: shop.actions });
const fail = (error) => () => Promise.reject(error);
const commitThenFail = (ctx, order) => Promise.reject(new Error(`reset after ${order.commit(ctx).message}`));
const resolution = (outcome) => ({ outcome, by: 'ops' });
const key = () => ({ 'idempotency-key': unique() });

async function confirmed(code, script) {
  const order = shop.order(script);
  const action = await propose(desk, code, order);
  expect((await action.send('confirm', BY)).status).toBe(200);
  return { order, action };
}

test.concurrent('the outermost classified error counts, and a refusal is not tried again', async () => {
  const refusal = new ActionRefusedError('Already shipped', { cause: new UnknownOutcomeError('inner') });
  const { order, action } = await confirmed('refund', { execute: fail(new Error('outer', { cause: refusal })) });
  expect(await action.reaches('refused')).toMatchObject({ message: 'Already shipped', attempts: 1 });
  expect(order.callsTo('execute')).toHaveLength(1);
});

test.concurrent('a refusal that is returned in place of thrown is no success', async () => {
  const { action } = await confirmed('refund', { execute: () => ({ outcome: 'refused', message: 'Not refunded' }) });
  expect((await action.reaches('refused')).message).toBe('Not refunded');
});

test.concurrent(
  'a retryable failure is tried maxAttempts times, rests, and is retried under the same key',
  async () => {
    const { order, action } = await confirmed('refund', { execute: fail(new RetryableActionError('Bank is closed')) });
    const resting = await action.reaches('retryable_failed');
    expect(resting).toMatchObject({ attempts: 3, message: 'Bank is closed' });
    expect(eventsIn(resting).slice(2)).toEqual(['executing', 'retryable_failed']);
    expect((await desk.api.post('/v1/actions', proposal('refund', order, { session_id: 'other' }))).status).toBe(409);

    delete order.script.execute;
    const sameKey = key();
    expect((await action.send('retry?wait=30', {}, sameKey)).body).toMatchObject({ status: 'succeeded', attempts: 4 });
    expect((await action.send('retry', {}, sameKey)).status).toBe(200);
    expect((await action.send('retry', {})).status).toBe(409);
    expect(new Set(order.callsTo('execute').map((ctx) => ctx.idempotencyKey))).toEqual(
      new Set([action.idempotency_key]),
    );
  },
);

test.concurrent('a resting action fails on cancel', async () => {
  const { action } = await confirmed('refund', { execute: fail(new RetryableActionError('No')) });
  await action.reaches('retryable_failed');
  expect((await action.send('cancel')).body.status).toBe('failed');
});

test.concurrent('a resting action fails when nobody retries it', async () => {
  const action = await inTime(async (seconds) => {
    const order = shop.order({ execute: fail(new RetryableActionError('No')) });
    const proposed = await propose(desk, `within_${seconds}`, order);
    expect((await proposed.send('confirm?wait=30', BY)).body.status).toBe('retryable_failed');
    return proposed;
  });
  expect(eventsIn(await action.reaches('failed')).slice(-2)).toEqual(['retryable_failed', 'failed']);
});

const circular = {};
circular.self = circular;

test.concurrent('a BigInt in a result keeps its digits, as a string', async () => {
  const execute = () => ({ message: 'Done', data: { refund_ids: [9007199254740993n] } });
  const { action } = await confirmed('refund', { execute });
  expect((await action.reaches('succeeded')).data).toEqual({ refund_ids: ['9007199254740993'] });
});

test.concurrent.each([
  ['an unclassified error', fail(new Error('card 4242 declined'))],
  ['a result with no message', () => ({ ok: true })],
  ['a result that says it is unknown', () => ({ outcome: 'unknown', message: 'Perhaps' })],
  ['no result', () => undefined],
  ['a result that is not JSON', () => ({ message: 'Done', data: circular })],
  ['a result that is too large', () => ({ message: 'Done', data: 'x'.repeat(3_000_000) })],
])('%s is an unknown outcome, and is not executed again', async (_name, execute) => {
  const { order, action } = await confirmed('refund', { execute });
  const unknown = await action.reaches('unknown_outcome');
  expect(unknown.message).toMatch(/could not confirm/);
  expect(unknown.timeline.at(-1).cause).toMatch(/\w/);
  expect((await loggedWith({ action: action.id })).cause).toBe(unknown.timeline.at(-1).cause);
  expect(order.callsTo('execute')).toHaveLength(1);
});

test.concurrent('an unknown outcome keeps its twins away and takes nothing but a resolve', async () => {
  const { order, action } = await confirmed('refund', { execute: commitThenFail });
  await action.reaches('unknown_outcome');
  for (const [name, body] of [
    ['cancel', {}],
    ['decline', BY],
    ['retry', {}],
  ]) {
    expect((await action.send(name, body, key())).status).toBe(409);
  }
  expect((await desk.api.post('/v1/actions', proposal('refund', order))).body.id).toBe(action.id);

  const { body } = await action.send(
    'resolve',
    { ...resolution('applied'), message: 'It went through', data: { row: 1 } },
    key(),
  );

  expect(body).toMatchObject({ status: 'succeeded', message: 'It went through', data: { row: 1 } });
  expect(body.timeline.at(-1)).toMatchObject({ event: 'succeeded', by: 'ops' });
});

test.concurrent('a resolve or retry received during one attempt never settles the next', async () => {
  const { order, action } = await confirmed('refund', { execute: fail(new Error('lost')) });
  await action.reaches('unknown_outcome');
  const at = new Date().toISOString();
  expect((await action.send('resolve', resolution('not_applied'), key())).body.status).toBe('retryable_failed');
  await action.send('retry?wait=30', {}, key());

  const handle = desk.temporal.workflow.getHandle(action.workflow_id);
  const second = { ...resolution('not_applied'), attempt: 2 };
  await handle.signal('resolve', second, { id: 'delayed-resolve', at });
  expect(await handle.query('state')).toMatchObject({ status: 'unknown_outcome', attempts: 2 });
  await action.send('resolve', second, key());
  await handle.signal('retry', { attempt: 2 }, { id: 'delayed-retry', at });
  expect(await handle.query('state')).toMatchObject({ status: 'retryable_failed', attempts: 2 });
  expect(order.callsTo('execute')).toHaveLength(2);
});

test.concurrent('once an action has been retried, a resolve or a retry must name its attempt', async () => {
  const { order, action } = await confirmed('refund', { execute: fail(new Error('lost')) });
  const handle = desk.temporal.workflow.getHandle(action.workflow_id);
  const repeat = async (name, body, status) => {
    expect(await action.send(name, body)).toMatchObject({ status: 400, body: { errors: [{ path: 'attempt' }] } });
    await handle.signal(name, body);
    expect(await handle.query('state')).toMatchObject({ status, attempts: 2 });
  };
  await action.reaches('unknown_outcome');
  await action.send('resolve', resolution('not_applied'));
  await action.send('retry?wait=30', {});

  await repeat('resolve', resolution('not_applied'), 'unknown_outcome');
  await action.send('resolve', { ...resolution('not_applied'), attempt: 2 });
  await repeat('retry', {}, 'retryable_failed');
  expect(order.callsTo('execute')).toHaveLength(2);
});

test.concurrent('reconcile is asked until it knows, and finds the one effect', async () => {
  const answers = [
    fail(new Error('down')),
    () => 'nonsense',
    () => ({ outcome: 'applied', message: 'Found it', data: [1] }),
  ];
  const { order, action } = await confirmed('reconciled', {
    execute: commitThenFail,
    reconcile: () => answers.shift()(),
  });
  const done = await action.reaches('succeeded');
  expect(done).toMatchObject({ message: 'Found it', data: [1], attempts: 1 });
  expect(eventsIn(done).slice(2)).toEqual(['executing', 'reconciling', 'succeeded']);
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('not_applied is believed only once the attempt has settled, and starts nothing by itself', async () => {
  const { order, action } = await confirmed('reconciled', { execute: fail(new Error('lost')) });
  const { timeline } = await action.reaches('retryable_failed');
  const [attempt, ...more] = order.callsTo('execute');
  expect(Date.parse(timeline.at(-1).at)).toBeGreaterThanOrEqual(attempt.deadline.getTime() + 200);
  expect(more).toEqual([]);
});

test.concurrent('with safeToRetry, the next attempt starts by itself', async () => {
  const { order, action } = await confirmed('reconciled', {
    execute: (ctx, shopOrder) => (ctx.attempt === 1 ? Promise.reject(new Error('lost')) : shopOrder.commit(ctx)),
    reconcile: () => ({ outcome: 'not_applied', safeToRetry: true }),
  });
  expect(await action.reaches('succeeded')).toMatchObject({ attempts: 2 });
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('when the time for reconciling is up, the outcome is unknown', async () => {
  const { action } = await confirmed('impatient', {
    execute: commitThenFail,
    reconcile: () => ({ outcome: 'unknown' }),
  });
  expect(eventsIn(await action.reaches('unknown_outcome')).slice(-2)).toEqual(['reconciling', 'unknown_outcome']);
});

test.concurrent('an operator may resolve while reconcile is still being asked', async () => {
  const { open, opened } = gate();
  const { action } = await confirmed('reconciled', { execute: commitThenFail, reconcile: () => opened });
  await action.reaches('reconciling');
  expect((await action.send('resolve', resolution('applied'), key())).body.status).toBe('succeeded');
  open({ outcome: 'not_applied', safeToRetry: true });
});

test.concurrent(
  'the signal aborts at the deadline, and a result that comes later still settles the action',
  async () => {
    const { open, opened } = gate();
    let abortedAt;
    const { order, action } = await confirmed('hasty', {
      async execute(ctx, shopOrder) {
        await once(ctx.signal, 'abort');
        abortedAt = Date.now();
        await opened;
        return shopOrder.commit(ctx);
      },
    });
    await eventually(() => expect(order.callsTo('execute')).toHaveLength(1));
    expect((await action.send('cancel')).status).toBe(409);
    await action.reaches('unknown_outcome');
    expect(abortedAt).toBeGreaterThanOrEqual(order.callsTo('execute')[0].deadline.getTime() - 5);

    open();

    expect(await action.reaches('succeeded')).toMatchObject({ message: 'Refunded', attempts: 1 });
  },
);
