import { fold } from '../shared/text';
import { EVERYONE } from './handles';
import { proseOf } from './prose';

/** Chinese and Japanese put no spaces between words, so any of their characters may begin or end one. */
function isUnspaced(character: string): boolean {
  return /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]/u.test(character);
}

function joinsWords(character = ''): boolean {
  return /[\p{L}\p{N}\p{M}]/u.test(character) && !isUnspaced(character);
}

function lastCharacter(text: string): string {
  return [...text.slice(-2)].at(-1) ?? '';
}

/** Whether a name stops where `handle` does, and does not go on as in `@adam`, `@ada-2` or `@ada.example`. */
function stopsAfter(handle: string, following: string): boolean {
  const [next = '', beyond] = following;
  if (/[._-]/.test(next)) return !joinsWords(beyond);
  return !joinsWords(next) || isUnspaced(lastCharacter(handle));
}

/** The members that `text` mentions, in roster order. It takes time linear in the text. */
export function mentioned<M extends { handle: string }>(text: string, members: M[]): M[] {
  const prose = fold(proseOf(text));
  const handles = members.map(({ handle }) => fold(handle));
  const longestFirst = [...handles, ...EVERYONE].sort((a, b) => b.length - a.length);
  const found = new Set<string | undefined>();
  for (let at = prose.indexOf('@'); at >= 0; at = prose.indexOf('@', at + 1)) {
    const start = at + 1;
    const handle = longestFirst.find((name) => {
      const end = start + name.length;
      return prose.startsWith(name, start) && stopsAfter(name, prose.slice(end, end + 3));
    });
    if (handle === undefined) continue;
    // After a word, `@` belongs to an e-mail address, unless that word is no more than the text before a Chinese name.
    const inAddress = joinsWords(lastCharacter(prose.slice(Math.max(at - 2, 0), at)));
    if (!inAddress || isUnspaced([...handle][0] ?? '')) found.add(handle);
  }
  if (EVERYONE.some((name) => found.has(name))) return members;
  return members.filter((_, index) => found.has(handles[index]));
}
