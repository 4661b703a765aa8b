import { appendFileSync } from 'node:fs';
import { defineAction } from 'temporal-parley';
import { z } from 'zod';

/** Stands for the bank. It does not dedupe, so a refund that ran twice would show as two lines. */
const LEDGER = process.env.LEDGER ?? 'refunds.log';

export const refund = defineAction({
  code: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.string(), amount: z.number().positive() }),
  preview: (_ctx, { order, amount }) => `Refund ${amount} EUR for order ${order}?`,
  approval: (_ctx, { amount }) =>
    amount <= 200 ? [{ by: 'customer' }] : [{ by: 'customer' }, { by: 'group:managers' }],
  execute(_ctx, { order, amount }) {
    appendFileSync(LEDGER, `${order} ${amount}\n`);
    if (order.startsWith('X')) throw new Error('The bank hung up before it answered');
    return { message: `${amount} EUR has been paid.` };
  },
});
