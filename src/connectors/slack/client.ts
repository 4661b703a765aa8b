import { setTimeout as sleep } from 'node:timers/promises';
import { WebClient, type AuthTestResponse, type KnownBlock } from '@slack/web-api';
import { notFound } from '../../domain/shared/errors';
import { ActionRefusedError, causeOf } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type {
  Card,
  Click,
  ConnectorClient,
  ConnectorHost,
  Finding,
  PlatformRequest,
} from '../../config/platforms/connector';
import { loadPackage } from '../shared/errors';
import { messageSlots } from '../shared/message-slots';
import type { Phrases } from '../shared/phrases';
import { cardMessage } from './blocks';
import { escapeText, replyText } from './markdown';
import { toConnectorError, isBadToken, rethrow } from './failures';
import { BOT_SCOPES, type SlackApp } from '../../config/platforms/slack';
import { readClick, readEdit, readMessage, readRequest, readWarning, type Place } from './payloads';
import { webClientOptions } from './sdk-options';
import type { SlackSocket } from './socket';

interface Content {
  text: string;
  blocks?: KnownBlock[];
}

/** With these, a bare `@channel` in a text stays text. `chat.update` would otherwise link it. */
const NO_PINGS = { parse: 'none', link_names: false } as const;

/** Slack shows an error for a click that is not acknowledged in 3 s, and never delivers it again. A notice must fit in too. */
const WARN_AFTER_MS = 1800;

/** Anybody can send a request that is refused, so they must not fill the log. */
const LOG_REFUSAL_EVERY_MS = 60_000;

/** Slack lists a token's scopes in a header of each reply. */
function scopesFinding(granted: string[] | undefined): Finding {
  const about = 'scopes';
  if (!granted) return { about, status: 'warn', text: `Slack did not list them. It needs ${BOT_SCOPES.join(', ')}.` };
  const missing = BOT_SCOPES.filter((scope) => !granted.includes(scope));
  return missing.length === 0
    ? { about, status: 'ok', text: `It has ${BOT_SCOPES.join(', ')}.` }
    : {
        about,
        status: 'fail',
        text: `It lacks ${missing.join(', ')}. Add that under OAuth & Permissions, and install the app again.`,
      };
}

export class SlackClient implements ConnectorClient {
  private readonly web: WebClient;
  private socket?: SlackSocket;
  private refusalLoggedAt = -Infinity;

  constructor(
    private readonly app: SlackApp,
    private readonly host: ConnectorHost,
    private readonly phrases: Phrases,
  ) {
    this.web = new WebClient(app.botToken?.trim(), webClientOptions(app.apiUrl));
  }

  async check(): Promise<void> {
    await this.identify();
  }

  async inspect(): Promise<Finding[]> {
    const { team, user, response_metadata } = await this.identify();
    const token = this.app.botToken?.trim() ?? '';
    const credentials: Finding = /^(xoxp-|xoxe)/.test(token)
      ? {
          about: 'credentials',
          status: 'fail',
          text: "Its botToken is a user's, or one that expires. Use the Bot User OAuth Token, xoxb-…, with token rotation off.",
        }
      : { about: 'credentials', status: 'ok', text: `Slack knows it as ${user} in ${team}.` };
    return [credentials, scopesFinding(response_metadata?.scopes), await this.inspectEvents()];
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
    const payload = this.read(request);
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

  private identify(): Promise<AuthTestResponse> {
    return this.web.auth.test().catch((error: unknown) => {
      if (!isBadToken(error)) rethrow(error);
      const said = toConnectorError(error).message;
      throw new ActionRefusedError(`Slack channel "${this.host.channel}" was not let in. Check its botToken. ${said}`);
    });
  }

  /** Slack shows nobody why a request was refused, so a wrong secret can be found only in the log. */
  private read(request: PlatformRequest): unknown {
    if (this.app.signingSecret === undefined) throw notFound('channel with a signingSecret');
    try {
      return readRequest(request, this.app.signingSecret);
    } catch (error) {
      if (Date.now() - this.refusalLoggedAt >= LOG_REFUSAL_EVERY_MS) {
        this.refusalLoggedAt = Date.now();
        this.host.log.warn(`Slack channel "${this.host.channel}" refused a request`, { cause: causeOf(error) });
      }
      throw error;
    }
  }

  /** Asks for a socket's address and does not dial it, since Slack shares events out among an app's open sockets. */
  private async inspectEvents(): Promise<Finding> {
    const { appToken, apiUrl } = this.app;
    const about = 'events';
    if (appToken === undefined) {
      const text = `Slack must post to /v1/channels/${this.host.channel}/slack. Only --notify tests that, and the signingSecret.`;
      return { about, status: 'ok', text };
    }
    try {
      await loadPackage(this.host.channel, '@slack/socket-mode', () => import('./socket.js'));
      await new WebClient(appToken.trim(), webClientOptions(apiUrl)).apps.connections.open({});
      return { about, status: 'ok', text: 'Its appToken may open Socket Mode.' };
    } catch (error) {
      const text = isBadToken(error)
        ? 'Slack refused its appToken. Use an app-level token, xapp-…, with the scope connections:write.'
        : toConnectorError(error).message;
      return { about, status: 'fail', text };
    }
  }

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

  /** Whatever is none of these is acknowledged and ignored. */
  private async passToHost(payload: unknown): Promise<void> {
    const [message, click, editor] = [readMessage(payload), readClick(payload), readEdit(payload)];
    const warning = readWarning(payload);
    if (message) await this.host.message(message);
    if (click) await this.passClick(click);
    if (editor) void this.tell(editor, this.phrases.editNotRead);
    if (warning) this.host.log.error(warning, { channel: this.host.channel });
  }

  /**
   * Resolves once Temporal has the click, or its sender has been warned that it has not counted yet. So a process that
   * dies leaves them with that warning, or with Slack's own error.
   */
  private async passClick({ channel, thread, ...click }: Omit<Click, 'tell'> & Place): Promise<void> {
    const place = { channel, thread, user: click.user };
    const sent: { warning?: Promise<boolean> } = {};
    // Whoever was warned also hears that it has counted.
    const tell = async (text: string, counted = false): Promise<unknown> =>
      ((await sent.warning) === true || !counted) && this.tell(place, text);
    const taken = this.host.click({ ...click, tell });
    taken.catch(() => tell(this.phrases.unavailable));
    if ((await Promise.race([taken, sleep(WARN_AFTER_MS, 'slow', { ref: false })])) !== 'slow') return;
    sent.warning = this.tell(place, this.phrases.notYetCounted);
    await Promise.race([taken, sent.warning.then(async (wasTold) => wasTold || taken)]);
  }

  /** Tells one person alone: where they are, or else in their own chat with the app. False if neither worked. */
  private async tell({ channel, thread, user }: Place, words: string): Promise<boolean> {
    const text = escapeText(words);
    try {
      await this.web.chat
        .postEphemeral({ channel, thread_ts: thread, user, text })
        .catch(() => this.post(user, { text }));
      return true;
    } catch (error) {
      this.host.log.warn('Could not tell a person why nothing was changed', {
        channel: this.host.channel,
        cause: causeOf(error),
      });
      return false;
    }
  }
}
