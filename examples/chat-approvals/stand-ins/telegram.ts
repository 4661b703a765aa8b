import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { StandIn, type Reply } from './server';

/** A message from the bot, as a person sees it now. */
export interface TelegramMessage {
  id: number;
  chat: string;
  text: string;
  /** The callback data of each button, by its label. */
  buttons: Record<string, string>;
  sentAt: number;
}

interface Params {
  chat_id?: string | number;
  message_id?: number;
  text?: string;
  reply_markup?: { inline_keyboard: { text: string; callback_data: string }[][] };
  entities?: { offset: number; length: number }[];
  callback_query_id?: string;
  offset?: number;
  timeout?: number;
  allowed_updates?: string[];
}

const KEEPS_MS = { click: 150_000, other: 86_400_000 };
const BOT = { id: 1000, is_bot: true, first_name: 'Shop', username: 'shop_bot' };
const WRITES = ['sendMessage', 'editMessageText'];
const ok = (result: unknown): Reply => ({ status: 200, body: { ok: true, result } });
const failure = (status: number, description: string, more = {}): Reply => ({
  status,
  body: { ok: false, error_code: status, description, ...more },
});
const chatOf = (id: string): object => ({
  id: Number(id),
  type: id.startsWith('-100') ? 'supergroup' : id.startsWith('-') ? 'group' : 'private',
});

/** A stand-in for the Telegram Bot API, with its offsets and its limits. A group's id begins with `-`. */
export class LoopbackTelegram extends StandIn {
  readonly botToken = '1000:loopback';
  readonly messages: TelegramMessage[] = [];
  /** What the bot answered to each tap, by the tap's id. */
  readonly notices = new Map<string, string>();
  /** With this on, as it is for a new bot, a group's message arrives only if it is a command or replies to the bot. */
  privacyMode = false;
  /** While one is set, Telegram refuses every poll. */
  webhook = '';
  private readonly upgraded = new Map<string, string>();
  private readonly keptUntil = new Map<number, number>();
  private allowed?: string[];
  private readonly history: { update_id: number }[] = [];
  private updates: { update_id: number }[] = [];
  private lastId = 0;
  /** How often the bot has asked for updates. Each poll ends the one before it. */
  polls = 0;

  /** `rate` is what one chat takes. Telegram's own is about one message a second. */
  constructor(private readonly rate = { messages: 1, perS: 1 }) {
    super();
  }

  /** The options of a channel that uses this server. */
  get bot(): { botToken: string; apiUrl: string } {
    return { botToken: this.botToken, apiUrl: this.url };
  }

  seen(chat: string): TelegramMessage[] {
    return structuredClone(this.messages.filter((message) => message.chat === chat));
  }

  /** A person writes to the bot. `content` is text, or the fields of another kind of message. Gives the update's id. */
  say(
    user: string,
    content: string | object,
    { chat = user, replyTo, as = 'message' }: { chat?: string; replyTo?: TelegramMessage; as?: string } = {},
  ): string {
    const isText = typeof content === 'string';
    if (this.privacyMode && chat.startsWith('-') && isText && !replyTo && !content.startsWith('/')) return '';
    const quoted = replyTo && {
      reply_to_message: { message_id: replyTo.id, from: BOT, chat: chatOf(chat), text: replyTo.text },
    };
    const [from, date] = [{ id: Number(user), is_bot: false }, Math.floor(Date.now() / 1000)];
    return this.queue((id) => ({
      [as]: { message_id: id, from, date, chat: chatOf(chat), ...(isText ? { text: content } : content), ...quoted },
    }));
  }

  /** A group becomes a supergroup, whose id this gives. Calls to the old id are refused from now on. */
  upgrade(group: string, { announced = true } = {}): string {
    const supergroup = `-100${group.slice(1)}`;
    this.upgraded.set(group, supergroup);
    if (announced) {
      this.say('1', { migrate_to_chat_id: Number(supergroup) }, { chat: group });
      this.say('1', { migrate_from_chat_id: Number(group) }, { chat: supergroup });
    }
    return supergroup;
  }

  /** Makes the updates that wait this much older. Telegram keeps a click for 150 s, and any other for a day. */
  age(seconds: number): void {
    for (const [id, until] of this.keptUntil) this.keptUntil.set(id, until - seconds * 1000);
  }

  /** A person taps a button of a message, as it was when they saw it. Gives the id of the update and of the tap. */
  tap(user: string, { id: message_id, chat, buttons }: TelegramMessage, label: string): string {
    const data = buttons[label];
    if (data === undefined) throw new Error(`The message has no button "${label}"`);
    return this.queue((id) => ({
      callback_query: { id: String(id), from: { id: Number(user) }, message: { message_id, chat: chatOf(chat) }, data },
    }));
  }

  /** True once the bot has moved its offset past this update, after which Telegram forgets it. */
  isAcknowledged(updateId: string): boolean {
    return !this.updates.some(({ update_id }) => update_id === Number(updateId));
  }

