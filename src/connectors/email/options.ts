import type { Language, Rate } from '../../config/channel-options';

/** The mail server that sends cards, each with a link to its page. */
export interface EmailOptions {
  /** `smtp://user:password@host:587`, or `smtps://…` for TLS from the start. */
  url: string | undefined;
  /** The sender's address, with or without a name. */
  from: string | undefined;
  /** What one address may be sent. Default: no limit. */
  rate?: Rate;
  language?: Language;
}
