import pMap from 'p-map';
import type { ParleyClient } from '../../client';
import { offerReply } from '../../client/replies';
import { resourcesOf, type Decidable } from '../../client/resources';
import { statusOf } from '../../domain/calls';
import { waitsFor } from '../../client/replies/offers';
import { cardsId, cardsKey, chatOfRoom } from '../../temporal/chat-ids';
import { millisOf } from '../../temporal/history';
import { readRun } from '../../temporal/reading';
import { optionLines, promptOf, revisionOf, ballotOf } from '../../connectors/shared/cards';
import { subjectOf } from '../../client/chats/people';
import { PHRASES } from '../../connectors/shared/phrases';
import { isAction } from '../../domain/approvals/audience';
import type { Cards } from '../../domain/cards/state';
import { isOverheard, nameOnChannel, type ChatMemory, type ReceivedMessage } from '../../domain/chats/flow';
import { misreadingOf } from '../../domain/clarifications/typed';
import { addresseeOf, isNumber, type Addressee, type Candidate, type ShownCard } from '../../domain/replies/addressee';
import { mentioned, mentionsAnybody, type Named } from '../../domain/rooms/mentions';
import { ParleyError } from '../../domain/shared/errors';
import { timestamp } from '../../domain/shared/time';
import type { Action } from '../../domain/actions/resource';
import { streamFlow } from '../../domain/streams/flow';
import type { ChatStreams } from './chat-streams';

/* Gathers what a chat has shown to a message's sender, and acts on whom the message is then found to be for. */

export type Found = Addressee & {
  /** The revision that the sender was shown. */
  revision?: number;
  /** The words of a question that they may never have got. */
  question?: string;
  /** True if something waits for them, and the message holds a mention, which may be the bot's own. */
  isAwaited?: boolean;
};

type ChatCard = Cards['cards'][number];

/** A quick reply can overtake the report that its card was sent, so that report is awaited for this long. */
const SENT_REPORT_WAIT_S = 3;
const READS_AT_ONCE = 10;
const NOBODY: Found = { is: 'nobody' };

/** The host's `people` or one of its groups has failed. */
export class LookupError extends Error {}

function lookupFailed(cause: unknown): never {
  throw new LookupError('The sender of a message could not be looked up', { cause });
}

export async function senderOf(
  { context, channel }: ChatStreams,
  user: string,
): Promise<{ subject: string; mapped: boolean }> {
  const subject = await subjectOf(context.config, channel, user).catch(lookupFailed);
  return { subject: subject ?? nameOnChannel(channel.name, user), mapped: subject !== undefined };
}

function writtenAt({ written_at = Infinity, receivedAt }: ReceivedMessage): number {
  return Math.min(written_at, receivedAt);
}

/** The cards in this chat that ask for a decision on the resource's current ballot. */
function cardsInChat({ context, address }: ChatStreams, resource: Decidable): Promise<ChatCard[]> {
  const ballot = ballotOf(resource);
  const inChat = ({ cards }: Cards): ChatCard[] =>
    cards.filter(
      (card) => card.channel === address.channel && card.chat === address.chat && card.turn === ballot && card.decides,
    );
  const id = cardsId(cardsKey(context.taskQueue, resource.id));
  return resourcesOf(context).cards.watch(id, {}, async (watch) => {
    const isBeingSent = ({ status, retryAt }: ChatCard): boolean => status === 'pending' || retryAt !== null;
    await watch.until((cards) => !inChat(cards).some(isBeingSent), SENT_REPORT_WAIT_S);
    return inChat(watch.resource);
  });
}

function asShown({ status, retryAt, at, ref, cut }: ChatCard): ShownCard {
  const isLost = status === 'failed' && retryAt === null;
  const fate = status === 'sent' ? 'sent' : status === 'pending' ? 'sending' : isLost ? 'failed' : 'unknown';
  return { fate, at, ref, cut };
}

/** A question that was repeated in reply to an earlier message has been shown, if that reply is known to have arrived. */
async function repeatsOf(streams: ChatStreams, id: string, { repeated }: ChatMemory): Promise<ShownCard[]> {
  if (repeated?.id !== id) return [];
  const workflowId = streams.idOf(repeated.messageId);
  const reply = await resourcesOf(streams.context).streams.find({ workflowId });
  return reply?.resource.status === 'delivered' ? [{ fate: 'sent', at: repeated.at }] : [];
}

/** When the reply to a message last did anything. One that is still being written may say something at any moment. */
async function repliedAt(streams: ChatStreams, messageId: string): Promise<number> {
  let at = 0;
  const address = { workflowId: streams.idOf(messageId) };
  const reading = await readRun(streams.context.temporal, streamFlow, address, ({ eventTime }) => {
    at = millisOf(eventTime);
  });
  return reading?.resource.status === 'open' ? Infinity : at;
}

/** When the bot last spoke of something other than this action. `replies` has the time of each reply, latest first. */
function spokeAt({ id, customer }: Action, by: string, { room }: ChatMemory, replies: number[]): number {
  if (room) return room.said?.waitingOn === id ? 0 : (room.said?.at ?? 0);
  // One reply to the customer is taken to be the one that made the proposal.
  return replies[customer.id === by ? 1 : 0] ?? 0;
}

