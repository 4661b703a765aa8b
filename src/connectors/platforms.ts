import type { z } from 'zod';
import type { Connector } from './connector';
import { slackConnector, slackSchema } from './slack';
import type { SlackChannel } from './slack/options';
import { telegramConnector, telegramSchema } from './telegram';
import type { TelegramChannel } from './telegram/options';
import { wecomConnector, wecomSchema } from './wecom';
import type { WecomChannel } from './wecom/options';

export type PlatformChannel = SlackChannel | TelegramChannel | WecomChannel;

interface Platform {
  schema: z.ZodType;
  connectorFor(channel: PlatformChannel): Connector;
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
