import { withStatus } from '../../domain/calls';
import { contextOf } from '../../client/parley-client';
import { namesOf } from '../../config/sight';
import { forbidden } from '../../domain/shared/errors';
import { identifier, object } from '../../domain/shared/shape';
import { EVERYONE, refuseOperators } from '../access/roles';
import type { Routes } from '../http/routes';
import { mintToken, tokenBody } from '../access/tokens';

export function tokenRoutes(routes: Routes): void {
  const secret = routes.config.auth?.tokenSecret;

  routes.add({
    route: 'POST /v1/tokens',
    operation: 'tokens.create',
    summary: 'Mint a token with which a person can respond in some sessions and rooms',
    roles: ['service'],
    body: tokenBody,
    result: 'TokensCreateResult',
    statuses: [201],
    async handle({ body, caller }) {
      refuseOperators(caller);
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
    result: 'TokensRevokeResult',
    statuses: [200],
    handle: ({ body }) => routes.revocations.revoke(body.subject),
  });
}

export function meRoutes(routes: Routes): void {
  const { console: page } = routes.config;
  const temporalUiUrl = typeof page === 'object' ? page.temporalUiUrl : undefined;

  /** A page must be able to open while a group is failing, so that group is left out here. */
  function namesFor({
    subject,
    sessionIds = [],
  }: {
    subject: string;
    sessionIds?: readonly string[];
  }): Promise<string[]> {
    const ask = (matters: boolean): Promise<string[]> =>
      namesOf(contextOf(routes.parley), { subject, sessionIds }, { matters: async () => matters });
    return ask(true).catch(() => ask(false));
  }

  routes.add({
    route: 'GET /v1/me',
    operation: 'me.get',
    summary: 'Learn who the credential stands for',
    roles: EVERYONE,
    result: 'MeGetResult',
    async handle({ caller }) {
      const namespace = encodeURIComponent(routes.temporal.options.namespace);
      const operates = caller.role === 'service' && temporalUiUrl !== undefined;
      return {
        role: caller.role,
        subject: caller.subject ?? null,
        names: caller.role === 'person' ? await namesFor(caller) : null,
        session_ids: caller.role === 'person' ? [...(caller.sessionIds ?? [])] : null,
        room_ids: caller.role === 'person' ? [...(caller.roomIds ?? [])] : null,
        workflows_url: operates ? `${temporalUiUrl.replace(/\/+$/, '')}/namespaces/${namespace}/workflows` : null,
      };
    },
  });
}
