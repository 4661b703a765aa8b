import { contextOf } from '../../client/parley-client';
import { listQuery } from '../../domain/journal/lists';
import { unknownChannel } from '../../client/streams';
import { PlatformRequests } from '../platform-requests';
import { createLinkBody } from '../../domain/connectors/resources';
import { notFound } from '../../domain/shared/errors';
import { lookUp } from '../../domain/shared/json';
import { createStreamBody, streamCommands as commands } from '../../domain/streams/requests';
import { STREAM_STATUSES } from '../../domain/streams/state';
import { PROGRAMS as roles, refuseOperators } from '../access/roles';
import { CREATED, waitQuery, type Routes } from '../http/routes';

export function streamRoutes(routes: Routes): void {
  const { streams } = routes.parley;
  const isConfigured = (channel: string): boolean => lookUp(routes.config.channels, channel) !== undefined;

  routes.add({
    route: 'POST /v1/streams',
    operation: 'streams.create',
    summary: 'Keep a reply slot alive until its answer comes',
    roles,
    body: createStreamBody,
    result: 'Stream',
    statuses: CREATED,
    handle: ({ body, options }) =>
      isConfigured(body.channel) ? streams.create(body, options) : Promise.reject(unknownChannel()),
  });

  routes.add({
    route: 'GET /v1/streams',
    operation: 'streams.list',
    summary: 'List streams',
    roles,
    query: listQuery(STREAM_STATUSES),
    result: 'StreamsListResult',
    handle: ({ query, options }) => streams.list(query, options),
  });

  routes.add({
    route: 'GET /v1/streams/:id',
    operation: 'streams.get',
    summary: 'Read a stream, or wait for its final status',
    roles,
    query: waitQuery,
    result: 'Stream',
    handle: ({ id, options }) => streams.get(id, options),
  });

  routes.add({
    route: 'POST /v1/streams/:id/progress',
    operation: 'streams.progress',
    summary: 'Show progress in the slot',
    roles,
    body: commands.progress,
    result: 'Stream',
    handle: ({ id, body, options }) => streams.progress(id, body, options),
  });

  routes.add({
    route: 'POST /v1/streams/:id/finish',
    operation: 'streams.finish',
    summary: 'Give the answer; with `wait`, hold the reply until its delivery has settled',
    roles,
    body: commands.finish,
    query: waitQuery,
    result: 'Stream',
    handle: ({ id, body, options }) => streams.finish(id, body, options),
  });

  routes.add({
    route: 'POST /v1/streams/:id/stop',
    operation: 'streams.stop',
    summary: 'End the refreshes, because the caller will reply by itself',
    roles,
    body: commands.stop,
    result: 'Stream',
    handle: ({ id, options }) => streams.stop(id, {}, options),
  });

  channelRoutes(routes, isConfigured);
}

function channelRoutes(routes: Routes, isConfigured: (channel: string) => boolean): void {
  const { channels, links } = routes.parley;
  const platforms = new PlatformRequests(contextOf(routes.parley));

  routes.add({
    route: 'POST /v1/channels/:name/detach',
    operation: 'channels.detach',
    summary: "Say that a channel's connection was lost, so that its open streams' answers go as messages",
    roles,
    body: commands.detach,
    result: 'ChannelsDetachResult',
    handle: ({ id: name }) => (isConfigured(name) ? channels.detach(name) : Promise.reject(notFound('channel'))),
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
