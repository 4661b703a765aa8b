import type { ParleyClient } from '../../client';
import { cardsId, cardsKey, ConnectorResources, type Decidable } from '../../client/connectors';
import { offerReply } from '../../client/replies';
import { statusOf } from '../../client/shared/call';
import { waitsFor } from '../../client/typed-replies';
import { promptOf, revisionOf, turnOf } from '../../connectors/shared/cards';
import { subjectOf } from '../../connectors/shared/people';
import { PHRASES } from '../../connectors/shared/phrases';
import { isAction, shownAt } from '../../domain/approvals/audience';
import type { Cards } from '../../domain/cards/state';
import { nameOnChannel, type ReceivedMessage } from '../../domain/chats/flow';
import { readSoleAnswer } from '../../domain/clarifications/typed';
import { readReply } from '../../domain/replies';
import { ParleyError } from '../../domain/shared/errors';
import { oneLine } from '../../domain/shared/text';
import { timestamp } from '../../domain/shared/time';
import type { ChatStreams } from './chat-streams';

/*
 * A message decides a question or an action only if its sender can have meant nothing else, and had the whole of its
 * prompt in this chat before they wrote.
 */

/** A question or an action that a message may be about, as its card showed it. */
export interface Waiting {
  id: string;
  revision: number;
  isQuestion: boolean;
  /** True for a question that would take the message as its answer. */
  wouldBeAnswered: boolean;
  /**
   * Why the message cannot decide it: its card showed only a part, or is not known to have been shown, or the message
   * replies to something else, or the conversation has moved on since an action was put up.
   */
  obstacle?: 'cut' | 'unconfirmed' | 'other_message' | 'moved_on';
}

type ChatCard = Cards['cards'][number];

/** A quick reply can overtake the report that its card was sent, so that report is awaited for this long. */
const SENT_REPORT_WAIT_S = 3;
const READS_AT_ONCE = 10;
const NUMBER = /^\d{1,2}$/;
/** A message of media alone, for which connectors write markers such as `[photo]`. */
const ONLY_MEDIA = /^(\[[a-z_]+\]\s*)+$/;
/** What a chat app's own buttons and links send. */
const BOT_COMMAND = /^\/(start|help|settings|cancel|stop)\b(?!\/)/;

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

/**
 * Whether `quoted` holds `prompt` as whole lines, so that a quotation of "Pay 50" is not taken for one of "Pay 5". A
 * connector may have respelt `<` and `](` to keep them from being read as markup.
 */
export function quotesPrompt(quoted: string, prompt: string): boolean {
  const linesOf = (text: string): string =>
    text
      .replaceAll('＜', '<')
      .replaceAll('] (', '](')
      .split('\n')
      .map((line) => oneLine(line.replace(/^[>\s]+/, ''), Infinity))
      .filter(Boolean)
      .join('\n');
  return `\n${linesOf(quoted)}\n`.includes(`\n${linesOf(prompt)}\n`);
}

/** The cards in this chat that ask for a decision on the resource's current turn. */
function cardsInChat({ context, address }: ChatStreams, resource: Decidable): Promise<ChatCard[]> {
  const turn = turnOf(resource);
  const inChat = ({ cards }: Cards): ChatCard[] =>
    cards.filter(
      (card) => card.channel === address.channel && card.chat === address.chat && card.turn === turn && card.decides,
    );
  const id = cardsId(cardsKey(context.taskQueue, resource.id));
  return ConnectorResources.of(context).cards.watch(id, {}, async (watch) => {
    const isBeingSent = ({ status, retryAt }: ChatCard): boolean => status === 'pending' || retryAt !== null;
    await watch.until((cards) => !inChat(cards).some(isBeingSent), SENT_REPORT_WAIT_S);
    return inChat(watch.resource);
  });
}

function takesAsAnswer({ wouldBeAnswered, obstacle }: Waiting): boolean {
  return wouldBeAnswered && !obstacle;
}

function soundsLikeDecision(text: string): boolean {
  return readReply(text) !== 'unclear' || NUMBER.test(text);
}

/** When the terms that now wait were fixed. A first prompt takes a while, and a correction may come before it is ready. */
function termsFixedAt(resource: Decidable): number {
  const isFirst = isAction(resource) && revisionOf(resource) === 1 && !resource.approval?.stage;
  return isFirst ? Date.parse(resource.created_at) : shownAt(resource);
}

