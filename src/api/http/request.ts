import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { badRequest, invalid, ParleyError, type Issue } from '../../domain/shared/errors';
import { headerText } from '../../domain/shared/headers';
import { isDeeperThan, isRecord, lookUp, MAX_JSON_DEPTH, type JsonObject } from '../../domain/shared/json';
import { identifier, parse, type Shape } from '../../domain/shared/shape';
import { KIB } from '../../domain/shared/text';
import { roundedNumbersIn } from '../../json';

export const MAX_BODY_BYTES = KIB * KIB;

function textOf(bytes: Buffer, contentType: string): string {
  const byteOrderMark = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8' }[bytes.toString('hex', 0, 2)];
  const charset = byteOrderMark ?? /charset="?([\w-]+)/i.exec(contentType)?.[1] ?? 'utf-8';
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    throw badRequest('', `is not text in ${charset}; send UTF-8`);
  }
}

/** Parses a request's JSON body. Undefined if the body is empty. */
export function readBody(bytes: Buffer, contentType: string): unknown {
  const text = textOf(bytes, contentType);
  if (text.trim() === '') return undefined;
  // A browser lets another site's page post a form or plain text, with the user's cookies and no CORS preflight.
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(contentType)) {
    throw badRequest('', 'needs the header Content-Type: application/json');
  }
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch (error) {
    throw badRequest('', `is not JSON (${(error as SyntaxError).message})`);
  }
  if (isDeeperThan(body, MAX_JSON_DEPTH)) throw badRequest('', `must be at most ${MAX_JSON_DEPTH} levels deep`);
  const rounded = roundedNumbersIn(text);
  if (rounded.length > 0) throw new ParleyError(invalid(rounded));
  return body;
}

export function acceptJson(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer', bodyLimit: MAX_BODY_BYTES }, (request, bytes, done) => {
    try {
      done(null, readBody(bytes as Buffer, request.headers['content-type'] ?? ''));
    } catch (error) {
      done(error as Error);
    }
  });
}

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
    // A webhook settles what it finds by `ref`, so an empty one must not list every action.
    const given = Object.entries(isRecord(query) ? query : {}).filter(
      ([name, value]) =>
        (value !== '' || name === 'ref') && !(name === 'access_token' && routeOptions.config.tokenInQuery),
    );
    return parse(shape, Object.fromEntries(given.map(([name, value]) => [name, valueOf(name, value)])));
  };
}

export function idempotencyKeyOf(request: FastifyRequest): string | undefined {
  const text = headerText(request.headers, 'Idempotency-Key');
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
