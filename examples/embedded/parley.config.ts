import { defineAction, defineConfig } from 'temporal-parley';
import { z } from 'zod';
import { signedIn } from './login';

const refundOrder = defineAction({
  code: 'refund_order',
  description: 'Refund an order in full',
  input: z.object({ order_id: z.string() }),
  preview: (_ctx, args) => `Refund order ${args.order_id} to your original payment method?`,
  execute(ctx, args) {
    console.log(`Paid the refund for ${args.order_id} under key ${ctx.idempotencyKey}`);
    return { message: `Order ${args.order_id} was refunded.` };
  },
});

const taskQueue = process.env.TASK_QUEUE ?? 'shop';

const closeAccount = defineAction({
  code: 'close_account',
  description: 'Close an account, and pay out its balance',
  input: z.object({ iban: z.string() }),
  dedupeKey: (customer) => customer.id,
  preview: (_ctx, { iban }) => `Close your account, and pay its balance to ${iban}?`,
  workflow: { type: 'closeAccount', taskQueue },
});

export default defineConfig({
  taskQueue,
  actions: [refundOrder, closeAccount],
  agents: { clerk: { run: async ({ prompt }) => `For the file: ${prompt}` } },
  auth: {
    // The shop's own login. Each customer has one session, named after them.
    authenticate(request) {
      const customer = signedIn(request.headers);
      return customer ? { role: 'person', subject: customer, sessionIds: [customer] } : undefined;
    },
  },
});
