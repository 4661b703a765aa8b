import { EventEmitter, once } from 'node:events';
import { WSClient, type WsFrame } from '@wecom/aibot-node-sdk';
import { rest } from '../../config/deadline';
import { secretsOf } from '../../config/shared';
import { backoffS } from '../../domain/shared/time';
import type { ConnectorHost } from '../../config/platforms/connector';
import type { WecomBot } from '../../config/platforms/wecom';

/** One authenticated WebSocket. A reply slot that was opened on one socket is not trusted on the next. */
export interface Socket {
  client: WSClient;
  since: number;
}

interface Events {
  up: [];
  message: [frame: WsFrame<unknown>];
}

type Disconnection = { kind: 'evicted' } | { kind: 'rejected' | 'unreachable' | 'dropped'; cause: string };

/** WeCom keeps no message for a bot that is away, so only refused credentials are worth a long wait. */
const REDIAL = { firstS: 0.25, mostS: 3, rejectedS: 30 };
/** The SDK gives a silent connection up after three of these. */
const PING_EVERY_MS = 10_000;
/** The SDK has no limit of its own on the wait for a handshake, or for the answer to its credentials. */
const CONNECT_TIMEOUT_MS = 10_000;
/** The SDK would log whole messages, which are users' text. Its events tell all that Parley needs. */
const SILENT_LOGGER = { debug() {}, info() {}, warn() {}, error() {} };

/** A bot's one connection. It reconnects by itself, and not through the SDK, so that it can try each secret in turn. */
export class Connection extends EventEmitter<Events> {
  socket?: Socket;
  private readonly closing = new AbortController();

  constructor(
    private readonly bot: WecomBot,
    private readonly host: ConnectorHost,
  ) {
    super();
    this.setMaxListeners(0);
  }

  /**
   * Resolves once WeCom has accepted the bot, or has proved unreachable, in which case connecting goes on. Rejects
   * if WeCom turns down every secret.
   */
  open(): Promise<void> {
    return new Promise((resolve, reject) => {
      let opening = true;
      const settle = (rejection?: Error): void => {
        if (rejection && opening) {
          this.close();
          reject(rejection);
        } else if (rejection) this.host.log.error(rejection.message);
        opening = false;
        resolve();
      };
      this.once('up', settle);
      void this.stayConnected(settle);
    });
  }

  close(): void {
    this.closing.abort();
  }

  /** The socket, if there is one within `ms`. */
  async socketWithin(ms: number): Promise<Socket | undefined> {
    if (this.socket || this.closing.signal.aborted) return this.socket;
    await once(this, 'up', { signal: AbortSignal.timeout(Math.max(Math.ceil(ms), 0)) }).catch(() => undefined);
    return this.socket;
  }

  private async stayConnected(onFailure: (rejection?: Error) => void): Promise<void> {
    const { signal } = this.closing;
    const channel = `WeCom channel "${this.host.channel}"`;
    for (let failures = 1; !signal.aborted; failures++) {
      const ending = await this.connectWithEachSecret();
      if (signal.aborted) return;
      if (ending.kind === 'evicted') {
        this.close();
        this.host.log.error(
          `${channel} was evicted: another process connected as this bot, and a bot may have only one connection. ` +
            'This process no longer serves the channel and will not reconnect. Stop the other and restart this one to take it back.',
        );
        this.host.disconnected('It was evicted: another process connected as this bot', { forGood: true });
        return;
      }
      if (ending.kind === 'rejected') {
        this.host.disconnected(`WeCom refused its botId and secret: ${ending.cause}`);
        onFailure(new Error(`${channel} was not let in. Check its botId and secret. WeCom said: ${ending.cause}`));
      } else {
        this.host.log.warn(`${channel} has no connection, and will dial again`, { cause: ending.cause });
        this.host.disconnected(`It has no connection: ${ending.cause}`, { slotsLost: ending.kind === 'dropped' });
        onFailure();
      }
      if (ending.kind === 'dropped') failures = 1;
      const waitS = backoffS(failures, REDIAL.firstS, ending.kind === 'rejected' ? REDIAL.rejectedS : REDIAL.mostS);
      await rest(waitS * 1000, signal);
    }
  }

  private async connectWithEachSecret(): Promise<Disconnection> {
    let ending: Disconnection = { kind: 'rejected', cause: 'no secret was given' };
    for (const secret of secretsOf(this.bot.secret)) {
      if (ending.kind === 'rejected' && !this.closing.signal.aborted) ending = await this.connect(secret);
    }
    return ending;
  }

  /** Resolves when the socket has ended, however long it served. */
  private connect(secret: string): Promise<Disconnection> {
    const { botId = '', wsUrl } = this.bot;
    const timing = { maxReconnectAttempts: 0, maxAuthFailureAttempts: 0, heartbeatInterval: PING_EVERY_MS };
    const client = new WSClient({ botId, secret, wsUrl, logger: SILENT_LOGGER, ...timing });

    return new Promise((resolve) => {
      const end = (ending: Disconnection): void => {
        clearTimeout(timer);
        this.closing.signal.removeEventListener('abort', hangUp);
        this.socket = undefined;
        client.removeAllListeners();
        client.disconnect();
        resolve(ending);
      };
      const lose = (cause: string): void => end({ kind: this.socket ? 'dropped' : 'unreachable', cause });
      const hangUp = (): void => lose('closed');
      const timer = setTimeout(lose, CONNECT_TIMEOUT_MS, 'no answer to the dial');
      this.closing.signal.addEventListener('abort', hangUp);

      client.on('authenticated', () => {
        clearTimeout(timer);
        this.socket = { client, since: Date.now() };
        this.host.connected();
        this.emit('up');
      });
      client.on('message', (frame) => this.emit('message', frame));
      // The other events say that somebody opened the chat, rated an answer, or used a template card, which Parley never sends.
      client.on('event.disconnected_event', () => end({ kind: 'evicted' }));
      client.on('disconnected', lose);
      // The SDK tells of refused credentials only by this wording.
      client.on('error', ({ message }) =>
        message.startsWith('Authentication failed') ? end({ kind: 'rejected', cause: message }) : lose(message),
      );
      client.connect();
    });
  }
}
