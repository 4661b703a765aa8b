import { STATUS_CODES } from 'node:http';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { badRequest, forbidden, ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type { Problem } from '../replies';
import { shownTo } from '../access/roles';

const RETRY_AFTER_S = 1;

/** The refusal to send for `error`. Undefined if the fault is the server's, and not the caller's. */
function refusalFor(error: unknown): ParleyError | undefined {
  if (error instanceof ParleyError) return error;
  const status = isRecord(error) && typeof error.statusCode === 'number' ? error.statusCode : 500;
  if (status === 413) return new ParleyError({ code: 'too_large', message: 'The body must be at most 1 MiB.' });
  if (status === 404 || status === 414) return noSuchRoute();
  // A host's own hooks run on a mounted API too, and may refuse in their own way.
  if (status === 401) return new ParleyError({ code: 'unauthenticated', message: 'Sign in first.' });
  if (status === 403) return forbidden('This caller may not do that.');
  if (status === 429) return new ParleyError({ code: 'rate_limited', message: 'Too many requests. Slow down.' });
  return status >= 400 && status < 500 ? badRequest('', `could not be read: ${causeOf(error)}`) : undefined;
}

function noSuchRoute(url = ''): ParleyError {
  const wayOut = /^[^?]*\/v1\/v1\//.test(url)
    ? "Its path has /v1 twice: give the client Parley's address without /v1."
    : '/docs lists them.';
  return new ParleyError({ code: 'not_found', message: `There is no such route. ${wayOut}` });
}

/** The API's error handler. It sends each error as an RFC 9457 problem, and keeps internal causes for the log. */
export function sendProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const refusal = refusalFor(error);
  const hungUp = reply.raw.destroyed;
  if (!refusal && !hungUp) request.log.error({ err: error }, 'A request failed');
  if (refusal?.cause) request.log.warn({ cause: causeOf(refusal.cause) }, refusal.message);

  const {
    status = 500,
    code = 'internal',
    message = 'Something went wrong. The server log has the cause.',
  } = refusal ?? {};
  if (status === 401) void reply.header('www-authenticate', 'Bearer');
  if ((status === 429 || status === 503) && !reply.hasHeader('retry-after'))
    void reply.header('retry-after', RETRY_AFTER_S);
  void reply
    .code(status)
    .type('application/problem+json')
    .send({
      type: 'about:blank',
      title: STATUS_CODES[status] ?? '',
      status,
      code,
      detail: message,
      errors: refusal?.errors,
      resource: refusal?.resource && (shownTo(request, refusal.resource) as object),
    } satisfies Problem);
}

/** Answers a route that does not exist with 404, before a malformed body could make that a 400. */
export function refuseUnknownRoutes(app: FastifyInstance): void {
  app.addHook('onRequest', async (request) => {
    if (request.is404) throw noSuchRoute(request.url);
  });
  app.setNotFoundHandler((request, reply) => sendProblem(noSuchRoute(request.url), request, reply));
}
