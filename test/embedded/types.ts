// Compiled, never run. Each @ts-expect-error fails the compilation if its line is accepted.
import type { WorkflowHandle } from '@temporalio/client';
import { getExternalWorkflowHandle } from '@temporalio/workflow';
import { defineAction, defineConfig, ParleyPlugin } from 'temporal-parley';
import { actionSignals, actionStateQuery, clarificationSignals } from 'temporal-parley/signals';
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

const remote = { url: process.env.HOST_URL, secret: process.env.HOST_SECRET };
const byUrl = defineAction({ code: 'by_url', description: 'Elsewhere', input: z.object({}), ...remote });
export const fromEnvironment = defineConfig({ agents: { remote }, channels: { remote }, webhooks: [remote] });

export const plugin = new ParleyPlugin(defineConfig({ actions: [refund, bySchema, byUrl] }));

export async function steps() {
  // @ts-expect-error A proposal names its customer.
  await propose({ session_id: 's', code: 'refund', arguments: {} });
  const { status } = await ask({ session_id: 's', questions: [{ prompt: 'Which?', options: ['A'] }] });
  // @ts-expect-error That is a status of actions.
  return status === 'succeeded';
}

export async function signals(handle: WorkflowHandle) {
  await handle.signal(actionSignals.confirm, { by: 'cus_1' }, { id: 'click-7' });
  await getExternalWorkflowHandle('id').signal(clarificationSignals.decline, {});
  // @ts-expect-error A confirmation names who gives it.
  await handle.signal(actionSignals.confirm, {});
  // @ts-expect-error There is no such outcome.
  await getExternalWorkflowHandle('id').signal(actionSignals.resolve, { outcome: 'maybe', by: 'ops' });
  // @ts-expect-error That is a status of clarifications.
  return (await handle.query(actionStateQuery)).status === 'answered';
}
