import { byteLength, cutToBytes } from '../shared/text';
import { readLines, readSpans, type Line, type Span } from './markdown';

/** The start of a long text, as one message. */
export interface Part {
  text: string;
  /** How many characters of the long text it uses up. */
  length: number;
  /** What the next part must begin with, such as the opening of a code block that this one had to close. */
  reopen: string;
}

/** How much a cut disturbs the reader, from least to most. */
const BREAK = {
  paragraph: 0,
  line: 1,
  word: 2,
  /** Between two characters of a script that is written without spaces. */
  unspaced: 3,
  /** Between two words of emphasis or inline code, which must then be closed and opened again. */
  insideSpan: 4,
  character: 5,
  never: 6,
};

const UNSPACED = /[\u2e80-\u9fff\uf900-\ufaff]/;
const UNSPACED_STOP = /[。！？；，、]/;
/** What is drawn as one with the character before it: marks, joiners, skin tones, and half of a surrogate pair. */
const JOINS_BACK = /^(?:[\p{M}\u200d\p{Emoji_Modifier}]|\p{Cs})/u;
/** At the start of a message these would open a heading, a list, a quotation or a code block. */
const BLOCK_MARK = /^(?:#{1,6}\s|[-+*]\s|\d{1,9}[.)]\s|>|```|~~~|[-=_*]{3})/;
const LINE_MARKS = /^[\s>#*+-]*(?:\d+[.)]\s+)?/;

function splitsFlag(text: string, at: number): boolean {
  const letters = /[\u{1f1e6}-\u{1f1ff}]*$/u.exec(text.slice(Math.max(at - 64, 0), at))?.[0] ?? '';
  return letters.length % 4 === 2;
}

/** The start of a text, with its structure, and the ways to cut it. */
class Cuts {
  private readonly lines: Line[];
  private readonly spans: Span[];
  /** For each position, the kind of break that a cut there would be. */
  readonly breaks: Uint8Array;

  constructor(
    private readonly text: string,
    limit: number,
    flat: boolean,
  ) {
    this.lines = readLines(text, flat);
    this.spans = readSpans(this.lines);
    this.breaks = new Uint8Array(limit + 1).fill(BREAK.character);
    for (const line of this.lines) if (line.start <= limit) this.markLine(line);
    for (const span of this.spans) this.markSpan(span);
  }

  /** The text up to `at` with whatever is open there closed, and what would open it again. */
  at(at: number): Omit<Part, 'length'> {
    const head = this.text.slice(0, at);
    const line = this.lines.find(({ end }) => at < end);
    const midLine = line !== undefined && at > line.start;
    if (line?.fence) return { text: `${head}${midLine ? '\n' : ''}${line.fence.closing}`, reopen: line.fence.opening };

    const marks = this.spans.filter(({ start, end }) => start < at && at < end).map(({ mark }) => mark);
    const quote = midLine ? (/^(?:> ?)+/.exec(line.text)?.[0] ?? '') : '';
    return {
      text: marks.length === 0 ? head : head.trimEnd() + marks.join(''),
      reopen: (line?.tableHead ?? quote) + marks.reverse().join(''),
    };
  }

  private markLine({ start, end, text, attached, startsBlock, fence }: Line): void {
    const { breaks } = this;
    const contentAt = fence ? 0 : (LINE_MARKS.exec(text)?.[0].length ?? 0);
    if (!attached && text.trim() !== '') breaks[start] = startsBlock ? BREAK.paragraph : BREAK.line;
    for (let index = contentAt + 1; start + index < Math.min(end, breaks.length); index++) {
      const [before, after] = [text.charAt(index - 1), text.charAt(index)];
      if (after.trim() === '') continue;
      if (before === ' ' || before === '\t' || UNSPACED_STOP.test(before)) {
        if (fence || !BLOCK_MARK.test(text.slice(index, index + 12))) breaks[start + index] = BREAK.word;
      } else if (UNSPACED.test(before) && !UNSPACED_STOP.test(after)) breaks[start + index] = BREAK.unspaced;
    }
  }

  private markSpan({ start, end, mark }: Span): void {
    const { breaks } = this;
    for (let at = start + 1; at < Math.min(end, breaks.length); at++) {
      const besideMark = at <= start + mark.length || at >= end - mark.length;
      breaks[at] = besideMark ? BREAK.never : Math.max(breaks[at] ?? 0, mark ? BREAK.insideSpan : BREAK.character);
    }
  }
}

/**
 * As much of `rest` as fits in `maxBytes` and is valid Markdown by itself. It ends between paragraphs, lines or words,
 * and inside a word only where one word fills the message. `reopen` is the previous part's, and `flat` is as for
 * `fencedLines`.
 */
export function firstPart(rest: string, maxBytes: number, reopen = '', flat = false): Part {
  // A span or a table that begins before the limit is recognised by what follows the limit.
  const text = reopen + rest.slice(0, 4 * maxBytes);
  const limit = cutToBytes(text, maxBytes).length;
  if (limit === text.length) return { text, length: rest.length, reopen: '' };
  if (rest.slice(limit - reopen.length).trim() === '') {
    return { text: text.slice(0, limit), length: rest.length, reopen: '' };
  }

  const cuts = new Cuts(text, limit, flat);
  const firstWordAt = reopen.length + Math.max(text.slice(reopen.length).search(/\S/), 0);

  function lastCut(worst: number, from: number): Part | undefined {
    for (let at = limit; at > Math.max(from, firstWordAt); at--) {
      if ((cuts.breaks[at] ?? BREAK.never) > worst || JOINS_BACK.test(text.slice(at, at + 2))) continue;
      if (text[at - 1] === '\u200d' || splitsFlag(text, at)) continue;
      const cut = cuts.at(at);
      const excess = byteLength(cut.text) - maxBytes;
      // Repeating a very long opening would leave no room for the text itself.
      const affordable = byteLength(cut.reopen) <= maxBytes / 2;
      if (excess <= 0) return { text: cut.text, length: at - reopen.length, reopen: affordable ? cut.reopen : '' };
      at -= Math.floor((excess - 1) / 3);
    }
    return undefined;
  }

  // A better kind of break is worth up to half of the message.
  const half = limit / 2;
  return (
    lastCut(BREAK.paragraph, half) ??
    lastCut(BREAK.line, half) ??
    lastCut(BREAK.word, half) ??
    lastCut(BREAK.unspaced, 0) ??
    lastCut(BREAK.insideSpan, 0) ??
    lastCut(BREAK.character, 0) ?? { text: text.slice(0, limit), length: limit - reopen.length, reopen: '' }
  );
}
