import { statusOf, type ParleyClient } from '../../client';
import { cameFromChat } from '../../client/connectors';
import { prepareOffer } from '../../client/replies';
import type { Offer, ReplyOutcome } from '../../client/typed-replies';
import { awaitsOnlyOthers, hasVotes, isAction } from '../../domain/approvals/audience';
import type { MessageEvent } from '../../domain/rooms/log';
import { mentioned, withoutMention } from '../../domain/rooms/mentions';
import type { OfferReport } from '../../domain/rooms/posts';
import type { OfferInput } from '../../domain/rooms/tasks';
import { timestamp } from '../../domain/shared/time';
import { notJudgedYet, readRequested, unlessRefused } from '../agents/requests';

/** Holds the message against the requests of the waiting members that it mentions, or else against all of them. */
async function prepareOffers(parley: ParleyClient, input: OfferInput, message: MessageEvent): Promise<Offer[]> {
  const { event_id, actor, payload } = message;
  const members = input.targets.map(({ member }) => member);
  const handles = mentioned(payload.text, members).map(({ handle }) => handle);
  const targets = input.targets.filter(({ member }) => handles.length === 0 || handles.includes(member.handle));
  const offers = targets.map(async ({ id, member }) => {
    const reply = { text: withoutMention(payload.text, member), by: actor.id, received_at: timestamp(input.at) };
    return reply.text === '' ? undefined : unlessRefused(prepareOffer(parley, id, reply, { idempotencyKey: event_id }));
  });
  return (await Promise.all(offers)).filter((offer) => offer !== undefined);
}

/** With several requests waiting for its sender, a message decides none. */
async function decide(offers: Offer[]): Promise<ReplyOutcome['decision']> {
  const earlier = offers.find(({ earlier }) => earlier)?.earlier;
  const [only, other] = offers.filter(({ waits }) => waits);
  if (earlier || !only || other) return earlier ?? 'none';
  const outcome = await unlessRefused(only.send());
  if (outcome && statusOf(outcome) === 202) throw notJudgedYet();
  return outcome?.decision ?? 'none';
}

/** Offers a person's message to what its thread waits for. Safe to repeat: a second try gives the first one's answer. */
export async function offerMessage(
  parley: ParleyClient,
  input: OfferInput,
  message: MessageEvent | undefined,
): Promise<OfferReport> {
  const report = { kind: 'offered' as const, seq: input.seq, decided: false, withStaff: [] };
  const by = message?.actor.id;
  if (!by) return report;
  const offeredByChat = message.kind === 'message.user' && cameFromChat(input.roomId, message.payload.metadata);
  const offers = offeredByChat ? [] : await prepareOffers(parley, input, message);
  if (!['unclear', 'none'].includes(await decide(offers))) return { ...report, decided: true };

  // A manager's "yes" that could also be the answer to a question must not cancel what the customer has confirmed.
  const waiting = offers.filter(({ waits }) => waits).map(({ resource }) => resource.id);
  const inDoubt = waiting.length > 1 ? waiting : [];
  const resources = await Promise.all(input.targets.map(({ id }) => unlessRefused(readRequested(parley, id))));
  const withStaff = resources
    .filter((resource) => resource !== undefined && isAction(resource))
    .filter((action) => awaitsOnlyOthers(action, by) || (inDoubt.includes(action.id) && hasVotes(action)));
  return { ...report, withStaff: withStaff.map(({ id }) => id) };
}
