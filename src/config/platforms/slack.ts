import { connectorChannelSchema, credentialsSchema, wordSchema, type ConnectorOptions } from '../channel-options';
import { secretSchema, urlSchema, type Secret } from '../shared';
import type { ConnectorTraits } from './connector';

export interface SlackApp {
  /** The Bot User OAuth Token, `xoxb-…`. */
  botToken: string | undefined;
  /** Checks what Slack posts to `/v1/channels/NAME/slack`. */
  signingSecret?: Secret;
  /** An app-level token, `xapp-…`, for Socket Mode. One worker then owns the channel. */
  appToken?: string;
  /** Default `https://slack.com/api/`. */
  apiUrl?: string;
}

/** A Slack app in one workspace. */
export interface SlackChannel extends ConnectorOptions {
  slack: SlackApp;
}

/** `chat.update` takes no longer `text`, and counts it after escaping. */
export const MAX_TEXT_BYTES = 4000;

/** What the bot token needs: to hear mentions, to post, edit and delete messages, and to hear direct messages. */
export const BOT_SCOPES = ['app_mentions:read', 'chat:write', 'im:history'];

const app = {
  botToken: wordSchema,
  signingSecret: secretSchema.optional(),
  appToken: wordSchema.optional(),
  apiUrl: urlSchema.optional(),
};

export const slackSchema = connectorChannelSchema(
  {
    slack: credentialsSchema(app, 'botToken, and signingSecret or appToken').refine(
      ({ signingSecret, appToken }) => signingSecret !== undefined || appToken !== undefined,
      'needs signingSecret, or appToken for Socket Mode; is its environment variable set?',
    ),
  },
  MAX_TEXT_BYTES,
);

export function slackConnector({ slack }: SlackChannel): ConnectorTraits {
  return {
    platform: 'slack',
    exclusive: slack.appToken !== undefined,
    account: { option: 'slack.botToken', value: slack.botToken ?? '' },
    cards: { maxLength: 9000, buttons: 25 },
    postsSlot: true,
    escapes: true,
    // A little over a minute, since the calls of a burst reach Slack later than they are counted here.
    editRate: { messages: 50, perS: 63 },
    // A list's bullets lengthen a text, so some of the limit is left free. A message can be edited after any pause.
    defaults: { frameBytes: 3500, maxAttempts: 8, idleS: 3600 },
    isGroup: (chat) => !/^[UWD]/.test(chat),
    rateOf: (chat) => ({ key: chat.split('/')[0], messages: 1, perS: 1 }),
  };
}
