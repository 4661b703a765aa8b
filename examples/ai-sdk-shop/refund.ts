import Stripe from 'stripe';
import { ActionRefusedError, defineAction, UnknownOutcomeError, type ActionContext } from 'temporal-parley';
import { z } from 'zod';
import { ordersOf, stripe } from './stripe';

const dollars = (cents: number): string => `$${(cents / 100).toFixed(2)}`;

async function findOrder(ctx: ActionContext, orderId: string) {
  const order = (await ordersOf(ctx.customer.id)).find(({ id }) => id === orderId);
  if (!order) throw new ActionRefusedError(`You have no order ${orderId}.`);
  if (order.currency !== 'usd') throw new ActionRefusedError('Only orders in US dollars can be refunded here.');
  return order;
}

/** Stripe keeps a key for 24 hours. After that, the same request would make a second refund. */
const KEY_KEPT_MS = 23 * 3600 * 1000;
const Binding = z.object({ charge: z.string(), boundAt: z.number() });

/** Under one key, Stripe makes at most one refund, and gives every repeat its first reply, even if that was a 500. */
async function create({ binding, idempotencyKey }: ActionContext, amount: number): Promise<Stripe.Refund> {
  const request = { charge: Binding.parse(binding).charge, amount, metadata: { parley_key: idempotencyKey } };
  const { id } = await stripe.refunds.create(request, { idempotencyKey }).catch((error: unknown) => {
    // Only a 400 proves that nothing happened, and Parley takes any other error as an unknown outcome. A 429 or a 401
    // may be the reply to a repeat, since Stripe's client sends a request again if its connection closes.
    const isRefusal = error instanceof Stripe.errors.StripeInvalidRequestError && error.statusCode === 400;
    throw isRefusal ? new ActionRefusedError('This order cannot be refunded by that amount.', { cause: error }) : error;
  });
  // A repeat's reply has the status that the refund had at first.
  return stripe.refunds.retrieve(id);
}

/** The refund that was made under this action's key, or else the one that a repeat of its request gives. */
async function findOrCreate(ctx: ActionContext, amount: number): Promise<Stripe.Refund> {
  const { charge, boundAt } = Binding.parse(ctx.binding);
  for await (const made of stripe.refunds.list({ charge })) {
    if (made.metadata?.parley_key === ctx.idempotencyKey) return made;
  }
  if (Date.now() > boundAt + KEY_KEPT_MS) throw new UnknownOutcomeError('We are checking this refund with Stripe.');
  // Finding nothing proves nothing: Stripe may yet complete a request to which it gave a 500.
  return create(ctx, amount);
}

function resultOf({ id, amount, status }: Stripe.Refund) {
  const data = { refund_id: id };
  if (status === 'succeeded') return { message: `Refunded ${dollars(amount)}.`, data };
  if (status === 'pending') return { message: `A refund of ${dollars(amount)} is on its way.`, data };
  if (status === 'failed' || status === 'canceled') throw new ActionRefusedError('The card could not take the refund.');
  // Such as `requires_action`, which can still end either way.
  throw new UnknownOutcomeError('Stripe has not settled this refund yet.');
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

  // The charge is fixed before the customer confirms, so that every attempt sends the same request.
  async bindConfirmation(ctx, { order_id }) {
    return { charge: (await findOrder(ctx, order_id)).chargeId, boundAt: Date.now() };
  },

  execute: async (ctx, { cents }) => resultOf(await create(ctx, cents)),

  async reconcile(ctx, { cents }) {
    try {
      return { outcome: 'applied', ...resultOf(await findOrCreate(ctx, cents)) };
    } catch (error) {
      // The next attempt meets the same refusal, and tells the customer. Any other error leaves the outcome unknown.
      if (error instanceof ActionRefusedError) return { outcome: 'not_applied', safeToRetry: true };
      throw error;
    }
  },
});
