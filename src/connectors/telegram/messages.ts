import type { InlineKeyboardButton, Message, MessageEntity } from 'grammy/types';
import type { JsonObject } from '../../domain/shared/json';
import type { Card, ChatMessage } from '../../config/platforms/connector';
import { withoutName } from '../shared/mentions';

/* A chat is named `CHAT_ID`, or `CHAT_ID/TOPIC_ID` in a forum. A message is named `CHAT_ID:MESSAGE_ID`. */

const MEDIA = ['photo', 'video', 'voice', 'audio', 'document', 'sticker', 'video_note', 'location', 'contact'] as const;

export function chatOf(message: Pick<Message, 'chat' | 'is_topic_message' | 'message_thread_id'>): string {
  // A person's own chat can have topics too, but must keep the name that is their id.
  return message.is_topic_message && message.chat.type !== 'private'
    ? `${message.chat.id}/${message.message_thread_id}`
    : String(message.chat.id);
}

export function refOf({ chat, message_id }: Pick<Message, 'chat' | 'message_id'>): string {
  return `${chat.id}:${message_id}`;
}

/** Somebody with no username is mentioned by a range alone. This gives each such range its `@`. */
function withMentionSigns({ text, caption, entities, caption_entities }: Message): string | undefined {
  const ranges = (entities ?? caption_entities ?? []).filter(({ type }) => type === 'text_mention');
  const starts = new Set(ranges.map(({ offset }) => offset));
  return (text ?? caption)?.replace(/[^]/g, (unit, at: number) => (starts.has(at) ? `@${unit}` : unit));
}

/** Undefined for what no person wrote, such as a notice that somebody has joined. */
export function readMessage(message: Message, botName: string | undefined): ChatMessage | undefined {
  const media = MEDIA.filter((kind) => message[kind] !== undefined).map((kind) => `[${kind}]`);
  const written = withMentionSigns(message);
  if (!message.from || message.from.is_bot || (written === undefined && media.length === 0)) return undefined;
  // A forwarded "yes" is somebody else's. The marker keeps it from being read as the sender's own.
  const text = [...(message.forward_origin ? ['[forwarded]'] : []), ...media, written ?? ''].join('\n').trim();
  // Telegram reports each message of a forum's topic as a reply to the notice that opened the topic.
  const original = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  const bare = botName === undefined ? text : withoutName(text, botName);
  const repliesToBot = botName !== undefined && original?.from?.username === botName;
  return {
    id: refOf(message),
    chat: chatOf(message),
    group: message.chat.type !== 'private',
    user: String(message.from.id),
    // A bot that is an administrator, or whose privacy mode is off, hears everything in its groups.
    addressed: bare !== text || repliesToBot,
    text: bare,
    quoted: message.external_reply ? (message.quote?.text ?? '[another chat]') : original?.text,
    repliesTo: original && refOf(original),
    // `date` is in whole seconds. Its last millisecond is taken, so that a quick reply does not seem older than its card.
    writtenAt: message.date * 1000 + 999,
    raw: message as unknown as JsonObject,
  };
}

/** Telegram notifies whoever is named as `@username` in a group. A full-width sign names nobody. */
export function withoutPings(chatId: string, text: string): string {
  return chatId.startsWith('-') ? text.replace(/(?<!\w)@(?=\w{4})/g, '＠') : text;
}

interface CardMessage {
  text: string;
  entities: MessageEntity[];
  reply_markup: { inline_keyboard: InlineKeyboardButton[][] };
}

/** Styles are given as ranges, so no character of the text is ever read as markup. */
export function cardMessage({ title, body, status, buttons, link }: Card): CardMessage {
  const lines = link ? [...status, `${link.label}: ${link.url}`] : status;
  const keys = buttons.map(({ label, value }) => ({ text: label, callback_data: value }));
  // Telegram trims a message, and refuses one with a range that goes past its end.
  const quoted = body.trimEnd();
  return {
    text: `${title}\n${quoted}\n${lines.join('\n')}`.trimEnd(),
    entities: [
      { type: 'bold', offset: 0, length: title.length },
      { type: 'blockquote', offset: title.length + 1, length: quoted.length },
    ],
    reply_markup: { inline_keyboard: keys.length === 2 ? [keys] : keys.map((key) => [key]) },
  };
}
