import { z } from 'zod';
import { withStatus } from '../../domain/calls';
import { identifier, object } from '../../domain/shared/shape';
import { time } from '../schemas/shared';
import { forbidden } from '../shared/access';
import type { Routes } from '../shared/routes';
import { mintToken, tokenBody } from '../shared/tokens';

export function tokenRoutes(routes: Routes): void {
  const secret = routes.config.auth?.tokenSecret;

  routes.add({
    route: 'POST /v1/tokens',
    operation: 'tokens.create',
    summary: 'Mint a token with which a person can respond in some sessions and rooms',
    roles: ['service'],
    body: tokenBody,
    result: z.object({ token: z.string(), expires_at: time }),
    statuses: [201],
    async handle({ body }) {
      if (!secret) throw forbidden('Tokens are off. Set auth.tokenSecret in the configuration.');
      return withStatus(201, await mintToken(secret, body, await routes.revocations.issueTime(body.subject)));
    },
  });

  routes.add({
    route: 'POST /v1/tokens/revoke',
    operation: 'tokens.revoke',
    summary: 'End every token and link that a subject has been given so far',
    roles: ['service'],
    body: object({ subject: identifier }),
    result: z.object({ subject: z.string(), revoked_at: time }),
    statuses: [200],
    handle: ({ body }) => routes.revocations.revoke(body.subject),
  });
}
