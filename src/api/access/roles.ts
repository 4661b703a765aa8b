import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Scope } from '../../client';
import type { Caller } from '../../config/auth';
import { approversOf, withoutNotes, type Action, type Viewer } from '../../domain/actions/resource';
import { isAction } from '../../domain/approvals/audience';
import { userName } from '../../domain/approvals/names';
import { forbidden, ParleyError } from '../../domain/shared/errors';
import { isRecord } from '../../domain/shared/json';
import type { Identity } from './tokens';

export type Role = Caller['role'];

export const EVERYONE: Role[] = ['service', 'agent', 'person'];
/** The roles that start work and wait for it. */
export const PROGRAMS: Role[] = ['service', 'agent'];
/** The roles that may answer or confirm for a person. */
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

export function callerOf(request: FastifyRequest): Identity {
  const caller = callers.get(request);
  if (caller) return caller;
  const message = 'Send a valid key or an unexpired token in the header Authorization: Bearer.';
  throw new ParleyError({ code: 'unauthenticated', message });
}

/** Adds the hook that identifies the caller and checks its role. It covers every route of `app`, before any body is read. */
export function enforceRoles(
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

/** With another person's token or link, an operator could act as them and leave no trace. */
export function refuseOperators({ subject }: Identity): void {
  if (subject !== undefined)
    throw forbidden('An operator who has signed in may not make tokens or links. Use a service key.');
}

export function scopeOf(caller: Caller): Scope | undefined {
  if (caller.role !== 'person') return undefined;
  const { subject, sessionIds = [], roomIds = [] } = caller;
  // What a room's member asks or proposes has the room's id as its session.
  return { sessionIds: [...sessionIds, ...roomIds], ids: [...roomIds], subject };
}

/**
 * `body` with a person's own subject as `by`. Throws if a person sends `metadata`, which hooks trust to be the host's,
 * or if anybody but `service` names an `operator`. An operator who has signed in is the `operator`, or the `by` of a
 * body whose `fields` have none.
 */
export function attributeToCaller(caller: Identity, body: unknown, fields: object): unknown {
  const { role, subject } = caller;
  if (!('by' in fields) || (role === 'service' && subject === undefined) || !isRecord((body ??= {}))) return body;
  if (role === 'service') {
    const mark = 'signed_in' in fields && { signed_in: true };
    return { ...body, ['operator' in fields ? 'operator' : 'by']: subject, ...mark };
  }
  if ((body.operator ?? null) !== null) throw forbidden(`The role "${caller.role}" may not name an operator.`);
  if (caller.role !== 'person') return body;
  if ((body.metadata ?? null) !== null) throw forbidden("A person's token may not send metadata.");
  return { ...body, by: caller.subject };
}

/** The fields of a result that hold resources or log events, which must be redacted too. */
const NESTED_FIELDS = ['items', 'action', 'resource', 'waiting', 'payload'];

/**
 * Whether a person may read the staff's notes on an action. Its approvers may, and so may anybody who reached it from
 * outside its session, since only an addressee can. Its customer never may.
 */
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
  // An agent may repeat whatever it reads to the customer, so it sees only what the customer would.
  if (caller.role !== 'person') return { subject: action.customer.id, staff: false };
  return { subject: caller.subject, staff: isStaff(caller, action) };
}

/** `value` as this caller may see it. `metadata` is the host's own, and notes are for the staff. */
function redactForCaller(caller: Caller, value: unknown): unknown {
  if (caller.role === 'service') return value;
  if (Array.isArray(value)) return value.map((item) => redactForCaller(caller, item));
  if (!isRecord(value)) return value;
  const shown = isAction(value) ? withoutNotes(value, viewerOf(caller, value)) : value;
  // An event's `data` is a resource. An action's `data` is the host's result, which is shown as it is.
  const nested = 'type' in value && 'timestamp' in value ? [...NESTED_FIELDS, 'data'] : NESTED_FIELDS;
  const fields = Object.entries(shown).filter(
    ([key]) => !['metadata', 'suspended'].includes(key) || caller.role !== 'person',
  );
  return Object.fromEntries(
    fields.map(([key, inner]) => [key, nested.includes(key) ? redactForCaller(caller, inner) : inner]),
  );
}

/** `result` as this request's caller may see it. */
export function shownTo(request: FastifyRequest, result: object): unknown {
  const caller = callers.get(request);
  return caller ? redactForCaller(caller, result) : result;
}
