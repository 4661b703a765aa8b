import { createHmac, timingSafeEqual } from 'node:crypto';
import type { MessageEvent } from '@slack/web-api';
import { z } from 'zod';
import { secretsOf, type Secret } from '../../config/shared';
import { badRequest, ParleyError } from '../../domain/shared/errors';
import { lookUp, type JsonObject } from '../../domain/shared/json';
import type { ChatMessage, Click, PlatformRequest } from '../../config/platforms/connector';
import { unescapeText } from './markdown';

/*
 * A person's own chat with the app is named by their user id, and a thread in a channel `CHANNEL/THREAD_TS`. A message
 * is named `CHANNEL/TS`.
 */

/* Slack rewrites what a person types: an address becomes `<mailto:a@b.c|a@b.c>`, and an emoji `:+1:`. */

const LINK = /<((?:mailto|tel|https?):[^<>|]*)(?:\|([^<>]*))?>/g;

const emoji = z.object({
  type: z.literal('emoji'),
  name: z.string(),
  unicode: z.string().regex(/^[0-9a-f]{2,5}(-[0-9a-f]{2,5})*$/),
});
const container = z.object({ elements: z.array(z.unknown()) });

/** The name and the characters of each standard emoji in a message's blocks. A workspace's own has no characters. */
function emojiIn(block: unknown): [string, string][] {
  const { name, unicode } = emoji.safeParse(block).data ?? {};
  if (name && unicode) return [[name, String.fromCodePoint(...unicode.split('-').map((hex) => parseInt(hex, 16)))]];
  return container.safeParse(block).data?.elements.flatMap(emojiIn) ?? [];
}

/** Slack's label for an address that was typed is that address. A label of the person's own keeps its address beside it. */
function linkText(target: string, label = target.replace(/^(mailto|tel):/, '')): string {
  const wasTyped = target.startsWith('tel:') || [target, target.replace(/^(mailto:|https?:\/\/)/, '')].includes(label);
  return wasTyped ? label : `${label} (${target})`;
}

