import { generateText, stepCountIs, tool, type LanguageModel, type ModelMessage } from 'ai';
import { parleyTools, type ParleyToolsOptions } from 'temporal-parley/ai-sdk';
import type { Parley } from 'temporal-parley/http';
import { z } from 'zod';
import { ordersOf } from './stripe';

const SYSTEM =
  "You are a shop's assistant. To refund an order, list the customer's orders, ask which one with ask_user unless " +
  'they have said, and call refund. Say that money has moved only if the status is "succeeded".';

async function chooseModel(): Promise<LanguageModel> {
  const name = process.env.SHOP_MODEL;
  return name ? (await import('@ai-sdk/openai')).openai(name) : (await import('./scripted-model')).scriptedModel;
}

export interface Turn extends ParleyToolsOptions {
  customer: { id: string };
  messages: ModelMessage[];
  signal: AbortSignal;
}

/** Answers one message. Run again with the same `turnId`, it asks nothing twice and refunds nothing twice. */
export async function answer(parley: Parley, { messages, signal, ...turn }: Turn): Promise<string> {
  const list_orders = tool({
    description: "List the customer's orders",
    inputSchema: z.object({}),
    execute: () => ordersOf(turn.customer.id),
  });
  const { text } = await generateText({
    model: await chooseModel(),
    system: SYSTEM,
    messages,
    tools: { list_orders, ...(await parleyTools(parley, turn)) },
    stopWhen: stepCountIs(8),
    abortSignal: signal,
  });
  return text;
}
