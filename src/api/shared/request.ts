import type { FastifyReply, FastifyRequest } from 'fastify';
import { invalid, ParleyError, type Issue } from '../../domain/shared/errors';
import { isRecord, lookUp, type JsonObject } from '../../domain/shared/json';
import { identifier, parse, type Shape } from '../../domain/shared/shape';

const MAX_WAIT_S = 60;

/** The `wait` parameter. */
export const waitSeconds: Shape<number> = {
  schema: () => ({ type: 'number', minimum: 0, maximum: MAX_WAIT_S, description: 'Seconds to wait for an outcome' }),
  read(value, path, issues) {
    if (typeof value === 'number' && value >= 0 && value <= MAX_WAIT_S) return value;
    issues.push({ path, message: `must be a number of seconds from 0 to ${MAX_WAIT_S}` });
    return 0;
  },
};

export function fieldsOf(shape: Shape<unknown> | undefined): Record<string, JsonObject> {
  return (shape?.schema().properties ?? {}) as Record<string, JsonObject>;
}

/** Makes the reader of a query string, in which everything is text and an empty value counts as left out. */
export function queryReader<Query>(shape: Shape<Query>): (request: FastifyRequest) => Query {
  const fields = fieldsOf(shape);
  const valueOf = (name: string, value: unknown): unknown => {
    const type = lookUp(fields, name)?.type;
    if (type === 'boolean' && (value === 'true' || value === 'false')) return value === 'true';
    const numeric =
      (type === 'number' || type === 'integer') && typeof value === 'string' && /^-?\d*\.?\d+$/.test(value);
    return numeric ? Number(value) : value;
  };
  return ({ query, routeOptions }) => {
    const given = Object.entries(isRecord(query) ? query : {}).filter(
      ([name, value]) => value !== '' && !(name === 'access_token' && routeOptions.config.tokenInQuery),
    );
    return parse(shape, Object.fromEntries(given.map(([name, value]) => [name, valueOf(name, value)])));
  };
}

/** Node reads a header's bytes as Latin-1, but text in another script arrives as UTF-8. */
export function headerText({ headers }: FastifyRequest, name: string): string | undefined {
  const header = headers[name.toLowerCase()];
  if (typeof header !== 'string') return undefined;
  const utf8 = Buffer.from(header, 'latin1').toString();
  return utf8.includes('\uFFFD') ? header : utf8;
}

export function idempotencyKeyOf(request: FastifyRequest): string | undefined {
  const text = headerText(request, 'Idempotency-Key');
  if (text === undefined) return undefined;
  const key = /^".*"$/s.test(text) ? text.slice(1, -1).replace(/\\(["\\])/g, '$1') : text;
  const issues: Issue[] = [];
  identifier.read(key, 'Idempotency-Key', issues);
  if (issues.length > 0) throw new ParleyError(invalid(issues));
  return key;
}

/** Aborts if the caller hangs up before it has its reply. */
export function hangUpSignal(reply: FastifyReply): AbortSignal {
  const aborter = new AbortController();
  reply.raw.once('close', () => reply.raw.writableFinished || aborter.abort());
  if (reply.raw.destroyed) aborter.abort();
  return aborter.signal;
}
