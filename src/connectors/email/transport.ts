import { createTransport, type Transport } from 'nodemailer';
import type { Finding } from '../../config/platforms/connector';
import type { EmailOptions, MailTransporter } from '../../config/platforms/email';
import { isLoopback } from '../../config/shared';
import { ActionRefusedError, RetryableActionError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import { neverConnected, TooLongError } from '../shared/errors';

export interface SmtpError extends NodeJS.ErrnoException {
  /** The step that failed, such as `RCPT TO`. */
  command?: string;
  response?: string;
  responseCode?: number;
}

/** A pool would send a mail again if its connection were cut. */
const DEFAULTS = { connectionTimeout: 10_000, greetingTimeout: 10_000, socketTimeout: 25_000, maxRequeues: 0 };

/** Undefined for a transport that is not SMTP. */
function smtpOptionsOf(mailer: object): Record<string, unknown> | undefined {
  const { transporter } = mailer as { transporter?: unknown };
  const isSmtp = isRecord(transporter) && String(transporter.name).startsWith('SMTP');
  return isSmtp && isRecord(transporter.options) ? transporter.options : undefined;
}

/** Whether it would go on without TLS to another machine, although nobody has asked for that. */
function mayGoInTheClear(mailer: object): boolean {
  const { host, port, secure = Number(port) === 465, requireTLS, ignoreTLS } = smtpOptionsOf(mailer) ?? {};
  return !secure && !ignoreTLS && requireTLS === undefined && typeof host === 'string' && !isLoopback(host);
}

/** What a transporter's `verify` has proved by succeeding. */
export function provenBy(mailer: MailTransporter): Finding[] {
  const options = smtpOptionsOf(mailer);
  if (!options || !mailer.verify)
    return [{ about: 'credentials', status: 'warn', text: 'Its transport is not SMTP. Try it with --notify.' }];
  const { host = 'localhost', port, secure = Number(port) === 465, requireTLS, auth, tls } = options;
  const login = auth ? 'The mail server accepted its login.' : 'The mail server answers. No login is configured.';
  const trustsAny = isRecord(tls) && tls.rejectUnauthorized === false;
  const [status, text]: [Finding['status'], string] =
    (secure || requireTLS) && !trustsAny
      ? ['ok', 'In use, with a valid certificate.']
      : isLoopback(host as string)
        ? ['ok', 'Not required, since the server is on this machine.']
        : [
            'warn',
            "Not enforced, so a card's link could be read on its way. Use smtps:// or requireTLS, and check certificates.",
          ];
  return [
    { about: 'credentials', status: 'ok', text: login },
    { about: 'TLS', status, text },
  ];
}

export function transporterFor({ url, transport = { url } }: EmailOptions): MailTransporter {
  if (typeof (transport as Partial<MailTransporter>).sendMail === 'function') {
    if (!mayGoInTheClear(transport)) return transport as MailTransporter;
    throw new ActionRefusedError('email.transport could send in the clear. Create it with requireTLS or secure.');
  }
  if ('send' in transport) return createTransport(transport as Transport);
  const mailer = createTransport({ ...DEFAULTS, ...transport });
  return mayGoInTheClear(mailer) ? createTransport({ ...DEFAULTS, ...transport, requireTLS: true }) : mailer;
}

/** Nodemailer's codes for what goes wrong before a mail is handed over. */
const BEFORE_SENDING = new Set([
  ...['EDNS', 'EPROXY', 'ETLS', 'EREQUIRETLS', 'ECONFIG', 'EMAXLIMIT'],
  ...['EAUTH', 'ENOAUTH', 'EOAUTH2', 'EFETCH'],
]);
/** Its codes for a mail that it will not send, whatever the server would say. */
const UNSENDABLE = new Set(['EENVELOPE', 'EMESSAGE', 'EMAXRECIPIENTS', 'EFILEACCESS', 'EURLACCESS', 'EOTP']);
/** A sign-in that is missing, and a quota that is used up. They can come at any step. */
const ABOUT_ACCOUNT = /^53[0458]\b|\b5\.4\.5\b/;

/** The server's own words are left out, since they would put the address in the resource's `notifications`. */
export function toConnectorError(error: SmtpError): Error {
  const { code = '', command = '', response = '', responseCode = 0, syscall, message } = error;
  if (code === 'ETLS' && responseCode >= 400)
    return new RetryableActionError('The mail server does not offer STARTTLS. Use smtps://, or a port that has it');
  if (responseCode >= 400) {
    const said = `The mail server answered ${responseCode}`;
    if (responseCode < 500) return new RetryableActionError(said);
    // The mail can go once the account is mended.
    if (!['RCPT TO', 'DATA'].includes(command) || ABOUT_ACCOUNT.test(response))
      return new RetryableActionError(`${said}. Check the account, its quota, and that it may send as email.from`);
    return /\b5\.3\.4\b/.test(response) ? new TooLongError(said) : new ActionRefusedError(said);
  }
  if (UNSENDABLE.has(code) && responseCode === 0) return new ActionRefusedError(`The mail cannot be sent (${code})`);
  const said = `The mail server did not answer (${message})`;
  const isBeforeGreeting =
    syscall === 'connect' || /^(Greeting never|Invalid greeting|Connection timeout)|\bcertificate\b/.test(message);
  return isBeforeGreeting || BEFORE_SENDING.has(code) || neverConnected(error)
    ? new RetryableActionError(said)
    : new Error(said);
}
