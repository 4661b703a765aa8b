import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { escapeHtml } from '../../domain/shared/text';
import { refuseOtherSites } from '../access/origins';
import { STYLE } from '../links/style';
import type { Logins } from './logins';
import { SignInError } from './provider';

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};
/** A host's request log would hold the URL, and so the code. */
const UNLOGGED = { logLevel: 'warn' } as const;
/** A longer one would not fit in a cookie. */
const MAX_PAGE_LENGTH = 1500;

function queryOf({ url }: FastifyRequest): URLSearchParams {
  return new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
}

/** The console's pages differ only in their fragment. So no more is kept, and nothing can lead to another site. */
function pageIn(wanted: string | null): string {
  const fragment = URL.parse(wanted ?? '', 'http://localhost')?.hash ?? '';
  // The console would take a token there for its credential, in place of the login.
  const isUsable =
    JSON.stringify(fragment).length <= MAX_PAGE_LENGTH && !new URLSearchParams(fragment.slice(1)).has('token');
  return isUsable ? fragment : '';
}

function refuse(reply: FastifyReply, error: unknown, page: string): FastifyReply {
  if (!(error instanceof SignInError || error instanceof ParleyError)) throw error;
  reply.log.warn({ cause: causeOf(error) }, 'A sign-in failed');
  const html = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign-in failed · Parley</title><style>${STYLE}
main{max-width:24rem}a{padding:.625rem;border-radius:.5rem;color:var(--accent);font-weight:600;text-align:center}a.primary{text-decoration:none}</style>
<main><h1>Sign-in failed</h1><p class="note bad" role="alert">${escapeHtml(error.message)}</p>
<a class="primary" href="sign-in?return_to=${escapeHtml(encodeURIComponent(page))}">Try again</a>
<a href="../${escapeHtml(page)}">Back to Parley</a></main></html>`;
  return reply.code(error.status).type('text/html; charset=utf-8').send(html);
}

/** The routes that a browser signs in and out by. Their links are relative, since a proxy may have changed the path. */
export function signInRoutes(app: FastifyInstance, logins: Logins, corsOrigins: readonly string[]): void {
  app.addHook('onRequest', async (_request, reply) => void reply.headers(HEADERS));

  app.get('/auth/sign-in', UNLOGGED, async (request, reply) => {
    const page = pageIn(queryOf(request).get('return_to'));
    return logins.begin(reply, page).then(
      (url) => reply.redirect(url, 303),
      (error: unknown) => refuse(reply, error, page),
    );
  });

  app.get('/auth/callback', UNLOGGED, async (request, reply) => {
    const query = queryOf(request);
    let page = '';
    try {
      const attempt = await logins.takeAttempt(reply, query.get('state') ?? '');
      page = attempt.page;
      await logins.finish(reply, attempt, query);
    } catch (error) {
      return refuse(reply, error, page);
    }
    return reply.redirect(`../${page}`, 303);
  });

  app.post('/auth/sign-out', async (request, reply) => {
    refuseOtherSites(request, corsOrigins);
    await logins.signOut(reply);
    return reply.code(204).send();
  });
}
