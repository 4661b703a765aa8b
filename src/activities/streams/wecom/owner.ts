import { hasReceivers } from '../../../config';
import type { WecomChannel } from '../../../config/channels';
import { causeOf } from '../../../domain/shared/failures';
import { channelQueue } from '../../../domain/streams/settings';
import type { RunningWorker, ServiceContext } from '../../shared/service';
import type { Transport } from '../hooks';
import { Connection } from './connection';
import { readMessage } from './messages';
import { Recent } from './recent';
import { Sender } from './sender';

const TRY_AGAIN = '抱歉，暂时无法处理这条消息，请稍后重试。';
/** A frame only waits on a socket. With every ack missing, this many keep 2,000 streams' refreshes moving. */
const FRAME_SLOTS = 500;

/** The one process's hold on a WeCom channel: its connection, its inbound messages and its task queue. */
export class Owner {
  readonly transport: Transport;
  private readonly connection: Connection;
  private readonly sender: Sender;
  /** Messages whose stream is open or being opened. Temporal would refuse a repeat too, unless it is away. */
  private readonly received = new Recent<true>();
  private readonly chores = new Set<Promise<unknown>>();

  constructor(
    private readonly name: string,
    private readonly channel: WecomChannel,
    private readonly context: ServiceContext,
    private readonly worker: RunningWorker,
  ) {
    this.connection = new Connection(name, channel.wecom, worker.log);
    this.sender = new Sender(this.connection);
    this.transport = this.sender.transport;
  }

  async start(): Promise<void> {
    const { name, connection, worker, context } = this;
    if (this.channel.agent === undefined && !hasReceivers(context.config)) {
      worker.log.warn(`Nothing will answer channel "${name}". Give it an agent, or add onEvent or a webhook.`);
    }
    const evicted = new AbortController();
    connection.on('evicted', () => evicted.abort());
    connection.on('message', (frame) => this.track('Could not reply to a message', this.receive(frame)));
    // Should this fail, each stream still learns of the loss at its next frame.
    connection.on('dropped', () => this.track('Could not detach a channel', worker.parley.channels.detach(name)));
    await connection.open();
    const taskQueue = channelQueue(context.taskQueue, name);
    await worker.serve({ taskQueue, maxConcurrentActivityTaskExecutions: FRAME_SLOTS }, evicted.signal);
  }

  async stop(): Promise<void> {
    this.connection.close();
    await Promise.all(this.chores);
  }

  private track(failure: string, work: Promise<unknown>): void {
    const chore = work
      .catch((error: unknown) => void this.worker.log.warn(failure, { channel: this.name, cause: causeOf(error) }))
      .finally(() => this.chores.delete(chore));
    this.chores.add(chore);
  }

  private async receive(frame: unknown): Promise<void> {
    const message = readMessage(this.name, this.channel, frame);
    if (!message) throw new Error('It has no req_id, msgid or sender');
    const { body, inbound } = message;
    if (inbound.group) this.sender.heardFrom(body.reply_to, body.request_id);
    if (this.received.has(body.stream_id)) return;
    this.received.set(body.stream_id, true);
    try {
      await this.worker.parley.streams.receive(body, inbound);
    } catch (error) {
      this.received.delete(body.stream_id);
      this.worker.log.error('Could not open a stream for a message', { channel: this.name, cause: causeOf(error) });
      await this.sender.answerAtOnce(body.request_id, TRY_AGAIN);
    }
  }
}
