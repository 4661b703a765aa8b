import { z } from 'zod';
import { connectorChannelSchema, credentialsSchema, wordSchema } from '../../config/channel-options';
import { secretSchema } from '../../config/shared';
import type { Connector } from '../connector';
import { WECOM_FRAME_BYTES, type WecomChannel } from './options';

const socketUrl = z.custom<string>(
  (value) => typeof value === 'string' && /^wss?:\/\//i.test(value) && URL.canParse(value),
  'must be a ws:// or wss:// URL',
);

const bot = { botId: wordSchema, secret: secretSchema, wsUrl: socketUrl.optional(), botName: wordSchema.optional() };
export const wecomSchema = connectorChannelSchema(
  { wecom: credentialsSchema(bot, 'botId and secret') },
  WECOM_FRAME_BYTES,
);

export function wecomConnector({ wecom }: WecomChannel): Connector {
  return {
    platform: 'wecom',
    exclusive: true,
    account: { option: 'wecom.botId', value: wecom.botId ?? '' },
    // At three bytes a character, this leaves room in a frame for the card's other lines.
    cards: { maxLength: 5000, buttons: 0 },
    defaults: {
      // One call may wait for the connection and then for two acks, each for up to 5 s.
      timeoutS: 20,
      // The waits between eight tries outlast a rate limit that is counted by the minute.
      maxAttempts: 8,
      frameBytes: WECOM_FRAME_BYTES,
      placeholder: '🤔 思考中...',
      ceilingText: '⏳ 仍在处理，结果将以新消息发送。',
      apologyText: '抱歉，这次没能完成回复，请再试一次。',
      language: 'zh',
    },
    // WeCom allows 30, and one answer can take a second frame.
    rateOf: () => ({ messages: 28, perS: 60 }),
    load: async (host) => new (await import('./client.js')).WecomClient(wecom, host),
  };
}