/** Undefined if the message cannot be about any of the resource's `cards`. */
function asWaiting(
  resource: Decidable,
  cards: ChatCard[],
  message: ReceivedMessage,
  passedOnAt: number,
): Waiting | undefined {
  const { quoted, replies_to } = message;
  const isQuestion = !isAction(resource);
  const wouldBeAnswered = isQuestion && readSoleAnswer(resource.questions, message.text) !== undefined;
  const waiting = { id: resource.id, revision: revisionOf(resource), isQuestion, wouldBeAnswered };
  const quotesIt = quoted !== undefined && quotesPrompt(quoted, promptOf(resource));
  // A reply to anything else, such as a card that has ended, is not about this resource.
  const isMeant = ({ ref }: ChatCard): boolean => {
    if (replies_to !== undefined && ref !== undefined) return replies_to === ref;
    return quoted === undefined ? replies_to === undefined : quotesIt;
  };
  const meant = cards.filter(isMeant);
  const sent = meant.findLast(({ status, at }) => status === 'sent' && at <= writtenAt(message));
  if (sent?.cut) return { ...waiting, obstacle: 'cut' };
  if (sent) {
    // After "no, make it 50" has gone to the agent, an "ok" may be meant for the agent's reply.
    const movedOn =
      !isQuestion && passedOnAt > termsFixedAt(resource) && quoted === undefined && replies_to === undefined;
    return movedOn ? { ...waiting, obstacle: 'moved_on' } : waiting;
  }
  if (writtenAt(message) < shownAt(resource)) return undefined;
  // Whoever quotes the whole prompt has seen it, in a paused agent's slot or on a card that was never confirmed.
  // An earlier card may hold the same words. Answering a question again does no harm, but consent is never assumed.
  const quotable = isQuestion ? cards : meant.filter(({ status }) => status !== 'pending');
  if (quotesIt && quotable.some(({ cut }) => !cut)) return waiting;
  if (meant.some(({ status, retryAt }) => status !== 'failed' || retryAt !== null)) {
    return { ...waiting, obstacle: 'unconfirmed' };
  }
  // Passing this message on would cancel what waits, although its sender may have meant to respond.
  const mayRespond = isQuestion || soundsLikeDecision(message.text);
  return mayRespond && cards.some(({ status }) => status === 'sent')
    ? { ...waiting, obstacle: 'other_message' }
    : undefined;
}

/**
 * Of the resources whose cards a chat has shown, finds those that the message may be about, and those that have ended.
 * It gives at most two of the first kind, which is enough to tell one from several.
 */
export async function findWaiting(
  streams: ChatStreams,
  message: ReceivedMessage,
  ids: string[],
  passedOnAt: number,
): Promise<{ waiting: Waiting[]; ended: string[] }> {
  const resources = ConnectorResources.of(streams.context);
  const waiting: Waiting[] = [];
  const ended: string[] = [];
  // A message that already has its stream has been dealt with, and is being delivered again.
  if (await resources.streams.find({ workflowId: streams.idOf(message.id) })) return { waiting, ended };

  const { subject, mapped } = await senderOf(streams, message.user);
  async function examine(id: string): Promise<void> {
    const resource = (await resources.read(id))?.resource;
    if (!resource || turnOf(resource) === null) return void ended.push(id);
    const cards = (await cardsInChat(streams, resource)).filter(({ origin }) => mapped || origin);
    if (cards.length === 0) return;
    // A group that cannot be looked up holds up the message, but only in the own chat of somebody who may be in it.
    const onFailure = mapped && !streams.address.group ? lookupFailed : (): boolean => false;
    if (!(await waitsFor(streams.context, resource, subject).catch(onFailure))) return;
    const found = asWaiting(resource, cards, message, passedOnAt);
    if (found) waiting.push(found);
  }
  for (let start = 0; start < ids.length; start += READS_AT_ONCE) {
    await Promise.all(ids.slice(start, start + READS_AT_ONCE).map(examine));
  }
  const meant = waiting
    .filter(({ obstacle }) => obstacle !== 'other_message')
    .sort((a, b) => Number(takesAsAnswer(b)) - Number(takesAsAnswer(a)));
  return { waiting: meant.length > 0 ? meant.slice(0, 2) : waiting.slice(0, 1), ended };
}

/** Offers a message to what waits for its sender. Gives what to tell them, or undefined if it is an ordinary message. */
export async function offerMessage(
  parley: ParleyClient,
  streams: ChatStreams,
  message: ReceivedMessage,
  by: string,
  [first, second]: Waiting[],
): Promise<string | undefined> {
  if (!first) return undefined;
  const phrases = PHRASES[streams.channel.language];
  if (second || first.obstacle) {
    const mayRespond = first.obstacle === 'other_message' || takesAsAnswer(first) || soundsLikeDecision(message.text);
    if (!mayRespond) return undefined;
    if (second) return phrases.several;
    return first.obstacle === 'cut' ? phrases.onlyOnPage : phrases.whichCard;
  }
  if (first.isQuestion && (ONLY_MEDIA.test(message.text) || BOT_COMMAND.test(message.text))) return phrases.textOnly;

  const reply = { text: message.text, by, revision: first.revision, received_at: timestamp(writtenAt(message)) };
  try {
    const outcome = await offerReply(parley, first.id, reply, { idempotencyKey: streams.idOf(message.id) });
    const { decision, resource } = outcome;
    if (decision === 'unclear' && first.isQuestion && NUMBER.test(message.text)) return phrases.replyWithLabel;
    if (decision === 'unclear' || !resource) return undefined;
    return statusOf(outcome) === 202 ? phrases.queued : phrases.counted;
  } catch (error) {
    if (!(error instanceof ParleyError) || error.status >= 429) throw error;
    return error.code === 'stale' ? phrases.stale : undefined;
  }
}
