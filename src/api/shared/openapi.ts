import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import type { JsonObject } from '../../domain/shared/json';
import { problemSchema } from '../schemas/shared';
import { fieldsOf } from './request';
import type { RouteSpec } from './routes';

const DESCRIPTION =
  'Durable questions, confirmed actions, chat rooms, reply streams and sub-agent runs. ' +
  'Times are RFC 3339 in UTC and durations are seconds. Expect new statuses, event types and fields.';

const MEANING: Record<number, string> = { 202: 'Stored safely, but no worker has judged it yet' };

function jsonSchema(schema: z.ZodType): object {
  // The input side leaves objects open to the fields that later releases add.
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

function parametersOf({ route, query }: RouteSpec): object[] {
  const required = (query?.schema().required ?? []) as string[];
  const key = { name: 'Idempotency-Key', in: 'header', schema: { type: 'string', minLength: 1, maxLength: 200 } };
  return [
    ...[...route.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(fieldsOf(query)).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
    ...(route.startsWith('GET') ? [] : [key]),
  ];
}

function requestBodyOf(schema: JsonObject): object {
  return { required: (schema.required as string[]).length > 0, content: { 'application/json': { schema } } };
}

function operationOf(spec: RouteSpec): object {
  const { route, operation, summary, roles, body, result, sse } = spec;
  const content = {
    'application/json': { schema: jsonSchema(result) },
    ...(sse && { 'text/event-stream': { schema: { type: 'string' } } }),
  };
  const statuses = spec.statuses ?? (route.startsWith('GET') ? [200] : [200, 202]);
  return {
    operationId: operation,
    summary,
    description: `Open to: ${roles.join(', ')}.`,
    tags: operation.split('.', 1),
    parameters: parametersOf(spec),
    ...(body && { requestBody: requestBodyOf(body.schema()) }),
    responses: {
      ...Object.fromEntries(
        statuses.map((status) => [status, { description: MEANING[status] ?? STATUS_CODES[status], content }]),
      ),
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function openApiDocument(specs: RouteSpec[], prefix: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const spec of specs) {
    const [method = '', url = ''] = spec.route.split(' ');
    (paths[url.replace(/:(\w+)/g, '{$1}')] ??= {})[method.toLowerCase()] = operationOf(spec);
  }
  const problem = { 'application/problem+json': { schema: jsonSchema(problemSchema) } };
  return {
    openapi: '3.1.0',
    info: { title: 'Parley', version: '1', description: DESCRIPTION },
    servers: [{ url: prefix || '/' }],
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: {
        Problem: { description: 'A refusal, as an RFC 9457 problem. It changed nothing.', content: problem },
      },
    },
  };
}
