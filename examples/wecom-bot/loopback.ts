import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { WebSocketServer, type WebSocket } from 'ws';

/** What a person sees in a chat: a reply slot, or a message that the bot pushed. */
export interface Bubble {
  kind: 'stream' | 'message';
  text: string;
  /** `thinking` still spins. `dropped` was given up by the platform before any final frame. */
  state: 'thinking' | 'done' | 'dropped';
}

/** A frame from the bot. */
export interface BotFrame {
  kind: 'refresh' | 'final' | 'push';
  /** Undefined for a `req_id` that the bot was never given. */
  chat: string | undefined;
  text: string;
  at: number;
}

/** Trouble for one frame: an error ack, or the frame shown and its ack lost or held until `until` resolves. */
export type Mishap = { errcode: number } | { ack: 'lost' } | { ack: 'held'; until: Promise<unknown> };

export interface LoopbackOptions {
  /** Each bot's secret, by its id. */
  bots: Record<string, string>;
  /** Seconds of quiet after which a slot is dropped, with later frames acknowledged and never shown. Default 60. */
  quietS?: number;
  /** Seconds after which a slot refuses frames. Default 360. */
  lifetimeS?: number;
  /** Whether a push to a group is refused. Default false. */
  refusesGroupPush?: boolean;
  /** Final frames and pushes that one chat takes in a window. Default 30 in 60 s. */
  rate?: { messages: number; windowS: number };
  /** The same in an hour. Default 1,000. */
  hourly?: number;
}

interface Request {
  botId: string;
  chat: string;
  at: number;
  slots: Map<string, { bubble: Bubble; timer?: NodeJS.Timeout }>;
  inFlight: boolean;
}

interface Wire {
  cmd: string;
  headers: { req_id: string };
  body: {
    bot_id?: string;
    secret?: string;
    chatid?: string;
    markdown?: { content: string };
    stream?: { id: string; content: string; finish: boolean };
  };
}

const MAX_BYTES = 20_480;
/** Long enough that a client which does not wait for an ack is caught with two frames in flight. */
const ACK_DELAY_MS = 5;
/** The 8466xx codes are as clients of the service report them. The others are this server's own choice. */
export const CODES = {
  badCredentials: 853000,
  unknownRequest: 846605,
  rateLimited: 846607,
  expired: 846608,
  notSubscribed: 846609,
  tooLong: 40058,
  conflict: 6000,
  groupPush: 600039,
};

/** A stand-in for WeCom's AI Bot service on 127.0.0.1. It speaks the same protocol, and is as unforgiving. */
export class LoopbackWecom extends EventEmitter<{ change: []; bubble: [chat: string, bubble: Bubble] }> {
  /** Every frame that a bot sent, with the code that it got. */
  readonly frames: (BotFrame & { errcode: number })[] = [];
  /** The id of the bot in each attempt to subscribe. */
  readonly dials: string[] = [];
  /** Asked about each frame. */
  mishap: (frame: BotFrame) => Mishap | undefined = () => undefined;
  /** While true, every new connection is cut. */
  down = false;

  private readonly sockets = new Map<string, WebSocket>();
  private readonly requests = new Map<string, Request>();
  private readonly chats = new Map<string, Bubble[]>();
  private readonly groups = new Set<string>();

  private constructor(
    private readonly server: WebSocketServer,
    private readonly options: LoopbackOptions,
  ) {
    super();
    this.setMaxListeners(0);
    server.on('connection', (socket) => {
      socket.on('error', () => socket.terminate());
      socket.on('message', (data) => void this.receive(socket, JSON.parse(String(data))));
      socket.on('close', () => this.emit('change'));
      if (this.down) socket.terminate();
    });
  }

  static async start(options: LoopbackOptions): Promise<LoopbackWecom> {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    await once(server, 'listening');
    return new LoopbackWecom(server, options);
  }

