// Compiled, never run. Each @ts-expect-error fails the compilation if its line is accepted.
import type { WorkflowHandle } from '@temporalio/client';
import { getExternalWorkflowHandle } from '@temporalio/workflow';
import { tool, type ToolSet } from 'ai';
import { defineAction, defineConfig, ParleyPlugin } from 'temporal-parley';
import { guard, type GuardOptions } from 'temporal-parley/ai-sdk';
import { guard as guardFunctions, type Parley, type Rules } from 'temporal-parley/http';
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

interface Payment {
  amount: number;
}

export async function rules(parley: Parley, turn: GuardOptions, shared: Rules, untyped: ToolSet) {
  const pay = (payment: Payment) => payment.amount;
  const inputSchema = z.object({ amount: z.number() });
  const tools = {
    pay: tool({ inputSchema, execute: pay }),
    plain: { inputSchema, execute: pay },
    far: { inputSchema },
  };
  await guard(parley, tools, {
    ...turn,
    rules: {
      pay: { approval: ({ amount }) => (amount > 100 ? [{ by: 'customer' }] : []) },
      // @ts-expect-error The tool has no such argument.
      plain: { preview: ({ cents }) => String(cents) },
      'f*': { preview: ({ anything }) => String(anything) },
    },
  });
  await guardFunctions(
    parley,
    { pay, ping: () => 1, echo: (text: string) => text },
    {
      ...turn,
      rules: {
        pay: { remember: (granted, args) => args.amount <= granted.amount },
        ping: 'allow',
        echo: { preview: ({ input }) => String(input) },
      },
    },
  );
  await guard(parley, tools, turn);
  await guard(parley, tools, { ...turn, rules: shared });
  await guardFunctions(parley, { pay }, { ...turn, rules: shared });
  await guard(parley, untyped, {
    ...turn,
    rules: { pay: { preview: ({ amount }: { amount: number }) => amount.toFixed() } },
  });
}

export const guards = defineConfig({
  guards: {
    pay: {
      approval: (_ctx, { amount }: { amount: number }) => (amount > 100 ? [{ by: 'customer' }] : []),
      limits: [
        { name: 'day', sum: ({ amount }: { amount: number }) => amount, windowS: 86_400, max: 500, over: 'refuse' },
      ],
    },
  },
});
