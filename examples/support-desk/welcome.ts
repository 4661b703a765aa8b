import { AGENT_KIND, DESK } from './agents';
import { QUESTION, REFUND_CHAT, refundOf, restClient } from './rest';
import { Shop } from './shop';

/** Leaves a question and a confirmation waiting, once, opens the desk's room, and says what to try. */
export async function welcome(url: string, shopFile: string): Promise<void> {
  const api = restClient(url);
  const session = { session_id: 'welcome' };
  const shop = new Shop(shopFile);
  // A-1001 is left for the reader's own first refund, and A-1006 for the room's.
  const order = shop.order('A-1002')?.status === 'delivered' && 'A-1002';
  const [question, room, action] = await Promise.all([
    api.post('/clarifications', { ...session, ...QUESTION, timeout_s: 24 * 3600 }, 'sample question'),
    api.post('/rooms', DESK, `desk of ${AGENT_KIND}`),
    order && api.propose({ ...session, ...refundOf(order) }, `sample refund of ${order}`),
  ]);
  const post = (path: string, body: object): string =>
    `curl '${url}/v1${path}' -H 'content-type: application/json' -d '${JSON.stringify(body)}'`;

  const answer = { answers: [{ question_id: 'q1', selected_options: ['Morning'] }] };
  const message = { text: 'Can I get a refund for A-1004?', by: 'cus_1' };
  const stream = { channel: 'terminal', stream_id: `s${Date.now()}`, request_id: 'r1', reply_to: 'cus_1' };
  const suggestions = [
    question.status === 'pending' &&
      `Answer the waiting question:\n  ${post(`/clarifications/${question.id}/answer`, answer)}`,
    action?.status === 'awaiting_confirmation' &&
      `Confirm the waiting refund of ${order}:\n  ${post(`/actions/${action.id}/confirm?wait=10`, { by: 'cus_1' })}`,
    `Write to the room, then read who took it:\n  ${post(`/rooms/${room.id}/messages`, message)}
  curl '${url}/v1/rooms/${room.id}/events'`,
    shop.order('A-1006')?.status === 'delivered' &&
      `Have billing refund an order. Send these one by one: it asks which, you answer and confirm, and a manager approves:
  ${REFUND_CHAT.map((line) => post(`/rooms/${room.id}/messages`, { ...line, thread_id: 'refund' })).join('\n  ')}`,
    shop.order('A-1005')?.status === 'delivered' &&
      `Propose a refund under $20, which the shop's policy approves by itself:\n  ${post('/actions', { ...session, ...refundOf('A-1005') })}`,
    `Open a reply slot, and watch this terminal keep it alive:\n  ${post('/streams', stream)}`,
  ];
  console.log(`This is the support desk of a small shop. Its agents are ${AGENT_KIND}. Open it as:

  An operator, who sees everything:\n    ${url}
  The customer cus_1, who owns the orders. Ask the desk's room for a refund of A-1006:
    ${url}/#token=as:cus_1,${session.session_id},${room.id}
  The manager mia, who approves refunds over $200:\n    ${url}/#token=as:mia

Or try:\n`);
  console.log(suggestions.filter(Boolean).join('\n\n'));
  console.log('\nKill it at any moment and start it again: everything carries on. `npm run demo` shows that.\n');
}
