import { AGENT_KIND, DESK } from './agents';
import { QUESTION, refundOf, restClient } from './rest';
import { Shop } from './shop';

/** Leaves a question and a confirmation waiting, opens the desk's room, and says what to try. The keys make it ask only once. */
export async function welcome(url: string, shopFile: string): Promise<void> {
  const api = restClient(url);
  const session = { session_id: 'welcome' };
  const shop = new Shop(shopFile);
  // A-1001 is left for the reader's own first refund.
  const order = ['A-1002', 'A-1003'].find((id) => shop.order(id)?.status === 'delivered');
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
    `Open a reply slot, and watch this terminal keep it alive:\n  ${post('/streams', stream)}`,
  ];
  console.log(`This is the support desk of a small shop. Its agents are ${AGENT_KIND}. Open ${url}, or try:\n`);
  console.log(suggestions.filter(Boolean).join('\n\n'));
  console.log('\nKill it at any moment and start it again: everything carries on. `npm run demo` shows that.\n');
}
