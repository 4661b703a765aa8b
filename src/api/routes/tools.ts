import { z } from 'zod';
import { causeOf } from '../../domain/shared/failures';
import { toolCallBody, toolQuery } from '../../tools/bodies';
import { PROGRAMS } from '../shared/access';
import { waitQuery, type Routes } from '../shared/routes';

const toolSchema = z.object({
  name: z.string(),
  description: z.string(),
  input_schema: z.record(z.string(), z.unknown()),
});

const toolResultSchema = z.looseObject({
  status: z.string().describe('`pending`, `error`, or the outcome of the question or action'),
  id: z.string().optional(),
  instruction: z.string().describe('What the status means for the model, and what it should do next'),
  recovered: z.boolean().optional().describe('This is the result of a call from before a restart'),
  repeated: z.boolean().optional().describe('This run has had this result already, and the call started nothing'),
});

export function toolRoutes(routes: Routes): void {
  const { tools } = routes.parley;

  routes.add({
    route: 'GET /v1/tools',
    operation: 'tools.list',
    summary: 'List the tools that a model may be offered for this customer',
    roles: PROGRAMS,
    query: toolQuery,
    result: z.object({ items: z.array(toolSchema) }),
    handle: ({ query }) => tools.list(query),
  });

  routes.add({
    route: 'POST /v1/tools/:name',
    operation: 'tools.call',
    summary: "Make a model's tool call; with `wait`, hold the reply until its outcome",
    roles: PROGRAMS,
    body: toolCallBody,
    query: waitQuery,
    result: toolResultSchema,
    statuses: [200],
    handle: ({ id: name, body, options, request }) =>
      tools.call(name, body, {
        ...options,
        onError: ({ cause, message }) => cause && request.log.warn({ cause: causeOf(cause) }, message),
      }),
  });
}
