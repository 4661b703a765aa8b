import { STATUS_CODES } from 'node:http';
import type { JsonObject } from '../../domain/shared/json';
import replySchemas from '../schemas.json';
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

const jsonOf = (name: string, type = 'application/json'): object => ({
  [type]: { schema: { $ref: `#/components/schemas/${name}` } },
});

/** Each schema has a name, so that a generated client has one type for each. `actions.create` gives `ActionsCreateBody`. */
const bodyName = (operation: string): string =>
  `${operation.replace(/(?:^|\W)(\w)/g, (_, first: string) => first.toUpperCase())}Body`;

function requestBodyOf(operation: string, schema: JsonObject): object {
  return { required: ((schema.required ?? []) as string[]).length > 0, content: jsonOf(bodyName(operation)) };
}

function operationOf(spec: RouteSpec): object {
  const { route, operation, summary, roles, body, result, sse, produces } = spec;
  const textTypes = produces ?? (sse ? ['text/event-stream'] : []);
  const content = {
    ...(result && jsonOf(result)),
    ...Object.fromEntries(textTypes.map((type) => [type, { schema: { type: 'string' } }])),
  };
  const statuses = spec.statuses ?? (route.startsWith('GET') ? [200] : [200, 202]);
  return {
    operationId: operation,
    summary,
    description: `Open to: ${roles.join(', ')}.`,
    tags: operation.split('.', 1),
    parameters: parametersOf(spec),
    ...(body && { requestBody: requestBodyOf(operation, body.schema()) }),
    responses: {
      ...Object.fromEntries(
        statuses.map((status) => [status, { description: MEANING[status] ?? STATUS_CODES[status], content }]),
      ),
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function openApiDocument(specs: RouteSpec[], prefix: string): object {
  const schemas: Record<string, object> = { ...replySchemas };
  const paths: Record<string, Record<string, object>> = {};
  for (const spec of specs) {
    const [method = '', url = ''] = spec.route.split(' ');
    (paths[url.replace(/:(\w+)/g, '{$1}')] ??= {})[method.toLowerCase()] = operationOf(spec);
    if (spec.body) schemas[bodyName(spec.operation)] = spec.body.schema();
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Parley', version: '1', description: DESCRIPTION },
    servers: [{ url: prefix || '/' }],
    security: [{ bearer: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: {
        Problem: { description: PROBLEM, content: jsonOf('Problem', 'application/problem+json') },
      },
    },
  };
}
