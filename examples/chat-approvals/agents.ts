import type { AgentDefinition } from 'temporal-parley';

/* Rules stand in for models, so that the example needs no key. */

/** The last refund that the conversation asks for, as in "refund 300 for order A-17". */
function wantedRefund(prompt: string): { amount: number; order: string } | undefined {
  const [, amount, order] = [...prompt.matchAll(/refund (\d+) for order ([\w-]+)/gi)].at(-1) ?? [];
  return order === undefined ? undefined : { amount: Number(amount), order };
}

export const lead: AgentDefinition = {
  run: ({ prompt, leadRouting }) =>
    leadRouting ? JSON.stringify({ assign: [wantedRefund(prompt) ? 'billing' : 'shipping'] }) : 'pass',
};

export const billing: AgentDefinition = {
  actions: ['refund'],
  run({ prompt, resumed }) {
    if (resumed)
      return resumed.outcome.status === 'succeeded'
        ? 'Your refund has been paid. Anything else?'
        : resumed.outcome.message;
    const wanted = wantedRefund(prompt);
    return wanted ? { text: 'I can refund that.', propose: { code: 'refund', arguments: wanted } } : 'pass';
  },
};

export const shipping: AgentDefinition = {
  run: () => 'Orders ship within a day. For a refund, write "refund 300 for order A-17".',
};
