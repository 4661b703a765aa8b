import { z } from 'zod';
import {
  credentialsSchema,
  languageSchema,
  rateSchema,
  wordSchema,
  type Language,
  type Rate,
} from '../channel-options';
import { isRecord } from '../../domain/shared/json';
import { isUrl } from '../shared';
import type { ConnectorTraits } from './connector';

/** What Parley uses of the object that Nodemailer's `createTransport` gives. */
export interface MailTransporter {
  sendMail(mail: object): Promise<unknown>;
  verify?(): Promise<unknown>;
  close?(): void;
}

/** The mail server that sends cards, each with a link to its page. */
export interface EmailOptions {
  /** `smtp://user:password@host:587`, or `smtps://…` for TLS from the start. TLS is required, except on loopback. */
  url?: string | undefined;
  /** In place of `url`: whatever Nodemailer's `createTransport` takes, such as options with OAuth, or what it gives. */
  transport?: object;
  /** The sender's address, with or without a name. */
  from: string | undefined;
  /** What one address may be sent. Default: no limit. */
  rate?: Rate;
  language?: Language;
}

const URL_FAULT = 'must be an smtp:// or smtps:// URL; is its environment variable set?';
const smtpUrl = z.custom<string>((value) => isUrl(value, 'smtp'), URL_FAULT);

export const emailSchema = credentialsSchema(
  {
    url: smtpUrl.optional(),
    transport: z.custom<object>(isRecord, "must be Nodemailer's options or a transporter").optional(),
    from: wordSchema.regex(/^[^\r\n]*@[^\r\n]+$/, 'must be an e-mail address'),
    rate: rateSchema.optional(),
    language: languageSchema.optional(),
  },
  'url and from',
).superRefine(({ url, transport }, ctx) => {
  if (url !== undefined && transport) ctx.addIssue({ code: 'custom', message: 'has both url and transport; keep one' });
  if (url === undefined && !transport) ctx.addIssue({ code: 'custom', path: ['url'], message: URL_FAULT });
});

export const emailConnector: ConnectorTraits = {
  platform: 'email',
  cards: { maxLength: 20_000, buttons: 0, links: true },
  defaults: { timeoutS: 30 },
};
