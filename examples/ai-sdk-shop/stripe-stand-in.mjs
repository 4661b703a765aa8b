import { once } from 'node:events';
import { createServer } from 'node:http';
import Stripe from 'stripe';
import { createExpressApp } from 'stripe-stateful-mock';
import { charges } from 'stripe-stateful-mock/dist/api/charges.js';
import { refunds } from 'stripe-stateful-mock/dist/api/refunds.js';
import { RestError } from 'stripe-stateful-mock/dist/api/RestError.js';

export const KEY = 'sk_test_stand_in';
export const WEBHOOK_SECRET = 'whsec_stand_in';

/** Tells the shop at `url` that a refund has changed, as Stripe would. */
export function sendWebhook(url, refund, secret = WEBHOOK_SECRET) {
  const payload = JSON.stringify({ object: 'event', type: 'refund.updated', data: { object: refund } });
  const signature = Stripe.webhooks.generateTestHeaderString({ payload, secret });
  const headers = { 'content-type': 'application/json', 'stripe-signature': signature };
  return fetch(`${url}/stripe`, { method: 'POST', headers, body: payload });
}

/**
 * Serves stripe-stateful-mock on loopback, with four orders of `cus_1`. Every reply to a refund of A-1002 is cut off.
 * A refund of A-1003 gets a 500, and is completed when `later` says so. One of A-1004 is pending until then,
 * and is then given to `onSettled`. Like Stripe, the mock replays the first reply
 * to a key, be it a 500 or a status that has since changed.
 */
export async function startStripe(later = (complete) => setTimeout(complete, 10_000).unref(), onSettled = () => {}) {
  const app = createExpressApp();
  let unlucky;
  const server = createServer((request, response) => {
    const end = response.end.bind(response);
    response.end = (...args) => (unlucky && request.body?.charge === unlucky.id ? response.destroy() : end(...args));
    app(request, response);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = server.address();

  const stripe = new Stripe(KEY, { host: '127.0.0.1', port, protocol: 'http' });
  const { id: customer } = await stripe.customers.create({ id: 'cus_1', source: 'tok_visa' });
  const charge = (order_id, description, amount) =>
    stripe.charges.create({ customer, amount, currency: 'usd', description, metadata: { order_id } });
  await charge('A-1001', 'Kettle', 4200);
  unlucky = await charge('A-1002', 'Teapot', 1850);
  const delayed = await charge('A-1003', 'Toaster', 3100);
  const slow = await charge('A-1004', 'Blender', 5600);
  const { create } = refunds;
  refunds.create = (account, request) => {
    if (request.charge === slow.id) {
      const refund = Object.assign(create(account, request), { status: 'pending' });
      later((status = 'succeeded') => onSettled(Object.assign(refund, { status })));
      return refund;
    }
    if (request.charge !== delayed.id) return create(account, request);
    const fits = () => charges.retrieve(account, delayed.id).amount_refunded + +request.amount <= delayed.amount;
    later(() => fits() && create(account, request));
    throw new RestError(500, { type: 'api_error', message: 'Something went wrong on our end.' });
  };
  // Unlike Stripe, the mock does not note whose charge it is.
  for (const each of charges.list('acct_default', {}).data) each.customer = customer;
  return `http://127.0.0.1:${port}`;
}
