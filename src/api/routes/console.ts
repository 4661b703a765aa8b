import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import serveFiles from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import type { ParleyConfig } from '../../config';
import { ParleyError } from '../../domain/shared/errors';
import { escapeHtml } from '../../domain/shared/text';

/** The same folder, seen from src/ and from dist/. */
const BUILT = join(__dirname, '../../../dist/console');

/** The page may load its own files and call its own API. No other site may frame a Confirm button. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

function notBuilt(cause: unknown): never {
  const message = 'The console has not been built. Run `npm run build`, or set `console: false`.';
  throw new ParleyError({ code: 'not_found', message }, { cause });
}

/** The page at `/` and its files. They hold no data, so they need no credential. */
export async function consoleRoutes(parent: FastifyInstance, { auth, publicUrl = '.' }: ParleyConfig): Promise<void> {
  // A sign-in must begin on the host to which the provider will send the browser back, since its cookie is that host's.
  const signInUrl = `${publicUrl.replace(/\/+$/, '')}/auth/sign-in`;
  const signIn = auth?.oidc ? `<meta name="sign-in" content="${escapeHtml(signInUrl)}" />` : '';
  await parent.register(async (app) => {
    app.addHook('onRequest', async (_request, reply) => {
      void reply.headers({
        vary: [reply.getHeader('vary') ?? [], 'Accept-Encoding'].flat().join(', '),
        'content-security-policy': POLICY,
        'x-content-type-options': 'nosniff',
        'referrer-policy': 'no-referrer',
      });
    });

    app.get('/', { logLevel: 'warn' }, async ({ url }, reply) => {
      // The page's URLs are relative, so a prefix needs its trailing slash. The redirect is relative too, since a proxy
      // may have changed the path.
      const last = url.split('?', 1)[0]?.split('/').at(-1);
      if (last) return reply.redirect(`./${last}/`);
      const built = await readFile(join(BUILT, 'index.html'), 'utf8').catch(notBuilt);
      const page = built.replace('</head>', (end) => signIn + end);
      return reply.type('text/html; charset=utf-8').header('cache-control', 'no-cache').send(page);
    });

    // Each file's name holds a hash of its content.
    await app.register(serveFiles, {
      root: join(BUILT, 'assets'),
      prefix: '/assets/',
      index: false,
      preCompressed: true,
      immutable: true,
      maxAge: '365d',
      decorateReply: false,
      logLevel: 'warn',
    });
  });
}
