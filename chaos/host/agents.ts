import type { AgentContext, AgentReply } from '../../src/config/agents';

/** A room's member that asks which order, proposes its refund, and tells the outcome. */
export function billing({ resumed, messages }: AgentContext): AgentReply {
  // A reply that came too late to decide anything opens a discussion of its own.
  if (!resumed && !messages?.at(-1)?.text.startsWith('@billing')) return 'pass';
  if (!resumed) return { ask: { questions: [{ prompt: 'Which order?' }] }, text: 'Let me look.', state: 'asked' };
  const { outcome } = resumed;
  if (resumed.state === 'proposed') return outcome.message ?? 'That did not go through.';
  const order = outcome.answers?.[0]?.custom_text;
  if (!order) return 'I need to know the order.';
  return { propose: { code: 'in_worker', arguments: { order_id: order } }, state: 'proposed' };
}

/** A chat's agent, which takes the message for an order and proposes its refund. */
export function clerk({ resumed, prompt }: AgentContext): AgentReply {
  if (resumed) return resumed.outcome.message ?? 'That did not go through.';
  // Such as a "yes" that came too late to decide anything.
  if (!/-\d+$/.test(prompt)) return 'That is no order.';
  return { propose: { code: 'in_worker', arguments: { order_id: prompt } } };
}
