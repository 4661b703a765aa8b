import type { Action } from '../actions/resource';
import { awaitsOnlyOthers, hasVotes, isAction, shownAt } from '../approvals/audience';
import type { Clarification } from '../clarifications/resource';
import { misreadingOf, readSoleAnswer } from '../clarifications/typed';
import { mentioned, mentionsAnybody, withoutMention, type Named } from '../rooms/mentions';
import { oneLine } from '../shared/text';
import { readReply } from './index';

/*
 * Whom a typed message is for, in a session, a chat or a room. It is for a question or an action only if its writer can
 * have meant nothing else, and had been shown the whole prompt before they wrote.
 */

export interface TypedMessage {
  text: string;
  by: string;
  writtenAt: number;
  /** The agents that it may mention. */
  members?: Named[];
  /** True where other people read it too, so that any `@name` is somebody. */
  isPublic?: boolean;
  /** True in a group, if it neither mentions the bot nor replies to it. */
  isOverheard?: boolean;
  /** The text of the message that it replies to, and the connector's name for that message. */
  quoted?: string;
  repliesTo?: string;
}

/** A message in the writer's chat that shows a prompt. */
export interface ShownCard {
  /** `failed` only if it is known not to have arrived, and will not be sent again. */
  fate: 'sent' | 'sending' | 'unknown' | 'failed';
  at: number;
  ref?: string;
  /** True if it shows only a part of the prompt. */
  cut?: boolean;
}

/** A question or an action that a message may be for. */
export interface Candidate {
  resource: Action | Clarification;
  /** Whether it would take a decision from the writer now, by its names and groups. */
  waits: boolean;
  /** True even if it began to wait only after the message was written. */
  waitsNow?: boolean;
  /** In a room, the member that asked or proposed, and the discussion in which it did. */
  asker?: Named;
  discussionId?: string;
  /** In a chat, where only a card shows it. Elsewhere it counts as shown from the moment that it waits. */
  shown?: { prompt: string; cards: ShownCard[] };
  /** When a message last went past it to an agent, who may have replied, or an agent last spoke of something else. */
  passedAt?: number;
}

/**
 * Why a message cannot decide: several things wait; the card shows only a part, or is not known to have arrived; the
 * message replies to something else, or holds no text; or the conversation has moved on since an action was put up.
 */
type Obstacle = 'several' | 'cut' | 'unconfirmed' | 'other_message' | 'not_text' | 'moved_on';

export type Addressee =
  | { is: 'nobody' }
  /** `text` is what to offer to it. */
  | { is: 'one'; id: string; text: string }
  /** `responds` is true if the message reads as a response, so that its writer should learn why it did nothing. */
  | { is: 'unclear'; why: Obstacle; ids: string[]; responds: boolean };

interface Match {
  id: string;
  text: string;
  responds: boolean;
  obstacle?: Obstacle;
}

/** A message of media alone, for which connectors write markers such as `[photo]`, or what a chat app's own buttons send. */
const NOT_TEXT = /^(\[[a-z_]+\]\s*)+$|^\/(start|help|settings|cancel|stop)\b(?!\/)/;

/** Begins with a name and goes on, or asks something: "@lee wait" and "was it, @lee?", but not "I am @kim_99". */
const SPOKEN_TO = /^[@＠]\S+\s|[?？]/;

/** How far the clock that stamps a message may be behind the one that says when a prompt was shown. */
const CLOCK_SLACK_MS = 10_000;

