import { MAX_TEXT_BYTES } from '../../config/platforms/slack';
import { byteLength } from '../../domain/shared/text';
import { endingOf, readMarkdown, type Line, type Run } from '../shared/markdown';

/** Slack reads `<…>` as a mention or a link. These three are the only characters that it unescapes. */
export function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

export function unescapeText(text: string): string {
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

/** Slack takes a mark for a style only at the edge of a word. A zero-width space makes one. */
const edge = (neighbour = ''): string => (/[\p{L}\p{N}*_~`]/u.test(neighbour) ? '\u200b' : '');

function withRun(before: string, run: Run, index: number, runs: Run[]): string {
  const { text, bold, italic, strike, code, url } = run;
  const words = text.trim();
  if (words === '') return before + text;
  const [lead, tail] = [text.slice(0, text.indexOf(words)), text.slice(text.trimEnd().length)];
  const marks = [bold && '*', italic && '_', strike && '~', code && !url && '`'].filter(Boolean);
  const inner = url ? `<${escapeText(url)}|${escapeText(words)}>` : escapeText(words);
  if (marks.length === 0) return before + lead + inner + tail;
  const styled = marks.join('') + inner + marks.reverse().join('');
  return before + (lead || edge(before.at(-1))) + styled + (tail || edge(runs[index + 1]?.text[0]));
}

function lineText(line: Line): string {
  if ('preformatted' in line) return `\`\`\`\n${escapeText(line.preformatted)}\n\`\`\``;
  return (line.quoted ? '> ' : '') + line.runs.reduce(withRun, '');
}

/**
 * An agent's Markdown in Slack's own dialect. Slack's Markdown field is not used, since it reads mentions. A text that
 * would outgrow a message is only escaped, which is how it was measured when it was split.
 */
export function replyText(markdown: string): string {
  const text = readMarkdown(markdown).map(lineText).join('\n') + endingOf(markdown);
  return text.trim() === '' || byteLength(text.replaceAll('>', '&gt;')) > MAX_TEXT_BYTES ? escapeText(markdown) : text;
}
