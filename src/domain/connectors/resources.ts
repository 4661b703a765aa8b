import { identifier, object, optional, seconds, type Infer } from '../shared/shape';
import { DAY_S } from '../shared/time';

/** Whether a channel can reach its platform. */
export interface ChannelState {
  name: string;
  /** Null for a channel of hooks or a URL, which has no connection to judge. */
  platform: string | null;
  connected: boolean | null;
  /** When `connected` last changed, if that is known. */
  since: string | null;
  /** Why it is not connected. */
  reason: string | null;
  /** When a channel that has an owner was last without a connection, if it has been. Messages may have been lost then. */
  last_gap?: { from: string; to: string };
}

/** What became of one card. */
export interface CardNotification {
  channel: string;
  /** Null for a card that is for whoever is in the chat. */
  subject: string | null;
  /** `unknown` may or may not have been shown. `skipped` was no longer needed by the time it could be sent. */
  status: 'pending' | 'sent' | 'unknown' | 'failed' | 'skipped';
  at: string;
  reason: string | null;
  /** When a card that has `failed` is tried again. Null if it is not. */
  retry_at: string | null;
}

export const createLinkBody = object({
  resource_id: identifier,
  subject: identifier,
  ttl_s: optional(seconds(120 * DAY_S)),
});

/** The body of `POST /v1/links`. */
export type CreateLink = Infer<typeof createLinkBody>;

/** The address of a page on which one person can decide one question or action. */
export interface Link {
  url: string;
  expires_at: string;
}

/** A conversation on a channel. */
export interface ChatAddress {
  channel: string;
  /** The connector's name for it. A person's own chat with the bot has their user id. */
  chat: string;
  group: boolean;
}
