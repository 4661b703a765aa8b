import { Api, GrammyError, HttpError } from 'grammy';
import type { CallbackQuery, Message, Update } from 'grammy/types';
import { rest } from '../../config/deadline';
import { ActionRefusedError, causeOf, RetryableActionError } from '../../domain/shared/failures';
import { after, backoffS } from '../../domain/shared/time';
import type { Card, ConnectorClient, ConnectorHost, Finding } from '../../config/platforms/connector';
import { networkCode, neverConnected, ThrottledError, TooLongError } from '../shared/errors';
import { messageSlots } from '../shared/message-slots';
import { formatted } from './markdown';
import { cardMessage, chatOf, readMessage, refOf, withoutPings } from './messages';
import { TELEGRAM_KEEPS_CLICKS_S, type TelegramBot } from '../../config/platforms/telegram';

/** grammY's types name a polyfill of the signal, but it works with Node's own. */
type GrammySignal = Parameters<Api['getMe']>[0];
type Content = Partial<Pick<ReturnType<typeof cardMessage>, 'entities' | 'reply_markup'>> & { text: string };

const POLL_S = 25;
/** A server that answers an empty poll at once must not be asked in a tight loop. */
const MIN_POLL_MS = 200;
const RECONNECT_BACKOFF = { firstS: 0.5, mostS: 30 };
const CHECK_TIMEOUT_MS = 10_000;
const MAX_NOTICE_LENGTH = 200;
/** A preview would have Telegram fetch whatever address an agent wrote. */
const NO_PREVIEW = { link_preview_options: { is_disabled: true } };

/** Every kind of update, and whether Parley asks for it. One that comes all the same is ignored. */
const UPDATES: Record<Exclude<keyof Update, 'update_id'>, boolean> = {
  message: true,
  edited_message: true,
  callback_query: true,
  // These are said in somebody else's chat, or by no person.
  business_message: false,
  edited_business_message: false,
  deleted_business_messages: false,
  guest_message: false,
  channel_post: false,
  edited_channel_post: false,
  // A reaction is no consent, and Parley offers no poll, inline result, payment or draft.
  message_reaction: false,
  message_reaction_count: false,
  poll: false,
  poll_answer: false,
  inline_query: false,
  chosen_inline_result: false,
  shipping_query: false,
  pre_checkout_query: false,
  purchased_paid_media: false,
  subscription: false,
  stopped_message_generation: false,
  // A bot that is blocked or removed learns it from its next call.
  my_chat_member: false,
  chat_member: false,
  chat_join_request: false,
  chat_boost: false,
  removed_chat_boost: false,
  business_connection: false,
  managed_bot: false,
};
const WANTED_UPDATES = (Object.keys(UPDATES) as (keyof typeof UPDATES)[]).filter((kind) => UPDATES[kind]);

