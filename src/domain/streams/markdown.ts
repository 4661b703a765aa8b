import { fencedLines, type Fence } from '../shared/fences';

/* Just enough of Markdown's structure to know what a cut at some position would break. */

export interface Line {
  start: number;
  /** Past its line break. */
  end: number;
  text: string;
  /** The code block that is open when this line begins. */
  fence?: Fence;
  opensFence: boolean;
  /** For a row of a table's body, the table's first two lines. */
  tableHead?: string;
  /** True where the line means nothing without the one before it, such as a table's rule or a closing fence. */
  attached: boolean;
  /** True for the first line of a paragraph or of another block. */
  startsBlock: boolean;
}

/** Emphasis, inline code or a link. `mark` both opens and closes it, and is empty for a link. */
export interface Span {
  start: number;
  end: number;
  mark: string;
}

const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const HEADING_RULE = /^ {0,3}(=+|-+)\s*$/;

export function readLines(text: string, flat?: boolean): Line[] {
  const lines: Line[] = [];
  let tableHead: string | undefined;
  let afterBlock = true;
  let needsNext = false;
  let start = 0;

  for (const { text: raw, role, fence } of fencedLines(text, flat)) {
    const bare = raw.trimEnd();
    const [opens, ends] = [role === 'opens', role === 'closes'];
    const underlines: boolean = !fence && !afterBlock && tableHead === undefined;
    const isTableRule: boolean = underlines && TABLE_RULE.test(bare);
    if (bare === '' || opens) tableHead = undefined;

    lines.push({
      start,
      end: (start += raw.length),
      text: raw,
      fence,
      opensFence: opens,
      tableHead,
      attached: needsNext || ends || isTableRule || (underlines && HEADING_RULE.test(bare)),
      startsBlock: !fence && bare !== '' && (afterBlock || opens),
    });

    if (isTableRule) tableHead = `${lines.at(-2)?.text ?? ''}${raw}`;
    needsNext = opens || isTableRule;
    afterBlock = bare === '' || ends;
  }
  return lines;
}

const INLINE_TOKEN = /\\.|`+|\*+|_+|~~|!?\[|\]\([^)\n]{0,2048}\)|\]/g;

/** The spans of one paragraph, which begins at `offset` in the whole text. */
function spansIn(text: string, offset: number): Span[] {
  const spans: Span[] = [];
  const opened = new Map<string, number>();
  const add = (start: number, end: number, mark: string): void =>
    void spans.push({ start: offset + start, end: offset + end, mark });
  let codeEnd = 0;

  for (const { 0: token, index } of text.matchAll(INLINE_TOKEN)) {
    if (index < codeEnd || token.startsWith('\\')) continue;
    const end = index + token.length;
    if (token.startsWith('`')) {
      const closing = text.indexOf(token, end);
      if (closing >= 0) add(index, (codeEnd = closing + token.length), token);
    } else if (token.endsWith('[')) {
      opened.set('[', index);
    } else if (token.startsWith(']')) {
      const start = opened.get('[');
      if (start !== undefined && token !== ']') add(start, end, '');
      opened.delete('[');
    } else {
      const [before, after] = [text[index - 1] ?? ' ', text[end] ?? ' '];
      const insideWord = token.startsWith('_') && /\w/.test(before) && /\w/.test(after);
      const start = opened.get(token);
      if (insideWord) continue;
      if (start !== undefined && /\S/.test(before)) {
        add(start, end, token);
        opened.delete(token);
      } else if (/\S/.test(after)) opened.set(token, index);
    }
  }
  return spans;
}

/** Every span outside code blocks. Of two that are nested, the inner one comes first. */
export function readSpans(lines: Line[]): Span[] {
  const paragraphs: { start: number; text: string }[] = [];
  for (const line of lines) {
    if (line.fence || line.opensFence) continue;
    const last = paragraphs.at(-1);
    if (last && !line.startsBlock) last.text += line.text;
    else paragraphs.push({ start: line.start, text: line.text });
  }
  return paragraphs.flatMap(({ start, text }) => spansIn(text, start));
}
