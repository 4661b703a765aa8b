import MarkdownIt from 'markdown-it';

/* An agent's Markdown as styled lines, which is as much structure as a chat platform can draw. */

/** A stretch of text in one style. */
export interface Run {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  code?: boolean;
  /** Always a web address, so that no link is a mention. */
  url?: string;
}

/** A line with no runs is the gap between two paragraphs. */
export type Line = { quoted?: boolean } & ({ runs: Run[] } | { preformatted: string });

// "[Status]: FAILED" has the form of a link's definition, which would vanish. Linkify keeps a bare address's underscores.
const parser = new MarkdownIt({ linkify: true }).disable('reference');
parser.normalizeLinkText = (address) => address;
type Token = ReturnType<typeof parser.parse>[number];

const STYLES: Record<string, 'bold' | 'italic' | 'strike' | undefined> = { strong: 'bold', em: 'italic', s: 'strike' };
const WEB_ADDRESS = /^https?:\/\/(?:[a-z\d-]+\.)+[a-z][a-z\d-]*(?::\d{1,4})?(?:[/?#]|$)/i;
/** A wider table would wrap on a phone. */
const MAX_TABLE_WIDTH = 48;

const textOf = (runs: Run[]): string => runs.map(({ text }) => text).join('');

/** A label that could pass for another address has its own beside it. So has one that no platform would link. */
function linked(label: Run[], url: string): Run[] {
  const text = textOf(label);
  const address = url.replace(/^(mailto|tel):/, '');
  if (text.trim() === '' || text === address) return [{ text: address }];
  if (WEB_ADDRESS.test(url) && !/:\/\/|\w\.[a-z]{2}/i.test(text.normalize('NFKC')))
    return label.map((run) => ({ ...run, url }));
  return address === '' ? label : [...label, { text: ` (${address})` }];
}

/** The marks in `2*3*4` and `__init__.py` are emphasis to Markdown, and text to everybody else. */
function isText(markup: string, before = '', after = ''): boolean {
  return markup === '__'
    ? /^(\.\w|\()/.test(after)
    : markup.startsWith('*') && (/\d$/.test(before) || (markup === '*' && /\w$/.test(before))) && /^[\w(]/.test(after);
}

function runsOf(tokens: Token[] | null | undefined): Run[] {
  const runs: Run[] = [];
  const starts: number[] = [];
  const opened: Token[] = [];
  for (const [index, token] of (tokens ?? []).entries()) {
    const { type, tag, markup, nesting, content } = token;
    if (nesting === 1) {
      starts.push(runs.length);
      opened.push(token);
    } else if (nesting === -1) {
      const inner = runs.splice(starts.pop() ?? 0);
      const href = String(opened.pop()?.attrGet('href'));
      const style = STYLES[tag];
      if (!style) runs.push(...(markup === 'linkify' ? inner : linked(inner, href)));
      else if (isText(markup, runs.at(-1)?.text, tokens?.[index + 1]?.content))
        runs.push({ text: markup }, ...inner, { text: markup });
      else runs.push(...inner.map((run) => ({ ...run, [style]: true })));
    } else if (type === 'image') runs.push(...linked(runsOf(token.children), String(token.attrGet('src'))));
    else if (type.endsWith('break')) runs.push({ text: '\n' });
    else if (content !== '') runs.push({ text: content, ...(type === 'code_inline' && { code: true }) });
  }
  return runs;
}

const bold = (runs: Run[]): Run[] => runs.map((run) => ({ ...run, bold: true }));

/** A cell cannot hold a line break, so models write `<br>`. */
const withoutBreaks = (run: Run): Run => (run.code ? run : { ...run, text: run.text.replace(/<br ?\/?>/gi, ' / ') });

/** A narrow table keeps its columns. In any other, each row becomes a paragraph of `heading: value` lines. */
function tableLines(tokens: Token[], source: string[]): Line[] {
  const rows: Run[][][] = [];
  for (const { type, children } of tokens) {
    if (type === 'tr_open') rows.push([]);
    if (type === 'inline') rows.at(-1)?.push(runsOf(children).map(withoutBreaks));
  }
  const [head = [], ...body] = rows;
  // Markdown drops the cells that a row has too many.
  const cellsIn = (line: string): number => line.replace(/^[\s>]*\||\|\s*$|\\\|/g, '').split('|').length;
  if (source.some((line) => cellsIn(line) > head.length)) return [{ preformatted: source.join('\n') }];

  const widths = head.map((_cell, column) => Math.max(...rows.map((row) => textOf(row[column] ?? []).length)));
  const aligns = rows
    .flat(2)
    .every(({ text, url, strike }) => !url && !strike && !/[\u1100-\u1fff\u2600-\uffff]/.test(text));
  if (body.length === 0) return [{ runs: head.flatMap((cell) => [{ text: ' | ' }, ...bold(cell)]).slice(1) }];
  if (aligns && widths.reduce((sum, width) => sum + width + 2, 0) <= MAX_TABLE_WIDTH) {
    const padded = rows.map((row) => row.map((cell, column) => textOf(cell).padEnd(widths[column] ?? 0)));
    return [{ preformatted: padded.map((row) => row.join('  ').trimEnd()).join('\n') }];
  }
  const labelOf = (heading: Run[] = []): Run[] => (heading.length > 0 ? [...bold(heading), { text: ': ' }] : []);
  return body
    .flatMap((row) => [{ runs: [] }, ...row.map((cell, column) => ({ runs: [...labelOf(head[column]), ...cell] }))])
    .slice(1);
}

/** The white space that ends a text. It is kept, so that the parts of a long answer join up again when they are copied. */
export function endingOf(markdown: string): string {
  return markdown.slice(markdown.trimEnd().length);
}

/** Every word of `markdown` is kept. Gives no lines for a text that is nested too deeply for that. */
export function readMarkdown(markdown: string): Line[] {
  const tokens = parser.parse(markdown, {});
  if (tokens.some(({ level }) => level > 20)) return [];
  const source = markdown.split(/\r\n?|\n/);
  const lines: Line[] = [];
  let [quotes, items, marker] = [0, 0, ''];
  const add = (...more: Line[]): number => lines.push(...more.map((line) => ({ ...line, quoted: quotes > 0 })));
  function addText(runs: Run[]): void {
    add({ runs: items > 0 ? [{ text: '    '.repeat(marker ? items - 1 : items) + marker }] : [] });
    marker = '';
    for (const run of runs) {
      const last = lines.at(-1);
      if (run.text === '\n') addText([]);
      else if (last && 'runs' in last) last.runs.push(run);
    }
  }

  for (let index = 0, token; (token = tokens[index]); index++) {
    const { type, level, nesting, content, map } = token;
    const followsGap = level === 0 || (type === 'paragraph_open' && tokens[index - 1]?.nesting === -1 && !token.hidden);
    if (nesting !== -1 && followsGap && lines.length > 0) add({ runs: [] });
    // An item that begins with anything but text, or is empty, has its number on a line of its own.
    if (marker && !['paragraph_open', 'heading_open', 'inline'].includes(type)) addText([]);

    if (type.startsWith('blockquote')) quotes += nesting;
    else if (type.startsWith('list_item')) {
      items += nesting;
      if (nesting === 1) marker = token.info ? `${token.info}${token.markup} ` : '• ';
    } else if (type === 'inline') {
      const runs = runsOf(token.children);
      addText(tokens[index - 1]?.type === 'heading_open' ? bold(runs) : runs);
    } else if (type === 'hr') addText([{ text: '———' }]);
    else if (type === 'fence' || type === 'code_block') add({ preformatted: content.trimEnd() });
    else if (type === 'table_open') {
      const end = tokens.findIndex((each, at) => at > index && each.type === 'table_close');
      add(...tableLines(tokens.slice(index, end), source.slice(map?.[0], map?.[1])));
      index = end;
    }
  }
  return lines.filter((line) => !('preformatted' in line) || line.preformatted !== '');
}