/** What to do about an error, by Telegram's words for it. */
const WAYS_OUT: [RegExp, string][] = [
  [/chat not found|can't initiate conversation/, 'Check the id, and have them write to the bot first'],
  [/blocked by the user/, 'They must unblock it'],
  [/kicked|not a member|rights to send|CHAT_WRITE_FORBIDDEN/, 'Add the bot to the group, and let it write there'],
  [/TOPIC_CLOSED/, 'Reopen the topic'],
  [/webhook is active/, 'Parley polls, so call deleteWebhook'],
  [/other getUpdates/, 'Start only one worker with this channel'],
  [/^(Unauthorized|Not Found)$/, 'Check the botToken'],
];

function toConnectorError(error: unknown): Error {
  if (error instanceof HttpError) {
    const message = `Telegram did not answer (${networkCode(error.error) ?? 'no reply'})`;
    return neverConnected(error.error) ? new RetryableActionError(message) : new Error(message);
  }
  if (!(error instanceof GrammyError)) return error as Error;
  const wayOut = WAYS_OUT.find(([words]) => words.test(error.description))?.[1];
  const message = `Telegram said: ${error.description}${wayOut ? `. ${wayOut}` : ''}`;
  if (error.error_code === 429) return new ThrottledError(error.parameters.retry_after ?? 1);
  if (error.error_code >= 500) return new Error(message);
  if (error.error_code === 413 || /too[ _]long/i.test(error.description)) return new TooLongError(message);
  // These are about the bot and not the message, which can go once they are mended.
  const isAboutBot = [401, 404, 409].includes(error.error_code);
  return isAboutBot ? new RetryableActionError(message) : new ActionRefusedError(message);
}

function newIdIn(error: unknown): number | undefined {
  return error instanceof GrammyError ? error.parameters.migrate_to_chat_id : undefined;
}

function rethrow(error: unknown): never {
  throw toConnectorError(error);
}

export class TelegramClient implements ConnectorClient {
  private readonly api: Api;
  private readonly closing = new AbortController();
  /** The id of the supergroup that each group has become. Telegram says it again after a restart. */
  private readonly upgraded = new Map<string, string>();
  private botName?: string;
  private polling?: Promise<void>;

  constructor(
    { botToken = '', apiUrl }: TelegramBot,
    private readonly host: ConnectorHost,
  ) {
    this.api = new Api(botToken.trim(), { apiRoot: apiUrl?.replace(/\/+$/, ''), timeoutSeconds: POLL_S + 15 });
  }

  /** It never asks for updates, which would end the owner's poll. */
  async inspect(): Promise<Finding[]> {
    const signal = AbortSignal.timeout(CHECK_TIMEOUT_MS) as GrammySignal;
    const [bot, { url }] = await Promise.all([this.api.getMe(signal), this.api.getWebhookInfo(signal)]).catch(rethrow);
    // A webhook's path is often its secret.
    const webhook: Finding = url
      ? {
          about: 'webhook',
          status: 'fail',
          text: `One at ${URL.parse(url)?.host} takes its updates. Parley polls, so call deleteWebhook, or use another bot.`,
        }
      : { about: 'webhook', status: 'ok', text: 'None is set, so Parley can poll.' };
    const privacy: Finding = bot.can_read_all_group_messages
      ? { about: 'privacy mode', status: 'ok', text: 'Off, so it hears mentions in groups.' }
      : {
          about: 'privacy mode',
          status: 'warn',
          text: 'On, so in a group it hears replies but may miss mentions. Send /setprivacy to BotFather, and add the bot to the group again.',
        };
    return [{ about: 'credentials', status: 'ok', text: `Telegram knows it as @${bot.username}.` }, webhook, privacy];
  }

  async listen(): Promise<void> {
    await this.fetchBotName().catch((error: unknown) => {
      // Telegram answers 404 to a token of the wrong form. If it is merely away, polling keeps trying.
      if (!(error instanceof GrammyError) || ![401, 404].includes(error.error_code)) return;
      const said = `Telegram said: ${error.description}`;
      throw new Error(`Telegram channel "${this.host.channel}" was not let in. Check its botToken. ${said}`);
    });
    this.polling = this.poll();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.polling;
  }

  show(chat: string, card: Card, { signal }: { signal: AbortSignal }): Promise<string> {
    return this.post(chat, cardMessage(card), signal);
  }

  update(ref: string, card: Card, { signal }: { signal: AbortSignal }): Promise<void> {
    return this.edit(ref, cardMessage(card), signal);
  }

  readonly write = messageSlots({
    post: (chat, text, signal) => this.post(chat, formatted(text), signal),
    edit: (ref, text, signal) => this.edit(ref, formatted(text), signal),
    remove: async (ref, signal) => {
      const [chatId = '', messageId] = ref.split(':');
      await this.api
        .deleteMessage(chatId, Number(messageId), signal as GrammySignal)
        .catch((error: unknown) => /message (to delete )?not found/.test(causeOf(error)) || rethrow(error));
    },
  });

  private async post(chat: string, { text, ...extras }: Content, signal?: AbortSignal): Promise<string> {
    const [name = '', topic] = chat.split('/');
    const chatId = this.upgraded.get(name) ?? name;
    const options = { ...extras, ...NO_PREVIEW, ...(topic && { message_thread_id: Number(topic) }) };
    try {
      const sent = await this.api.sendMessage(chatId, withoutPings(chatId, text), options, signal as GrammySignal);
      return `${chatId}:${sent.message_id}`;
    } catch (error) {
      const newId = newIdIn(error);
      if (newId === undefined || chatId !== name) rethrow(error);
      await this.follow(name, String(newId)).catch((cause: unknown) => {
        throw new RetryableActionError('The group has a new id, which could not be stored', { cause });
      });
      return this.post(chat, { text, ...extras }, signal);
    }
  }

  /** A group's messages stay behind when it becomes a supergroup, and can no longer be rewritten. */
  private async follow(from: string, to: string, { announced = false } = {}): Promise<void> {
    await this.host.moved?.({ from, to, announced, lost: (ref) => ref.startsWith(`${from}:`) });
    this.upgraded.set(from, to);
  }

  private async edit(ref: string, { text, ...extras }: Content, signal: AbortSignal): Promise<void> {
    const [chatId = '', messageId] = ref.split(':');
    const options = { ...extras, ...NO_PREVIEW };
    await this.api
      .editMessageText(chatId, Number(messageId), withoutPings(chatId, text), options, signal as GrammySignal)
      .catch((error: unknown) => /message is not modified/.test(causeOf(error)) || rethrow(error));
  }

  private async fetchBotName(): Promise<void> {
    const signal = AbortSignal.any([this.closing.signal, AbortSignal.timeout(CHECK_TIMEOUT_MS)]);
    this.botName = (await this.api.getMe(signal as GrammySignal)).username;
  }

  /** Telegram forgets every update before the offset that it is asked for. So the offset passes only what Temporal has. */
  private async poll(): Promise<void> {
    const { signal } = this.closing;
    let offset: number | undefined;
    // The first poll, and the first after a failure, returns at once, so that the channel shows as connected without delay.
    let timeout = 0;
    let failures = 0;
    /** Every click from before this time has been taken. */
    let heardAt = Date.now();
    while (!signal.aborted) {
      try {
        if (this.botName === undefined) await this.fetchBotName();
        const began = Date.now();
        const query = { offset, timeout, allowed_updates: WANTED_UPDATES };
        const updates = await this.api.getUpdates(query, signal as GrammySignal);
        for (const update of updates) {
          await this.passToHost(update);
          offset = update.update_id + 1;
        }
        if (failures === 0 && Date.now() > after(heardAt, TELEGRAM_KEEPS_CLICKS_S))
          this.host.disconnected('Its owner has stalled', { since: heardAt });
        heardAt = began;
        this.host.connected();
        if (updates.length === 0 && timeout > 0) await rest(began + MIN_POLL_MS - Date.now(), signal);
        [timeout, failures] = [POLL_S, 0];
      } catch (error) {
        if (signal.aborted) return;
        const failure = toConnectorError(error);
        this.host.disconnected(causeOf(failure), { since: heardAt });
        timeout = 0;
        const waitS = failure instanceof ThrottledError ? failure.retryAfterS : 0;
        await rest(
          Math.max(waitS, backoffS(++failures, RECONNECT_BACKOFF.firstS, RECONNECT_BACKOFF.mostS)) * 1000,
          signal,
        );
      }
    }
  }

  private async passToHost({ message, edited_message, callback_query }: Update): Promise<void> {
    if (message) await this.passMessageToHost(message, false);
    if (edited_message) await this.passMessageToHost(edited_message, true);
    if (callback_query) await this.passClickToHost(callback_query);
  }

  private async passMessageToHost(message: Message, isEdit: boolean): Promise<void> {
    const { chat, migrate_from_chat_id: from, migrate_to_chat_id: to } = message;
    // An upgrade is announced in both chats, in either order.
    if (from ?? to) return this.follow(String(from ?? chat.id), String(to ?? chat.id), { announced: true });
    const read = readMessage(message, this.botName, { isEdit });
    if (read) await ('why' in read ? this.host.turnAway?.(read, read.why) : this.host.message(read));
  }

  private async passClickToHost({ id, from, message, data = '' }: CallbackQuery): Promise<void> {
    const user = String(from.id);
    await this.host.click({
      id,
      chat: message ? chatOf(message) : user,
      user,
      value: data,
      ref: message && refOf(message),
      tell: (text, counted) =>
        this.api
          .answerCallbackQuery(id, { text: text.slice(0, MAX_NOTICE_LENGTH), show_alert: !counted })
          // A click can be answered only for a short time, and this one may have waited for an outage to end.
          .catch(async () => counted || this.post(user, { text })),
    });
  }
}
