import { fold } from '../shared/text';

/*
 * What a search means. Every word of a query must be in a resource's text, in any order and any case. A word of four
 * characters or more may be anywhere, so that part of an id is found. A shorter one must begin a word of the text, or "7"
 * would find everything. Scripts with no spaces have no such limit.
 *
 * A database decides a match by looking for a `needle` in the stored text. The terms only narrow down where it looks: a
 * text that holds a word's needle has all of that word's terms.
 */

const ANYWHERE_FROM = 4;
/** A text has a term for the characters at each position, and one for each token. These are their greatest lengths. */
const GRAM = 8;
const TOKEN = 16;
/** A text with more terms has only `OVERSIZED`, which every search looks at. */
const MAX_TERMS = 10_000;
export const OVERSIZED = 'x';

/** Stands on both sides of each token of a stored text. */
const EDGE = '\t';
const SCRIPTS = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar', 'Tibetan'];
const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;
const UNSPACED = String.raw`(?:\p{So}|(?=${LETTER})[ー${SCRIPTS.map((name) => `\\p{sc=${name}}`).join('')}])`;
const TOKENS = new RegExp(`(?:(?!${UNSPACED})${LETTER}){1,1000}`, 'gu');
const PAIRS = new RegExp(`(${UNSPACED})(?=(${UNSPACED})?)`, 'gu');
/** What a query's word loses at either end, as in `#B-3077`, `$480` or `"lamp",`. */
const WRAPPING = /^(?:(?![%_])[\p{P}\p{Sc}])+|(?:(?![%_])[\p{P}\p{Sc}])+$/gu;

/**
 * Both the stored text and the query pass through this. Control characters become spaces, since neither database can
 * store a NUL. Lowering a Turkish İ leaves a combining dot, which is dropped so that "istanbul" finds "İstanbul".
 */
export function searchable(text: string): string {
  return fold(text)
    .replaceAll('i\u0307', 'i')
    .replaceAll('\ufe0f', '')
    .replaceAll('’', "'")
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ')
    .trim();
}

/** A long token is matched in pieces, since a regular expression has only so much stack. */
const withEdges = (text: string): string => text.replace(TOKENS, `${EDGE}$&${EDGE}`).replaceAll(EDGE + EDGE, '');

const GROUPED = [0, 2].map((least) => new Intl.NumberFormat('en', { minimumFractionDigits: least }));

/** The ways in which people type an amount: 1480.5 is also 1480.50 and 1,480.50. */
export function spellingsOf(amount: number): string[] {
  const cents = amount.toFixed(2);
  return Number(cents) === amount
    ? [String(amount), cents, ...GROUPED.map((each) => each.format(amount))]
    : [String(amount)];
}

/** The words of a text that have accents, without them, so that "jose" finds "José". */
function unaccented(text: string): string[] {
  return text.split(' ').flatMap((word) => {
    const parts = word.normalize('NFD');
    const plain = parts.replace(/(?<=[a-z])[\u0300-\u036f]{1,8}/g, '');
    return plain === parts ? [] : plain.normalize();
  });
}

/** What is stored for a search to look in. */
export function storedText(texts: string[]): string {
  const folded = texts.map(searchable);
  return withEdges([...new Set([...folded, ...folded.flatMap(unaccented)])].join(' '));
}

const gramAt = (characters: string[], at: number): string => `g${characters.slice(at, at + GRAM).join('')}`;
const tokenTerm = (token: string): string => `t${[...token.slice(0, 2 * TOKEN)].slice(0, TOKEN).join('')}`;
const tokensIn = (stored: string): string[] => stored.split(EDGE).filter((_piece, index) => index % 2 === 1);

