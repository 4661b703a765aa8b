import { grantQuery } from '../../domain/actions/grants';
import { createPauseBody } from '../../domain/actions/pauses';
import { RESPONDERS } from '../access/roles';
import { CREATED, type Routes } from '../http/routes';

/** What people have said once for many actions: "none for now", and "yes, for this session". */
export function standingRoutes(routes: Routes): void {
  const { pauses, grants } = routes.parley;

  routes.add({
    route: 'POST /v1/pauses',
    operation: 'pauses.create',
    summary: 'Hold some actions, or all. Once this has answered, no attempt at one begins',
    roles: ['service'],
    body: createPauseBody,
    result: 'Pause',
    statuses: CREATED,
    handle: ({ body, options }) => pauses.create(body, options),
  });

  routes.add({
    route: 'GET /v1/pauses',
    operation: 'pauses.list',
    summary: 'List the pauses in force',
    roles: ['service'],
    result: 'PausesListResult',
    handle: () => pauses.list(),
  });

  routes.add({
    route: 'DELETE /v1/pauses/:id',
    operation: 'pauses.delete',
    summary: 'End a pause, so that the actions which it held go on',
    roles: ['service'],
    result: 'Deleted',
    statuses: [200],
    handle: ({ id }) => pauses.delete(id),
  });

  routes.add({
    route: 'GET /v1/grants',
    operation: 'grants.list',
    summary: 'List the grants in force. A person is given only their own',
    roles: RESPONDERS,
    query: grantQuery,
    result: 'GrantsListResult',
    handle: ({ query, options }) => grants.list(query, options),
  });

  routes.add({
    route: 'DELETE /v1/grants/:id',
    operation: 'grants.delete',
    summary: 'End a grant, so that its giver is asked again',
    roles: RESPONDERS,
    result: 'Deleted',
    statuses: [200],
    handle: ({ id, options }) => grants.delete(id, options),
  });
}
