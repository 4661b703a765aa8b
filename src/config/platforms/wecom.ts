import { z } from 'zod';
import { connectorChannelSchema, credentialsSchema, wordSchema, type ConnectorOptions } from '../channel-options';
import { isUrl, secretSchema, type Secret } from '../shared';
import type { ConnectorTraits } from './connector';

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

const socketUrl = z.custom<string>((value) => isUrl(value, 'ws'), 'must be a ws:// or wss:// URL');

const bot = { botId: wordSchema, secret: secretSchema, wsUrl: socketUrl.optional(), botName: wordSchema.optional() };
export const wecomSchema = connectorChannelSchema(
  { wecom: credentialsSchema(bot, 'botId and secret') },
  WECOM_FRAME_BYTES,
);

export function wecomConnector({ wecom }: WecomChannel): ConnectorTraits {
  return {
    platform: 'wecom',
    exclusive: true,
    account: { option: 'wecom.botId', value: wecom.botId ?? '' },
    // At three bytes a character, this leaves room in a frame for the card's other lines.
    cards: { maxLength: 5000, buttons: 0 },
    defaults: {
      // One call may wait for the connection and then for two acks, each for up to 5 s.
      timeoutS: 20,
      // The waits between eight tries outlast a minute without a connection.
      maxAttempts: 8,
      frameBytes: WECOM_FRAME_BYTES,
      placeholder: '🤔 思考中...',
      ceilingText: '⏳ 仍在处理，结果将以新消息发送。',
      apologyText: '抱歉，这次没能完成回复，请再试一次。',
      language: 'zh',
    },
    // WeCom allows 30 a minute and 1,000 an hour, and one answer can take a second frame.
    rateOf: () => ({ messages: 28, perS: 60, sustained: { messages: 990, perS: 3600 } }),
  };
}