  get url(): string {
    return `ws://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  isConnected(botId: string): boolean {
    const socket = this.sockets.get(botId);
    return socket !== undefined && socket.readyState === socket.OPEN;
  }

  /** The bot's side of the chat with a user or a group, oldest first. */
  seen(chat: string): Bubble[] {
    return structuredClone(this.chats.get(chat) ?? []);
  }

  async until(holds: () => unknown): Promise<void> {
    while (!holds()) await once(this, 'change');
  }

  /** A person writes to a bot. `content` is text, or the fields of another kind of message. */
  say(
    botId: string,
    user: string,
    content: string | object,
    { group = '', msgid = String(randomUUID()) } = {},
  ): string {
    const req_id = randomUUID();
    this.requests.set(req_id, { botId, chat: group || user, at: Date.now(), slots: new Map(), inFlight: false });
    if (group) this.groups.add(group);
    const body = {
      msgid,
      aibotid: botId,
      from: { userid: user },
      ...(group ? { chattype: 'group', chatid: group } : { chattype: 'single' }),
      ...(typeof content === 'string' ? { msgtype: 'text', text: { content } } : content),
    };
    this.sockets.get(botId)?.send(JSON.stringify({ cmd: 'aibot_msg_callback', headers: { req_id }, body }));
    return msgid;
  }

  /** Tells a bot of something that is no message, such as `enter_chat`. */
  notify(botId: string, user: string, eventtype: string): void {
    const body = {
      msgid: randomUUID(),
      aibotid: botId,
      from: { userid: user },
      msgtype: 'event',
      event: { eventtype },
    };
    this.sockets
      .get(botId)
      ?.send(JSON.stringify({ cmd: 'aibot_event_callback', headers: { req_id: randomUUID() }, body }));
  }

  /** Cuts a bot's connection, as a network would. */
  cut(botId: string): void {
    this.sockets.get(botId)?.terminate();
  }

  async close(): Promise<void> {
    for (const socket of this.server.clients) socket.terminate();
    await new Promise((resolve) => this.server.close(resolve));
  }

  private async receive(socket: WebSocket, { cmd, headers, body }: Wire): Promise<void> {
    const ack = (errcode: number) => {
      socket.send(JSON.stringify({ headers, errcode, errmsg: errcode === 0 ? 'ok' : 'refused' }));
      this.emit('change');
    };
    if (cmd === 'aibot_subscribe') return ack(this.subscribe(socket, body.bot_id ?? '', body.secret));
    const botId = [...this.sockets].find(([, each]) => each === socket)?.[0];
    if (botId === undefined) return ack(CODES.notSubscribed);
    if (cmd === 'ping') return ack(0);

    const known = this.requests.get(headers.req_id);
    const request = known?.botId === botId ? known : undefined;
    const frame: BotFrame = {
      kind: cmd === 'aibot_send_msg' ? 'push' : body.stream?.finish ? 'final' : 'refresh',
      chat: body.chatid ?? request?.chat,
      text: (body.stream ?? body.markdown)?.content ?? '',
      at: Date.now(),
    };
    const mishap = this.mishap(frame);
    const errcode = mishap && 'errcode' in mishap ? mishap.errcode : this.judge(frame, request);
    this.frames.push({ ...frame, errcode });
    if (errcode !== 0) return ack(errcode);

    if (request) this.write(request, body.stream?.id ?? '', frame);
    else this.show(frame.chat ?? '', { kind: 'message', text: frame.text, state: 'done' });
    this.emit('change');
    if (request) request.inFlight = true;
    await new Promise((resolve) => setTimeout(resolve, ACK_DELAY_MS));
    if (request) request.inFlight = false;
    if (mishap && 'until' in mishap) await mishap.until;
    if (!mishap || 'until' in mishap) ack(0);
  }

  private subscribe(socket: WebSocket, botId: string, secret: string | undefined): number {
    this.dials.push(botId);
    if (secret === undefined || this.options.bots[botId] !== secret) return CODES.badCredentials;
    const body = { msgid: randomUUID(), aibotid: botId, msgtype: 'event', event: { eventtype: 'disconnected_event' } };
    const first = this.sockets.get(botId);
    first?.send(JSON.stringify({ cmd: 'aibot_event_callback', headers: { req_id: randomUUID() }, body }));
    first?.close();
    this.sockets.set(botId, socket);
    return 0;
  }

  private judge({ kind, chat, text, at }: BotFrame, request: Request | undefined): number {
    const { lifetimeS = 360, refusesGroupPush = false, rate = { messages: 30, windowS: 60 } } = this.options;
    if (Buffer.byteLength(text) > MAX_BYTES) return CODES.tooLong;
    if (kind === 'push') {
      if (refusesGroupPush && this.groups.has(chat ?? '')) return CODES.groupPush;
    } else {
      if (!request) return CODES.unknownRequest;
      if (request.inFlight) return CODES.conflict;
      if (at - request.at > lifetimeS * 1000) return CODES.expired;
    }
    const counted = this.frames.filter((old) => old.chat === chat && old.kind !== 'refresh' && old.errcode === 0);
    const within = (seconds: number): number => counted.filter((old) => at - old.at < seconds * 1000).length;
    const isOver = within(rate.windowS) >= rate.messages || within(3600) >= (this.options.hourly ?? 1000);
    return kind !== 'refresh' && isOver ? CODES.rateLimited : 0;
  }

  private write({ chat, slots }: Request, id: string, { kind, text }: BotFrame): void {
    const slot = slots.get(id) ?? { bubble: { kind: 'stream', text: '', state: 'thinking' } };
    const { bubble } = slot;
    const ignored = kind === 'final' && (text === bubble.text || text.trim() === '');
    if (bubble.state !== 'thinking' || ignored) return;
    slots.set(id, slot);
    clearTimeout(slot.timer);
    this.show(chat, Object.assign(bubble, { text, state: kind === 'final' ? 'done' : 'thinking' }));
    if (kind === 'final') return;
    const drop = () => this.show(chat, Object.assign(bubble, { state: 'dropped' }));
    slot.timer = setTimeout(drop, (this.options.quietS ?? 60) * 1000).unref();
  }

  private show(chat: string, bubble: Bubble): void {
    const bubbles = this.chats.get(chat) ?? [];
    if (!bubbles.includes(bubble)) this.chats.set(chat, [...bubbles, bubble]);
    this.emit('bubble', chat, bubble);
    this.emit('change');
  }
}
