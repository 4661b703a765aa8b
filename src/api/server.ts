import fastify, { type FastifyBaseLogger, type FastifyInstance } from 'fastify';
import { parleyApi, type ParleyApiOptions } from './plugin';
import { closeUnusedConnections } from './http/connections';
import { refuseUnknownRoutes, sendProblem } from './http/problems';

export interface ServerOptions extends ParleyApiOptions {
  /** Default: none. */
  logger?: FastifyBaseLogger;
}

/** An id of 200 characters, each up to 12 when escaped in a URL. */
const MAX_PARAM_LENGTH = 2400;

/** The API as a server of its own, ready to `listen`. */
export function createServer({ logger, ...options }: ServerOptions): FastifyInstance {
  const app = fastify({
    // A query string may hold a token.
    loggerInstance: logger?.child({}, { serializers: { req: describeRequest } }),
    routerOptions: { maxParamLength: MAX_PARAM_LENGTH },
    frameworkErrors: sendProblem,
    // Fastify's own refusal while closing is no problem document, and what has arrived can still be served.
    return503OnClosing: false,
  });
  app.setErrorHandler(sendProblem);
  refuseUnknownRoutes(app);
  closeUnusedConnections(app);
  void app.register(parleyApi, options);
  return app;
}

function describeRequest({ method, url }: { method: string; url: string }): object {
  return { method, path: url.split('?', 1)[0] };
}
