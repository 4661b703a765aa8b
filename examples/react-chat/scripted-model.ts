import { randomUUID } from 'node:crypto';
import { simulateStreamingMiddleware, wrapLanguageModel } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import type { ToolResult } from 'temporal-parley/http';

/** What a well-behaved model would say or call next, given the tools' results in this run. */
function nextStep(request: string, { ask_user: asked, refund }: Record<string, ToolResult>): string | [string, object] {
  if (!/refund|money back|broken|damaged/i.test(request)) return 'I can refund an order. Try "I would like a refund".';
  const schema = { type: 'string', format: 'date' };
  if (!asked) return ['ask_user', { questions: [{ prompt: 'On which day was it delivered?', schema }] }];
  if (asked.status === 'pending') return 'I am sorry about that. Give me the date, and I will carry on.';
  if (asked.status !== 'answered') return 'Without the date I cannot refund it. Write again when you have it.';
  if (!refund) return ['refund', { order_id: 'A-1001', delivered_on: asked.answers?.[0]?.value }];
  if (refund.status === 'pending')
    return 'Once you confirm, a manager has to approve it. You can close this page: my reply will be here.';
  if (refund.status === 'succeeded') return 'Your refund is on its way. It takes up to five days to reach your card.';
  return refund.message ?? 'That did not work. Please try again.';
}

const script = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const since = prompt.findLastIndex(({ role }) => role === 'user');
    const outputs = prompt
      .slice(since)
      .flatMap((message) => (message.role === 'tool' ? message.content : []))
      .flatMap((part) => (part.type === 'tool-result' ? [part] : []))
      .map(({ toolName, output }) => [toolName, output.type === 'json' ? output.value : { status: 'error' }]);
    const step = nextStep(JSON.stringify(prompt[since]?.content), Object.fromEntries(outputs));
    const isText = typeof step === 'string';
    return {
      content: [
        isText
          ? { type: 'text', text: step }
          : { type: 'tool-call', toolCallId: randomUUID(), toolName: step[0], input: JSON.stringify(step[1]) },
      ],
      finishReason: { unified: isText ? 'stop' : 'tool-calls', raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
});

/** Stands in for a model, so that the chat runs with no key. */
export const scriptedModel = wrapLanguageModel({ model: script, middleware: simulateStreamingMiddleware() });
