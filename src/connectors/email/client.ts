import { randomUUID } from 'node:crypto';
import { ActionRefusedError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import { escapeHtml, oneLine } from '../../domain/shared/text';
import type { Card, ConnectorClient, ConnectorHost, Finding } from '../../config/platforms/connector';
import { ThrottledError } from '../shared/errors';
import type { EmailOptions, MailTransporter } from '../../config/platforms/email';
import { provenBy, toConnectorError, transporterFor, type SmtpError } from './transport';

/** Mail servers limit a client's connections, and a burst of cards must not be taken for an attack. */
const MAX_CONNECTIONS = 5;
/** One bare address, so that a lookup's result cannot add a recipient or a header. */
const ADDRESS = /^[^\s@,;<>"()]+@[^\s@,;<>"()]+$/;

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
  private readonly transporter: MailTransporter;
  private sending = 0;

  constructor(
    private readonly options: EmailOptions,
    private readonly host: ConnectorHost,
  ) {
    this.transporter = transporterFor(options);
  }

  async check(): Promise<void> {
    try {
      await this.transporter.verify?.();
    } catch (error) {
      const { code, responseCode = 500 } = error as SmtpError;
      if ((code !== 'EAUTH' && code !== 'ENOAUTH') || responseCode < 500)
        throw new Error(toConnectorError(error as SmtpError).message, { cause: error });
      const where = this.options.transport ? 'email.transport' : 'email.url';
      throw new ActionRefusedError(
        `Channel "${this.host.channel}" was not let in. Check the user and the password or token in ${where}.`,
      );
    }
  }

  async inspect(): Promise<Finding[]> {
    await this.check();
    return provenBy(this.transporter);
  }

  /**
   * Gives the `References` of a mail that follows this one. Amazon SES replaces a mail's `Message-ID`, so the first mail
   * also refers to a root that is no mail. Mails that share a reference are one thread.
   */
  async show(to: string, card: Card, { follows }: { follows?: string }): Promise<string> {
    if (!ADDRESS.test(to)) throw new ActionRefusedError('Their address in `people` is not one e-mail address');
    if (this.sending >= MAX_CONNECTIONS) throw new ThrottledError(0.5 + Math.random() * 2);
    const references = follows?.split(' ') ?? [`<${randomUUID()}@parley.invalid>`];
    const mail = {
      from: this.options.from,
      to,
      subject: `${follows ? 'Re: ' : ''}${card.title}: ${oneLine(card.body, 100)}`,
      text: textOf(card),
      html: htmlOf(card),
      // These ask for no out-of-office replies, which nobody would read.
      headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'OOF, AutoReply' },
      references,
      ...(follows && { inReplyTo: references.at(-1) }),
    };
    this.sending++;
    try {
      const sent = await this.transporter.sendMail(mail);
      const id = isRecord(sent) && typeof sent.messageId === 'string' ? [sent.messageId] : [];
      return [...references, ...id].join(' ');
    } catch (error) {
      throw toConnectorError(error as SmtpError);
    } finally {
      this.sending--;
    }
  }

  close(): void {
    // One that the configuration made may have other users.
    if (this.transporter !== this.options.transport) this.transporter.close?.();
  }
}
