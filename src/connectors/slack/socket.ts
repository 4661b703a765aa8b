import { SocketModeClient } from '@slack/socket-mode';
import { rest } from '../../config/deadline';
import { causeOf } from '../../domain/shared/failures';
import { backoffS } from '../../domain/shared/time';
import type { ConnectorHost } from '../../config/platforms/connector';
import { toConnectorError, isBadToken } from './failures';
import type { SlackApp } from '../../config/platforms/slack';
import { SILENT_LOGGER, webClientOptions } from './sdk-options';

const RECONNECT_BACKOFF = { firstS: 0.5, mostS: 30 };

interface Envelope {
  body: unknown;
  ack: () => Promise<void>;
}

/** Slack closes a connection this long after it has asked for a new one. */
const OVERLAP_MS = 10_000;

/** One connection. The SDK would close it as soon as Slack asks for a refresh, and this emits `expiring` instead. */
class Connection extends SocketModeClient {
  protected override async onWebSocketMessage(
    ...frame: Parameters<SocketModeClient['onWebSocketMessage']>
  ): Promise<void> {
    if (asksForRefresh(frame[0])) this.emit('expiring');
    else await super.onWebSocketMessage(...frame);
  }
}

function asksForRefresh(frame: string | ArrayBuffer): boolean {
  try {
    const text = typeof frame === 'string' ? frame : new TextDecoder().decode(frame);
    const { type, reason } = JSON.parse(text) as Record<string, unknown>;
    return type === 'disconnect' && (reason === 'warning' || reason === 'refresh_requested');
  } catch {
    return false;
  }
}

/**
 * Keeps Socket Mode connected, and opens each new connection before the old one closes. The SDK's own reconnecting is
 * off, because it ends the process if Slack is away.
 */
export class SlackSocket {
  private readonly connections = new Set<Connection>();
  private readonly closing = new AbortController();

  constructor(
    private readonly app: SlackApp,
    private readonly host: ConnectorHost,
    private readonly passToHost: (payload: unknown) => Promise<void>,
  ) {}

  /** Resolves after the first attempt to connect. Rejects if Slack refuses the token. */
  open(): Promise<void> {
    return new Promise((resolve, reject) => {
      void this.stayConnected((error) => {
        if (!isBadToken(error)) return resolve();
        const said = toConnectorError(error).message;
        reject(new Error(`Slack channel "${this.host.channel}" was not let in. Check its appToken. ${said}`));
      });
    });
  }

  close(): void {
    this.closing.abort();
    for (const connection of this.connections) void connection.disconnect();
  }

  private newConnection(): Connection {
    const { app, host, connections } = this;
    const connection = new Connection({
      appToken: (app.appToken ?? '').trim(),
      logger: SILENT_LOGGER,
      autoReconnectEnabled: false,
      clientOptions: webClientOptions(app.apiUrl),
    });
    connection.on('slack_event', ({ body, ack }: Envelope) => {
      this.passToHost(body)
        .then(() => ack())
        .catch((error: unknown) =>
          host.log.warn('Did not acknowledge an event', { channel: host.channel, cause: causeOf(error) }),
        );
    });
    connection.once('disconnected', () => this.drop(connection, 'Slack closed the socket'));
    connections.add(connection);
    return connection;
  }

  private drop(connection: Connection, reason: string): void {
    this.connections.delete(connection);
    if (this.connections.size === 0 && !this.closing.signal.aborted) this.host.disconnected(reason);
  }

  private async stayConnected(onAttempt: (error?: unknown) => void): Promise<void> {
    const { signal } = this.closing;
    let previous: Connection | undefined;
    for (let failures = 0; !signal.aborted;) {
      const connection = this.newConnection();
      const ended = new Promise((resolve) => connection.once('expiring', resolve).once('disconnected', resolve));
      const rested = (): Promise<unknown> =>
        rest(backoffS(failures, RECONNECT_BACKOFF.firstS, RECONNECT_BACKOFF.mostS) * 1000, signal);
      try {
        await connection.start();
        this.host.connected();
        onAttempt();
        // It may still have events to acknowledge.
        setTimeout((old?: Connection) => void old?.disconnect(), OVERLAP_MS, previous).unref();
        [previous, failures] = [connection, 0];
        // A connection that has lasted is replaced at once, and one that has not is not redialled in a tight loop.
        await Promise.all([ended, rested()]);
      } catch (error) {
        this.drop(connection, toConnectorError(error).message);
        onAttempt(error);
        failures++;
        await rested();
      }
    }
  }
}
