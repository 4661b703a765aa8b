import assert from 'node:assert/strict';
import { Parley } from 'temporal-parley/http';
import { DESK } from './agents';
import type { Desk } from './desk-process';
import { REFUND_CHAT, type Reply } from './rest';
import type { Shop } from './shop';
import { until } from './until';

/** A customer gets a refund in a room. Gives the desk that is running at the end. */
export async function refundInRoom(
  first: Desk,
  restart: () => Promise<Desk>,
  shop: Shop,
  say: (line: string) => void,
): Promise<Desk> {
  let desk = first;
  const { id } = await desk.api.post('/rooms', DESK);
  const [request, answer, consent, approval] = REFUND_CHAT;

  async function write(message: Reply, thread_id = 'refund'): Promise<void> {
    say(`${message.by}: ${message.text}`);
    await desk.api.post(`/rooms/${id}/messages`, { ...message, thread_id });
  }
  async function logged(kind: string, thread = 'refund'): Promise<Reply[]> {
    const { items } = await desk.api.get(`/rooms/${id}/events`);
    return items
      .filter((event: Reply) => event.kind === kind && event.payload.thread_id === thread)
      .map(({ payload }: Reply) => payload);
  }
  async function waitsFor(count: number): Promise<string> {
    await until(async () => (await logged('turn.waiting')).length >= count);
    return (await logged('turn.waiting'))[count - 1].waiting_on;
  }

  await write(request);
  const question = await desk.api.get(`/clarifications/${await waitsFor(1)}`);
  say(`billing asks: "${question.questions[0].prompt}"`);
  await desk.end('SIGKILL');
  say(`kill -9 ${desk.pid}, and start again. The turn is still waiting, and billing is free for another thread.`);
  desk = await restart();

  await write({ text: 'What did I pay for A-2001?', by: 'cus_2' }, 'other');
  await until(async () => (await logged('room.activity', 'other')).length > 0);
  for (const { handle, text } of await logged('message.member', 'other')) say(`${handle}, to cus_2: ${text}`);

  await write(answer);
  const path = `/actions/${await waitsFor(2)}`;
  say(`billing proposes: "${(await desk.api.get(path)).prompt}"`);
  await write(consent);
  await until(async () => (await desk.api.get(path)).approval.stage === 1);
  say('It is over $200, so it waits for a manager too.');
  await write(approval);

  let shown = 0;
  for await (const item of new Parley({ url: desk.api.url }).rooms.followWithDrafts(id)) {
    if (item.kind === 'draft' && shown++ < 3) say(`billing is writing: ${item.payload.text}…`);
    if (item.kind === 'room.activity' && item.payload.thread_id === 'refund') break;
  }
  const reply = (await logged('message.member')).at(-1);
  say(`${reply.handle}: ${reply.text}`);
  const refunds = shop.ledger().filter(({ order_id }) => order_id === 'A-1006');
  say(`Times that the turn waited: ${(await logged('turn.waiting')).length}. Refunds of A-1006: ${refunds.length}.`);
  assert.equal(refunds.length, 1);
  return desk;
}
