import { byteLength, cutToBytes, fold } from '../shared/text';
import type { Pause } from '../subagents/pauses';
import { withoutReasoning, withoutReasoningSoFar } from '../subagents/reasoning';
import { MAX_TEXT_BYTES } from './bodies';
import { firstValueOf } from './embedded-json';
import { mentioned, named, type Named } from './mentions';
import type { Outcome } from './room';
import type { Member } from './settings';

const CUT_NOTICE = '\n\n[This reply was cut: it was longer than 64 KiB.]';

/** What models put around the word `pass`: Markdown, quotes, brackets and a closing mark. A question mark is none. */
const DECORATION = /[\s\p{Cf}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Pd}*_~`"'<>/#.。!]/gu;

function undecorated(reply: string): string {
  return fold(reply).replace(DECORATION, '');
}

/** The members that a lead's reply picks, in roster order. */
export function picked<M extends Named>(reply: string, members: M[]): M[] {
  const assign = firstValueOf(withoutReasoning(reply), 'assign');
  return named(Array.isArray(assign) ? assign.filter((name) => typeof name === 'string') : [], members);
}

export function isPass(reply: string): boolean {
  return reply.trim() === '' || undecorated(reply) === 'pass';
}

/** What readers may see of a reply that is still growing. Nothing, while it could yet turn out to be `pass`. */
export function draftOf(soFar: string): string | undefined {
  const text = cutToBytes(withoutReasoningSoFar(soFar), MAX_TEXT_BYTES);
  return 'pass'.startsWith(undecorated(text)) ? undefined : text;
}

/** What a pause means for the discussion: its text is posted like any reply. */
export function outcomeOfPause({ text = '', ...pause }: Pause, members: Member[]): Outcome {
  const said = outcomeOf(text, members, false);
  return said.kind === 'spoke' ? { ...said, ...pause } : { ...pause, mentions: [] };
}

/** What an agent's reply means for the discussion. */
export function outcomeOf(written: string, members: Member[], leadRouting: boolean): Outcome {
  if (leadRouting) return { kind: 'picked', memberIds: picked(written, members).map(({ id }) => id) };
  const reply = withoutReasoning(written);
  if (isPass(reply)) return { kind: 'passed' };
  const truncated = byteLength(reply) > MAX_TEXT_BYTES;
  const text = truncated ? cutToBytes(reply, MAX_TEXT_BYTES - CUT_NOTICE.length) + CUT_NOTICE : reply;
  const mentions = mentioned(text, members).map(({ id }) => id);
  return { kind: 'spoke', text, mentions, ...(truncated && { truncated }) };
}
