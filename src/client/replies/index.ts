import pMap from 'p-map';
import { typedReplyBody, whyUnidentified, type TypedReply } from '../../domain/approvals/typed-reply';
import { isActionId, isRetryKey } from '../../domain/calls/repeats';
import { addresseeOf } from '../../domain/replies/addressee';
import { isRefusal, notFound, ParleyError } from '../../domain/shared/errors';
import { identifier, object, parse } from '../../domain/shared/shape';
import type { Actions } from '../actions';
import type { Clarifications } from '../clarifications';
import { withStatus, type CallOptions } from '../../domain/calls';
import type { ClientContext } from '../context';
import { hash } from '../../temporal/hash';
import { beginNote, endNote } from '../../temporal/notes';
import { mayWaitIn } from '../sessions/members';
import { checkBody } from '../resources/commands';
import type { Offer } from './offers';
import type { ReplyOutcome } from '../../domain/calls/results';

export type { TypedReply };

/* Gives a chat's message to the question or the action that waits for its sender. */

export interface Repliable {
  actions: Actions;
  clarifications: Clarifications;
}

const READS_AT_ONCE = 20;
/** How many of each flow's newest resources 0.2.0 searched for a message's first decision. */
const RECENT = 10;

/** Fixes the time of receipt once, and never later than now. */
function received(body: TypedReply): TypedReply & { received_at: string } {
  const reply = checkBody(typedReplyBody, body);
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
  const flow = isActionId(id) ? parley.actions : parley.clarifications;
  return flow.prepareOffer(id, received(body), options);
}

async function take(offer: Offer | undefined): Promise<ReplyOutcome> {
  if (offer?.earlier) return withStatus(200, { decision: offer.earlier, resource: offer.resource });
  return offer?.waits ? offer.send() : withStatus(200, { decision: 'none', resource: null });
}

/** Offers typed text to one question or action. With an `idempotencyKey`, a repeat gets the first decision again. */
export async function offerReply(
  parley: Repliable,
  resourceId: string,
  body: TypedReply,
  options: CallOptions = {},
): Promise<ReplyOutcome> {
  return take(await prepareOffer(parley, resourceId, body, options));
}

/** Undefined for a resource that the caller may not see, or that Temporal has forgotten. */
function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (isRefusal(error, 'not_found', 'not_active')) return undefined;
    throw error;
  });
}

/** A note of 0.2.0 does not say whom its message was for. Only the resource that took the message knows. */
async function findTaker(
  { actions, clarifications }: Repliable,
  session_id: string,
  offerTo: (id: string) => Promise<Offer | undefined>,
): Promise<Offer | undefined> {
  const pages = await Promise.all([actions, clarifications].map((flow) => flow.list({ session_id, limit: RECENT })));
  const offers = await Promise.all(pages.flatMap(({ items }) => items.map(({ id }) => offerTo(id))));
  return offers.find((offer) => offer?.earlier);
}

/**
 * `POST /v1/sessions/:id/reply`. A note keeps when the message first came, and then whom it was for. So a second delivery
 * can decide nothing else, such as the next action, or the refund that this same message led to.
 */
export async function replyInSession(
  context: ClientContext,
  parley: Repliable,
  id: string,
  body: TypedReply,
  given: CallOptions = {},
): Promise<ReplyOutcome> {
  const sessionId = parse(object({ id: identifier }), { id }).id;
  const { text, by, received_at } = received(body);
  const refusal = whyUnidentified(body, given.idempotencyKey);
  if (refusal) throw new ParleyError(refusal);
  const ownKey = isRetryKey(given.idempotencyKey) ? undefined : given.idempotencyKey;
  const options = { ...given, idempotencyKey: ownKey ?? hash(text, Date.parse(body.received_at ?? '')) };

  const note = `received_${hash(context.taskQueue, sessionId, by, options.idempotencyKey)}`;
  const reply = { ...body, received_at: await beginNote(context, note, received_at, 'when a chat message first came') };
  const offerTo = (each: string): Promise<Offer | undefined> => unlessGone(prepareOffer(parley, each, reply, options));
  const found = await pMap(await mayWaitIn(context, sessionId), offerTo, { concurrency: READS_AT_ONCE });
  const offers = found.filter((offer) => offer !== undefined);
  const addressee = addresseeOf({ text, by, writtenAt: Date.parse(reply.received_at) }, offers);
  const first = await endNote(context, note, addressee.is === 'one' ? `For ${addressee.id}` : `For ${addressee.is}`);

  if (first === 'For unclear') {
    const meant = addressee.is === 'unclear' ? addressee.ids : addressee.is === 'one' ? [addressee.id] : [];
    const waiting = offers.map(({ resource }) => resource).filter((resource) => meant.includes(resource.id));
    return withStatus(200, { decision: 'unclear', resource: null, waiting });
  }
  const target = /^For (\w+_\S+)$/.exec(first)?.[1];
  let offer: Offer | undefined;
  if (target) offer = offers.find(({ resource }) => resource.id === target) ?? (await offerTo(target));
  else if (!first.startsWith('For ')) offer = await findTaker(parley, sessionId, offerTo);
  if (!offer && options.scope && !options.scope.sessionIds.includes(sessionId)) throw notFound('session');
  return take(offer);
}
