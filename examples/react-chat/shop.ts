import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { UIMessage } from 'ai';
import { z } from 'zod';

/* What the shop had before Parley: its chats and its payments. Files stand in for its database. */

const file = (name: string): string => join(process.env.CHAT_DATA ?? '.', name);
const chatFile = (chat: string): string => file(`chat-${encodeURIComponent(chat)}.json`);

export function messagesOf(chat: string): UIMessage[] {
  return existsSync(chatFile(chat)) ? (JSON.parse(readFileSync(chatFile(chat), 'utf8')) as UIMessage[]) : [];
}

/** Replaces the message that has this id, so that a turn has one reply however often it runs. */
export function saveMessage(chat: string, message: UIMessage, after?: string): void {
  const messages = messagesOf(chat);
  const at = messages.findIndex(({ id }) => id === message.id);
  if (at >= 0) messages[at] = message;
  else messages.splice(after ? messages.findIndex(({ id }) => id === after) + 1 : messages.length, 0, message);
  writeFileSync(file('chat.tmp'), JSON.stringify(messages));
  renameSync(file('chat.tmp'), chatFile(chat));
}

const input = z.object({ order_id: z.string(), delivered_on: z.iso.date() });
type Refund = z.infer<typeof input>;

const inWords = (date: string): string =>
  new Date(date).toLocaleDateString('en-GB', { dateStyle: 'long', timeZone: 'UTC' });

export const refund = {
  code: 'refund',
  description: 'Refund an order that arrived damaged',
  input,
  preview: (_ctx: unknown, { order_id, delivered_on }: Refund) =>
    `Refund $48.00 for order ${order_id}, delivered on ${inWords(delivered_on)}?`,
  execute(_ctx: unknown, { order_id }: Refund) {
    appendFileSync(file('refunds.txt'), `${order_id}\n`);
    return { message: 'Refunded $48.00.' };
  },
};
