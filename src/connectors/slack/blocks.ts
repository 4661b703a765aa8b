import type { KnownBlock } from '@slack/web-api';
import type { Card } from '../../config/platforms/connector';
import { shortened } from '../shared/cards';
import { escapeText } from './markdown';

const MAX_SECTION_LENGTH = 3000;
const MAX_LABEL_LENGTH = 75;
/** A notification's text has twice this many characters at most, and none takes more than 5 bytes once escaped. */
const MAX_PREVIEW_LENGTH = 390;

function plain(text: string): { type: 'plain_text'; text: string; emoji: false } {
  return { type: 'plain_text', text, emoji: false };
}

/** `text` in pieces that each fit a section, cut after white space where there is any. Slack may fold one without `expand`. */
function sections(text: string): KnownBlock[] {
  if (text.trim() === '') return [];
  const head = text.slice(0, MAX_SECTION_LENGTH).replace(/[\ud800-\udbff]$/, '');
  const wordEnd = Math.max(head.lastIndexOf('\n'), head.lastIndexOf(' ')) + 1;
  const length = head.length < text.length && wordEnd > MAX_SECTION_LENGTH / 2 ? wordEnd : head.length || 1;
  return [{ type: 'section', text: plain(text.slice(0, length)), expand: true }, ...sections(text.slice(length))];
}

/** `text` is what a notification shows. */
export function cardMessage({ title, body, status, buttons, link }: Card): { text: string; blocks: KnownBlock[] } {
  const blocks: KnownBlock[] = [{ type: 'header', text: plain(title) }, ...sections(body)];
  if (status.length > 0) blocks.push({ type: 'divider' }, ...sections(status.join('\n')));
  if (link) blocks.push({ type: 'section', text: { type: 'mrkdwn', text: `<${escapeText(link.url)}|${link.label}>` } });
  if (buttons.length > 0) {
    const elements = buttons.map(({ label, value, style }) => ({
      type: 'button' as const,
      action_id: value,
      value,
      style,
      text: plain(shortened(label, MAX_LABEL_LENGTH)),
    }));
    blocks.push({ type: 'actions', elements });
  }
  const preview = [body, status.join('\n')].filter(Boolean).map((part) => shortened(part, MAX_PREVIEW_LENGTH));
  return { text: escapeText(preview.join('\n')), blocks };
}
