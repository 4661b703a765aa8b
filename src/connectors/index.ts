import type { ConnectorChannel } from '../config/connectors';
import type { ConnectorClient, ConnectorHost } from '../config/platforms/connector';
import { loadPackage } from './shared/errors';
import { PHRASES } from './shared/phrases';

/** Loads a channel's platform SDK, and no other. It opens no connection. */
export async function loadConnector(
  { options, language }: ConnectorChannel,
  host: ConnectorHost,
): Promise<ConnectorClient> {
  if ('connector' in options) return options.connector.load(host);
  if ('slack' in options) {
    const { SlackClient } = await loadPackage(host.channel, '@slack/web-api', () => import('./slack/client.js'));
    return new SlackClient(options.slack, host, PHRASES[language]);
  }
  if ('telegram' in options) {
    const { TelegramClient } = await loadPackage(host.channel, 'grammy', () => import('./telegram/client.js'));
    return new TelegramClient(options.telegram, host);
  }
  if ('email' in options) {
    const { EmailClient } = await loadPackage(host.channel, 'nodemailer', () => import('./email/client.js'));
    return new EmailClient(options.email, host);
  }
  const { WecomClient } = await import('./wecom/client.js');
  return new WecomClient(options.wecom, host);
}
