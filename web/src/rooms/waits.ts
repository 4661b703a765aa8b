import { isAction, isWaitingFor } from '../../../src/domain/approvals/audience';
import { readSoleAnswer } from '../../../src/domain/clarifications/typed';
import { addresseeOf, unmovedBy, type Candidate } from '../../../src/domain/replies/addressee';
import type { Action, Clarification, Member } from '../api/types';
import { namesOf } from './notes';
import type { Thread } from './threads';

/* What a message would do to the questions and proposals that its thread waits for, by the room's own rules. */

export interface Writer {
  name: string;
  /** Their `user:` and `group:` names. */
  names: string[];
}

export type Wait = Candidate & { asker: Member };

export function waitsOf(
  { turns, entries }: Thread,
  requests: (Action | Clarification)[],
  members: Member[],
  { name, names }: Writer,
): Wait[] {
  return turns.flatMap(({ kind, payload }) => {
    const resource = kind === 'turn.waiting' && requests.find(({ id }) => id === payload.waiting_on);
    const asker = members.find(({ id }) => id === payload.member_id);
    if (!resource || !asker || !['pending', 'awaiting_confirmation'].includes(resource.status)) return [];
    const own = entries.findLast(({ kind, actor }) => kind === 'message.user' && actor.id === name);
    const passedAt = own && own.event_id !== payload.discussion_event_id ? Date.parse(own.created_at) : undefined;
    const waits = isWaitingFor(resource, name, names);
    return { resource, asker, waits, passedAt, discussionId: payload.discussion_event_id };
  });
}

/** Whether it is put to the writer in a conversation of their own. Staff choose for themselves what they reply to. */
export function expectsReply({ resource, waits }: Wait, { name }: Writer): boolean {
  if (isAction(resource)) return waits && resource.customer.id === name;
  return waits && resource.questions.length === 1 && (!!resource.to?.length || resource.customer?.id === name);
}

const titleOf = ({ resource, asker }: Wait): string =>
  `${namesOf([asker], [asker.id])}’s ${isAction(resource) ? 'proposal' : 'question'}`;

/** Undefined if the thread waits for nothing. */
export function effectOf(text: string, waits: Wait[], members: Member[], { name }: Writer): string | undefined {
  const [first] = waits;
  if (!first) return undefined;
  const message = { text, by: name, writtenAt: Infinity, members, isPublic: true };
  const addressee = addresseeOf(message, waits);
  const isBlank = text.trim() === '';
  const meant = waits.find(({ resource }) => addressee.is === 'one' && resource.id === addressee.id);
  if (meant && addressee.is === 'one') {
    const { resource } = meant;
    // An action may have words of its own for yes and no, which only the server knows.
    if (isAction(resource)) return `A yes or a no here decides ${titleOf(meant)}.`;
    if (isBlank ? resource.questions.length === 1 : readSoleAnswer(resource.questions, addressee.text))
      return `This will count as the answer to ${titleOf(meant)}.`;
  }
  if (addressee.is === 'unclear' && (isBlank || addressee.responds))
    return 'To decide by a message here, mention the member who asked. Or use the card.';
  const unmoved = unmovedBy(message, waits);
  const overtaken = waits.find(({ resource }) => !unmoved.includes(resource.id));
  return overtaken
    ? `A message that does not settle ${titleOf(overtaken)} may withdraw it.`
    : `This does not settle ${titleOf(first)}, which keeps waiting.`;
}
