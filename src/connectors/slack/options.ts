import type { ConnectorOptions } from '../../config/channel-options';
import type { Secret } from '../../config/shared';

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
