import { listQuery } from '../../domain/journal/lists';
import { clarificationCommands as commands, createClarificationBody } from '../../domain/clarifications/bodies';
import { CLARIFICATION_STATUSES } from '../../domain/clarifications/resource';
import { EVERYONE, PROGRAMS, RESPONDERS } from '../access/roles';
import { CREATED, waitQuery, type Routes } from '../http/routes';

export function clarificationRoutes(routes: Routes): void {
  const { clarifications } = routes.parley;

  routes.add({
    route: 'POST /v1/clarifications',
    operation: 'clarifications.create',
    summary: 'Ask a person',
    roles: PROGRAMS,
    body: createClarificationBody,
    result: 'Clarification',
    statuses: CREATED,
    handle: ({ body, options }) => clarifications.create(body, options),
  });

  routes.add({
    route: 'GET /v1/clarifications',
    operation: 'clarifications.list',
    summary: 'List clarifications',
    roles: EVERYONE,
    query: listQuery(CLARIFICATION_STATUSES),
    result: 'ClarificationsListResult',
    handle: ({ query, options }) => clarifications.list(query, options),
  });

  routes.add({
    route: 'GET /v1/clarifications/:id',
    operation: 'clarifications.get',
    summary: 'Read a clarification, or wait for its outcome',
    roles: EVERYONE,
    query: waitQuery,
    result: 'Clarification',
    handle: ({ id, options }) => clarifications.get(id, options),
  });

  routes.add({
    route: 'POST /v1/clarifications/:id/answer',
    operation: 'clarifications.answer',
    summary: 'Answer every question; with `wait`, hold the reply until delivery has settled',
    roles: RESPONDERS,
    body: commands.answer,
    query: waitQuery,
    result: 'Clarification',
    handle: ({ id, body, options }) => clarifications.answer(id, body, options),
  });

  routes.add({
    route: 'POST /v1/clarifications/:id/decline',
    operation: 'clarifications.decline',
    summary: 'Say that the person will not answer',
    roles: RESPONDERS,
    body: commands.decline,
    query: waitQuery,
    result: 'Clarification',
    handle: ({ id, body, options }) => clarifications.decline(id, body, options),
  });

  routes.add({
    route: 'POST /v1/clarifications/:id/cancel',
    operation: 'clarifications.cancel',
    summary: 'Say that the agent has moved on',
    roles: PROGRAMS,
    body: commands.cancel,
    result: 'Clarification',
    handle: ({ id, body, options }) => clarifications.cancel(id, body, options),
  });

  routes.add({
    route: 'POST /v1/clarifications/:id/delivery',
    operation: 'clarifications.delivery',
    summary: 'Take a response for the agent, or report on its delivery',
    roles: PROGRAMS,
    body: commands.delivery,
    result: 'Clarification',
    handle: ({ id, body, options }) => clarifications.delivery(id, body, options),
  });
}
