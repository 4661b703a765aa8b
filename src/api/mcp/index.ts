import type { FastifyInstance } from 'fastify';
import { headerText, mcpHeaders } from '../../domain/shared/headers';
import { addressIn } from '../../domain/tools/mcp';
import { PROGRAMS } from '../access/roles';
import { hangUpSignal, MAX_BODY_BYTES } from '../http/request';
import type { Routes } from '../http/routes';

/** MCP over streamable HTTP. Nothing is kept between two requests, so any API process can serve any call. */
export function mcpRoutes(app: FastifyInstance, { parley, closing }: Routes): void {
  app.route({
    // The SDK tells a client that tries GET or DELETE that there is no session.
    method: ['POST', 'GET', 'DELETE'],
    url: '/mcp',
    bodyLimit: MAX_BODY_BYTES,
    config: { parleyRoles: PROGRAMS },
    async handler(request, reply) {
      const signal = hangUpSignal(reply);
      const address = addressIn(request.query as object, (name) => headerText(request.headers, name));
      const conversation = { ...address, parley, signal, log: request.log };
      // A connection kept alive would hold up a server that began to close during the call.
      const { socket } = request.raw;
      reply.raw.once('finish', () => closing.aborted && socket.end());

      const { serve } = await import('./server.js');
      const response = await serve(
        conversation,
        new Request('http://localhost/mcp', { method: request.method, headers: mcpHeaders(request.headers), signal }),
        request.body,
      );
      return reply.send(response);
    },
  });
}
