import fastify from 'fastify';
import { refunds as stored } from 'stripe-stateful-mock/dist/api/refunds';
import { RestError } from 'stripe-stateful-mock/dist/api/RestError';
import { KEY, sendWebhook, startStripe, WEBHOOK_SECRET } from '../../examples/ai-sdk-shop/stripe-stand-in.mjs';
import { Parley } from '../../src/sdk/http';
import { actionContext, checkAction } from '../../src/testing';
import { eventually, startParley, unique } from '../support/parley';

jest.mock('temporal-parley', () => jest.requireActual('../../src'), { virtual: true });

const customer = { id: 'cus_1' };
/** What Stripe has given a 500 for, and has yet to complete. */
const unfinished = [];
let refund, stripe;

beforeAll(async () => {
  const url = await startStripe((complete) => unfinished.push(complete));
  Object.assign(process.env, { STRIPE_SECRET_KEY: KEY, STRIPE_URL: url, STRIPE_WEBHOOK_SECRET: WEBHOOK_SECRET });
  ({ refund } = await import('../../examples/ai-sdk-shop/refund'));
  ({ stripe } = await import('../../examples/ai-sdk-shop/stripe'));
});
afterEach(() => jest.restoreAllMocks());

const allRefunds = async () => (await stripe.refunds.list({ limit: 100 })).data;

/** The hooks of one confirmed refund, and the refunds that Stripe has under its key. */
async function confirmed(order_id, cents = 10) {
  const [ctx, args] = [actionContext({ customer }), { order_id, cents }];
  ctx.binding = await refund.bindConfirmation(ctx, args);
  return {
    ctx,
    execute: () => refund.execute(ctx, args),
    reconcile: () => refund.reconcile(ctx, args),
    made: async () => (await allRefunds()).filter(({ metadata }) => metadata.parley_key === ctx.idempotencyKey),
  };
}

test("after Stripe's 500, the action stays in doubt and holds its twins until Stripe has completed the refund", async () => {
  const reconcile = jest.fn(refund.reconcile);
  const desk = await startParley({ actions: [{ ...refund, reconcile }] });
  try {
    const { actions } = desk.parley;
    const args = { order_id: 'A-1003', cents: 1000 };
    const propose = () => actions.create({ session_id: unique('s'), code: 'refund', arguments: args, customer });
    const { id } = await propose();
    await actions.get(id, { waitS: 30, until: 'prepared' });
    await actions.confirm(id, { by: customer.id });
    await eventually(() => expect(reconcile.mock.calls.length).toBeGreaterThan(1));
    for (const { value } of reconcile.mock.results) await expect(value).rejects.toMatchObject({ statusCode: 500 });
    expect(await actions.get(id)).toMatchObject({ status: 'reconciling', attempts: 1 });
    await expect(propose()).rejects.toMatchObject({ code: 'duplicate_action' });

    expect(unfinished).toHaveLength(1);
    unfinished.pop()();
    expect(await actions.get(id, { waitS: 60 })).toMatchObject({ status: 'succeeded', message: 'Refunded $10.00.' });
    expect((await allRefunds()).filter(({ amount }) => amount === 1000)).toHaveLength(1);
  } finally {
    await desk.close();
  }
});

test('a pending refund is settled by a signed webhook, also by one that overtakes execute', async () => {
  const { stripeWebhook } = await import('../../examples/ai-sdk-shop/webhook');
  const hear = async (status, ctx) => {
    unfinished.pop()(status);
    const made = (await allRefunds()).find(({ metadata }) => metadata.parley_action === ctx.actionId);
    expect((await sendWebhook(url, made, 'whsec_other')).status).toBe(400);
    for (const _time of [1, 2]) expect((await sendWebhook(url, made)).status).toBe(200);
  };
  async function execute(ctx, args) {
    const result = await refund.execute(ctx, args);
    if (ctx.metadata.early) await hear(ctx.metadata.early, ctx);
    return result;
  }
  const desk = await startParley({ actions: [{ ...refund, execute, reconcile: undefined }] });
  const app = fastify().register(stripeWebhook, { parley: new Parley({ url: desk.url }) });
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  try {
    const { actions } = desk.parley;
    async function confirm(metadata) {
      const args = { order_id: 'A-1004', cents: 7 };
      const { id } = await actions.create({ session_id: 's', code: 'refund', arguments: args, customer, metadata });
      await actions.get(id, { waitS: 30, until: 'prepared' });
      return actions.confirm(id, { by: customer.id }, { waitS: 30 });
    }
    const pending = await confirm({});
    expect(pending).toMatchObject({ status: 'submitted', ref: expect.stringMatching(/^re_/) });
    await hear('succeeded', { actionId: pending.id });
    const settled = await actions.get(pending.id, { waitS: 30, until: 'finished' });
    expect(settled).toMatchObject({ status: 'succeeded', message: 'Refunded $0.07.' });
    expect(await confirm({ early: 'failed' })).toMatchObject({ status: 'refused' });
  } finally {
    await app.close();
    await desk.close();
  }
});

test('a request that never reached Stripe is completed by reconcile, once', () =>
  checkAction(refund, {
    arguments: { order_id: 'A-1001', cents: 10 },
    countEffects: async () => (await allRefunds()).length,
  }));

test('a request is not repeated once Stripe may have forgotten its key', async () => {
  const { ctx, reconcile, made } = await confirmed('A-1001');
  ctx.binding.boundAt -= 24 * 3600 * 1000;
  await expect(reconcile()).rejects.toMatchObject({ outcome: 'unknown_outcome' });
  expect(await made()).toEqual([]);
});

test.each([
  ['pending', 'pending'],
  ['failed', 'refused'],
  ['canceled', 'refused'],
  ['requires_action', 'pending'],
])('a refund that has become %s is read afresh, whatever Stripe replays', async (status, found) => {
  const { execute, reconcile, made } = await confirmed('A-1001');
  const { data } = await execute();
  stored.retrieve('acct_default', data.refund_id, 'id').status = status;
  expect((await reconcile().catch((error) => error)).outcome).toBe(found);
  const again = await execute().catch((error) => error);
  expect(again.outcome).toBe(found);
  expect(again.message).not.toMatch(/^Refunded/);
  expect(await made()).toHaveLength(1);
});

test.each([429, 401, 409, 503])('a %i proves nothing, to execute or to reconcile', async (status) => {
  const { execute, reconcile } = await confirmed('A-1001');
  jest.spyOn(stored, 'create').mockImplementation(() => {
    throw new RestError(status, { type: 'api_error', message: 'Not now' });
  });
  for (const hook of [execute, reconcile]) {
    const error = await hook().catch((thrown) => thrown);
    expect([error.statusCode, error.outcome]).toEqual([status, undefined]);
  }
});

test('an amount that Stripe turns down is refused', async () => {
  const { execute, reconcile } = await confirmed('A-1001', 99_999);
  await expect(execute()).rejects.toMatchObject({ outcome: 'refused' });
  expect(await reconcile()).toMatchObject({ outcome: 'refused' });
});
