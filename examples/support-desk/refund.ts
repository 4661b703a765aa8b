import { setTimeout as sleep } from 'node:timers/promises';
import { ActionRefusedError, defineAction, RetryableActionError } from 'temporal-parley';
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

export function refundOrder(shop: Shop) {
  return defineAction({
    code: 'refund_order',
    description: 'Refund a delivered order in full',
    input: z.object({ order_id: z.string().describe('Such as A-1001') }),
    matchIntent: (text) => /\brefund|money back|退款/i.test(text),
    dedupeKey: (customer, args) => `${customer.id}/${args.order_id}`,
    confirmTtlS: 24 * 3600,
    // Short, since the fence and not the waiting is what makes a second attempt safe.
    timeoutS: 5,
    settleS: 1,

    preview(ctx, args) {
      const order = shop.order(args.order_id);
      if (order?.customer_id !== ctx.customer.id) throw new ActionRefusedError('You have no order with that number.');
      if (order.status === 'refunded') throw new ActionRefusedError(`Order ${order.id} has already been refunded.`);
      if (order.status === 'shipped')
        throw new ActionRefusedError(`Order ${order.id} can be refunded once it arrives.`);
      return `Refund ${dollars(order.cents)} for order ${order.id} (${order.item}) to your original payment method?`;
    },

    async execute(ctx, args) {
      const result = shop.refund(args.order_id, ctx);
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
