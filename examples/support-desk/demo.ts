import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AGENT_KIND, DESK } from './agents';
import { type Desk, startDesk } from './desk-process';
import { refundInRoom } from './demo-room';
import { QUESTION, refundOf, type Reply, type Rest } from './rest';
import { dollars, Shop } from './shop';
import { until } from './until';

const session = { session_id: 'demo' };

const scene = (title: string): void => console.log(`\n${title}`);
const say = (line: string): void => console.log(`   ${line}`);

async function question(api: Rest): Promise<void> {
  scene('1. An agent asks a question');
  const { id, questions } = await api.post('/clarifications', { ...session, ...QUESTION });
  say(`The agent asks, and waits: "${questions[0].prompt}"`);
  const waiting = api.get(`/clarifications/${id}?wait=60`);
  const answers = [{ question_id: 'q1', selected_options: ['Afternoon'] }];
  await api.post(`/clarifications/${id}/answer`, { answers, by: 'cus_1' });
  const { status, response } = await waiting;
  assert.equal(status, 'answered');
  say(`The question is ${status}, and the agent wakes with: ${response.answers[0].selected_labels}`);
}

async function routing(api: Rest): Promise<void> {
  scene(`2. A message is routed in a room of four agents (${AGENT_KIND})`);
  const { id } = await api.post('/rooms', DESK);
  await api.post(`/rooms/${id}/messages`, { text: 'Can I get a refund for A-1004?', by: 'cus_1' });
  let after = 0;
  await until(async () => {
    const { items } = await api.get(`/rooms/${id}/events?after=${after}&wait=30`);
    for (const { seq, kind, actor, payload } of items) {
      after = seq;
      if (kind.startsWith('message.')) say(`${actor.id}: ${payload.text}`);
      if (kind === 'room.assignment') say(`The lead assigns it to ${payload.member_ids.join(' and ')}.`);
      if (kind === 'turn.failed') say(`The turn of ${payload.member_id} failed: ${payload.reason}`);
      if (kind === 'room.activity') say(`The discussion is ${payload.status}.`);
    }
    return items.some(({ kind }: Reply) => kind === 'room.activity');
  });
}

async function slowReply(api: Rest, frames: string[]): Promise<void> {
  scene('3. A slow reply is kept alive');
  const slot = { channel: 'terminal', stream_id: 'demo', request_id: 'r1', reply_to: 'cus_1' };
  const { id } = await api.post('/streams', { ...session, ...slot });
  say('The agent is busy, so Parley refreshes the bubble before the chat platform can drop it.');
  await until(() => frames.length >= 2);
  await api.post(`/streams/${id}/progress`, { text: 'Asking the warehouse…' });
  await until(() => frames.some((frame) => frame.includes('warehouse')));
  await api.post(`/streams/${id}/finish`, { text: 'Your bookshelf leaves the warehouse tomorrow.' });
  const { status, via, refreshes } = await api.get(`/streams/${id}?wait=60`);
  assert.equal(status, 'delivered');
  say(`The answer is ${status} by ${via}, after ${refreshes} refreshes.`);
}

async function killedRefund(desk: Desk, restart: () => Promise<Desk>, shop: Shop): Promise<Desk> {
  scene('4. A refund survives kill -9');
  const { id, prompt } = await desk.api.propose({ ...session, ...refundOf('A-1001') });
  say(`The customer sees: "${prompt}" and confirms.`);
  await desk.api.post(`/actions/${id}/confirm`, { by: 'cus_1' });
  await until(() => shop.ledger().length > 0);
  await desk.end('SIGKILL');
  say(
    `The shop has committed, but has not yet answered. kill -9 ${desk.pid}: the worker, the API and Temporal are gone.`,
  );

  const next = await restart();
  say('Started again. Parley cannot know whether the money moved, so it asks the shop instead of paying again.');
  const { status, message, timeline, attempts } = await next.api.get(`/actions/${id}?wait=60`);
  const events = timeline.map(({ event }: Reply) => event);
  say(events.join(' → '));
  say(`The customer sees: "${message}"`);
  const ledger = shop.ledger();
  say(`Executions: ${attempts}. Rows in the ledger: ${ledger.length}.`);
  for (const row of ledger) say(`  #${row.id}  ${row.order_id}  ${dollars(row.cents)}  ${row.idempotency_key}`);
  assert.equal(status, 'succeeded');
  assert(events.includes('reconciling'), 'The kill came too late to hide the outcome.');
  assert.equal(ledger.length, 1);
  return next;
}

/** Drives a support desk of its own over REST, so it can run beside `npm start`. It throws if a step goes otherwise. */
export async function demo(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'parley-demo-'));
  const frames: string[] = [];
  const start = (): Promise<Desk> =>
    startDesk(folder, (frame) => {
      frames.push(frame);
      say(frame);
    });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  console.log('Starting the support desk: Temporal, a worker and the API.');
  const starting = start();
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

  const desk = await starting;
  await question(desk.api);
  await routing(desk.api);
  await slowReply(desk.api, frames);
  const shop = new Shop(join(folder, 'shop.db'));
  const restarted = await killedRefund(desk, start, shop);
  scene(`5. Billing asks, proposes and replies in a room (${AGENT_KIND}), with a kill -9 while it waits`);
  const last = await refundInRoom(restarted, start, shop, say);
  await last.end('SIGTERM');
  console.log('\nThat is all. `npm start` runs the same desk for you to try.');
}
