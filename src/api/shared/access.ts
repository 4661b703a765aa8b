import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Scope } from '../../client';
import type { Caller } from '../../config/auth';
import { withoutNotes, type Viewer } from '../../domain/actions/notes';
import { approversOf, type Action } from '../../domain/actions/resource';
import { isAction } from '../../domain/approvals/audience';
import { userName } from '../../domain/approvals/names';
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
  const { subject, sessionIds = [], roomIds = [] } = caller;
  // What a room's member asks or proposes has the room's id as its session.
  return { sessionIds: [...sessionIds, ...roomIds], ids: [...roomIds], subject };
}

/**
 * A person speaks only as themselves, and cannot pass off anything as the host's `metadata`. Only `service` can say
 * that an operator acted for somebody.
 */
export function spokenBy(caller: Caller, body: unknown): unknown {
  if (caller.role === 'service' || !isRecord((body ??= {}))) return body;
  if ((body.operator ?? null) !== null) throw forbidden(`The role "${caller.role}" may not name an operator.`);
  if (caller.role !== 'person') return body;
  if ((body.metadata ?? null) !== null) throw forbidden("A person's token may not send metadata.");
  return { ...body, by: caller.subject };
}

/** Where a result holds resources or log events. */
const HOLDERS = ['items', 'action', 'resource', 'waiting', 'payload'];

/** Staff reach an action by being addressed. Somebody who only shares its session is not staff, nor is its customer. */
function isStaff(
  { subject, sessionIds = [], roomIds = [] }: Extract<Caller, { role: 'person' }>,
  action: Action,
): boolean {
  const { approval, customer, session_id } = action;
  if (!approval || subject === customer.id) return false;
  const isKnownApprover = approval.addressed_to.includes(userName(subject)) || approversOf(action).includes(subject);
  return isKnownApprover || ![...sessionIds, ...roomIds].includes(session_id);
}

function viewerOf(caller: Caller, action: Action): Viewer {
  // An agent passes on to the customer what it reads.
  if (caller.role !== 'person') return { subject: action.customer.id, staff: false };
  return { subject: caller.subject, staff: isStaff(caller, action) };
}

/** `value` as this caller may see it. `metadata` is the host's own, and notes are for the staff. */
export function shownToCaller(caller: Caller, value: unknown): unknown {
  if (caller.role === 'service') return value;
  if (Array.isArray(value)) return value.map((item) => shownToCaller(caller, item));
  if (!isRecord(value)) return value;
  const shown = isAction(value) ? withoutNotes(value, viewerOf(caller, value)) : value;
  // An event's `data` is a resource. An action's `data` is the host's result, which is shown as it is.
  const holders = 'type' in value && 'timestamp' in value ? [...HOLDERS, 'data'] : HOLDERS;
  const fields = Object.entries(shown).filter(([key]) => key !== 'metadata' || caller.role !== 'person');
  return Object.fromEntries(
    fields.map(([key, inner]) => [key, holders.includes(key) ? shownToCaller(caller, inner) : inner]),
  );
}

/** `result` as this request's caller may see it. */
export function shownTo(request: FastifyRequest, result: object): unknown {
  const caller = callers.get(request);
  return caller ? shownToCaller(caller, result) : result;
}