/** The terms under which a stored text is indexed. */
export function termsOf(stored: string): string[] {
  const terms = new Set(tokensIn(stored).map(tokenTerm));
  for (const chunk of new Set(stored.replaceAll(EDGE, '').split(' '))) {
    const characters = [...chunk];
    for (let at = 0; at <= characters.length - ANYWHERE_FROM && terms.size <= MAX_TERMS; at++) {
      terms.add(gramAt(characters, at));
    }
    if (terms.size > MAX_TERMS) break;
    for (const [, first, second = ''] of chunk.matchAll(PAIRS)) terms.add(`t${first}${second}`);
  }
  return terms.size > MAX_TERMS ? [OVERSIZED] : [...terms];
}

/**
 * A term as the index has it: a hash in letters and digits, which begins with the hash of each of the term's beginnings.
 * So an index's pages hold no clear text. Each flow has terms of its own, so that a word which is common
 * in one is still found quickly in another.
 */
export function hashed(flow: string, term: string): string {
  let [symbols, state] = [flow.slice(0, 2) + term.slice(0, 1), 1];
  for (const character of term.slice(1)) {
    const code = character.codePointAt(0) ?? 0;
    state = Math.imul(state ^ code, 0x9e3779b1);
    state ^= state >>> 15;
    symbols +=
      code < 0x2000 ? ((state >>> 0) % 36).toString(36) : ((state >>> 0) % 36 ** 3).toString(36).padStart(3, '0');
  }
  return symbols;
}

export interface Term {
  text: string;
  /** Any term that begins with `text` will do. */
  isPrefix: boolean;
}

export interface Pattern {
  needle: string;
  /** Empty for mere punctuation, which the index cannot help to find. */
  terms: Term[];
}

/** One word of a query. */
export interface Word {
  /** As it was typed, with its case and its punctuation. */
  typed: string;
  text: string;
  /** Wherever it may match. */
  loose: Pattern;
  /** Where it is a whole word: `cus_77`, but not `cus_770`. */
  whole: Pattern;
}

const exactly = (text: string): Term => ({ text, isPrefix: false });

function gramsOf(characters: string[]): Term[] {
  const last = characters.length - GRAM;
  if (last < 0) return [{ text: gramAt(characters, 0), isPrefix: true }];
  const starts = Array.from({ length: Math.ceil(last / ANYWHERE_FROM) }, (_, n) => n * ANYWHERE_FROM);
  return [...starts, last].map((at) => exactly(gramAt(characters, at)));
}

function pairsOf(text: string): Term[] {
  const all = [...text.matchAll(PAIRS)].map(([, first, second]) => ({
    text: `t${first}${second ?? ''}`,
    isPrefix: second === undefined,
  }));
  const pairs = all.filter(({ isPrefix }) => !isPrefix);
  return pairs.length > 0 ? pairs : all;
}

function wordOf(typed: string, text: string): Word {
  const [stored, characters] = [withEdges(text), [...text]];
  const tokens = tokensIn(stored).map(tokenTerm);
  const begun = stored.replace(/\t$/, '');
  const isBegun = (index: number): boolean => index === tokens.length - 1 && begun !== stored;
  const loose =
    characters.length >= ANYWHERE_FROM
      ? { needle: stored.trim(), terms: gramsOf(characters) }
      : { needle: begun, terms: [...tokens.map((text, n) => ({ text, isPrefix: isBegun(n) })), ...pairsOf(text)] };
  const terms = [...tokens.map(exactly), ...loose.terms.filter(({ isPrefix }) => !isPrefix || tokens.length === 0)];
  return { typed, text, loose, whole: { needle: stored, terms } };
}

/** Punctuation alone is a word only in a query that has no other. */
export function wordsOf(query: string): Word[] {
  const all = query.split(/\s+/).flatMap((typed) =>
    searchable(typed)
      .split(' ')
      .map((text) => ({ typed, text })),
  );
  const bare = all.map(({ typed, text }) => ({ typed, text: text.replace(WRAPPING, '') }));
  return (bare.some(({ text }) => text !== '') ? bare : all)
    .filter(({ text }) => text !== '')
    .map(({ typed, text }) => wordOf(typed, text));
}
