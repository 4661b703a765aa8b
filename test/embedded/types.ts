// Compiled, never run. Each @ts-expect-error fails the compilation if its line is accepted.
import { defineAction, defineConfig, ParleyPlugin } from 'temporal-parley';
import { ask, propose } from 'temporal-parley/steps';
import { z } from 'zod';

const refund = defineAction({
  code: 'refund',
  description: 'Refund an order',
  input: z.object({ order_id: z.string(), cents: z.number().default(500) }),
  dedupeKey: (_customer, args) => args.order_id satisfies string,
  preview: (_ctx, args) => (args.cents satisfies number).toFixed(),
  execute(_ctx, args) {
    // @ts-expect-error The schema has no such field.
    void args.order;
    // @ts-expect-error It is a number.
    return { message: String(args.cents satisfies string) };
  },
});

const bySchema = defineAction({
  code: 'by_schema',
  description: 'Takes JSON Schema',
  input: { type: 'object' },
  preview: (_ctx, args) => String(args.anything),
  execute: () => ({ message: 'Done' }),
});

const byUrl = defineAction({ code: 'by_url', description: 'Elsewhere', input: z.object({}), url: '', secret: '' });

export const plugin = new ParleyPlugin(defineConfig({ actions: [refund, bySchema, byUrl] }));

export async function steps() {
  // @ts-expect-error A proposal names its customer.
  await propose({ session_id: 's', code: 'refund', arguments: {} });
  const { status } = await ask({ session_id: 's', questions: [{ prompt: 'Which?', options: ['A'] }] });
  // @ts-expect-error That is a status of actions.
  return status === 'succeeded';
}
