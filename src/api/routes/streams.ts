import { listQuery } from '../../domain/journal/lists';
import { unknownChannel } from '../../client/streams';
import { lookUp } from '../../domain/shared/json';
import { createStreamBody, streamCommands as commands } from '../../domain/streams/requests';
import { STREAM_STATUSES } from '../../domain/streams/state';
import { PROGRAMS as roles } from '../access/roles';
import { CREATED, waitQuery, type Routes } from '../http/routes';

export function streamRoutes(routes: Routes): void {
  const { streams } = routes.parley;

  routes.add({
    route: 'POST /v1/streams',
    operation: 'streams.create',
    summary: 'Keep a reply slot alive until its answer comes',
    roles,
    body: createStreamBody,
    result: 'Stream',
    statuses: CREATED,
    handle: ({ body, options }) =>
      lookUp(routes.config.channels, body.channel) ? streams.create(body, options) : Promise.reject(unknownChannel()),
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
}
