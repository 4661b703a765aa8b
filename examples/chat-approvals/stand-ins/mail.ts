import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { simpleParser, type ParsedMail } from 'mailparser';
import { SMTPServer } from 'smtp-server';

export interface Mail {
  /** The envelope's recipients. */
  to: string[];
  subject: string;
  text: string;
  /** The address of the card's page, if it has one. */
  link?: string;
  parsed: ParsedMail;
}

const PASSWORD = 'loopback';

function refusal(responseCode: number | undefined): Error | undefined {
  return responseCode === undefined ? undefined : Object.assign(new Error('Not now'), { responseCode });
}

/** A mail server on 127.0.0.1 that keeps what it is sent. */
export class LoopbackMail extends EventEmitter<{ change: [] }> {
  readonly mails: Mail[] = [];
  /** Gives an SMTP code with which to turn down a recipient. */
  refuse: (address: string) => number | undefined = () => undefined;

  /** The same for a sender. */
  refuseSender: (address: string) => number | undefined = () => undefined;
  /** With this on, each mail is given a new `Message-ID`, as on Amazon SES. */
  replacesIds = false;

  /** Says which mails are kept and then never acknowledged. */
  hangsOn: (mail: Mail) => boolean = () => false;

  private readonly smtp = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 100,
    authMethods: ['PLAIN', 'LOGIN', 'XOAUTH2'],
    onAuth: ({ username, password, accessToken }, _session, done) =>
      (password ?? accessToken) === PASSWORD ? done(null, { user: username }) : done(new Error('Wrong password')),
    onMailFrom: ({ address }, _session, done) => done(refusal(this.refuseSender(address))),
    onRcptTo: ({ address }, _session, done) => done(refusal(this.refuse(address))),
    onData: (stream, { envelope }, done) =>
      void simpleParser(stream).then((parsed) => {
        if (this.replacesIds) parsed.messageId = `<${randomUUID()}@mail.example.test>`;
        const { subject = '', text = '' } = parsed;
        const link = /^[^>].*?(http\S+\/v1\/links\/\S+)$/m.exec(text)?.[1];
        const mail = { to: envelope.rcptTo.map(({ address }) => address), subject, text, link, parsed };
        this.mails.push(mail);
        this.emit('change');
        if (!this.hangsOn(mail)) done();
      }, done),
  });

  get url(): string {
    return `smtp://parley:${PASSWORD}@127.0.0.1:${(this.smtp.server.address() as AddressInfo).port}`;
  }

  async listen(): Promise<this> {
    // A client that is killed resets its connection.
    this.smtp.on('error', () => undefined);
    await once(this.smtp.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  seen(address: string): Mail[] {
    return this.mails.filter(({ to }) => to.includes(address));
  }

  close(): Promise<void> {
    return new Promise((resolve) => this.smtp.close(resolve));
  }
}
