import Stripe from 'stripe';
import { ActionRefusedError, defineAction, RetryableActionError, type ActionContext } from 'temporal-parley';
import { z } from 'zod';
import { ordersOf, stripe } from './stripe';

const dollars = (cents: number): string => `$${(cents / 100).toFixed(2)}`;

async function findOrder(ctx: ActionContext, orderId: string) {
  const order = (await ordersOf(ctx.customer.id)).find(({ id }) => id === orderId);
  if (!order) throw new ActionRefusedError(`You have no order ${orderId}.`);
  if (order.currency !== 'usd') throw new ActionRefusedError('Only orders in US dollars can be refunded here.');
  return order;
}

function resultOf({ id, amount, status }: Stripe.Refund) {
  const message =
    status === 'succeeded' ? `Refunded ${dollars(amount)}.` : `A refund of ${dollars(amount)} is on its way.`;
  return { message, data: { refund_id: id } };
}

const hasFailed = ({ status }: Stripe.Refund): boolean => status === 'failed' || status === 'canceled';

/** Only what proves that Stripe did nothing is classified. Parley takes any other error as an unknown outcome. */
function classify(error: unknown): never {
  const { StripeInvalidRequestError, StripeRateLimitError, StripeAuthenticationError } = Stripe.errors;
  if (error instanceof StripeRateLimitError || error instanceof StripeAuthenticationError) {
    throw new RetryableActionError('The refund could not be made just now.', { cause: error });
  }
  if (error instanceof StripeInvalidRequestError && error.statusCode === 400) {
    throw new ActionRefusedError('This order cannot be refunded by that amount.', { cause: error });
  }
  throw error;
}

export const refund = defineAction({
  code: 'refund',
  description: 'Refund all or part of an order to the card that paid for it',
  input: z.object({ order_id: z.string(), cents: z.int().positive().describe('The amount, in US cents') }),
  // One refund of an order at a time, whatever the amount.
  dedupeKey: (customer, { order_id }) => [customer.id, order_id],

  async preview(ctx, { order_id, cents }) {
    const { item, refundableCents } = await findOrder(ctx, order_id);
    if (cents > refundableCents) throw new ActionRefusedError(`Only ${dollars(refundableCents)} is left to refund.`);
    return `Refund ${dollars(cents)} for order ${order_id} (${item})?`;
  },

  // The charge is fixed before the customer confirms, so that `execute` makes only the one call.
  bindConfirmation: async (ctx, { order_id }) => (await findOrder(ctx, order_id)).chargeId,

  async execute({ binding, idempotencyKey }, { cents }) {
    const made = await stripe.refunds
      .create({ charge: String(binding), amount: cents, metadata: { parley_key: idempotencyKey } }, { idempotencyKey })
      .catch(classify);
    if (hasFailed(made)) throw new ActionRefusedError('The card could not take the refund.');
    return resultOf(made);
  },

  async reconcile({ binding, idempotencyKey }) {
    for await (const made of stripe.refunds.list({ charge: String(binding) })) {
      if (made.metadata?.parley_key !== idempotencyKey) continue;
      return hasFailed(made) ? { outcome: 'not_applied' } : { outcome: 'applied', ...resultOf(made) };
    }
    // If the old attempt lands after all, Stripe knows the retry by its idempotency key.
    return { outcome: 'not_applied', safeToRetry: true };
  },
});
