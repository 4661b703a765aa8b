import { z } from 'zod';
import { clarificationCommands } from '../../domain/clarifications/bodies';
import { PROGRAMS } from '../shared/access';
import type { Routes } from '../shared/routes';

export function sessionRoutes(routes: Routes): void {
  routes.add({
    route: 'POST /v1/sessions/:id/cancel',
    operation: 'sessions.cancel',
    summary: "Cancel a session's pending clarifications and unconfirmed actions",
    roles: PROGRAMS,
    body: clarificationCommands.cancel,
    result: z.object({ cancelled: z.array(z.string()) }),
    handle: ({ id, body, options }) => routes.parley.sessions.cancel(id, body, options),
  });
}
