import { once } from 'node:events';
import { createServer } from 'node:http';
import Stripe from 'stripe';
import mock from 'stripe-stateful-mock';
import stored from 'stripe-stateful-mock/dist/api/charges.js';

export const KEY = 'sk_test_stand_in';

/** Serves stripe-stateful-mock on loopback, with two orders of `cus_1`. Every reply to a refund of A-1002 is cut off. */
export async function startStripe() {
  const app = mock.createExpressApp();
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
  // Unlike Stripe, the mock does not note whose charge it is.
  for (const each of stored.charges.list('acct_default', {}).data) each.customer = customer;
  return `http://127.0.0.1:${port}`;
}
