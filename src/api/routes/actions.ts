import { limitsQuery } from '../../domain/actions/limits';
import { actionListQuery } from '../../domain/actions/lists';
import { actionCommands as commands, intentBody, proposalBody } from '../../domain/actions/bodies';
import { whyNotAgentsToResolve } from '../../domain/actions/runner';
import { typedReplyBody } from '../../domain/approvals/typed-reply';
import { clarificationCommands } from '../../domain/clarifications/bodies';
import { forbidden } from '../../domain/shared/errors';
import { identifier, object, oneOf, optional } from '../../domain/shared/shape';
import { EVERYONE, PROGRAMS, RESPONDERS } from '../access/roles';
import { waitSeconds } from '../http/request';
import { CREATED, waitQuery, type Routes } from '../http/routes';

export function actionRoutes(routes: Routes): void {
  const { actions } = routes.parley;

  routes.add({
    route: 'GET /v1/action-types',
    operation: 'actions.types',
    summary: 'List the actions that can be proposed',
    roles: PROGRAMS,
    query: object({ customer_type: optional(identifier) }),
    result: 'ActionsTypesResult',
    handle: ({ query }) => actions.types(query),
  });

  routes.add({
    route: 'POST /v1/intents',
    operation: 'actions.intents',
    summary: 'Find the actions that a text plainly asks for',
    roles: PROGRAMS,
    body: intentBody,
    result: 'ActionsIntentsResult',
    statuses: [200],
    handle: ({ body }) => actions.intents(body),
  });

  routes.add({
    route: 'POST /v1/actions',
    operation: 'actions.create',
    summary: 'Propose an action',
    roles: PROGRAMS,
    body: proposalBody,
    result: 'Action',
    statuses: [...CREATED, 202],
    handle: ({ body, options }) => actions.create(body, options),
  });

  routes.add({
    route: 'GET /v1/actions',
    operation: 'actions.list',
    summary: 'List actions',
    roles: EVERYONE,
    query: actionListQuery,
    result: 'ActionsListResult',
    handle: ({ query, options }) => actions.list(query, options),
  });

  routes.add({
    route: 'GET /v1/actions/:id',
    operation: 'actions.get',
    summary: 'Read an action, or wait for its outcome',
    roles: EVERYONE,
    query: object({ wait: optional(waitSeconds), until: optional(oneOf('outcome', 'prepared', 'finished')) }),
    result: 'Action',
    handle: ({ id, query, options }) => actions.get(id, { ...options, until: query.until }),
  });

  routes.add({
    route: 'GET /v1/actions/:id/type',
    operation: 'actions.type',
    summary: "Read an action's description and input schema, for a form that amends it",
    roles: EVERYONE,
    result: 'ActionsTypeResult',
    handle: ({ id, options }) => actions.type(id, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/confirm',
    operation: 'actions.confirm',
    summary: 'Confirm an action; with `wait`, hold the reply until its outcome',
    roles: RESPONDERS,
    body: commands.confirm,
    query: waitQuery,
    result: 'Action',
    handle: ({ id, body, options }) => actions.confirm(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/decline',
    operation: 'actions.decline',
    summary: 'Decline an action',
    roles: RESPONDERS,
    body: commands.decline,
    query: waitQuery,
    result: 'Action',
    handle: ({ id, body, options }) => actions.decline(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/reply',
    operation: 'actions.reply',
    summary: "Confirm or decline in a person's own words",
    roles: RESPONDERS,
    body: commands.reply,
    query: waitQuery,
    result: 'ActionsReplyResult',
    handle: ({ id, body, options }) => actions.reply(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/amend',
    operation: 'actions.amend',
    summary: 'Change the arguments of an action that awaits confirmation',
    roles: RESPONDERS,
    body: commands.amend,
    query: waitQuery,
    result: 'Action',
    handle: ({ id, body, options }) => actions.amend(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/cancel',
    operation: 'actions.cancel',
    summary: 'Withdraw a proposal, or give up on a retryable failure',
    roles: PROGRAMS,
    body: commands.cancel,
    result: 'Action',
    handle: ({ id, body, options }) => actions.cancel(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/begin',
    operation: 'actions.begin',
    summary: 'Take or renew the right to run an action that its caller executes. Only a 200 is permission',
    roles: PROGRAMS,
    body: commands.begin,
    result: 'Action',
    handle: ({ id, body, options }) => actions.begin(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/report',
    operation: 'actions.report',
    summary: 'Say what came of running an action; with `wait=0`, answer as soon as it is stored',
    roles: PROGRAMS,
    body: commands.report,
    query: waitQuery,
    result: 'Action',
    handle: ({ id, body, options }) => actions.report(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/retry',
    operation: 'actions.retry',
    summary: 'Try a retryable failure again, under the same idempotency key',
    roles: ['service'],
    body: commands.retry,
    query: waitQuery,
    result: 'Action',
    handle: ({ id, body, options }) => actions.retry(id, body, options),
  });

  routes.add({
    route: 'POST /v1/actions/:id/resolve',
    operation: 'actions.resolve',
    summary:
      'Say what came of a submitted action, or of an unknown outcome. An `agent` may only if its caller executes the action',
    roles: PROGRAMS,
    body: commands.resolve,
    query: waitQuery,
    result: 'Action',
    async handle({ id, body, options, caller }) {
      const refusal = caller.role === 'agent' && whyNotAgentsToResolve(await actions.get(id), body);
      if (refusal) throw forbidden(refusal);
      return actions.resolve(id, body, options);
    },
  });

  routes.add({
    route: 'GET /v1/limits',
    operation: 'limits.list',
    summary: 'Read how much is used of the shared limits, and of those of a customer or a session',
    roles: ['service'],
    query: limitsQuery,
    result: 'LimitsListResult',
    handle: ({ query }) => routes.parley.limits.list(query),
  });
}

export function sessionRoutes(routes: Routes): void {
  routes.add({
    route: 'POST /v1/sessions/:id/reply',
    operation: 'sessions.reply',
    summary:
      "Give a chat's message to the one question or action that waits for its sender. Needs its id as `Idempotency-Key`, or `received_at`",
    roles: RESPONDERS,
    body: typedReplyBody,
    query: waitQuery,
    result: 'SessionsReplyResult',
    handle: ({ id, body, options }) => routes.parley.sessions.reply(id, body, options),
  });

  routes.add({
    route: 'POST /v1/sessions/:id/cancel',
    operation: 'sessions.cancel',
    summary: "Cancel a session's pending clarifications and unconfirmed actions",
    roles: PROGRAMS,
    body: clarificationCommands.cancel,
    result: 'SessionsCancelResult',
    handle: ({ id, body, options }) => routes.parley.sessions.cancel(id, body, options),
  });
}
