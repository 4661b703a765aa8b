import type { MessageEntity } from 'grammy/types';
import { endingOf, readMarkdown, type Run } from '../shared/markdown';

const MAX_LENGTH = 4096;
/** Telegram drops the ranges past this many, and a link's address with them. */
const MAX_ENTITIES = 100;

function entitiesOf({ text, bold, italic, strike, code, url }: Run, offset: number): MessageEntity[] {
  const range = { offset, length: text.length };
  // Code can be combined with no other style.
  if (code && !url) return [{ type: 'code', ...range }];
  const types = [bold && 'bold', italic && 'italic', strike && 'strikethrough'] as const;
  const styles = types.flatMap((type) => (type ? { type, ...range } : []));
  return url ? [...styles, { type: 'text_link', url, ...range }] : styles;
}

/** An agent's Markdown as text with styled ranges, which Telegram cannot misread. If that would not fit, it is sent as it is. */
export function formatted(markdown: string): { text: string; entities: MessageEntity[] } {
  let text = '';
  let quote: MessageEntity | undefined;
  const entities: MessageEntity[] = [];
  for (const line of readMarkdown(markdown)) {
    if (!line.quoted) quote = undefined;
    else if (!quote) entities.push((quote = { type: 'blockquote', offset: text.length, length: 0 }));
    if ('preformatted' in line) {
      entities.push({ type: 'pre', offset: text.length, length: line.preformatted.length });
      text += line.preformatted;
    } else
      for (const run of line.runs) {
        entities.push(...entitiesOf(run, text.length));
        text += run.text;
      }
    if (quote) quote.length = text.length - quote.offset;
    text += '\n';
  }
  // Telegram trims a message, and refuses one with a range that goes past its end.
  const { length: end } = (text = text.trimEnd());
  const inside = entities
    .map((entity) => ({ ...entity, length: Math.min(entity.length, end - entity.offset) }))
    .filter(({ length }) => length > 0);
  const losesLink = inside.slice(MAX_ENTITIES).some(({ type }) => type === 'text_link' || type === 'strikethrough');
  text += endingOf(markdown);
  if (end === 0 || text.length > MAX_LENGTH || losesLink) return { text: markdown, entities: [] };
  return { text, entities: inside.slice(0, MAX_ENTITIES) };
}
