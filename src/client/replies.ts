import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../domain/actions/resource';
import { typedReplyBody, type TypedReply } from '../domain/approvals/typed-reply';
import type { Clarification } from '../domain/clarifications/resource';
import { isRetryKey } from '../domain/calls/retry-key';
import { isRefusal, notFound } from '../domain/shared/errors';
import { identifier, object, parse } from '../domain/shared/shape';
import type { Actions } from './actions';
import type { Clarifications } from './clarifications';
import { withStatus, type CallOptions } from './shared/call';
import type { ClientContext } from './shared/context';
import { hash } from './shared/hash';
import type { ListPage } from './shared/list';
import { writeNote } from './shared/notes';
import type { Offer, ReplyOutcome } from './typed-replies';

export type { ReplyOutcome, TypedReply };

/* Gives a chat's message to the question or the action that waits for its sender. */

export interface Repliable {
  actions: Actions;
  clarifications: Clarifications;
}

const OPEN_STATUSES = ['pending', 'preparing', 'awaiting_confirmation'];
/** How many of a flow's newest resources are checked for having taken a message that comes again. */
const RECENT = 10;
/** Temporal's own list index is usually less than this behind. */
const INDEX_LAG_MS = 500;

/** Fixes the time of receipt once, and never later than now. */
function received(body: TypedReply): TypedReply & { received_at: string } {
  const reply = parse(typedReplyBody, body);
  const at = Math.min(Date.now(), reply.received_at === undefined ? Infinity : Date.parse(reply.received_at));
  return { ...reply, received_at: new Date(at).toISOString() };
}

/** Holds typed text against one question or action, and sends nothing yet. */
export async function prepareOffer(
  parley: Repliable,
  id: string,
  body: TypedReply,
  options: CallOptions,
): Promise<Offer> {
  const flow = id.startsWith('act') ? parley.actions : parley.clarifications;
  return flow.prepareOffer(id, received(body), options);
}

/** Offers typed text to one question or action. With an `idempotencyKey`, a repeat gets the first decision again. */
export async function offerReply(
  parley: Repliable,
  resourceId: string,
  body: TypedReply,
  options: CallOptions = {},
): Promise<ReplyOutcome> {
  const offer = await prepareOffer(parley, resourceId, body, options);
  if (offer.earlier) return withStatus(200, { decision: offer.earlier, resource: offer.resource });
  return offer.waits ? offer.send() : withStatus(200, { decision: 'none', resource: null });
}

async function candidatesIn(
  flow: Actions | Clarifications,
  session_id: string,
  withRecent: boolean,
): Promise<string[]> {
  const items: ListPage['items'] = [];
  let cursor: string | undefined;
  do {
    const page: ListPage = await flow.list({ session_id, limit: 200, cursor });
    items.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor !== undefined);
  const newestFirst = items.toSorted((a, b) => b.created_at.localeCompare(a.created_at));
  return newestFirst
    .filter(({ status }, index) => OPEN_STATUSES.includes(status) || (withRecent && index < RECENT))
    .map(({ id }) => id);
}

/** A list may lag, so it only finds the candidates. Each is then read from its own history. */
async function offersIn(
  parley: Repliable,
  sessionId: string,
  reply: TypedReply,
  options: CallOptions,
): Promise<Offer[]> {
  const mayBeRepeat = options.idempotencyKey !== undefined;
  const flows = [parley.clarifications, parley.actions];
  const ids = await Promise.all(flows.map((flow) => candidatesIn(flow, sessionId, mayBeRepeat)));
  const offers = await Promise.all(
    ids.flat().map((id) =>
      prepareOffer(parley, id, reply, options).catch((error: unknown) => {
        // The journal also lists what Temporal has forgotten, which is `not_active`.
        if (isRefusal(error, 'not_found', 'not_active')) return undefined;
        throw error;
      }),
    ),
  );
  return offers.filter((offer) => offer !== undefined).filter(({ earlier, waits }) => earlier ?? waits);
}

/**
 * A message that decided nothing leaves no verdict. So the time of its first delivery is kept under its key, and a second
 * delivery cannot decide what has been shown since, such as the refund that this same message led to.
 */
async function firstReceived(
  context: ClientContext,
  sessionId: string,
  body: TypedReply,
  { idempotencyKey: key }: CallOptions,
): Promise<TypedReply> {
  const reply = received(body);
  if (key === undefined || isRetryKey(key)) return reply;
  const name = `received_${hash(context.taskQueue, sessionId, reply.by, key)}`;
  return { ...reply, received_at: await writeNote(context, name, reply.received_at, 'when a chat message first came') };
}

/** `POST /v1/sessions/:id/reply`. With several things waiting for the sender, it decides none of them. */
export async function replyInSession(
  context: ClientContext,
  parley: Repliable,
  id: string,
  body: TypedReply,
  options: CallOptions = {},
): Promise<ReplyOutcome> {
  const sessionId = parse(object({ id: identifier }), { id }).id;
  const reply = await firstReceived(context, sessionId, body, options);
  if (!parley.actions.listsPromptly) await pause(INDEX_LAG_MS);
  const offers = await offersIn(parley, sessionId, reply, options);

  const repeated = offers.find(({ earlier }) => earlier);
  if (repeated?.earlier) return withStatus(200, { decision: repeated.earlier, resource: repeated.resource });
  const [only, ...others] = offers;
  if (!only) {
    if (options.scope && !options.scope.sessionIds.includes(sessionId)) throw notFound('session');
    return withStatus(200, { decision: 'none', resource: null });
  }
  if (others.length === 0) return only.send();
  const waiting: (Action | Clarification)[] = offers.map(({ resource }) => resource);
  return withStatus(200, { decision: 'unclear', resource: null, waiting });
}