/** The member of the chat's room that asked or proposed this. */
async function askerOf(parley: ParleyClient, { id, session_id }: Decidable): Promise<Named | undefined> {
  return chatOfRoom(session_id) && (await parley.rooms.askerOf(session_id, id));
}

function questionText(resource: Decidable): string | undefined {
  if (isAction(resource)) return undefined;
  const options = resource.questions.flatMap((question) => question.options);
  return [promptOf(resource), ...optionLines(options)].join('\n');
}

/** Finds whom a message is for among the resources whose cards a chat has shown, and which of those have ended. */
export async function findAddressee(
  parley: ParleyClient,
  streams: ChatStreams,
  message: ReceivedMessage,
  memory: ChatMemory,
): Promise<{ waiting: Found; ended: string[] }> {
  const { context, address, channel } = streams;
  const resources = resourcesOf(context);
  const ended: string[] = [];
  // A message that already has its stream has been dealt with, and is being delivered again.
  if (await resources.streams.find({ workflowId: streams.idOf(message.id) })) return { waiting: NOBODY, ended };

  const { subject, mapped } = await senderOf(streams, message.user);
  const members = channel.options.room?.members ?? [];
  const mentionsMember = mentioned(message.text, members).length > 0;
  let replies: Promise<number[]> | undefined;
  async function movedOnAt(action: Action): Promise<number> {
    replies ??= pMap(memory.room ? [] : (memory.passedOnIds ?? []), (id) => repliedAt(streams, id));
    const latestFirst = (await replies).toSorted((a, b) => b - a);
    return Math.max(memory.passedOnAt, spokeAt(action, subject, memory, latestFirst));
  }
  async function candidateFor(id: string): Promise<Candidate | undefined> {
    const resource = (await resources.read(id))?.resource;
    if (!resource || ballotOf(resource) === null) return void ended.push(id);
    const cards = (await cardsInChat(streams, resource)).filter(({ origin }) => mapped || origin);
    if (cards.length === 0) return undefined;
    // A group that cannot be looked up holds up the message, but only in the own chat of somebody who may be in it.
    const onFailure = mapped && !address.group ? lookupFailed : (): boolean => false;
    return {
      resource,
      waits: await waitsFor(context, resource, subject).catch(onFailure),
      asker: mentionsMember ? await askerOf(parley, resource) : undefined,
      shown: { prompt: promptOf(resource), cards: [...(await repeatsOf(streams, id, memory)), ...cards.map(asShown)] },
      passedAt: isAction(resource) ? await movedOnAt(resource) : undefined,
    };
  }
  const candidates = (await pMap(memory.cards, candidateFor, { concurrency: READS_AT_ONCE })).filter((each) => !!each);
  const { text, quoted, replies_to: repliesTo } = message;
  const where = { members, isPublic: address.group, isOverheard: isOverheard(message) };
  const found = addresseeOf(
    { text, by: subject, writtenAt: writtenAt(message), quoted, repliesTo, ...where },
    candidates,
  );
  if (found.is === 'nobody')
    return { waiting: { ...found, isAwaited: mentionsAnybody(text) && candidates.some(({ waits }) => waits) }, ended };

  const meant = candidates.find(({ resource }) => resource.id === (found.is === 'one' ? found.id : found.ids[0]));
  const mayHaveMissed =
    found.is === 'unclear' && found.why === 'unconfirmed' && !meant?.shown?.cards.some(({ cut }) => cut);
  const question = meant && mayHaveMissed ? questionText(meant.resource) : undefined;
  return { waiting: { ...found, revision: meant && revisionOf(meant.resource), question }, ended };
}

/** Offers a message to what it is for. Gives what to tell its sender, or undefined if it is an ordinary message. */
export async function offerMessage(
  parley: ParleyClient,
  streams: ChatStreams,
  message: ReceivedMessage,
  by: string,
  found: Found,
): Promise<string | undefined> {
  if (found.is === 'nobody') return undefined;
  const phrases = PHRASES[streams.channel.language];
  if (found.is === 'unclear') {
    if (!found.responds) return undefined;
    if (found.question !== undefined) return `${phrases.askAgain}\n\n${found.question}`;
    const hints: Partial<Record<typeof found.why, string>> = {
      several: phrases.several,
      cut: phrases.onlyOnPage,
      not_text: phrases.textOnly,
    };
    return hints[found.why] ?? phrases.whichCard;
  }

  const reply = { text: found.text, by, revision: found.revision, received_at: timestamp(writtenAt(message)) };
  try {
    const outcome = await offerReply(parley, found.id, reply, { idempotencyKey: streams.idOf(message.id) });
    const { decision, resource } = outcome;
    if (!resource) return undefined;
    const misreading = outcome.reason && !isAction(resource) && misreadingOf(resource.questions, found.text);
    if (misreading) return phrases.misread(misreading);
    if (decision === 'unclear') return !isAction(resource) && isNumber(found.text) ? phrases.replyWithLabel : undefined;
    return statusOf(outcome) === 202 ? phrases.queued : phrases.counted;
  } catch (error) {
    if (!(error instanceof ParleyError) || error.status >= 429) throw error;
    return error.code === 'stale' ? phrases.stale : undefined;
  }
}
