import { tellChat } from './signals';
import type { ClientContext } from '../context';
import { hash } from '../../temporal/hash';
import type { ConnectorChannel } from '../../config/connectors';
import { MAX_MESSAGE_BYTES } from '../../domain/chats/flow';
import { isRefusal } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { cutToBytes, jsonBytes } from '../../domain/shared/text';
import type { ChatMessage, Click, ConnectorHost } from '../../config/platforms/connector';
import { Clicks } from './clicks';

/** Hands a channel's messages and clicks to Temporal, in whichever process they arrive. */
export class Intake {
  private readonly clicks: Clicks;

  constructor(
    private readonly context: ClientContext,
    private readonly channel: ConnectorChannel,
    private readonly log: ConnectorHost['log'],
  ) {
    this.clicks = new Clicks(context, channel);
  }

  async message(message: ChatMessage): Promise<void> {
    const { id, requestId = id, chat, group, addressed, user, text, quoted, repliesTo, writtenAt, raw } = message;
    const { name: channel, options } = this.channel;
    const keepsRaw = options.agent === undefined && !options.room && jsonBytes(raw) <= MAX_MESSAGE_BYTES;
    const fitted = (written: string): string => cutToBytes(written, MAX_MESSAGE_BYTES);
    const body = {
      id,
      request_id: requestId,
      group,
      addressed,
      user,
      text: fitted(text),
      quoted: quoted ? fitted(quoted) : undefined,
      replies_to: repliesTo,
      written_at: writtenAt ? Math.ceil(writtenAt) : undefined,
      raw: keepsRaw ? raw : undefined,
    };
    try {
      await tellChat(this.context, { channel, chat, group }, 'message', body, {
        id: hash('message', id),
        at: Date.now(),
      });
    } catch (error) {
      // An invalid message would fail again if it were redelivered, and would hold up the messages behind it.
      if (!isRefusal(error, 'invalid_request')) throw error;
      this.log.warn('Ignored a message that cannot be stored', { channel, cause: error.message });
    }
  }

  async click(click: Click): Promise<void> {
    const followUp = await this.clicks.take(click);
    followUp().catch((error: unknown) =>
      this.log.warn('Could not tell a person what came of their click', {
        channel: this.channel.name,
        cause: causeOf(error),
      }),
    );
  }
}
