import { isIPv4 } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { forbidden } from './access';

/** Takes a host name or an address, with or without the brackets of a URL. */
export function isLoopback(host: string): boolean {
  const name = host
    .toLowerCase()
    .replace(/^\[|\]$/g, '')
    .replace(/^::ffff:/, '');
  return name === 'localhost' || name === '::1' || (isIPv4(name) && name.startsWith('127.'));
}

function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/**
 * With no credentials to check, only this machine may call. `Host` stops a page that rebinds its own name to loopback,
 * and `Origin` one that simply posts here.
 */
export function serveThisMachineOnly(app: FastifyInstance, allowedOrigins: readonly string[]): void {
  app.addHook('onRequest', async ({ headers: { host = '', origin }, socket: { remoteAddress = 'localhost' } }) => {
    const self = urlOf(`http://${host}`);
    const ownOrigin = origin === undefined || urlOf(origin)?.host === self?.host || allowedOrigins.includes(origin);
    if (!isLoopback(remoteAddress) || !isLoopback(self?.hostname ?? '') || !ownOrigin) {
      throw forbidden('With no `auth` in its configuration, Parley serves only this machine and its own pages.');
    }
  });
}
