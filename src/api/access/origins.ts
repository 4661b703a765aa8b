import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyRequest } from 'fastify';
import { forbidden } from '../../domain/shared/errors';

/** True if the browser may have added the credential by itself, as it does with cookies and Basic authentication. */
function hasAmbientCredential({ cookie, authorization }: IncomingHttpHeaders): boolean {
  return /^Bearer /i.test(authorization ?? '') ? false : cookie !== undefined || authorization !== undefined;
}

/** True if a browser sent these headers for a page of another origin, which `allowedOrigins` does not list. */
export function isFromOtherSite(headers: IncomingHttpHeaders, allowedOrigins: readonly string[] = []): boolean {
  const { origin, host, 'sec-fetch-site': site, 'x-forwarded-host': forwardedHost } = headers;
  if (origin !== undefined && allowedOrigins.includes(origin)) return false;
  // As in CORS itself, `*` lets any page call with a credential of its own, but never with the user's cookies.
  if (allowedOrigins.includes('*') && !hasAmbientCredential(headers)) return false;
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  // A browser sends no `Sec-Fetch-Site` over plain HTTP, and a program sends neither header.
  if (origin === undefined) return false;
  if (!URL.canParse(origin)) return true;
  const { protocol, host: originHost } = new URL(origin);
  const ownHosts = [host, ...(forwardedHost ? String(forwardedHost).split(',') : [])];
  return !ownHosts.map((each) => `${protocol}//${each?.trim()}`).some((url) => URL.parse(url)?.host === originHost);
}

export function refuseOtherSites({ headers }: FastifyRequest, allowedOrigins: readonly string[] | undefined): void {
  if (!isFromOtherSite(headers, allowedOrigins)) return;
  throw forbidden(
    "This request came from another site's page. To allow that page, list its origin in auth.corsOrigins.",
  );
}
