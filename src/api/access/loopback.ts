import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { isLoopback } from '../../config/shared';
import { forbidden } from '../../domain/shared/errors';
import { CLIENT_ADDRESS_HEADER } from '../../domain/shared/headers';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Another service calls the route, from anywhere, and its handler checks that service's signature. */
    checksOwnSignature?: boolean;
  }
}

/** Every client that a proxy says it forwarded the request for, without quotes or ports. */
export function forwardedClients(headers: IncomingHttpHeaders): string[] {
  const listed = Object.entries(headers).flatMap(([name, value = '']) => {
    const parts = String(value).split(/[,;]/);
    if (name === 'forwarded') return parts.flatMap((part) => /^\s*for\s*=(.*)/i.exec(part)?.[1] ?? []);
    return CLIENT_ADDRESS_HEADER.test(name) ? parts : [];
  });
  return listed
    .map((client) => client.replaceAll('"', '').trim())
    .map((client) => (isIP(client) ? client : client.replace(/:\w+$/, '')))
    .filter((client) => client !== '');
}

/** nginx has long forwarded as HTTP/1.0 by default, with a `Host` of its own and no word of the client. */
function isFromThisMachine({ headers, raw, socket: { remoteAddress = 'localhost' } }: FastifyRequest): boolean {
  return raw.httpVersion !== '1.0' && [remoteAddress, ...forwardedClients(headers)].every(isLoopback);
}

/**
 * With no credentials to check, only this machine may call. Checking `Host` stops DNS rebinding, checking `Origin`
 * stops another site's page from posting here, and the forwarding headers reveal a stranger behind a local proxy.
 */
export function serveThisMachineOnly(app: FastifyInstance, allowedOrigins: readonly string[]): void {
  app.addHook('onRequest', async (request) => {
    const { headers, routeOptions } = request;
    if (routeOptions.config.checksOwnSignature) return;
    const { host = '', origin } = headers;
    const self = URL.parse(`http://${host}`);
    const ownOrigin = origin === undefined || URL.parse(origin)?.host === self?.host || allowedOrigins.includes(origin);
    if (!ownOrigin || !isLoopback(self?.hostname ?? '') || !isFromThisMachine(request)) {
      throw forbidden(
        'With no `auth` in its configuration, Parley serves only this machine and its own pages, over HTTP/1.1 or later.',
      );
    }
  });
}

/** For an API with a secret that could be guessed. Neither a host's server nor a proxy says at start whom it will serve. */
export function refuseOtherMachines(app: FastifyInstance): void {
  app.addHook('onRequest', async (request) => {
    if (isFromThisMachine(request)) return;
    throw forbidden('Parley serves only this machine until its `auth` is corrected. Its log says how.');
  });
}
