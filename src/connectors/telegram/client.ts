import { setTimeout as sleep } from 'node:timers/promises';
import { Api, GrammyError, HttpError } from 'grammy';
import type { CallbackQuery, Update } from 'grammy/types';
import { ActionRefusedError, causeOf, RetryableActionError } from '../../domain/shared/failures';
import { backoffS } from '../../domain/shared/time';
import type { Card, ConnectorClient, ConnectorHost } from '../../config/platforms/connector';
import { networkCode, neverConnected, ThrottledError } from '../shared/errors';
import { messageSlots } from '../shared/message-slots';
import { cardMessage, chatOf, readMessage, refOf, withoutPings } from './messages';
import type { TelegramBot } from '../../config/platforms/telegram';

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

function toConnectorError(error: unknown): Error {
  if (error instanceof HttpError) {
    const message = `Telegram did not answer (${networkCode(error.error) ?? 'no reply'})`;
    return neverConnected(error.error) ? new RetryableActionError(message) : new Error(message);
  }
  if (!(error instanceof GrammyError)) return error as Error;
  const message = `Telegram said: ${error.description}`;
  if (error.error_code === 429) return new ThrottledError(error.parameters.retry_after ?? 1);
  if (error.error_code >= 500) return new Error(message);
  return [400, 403].includes(error.error_code) ? new ActionRefusedError(message) : new RetryableActionError(message);
}

function rethrow(error: unknown): never {
  throw toConnectorError(error);
}

export class TelegramClient implements ConnectorClient {
  private readonly api: Api;
  private readonly closing = new AbortController();
  private botName?: string;
  private polling?: Promise<void>;

  constructor(
    { botToken = '', apiUrl }: TelegramBot,
    private readonly host: ConnectorHost,
  ) {
    this.api = new Api(botToken.trim(), { apiRoot: apiUrl?.replace(/\/+$/, ''), timeoutSeconds: POLL_S + 15 });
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
    post: (chat, text, signal) => this.post(chat, { text }, signal),
    edit: (ref, text, signal) => this.edit(ref, { text }, signal),
    remove: async (ref, signal) => {
      const [chatId = '', messageId] = ref.split(':');
      await this.api.deleteMessage(chatId, Number(messageId), signal as GrammySignal).catch(rethrow);
    },
  });

  private async post(chat: string, { text, ...extras }: Content, signal?: AbortSignal): Promise<string> {
    const [chatId = '', topic] = chat.split('/');
    const options = { ...extras, ...NO_PREVIEW, ...(topic && { message_thread_id: Number(topic) }) };
    const { message_id } = await this.api
      .sendMessage(chatId, withoutPings(chatId, text), options, signal as GrammySignal)
      .catch(rethrow);
    return `${chatId}:${message_id}`;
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
    const pause = (ms: number): Promise<void> => sleep(Math.max(ms, 0), undefined, { signal }).catch(() => undefined);
    let offset: number | undefined;
    // The first poll, and the first after a failure, returns at once, so that the channel shows as connected without delay.
    let timeout = 0;
    let failures = 0;
    while (!signal.aborted) {
      try {
        if (this.botName === undefined) await this.fetchBotName();
        const began = Date.now();
        const query = { offset, timeout, allowed_updates: ['message', 'callback_query'] as const };
        const updates = await this.api.getUpdates(query, signal as GrammySignal);
        for (const update of updates) {
          await this.passToHost(update);
          offset = update.update_id + 1;
        }
        this.host.connected();
        if (updates.length === 0 && timeout > 0) await pause(began + MIN_POLL_MS - Date.now());
        [timeout, failures] = [POLL_S, 0];
      } catch (error) {
        if (signal.aborted) return;
        const failure = toConnectorError(error);
        this.host.disconnected(causeOf(failure));
        timeout = 0;
        const waitS = failure instanceof ThrottledError ? failure.retryAfterS : 0;
        await pause(Math.max(waitS, backoffS(++failures, RECONNECT_BACKOFF.firstS, RECONNECT_BACKOFF.mostS)) * 1000);
      }
    }
  }

  private async passToHost({ message, callback_query }: Update): Promise<void> {
    const written = message && readMessage(message, this.botName);
    if (written) await this.host.message(written);
    if (callback_query) await this.passClickToHost(callback_query);
  }

  private async passClickToHost({ id, from, message, data }: CallbackQuery): Promise<void> {
    if (!message || data === undefined) return;
    const user = String(from.id);
    await this.host.click({
      id,
      chat: chatOf(message),
      user,
      value: data,
      ref: refOf(message),
      tell: (text, counted) =>
        this.api
          .answerCallbackQuery(id, { text: text.slice(0, MAX_NOTICE_LENGTH), show_alert: !counted })
          // A click can be answered only for a short time, and this one may have waited for an outage to end.
          .catch(async () => counted || this.post(user, { text })),
    });
  }
}
