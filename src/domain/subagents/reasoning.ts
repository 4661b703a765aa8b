/* Many models write their reasoning into the reply itself, between tags. It is no part of what they say. */

const ANALYSIS = '<analysis>';
const MAX_LEADING_SPACE = 16;
const LOOK_BEHIND = 24;
const XML_NAMES = ['think', 'thinking', 'thought', 'reasoning', 'scratchpad', 'analysis', 'seed:think'];

/** Each opening tag, with the tag that closes it. */
const CLOSER_OF = new Map<string, string>([
  ...XML_NAMES.map((name): [string, string] => [`<${name}>`, `</${name}>`]),
  ['[think]', '[/think]'],
  ['◁think▷', '◁/think▷'],
  ['<|begin_of_thought|>', '<|end_of_thought|>'],
  ['<|start_thinking|>', '<|end_thinking|>'],
  ['<|channel>thought', '<channel|>'],
  ['<|channel|>analysis<|message|>', '<|channel|>final<|message|>'],
]);

/** Two of those formats wrap the answer as well. */
const ANSWER_TAGS = ['<|start_response|>', '<|end_response|>', '<|begin_of_solution|>', '<|end_of_solution|>'];

const TAGS = [...[...CLOSER_OF].flat(), ...ANSWER_TAGS];
const LONGEST_TAG = Math.max(...TAGS.map(({ length }) => length));
const TOKEN = new RegExp(`\n|\`+|${TAGS.map((tag) => tag.replace(/[|[\]]/g, '\\$&')).join('|')}`, 'gi');

/** A tag, or a run of backticks. */
interface Token {
  text: string;
  start: number;
  end: number;
  /** The next token that would close this one. */
  closer?: Token;
}

function tokensOf(text: string): Token[] {
  const tokens = [...text.matchAll(TOKEN)].map(({ 0: found, index }): Token => ({
    text: found.toLowerCase(),
    start: index,
    end: index + found.length,
  }));
  const next = new Map<string, Token>();
  const nextInLine = new Map<string, Token>();
  for (const token of tokens.toReversed()) {
    if (token.text === '\n') nextInLine.clear();
    // A stray backtick in the reasoning must not pair with one in the answer, and hide the tag between them.
    const isInlineCode = token.text.startsWith('`') && !opensFence(text, token);
    token.closer = (isInlineCode ? nextInLine : next).get(CLOSER_OF.get(token.text) ?? token.text);
    for (const map of [next, nextInLine]) map.set(token.text, token);
  }
  return tokens.filter((token) => token.text !== '\n');
}

/** The few characters before a token. The start of the text counts as a line break. */
function before(text: string, { start }: Token): string {
  return start > LOOK_BEHIND ? text.slice(start - LOOK_BEHIND, start) : `\n${text.slice(0, start)}`;
}

function opensFence(text: string, token: Token): boolean {
  return token.text.length >= 3 && /\n[\s>*\d.-]*$/.test(before(text, token));
}

function matchesAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

/**
 * True for a tag that is a word of a sentence, as in "the <think> tag". Reasoning that is merely set off by spaces
 * differs in that a sentence ends before the tag, or begins after it.
 */
function isWordInSentence(text: string, { start, end }: Token): boolean {
  const followsWord = /[^\s.!?…。}\]] $/.test(text.slice(Math.max(start - 2, 0), start));
  return followsWord && matchesAt(/[.,;:?!)]| [\p{Ll}\p{Lo}(]|$/uy, text, end);
}

/** True for a tag that is spoken of: one in quotes, a link's label, or one in mid-sentence that is never closed. */
function isMentioned(text: string, token: Token): boolean {
  if (ANSWER_TAGS.includes(token.text)) return false;
  const lead = before(text, token);
  const isQuoted = /["'“‘「(（]$/.test(lead) && matchesAt(/["'”’」)）,]/y, text, token.end);
  const isLink = token.text === '[think]' && matchesAt(/\(\S{1,500}\)/y, text, token.end);
  const isLeftOpen = CLOSER_OF.has(token.text) && !token.closer && /[\p{L},，、] ?$/u.test(lead);
  // As in "between <think>...</think> tags".
  const isSample = CLOSER_OF.has(token.text)
    ? /\p{L} ?$/u.test(lead) && matchesAt(/(\.{3}|…)<\//y, text, token.end)
    : /\p{L} ?<\w+>(\.{3}|…)$/u.test(lead);
  return isQuoted || isLink || isLeftOpen || isSample;
}

/** `<analysis>` is also a usual element of an answer in XML. It is reasoning only as a preface to plain text. */
function isXmlElement(text: string, { text: tag, start, closer }: Token): boolean {
  if (tag !== ANALYSIS) return tag === CLOSER_OF.get(ANALYSIS);
  return !(
    closer &&
    start < MAX_LEADING_SPACE &&
    text.slice(0, start).trim() === '' &&
    matchesAt(/\s*[^\s<]/y, text, closer.end)
  );
}

/** Removes the reasoning in linear time. `isContent` picks the tags that belong to the answer. */
function strip(text: string, isContent: (tag: Token) => boolean): string {
  let kept: string[] = [];
  let keepFrom = 0;
  let skipUntil = 0;
  for (const token of tokensOf(text)) {
    if (token.start < skipUntil) continue;
    if (token.text.startsWith('`')) {
      skipUntil = token.closer?.end ?? 0;
    } else if (isContent(token)) {
      continue;
    } else if (ANSWER_TAGS.includes(token.text)) {
      kept.push(text.slice(keepFrom, token.start));
      keepFrom = token.end;
    } else if (CLOSER_OF.has(token.text)) {
      kept.push(text.slice(keepFrom, token.start));
      keepFrom = skipUntil = token.closer?.end ?? text.length;
    } else {
      // A closing tag with no block open. All before it was reasoning, unless the tag only trails the answer.
      const trailsAnswer = keepFrom > 0 && matchesAt(/\s*$/y, text, token.end);
      kept = trailsAnswer ? [...kept, text.slice(keepFrom, token.start)] : [];
      keepFrom = token.end;
    }
  }
  return keepFrom === 0 ? text : [...kept, text.slice(keepFrom)].join('').trim();
}

/**
 * `text` without its inline reasoning. Tags inside code stay. A block that is never closed runs to the end. A closing
 * tag with no opening one ends a block that the model's chat template had opened, or that had another nested in it.
 */
export function withoutReasoning(text: string): string {
  return strip(text, (tag) => isWordInSentence(text, tag) || isMentioned(text, tag) || isXmlElement(text, tag));
}

/**
 * The same for a text that is still growing. Only what follows a tag can show that it is harmless, so every tag counts
 * as reasoning, and an ending that could be the start of one is held back.
 */
export function withoutReasoningSoFar(text: string): string {
  const visible = strip(text, () => false);
  const tail = visible.slice(-LONGEST_TAG);
  for (let start = 0; start < tail.length; start++) {
    const ending = tail.slice(start).toLowerCase();
    if (TAGS.some((tag) => tag.startsWith(ending))) return visible.slice(0, start - tail.length);
  }
  return visible;
}

/** What follows the last closing tag, wherever that stands. For a reply that no person reads, such as a lead's pick. */
export function afterReasoning(text: string): string {
  const closers = [...CLOSER_OF.values()];
  const ends = tokensOf(text).flatMap((token) => (closers.includes(token.text) ? token.end : []));
  return text.slice(ends.at(-1) ?? 0);
}
