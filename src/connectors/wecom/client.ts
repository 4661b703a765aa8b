import { ActionRefusedError, causeOf } from '../../domain/shared/failures';
import type { FrameCall } from '../../domain/streams/frames';
import type {
  Card,
  ChatMessage,
  ConnectorClient,
  ConnectorHost,
  Finding,
  FrameResult,
} from '../../config/platforms/connector';
import { Connection } from './connection';
import { cardText, readMessage } from './messages';
import type { WecomBot } from '../../config/platforms/wecom';
import { Sender } from './sender';

const TRY_AGAIN = '抱歉，暂时无法处理这条消息，请稍后重试。';
const CHECK_ID = 'Use the id that the bot reports once they have written to it. It may differ from the address book’s';

export class WecomClient implements ConnectorClient {
  private readonly connection: Connection;
  private readonly sender: Sender;
  /** Messages are handed in one at a time for each chat, so that they keep their order. */
  private readonly deliveries = new Map<string, Promise<void>>();

  constructor(
    private readonly bot: WecomBot,
    private readonly host: ConnectorHost,
  ) {
    this.connection = new Connection(bot, host);
    this.sender = new Sender(this.connection, host);
  }

  /** The only test of a secret is to connect, which evicts whoever is connected as the bot. */
  async inspect({ mayBeOwned }: { mayBeOwned: boolean }): Promise<Finding[]> {
    const about = 'credentials';
    if (mayBeOwned) return [{ about, status: 'warn', text: 'Not tried, since that would evict a running owner.' }];
    await this.connection.open();
    if (!this.connection.socket) throw new Error('WeCom did not answer');
    return [{ about, status: 'ok', text: 'WeCom accepted its botId and secret.' }];
  }

  listen(): Promise<void> {
    this.connection.on('message', (frame) => this.receive(frame));
    return this.connection.open();
  }

  write(frame: FrameCall): Promise<FrameResult> {
    return this.sender.write(frame);
  }

  async show(chat: string, card: Card): Promise<undefined> {
    await this.sender.push(chat, cardText(card)).catch((error: unknown) => {
      throw error instanceof ActionRefusedError ? new ActionRefusedError(`${error.message}. ${CHECK_ID}`) : error;
    });
  }

  apologise({ requestId = '' }: ChatMessage): Promise<void> {
    return this.sender.answerAtOnce(requestId, TRY_AGAIN);
  }

  async close(): Promise<void> {
    this.connection.close();
    await Promise.all(this.deliveries.values());
  }

  private receive(frame: unknown): void {
    const { channel, log } = this.host;
    const message = readMessage(frame, this.bot.botName);
    if (!message)
      return log.warn('Ignored a message that no person wrote, or that has no req_id or msgid', { channel });
    const { chat, group, requestId = '' } = message;
    const writtenAt = Date.now();
    if (group) this.sender.noteGroupRequest(chat, requestId);

    const delivery: Promise<void> = (this.deliveries.get(chat) ?? Promise.resolve())
      .then(() => this.host.message({ ...message, writtenAt }))
      .catch((error: unknown) => log.warn('Could not reply to a message', { channel, cause: causeOf(error) }))
      .finally(() => this.deliveries.get(chat) === delivery && this.deliveries.delete(chat));
    this.deliveries.set(chat, delivery);
  }
}
