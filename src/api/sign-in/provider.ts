import { setTimeout as pause } from 'node:timers/promises';
import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import type { ClientAuth, Configuration } from 'openid-client';
import type { OidcClaims, OidcConfig } from '../../config/auth';
import { callHost, MAX_HOST_CALL_S } from '../../config/deadline';
import { networkCode } from '../../connectors/shared/errors';
import { isRecord } from '../../domain/shared/json';
import { check, identifier } from '../../domain/shared/shape';

const TIMEOUT_S = 8;
/** A key that the provider has withdrawn is trusted for a minute at most, and its list is read at most once a second. */
const KEYS = { cacheMaxAge: 60_000, cooldownDuration: 1000, timeoutDuration: TIMEOUT_S * 1000 };

/** Why somebody was not let in, in words for them. Its `cause` is for the log. */
export class SignInError extends Error {
  override readonly name = 'SignInError';

  constructor(
    readonly status: 400 | 401 | 403 | 503,
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

/** Whom the provider has vouched for. Times are in milliseconds since the epoch. */
export interface Vouched {
  subject: string;
  isOperator: boolean;
  issuedAt: number;
  expiresAt: number;
}

/** What ties the provider's answer to the browser that asked. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
  redirectUri: string;
}

const AWAY = 'The sign-in provider is not answering. Try again in a moment.';
const OTHER_ISSUER = 'The answer came from another issuer than the one in auth.oidc.issuer.';
const UNKNOWN_KEY = 'The token is not signed with a key that the sign-in provider publishes now. Get a new one.';

/** By the `error` of OAuth. Its description is never shown, since anybody can put one in a link. */
const REFUSALS = new Map<unknown, [SignInError['status'], string]>([
  ['access_denied', [403, 'The sign-in was cancelled, or the provider does not let you use this application.']],
  ['invalid_grant', [400, 'This sign-in has been used already, or has expired. Sign in again.']],
  ['invalid_client', [503, 'The provider refused Parley itself. Check clientId and clientSecret in auth.oidc.']],
  ['invalid_scope', [503, 'The provider refused the scopes that were asked for. Check auth.oidc.scope.']],
  ['server_error', [503, AWAY]],
  ['temporarily_unavailable', [503, AWAY]],
]);

function refusalIn(thrown: unknown): unknown {
  if (!isRecord(thrown)) return undefined;
  return thrown.status === 401 ? 'invalid_client' : thrown.error;
}

/** Puts what `openid-client` and `jose` throw into words. */
function explain(error: unknown): SignInError {
  if (error instanceof SignInError) return error;
  const { code, cause, message } = isRecord(error) ? error : ({} as Record<string, unknown>);
  const said = `${String(message)} ${isRecord(cause) ? String(cause.message) : ''}`;
  const known = REFUSALS.get(refusalIn(error));
  if (known) return new SignInError(...known, error);
  if (/"iss"|issuer/.test(said)) return new SignInError(401, OTHER_ISSUER, error);
  if (/KEY_SELECTION|NO_MATCHING_KEY/.test(String(code)) || /signature verification/.test(said))
    return new SignInError(401, UNKNOWN_KEY, error);
  if (/"aud"/.test(said)) return new SignInError(401, 'The token is meant for another audience.', error);
  if (/"exp"/.test(said)) return new SignInError(401, 'The token has expired. Get a new one.', error);
  const hasAnswered = /^(OAUTH|ERR_JW[ST]|ERR_JOSE_(?!GENERIC))/.test(networkCode(error) ?? '');
  if (!hasAnswered || /TIMEOUT|ABORT|NOT_CONFORM|NOT_JSON/.test(String(code))) return new SignInError(503, AWAY, error);
  return new SignInError(401, "The provider's answer could not be verified. Parley's log has the cause.", error);
}

function rethrow(error: unknown): never {
  throw explain(error);
}

/** The company's OpenID Connect provider. Each method rejects only with a `SignInError`. */
export class Provider {
  private discovering?: Promise<Configuration>;
  private keys?: JWTVerifyGetKey;

  constructor(private readonly options: OidcConfig) {}

  /** Asked afresh for each step of a sign-in, so that nobody is sent to a provider that is down, and a new key works at once. */
  discover(): Promise<Configuration> {
    return (this.discovering ??= this.readMetadata()
      .catch(rethrow)
      .finally(() => (this.discovering = undefined)));
  }

  /** Offers a code that the provider never gave. It turns down the code, or else the client. Undefined if it says neither. */
  async takesClient(server: Configuration, redirectUri: string): Promise<boolean | undefined> {
    const client = await import('openid-client');
    const grant = { code: 'parley-check', redirect_uri: redirectUri, code_verifier: client.randomPKCECodeVerifier() };
    const thrown = await client
      .genericGrantRequest(server, 'authorization_code', grant)
      .catch((error: unknown) => error);
    const refusal = refusalIn(thrown);
    if (refusal === 'invalid_client') return false;
    return refusal === 'invalid_grant' || undefined;
  }

  /** Gives the provider's page to send a browser to. */
  async begin(redirectUri: string): Promise<{ url: string; attempt: Attempt }> {
    const [client, server] = await Promise.all([import('openid-client'), this.discover()]);
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const hasGroups = this.options.isOperator && server.serverMetadata().scopes_supported?.includes('groups');
    const url = client.buildAuthorizationUrl(server, {
      redirect_uri: redirectUri,
      scope: this.options.scope ?? `openid profile email${hasGroups ? ' groups' : ''}`,
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    });
    return { url: url.href, attempt: { state, nonce, verifier, redirectUri } };
  }

  /** Takes the query with which the provider sent the browser back. */
  async finish({ state, nonce, verifier, redirectUri }: Attempt, query: URLSearchParams): Promise<Vouched> {
    const [client, server] = await Promise.all([import('openid-client'), this.discover()]);
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await client
      .authorizationCodeGrant(server, new URL(`?${query.toString()}`, redirectUri), checks)
      .catch(rethrow);
    const claims: JWTPayload = tokens.claims() ?? {};
    // A provider may keep all but `sub` out of the ID token.
    const { subjectClaim = 'sub' } = this.options;
    const needsMore =
      (subjectClaim !== 'sub' || this.options.isOperator !== undefined) && server.serverMetadata().userinfo_endpoint;
    const more = needsMore
      ? await client.fetchUserInfo(server, tokens.access_token, claims.sub ?? '').catch(rethrow)
      : {};
    return this.vouchedBy(claims, more);
  }

  /** Undefined for a credential that is no JWT, or if the API takes no access tokens. */
  async readAccessToken(token: string): Promise<Vouched | undefined> {
    const { audience, clientId, issuer = '' } = this.options;
    if (audience === undefined) return undefined;
    const { decodeJwt, jwtVerify } = await import('jose');
    let named: unknown;
    try {
      named = decodeJwt(token).iss;
    } catch {
      return undefined;
    }
    if (typeof named !== 'string') return undefined;
    if (URL.parse(named)?.href !== new URL(issuer).href) throw new SignInError(401, OTHER_ISSUER);
    this.keys ??= await this.publishedKeys();
    const { payload } = await jwtVerify(token, this.keys, { audience, requiredClaims: ['exp'] }).catch(rethrow);
    const isIdToken = audience === clientId && ('nonce' in payload || 'at_hash' in payload);
    if (isIdToken || 'cnf' in payload)
      throw new SignInError(401, 'Send an access token for bearer use, and not an ID token or one bound to a key.');
    return this.vouchedBy(payload);
  }

  private async readMetadata(): Promise<Configuration> {
    const client = await import('openid-client');
    const { issuer = '', clientId = '', clientSecret = '' } = this.options;
    const authenticate: ClientAuth = (server, ...rest) => {
      const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
      (takesPost ? client.ClientSecretPost : client.ClientSecretBasic)(clientSecret.trim())(server, ...rest);
    };
    const url = new URL(issuer);
    // The configuration's check allows plain HTTP only on loopback.
    const plain = url.protocol === 'http:' ? [client.allowInsecureRequests] : [];
    const execute = [client.enableNonRepudiationChecks, ...plain];
    return client.discovery(url, clientId.trim(), undefined, authenticate, { execute, timeout: TIMEOUT_S });
  }

  private async publishedKeys(): Promise<JWTVerifyGetKey> {
    const [{ createRemoteJWKSet }, server] = await Promise.all([import('jose'), this.discover()]);
    const url = URL.parse(server.serverMetadata().jwks_uri ?? '');
    if (!url) throw new SignInError(503, 'The sign-in provider publishes no keys, so no token can be checked.');
    const keys = createRemoteJWKSet(url, KEYS);
    return (header, token) =>
      keys(header, token).catch(async (error: unknown) => {
        // The key may be newer than a list that was read a moment ago.
        if (networkCode(error) !== 'ERR_JWKS_NO_MATCHING_KEY') throw error;
        await pause(KEYS.cooldownDuration);
        return keys(header, token);
      });
  }

  private async vouchedBy(signed: JWTPayload, more: Record<string, unknown> = {}): Promise<Vouched> {
    const { subjectClaim = 'sub' } = this.options;
    const claims = { ...more, ...signed };
    const subject = check(identifier, claims[subjectClaim] ?? '');
    if (!subject.ok)
      throw new SignInError(
        403,
        `The provider gave no usable "${subjectClaim}" for you. Check auth.oidc.subjectClaim.`,
      );
    // Amazon Cognito sends the flag as text.
    const isVerified = [signed, more].some(
      (each) => each.email === claims.email && `${each.email_verified as string}` === 'true',
    );
    if (subjectClaim === 'email' && !isVerified)
      throw new SignInError(
        403,
        'Your e-mail address is not verified. Verify it with the provider, and sign in again.',
      );
    // Some providers send a list of one as text, in which `includes` would match any part of the name.
    for (const name of ['groups', 'roles']) if (typeof claims[name] === 'string') claims[name] = [claims[name]];
    const verdict = await callHost(MAX_HOST_CALL_S, () => this.options.isOperator?.(claims as OidcClaims)).catch(
      (cause: unknown) => {
        throw new SignInError(
          503,
          "Your role could not be checked: auth.oidc.isOperator failed. Parley's log has the cause.",
          cause,
        );
      },
    );
    const { iat = 0, exp = 0 } = signed;
    return { subject: subject.value, isOperator: verdict === true, issuedAt: iat * 1000, expiresAt: exp * 1000 };
  }
}
