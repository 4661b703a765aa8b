import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

export const AUDIENCE = 'https://parley.example.test';
const CLIENT = { clientId: 'parley', clientSecret: 'a client secret of over thirty-two characters' };

function newKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid: randomUUID() };
}

/** An account's id says what it is: `ops-…` is in the operators' group, and `unverified-…` has not proved its address. */
function claimsOf(sub) {
  const groups = { ops: ['support-ops'], text: 'not-support-ops' }[sub.split('-')[0]] ?? ['staff'];
  return { sub, email: `${sub}@example.test`, email_verified: !sub.startsWith('unverified'), groups };
}

/** A real OpenID provider on loopback. It signs in whoever the cookie `who` names, and refuses a browser with none. */
export async function startProvider() {
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;
  let provider, handle, redirects;

  async function serve(request, response) {
    if (self.down) return response.destroy();
    const replaced = self.replies[request.url];
    if (replaced) return response.setHeader('content-type', 'application/json').end(JSON.stringify(replaced));
    if (!request.url.startsWith('/interaction/')) return handle(request, response);
    const accountId = /\bwho=([^;]+)/.exec(request.headers.cookie)?.[1];
    if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  const self = {
    options: { issuer, ...CLIENT },
    down: false,
    /** JSON to give in place of the provider's own, by path. */
    replies: {},
    idTokenS: 3600,

    /** Starts the provider, or starts it again with a new key in place of the last. */
    open(callbacks = redirects) {
      redirects = [...callbacks];
      provider = new Provider(issuer, {
        clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: redirects }],
        jwks: { keys: [newKey()] },
        cookies: { keys: ['for the tests'] },
        claims: { openid: ['sub'], email: ['email', 'email_verified'], groups: ['groups'] },
        features: { devInteractions: { enabled: false } },
        pkce: { required: () => true },
        ttl: { IdToken: () => self.idTokenS, AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
        findAccount: (_ctx, accountId) => ({ accountId, claims: () => claimsOf(accountId) }),
        extraTokenClaims: (_ctx, { accountId }) => claimsOf(accountId),
      });
      handle = provider.callback();
    },

    async accessToken(accountId, audience = AUDIENCE) {
      const token = new provider.AccessToken({ accountId, client: await provider.Client.find(CLIENT.clientId) });
      token.resourceServer = new provider.ResourceServer(audience, { audience, scope: '', accessTokenFormat: 'jwt' });
      return token.save();
    },

    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return self;
}
