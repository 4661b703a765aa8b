import { randomUUID } from 'node:crypto';
import { MockLanguageModelV3 } from 'ai/test';
import type { ToolResult } from 'temporal-parley/http';
import type { Order } from './stripe';

interface Results {
  list_orders?: Order[];
  ask_user?: ToolResult;
  refund?: ToolResult;
}

const say = (text: string) => ({ type: 'text' as const, text });
const call = (toolName: string, input: object) => ({
  type: 'tool-call' as const,
  toolCallId: randomUUID(),
  toolName,
  input: JSON.stringify(input),
});
const labelOf = ({ id, item }: Order): string => `${id}: ${item}`;

/** What a well-behaved model would do next, given the tools' results so far. */
function nextStep(request: string, { list_orders: orders, ask_user: asked, refund }: Results) {
  if (!/refund|money back|return/i.test(request)) return say('I can refund an order. Try "I would like a refund".');
  if (!orders) return call('list_orders', {});
  if (orders.length === 0) return say('You have no orders.');
  if (!asked) return call('ask_user', { questions: [{ prompt: 'Which order?', options: orders.map(labelOf) }] });
  const order = orders.find((each) => labelOf(each) === asked.answers?.[0]?.selected_labels[0]);
  if (!order) return say('No order was chosen, so nothing was refunded.');
  if (!refund) return call('refund', { order_id: order.id, cents: order.cents });
  return say(refund.message ?? 'That did not work. Please try again.');
}

/** Stands in for a model, so that the shop runs with no key. */
export const scriptedModel = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const request = JSON.stringify(prompt.findLast(({ role }) => role === 'user')?.content);
    const results = prompt
      .flatMap((message) => (message.role === 'tool' ? message.content : []))
      .flatMap((part) =>
        part.type === 'tool-result' && part.output.type === 'json' ? [[part.toolName, part.output.value]] : [],
      );
    const failed = prompt.some(
      ({ role, content }) =>
        role === 'tool' && content.some((part) => part.type === 'tool-result' && part.output.type !== 'json'),
    );
    const step = failed
      ? say('Something went wrong. Please try again.')
      : nextStep(request, Object.fromEntries(results));
    return {
      content: [step],
      finishReason: { unified: step.type === 'text' ? 'stop' : 'tool-calls', raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
});
