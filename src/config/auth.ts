import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { DAY_S } from '../domain/shared/time';
import { durationSchema, hookSchema, isLoopback, secretsOf, type Secret } from './shared';

/** Who is calling, as `auth.authenticate` reports it. */
export type Caller = (
  | { role: 'service' }
  /** `agents` names the sub-agents that it may run, and `sessionPrefix` holds it to some sessions, as in a key. */
  | { role: 'agent'; agents?: readonly string[]; sessionPrefix?: string }
  | { role: 'person'; subject: string; sessionIds?: readonly string[]; roomIds?: readonly string[] }
) & {
  /** When the login ends, and with it any stream that it has opened. A number counts from the epoch, in milliseconds or seconds. */
  expiresAt?: Date | number | string;
};

/** A bearer key with which a program calls the API. */
export interface ApiKey {
  key: Secret;
  role: 'service' | 'agent';
  /** The sub-agents that an `agent` key may run. Default: none. */
  agents?: readonly string[];
  /** Holds an `agent` key to the sessions whose id begins with this, such as `shop-a:`. Default: every session. */
  sessionPrefix?: string;
}

/** What the provider says of a person, in their token and at its UserInfo endpoint. */
export interface OidcClaims {
  sub: string;
  email?: string;
  groups?: string[];
  roles?: string[];
  [claim: string]: unknown;
}

/** Sign-in with an OpenID Connect provider. Register `PUBLIC_URL/auth/callback` with it as a redirect URI. */
export interface OidcConfig {
  issuer: string | undefined;
  clientId: string | undefined;
  clientSecret: string | undefined;
  /** The claim that holds a person's subject. Default `sub`. An `email` must be verified. */
  subjectClaim?: string;
  /** `true` makes them `service`, with their own subject as every command's `operator`. */
  isOperator?(claims: OidcClaims): boolean | undefined | Promise<boolean | undefined>;
  /** The API also takes the issuer's JWT access tokens for this audience. */
  audience?: string;
  /** Default `openid profile email`, and `groups` for `isOperator` if the provider has that scope. */
  scope?: string;
  /** How long a login lasts, up to 30 days. Default: as long as its ID token. */
  loginS?: number;
}

export const MAX_LOGIN_S = 30 * DAY_S;

/**
 * Who may call the API.
 *
 * @example
 * const auth: AuthConfig = {
 *   keys: [{ key: process.env.BACKEND_KEY, role: 'service' }],
 *   tokenSecret: process.env.TOKEN_SECRET,
 * };
 */
export interface AuthConfig {
  keys?: readonly ApiKey[];
  /** Signs people's tokens. Without it, none can be minted. */
  tokenSecret?: Secret;
  /** Maps the host's own login to a caller, or to nothing for a 401. Asked when no key or token matches, and again while a stream is open. */
  authenticate?(request: FastifyRequest): Caller | null | undefined | Promise<Caller | null | undefined>;
  /** Lets people sign in to the console with the company's login. */
  oidc?: OidcConfig;
  /** The origins whose pages may call the API, such as `https://app.example.com`. Default: none. */
  corsOrigins?: readonly string[];
}

/** False if nothing is configured to check callers. Every caller is then `service`, so only this machine may call. */
export function requiresCredentials(auth: AuthConfig | undefined): boolean {
  return Boolean(auth?.keys ?? auth?.tokenSecret ?? auth?.oidc ?? auth?.authenticate !== undefined);
}

/** The secret behind a token can be guessed offline, so it must be longer than a key, which takes a request a guess. */
const SHORTEST = { tokenSecret: 32, key: 16 };

/** Names each key or secret that could be guessed. An API that has one serves only its own machine. */
export function* weakSecrets(auth: AuthConfig = {}): Generator<string> {
  const secrets = [
    { path: 'auth.tokenSecret', secret: auth.tokenSecret, shortest: SHORTEST.tokenSecret },
    ...(auth.keys ?? []).map(({ key }, index) => ({
      path: `auth.keys.${index}.key`,
      secret: key,
      shortest: SHORTEST.key,
    })),
  ];
  for (const { path, secret, shortest } of secrets) {
    if (secretsOf(secret).some((each) => each.trim().length < shortest)) {
      yield `${path} has fewer than ${shortest} characters, so it could be guessed. Make one with \`openssl rand -hex 32\`.`;
    }
  }
  if (auth.oidc && !auth.tokenSecret && (auth.oidc.clientSecret ?? '').trim().length < SHORTEST.tokenSecret) {
    yield `auth.oidc.clientSecret has fewer than ${SHORTEST.tokenSecret} characters, so logins could be forged. Set auth.tokenSecret, which then seals them.`;
  }
}

/** Warnings about settings that are allowed but probably a mistake. No message holds a secret. */
export function* authWarnings(auth: AuthConfig = {}): Generator<string> {
  if ('tokenSecret' in auth && auth.tokenSecret === undefined) {
    yield 'auth.tokenSecret is unset, so no token can be minted or used. Is its environment variable set?';
  }
  for (const weak of weakSecrets(auth)) yield `${weak} Until then, only this machine is served.`;
}

const MISSING = 'must be a string that is not blank, or a list of them; is its environment variable set?';
const secret = z.union([z.string().trim().min(1, MISSING), z.array(z.string().trim().min(1, MISSING)).min(1)], MISSING);

const origin = z
  .string()
  .refine(
    (value) => value === '*' || (URL.canParse(value) && new URL(value).origin === value),
    'must be an origin with no path, such as https://app.example.com',
  );

const apiKey = z
  .strictObject({
    key: secret,
    role: z.enum(['service', 'agent']),
    agents: z.array(z.string()).optional(),
    // The key may be left out, but not `undefined`: a missing environment variable would then open every session.
    sessionPrefix: z.string('must be a string; is its environment variable set?').min(1).exactOptional(),
  })
  .refine(({ role, sessionPrefix }) => role === 'agent' || sessionPrefix === undefined, {
    path: ['sessionPrefix'],
    error: 'is only for a key whose role is "agent"',
  });

const UNSET = 'must be a string that is not blank; is its environment variable set?';
const setting = z.string(UNSET).trim().min(1, UNSET);

function isIssuer(value: string): boolean {
  const url = URL.parse(value);
  if (!url || url.username || url.password || /[?#]|\/\.well-known\//.test(value)) return false;
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname));
}

const oidc = z.strictObject({
  issuer: setting.refine(isIssuer, "must be the provider's https:// URL, without /.well-known/…"),
  clientId: setting,
  clientSecret: setting,
  subjectClaim: setting.optional(),
  isOperator: hookSchema().optional(),
  audience: setting.optional(),
  scope: setting.regex(/(^| )openid( |$)/, 'must include openid').optional(),
  loginS: durationSchema.max(MAX_LOGIN_S, 'must be at most 30 days').optional(),
});

export const authSchema = z
  .strictObject({
    keys: z.array(apiKey).optional(),
    tokenSecret: secret.optional(),
    authenticate: hookSchema().optional(),
    oidc: oidc.optional(),
    corsOrigins: z.array(origin).optional(),
  })
  .refine(
    (auth) =>
      requiresCredentials(auth as AuthConfig) || (auth.corsOrigins !== undefined && !auth.corsOrigins.includes('*')),
    'needs keys, a tokenSecret, oidc or authenticate; is an environment variable missing?',
  );
