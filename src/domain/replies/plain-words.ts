import { fold } from '../shared/text';
import { english, withoutContractions, withoutEcho } from './english';
import { chinese, others } from './languages';
import type { Phrases } from './phrases';

/* Reads a reply as a series of known phrases. One word that is in none of them leaves the whole reply unread. */

/** A longer reply says more than yes or no. */
const MAX_LENGTH = 300;
const MAX_PHRASE_WORDS = 12;

/** Stands in the list of words for any punctuation or emoji. No phrase reaches across it. */
const BREAK = ',';
const UNSPACED = '\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{scx=Hangul}';
/** A hyphen that joins no word, as in "No - changes needed". The one in "uh-huh" does. */
const DASH = /(?<!\p{L})-|-(?!\p{L})|(?<=\bno)-/gu;
/** A question mark, an ellipsis, struck-out text, or an emoji that doubts or stands for a number. */
const HESITATION = /[?¿؟‽❓❔🤔🤷🤨🧐😕😬🙄🙃😒🫤🤥🔟]|\.\s*\.|。。|~\S.*~|ええ[~〜]/u;
/** Signs and gestures that refuse or say "wait", and unhappy or mocking faces. None of them goes with consent. */
const REFUSING_EMOJI =
  /[👎❌❎✖🚫⛔🛑🚷🚩🔴🟥🗑✋🤚🖐🫷🫸🙅🆖🖕⚠🔙↩🔄⌛⏩-⏺😐-😖😞-😱😳-😶🙁☹🤐🥴🥺🤡🤢🤬🤮🤦👿💩💔]|:-?\(/u;

type Patterns = Record<keyof Phrases, RegExp> & { spaceInWord: RegExp; separators: RegExp; word: RegExp };

let compiled: Patterns | undefined;

/** Compiled on first use, since in a host's bundle every open workflow has its own copy of this module. */
function patterns(): Patterns {
  if (compiled) return compiled;
  const languages = [english(), chinese(), others()];
  const anyOf = (kind: keyof Phrases): string => languages.flatMap((phrases) => phrases[kind] ?? []).join('|');
  const whole = (kind: keyof Phrases): RegExp => new RegExp(`^(?:${anyOf(kind)})$`);
  return (compiled = {
    yes: whole('yes'),
    approval: whole('approval'),
    no: whole('no'),
    neutral: whole('neutral'),
    traps: new RegExp(anyOf('traps')),
    spaceInWord: new RegExp(`(?<=[${UNSPACED}]) (?=[${UNSPACED}])`, 'gu'),
    separators: /(?:[.,;:!¡。、~〜*_"“”«»「」()^\n–—]|\p{Extended_Pictographic}|\p{Emoji_Modifier}|\ufe0f)+/gu,
    word: new RegExp(`[${UNSPACED}]|[^\\s${UNSPACED}]+`, 'gu'),
  });
}

function wordsOf(folded: string): string[] {
  const { separators, word } = patterns();
  const spelledOut = withoutContractions(folded.replace(/\p{Cf}/gu, '').replace(/[’‘`ʼ]/g, "'"));
  const broken = spelledOut.replace(separators, ` ${BREAK} `).replace(DASH, ` ${BREAK} `);
  const spaced = broken.replace(/-|(?<!\p{L})'|'(?!\p{L})/gu, ' ');
  const line = spaced.replace(/\s+/g, ' ').replace(/^[ ,]+|[ ,]+$/g, '');
  return withoutEcho(line).match(word) ?? [];
}

function joined(words: string[]): string {
  return words.join(' ').replace(patterns().spaceInWord, '');
}

/** Whether `words` split into phrases that are all of this meaning or neutral, with at least one of this meaning. */
function consistsOf(words: string[], meaning: 'yes' | 'no'): boolean {
  const { yes, approval, neutral, [meaning]: meant } = patterns();
  // For each position that some split reaches: whether such a split has already said the meaning.
  const said = new Map([[0, false]]);
  const reach = (position: number, hasSaid: boolean): void => void said.set(position, said.get(position) || hasSaid);

  for (const [start, word] of words.entries()) {
    const before = said.get(start);
    if (before === undefined) continue;
    if (word === BREAK) reach(start + 1, before);
    const previous = words[start - 1] ?? BREAK;
    const mayApprove = meaning === 'yes' && (previous === BREAK || yes.test(previous));
    for (let end = start + 1; end <= Math.min(start + MAX_PHRASE_WORDS, words.length); end++) {
      const phrase = joined(words.slice(start, end));
      if (meant.test(phrase) || (mayApprove && approval.test(phrase))) reach(end, true);
      else if (neutral.test(phrase)) reach(end, before);
    }
  }
  return said.get(words.length) === true;
}

/** True if all of `text` is agreement (`yes`) or all of it is refusal (`no`), apart from thanks, emoji and punctuation. */
export function plainlySays(text: string, meaning: 'yes' | 'no'): boolean {
  if (text.length > MAX_LENGTH) return false;
  const folded = fold(text);
  if (HESITATION.test(folded) || (meaning === 'yes' && REFUSING_EMOJI.test(folded))) return false;
  const words = wordsOf(folded);
  return !patterns().traps.test(joined(words)) && consistsOf(words, meaning);
}