export function isNumber(text: string): boolean {
  return /^\d{1,2}$/.test(text);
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

/** When the terms that now wait were fixed. A first prompt takes a while, and a correction may come before it is ready. */
function termsFixedAt(action: Action): number {
  const isFirst = (action.approval?.revision ?? 1) === 1 && !action.approval?.stage;
  return isFirst ? Date.parse(action.created_at) : shownAt(action);
}

/** What the message says to this candidate, or undefined if it speaks to somebody else. */
function textFor(message: TypedMessage, { resource, asker, shown }: Candidate): string | undefined {
  const { members = [], isPublic, isOverheard, repliesTo } = message;
  if (isOverheard && !shown?.cards.some(({ ref }) => ref !== undefined && ref === repliesTo)) return undefined;
  if (mentioned(message.text, members).some(({ handle }) => handle !== asker?.handle)) return undefined;
  const text = asker ? withoutMention(message.text, asker) : message.text;
  // A session's host does not say who else is there, so the words must show that the name is being spoken to.
  const mayBeAside = isPublic ?? (!shown && SPOKEN_TO.test(text.trim()));
  if (!mayBeAside || !mentionsAnybody(text)) return text;
  // A name can itself be the answer: one of the options, or said alone to the member that asked.
  const answer = isAction(resource) ? undefined : readSoleAnswer(resource.questions, text);
  const isSaidToAsker = text !== message.text.trim() && /^\S+$/.test(text);
  return answer && (answer.selected_options || isSaidToAsker) ? text : undefined;
}

/** How far a chat's cards had shown the candidate to the writer. */
function sightOf(
  { quoted, repliesTo, writtenAt }: TypedMessage,
  { resource, shown }: Candidate,
): 'seen' | 'unseen' | 'cut' | 'unconfirmed' | 'other_message' {
  if (!shown) return writtenAt < shownAt(resource) ? 'unseen' : 'seen';
  const { prompt, cards } = shown;
  const quotesIt = quoted !== undefined && quotesPrompt(quoted, prompt);
  // A reply to anything else, such as a card that has ended, is not about this resource.
  const meant = cards.filter(({ ref }) => {
    if (repliesTo !== undefined && ref !== undefined) return repliesTo === ref;
    return quoted === undefined ? repliesTo === undefined : quotesIt;
  });
  const sent = meant.findLast(({ fate, at }) => fate === 'sent' && at <= writtenAt);
  if (sent) return sent.cut ? 'cut' : 'seen';
  if (writtenAt < shownAt(resource)) return 'unseen';
  // Whoever quotes the whole prompt has seen it, in a paused agent's slot or on a card that was never confirmed.
  // An earlier card may hold the same words. Answering a question again does no harm, but consent is never assumed.
  const quotable = isAction(resource) ? meant.filter(({ fate }) => fate !== 'sending') : cards;
  if (quotesIt && quotable.some(({ cut }) => !cut)) return 'seen';
  if (meant.some(({ fate }) => fate !== 'failed')) return 'unconfirmed';
  return cards.some(({ fate }) => fate === 'sent') ? 'other_message' : 'unseen';
}

/** Undefined if the message cannot be for this candidate. */
function match(message: TypedMessage, candidate: Candidate): Match | undefined {
  const { resource, waits, shown, passedAt = 0 } = candidate;
  const { id } = resource;
  // A question that names nobody is put to its customer, and not to whoever else is there.
  const isForAnother =
    !isAction(resource) && !resource.to?.length && (resource.customer?.id ?? message.by) !== message.by;
  const text = waits && !isForAnother ? textFor(message, candidate) : undefined;
  const sight = sightOf(message, candidate);
  if (text === undefined || sight === 'unseen') return undefined;

  const soundsDecisive = readReply(text) !== 'unclear' || isNumber(text);
  if (sight === 'other_message') {
    // Passing this message on would cancel what waits, although its writer may have meant to respond.
    return soundsDecisive || !isAction(resource) ? { id, text, responds: true, obstacle: sight } : undefined;
  }
  const questions = isAction(resource) || sight === 'cut' ? [] : resource.questions;
  const answers = (readSoleAnswer(questions, text) ?? misreadingOf(questions, text)) !== undefined;
  const found = { id, text, responds: soundsDecisive || answers };
  if (sight !== 'seen') return { ...found, obstacle: sight };
  if (!isAction(resource))
    return shown && NOT_TEXT.test(text) ? { ...found, responds: true, obstacle: 'not_text' } : found;
  // After "no, make it 50" has gone to an agent, a bare "ok" may be meant for the agent's reply.
  const pointsAtIt = message.quoted !== undefined || message.repliesTo !== undefined;
  const namesAsker = candidate.asker !== undefined && text !== message.text.trim();
  return passedAt > termsFixedAt(resource) && !pointsAtIt && !namesAsker ? { ...found, obstacle: 'moved_on' } : found;
}

/** Whether the message would be for this candidate too, had it been stamped by a clock that is a little further on. */
function mayHaveSeen(message: TypedMessage, candidate: Candidate): boolean {
  const { resource, shown, waits, waitsNow = waits } = candidate;
  if (shown || shownAt(resource) <= message.writtenAt) return false;
  return (
    match({ ...message, writtenAt: message.writtenAt + CLOCK_SLACK_MS }, { ...candidate, waits: waitsNow }) !==
    undefined
  );
}

export function addresseeOf(message: TypedMessage, candidates: Candidate[]): Addressee {
  const matches = candidates.flatMap((candidate) => match(message, candidate) ?? []);
  const direct = matches.filter(({ obstacle }) => obstacle !== 'other_message');
  const [first, second] = direct.length > 0 ? direct : matches.slice(0, 1);
  if (!first) return { is: 'nobody' };
  const { id, text, responds, obstacle } = first;
  const rivals = second ? [] : candidates.filter((each) => each.resource.id !== id && mayHaveSeen(message, each));
  if (rivals.length > 0)
    return { is: 'unclear', why: 'several', ids: [id, ...rivals.map(({ resource }) => resource.id)], responds };
  if (!second) return obstacle ? { is: 'unclear', why: obstacle, ids: [id], responds } : { is: 'one', id, text };
  const ids = direct.map((each) => each.id);
  return { is: 'unclear', why: 'several', ids, responds: direct.some((each) => each.responds) };
}

/**
 * The ids of the requests that wait on in a room, although a message that decided nothing has been written in their
 * thread. Only its own customer, speaking to it or to nobody in particular, overtakes a request.
 */
export function unmovedBy(message: TypedMessage, candidates: Candidate[]): string[] {
  const addressee = addresseeOf(message, candidates);
  const doubt = addressee.is === 'unclear' ? addressee : undefined;
  const isUnrelated = (candidate: Candidate): boolean =>
    textFor(message, candidate) === undefined || (candidate.resource.customer?.id ?? message.by) !== message.by;
  // A "yes" that could be for something else must not cancel what has been confirmed, or what it may be meant to confirm.
  const isHeld = ({ resource }: Candidate): boolean =>
    isAction(resource) &&
    (awaitsOnlyOthers(resource, message.by) ||
      (doubt?.ids.includes(resource.id) === true && (doubt.why === 'several' ? hasVotes(resource) : doubt.responds)));
  // A discussion ends whole, so a correction to one of its members also ends what the others wait for.
  const ending = candidates
    .filter((each) => !isUnrelated(each) && !isHeld(each))
    .map(({ discussionId }) => discussionId);
  return candidates
    .filter((each) => isHeld(each) || (isUnrelated(each) && !ending.includes(each.discussionId)))
    .map(({ resource }) => resource.id);
}
