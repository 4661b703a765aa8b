import type { FastifyInstance, FastifyRequest } from 'fastify';
import { identifier, object, optional } from '../../domain/shared/shape';
import { PROGRAMS } from '../shared/access';
import { MAX_BODY_BYTES } from '../shared/body';
import { badRequest } from '../shared/problems';
import { hangUpSignal, queryReader } from '../shared/request';
import type { Routes } from '../shared/routes';

const readQuery = queryReader(
  object({ session_id: identifier, customer_id: optional(identifier), customer_type: optional(identifier) }),
);

/** The SDK is shown the protocol's own headers, and no credential. */
function protocolHeaders({ headers }: FastifyRequest): [string, string][] {
  return Object.entries(headers)
    .filter(([name]) => /^(accept$|content-type$|mcp-)/.test(name))
    .map(([name, value]) => [name, String(value)]);
}

/** MCP over streamable HTTP. Nothing is kept between two requests, so any API process can serve any call. */
export function mcpRoutes(app: FastifyInstance, { parley, config, closing }: Routes): void {
  app.route({
    // The SDK tells a client that tries GET or DELETE that there is no session.
    method: ['POST', 'GET', 'DELETE'],
    url: '/mcp',
    bodyLimit: MAX_BODY_BYTES,
    config: { parleyRoles: PROGRAMS },
    async handler(request, reply) {
      const { session_id: sessionId, customer_id: id, customer_type: type } = readQuery(request);
      if (id === undefined && type !== undefined) throw badRequest('customer_id', 'is required with customer_type');
      const customer = id === undefined ? undefined : { id, type };
      const signal = hangUpSignal(reply);
      // A connection kept alive would hold up a server that began to close during the call.
      const { socket } = request.raw;
      reply.raw.once('finish', () => closing.aborted && socket.end());

      const { serve } = await import('./server.js');
      const response = await serve(
        { parley, config, sessionId, customer, closing, signal, log: request.log },
        new Request('http://localhost/mcp', { method: request.method, headers: protocolHeaders(request), signal }),
        request.body,
      );
      return reply.send(response);
    },
  });
}
