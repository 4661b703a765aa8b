import type { FastifyInstance, FastifyRequest } from 'fastify';
import { identifier, object, optional, parse } from '../../domain/shared/shape';
import { PROGRAMS } from '../access/roles';
import { hangUpSignal, headerText, MAX_BODY_BYTES, queryReader, waitSeconds } from '../http/request';
import { badRequest } from '../http/problems';
import type { Routes } from '../http/routes';
import type { Conversation } from './server';

/** Each of these may come in the URL's query or, since some clients drop the query, in a header. */
const HEADERS = {
  session_id: 'Parley-Session-Id',
  customer_id: 'Parley-Customer-Id',
  customer_type: 'Parley-Customer-Type',
  turn_id: 'Parley-Turn-Id',
} as const;

const readQuery = queryReader(
  object({
    session_id: optional(identifier),
    customer_id: optional(identifier),
    customer_type: optional(identifier),
    turn_id: optional(identifier),
    wait: optional(waitSeconds),
  }),
);

function readHeader(request: FastifyRequest, name: string): string | undefined {
  const value = headerText(request, name);
  return value ? parse(object({ [name]: identifier }), { [name]: value })[name] : undefined;
}

function readConversation(request: FastifyRequest): Pick<Conversation, 'sessionId' | 'customer' | 'turnId' | 'waitS'> {
  const query = readQuery(request);
  const read = (field: keyof typeof HEADERS): string | undefined => {
    const header = readHeader(request, HEADERS[field]);
    const value = query[field] ?? header;
    if (header !== undefined && header !== value) throw badRequest(field, `differs from the header ${HEADERS[field]}`);
    return value;
  };
  const [sessionId, id, type] = [read('session_id'), read('customer_id'), read('customer_type')];
  if (sessionId === undefined) throw badRequest('session_id', `is required, in the URL or as ${HEADERS.session_id}`);
  if (id === undefined && type !== undefined) throw badRequest('customer_id', 'is required with customer_type');
  return {
    sessionId,
    customer: id === undefined ? undefined : { id, type },
    turnId: read('turn_id'),
    waitS: query.wait,
  };
}

/** The SDK is shown the protocol's own headers, and no credential. */
function protocolHeaders({ headers }: FastifyRequest): [string, string][] {
  return Object.entries(headers)
    .filter(([name]) => /^(accept$|content-type$|mcp-)/.test(name))
    .map(([name, value]) => [name, String(value)]);
}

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
      const conversation = { ...readConversation(request), tools: parley.tools, signal, log: request.log };
      // A connection kept alive would hold up a server that began to close during the call.
      const { socket } = request.raw;
      reply.raw.once('finish', () => closing.aborted && socket.end());

      const { serve } = await import('./server.js');
      const response = await serve(
        conversation,
        new Request('http://localhost/mcp', { method: request.method, headers: protocolHeaders(request), signal }),
        request.body,
      );
      return reply.send(response);
    },
  });
}
