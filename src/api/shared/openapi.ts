import { STATUS_CODES } from 'node:http';
import type { JsonObject } from '../../domain/shared/json';
import { NamedSchemas } from '../schemas/names';
import { problemSchema } from '../schemas/shared';
import { fieldsOf } from './request';
import type { RouteSpec } from './routes';

const DESCRIPTION =
  'Durable questions, confirmed actions, chat rooms, reply streams and sub-agent runs. ' +
  'Times are RFC 3339 in UTC and durations are seconds. Expect new statuses, event types and fields.';

const MEANING: Record<number, string> = { 202: 'Stored safely, but no worker has judged it yet' };

const PROBLEM =
  'An RFC 9457 problem. A 4xx changed nothing. After a 5xx the request may have arrived: ' +
  'send it again under the same Idempotency-Key.';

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

function requestBodyOf(operation: string, schema: JsonObject, schemas: NamedSchemas): object {
  return {
    required: ((schema.required ?? []) as string[]).length > 0,
    content: { 'application/json': { schema: schemas.body(operation, schema) } },
  };
}

function operationOf(spec: RouteSpec, schemas: NamedSchemas): object {
  const { route, operation, summary, roles, body, result, sse, produces } = spec;
  const textTypes = produces ?? (sse ? ['text/event-stream'] : []);
  const content = {
    ...(!produces && { 'application/json': { schema: schemas.result(operation, result) } }),
    ...Object.fromEntries(textTypes.map((type) => [type, { schema: { type: 'string' } }])),
  };
  const statuses = spec.statuses ?? (route.startsWith('GET') ? [200] : [200, 202]);
  return {
    operationId: operation,
    summary,
    description: `Open to: ${roles.join(', ')}.`,
    tags: operation.split('.', 1),
    parameters: parametersOf(spec),
    ...(body && { requestBody: requestBodyOf(operation, body.schema(), schemas) }),
    responses: {
      ...Object.fromEntries(
        statuses.map((status) => [status, { description: MEANING[status] ?? STATUS_CODES[status], content }]),
      ),
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function openApiDocument(specs: RouteSpec[], prefix: string): object {
  const schemas = new NamedSchemas();
  const paths: Record<string, Record<string, object>> = {};
  for (const spec of specs) {
    const [method = '', url = ''] = spec.route.split(' ');
    (paths[url.replace(/:(\w+)/g, '{$1}')] ??= {})[method.toLowerCase()] = operationOf(spec, schemas);
  }
  const problem = { 'application/problem+json': { schema: schemas.result('problem', problemSchema) } };
  return {
    openapi: '3.1.0',
    info: { title: 'Parley', version: '1', description: DESCRIPTION },
    servers: [{ url: prefix || '/' }],
    security: [{ bearer: [] }],
    paths,
    components: {
      schemas: schemas.components,
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: {
        Problem: { description: PROBLEM, content: problem },
      },
    },
  };
}
