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
async function create({ actionId, binding, idempotencyKey }: ActionContext, amount: number): Promise<Stripe.Refund> {
  const metadata = { parley_key: idempotencyKey, parley_action: actionId };
  const request = { charge: Binding.parse(binding).charge, amount, metadata };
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

/** What a refund's status means to Parley. */
export function outcomeOf({ id, amount, status }: Stripe.Refund) {
  const told = { ref: id, data: { refund_id: id } };
  if (status === 'succeeded') return { outcome: 'applied', message: `Refunded ${dollars(amount)}.`, ...told } as const;
  if (status === 'failed' || status === 'canceled')
    return { outcome: 'refused', message: 'The card could not take the refund.' } as const;
  // `pending` or `requires_action`, which can still end either way.
  return { outcome: 'pending', message: `A refund of ${dollars(amount)} is under way.`, ...told } as const;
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

  execute: async (ctx, { cents }) => outcomeOf(await create(ctx, cents)),

  async reconcile(ctx, { cents }) {
    try {
      return outcomeOf(await findOrCreate(ctx, cents));
    } catch (error) {
      // Any other error leaves the outcome unknown.
      if (error instanceof ActionRefusedError) return { outcome: 'refused', message: error.message };
      throw error;
    }
  },
});
