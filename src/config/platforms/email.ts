import { z } from 'zod';
import {
  credentialsSchema,
  languageSchema,
  rateSchema,
  wordSchema,
  type Language,
  type Rate,
} from '../channel-options';
import type { ConnectorTraits } from './connector';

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

const smtpUrl = z.custom<string>(
  (value) => typeof value === 'string' && /^smtps?:\/\//i.test(value) && URL.canParse(value),
  'must be an smtp:// or smtps:// URL; is its environment variable set?',
);

export const emailSchema = credentialsSchema(
  {
    url: smtpUrl,
    from: wordSchema.regex(/^[^\r\n]*@[^\r\n]+$/, 'must be an e-mail address'),
    rate: rateSchema.optional(),
    language: languageSchema.optional(),
  },
  'url and from',
);

export const emailConnector: ConnectorTraits = {
  platform: 'email',
  cards: { maxLength: 20_000, buttons: 0, links: true },
  defaults: { timeoutS: 30 },
};
