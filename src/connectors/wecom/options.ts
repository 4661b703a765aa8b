import type { ConnectorOptions } from '../../config/channel-options';
import type { Secret } from '../../config/shared';

export const WECOM_FRAME_BYTES = 20_480;

export interface WecomBot {
  botId: string | undefined;
  /** A list is tried in order. */
  secret: Secret;
  /** Default: the WeCom service. */
  wsUrl?: string;
  /** The bot's display name. Without it, a mention is removed only where it is certain where the name ends. */
  botName?: string;
}

/** A WeCom AI Bot, whose one connection Parley holds. */
export interface WecomChannel extends ConnectorOptions {
  wecom: WecomBot;
}
