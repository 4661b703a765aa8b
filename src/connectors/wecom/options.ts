import type { ConnectorOptions } from '../../config/channel-options';
import type { Secret } from '../../config/shared';

export const WECOM_FRAME_BYTES = 20_480;

/**
 * The credentials of a WeCom AI Bot, from its page in the admin console.
 *
 * @example
 * wecom: { botId: process.env.WECOM_BOT_ID, secret: process.env.WECOM_BOT_SECRET, botName: '小助手' }
 */
export interface WecomBot {
  botId: string | undefined;
  /** A list is tried in order. */
  secret: Secret;
  /** Default: the WeCom service. */
  wsUrl?: string;
  /** The bot's display name, so that its mention is removed from a group's messages. */
  botName?: string;
}

/**
 * A WeCom AI Bot, whose one connection Parley holds.
 *
 * @example
 * channels: { bot: { wecom: { botId: process.env.WECOM_BOT_ID, secret: process.env.WECOM_BOT_SECRET }, agent: 'helper' } }
 */
export interface WecomChannel extends ConnectorOptions {
  wecom: WecomBot;
}
