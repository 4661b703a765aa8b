import type { ClientContext } from '../../client/context';
import { resourcesOf, type FlowResources } from '../../client/resources';
import { connectorChannel, hasHostReceivers, type ConnectorChannel } from '../../config/connectors';
import { nameOnChannel, type ReceivedMessage } from '../../domain/chats/flow';
import type { ChatAddress } from '../../domain/connectors/resources';
import type { Inbound, StreamSettings } from '../../domain/streams/settings';

type Slot = Pick<ReceivedMessage, 'id' | 'request_id' | 'receivedAt'> & { subject?: string };
type WithoutGroup<T> = T extends unknown ? Omit<T, 'group'> : never;

/** The streams through which one chat is answered. Opening the same one again does nothing. */
export class ChatStreams {
  readonly channel: ConnectorChannel;
  private readonly resources: FlowResources;

  constructor(
    readonly context: ClientContext,
    readonly address: ChatAddress,
  ) {
    const channel = connectorChannel(context.config, address.channel);
    if (!channel)
      throw new Error(`This worker has no channel "${address.channel}". Give all workers the same configuration`);
    this.channel = channel;
    this.resources = resourcesOf(context);
  }

  /** The id of the stream that answers a message. */
  idOf(messageId: string): string {
    return this.resources.streams.workflowIdFor('slot', this.address.channel, messageId);
  }

  /** The stream's age counts from the message's receipt, as the platform's slot does. */
  async open({ id, request_id, receivedAt, subject }: Slot, inbound: WithoutGroup<Inbound>): Promise<string> {
    const { channel, chat, group } = this.address;
    const body = { channel, stream_id: id, request_id, reply_to: chat, session_id: nameOnChannel(channel, chat) };
    const settings: StreamSettings = { channel: this.channel.settings, inbound: { ...inbound, group } };
    if (subject !== undefined) settings.subject = subject;
    const { options } = this.resources.streams.plan(body, { settings });
    const workflowId = this.idOf(id);
    const events = hasHostReceivers(this.context.config);
    await this.resources.streams.start({ workflowId, body, options: { ...options, at: receivedAt, events } });
    return workflowId;
  }

  answer(message: Slot, text: string): Promise<string> {
    return this.open(message, { kind: 'answer', text, slot: true });
  }

  /** Sends a message that answers no slot. `key` tells it from every other on the channel. */
  say(key: string, text: string): Promise<string> {
    return this.open({ id: key, request_id: key, receivedAt: Date.now() }, { kind: 'answer', text, slot: false });
  }
}
