import { createHash } from 'node:crypto';
import type { Caller } from '../../config/auth';
import { secretsOf, type Secret } from '../../config/shared';
import { invalid, ParleyError } from '../../domain/shared/errors';
import { identifier, list, object, optional, seconds, type Infer } from '../../domain/shared/shape';
import { KIB } from '../../domain/shared/text';
import { after, DAY_S, timestamp } from '../../domain/shared/time';

const DEFAULT_TTL_S = 3600;
/** Half of what Node takes in headers, and what common proxies take in one. */
const MAX_TOKEN_BYTES = 8 * KIB;
const AUDIENCE = 'parley';

const ids = optional(list(identifier, { max: 100 }));
export const tokenBody = object({
  subject: identifier,
  session_ids: ids,
  room_ids: ids,
  ttl_s: optional(seconds(90 * DAY_S)),
});

/** A caller, with what its credential says about it. */
export type Identity = Caller & {
  /** When its token expires, in milliseconds since the epoch. */
  expiresAt?: number;
  /** Which configured key it used. */
  keyName?: string;
};

/** Derived, so that nothing else which the host signs with the same secret can pass as a token. */
function keysOf(secret: Secret): Uint8Array[] {
  return secretsOf(secret).map((each) => new Uint8Array(createHash('sha256').update(`${AUDIENCE}:${each}`).digest()));
}

interface Claims {
  session_ids: string[];
  room_ids: string[];
}

interface Minted {
  token: string;
  expires_at: string;
}

async function sign(secret: Secret, subject: string, claims: Claims, ttlS: number): Promise<Minted> {
  const { SignJWT } = await import('jose');
  const expiresAt = after(Date.now(), ttlS);
  const token = await new SignJWT({ ...claims, exp: expiresAt / 1000 })
    .setProtectedHeader({ alg: 'HS256' })
    .setAudience(AUDIENCE)
    .setSubject(subject)
    .sign(keysOf(secret)[0] ?? new Uint8Array());
  if (token.length > MAX_TOKEN_BYTES) {
    throw new ParleyError(invalid([{ path: '', message: 'names more sessions and rooms than fit in a header' }]));
  }
  return { token, expires_at: timestamp(expiresAt) };
}

export function mintToken(secret: Secret, body: Infer<typeof tokenBody>): Promise<Minted> {
  const { subject, session_ids = [], room_ids = [], ttl_s = DEFAULT_TTL_S } = body;
  return sign(secret, subject, { session_ids, room_ids }, ttl_s);
}

/** Undefined unless one of the secrets signed `token` and it has not expired. */
export async function readToken(secret: Secret, token: string): Promise<Identity | undefined> {
  const { jwtVerify } = await import('jose');
  for (const key of keysOf(secret)) {
    const verified = await jwtVerify<Claims>(token, key, {
      audience: AUDIENCE,
      algorithms: ['HS256'],
    }).catch(() => undefined);
    const { sub, exp = 0, session_ids, room_ids } = verified?.payload ?? {};
    if (sub === undefined || exp * 1000 <= Date.now()) continue;
    return {
      role: 'person',
      subject: sub,
      sessionIds: session_ids,
      roomIds: room_ids,
      expiresAt: exp * 1000,
    };
  }
  return undefined;
}
