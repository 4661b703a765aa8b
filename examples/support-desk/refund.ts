import { setTimeout as sleep } from 'node:timers/promises';
import { ActionRefusedError, defineAction, RetryableActionError, type Stage } from 'temporal-parley';
import { z } from 'zod';
import { dollars, type Refund, type Shop } from './shop';

/** Like a real payment provider, this one commits first and answers later. A crash in between hides the outcome. */
const PROVIDER_LATENCY_MS = 2_000;

function receipt(refund: Refund) {
  return {
    message: `We refunded ${dollars(refund.cents)} for order ${refund.order_id}.`,
    data: { refund_id: refund.id },
  };
}

export const groups = { managers: ['mia', 'max'], directors: ['dana'] };

const CUSTOMER: Stage = { by: 'customer' };
const MANAGER: Stage = {
  by: 'group:managers',
  remindAfterS: [3600],
  escalate: { afterS: 24 * 3600, to: 'group:directors' },
};

const input = z.object({
  order_id: z.string().describe('Such as A-1001'),
  amount: z.number().min(0.01).optional().describe('In dollars. Leave it out to refund the whole order'),
});

export function refundOrder(shop: Shop) {
  const centsOf = ({ order_id, amount }: z.infer<typeof input>): number =>
    amount === undefined ? (shop.order(order_id)?.cents ?? Infinity) : Math.round(amount * 100);

  return defineAction({
    code: 'refund_order',
    description: 'Refund a delivered order',
    input,
    matchIntent: (text) => /\brefund|money back|退款/i.test(text),
    dedupeKey: (customer, args) => `${customer.id}/${args.order_id}`,
    confirmTtlS: 24 * 3600,
    // These can be short, because what makes a second attempt safe is the shop's fence, and not the waiting.
    timeoutS: 5,
    settleS: 1,

    preview(ctx, args) {
      const order = shop.order(args.order_id);
      if (!shop.orders().some(({ customer_id }) => customer_id === ctx.customer.id))
        throw new ActionRefusedError('You have no orders here. To try a refund, write under the name cus_1.');
      if (order?.customer_id !== ctx.customer.id) throw new ActionRefusedError('You have no order with that number.');
      if (order.status === 'refunded') throw new ActionRefusedError(`Order ${order.id} has already been refunded.`);
      if (order.status === 'shipped')
        throw new ActionRefusedError(`Order ${order.id} can be refunded once it arrives.`);
      if (centsOf(args) > order.cents) throw new ActionRefusedError(`Order ${order.id} cost ${dollars(order.cents)}.`);
      return `Refund ${dollars(centsOf(args))} for order ${order.id} (${order.item}) to your original payment method?`;
    },

    // Under $20 it goes through by itself. Up to $200 the customer confirms, and above that a manager too.
    approval(_ctx, args) {
      const cents = centsOf(args);
      return cents < 20_00 ? [] : cents <= 200_00 ? [CUSTOMER] : [CUSTOMER, MANAGER];
    },

    // However they were approved, a customer's refunds of over $450 in a day need a director too.
    limits: [
      {
        name: 'customer-day',
        sum: (args) => centsOf(args) / 100,
        per: 'customer',
        windowS: 24 * 3600,
        max: 450,
        over: [{ by: 'group:directors' }],
      },
    ],

    // The amount may be lowered, and the customer is not asked again.
    reviewAmendment: (_ctx, before, after) => (centsOf(after) < centsOf(before) ? 'keep' : 'refuse'),

    async execute(ctx, args) {
      const result = shop.refund(args.order_id, ctx, centsOf(args));
      if (result.kind === 'fenced') throw new RetryableActionError('The refund did not go through.');
      if (result.kind === 'not_refundable') throw new ActionRefusedError('That order can no longer be refunded.');
      await sleep(PROVIDER_LATENCY_MS);
      return receipt(result.refund);
    },

    reconcile(ctx) {
      const refund = shop.findOrFence(ctx);
      return refund ? { outcome: 'applied', ...receipt(refund) } : { outcome: 'not_applied', safeToRetry: true };
    },
  });
}
