import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentContext, AgentDefinition, AgentReply } from 'temporal-parley';
import { dollars, type Order, type Shop } from './shop';

interface Specialist {
  role: string;
  /** The words that make the rule-based lead pick this member. */
  topic: RegExp;
  reply(order: Order | undefined): string;
}

const SPECIALISTS: Record<string, Specialist> = {
  billing: {
    role: 'Refunds, charges and invoices',
    topic: /refund|charge|invoice|\bpa(y|id)|money|退款/i,
    reply(order) {
      if (!order) return 'Which order is it? The number looks like A-1001.';
      if (order.status === 'shipped') return `${order.id} can be refunded once it arrives. @shipping, where is it?`;
      const state = order.status === 'refunded' ? 'has been refunded' : 'can be refunded in full';
      return `${order.id} (${order.item}, ${dollars(order.cents)}) ${state}.`;
    },
  },
  shipping: {
    role: 'Deliveries and tracking',
    topic: /where|ship|deliver|track|parcel|arriv|快递|物流/i,
    reply(order) {
      if (!order) return 'Give me the order number, such as A-1004, and I will look it up.';
      return `${order.id} (${order.item}) ${order.status === 'shipped' ? 'is on its way' : 'was delivered'}.`;
    },
  },
  repairs: {
    role: 'Faults, repairs and warranty',
    topic: /broke|fault|repair|warranty|not work|leak|维修/i,
    reply: (order) =>
      `${order ? `Your ${order.item.toLowerCase()}` : 'All we sell'} has a two-year warranty. What is wrong?`,
  },
};

const WORD_MS = 60;

const ROLES: Record<string, string> = {
  lead: 'Decides who takes each question',
  ...Object.fromEntries(Object.entries(SPECIALISTS).map(([handle, { role }]) => [handle, role])),
};

/** The model that the environment points to, if it has a key or a base URL. */
function chooseModel(
  { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, OPENAI_API_KEY, OPENAI_BASE_URL, PARLEY_MODEL } = process.env,
) {
  if (ANTHROPIC_API_KEY || ANTHROPIC_BASE_URL) {
    const model = PARLEY_MODEL || 'claude-haiku-4-5';
    return {
      protocol: 'anthropic' as const,
      model,
      baseUrl: ANTHROPIC_BASE_URL || undefined,
      env: ['ANTHROPIC_API_KEY'],
    };
  }
  if (OPENAI_API_KEY || OPENAI_BASE_URL) {
    const model = PARLEY_MODEL || 'gpt-5.6-terra';
    return { protocol: 'openai' as const, model, baseUrl: OPENAI_BASE_URL || undefined, env: ['OPENAI_API_KEY'] };
  }
  return undefined;
}

const model = chooseModel();

/** The model's name, or `rule-based`. It is shown wherever the agents are named. */
export const AGENT_KIND = model?.model ?? 'rule-based';

/** The body that creates the desk's room. */
export const DESK = {
  name: 'Support desk',
  purpose: 'Help the customers of a small shop.',
  routing: 'lead',
  lead_member_id: 'lead',
  follow_ups: 'lead',
  members: Object.entries(ROLES).map(([handle, role]) => {
    return {
      handle,
      agent: handle,
      role,
      display_name: `${handle[0]?.toUpperCase()}${handle.slice(1)} (${AGENT_KIND})`,
    };
  }),
};

/** What the customer wrote, newest first. Outside a room, that is the prompt. */
function customerTexts({ messages, prompt }: AgentContext): string[] {
  const texts = messages?.filter(({ actor }) => actor.kind !== 'member').map(({ text }) => text);
  return texts?.reverse() ?? [prompt];
}

function ruleBasedLead(ctx: AgentContext): string {
  if (!ctx.leadRouting) return 'I can find you help with a refund, a delivery or a repair. Which is it?';
  const picks = customerTexts(ctx).map((text) =>
    Object.keys(SPECIALISTS).find((key) => SPECIALISTS[key]?.topic.test(text)),
  );
  return JSON.stringify({ assign: [picks.find(Boolean) ?? 'lead'] });
}

/** The first order number in a text, written as `A-1006`, `a1006`, `#1006`, or as a whole answer just `1006`. */
function orderIn(text: string): string | undefined {
  const digits = /(?:\bA\p{Pd}?|#|^(?=\d{4}\W*$))(\d{4})\b/iu.exec(text.normalize('NFKC').trim())?.[1];
  return digits && `A-${digits}`;
}

/** Gives a text word by word, as a model would, so that the room's readers see it grow. */
async function* typed(text: string): AsyncGenerator<string> {
  for (const word of text.split(/(?<= )/)) yield sleep(WORD_MS, word);
}

/**
 * Billing's part in a refund. Each `ask` and `propose` ends the call. Parley waits for the customer, for days if need
 * be, and calls again with the outcome in `ctx.resumed`. Undefined if the customer is not asking for a refund that can
 * be made now.
 */
function refund(ctx: AgentContext, shop: Shop, named: string | undefined): AgentReply | undefined {
  const propose = (id: string): AgentReply => ({
    propose: { code: 'refund_order', arguments: { order_id: id } },
    state: 'refund',
  });
  if (!ctx.resumed) {
    if (!/refund|money back|退款/i.test(customerTexts(ctx)[0] ?? '')) return undefined;
    if (named) return shop.order(named)?.status === 'delivered' ? propose(named) : undefined;
    return { ask: { questions: [{ prompt: 'Which order is it? The number looks like A-1006.' }] }, state: 'order' };
  }
  const { outcome, state } = ctx.resumed;
  if (state === 'refund') return typed(outcome.message ?? 'I could not propose that refund.');
  const answered = orderIn(outcome.answers?.[0]?.custom_text ?? '');
  return answered ? propose(answered) : 'I did not get an order number. Ask me again when you have it.';
}

export function deskAgents(shop: Shop): Record<string, AgentDefinition> {
  const agentFor = (handle: string, role: string): AgentDefinition => {
    const specialist = SPECIALISTS[handle];
    const refunds = handle === 'billing';
    const actions = refunds ? ['refund_order'] : [];
    if (model) {
      const orders = shop.orders().map(({ id, item, cents, status }) => `${id}: ${item}, ${dollars(cents)}, ${status}`);
      const powers = refunds
        ? 'If you do not know which order is meant, use ask_user. Use refund_order to refund, and then say what it reports.'
        : 'You cannot change an order.';
      const systemPrompt = `You work at a small shop's support desk. Your part: ${role}. Be brief. ${powers}
The orders when the desk opened:\n${orders.join('\n')}`;
      return { ...model, systemPrompt, tools: refunds ? ['ask_user'] : [], actions, retrySafe: true };
    }
    const run = (ctx: AgentContext): AgentReply => {
      if (!specialist) return ruleBasedLead(ctx);
      const id = orderIn(customerTexts(ctx).join('\n'));
      return (refunds ? refund(ctx, shop, id) : undefined) ?? specialist.reply(id ? shop.order(id) : undefined);
    };
    // They only read and propose, so a turn cut off by a crash may simply run again.
    return { run, actions, retrySafe: true };
  };
  return Object.fromEntries(Object.entries(ROLES).map(([handle, role]) => [handle, agentFor(handle, role)]));
}
