/* Many models write their reasoning into the reply itself, between tags. It is no part of what they say. */

const NAMES = ['think', 'thinking', 'thought', 'reasoning', 'seed:think'];

const PAIRS: [open: string, close: string][] = [
  ...NAMES.map((name): [string, string] => [`<${name}>`, `</${name}>`]),
  ['[think]', '[/think]'],
  ['◁think▷', '◁/think▷'],
  ['<|begin_of_thought|>', '<|end_of_thought|>'],
  ['<|channel|>analysis<|message|>', '<|channel|>final<|message|>'],
];

const TAGS = PAIRS.flat();
const CLOSER_OF = new Map(PAIRS);
const TAG_OR_BACKTICKS = new RegExp(`\`+|${TAGS.map((tag) => tag.replace(/[|[\]]/g, '\\$&')).join('|')}`, 'gi');

interface Token {
  text: string;
  start: number;
  end: number;
  /** The position in the list of the token that closes this one. */
  closer?: number;
}

function tokensOf(text: string): Token[] {
  const tokens = [...text.matchAll(TAG_OR_BACKTICKS)].map(({ 0: found, index }): Token => ({
    text: found.toLowerCase(),
    start: index,
    end: index + found.length,
  }));
  const next = new Map<string, number>();
  for (const [position, token] of [...tokens.entries()].reverse()) {
    token.closer = next.get(CLOSER_OF.get(token.text) ?? token.text);
    next.set(token.text, position);
  }
  return tokens;
}

/** True for a tag that stands as a word in a sentence, as in "the <think> tag". */
function isSpokenOf(text: string, { start, end }: Token): boolean {
  return /\S $/.test(text.slice(Math.max(start - 2, 0), start)) && /^[ .,;:?!)]/.test(text.slice(end, end + 1));
}

/**
 * `text` without its inline reasoning, in linear time. Tags inside code stay. A block that is never closed runs to the
 * end. A first tag that closes a block ends one that the model's chat template had opened.
 */
export function withoutReasoning(text: string): string {
  const tokens = tokensOf(text);
  const kept: string[] = [];
  let from = 0;
  let skipThrough = -1;
  for (const [position, token] of tokens.entries()) {
    if (position <= skipThrough) continue;
    if (token.text.startsWith('`')) {
      skipThrough = token.closer ?? position;
    } else if (CLOSER_OF.has(token.text) && !isSpokenOf(text, token)) {
      kept.push(text.slice(from, token.start));
      skipThrough = token.closer ?? tokens.length;
      from = tokens[skipThrough]?.end ?? text.length;
    } else if (from === 0 && !isSpokenOf(text, token)) {
      from = token.end;
    }
  }
  return from === 0 ? text : [...kept, text.slice(from)].join('').trim();
}

/** The same for a text that is still growing, and so may end in the middle of a tag. */
export function withoutReasoningSoFar(text: string): string {
  const visible = withoutReasoning(text);
  const tail = visible.slice(-Math.max(...TAGS.map(({ length }) => length)));
  for (let start = 0; start < tail.length; start++) {
    const ending = tail.slice(start).toLowerCase();
    if (TAGS.some((tag) => tag.startsWith(ending))) return visible.slice(0, start - tail.length);
  }
  return visible;
}
