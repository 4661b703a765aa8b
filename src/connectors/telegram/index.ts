import { connectorChannelSchema, credentialsSchema, wordSchema } from '../../config/channel-options';
import { urlSchema } from '../../config/shared';
import type { Connector } from '../connector';
import { loadPackage } from '../shared/errors';
import type { TelegramChannel } from './options';

/** Telegram's limit is in characters. Parley applies it to bytes, which is never less strict. */
const MAX_MESSAGE_LENGTH = 4096;

export const telegramSchema = connectorChannelSchema(
  { telegram: credentialsSchema({ botToken: wordSchema, apiUrl: urlSchema.optional() }, 'botToken') },
  MAX_MESSAGE_LENGTH,
);

export function telegramConnector({ telegram }: TelegramChannel): Connector {
  return {
    platform: 'telegram',
    exclusive: true,
    account: { option: 'telegram.botToken', value: telegram.botToken ?? '' },
    cards: { maxLength: 2800, buttons: 25 },
    postsSlot: true,
    defaults: { frameBytes: MAX_MESSAGE_LENGTH, maxAttempts: 8 },
    isGroup: (chat) => !/^\d+$/.test(chat),
    rateOf(chat) {
      const [key = chat] = chat.split('/');
      return chat.startsWith('-') ? { key, messages: 20, perS: 60 } : { key, messages: 1, perS: 1 };
    },
    async load(host) {
      const { TelegramClient } = await loadPackage(host.channel, 'grammy', () => import('./client.js'));
      return new TelegramClient(telegram, host);
    },
  };
}
