import { mentioned } from '../../../src/domain/rooms/mentions';
import { proseOf } from '../../../src/domain/rooms/prose';
import { fold } from '../../../src/domain/shared/text';
import type { Member } from '../api/types';

export type Candidate = Pick<Member, 'handle' | 'display_name' | 'role'>;

export interface Completion {
  /** Where the `@` is, and where the word that it begins ends. */
  start: number;
  end: number;
  candidates: Candidate[];
}

const EVERYONE: Candidate = { handle: 'all', display_name: null, role: 'Every member' };
/** A handle has at most 64 characters, of two code units each. */
const LOOK_BACK = 130;
/** A letter or digit of a script that puts spaces between words. Chinese and Japanese do not. */
const WORD = String.raw`(?:(?![\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}])[\p{L}\p{N}\p{M}])`;
/** After a word, `@` belongs to an e-mail address. */
const BEGUN = new RegExp(String.raw`(?<!${WORD})[@＠]([^\s@＠]*)$`, 'u');
const REST_OF_WORD = new RegExp(`^${WORD}*`, 'u');

const MENTION = new RegExp(
  String.raw`(?<!${WORD})[@＠](?=([\p{L}\p{N}_][\p{L}\p{N}\p{M}_-]{0,63}))[^@＠]{0,220}`,
  'gu',
);

/** 0 for an exact handle, 1 for an exact display name, 2 for a prefix of either, and -1 for no match. */
function rankOf({ handle, display_name }: Candidate, typed: string): number {
  const words = display_name ? fold(display_name).split(' ') : [];
  const begins = [fold(handle), ...words].some((name) => name.startsWith(typed));
  return [fold(handle) === typed, words.length === 1 && words[0] === typed, begins].indexOf(true);
}

/** The members that the mention being typed at `caret` could be, with the likeliest first. */
export function completionAt(text: string, caret: number, members: Candidate[]): Completion | undefined {
  const [begun, typed] = BEGUN.exec(text.slice(Math.max(0, caret - LOOK_BACK), caret)) ?? [];
  if (begun === undefined || typed === undefined) return undefined;
  const candidates = [...members, EVERYONE]
    .filter((member) => rankOf(member, fold(typed)) >= 0)
    .sort((a, b) => rankOf(a, fold(typed)) - rankOf(b, fold(typed)));
  const rest = typed === '' ? '' : (REST_OF_WORD.exec(text.slice(caret))?.[0] ?? '');
  return candidates.length > 0 ? { start: caret - begun.length, end: caret + rest.length, candidates } : undefined;
}

export function complete(text: string, { start, end }: Completion, handle: string): { text: string; caret: number } {
  const head = `${text.slice(0, start)}@${handle} `;
  return { text: head + text.slice(end).replace(/^ /, ''), caret: head.length };
}

/** The mentions in `text` that would wake nobody, by the room's own rules. */
export function unknownMentions(text: string, members: Candidate[]): string[] {
  const unknown = [...proseOf(text).matchAll(MENTION)].filter(([mention]) => mentioned(mention, members).length === 0);
  return [...new Set(unknown.map(([, name]) => `@${name}`))];
}
