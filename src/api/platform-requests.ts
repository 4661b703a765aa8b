import type { ClientContext } from '../client/context';
import { connectorChannel, type ConnectorChannel } from '../config/connectors';
import { loadConnector } from '../connectors';
import { notFound } from '../domain/shared/errors';
import type { ConnectorClient, ConnectorHost, PlatformRequest } from '../config/platforms/connector';
import { Intake } from '../client/chats/intake';

/** Takes the messages and clicks that platforms post to an API process. Sending, and a channel's state, are left to workers. */
export class PlatformRequests {
  private readonly clients = new Map<string, Promise<ConnectorClient>>();

  constructor(private readonly context: ClientContext) {}

  async handle(name: string, platform: string, request: PlatformRequest): Promise<object> {
    const channel = connectorChannel(this.context.config, name);
    if (channel?.connector.platform !== platform) throw notFound('channel');
    if (!this.clients.has(name)) this.clients.set(name, this.load(channel));
    const client = await this.clients.get(name);
    if (!client?.handle) throw notFound('route');
    return client.handle(request);
  }

  private load(channel: ConnectorChannel): Promise<ConnectorClient> {
    const warn = (message: string, fields: object = {}): void => this.context.log?.warn(message, { ...fields });
    const log: ConnectorHost['log'] = { info() {}, warn, error: warn };
    const intake = new Intake(this.context, channel, log);
    return loadConnector(channel, {
      channel: channel.name,
      log,
      message: (message) => intake.message(message),
      click: (click) => intake.click(click),
      connected() {},
      disconnected() {},
      countExtra() {},
    });
  }
}
