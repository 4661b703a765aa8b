import { connectorChannelSchema, credentialsSchema, wordSchema, type ConnectorOptions } from '../channel-options';
import { urlSchema } from '../shared';
import type { ConnectorTraits } from './connector';

export interface TelegramBot {
  /** From BotFather. */
  botToken: string | undefined;
  /** Default `https://api.telegram.org`. */
  apiUrl?: string;
}

/** A Telegram bot, which one worker polls. */
export interface TelegramChannel extends ConnectorOptions {
  telegram: TelegramBot;
}

/** Telegram's limit is in characters. Parley applies it to bytes, which is never less strict. */
const MAX_MESSAGE_LENGTH = 4096;

/** Messages are kept for a day. */
export const TELEGRAM_KEEPS_CLICKS_S = 150;

export const telegramSchema = connectorChannelSchema(
  { telegram: credentialsSchema({ botToken: wordSchema, apiUrl: urlSchema.optional() }, 'botToken') },
  MAX_MESSAGE_LENGTH,
);

export function telegramConnector({ telegram }: TelegramChannel): ConnectorTraits {
  return {
    platform: 'telegram',
    exclusive: true,
    account: { option: 'telegram.botToken', value: telegram.botToken ?? '' },
    cards: { maxLength: 2800, buttons: 25, needsReply: true },
    keepsClicksS: TELEGRAM_KEEPS_CLICKS_S,
    groupsMove: true,
    postsSlot: true,
    defaults: { frameBytes: MAX_MESSAGE_LENGTH, maxAttempts: 8 },
    isGroup: (chat) => !/^\d+$/.test(chat),
    rateOf(chat) {
      const [key = chat] = chat.split('/');
      return chat.startsWith('-') ? { key, messages: 20, perS: 60 } : { key, messages: 1, perS: 1 };
    },
  };
}
