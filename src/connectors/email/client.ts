import { createTransport } from 'nodemailer';
import { ActionRefusedError, RetryableActionError } from '../../domain/shared/failures';
import { oneLine } from '../../domain/shared/text';
import type { Card, ConnectorClient, ConnectorHost } from '../../config/platforms/connector';
import { ThrottledError } from '../shared/errors';
import { escapeHtml } from '../shared/html';
import type { EmailOptions } from '../../config/platforms/email';

interface SmtpError extends NodeJS.ErrnoException {
  responseCode?: number;
}

const TIMEOUTS = { connectionTimeout: 10_000, greetingTimeout: 10_000, socketTimeout: 25_000 };
/** Mail servers limit a client's connections, and a burst of cards must not be taken for an attack. */
const MAX_CONNECTIONS = 5;
/** One bare address, so that a lookup's result cannot add a recipient or a header. */
const ADDRESS = /^[^\s@,;<>"()]+@[^\s@,;<>"()]+$/;

function toConnectorError(error: SmtpError): Error {
  const { code = '', responseCode, syscall, message } = error;
  if (responseCode === undefined) {
    const beforeGreeting =
      syscall === 'connect' || /^(Greeting never|Connection timeout)|\bcertificate\b/.test(message);
    const nothingSent = beforeGreeting || ['EDNS', 'ETLS', 'EAUTH'].includes(code);
    const said = `The mail server did not answer (${message})`;
    return nothingSent ? new RetryableActionError(said) : new Error(said);
  }
  // The server's own words would put the address in the resource's `notifications`.
  const said = `The mail server answered ${responseCode}`;
  return responseCode >= 500 && code !== 'EAUTH' ? new ActionRefusedError(said) : new RetryableActionError(said);
}

function textOf({ title, body, status, link }: Card): string {
  const parts = [title, body.replace(/^/gm, '> '), status.join('\n'), link && `${link.label}: ${link.url}`];
  return parts.filter(Boolean).join('\n\n');
}

function htmlOf({ title, body, status, link }: Card): string {
  const button =
    'display:inline-block;padding:12px 20px;border-radius:6px;background:#1d4ed8;color:#fff;text-decoration:none';
  return [
    `<h2>${escapeHtml(title)}</h2>`,
    `<blockquote style="margin:0;padding-left:12px;border-left:3px solid #999;white-space:pre-wrap">${escapeHtml(body)}</blockquote>`,
    ...status.map((line) => `<p>${escapeHtml(line)}</p>`),
    link ? `<p><a href="${escapeHtml(link.url)}" style="${button}">${escapeHtml(link.label)}</a></p>` : '',
  ].join('\n');
}

export class EmailClient implements ConnectorClient {
  private readonly transport: ReturnType<typeof createTransport>;
  private sending = 0;

  constructor(
    private readonly options: EmailOptions,
    private readonly host: ConnectorHost,
  ) {
    // Each mail has its own connection. Nodemailer's pool would send a mail again if its connection were cut.
    this.transport = createTransport({ url: options.url, ...TIMEOUTS });
  }

  async check(): Promise<void> {
    await this.transport.verify().catch((error: SmtpError) => {
      if (error.code !== 'EAUTH' || (error.responseCode ?? 500) < 500) throw new Error(toConnectorError(error).message);
      const advice = 'Check the user and the password in email.url.';
      throw new ActionRefusedError(
        `Channel "${this.host.channel}" was not let in. ${advice} ${toConnectorError(error).message}`,
      );
    });
  }

  async show(to: string, card: Card, { follows }: { follows?: string }): Promise<string> {
    if (!ADDRESS.test(to)) throw new ActionRefusedError('Their address in `people` is not one e-mail address');
    if (this.sending >= MAX_CONNECTIONS) throw new ThrottledError(0.5 + Math.random() * 2);
    const mail = {
      from: this.options.from,
      to,
      subject: `${follows ? 'Re: ' : ''}${card.title}: ${oneLine(card.body, 100)}`,
      text: textOf(card),
      html: htmlOf(card),
      // This asks for no out-of-office replies, which nobody would read.
      headers: { 'Auto-Submitted': 'auto-generated' },
      ...(follows && { inReplyTo: follows, references: follows }),
    };
    this.sending++;
    try {
      return ((await this.transport.sendMail(mail)) as { messageId: string }).messageId;
    } catch (error) {
      throw toConnectorError(error as SmtpError);
    } finally {
      this.sending--;
    }
  }

  close(): void {
    this.transport.close();
  }
}
