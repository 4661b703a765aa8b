import { createHmac, randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { WebSocketServer, type WebSocket } from 'ws';
import { StandIn, type Reply } from './server';

interface Block {
  type: string;
  text?: { type: string; text: string };
  expand?: boolean;
  elements?: { text: { text: string }; value: string }[];
}

/** A message from the app, as a person sees it now. */
export interface SlackMessage {
  channel: string;
  ts: string;
  threadTs?: string;
  /** What its blocks say without a press of "see more", or else its `text`. */
  text: string;
  /** The value of each button, by its label. */
  buttons: Record<string, string>;
  /** All the text that Slack would look for mentions in. */
  markup: string;
  sentAt: number;
}

/** The scope that Slack asks for each method of the bot token, and for each event. */
export const SCOPES: Record<string, string | null> = {
  'auth.test': null,
  'chat.postMessage': 'chat:write',
  'chat.postEphemeral': 'chat:write',
  'chat.update': 'chat:write',
  'chat.delete': 'chat:write',
  app_mention: 'app_mentions:read',
  'message.im': 'im:history',
};
/** Slack does not say where it folds a section, or where a button's label ends on a phone. */
const SHOWN = { section: 300, label: 30 };
const CLICK_LIFE_MS = 3000;

const ok = (more = {}): Reply => ({ status: 200, body: { ok: true, ...more } });
/** The app's own chat with a person. */
const directChannel = (id: string): string => id.replace(/^U/, 'D');

/** A stand-in for Slack: its Web API with its limits, its signed requests and Socket Mode. */
export class LoopbackSlack extends StandIn {
  readonly botToken = 'xoxb-loopback';
  readonly appToken = 'xapp-loopback';
  readonly signingSecret = 'loopback signing secret';
  /** Where events and clicks are posted. Without it they go by Socket Mode. */
  requestUrl?: string;
  readonly messages: SlackMessage[] = [];
  /** What the app told one person alone. */
  readonly notices: { user: string; text: string }[] = [];
  readonly sockets = new WebSocketServer({ server: this.server });
  /** Those of the manifest. */
  scopes = ['app_mentions:read', 'chat:write', 'im:history'];
  /** How many clicks showed their sender an error, since the app took more than 3 s to acknowledge them. */
  lateClicks = 0;
  /** How often the app has been left with no connection. */
  gaps = 0;
  private readonly acknowledged = new Set<string>();
  private lastTs = 0;

  /** `rate` is the posts that one channel takes. Slack's own is one a second. The whole app gets 50 updates for each 60 posts. */
  constructor(private readonly rate = { messages: 1, perS: 1 }) {
    super();
    this.sockets.on('connection', (socket) => {
      socket.on('error', () => socket.terminate());
      socket.on('close', () => {
        if (this.sockets.clients.size === 0) this.gaps++;
        this.emit('change');
      });
      socket.on('message', (data) => {
        this.acknowledged.add((JSON.parse(String(data)) as { envelope_id: string }).envelope_id);
        this.emit('change');
      });
      socket.send(JSON.stringify({ type: 'hello' }));
      this.emit('change');
    });
  }

  /** The options of a channel that uses this server, and takes signed requests. */
  get app(): { botToken: string; signingSecret: string; apiUrl: string } {
    return { botToken: this.botToken, signingSecret: this.signingSecret, apiUrl: `${this.url}/api/` };
  }

  override close(): Promise<void> {
    for (const socket of this.sockets.clients) socket.terminate();
    return super.close();
  }

  /** Asks the app to replace its connection, as Slack does every few hours. Gives the old one, which Slack soon closes. */
  refresh(reason = 'refresh_requested'): WebSocket | undefined {
    const socket = [...this.sockets.clients].at(-1);
    socket?.send(JSON.stringify({ type: 'disconnect', reason }));
    return socket;
  }

  /** Takes a channel's id, or a user's for their own chat with the app. */
  seen(id: string): SlackMessage[] {
    return structuredClone(this.messages.filter(({ channel }) => channel === directChannel(id)));
  }

  /** The event of a person writing to the app: in their own chat with it, or by mentioning it in `channel`. */
  message(user: string, text: string, { channel, threadTs }: { channel?: string; threadTs?: string } = {}): object {
    const where = channel
      ? { type: 'app_mention', channel, text: `<@UBOT> ${text}` }
      : { type: 'message', channel: directChannel(user), text };
    return {
      type: 'event_callback',
      authorizations: [{ user_id: 'UBOT' }],
      event: { ...where, user, ts: this.nextTs(), thread_ts: threadTs },
    };
  }

  /** The payload of a person pressing a button of a message, as it was when they saw it. */
  press(user: string, { channel, ts, threadTs, buttons }: SlackMessage, label: string): object {
    const actions = [{ type: 'button', value: buttons[label], action_ts: this.nextTs() }];
    return {
      type: 'block_actions',
      user: { id: user },
      channel: { id: channel },
      message: { ts, thread_ts: threadTs },
      actions,
    };
  }

  /** Delivers an event or a click, and gives the app's HTTP status, or 200 once it has acknowledged it on the socket. */
  async deliver(payload: object, { secret = this.signingSecret, ageS = 0 } = {}): Promise<number> {
    const began = Date.now();
    const status = await this.send(payload, secret, ageS);
    if ('actions' in payload && Date.now() - began > CLICK_LIFE_MS) this.lateClicks++;
    return status;
  }

  private async send(payload: object, secret: string, ageS: number): Promise<number> {
    const isClick = 'actions' in payload;
    if (this.requestUrl === undefined) {
      const envelope = { envelope_id: randomUUID(), type: isClick ? 'interactive' : 'events_api', payload };
      (await this.until(() => [...this.sockets.clients].at(-1))).send(JSON.stringify(envelope));
      await this.until(() => this.acknowledged.has(envelope.envelope_id));
      return 200;
    }
    const body = isClick ? String(new URLSearchParams({ payload: JSON.stringify(payload) })) : JSON.stringify(payload);
    const sentAt = String(Math.floor(Date.now() / 1000) - ageS);
    const headers = {
      'content-type': isClick ? 'application/x-www-form-urlencoded' : 'application/json',
      'x-slack-request-timestamp': sentAt,
      'x-slack-signature': `v0=${createHmac('sha256', secret).update(`v0:${sentAt}:${body}`).digest('hex')}`,
    };
    const response = await fetch(this.requestUrl, { method: 'POST', headers, body });
    await response.arrayBuffer();
    return response.status;
  }

  protected refusal(error: string): Reply {
    return { status: 200, body: { ok: false, error } };
  }

  protected throttle(retryAfterS: number): Reply {
    return { ...this.refusal('ratelimited'), status: 429, headers: { 'retry-after': String(retryAfterS) } };
  }

  protected async answer(request: IncomingMessage, body: string): Promise<Reply | 'cut' | 'hang'> {
    const method = request.url?.split('/').at(-1) ?? '';
    const token = method === 'apps.connections.open' ? this.appToken : this.botToken;
    if (token === this.appToken && request.headers.authorization === `Bearer ${this.botToken}`)
      return this.refusal('not_allowed_token_type');
    if (request.headers.authorization !== `Bearer ${token}`) return this.refusal('invalid_auth');
    const scope = SCOPES[method];
    if (scope && !this.scopes.includes(scope)) return this.refusal('missing_scope');
    const params = Object.fromEntries(new URLSearchParams(body));
    const call = {
      method,
      chat: directChannel(params.channel ?? ''),
      text: params.text ?? '',
      at: Date.now(),
      throttled: false,
    };
    const { messages, perS } = this.rate;
    const updates = this.calls.filter(
      (each) => each.method === method && !each.throttled && call.at - each.at < perS * 60_000,
    );
    const tooFast =
      method === 'chat.update'
        ? updates.length >= 50 * messages
        : this.exceeds(call, ['chat.postMessage'], messages, perS);
    return this.attempt(call, tooFast, () => this.carryOut(method, params));
  }

  /** Slack names a message by its time, in seconds with six decimals. */
  private nextTs(): string {
    this.lastTs = Math.max(this.lastTs + 1, Date.now() * 1000);
    return String(this.lastTs).replace(/\d{6}$/, '.$&');
  }

  private carryOut(
    method: string,
    { channel = '', ts, thread_ts, user = '', text = '', blocks: json = '[]' }: Record<string, string | undefined>,
  ): Reply {
    if (method === 'auth.test')
      return {
        ...ok({ user_id: 'UBOT', user: 'approvals', team: 'Loopback', bot_id: 'BBOT' }),
        headers: { 'x-oauth-scopes': this.scopes.join(',') },
      };
    if (method === 'apps.connections.open') return ok({ url: this.url.replace('http', 'ws') });
    if (method === 'chat.postEphemeral') return ok({ message_ts: String(this.notices.push({ user, text })) });
    // Only a post takes a user's id for a channel.
    const existing = this.messages.find((message) => message.channel === channel && message.ts === ts);
    if (method !== 'chat.postMessage' && !existing) return this.refusal('message_not_found');
    if (method === 'chat.delete' && existing)
      return ok({ ts: this.messages.splice(this.messages.indexOf(existing), 1)[0]?.ts });

    const blocks = JSON.parse(json) as Block[];
    const texts = blocks.flatMap((block) => block.text ?? []);
    const buttons = blocks.flatMap(({ elements = [] }) => elements);
    const tooLong =
      texts.some((each) => each.text.length > 3000 || each.text === '') ||
      buttons.some((button) => button.text.text.length > 75);
    if (blocks.length > 50 || buttons.length > 25 || tooLong) return this.refusal('invalid_blocks');
    if (texts.reduce((sum, each) => sum + each.text.length, 0) > 13_000) return this.refusal('msg_blocks_too_long');
    if (existing && Buffer.byteLength(text.replaceAll('>', '&gt;')) > 4000) return this.refusal('msg_too_long');
    const shown = blocks.flatMap(({ text: each, expand }) =>
      each?.type === 'plain_text' && !expand ? each.text.slice(0, SHOWN.section) : (each?.text ?? []),
    );
    const content = {
      text: blocks.length > 0 ? shown.join('\n') : text,
      buttons: Object.fromEntries(buttons.map((button) => [button.text.text.slice(0, SHOWN.label), button.value])),
      markup: [text, ...texts.flatMap((each) => (each.type === 'mrkdwn' ? each.text : []))].join('\n'),
    };
    const message = existing
      ? Object.assign(existing, content)
      : { channel: directChannel(channel), ts: this.nextTs(), threadTs: thread_ts, ...content, sentAt: Date.now() };
    if (!existing) this.messages.push(message);
    return ok({ channel: message.channel, ts: message.ts });
  }
}
