import type { FastifyRequest } from 'fastify';
import type { ParleyClient } from '../../client';
import { actionFlow } from '../../domain/actions/flow';
import { isAction } from '../../domain/approvals/audience';
import { statusOf, withStatus } from '../../domain/calls';
import { clarificationFlow } from '../../domain/clarifications/flow';
import { forbidden, notFound, ParleyError } from '../../domain/shared/errors';
import { headerText } from '../../domain/shared/headers';
import { isRecord } from '../../domain/shared/json';
import { streamFlow } from '../../domain/streams/flow';
import type { CreateStream } from '../../domain/streams/requests';
import { subagentFlow } from '../../domain/subagents/flow';
import { callerOf } from './roles';
import type { Identity } from './tokens';

/*
 * An agent's key may be limited to the sessions whose ids begin with a prefix. A request with such a key is refused
 * unless it can be shown to stay within them, so a new route is closed to the key until it is handled here.
 */

/** The operations that only describe the configuration, and so reveal nothing of any session. */
const SESSIONLESS = ['me.get', 'actions.types', 'actions.intents', 'tools.list', 'subagents.agents'];
/** The flows whose resources have a session. */
const FLOWS = { clarifications: clarificationFlow, actions: actionFlow, streams: streamFlow, subagents: subagentFlow };

interface Request {
  operation: string;
  id: string;
  body: unknown;
  query: unknown;
}

const sessionOf = (value: unknown): unknown => (isRecord(value) ? value.session_id : undefined);
const isWithin = (prefix: string, session: unknown): boolean =>
  typeof session === 'string' && session.startsWith(prefix);

function prefixOf(caller: Identity): string | undefined {
  return caller.role === 'agent' ? caller.sessionPrefix : undefined;
}

/** Throws unless the caller may use this session. */
function checkSession(caller: Identity, session: unknown): void {
  const prefix = prefixOf(caller);
  if (prefix === undefined || isWithin(prefix, session)) return;
  throw forbidden(`This key works only in sessions whose id begins with "${prefix}". Name one as the session_id.`);
}

/** A stream writes to a chat, which belongs to the session `CHANNEL:CHAT`. */
function checkChat(prefix: string, { channel, reply_to }: CreateStream): void {
  const session = `${channel}:${reply_to}`;
  if (isWithin(prefix, session)) return;
  throw forbidden(`This key works only in sessions whose id begins with "${prefix}", and that chat's is "${session}".`);
}

/** MCP takes its session from the query or a header, and refuses the two if they differ. */
export function checkMcpSession(request: FastifyRequest): void {
  checkSession(callerOf(request), sessionOf(request.query) || headerText(request.headers, 'parley-session-id'));
}

/** `value`, but for the id of the twin that it repeats, unless that twin is known to be in the caller's sessions. */
export async function withoutForeignTwin<Value>(parley: ParleyClient, caller: Identity, value: Value): Promise<Value> {
  const prefix = prefixOf(caller);
  if (prefix === undefined || !isRecord(value) || !isAction(value) || !value.repeats?.id) return value;
  const { id, at } = value.repeats;
  if (isWithin(prefix, sessionOf(await parley.actions.get(id).catch(() => undefined)))) return value;
  return withStatus(statusOf(value), { ...value, repeats: { id: null, at } });
}

/** Runs `handle` if the request stays within the caller's sessions, and lets nothing of another session out. */
export async function withinSessions<Result>(
  parley: ParleyClient,
  caller: Identity,
  { operation, id, body, query }: Request,
  handle: () => Promise<Result>,
): Promise<Result> {
  const prefix = prefixOf(caller);
  if (prefix === undefined || SESSIONLESS.includes(operation)) return handle();

  const [group = ''] = operation.split('.');
  if (id && group in FLOWS) {
    const flow = group as keyof typeof FLOWS;
    if (!isWithin(prefix, sessionOf(await parley[flow].get(id)))) throw notFound(FLOWS[flow].name);
  } else if (group === 'sessions') {
    checkSession(caller, id);
  } else if (group in FLOWS || group === 'tools' || group === 'events') {
    checkSession(caller, sessionOf(body) ?? sessionOf(query));
    if (operation === 'streams.create') checkChat(prefix, body as CreateStream);
  } else {
    throw forbidden('This key is held to some sessions, and so may not use what belongs to no session.');
  }

  // A create can find that its stream, or a twin of its action, already exists in another session. Hide that resource.
  try {
    const result = await handle();
    if (operation === 'streams.create') checkSession(caller, sessionOf(result));
    return await withoutForeignTwin(parley, caller, result);
  } catch (error) {
    if (!(error instanceof ParleyError) || !error.resource) throw error;
    const isOwn = isWithin(prefix, sessionOf(error.resource));
    const resource = isOwn ? await withoutForeignTwin(parley, caller, error.resource) : undefined;
    throw resource === error.resource ? error : new ParleyError(error, { resource });
  }
}
