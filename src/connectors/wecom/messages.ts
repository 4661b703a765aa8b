import { z } from 'zod';
import { isRecord, type JsonObject } from '../../domain/shared/json';
import type { Card, ChatMessage } from '../../config/platforms/connector';
import { withoutName } from '../shared/mentions';

const id = z.string().min(1);

/** Only what a reply needs. WeCom adds kinds of message, and each must still get an answer. */
const callback = z.object({
  headers: z.object({ req_id: id }),
  body: z.looseObject({
    msgid: id,
    chatid: z.string().nullish(),
    chattype: z.string().nullish(),
    from: z.looseObject({ userid: id }),
  }),
});

/** No person wrote these: a notice, and WeCom's request for more of a reply. */
const NOT_WRITTEN: unknown[] = ['event', 'stream'];
/** The kinds whose `content` is the sender's own words. */
const OWN_WORDS = ['text', 'voice'];

/** A message or a quotation as text. Voice comes transcribed; other media become a marker such as `[image]`. */
function textOf(part: unknown, { isQuote = false, nested = false } = {}): string {
  if (!isRecord(part) || typeof part.msgtype !== 'string') return '';
  const content = part[part.msgtype];
  if (isRecord(content) && typeof content.content === 'string') {
    const words = content.content.trim();
    if (words !== '' && (isQuote || OWN_WORDS.includes(part.msgtype))) return words;
    if (part.msgtype === 'text') return '';
    return `[${part.msgtype}]\n${words}`.trim();
  }
  if (!nested && isRecord(content) && Array.isArray(content.msg_item)) {
    return content.msg_item.map((item) => textOf(item, { isQuote, nested: true })).join('\n');
  }
  return `[${part.msgtype}]`;
}

/**
 * A leading mention that was picked from WeCom's list, which ends it with U+2005. Nothing else shows where a name ends:
 * `@botno refund` may be "refund" said to `botno`, or "no refund" said to `bot`.
 */
const PICKED_MENTION = /^@(?:[^\s@]{1,64}|[\w .'-]{1,64})\u2005\s*/;

/** A group's message reaches a bot only by mentioning it. No word of the message is ever dropped on a guess. */
export function withoutMention(text: string, botName?: string): string {
  return botName === undefined ? text.replace(PICKED_MENTION, '') : withoutName(text, botName);
}

/** Undefined for a frame that no person wrote, or that gives nothing to reply to. */
export function readMessage(frame: unknown, botName?: string): ChatMessage | undefined {
  const { headers, body: message } = callback.safeParse(frame).data ?? {};
  if (!headers || !message || NOT_WRITTEN.includes(message.msgtype)) return undefined;
  const group = message.chattype === 'group';
  const user = message.from.userid;
  const written = textOf(message);
  const text = group ? withoutMention(written, botName) : written;
  return {
    id: message.msgid,
    requestId: headers.req_id,
    chat: (group && message.chatid) || user,
    group,
    user,
    // Without `botName`, a mention that was typed by hand stays in the text.
    addressed: text !== written.trim() || isRecord(message.quote) || (botName === undefined && text.includes('@')),
    text,
    quoted: textOf(message.quote, { isQuote: true }),
    raw: message as JsonObject,
  };
}

/** WeCom's Markdown reads `<@userid>` as a mention. The replacement is as long, so the text still fits its frame. */
export function withoutPings(text: string): string {
  return text.replace(/<(@[^<>\n]{1,64})>/g, '($1)');
}

/** WeCom's Markdown has no escapes, so what would make a tag or hide a link's address is respelt. */
export function cardText({ title, body, status, link }: Card): string {
  const inert = (text: string): string => text.replace(/<(?=[@/!?a-z])/gi, '＜').replaceAll('](', '] (');
  const lines = [...status.map(inert), ...(link ? [`[${link.label}](${link.url})`] : [])];
  return [`**${title}**`, inert(body).replace(/^/gm, '> '), '', ...lines].join('\n').trimEnd();
}
