import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Scope } from '../../client';
import type { Caller } from '../../config/auth';
import { ParleyError } from '../../domain/shared/errors';
import { isRecord } from '../../domain/shared/json';
import type { Identity } from './tokens';

export type Role = Caller['role'];

export const EVERYONE: Role[] = ['service', 'agent', 'person'];
/** Those who start work and wait for it. */
export const PROGRAMS: Role[] = ['service', 'agent'];
/** Those who may speak for a person. */
export const RESPONDERS: Role[] = ['service', 'person'];

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call a Parley route. With none named, nobody may. */
    parleyRoles?: readonly Role[];
    /** Whether a person's token may come as `?access_token=`. */
    tokenInQuery?: boolean;
  }
}

const callers = new WeakMap<FastifyRequest, Identity>();

export function forbidden(message: string): ParleyError {
  return new ParleyError({ code: 'forbidden', message });
}

export function callerOf(request: FastifyRequest): Identity {
  const caller = callers.get(request);
  if (caller) return caller;
  const message = 'Send a valid key or an unexpired token in the header Authorization: Bearer.';
  throw new ParleyError({ code: 'unauthenticated', message });
}

/** The one access hook. It covers every route of `app`, before any body is read. */
export function guard(
  app: FastifyInstance,
  identify: (request: FastifyRequest) => Promise<Identity | undefined>,
): void {
  app.addHook('onRequest', async (request) => {
    const caller = await identify(request);
    if (caller) callers.set(request, caller);
    const { role } = callerOf(request);
    if (!request.routeOptions.config.parleyRoles?.includes(role))
      throw forbidden(`The role "${role}" may not do this.`);
  });
}

export function scopeOf(caller: Caller): Scope | undefined {
  if (caller.role !== 'person') return undefined;
  return { sessionIds: [...(caller.sessionIds ?? [])], ids: [...(caller.roomIds ?? [])] };
}

/** A person speaks only as themselves, and cannot pass off anything as the host's `metadata`. */
export function spokenBy(caller: Caller, body: unknown): unknown {
  if (caller.role !== 'person' || !isRecord((body ??= {}))) return body;
  if ((body.metadata ?? null) !== null) throw forbidden("A person's token may not send metadata.");
  return { ...body, by: caller.subject };
}

/** Where a result holds resources or log events, each of which may have `metadata`. */
const HOLDERS = ['items', 'action', 'payload'];

function withoutMetadata(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutMetadata);
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([key]) => key !== 'metadata');
  return Object.fromEntries(
    fields.map(([key, inner]) => [key, HOLDERS.includes(key) ? withoutMetadata(inner) : inner]),
  );
}

/** `result` as this request's caller may see it: `metadata` is the host's own. */
export function shownTo(request: FastifyRequest, result: object): unknown {
  return callers.get(request)?.role === 'person' ? withoutMetadata(result) : result;
}
