import { WebClient, type KnownBlock } from '@slack/web-api';
import { notFound } from '../../domain/shared/errors';
import { ActionRefusedError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type { Card, ConnectorClient, ConnectorHost, PlatformRequest } from '../../config/platforms/connector';
import { loadPackage } from '../shared/errors';
import { messageSlots } from '../shared/message-slots';
import { cardMessage } from './blocks';
import { escapeText, replyText } from './markdown';
import { toConnectorError, isBadToken, rethrow } from './failures';
import type { SlackApp } from '../../config/platforms/slack';
import { readClick, readMessage, readRequest } from './payloads';
import { webClientOptions } from './sdk-options';
import type { SlackSocket } from './socket';

interface Content {
  text: string;
  blocks?: KnownBlock[];
}

/** With these, a bare `@channel` in a text stays text. `chat.update` would otherwise link it. */
const NO_PINGS = { parse: 'none', link_names: false } as const;

export class SlackClient implements ConnectorClient {
  private readonly web: WebClient;
  private socket?: SlackSocket;

  constructor(
    private readonly app: SlackApp,
    private readonly host: ConnectorHost,
  ) {
    this.web = new WebClient(app.botToken?.trim(), webClientOptions(app.apiUrl));
  }

  async check(): Promise<void> {
    await this.web.auth.test().catch((error: unknown) => {
      if (!isBadToken(error)) rethrow(error);
      const said = toConnectorError(error).message;
      throw new ActionRefusedError(`Slack channel "${this.host.channel}" was not let in. Check its botToken. ${said}`);
    });
  }

  async listen(): Promise<void> {
    const { SlackSocket } = await loadPackage(this.host.channel, '@slack/socket-mode', () => import('./socket.js'));
    this.socket = new SlackSocket(this.app, this.host, (payload) => this.passToHost(payload));
    await this.socket.open();
  }

  close(): void {
    this.socket?.close();
  }

  async handle(request: PlatformRequest): Promise<object> {
    if (this.app.signingSecret === undefined) throw notFound('channel with a signingSecret');
    const payload = readRequest(request, this.app.signingSecret);
    if (isRecord(payload) && payload.type === 'url_verification') return { challenge: payload.challenge };
    await this.passToHost(payload);
    return {};
  }

  show(chat: string, card: Card): Promise<string> {
    return this.post(chat, cardMessage(card));
  }

  update(ref: string, card: Card): Promise<void> {
    return this.edit(ref, cardMessage(card));
  }

  readonly write = messageSlots({
    post: (chat, text) => this.post(chat, { text: replyText(text) }),
    edit: (ref, text) => this.edit(ref, { text: replyText(text) }),
    remove: async (ref) => {
      const [channel = '', ts = ''] = ref.split('/');
      await this.web.chat.delete({ channel, ts }).catch(rethrow);
    },
  });

  private async post(chat: string, content: Content): Promise<string> {
    const [channel = '', thread_ts] = chat.split('/');
    const posted = await this.web.chat
      .postMessage({ channel, thread_ts, ...content, ...NO_PINGS, unfurl_links: false, unfurl_media: false })
      .catch(rethrow);
    return `${posted.channel ?? channel}/${posted.ts}`;
  }

  private async edit(ref: string, content: Content): Promise<void> {
    const [channel = '', ts = ''] = ref.split('/');
    await this.web.chat.update({ channel, ts, ...content, ...NO_PINGS }).catch(rethrow);
  }

  private async passToHost(payload: unknown): Promise<void> {
    const message = readMessage(payload);
    if (message) await this.host.message(message);
    const clicked = readClick(payload);
    if (!clicked) return;
    const { channel, thread, ...click } = clicked;
    await this.host.click({
      ...click,
      tell: async (text, counted) =>
        counted ||
        this.web.chat.postEphemeral({ channel, thread_ts: thread, user: click.user, text: escapeText(text) }),
    });
  }
}
