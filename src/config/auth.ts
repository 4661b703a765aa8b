import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { hookSchema, secretsOf, type Secret } from './shared';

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
  /** The origins whose pages may call the API, such as `https://app.example.com`. Default: none. */
  corsOrigins?: readonly string[];
}

/** False if nothing is configured to check callers. Every caller is then `service`, so only this machine may call. */
export function requiresCredentials(auth: AuthConfig | undefined): boolean {
  return Boolean(auth?.keys ?? auth?.tokenSecret ?? auth?.authenticate !== undefined);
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

export const authSchema = z
  .strictObject({
    keys: z.array(apiKey).optional(),
    tokenSecret: secret.optional(),
    authenticate: hookSchema().optional(),
    corsOrigins: z.array(origin).optional(),
  })
  .refine(
    (auth) =>
      requiresCredentials(auth as AuthConfig) || (auth.corsOrigins !== undefined && !auth.corsOrigins.includes('*')),
    'needs keys, a tokenSecret or authenticate; is an environment variable missing?',
  );
