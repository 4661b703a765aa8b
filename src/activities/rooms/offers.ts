import { statusOf, type ParleyClient } from '../../client';
import { cameFromChat } from '../../client/chats/signals';
import { prepareOffer } from '../../client/replies';
import type { Offer } from '../../client/replies/offers';
import { addresseeOf, unmovedBy, type Candidate, type TypedMessage } from '../../domain/replies/addressee';
import type { MessageEvent } from '../../domain/rooms/log';
import type { OfferReport } from '../../domain/rooms/posts';
import type { StoredRoom } from '../../domain/rooms/room';
import type { OfferInput } from '../../domain/rooms/tasks';
import { timestamp } from '../../domain/shared/time';
import { resourceOf } from '../../domain/subagents/waits';
import { notJudgedYet, unlessRefused } from '../agents/requests';
import type { ReplyOutcome } from '../../domain/calls/results';

/** The room as it is stored, and the thread's latest messages, which end with the one to offer. */
export interface Surroundings {
  room: StoredRoom | undefined;
  messages: MessageEvent[];
}

export const MESSAGES_TO_READ = 50;

/** The discussion that a request belongs to, and when the same person, or another turn, last wrote since that began. */
function placeOf({ room, messages }: Surroundings, id: string): Pick<Candidate, 'discussionId' | 'passedAt'> {
  const { discussionId, taskId } = room?.waits?.find((wait) => resourceOf(wait) === id) ?? {};
  const openingSeq = room?.discussions.find((each) => each.id === discussionId)?.openingSeq ?? Infinity;
  const since = messages.slice(0, -1).filter(({ seq }) => seq > openingSeq);
  const latest = since.findLast(({ kind, actor, payload }) =>
    kind === 'message.user' ? actor.id === messages.at(-1)?.actor.id : payload.task_id !== taskId,
  );
  // What is too far back to be read may have been theirs too.
  const passed = latest ?? (since.length === MESSAGES_TO_READ - 1 ? since[0] : undefined);
  return { discussionId, passedAt: passed && Date.parse(passed.created_at) };
}

async function decide(
  message: TypedMessage,
  candidates: (Candidate & Offer)[],
): Promise<Pick<OfferReport, 'decided' | 'askAgain'>> {
  const earlier = candidates.find(({ earlier }) => earlier)?.earlier;
  const addressee = addresseeOf(message, candidates);
  const decides = (decision: ReplyOutcome['decision'] = 'none'): boolean => !['unclear', 'none'].includes(decision);
  if (earlier || addressee.is !== 'one') return { decided: decides(earlier) };
  const offer = candidates.find(({ resource }) => resource.id === addressee.id);
  const outcome = offer && (await unlessRefused(offer.send(addressee.text)));
  if (outcome && statusOf(outcome) === 202) throw notJudgedYet();
  if (outcome?.reason) return { decided: true, askAgain: { id: addressee.id, text: outcome.reason } };
  return { decided: decides(outcome?.decision) };
}

/** Offers a person's message to what its thread waits for. Safe to repeat: a second try gives the first one's answer. */
export async function offerMessage(
  parley: ParleyClient,
  input: OfferInput,
  around: Surroundings,
): Promise<OfferReport> {
  const report = { kind: 'offered' as const, seq: input.seq, decided: false, withStaff: [] };
  const event = around.messages.at(-1);
  const by = event?.actor.id;
  if (event?.kind !== 'message.user' || !by) return report;
  const { text, metadata } = event.payload;
  const offeredByChat = cameFromChat(input.roomId, metadata);
  const members = around.room?.settings.members ?? input.targets.map(({ member }) => member);
  const isOverheard = offeredByChat && metadata?.overheard === true;
  const message = { text, by, writtenAt: input.at, members, isPublic: true, isOverheard };

  const reply = { text, by, received_at: timestamp(input.at) };
  const found = input.targets.map(async ({ id, member: asker }) => {
    const offer = await unlessRefused(prepareOffer(parley, id, reply, { idempotencyKey: event.event_id }));
    return offer ? { ...offer, ...placeOf(around, id), asker, waits: offer.waits && !offeredByChat } : [];
  });
  const candidates = (await Promise.all(found)).flat();
  const result = await decide(message, candidates);
  return result.decided ? { ...report, ...result } : { ...report, withStaff: unmovedBy(message, candidates) };
}
