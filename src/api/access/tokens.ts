import { createHash } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import type { Revocations } from '../../client/revocations';
import { withinDeadline } from '../../config/deadline';
import type { Caller } from '../../config/auth';
import { secretsOf, type Secret } from '../../config/shared';
import { badRequest } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { identifier, list, object, optional, seconds, type Infer } from '../../domain/shared/shape';
import { KIB } from '../../domain/shared/text';
import { after, DAY_S, timestamp } from '../../domain/shared/time';

const DEFAULT_TTL_S = 3600;
/** Common proxies allow this much in one header, and Node twice as much in all headers together. */
const MAX_TOKEN_BYTES = 8 * KIB;
const AUDIENCE = 'parley';
/** How often the token or login behind an open event stream is checked again. */
const RECHECK_MS = 5000;

const ids = optional(list(identifier, { max: 100 }));
export const tokenBody = object({
  subject: identifier,
  session_ids: ids,
  room_ids: ids,
  ttl_s: optional(seconds(90 * DAY_S)),
});

/** A caller, with what its credential says about it. */
export type Identity = Caller & {
  /** `service` has one if it is an operator who has signed in. */
  subject?: string;
  /** A revocation from this time on ends its token or login. Times are in milliseconds since the epoch. */
  issuedAt?: number;
  /** True for a token that 0.2.0 or earlier made. */
  isOld?: boolean;
  expiresAt?: number;
  /** For a login: asks again whether this is still the same caller. */
  isStillSignedIn?: () => Promise<boolean>;
  /** Which configured key it used. */
  keyName?: string;
};

/** The signing keys are derived from the secrets, so that nothing else which the host signs with them passes as a token. */
function keysOf(secret: Secret): Uint8Array[] {
  return secretsOf(secret).map((each) => new Uint8Array(createHash('sha256').update(`${AUDIENCE}:${each}`).digest()));
}

export async function mintToken(
  secret: Secret,
  body: Infer<typeof tokenBody>,
  issued: number,
): Promise<{ token: string; expires_at: string }> {
  const { SignJWT } = await import('jose');
  const { subject, session_ids = [], room_ids = [], ttl_s = DEFAULT_TTL_S } = body;
  const now = Date.now();
  const expiresAt = after(now, ttl_s);
  const token = await new SignJWT({ session_ids, room_ids, issued, iat: now / 1000, exp: expiresAt / 1000 })
    .setProtectedHeader({ alg: 'HS256' })
    .setAudience(AUDIENCE)
    .setSubject(subject)
    .sign(keysOf(secret)[0] ?? new Uint8Array());
  if (token.length > MAX_TOKEN_BYTES) {
    throw badRequest('', 'names more sessions and rooms than fit in a header');
  }
  return { token, expires_at: timestamp(expiresAt) };
}

/** Undefined unless one of the secrets signed `token` and it has not expired. */
export async function readToken(secret: Secret, token: string): Promise<Identity | undefined> {
  const { jwtVerify } = await import('jose');
  for (const key of keysOf(secret)) {
    const verified = await jwtVerify<{ session_ids: string[]; room_ids: string[]; issued?: number }>(token, key, {
      audience: AUDIENCE,
      algorithms: ['HS256'],
    }).catch(() => undefined);
    // A token from release 0.1.0 has no `iat`, so any revocation of its subject ends it.
    const { sub, issued, iat = 0, exp = 0, session_ids, room_ids } = verified?.payload ?? {};
    if (sub === undefined || exp * 1000 <= Date.now()) continue;
    return {
      role: 'person',
      subject: sub,
      sessionIds: session_ids,
      roomIds: room_ids,
      issuedAt: issued ?? Math.round(iat * 1000),
      isOld: issued === undefined,
      expiresAt: exp * 1000,
    };
  }
  return undefined;
}

/** False for a caller that has no subject. */
export async function isRevoked(revocations: Revocations, caller: Identity): Promise<boolean> {
  if (caller.subject === undefined || caller.issuedAt === undefined) return false;
  return revocations.isRevoked(caller.subject, caller.issuedAt, caller.isOld);
}

/** Dates a host's login by the revocations so far and not by a clock, for a request that will stay open. */
export async function dated(revocations: Revocations, caller: Identity): Promise<Identity> {
  if (caller.role !== 'person' || caller.issuedAt !== undefined || !caller.isStillSignedIn) return caller;
  return { ...caller, issuedAt: await revocations.issueTime(caller.subject) };
}

/** Whether the credential of a request that has been open for a while still holds. Rejects if that cannot be checked. */
export async function stillHolds(revocations: Revocations, caller: Identity): Promise<boolean> {
  if (Date.now() >= (caller.expiresAt ?? Infinity) || (await isRevoked(revocations, caller))) return false;
  return (await caller.isStillSignedIn?.()) ?? true;
}

/** Hangs up on a reply that streams, once its credential no longer holds or cannot be checked. */
export function hangUpIfRevoked(revocations: Revocations, caller: Identity, { raw, log }: FastifyReply): void {
  if ((caller.issuedAt === undefined && !caller.isStillSignedIn) || raw.destroyed) return;
  async function check(): Promise<void> {
    const holds = await withinDeadline(Date.now() + RECHECK_MS, () => stillHolds(revocations, caller)).catch(
      (error: unknown) =>
        log.warn({ cause: causeOf(error) }, 'A stream was ended, since its caller could not be checked'),
    );
    if (!holds) raw.destroy();
  }
  const timer = setInterval(() => void check(), RECHECK_MS).unref();
  raw.once('close', () => clearInterval(timer));
}
