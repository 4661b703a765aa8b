import type { z } from 'zod';
import type { ConnectorTraits } from './connector';
import { slackConnector, slackSchema, type SlackChannel } from './slack';
import { telegramConnector, telegramSchema, type TelegramChannel } from './telegram';
import { wecomConnector, wecomSchema, type WecomChannel } from './wecom';

export type PlatformChannel = SlackChannel | TelegramChannel | WecomChannel;

interface Platform {
  schema: z.ZodType;
  connectorFor(channel: PlatformChannel): ConnectorTraits;
}

/** The connectors that come with Parley, by the key that selects each in a channel. */
export const PLATFORMS: Record<string, Platform> = {
  slack: { schema: slackSchema, connectorFor: slackConnector },
  telegram: { schema: telegramSchema, connectorFor: telegramConnector },
  wecom: { schema: wecomSchema, connectorFor: wecomConnector },
};

export function platformOf(channel: object): Platform | undefined {
  return Object.entries(PLATFORMS).find(([key]) => key in channel)?.[1];
}
