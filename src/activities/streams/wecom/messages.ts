import { z } from 'zod';
import type { WecomChannel } from '../../../config/channels';
import { isRecord, type JsonObject } from '../../../domain/shared/json';
import { MAX_ID_LENGTH } from '../../../domain/shared/shape';
import { cutToBytes, KIB } from '../../../domain/shared/text';
import type { CreateStream } from '../../../domain/streams/requests';
import type { Inbound } from '../../../domain/streams/settings';

/** The most that an agent's prompt may hold. */
const MAX_PROMPT_BYTES = 256 * KIB;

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

/** A message or a quotation as text. Voice comes transcribed; other media become a marker such as `[image]`. */
function textOf(part: unknown, nested = false): string {
  if (!isRecord(part) || typeof part.msgtype !== 'string') return '';
  const content = part[part.msgtype];
  if (isRecord(content) && typeof content.content === 'string') return content.content.trim();
  if (!nested && isRecord(content) && Array.isArray(content.msg_item)) {
    return content.msg_item.map((item) => textOf(item, true)).join('\n');
  }
  return `[${part.msgtype}]`;
}

/** A group's message reaches a bot only by mentioning it. A mention ends in U+2005, or in a plain space. */
export function withoutMention(text: string, botName?: string): string {
  if (botName === undefined) return text.replace(/^@(?:[^\n\u2005@]{1,64}\u2005|\S+)\s*/, '');
  const rest = text.slice(botName.length + 1);
  return text.startsWith(`@${botName}`) && !/^\w/.test(rest) ? rest.trimStart() : text;
}

function promptOf(text: string, quote: unknown): string {
  const quoted = textOf(quote).replace(/^(?=.)/gm, '> ');
  return cutToBytes(`${quoted}\n\n${text}`.trim(), MAX_PROMPT_BYTES) || '[empty message]';
}

/** The stream that a message opens. Undefined for a frame that gives nothing to reply to. */
export function readMessage(
  name: string,
  channel: WecomChannel,
  frame: unknown,
): { body: CreateStream; inbound: Inbound } | undefined {
  const { headers, body: message } = callback.safeParse(frame).data ?? {};
  if (!headers || !message) return undefined;
  const group = message.chattype === 'group';
  const sender = message.from.userid;
  const chat = (group && message.chatid) || sender;
  const text = group ? withoutMention(textOf(message), channel.wecom.botName) : textOf(message);
  return {
    body: {
      channel: name,
      stream_id: message.msgid,
      request_id: headers.req_id,
      reply_to: chat,
      session_id: [...`${name}:${chat}`].slice(-MAX_ID_LENGTH).join(''),
    },
    inbound:
      channel.agent === undefined
        ? { kind: 'host', group, text, sender, message: message as JsonObject }
        : { kind: 'agent', group, agent: channel.agent, prompt: promptOf(text, message.quote) },
  };
}
