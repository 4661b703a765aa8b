import { connectorChannelSchema, credentialsSchema, wordSchema } from '../../config/channel-options';
import { secretSchema, urlSchema } from '../../config/shared';
import type { Connector } from '../connector';
import { loadPackage } from '../shared/errors';
import type { SlackChannel } from './options';

/** `chat.update` takes no longer text. */
const MAX_MESSAGE_LENGTH = 4000;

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
  MAX_MESSAGE_LENGTH,
);

export function slackConnector({ slack }: SlackChannel): Connector {
  return {
    platform: 'slack',
    exclusive: slack.appToken !== undefined,
    account: { option: 'slack.botToken', value: slack.botToken ?? '' },
    cards: { maxLength: 9000, buttons: 25 },
    postsSlot: true,
    // Escaping lengthens a text, so some of the limit is left free.
    defaults: { frameBytes: 3500, maxAttempts: 8 },
    isGroup: (chat) => !/^[UWD]/.test(chat),
    rateOf: (chat) => ({ key: chat.split('/')[0], messages: 1, perS: 1 }),
    async load(host) {
      const { SlackClient } = await loadPackage(host.channel, '@slack/web-api', () => import('./client.js'));
      return new SlackClient(slack, host);
    },
  };
}
