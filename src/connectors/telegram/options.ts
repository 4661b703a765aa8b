import type { ConnectorOptions } from '../../config/channel-options';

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
