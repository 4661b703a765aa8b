import type { InlineKeyboardButton, Message, MessageEntity } from 'grammy/types';
import type { JsonObject } from '../../domain/shared/json';
import type { Card, ChatMessage, Unusable } from '../../config/platforms/connector';
import { withoutName } from '../shared/mentions';

/* A chat is named `CHAT_ID`, or `CHAT_ID/TOPIC_ID` in a forum. A message is named `CHAT_ID:MESSAGE_ID`. */

const MEDIA = ['photo', 'video', 'voice', 'audio', 'document', 'sticker', 'video_note', 'location', 'contact'] as const;

/** What Telegram itself writes in a chat, often under the name of the person who caused it. */
const NOTICES = [
  ...['boost_added', 'chat_background_set', 'chat_owner_changed', 'chat_owner_left', 'chat_shared', 'users_shared'],
  ...['channel_chat_created', 'group_chat_created', 'supergroup_chat_created', 'managed_bot_created'],
  ...['checklist_tasks_added', 'checklist_tasks_done', 'poll_option_added', 'poll_option_deleted'],
  ...['community_chat_added', 'community_chat_joined', 'community_chat_removed', 'connected_website'],
  ...[
    'delete_chat_photo',
    'new_chat_photo',
    'new_chat_title',
    'new_chat_members',
    'left_chat_member',
    'pinned_message',
  ],
  ...['direct_message_price_changed', 'paid_message_price_changed', 'message_auto_delete_timer_changed'],
  ...['forum_topic_closed', 'forum_topic_created', 'forum_topic_edited', 'forum_topic_reopened'],
  ...['general_forum_topic_hidden', 'general_forum_topic_unhidden', 'migrate_from_chat_id', 'migrate_to_chat_id'],
  ...['gift', 'gift_upgrade_sent', 'unique_gift', 'giveaway_completed', 'giveaway_created', 'giveaway_winners'],
  ...['passport_data', 'proximity_alert_triggered', 'refunded_payment', 'successful_payment', 'write_access_allowed'],
  ...['suggested_post_approval_failed', 'suggested_post_approved', 'suggested_post_declined'],
  ...['suggested_post_paid', 'suggested_post_refunded'],
  ...['video_chat_ended', 'video_chat_participants_invited', 'video_chat_scheduled', 'video_chat_started'],
] as const satisfies readonly (keyof Message)[];

/** Telegram's own account, which is not marked as a bot. It copies a channel's posts into the channel's group. */
const TELEGRAM = 777_000;
const HOUR_S = 3600;

/** A message that did nothing, and whose sender is to hear why. */
export interface TurnedAway extends Pick<ChatMessage, 'id' | 'chat' | 'group'> {
  why: Unusable;
}

export function chatOf(message: Pick<Message, 'chat' | 'is_topic_message' | 'message_thread_id'>): string {
  // A person's own chat can have topics too, but must keep the name that is their id.
  return message.is_topic_message && message.chat.type !== 'private'
    ? `${message.chat.id}/${message.message_thread_id}`
    : String(message.chat.id);
}

export function refOf({ chat, message_id }: Pick<Message, 'chat' | 'message_id'>): string {
  return `${chat.id}:${message_id}`;
}

/** What stands before and after each kind of range that changes what its words mean. A `text_mention` has no `@`. */
const SIGNS: Partial<Record<MessageEntity['type'], [string, string]>> = {
  text_mention: ['@', ''],
  strikethrough: ['~~', '~~'],
  blockquote: ['> ', ''],
  expandable_blockquote: ['> ', ''],
};

/** Telegram sends styles apart from the text, so a "yes" that is struck out or quoted would read as a plain one. */
function withSigns({ text, caption, entities, caption_entities }: Message): string | undefined {
  const units = (text ?? caption)?.split('');
  if (!units) return undefined;
  for (const { type, offset, length } of entities ?? caption_entities ?? []) {
    const [before, after] = SIGNS[type] ?? ['', ''];
    units[offset] = before + (units[offset] ?? '');
    units[offset + length - 1] = (units[offset + length - 1] ?? '') + after;
  }
  return units.join('');
}

/** True for what no person said to this chat, and for what cannot be answered in it. */
function isIgnored(message: Message): boolean {
  const { from, sender_chat, is_automatic_forward, direct_messages_topic, ephemeral_message_id } = message;
  if (NOTICES.some((kind) => message[kind] !== undefined) || is_automatic_forward || from?.id === TELEGRAM) return true;
  // The answer to a message in a channel's inbox, or to one that only the bot can see, would go to others too.
  if (direct_messages_topic || ephemeral_message_id !== undefined) return true;
  return !sender_chat && (!from || from.is_bot);
}

/** A person's message, or why it cannot be taken as one. Undefined if nobody is to hear of it. */
export function readMessage(
  message: Message,
  botName: string | undefined,
  { isEdit = false } = {},
): ChatMessage | TurnedAway | undefined {
  if (isIgnored(message)) return undefined;
  const read = contentOf(message, botName);
  const { id, chat, group, text } = read;
  const isForBot = !group || read.addressed === true || text.startsWith('/');
  const told = (why: Unusable, key = id): TurnedAway => ({ id: `${why}:${key}`, chat, group, why });
  // Answering each of these could flood a group, or go back and forth with an away message.
  const hourly = `${chat}:${Math.floor(message.date / HOUR_S)}`;

  // A live location is edited as it moves.
  if (isEdit) return isForBot && (message.text ?? message.caption) !== undefined ? told('edited') : undefined;
  if (message.sender_chat) return told('anonymous', isForBot ? id : hourly);
  if (message.is_from_offline || message.sender_business_bot) return isForBot ? told('automatic', hourly) : undefined;
  if (message.text === undefined && !MEDIA.some((kind) => message[kind] !== undefined))
    return isForBot ? told('unreadable') : undefined;
  return read;
}

function contentOf(message: Message, botName: string | undefined): ChatMessage {
  const media = MEDIA.filter((kind) => message[kind] !== undefined).map((kind) => `[${kind}]`);
  const written = withSigns(message);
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
    user: String(message.from?.id),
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
