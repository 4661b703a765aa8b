import type { ConnectorOptions } from '../../config/channel-options';
import type { Secret } from '../../config/shared';

export const WECOM_FRAME_BYTES = 20_480;

/** The credentials of a WeCom AI Bot, from its page in the admin console. */
export interface WecomBot {
  botId: string | undefined;
  /** A list is tried in order. */
  secret: Secret;
  /** Default: the WeCom service. */
  wsUrl?: string;
  /** The bot's display name, so that its mention is removed from a group's messages. */
  botName?: string;
}

/** A WeCom AI Bot, whose one connection Parley holds. */
export interface WecomChannel extends ConnectorOptions {
  wecom: WecomBot;
}
