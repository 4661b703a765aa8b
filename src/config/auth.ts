import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { hookSchema, type Secret } from './shared';

/** Who is calling. */
export type Caller =
  | { role: 'service' }
  /** `agents` names the sub-agents that it may run. Default: none. */
  | { role: 'agent'; agents?: readonly string[] }
  | { role: 'person'; subject: string; sessionIds?: readonly string[]; roomIds?: readonly string[] };

export interface ApiKey {
  key: Secret;
  role: 'service' | 'agent';
  /** The sub-agents that an `agent` key may run. Default: none. */
  agents?: readonly string[];
}

export interface AuthConfig {
  keys?: readonly ApiKey[];
  /** Signs people's tokens. Without it, none can be minted. */
  tokenSecret?: Secret;
  /** Maps the host's own login to a caller, or to nothing for a 401. Asked when no key or token matches. */
  authenticate?(request: FastifyRequest): Caller | null | undefined | Promise<Caller | null | undefined>;
  /** The origins whose pages may call the API, such as `https://app.example.com`. Default: none. */
  corsOrigins?: readonly string[];
}

/** False where every caller is `service`, and so only this machine may call. */
export function requiresCredentials(auth: AuthConfig | undefined): boolean {
  return Boolean(auth?.keys ?? auth?.tokenSecret ?? auth?.authenticate !== undefined);
}

const MISSING = 'must be a string that is not blank, or a list of them; is its environment variable set?';
const secret = z.union([z.string().trim().min(1, MISSING), z.array(z.string().trim().min(1, MISSING)).min(1)], MISSING);

const origin = z
  .string()
  .refine(
    (value) => value === '*' || (URL.canParse(value) && new URL(value).origin === value),
    'must be an origin with no path, such as https://app.example.com',
  );

export const authSchema = z
  .strictObject({
    keys: z
      .array(
        z.strictObject({ key: secret, role: z.enum(['service', 'agent']), agents: z.array(z.string()).optional() }),
      )
      .optional(),
    tokenSecret: secret.optional(),
    authenticate: hookSchema().optional(),
    corsOrigins: z.array(origin).optional(),
  })
  .refine(
    (auth) =>
      requiresCredentials(auth as AuthConfig) || (auth.corsOrigins !== undefined && !auth.corsOrigins.includes('*')),
    'needs keys, a tokenSecret or authenticate; is an environment variable missing?',
  );
