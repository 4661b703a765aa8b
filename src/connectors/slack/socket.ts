import { setTimeout as sleep } from 'node:timers/promises';
import { SocketModeClient } from '@slack/socket-mode';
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

/** A Socket Mode connection. It reconnects by itself, because the SDK's own attempt ends the process if Slack is away. */
export class SlackSocket {
  private readonly client: SocketModeClient;
  private readonly closing = new AbortController();

  constructor(
    { appToken = '', apiUrl }: SlackApp,
    private readonly host: ConnectorHost,
    passToHost: (payload: unknown) => Promise<void>,
  ) {
    const clientOptions = webClientOptions(apiUrl);
    this.client = new SocketModeClient({
      appToken: appToken.trim(),
      logger: SILENT_LOGGER,
      autoReconnectEnabled: false,
      clientOptions,
    });
    this.client.on('slack_event', ({ body, ack }: Envelope) => {
      passToHost(body)
        .then(() => ack())
        .catch((error: unknown) =>
          host.log.warn('Did not acknowledge an event', { channel: host.channel, cause: causeOf(error) }),
        );
    });
  }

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
    void this.client.disconnect();
  }

  private async stayConnected(onAttempt: (error?: unknown) => void): Promise<void> {
    const { signal } = this.closing;
    for (let failures = 0; !signal.aborted;) {
      try {
        await this.client.start();
        this.host.connected();
        onAttempt();
        failures = 0;
        await new Promise((resolve) => this.client.once('disconnected', resolve));
        if (!signal.aborted) this.host.disconnected('Slack closed the socket');
      } catch (error) {
        if (!signal.aborted) this.host.disconnected(toConnectorError(error).message);
        onAttempt(error);
        failures++;
      }
      await sleep(backoffS(failures, RECONNECT_BACKOFF.firstS, RECONNECT_BACKOFF.mostS) * 1000, undefined, {
        signal,
      }).catch(() => undefined);
    }
  }
}
