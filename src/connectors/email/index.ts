import { z } from 'zod';
import { credentialsSchema, languageSchema, rateSchema, wordSchema } from '../../config/channel-options';
import type { Connector } from '../connector';
import { loadPackage } from '../shared/errors';
import type { EmailOptions } from './options';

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

export function emailConnector(email: EmailOptions): Connector {
  return {
    platform: 'email',
    cards: { maxLength: 20_000, buttons: 0, links: true },
    defaults: { timeoutS: 30 },
    async load(host) {
      const { EmailClient } = await loadPackage(host.channel, 'nodemailer', () => import('./client.js'));
      return new EmailClient(email, host);
    },
  };
}