/** A message's `text` as its sender typed it. */
function asTyped(text: string, blocks: unknown[]): string {
  const characters = new Map(blocks.flatMap(emojiIn));
  const unlinked = text.replace(LINK, (_link, target: string, label?: string) => linkText(target, label));
  return unescapeText(unlinked).replace(
    /:([\w+'-]+):(?::skin-tone-\d:)?/g,
    (code, name: string) => characters.get(name) ?? code,
  );
}

/** Slack's own advice. An older request may have been recorded and played again. */
const MAX_AGE_S = 300;

function isSigned({ headers, body }: PlatformRequest, secret: Secret): boolean {
  const sentAt = String(headers['x-slack-request-timestamp']);
  const given = Buffer.from(String(headers['x-slack-signature']));
  if (!(Math.abs(Date.now() / 1000 - Number(sentAt)) <= MAX_AGE_S)) return false;
  return secretsOf(secret).some((each) => {
    const wanted = Buffer.from(
      `v0=${createHmac('sha256', each.trim()).update(`v0:${sentAt}:`).update(body).digest('hex')}`,
    );
    return wanted.length === given.length && timingSafeEqual(wanted, given);
  });
}

/** Events come as JSON, and clicks as a form whose `payload` is JSON. */
export function readRequest(request: PlatformRequest, secret: Secret): unknown {
  if (!isSigned(request, secret)) {
    const message =
      "The request has no valid Slack signature from the last five minutes. Check signingSecret, and this host's clock.";
    throw new ParleyError({ code: 'unauthenticated', message });
  }
  const text = request.body.toString();
  const isForm = String(request.headers['content-type']).includes('x-www-form-urlencoded');
  try {
    return JSON.parse(isForm ? (new URLSearchParams(text).get('payload') ?? '{}') : text);
  } catch {
    throw badRequest('', 'is not JSON');
  }
}

const id = z.string().min(1).max(64);

/**
 * Whether each subtype of `message` is something that a person has just written. One that Slack adds later is not. Of
 * an edit, `readEdit` finds whom to tell.
 */
const IS_WRITTEN: Record<string, boolean | undefined> = {
  file_share: true,
  me_message: true,
  thread_broadcast: true,
  bot_message: false,
  channel_archive: false,
  channel_join: false,
  channel_leave: false,
  channel_name: false,
  channel_posting_permissions: false,
  channel_purpose: false,
  channel_topic: false,
  channel_unarchive: false,
  ekm_access_denied: false,
  message_changed: false,
  message_deleted: false,
  message_replied: false,
} satisfies Record<NonNullable<MessageEvent['subtype']>, boolean>;

/** Slack sends its own notices as ordinary messages from these, and has a `USLACK…` for each kind of notice. */
const SYSTEM_USER = /^U(SLACK[A-Z]*|SEARCH|CHANNELEXPERT)$/;

/** What an app posts has a `bot_id`, even under a person's name. */
const byPerson = {
  user: id.refine((user) => !SYSTEM_USER.test(user)),
  bot_id: z.null().optional(),
  bot_profile: z.null().optional(),
};

const messageEvent = z.object({
  authorizations: z.array(z.object({ user_id: z.string().optional() })).optional(),
  event: z.looseObject({
    type: z.enum(['message', 'app_mention']),
    subtype: id.refine((subtype) => IS_WRITTEN[subtype] === true).optional(),
    ...byPerson,
    channel: id,
    ts: id,
    thread_ts: id.optional(),
    text: z.string().default(''),
    blocks: z.array(z.unknown()).optional(),
    files: z.array(z.unknown()).default([]),
    attachments: z.array(z.looseObject({ is_share: z.unknown(), text: z.unknown() }).partial()).optional(),
  }),
});

const isDirect = (channel: string): boolean => channel.startsWith('D');

/** Undefined unless a person wrote to the app, in their own chat with it or by mentioning it. */
export function readMessage(payload: unknown): ChatMessage | undefined {
  const { event, authorizations } = messageEvent.safeParse(payload).data ?? {};
  if (!event || (event.type === 'message' && !isDirect(event.channel))) return undefined;
  const self = authorizations?.[0]?.user_id ?? (event.type === 'app_mention' && /^<@(\w+)/.exec(event.text)?.[1]);
  if (event.user === self) return undefined;
  const written = event.text
    .replace(/<@(\w+)(?:\|[^<>]*)?> ?/g, (mention, user) => (user === self ? '' : mention))
    .replace(
      /<!(here|channel|everyone|subteam)\b[^<>|]*(?:\|@?([^<>]*))?>/g,
      (_all, kind: string, label?: string) => `@${label ?? kind}`,
    );
  const group = !isDirect(event.channel);
  const shared = event.attachments?.find(({ is_share }) => is_share);
  return {
    id: `${event.channel}/${event.ts}`,
    chat: group ? `${event.channel}/${event.thread_ts ?? event.ts}` : event.user,
    group,
    addressed: event.type === 'app_mention',
    user: event.user,
    text: [...event.files.map(() => '[file]'), asTyped(written, event.blocks ?? [])].join('\n').trim(),
    quoted: shared && (typeof shared.text === 'string' && shared.text ? asTyped(shared.text, []) : '[shared message]'),
    // In a channel the thread is the chat. In a person's own chat, a thread hangs from the message that it answers.
    repliesTo: !group && event.thread_ts ? `${event.channel}/${event.thread_ts}` : undefined,
    writtenAt: Number(event.ts) * 1000,
    raw: event as JsonObject,
  };
}

const editEvent = z.object({
  event: z.object({
    type: z.literal('message'),
    subtype: z.literal('message_changed'),
    channel: id.refine(isDirect),
    message: z.object({ ...byPerson, text: z.string(), edited: z.object({}), ts: id, thread_ts: id.optional() }),
    previous_message: z.object({ text: z.string() }),
  }),
});

/** A person in one chat. */
export interface Place {
  channel: string;
  thread?: string;
  user: string;
}

/** Once a message has replies, Slack gives its own time as its thread. */
const threadOf = ({ ts, thread_ts }: { ts: string; thread_ts?: string }): string | undefined =>
  thread_ts === ts ? undefined : thread_ts;

/** Who has changed the words of a message to the app. Slack also calls it a change when it adds a link's preview. */
export function readEdit(payload: unknown): Place | undefined {
  const { event } = editEvent.safeParse(payload).data ?? {};
  if (!event || event.message.text === event.previous_message.text) return undefined;
  return { channel: event.channel, thread: threadOf(event.message), user: event.message.user };
}

const WARNINGS: Record<string, string | undefined> = {
  app_rate_limited: "Slack is dropping this app's events, since it has had too many this hour",
  app_uninstalled: 'The Slack app was uninstalled. Install it again, and replace botToken',
  tokens_revoked: 'A token of the Slack app was revoked. Check botToken',
};
const typed = z.object({ type: z.string(), event: z.object({ type: z.string() }).optional() });

/** What an operator must know of an event. */
export function readWarning(payload: unknown): string | undefined {
  const { data } = typed.safeParse(payload);
  return data && lookUp(WARNINGS, data.event?.type ?? data.type);
}

const blockAction = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id }),
  channel: z.object({ id }),
  message: z.object({ ts: id, thread_ts: id.optional() }),
  actions: z.tuple([z.object({ value: z.string(), action_ts: id })]),
});

export function readClick(payload: unknown): (Omit<Click, 'tell'> & Place) | undefined {
  const { data } = blockAction.safeParse(payload);
  if (!data) return undefined;
  const [{ value, action_ts }] = data.actions;
  const [user, channel, { ts }, thread] = [data.user.id, data.channel.id, data.message, threadOf(data.message)];
  const chat = isDirect(channel) ? user : thread === undefined ? channel : `${channel}/${thread}`;
  return {
    id: `${user}/${action_ts}/${value}`,
    chat,
    user,
    value,
    ref: `${channel}/${ts}`,
    channel,
    thread,
  };
}