  /** Delivers an update again, as Telegram does when a bot has died before moving its offset. */
  redeliver(updateId: string): string {
    return this.queue((update_id) => ({
      ...this.history.find((update) => update.update_id === Number(updateId)),
      update_id,
    }));
  }

  protected refusal(description: string): Reply {
    return failure(description.startsWith('Forbidden') ? 403 : 400, description);
  }

  protected throttle(retry_after: number): Reply {
    return failure(429, `Too Many Requests: retry after ${retry_after}`, { parameters: { retry_after } });
  }

  protected async answer(request: IncomingMessage, body: string): Promise<Reply | 'cut' | 'hang'> {
    const [, token, method = ''] = /^\/bot([^/]+)\/(\w+)/.exec(request.url ?? '') ?? [];
    if (token !== this.botToken) return failure(401, 'Unauthorized');
    const params = JSON.parse(body || '{}') as Params;
    if (method === 'getUpdates') return this.poll(params);
    const call = {
      method,
      chat: String(params.chat_id ?? ''),
      text: params.text ?? '',
      at: Date.now(),
      throttled: false,
    };
    return this.attempt(call, this.exceeds(call, WRITES, this.rate.messages, this.rate.perS), () =>
      this.carryOut(method, params),
    );
  }

  private queue(make: (id: number) => object): string {
    const update = { update_id: ++this.lastId, ...make(this.lastId) };
    this.history.push(update);
    this.keptUntil.set(update.update_id, Date.now() + KEEPS_MS['callback_query' in update ? 'click' : 'other']);
    if (this.allowed?.some((kind) => kind in update) ?? true) this.updates.push(update);
    this.emit('change');
    return String(update.update_id);
  }

  private async poll({ offset = 0, timeout = 0, allowed_updates = this.allowed }: Params): Promise<Reply> {
    if (this.webhook)
      return failure(
        409,
        "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
      );
    this.allowed = allowed_updates;
    const number = ++this.polls;
    this.updates = this.updates.filter(
      ({ update_id }) => update_id >= offset && Date.now() < (this.keptUntil.get(update_id) ?? 0),
    );
    this.emit('change');
    const signal = AbortSignal.timeout(timeout * 1000);
    while (this.updates.length === 0 && timeout > 0 && !signal.aborted && number === this.polls) {
      await once(this, 'change', { signal }).catch(() => undefined);
    }
    return number === this.polls
      ? ok(this.updates.slice(0, 100))
      : failure(409, 'Conflict: terminated by other getUpdates request');
  }

  private carryOut(
    method: string,
    { chat_id, message_id, text = '', entities = [], reply_markup, callback_query_id = '' }: Params,
  ): Reply {
    if (method === 'getMe') return ok({ ...BOT, can_read_all_group_messages: !this.privacyMode });
    if (method === 'getWebhookInfo')
      return ok({ url: this.webhook, has_custom_certificate: false, pending_update_count: this.updates.length });
    if (method === 'answerCallbackQuery') {
      if (this.notices.has(callback_query_id)) return failure(400, 'Bad Request: query is too old');
      return ok(Boolean(this.notices.set(callback_query_id, text)));
    }
    const chat = String(chat_id);
    const newId = this.upgraded.get(chat);
    if (newId) {
      const parameters = { migrate_to_chat_id: Number(newId) };
      return failure(400, 'Bad Request: group chat was upgraded to a supergroup chat', { parameters });
    }
    const existing = this.messages.find((message) => message.chat === chat && message.id === message_id);
    if (method !== 'sendMessage' && !existing) return failure(400, 'Bad Request: message not found');
    if (method === 'deleteMessage' && existing)
      return ok(Boolean(this.messages.splice(this.messages.indexOf(existing), 1)));

    const keys = reply_markup?.inline_keyboard.flat() ?? [];
    if (text.trim() === '') return failure(400, 'Bad Request: message text is empty');
    if (text.length > 4096) return failure(400, 'Bad Request: message is too long');
    if (entities.some(({ offset, length }) => offset + length > text.length))
      return failure(400, "Bad Request: can't parse entities");
    if (keys.some(({ callback_data }) => Buffer.byteLength(callback_data) > 64))
      return failure(400, 'Bad Request: BUTTON_DATA_INVALID');
    const content = { text, buttons: Object.fromEntries(keys.map((key) => [key.text, key.callback_data])) };
    if (existing && JSON.stringify({ ...existing, ...content }) === JSON.stringify(existing))
      return failure(400, 'Bad Request: message is not modified');

    const message = existing
      ? Object.assign(existing, content)
      : { id: ++this.lastId, chat, ...content, sentAt: Date.now() };
    if (!existing) this.messages.push(message);
    return ok({ message_id: message.id, chat: chatOf(chat), text });
  }
}
