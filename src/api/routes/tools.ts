import { causeOf } from '../../domain/shared/failures';
import { toolCallBody, toolQuery } from '../../tools/definitions';
import { PROGRAMS } from '../access/roles';
import { waitQuery, type Routes } from '../http/routes';

export function toolRoutes(routes: Routes): void {
  const { tools } = routes.parley;

  routes.add({
    route: 'GET /v1/tools',
    operation: 'tools.list',
    summary: 'List the tools that a model may be offered for this customer',
    roles: PROGRAMS,
    query: toolQuery,
    result: 'ToolsListResult',
    handle: ({ query }) => tools.list(query),
  });

  routes.add({
    route: 'POST /v1/tools/:name',
    operation: 'tools.call',
    summary: "Make a model's tool call; with `wait`, hold the reply until its outcome",
    roles: PROGRAMS,
    body: toolCallBody,
    query: waitQuery,
    result: 'ToolsCallResult',
    statuses: [200],
    handle: ({ id: name, body, options, request }) =>
      tools.call(name, body, {
        ...options,
        onError: ({ cause, message }) => cause && request.log.warn({ cause: causeOf(cause) }, message),
      }),
  });
}
