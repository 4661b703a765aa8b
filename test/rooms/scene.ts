import { eventually, unique } from '../support/parley';
import { roomAt } from './support';

/* A shop whose billing agent asks which order, proposes the refund, and tells the outcome. */

export const paid = [];

export const refund = {
  code: 'orders.refund',
  description: 'Refund an order',
  input: { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] },
  approval: [{ by: 'customer' }, { by: 'group:managers' }],
  preview: (_ctx, { order }) => `Refund ${order}?`,
  execute(ctx, { order }) {
    paid.push({ order, customer: ctx.customer.id });
    return { message: `Refunded ${order}.` };
  },
};

export const QUESTION = { questions: [{ prompt: 'Which order?' }] };

/** Billing's next move, as the object that an agent of any kind gives. */
export function billingMove(resumed, padding = '') {
  if (!resumed) return { text: 'Let me look.', ask: QUESTION, state: { step: 'order', padding } };
  const { outcome, state } = resumed;
  if (state.step !== 'order' || state.padding !== padding) return { text: outcome.message };
  return {
    propose: { code: refund.code, arguments: { order: outcome.answers[0].custom_text } },
    state: { step: 'refund' },
  };
}

export const isAside = (prompt) => prompt.includes('opening hours');

export async function openDesk(desk, billing, shipping = 'lead') {
  const members = [
    { handle: 'lead', agent: 'lead' },
    { handle: 'billing', agent: billing },
    { handle: 'shipping', agent: shipping },
  ];
  const { id } = await desk.parley.rooms.create({ name: unique(), members, routing: 'lead', lead_member_id: 'lead' });
  const room = roomAt(desk, id);
  const payloads = async (kind) =>
    (await room.events()).filter((event) => event.kind === kind).map(({ payload }) => payload);
  return {
    ...room,
    payloads,
    say: (text, by = 'kim') => room.post(text, { by, thread_id: 't' }),
    /** The id of what the room waits for the `count`th time. */
    waitsFor: (count) => eventually(async () => (await payloads('turn.waiting'))[count - 1].waiting_on),
    said: async () =>
      (await payloads('message.member')).filter(({ thread_id }) => thread_id === 't').map(({ text }) => text),
  };
}
