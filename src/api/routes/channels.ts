import { Intake } from '../../client/chats/intake';
import { type ClientContext } from '../../client/context';
import { contextOf } from '../../client/parley-client';
import { connectorChannel, type ConnectorChannel } from '../../config/connectors';
import { type ConnectorClient, type ConnectorHost, type PlatformRequest } from '../../config/platforms/connector';
import { loadConnector } from '../../connectors';
import { createLinkBody } from '../../domain/connectors/resources';
import { notFound } from '../../domain/shared/errors';
import { lookUp } from '../../domain/shared/json';
import { streamCommands as commands } from '../../domain/streams/requests';
import { PROGRAMS as roles, refuseOperators } from '../access/roles';
import type { Routes } from '../http/routes';

/** Takes the messages and clicks that platforms post to an API process. Sending, and a channel's state, are left to workers. */
class PlatformRequests {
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

export function channelRoutes(routes: Routes): void {
  const { channels, links } = routes.parley;
  const platforms = new PlatformRequests(contextOf(routes.parley));

  routes.add({
    route: 'POST /v1/channels/:name/detach',
    operation: 'channels.detach',
    summary: "Say that a channel's connection was lost, so that its open streams' answers go as messages",
    roles,
    body: commands.detach,
    result: 'ChannelsDetachResult',
    handle: ({ id: name }) =>
      lookUp(routes.config.channels, name) ? channels.detach(name) : Promise.reject(notFound('channel')),
  });

  routes.add({
    route: 'GET /v1/channels',
    operation: 'channels.list',
    summary: 'List the channels, each with its state',
    roles,
    result: 'ChannelsListResult',
    handle: () => channels.list(),
  });

  routes.add({
    route: 'GET /v1/channels/:name',
    operation: 'channels.get',
    summary: 'Read whether a channel is connected, since when, and if not, why',
    roles,
    result: 'ChannelState',
    handle: ({ id: name }) => channels.get(name),
  });

  routes.add({
    route: 'POST /v1/links',
    operation: 'links.create',
    summary: 'Make a page on which one person can decide one question or action, with no sign-in',
    roles: ['service'],
    body: createLinkBody,
    result: 'Link',
    statuses: [201],
    handle({ body, caller }) {
      refuseOperators(caller);
      return links.create(body);
    },
  });

  routes.addWebhook({
    route: 'POST /v1/channels/:name/:platform',
    handle: ({ id: platform, body, request: { headers, params } }) =>
      platforms.handle((params as { name: string }).name, platform, { headers, body }),
  });
}
