import { awaitsOnlyOthers, isAction, isWaitingFor } from '../../../src/domain/approvals/audience';
import { mentioned, mentionsAnybody, withoutMention } from '../../../src/domain/rooms/mentions';
import type { Action, Clarification, Member } from '../api/types';
import type { Thread } from './threads';

/*
 * What a message would do to the questions and proposals that its thread waits for. `addresseeOf` decides that, but its
 * readers of words and values are too large for the page, so this says only what holds whatever they read.
 */

export interface Writer {
  name: string;
  /** Their `user:` and `group:` names. */
  names: string[];
}

export interface Wait {
  resource: Action | Clarification;
  asker: Member;
  /** It would take a decision from the writer. */
  isTheirs: boolean;
  /** The writer is its customer. */
  isAboutThem: boolean;
  /** They have written something else in the thread since it was asked or proposed. */
  isPassed: boolean;
}

export function waitsOf(
  { turns, entries }: Thread,
  requests: (Action | Clarification)[],
  members: Member[],
  { name, names }: Writer,
): Wait[] {
  const own = entries.findLast(({ kind, actor }) => kind === 'message.user' && actor.id === name);
  return turns.flatMap(({ kind, payload }) => {
    const resource = kind === 'turn.waiting' && requests.find(({ id }) => id === payload.waiting_on);
    const asker = members.find(({ id }) => id === payload.member_id);
    if (!resource || !asker || !['pending', 'awaiting_confirmation'].includes(resource.status)) return [];
    const isAboutThem = (resource.customer?.id ?? name) === name;
    const isTheirs =
      isWaitingFor(resource, name, names) && (isAction(resource) || !!resource.to?.length || isAboutThem);
    const isPassed = !!own && Date.parse(own.created_at) > Date.parse(resource.created_at);
    return { resource, asker, isTheirs, isAboutThem, isPassed };
  });
}

/** Whether the box should turn to it. Staff choose for themselves which proposal they reply to. */
export function expectsReply({ resource, isTheirs, isAboutThem }: Wait): boolean {
  return isTheirs && (isAction(resource) ? isAboutThem : resource.questions.length === 1);
}

const titleOf = ({ resource, asker }: Wait): string =>
  `${asker.display_name?.trim() || asker.handle}’s ${isAction(resource) ? 'proposal' : 'question'}`;

/** Undefined if the thread waits for nothing, or the page cannot tell. */
export function effectOf(text: string, waits: Wait[], members: Member[], { name }: Writer): string | undefined {
  const named = mentioned(text, members);
  const spokenTo = waits.filter(({ asker }) => named.every(({ id }) => id === asker.id));
  if (spokenTo.some(({ asker }) => mentionsAnybody(withoutMention(text, asker)))) return undefined;
  const [meant, rival] = spokenTo.filter(({ isTheirs }) => isTheirs);
  if (!meant) {
    const overtaken = spokenTo.find(
      ({ resource, isAboutThem }) => isAboutThem && !(isAction(resource) && awaitsOnlyOthers(resource, name)),
    );
    if (overtaken) return `This will withdraw ${titleOf(overtaken)}.`;
    return waits[0] && `This does not settle ${titleOf(waits[0])}, which keeps waiting.`;
  }
  const { resource, isPassed } = meant;
  if (rival || (isAction(resource) && isPassed && named.length === 0))
    return 'To decide here, mention the member who asked. Or use the card.';
  if (isAction(resource)) return `A yes or a no here decides ${titleOf(meant)}.`;
  const [question, another] = resource.questions;
  if (another) return `Answer on the card. A message here may withdraw ${titleOf(meant)}s.`;
  const takesAnything = question?.allow_custom_text && !question.schema;
  return `${takesAnything ? 'This' : 'If it fits, this'} will count as the answer to ${titleOf(meant)}.`;
}
