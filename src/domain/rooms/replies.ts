import { byteLength, cutToBytes, fold } from '../shared/text';
import { MAX_TEXT_BYTES } from './bodies';
import { firstValueOf } from './embedded-json';
import { mentioned } from './mentions';
import type { Outcome } from './room';
import type { Member } from './settings';

const CUT_NOTICE = '\n\n[This reply was cut: it was longer than 64 KiB.]';

/** The members that a lead's reply picks, in roster order. */
export function picked<M extends { handle: string }>(reply: string, members: M[]): M[] {
  const assign = firstValueOf(reply, 'assign');
  const names = Array.isArray(assign) ? assign.filter((name) => typeof name === 'string') : [];
  const handles = new Set(names.map((name) => fold(name).trim().replace(/^@/, '')));
  return members.filter(({ handle }) => handles.has(fold(handle)));
}

export function isPass(reply: string): boolean {
  const text = reply.trim();
  return text === '' || /^(?:[([{<（【]\s*)?pass[.。]?(?:\s*[)\]}>）】][.。]?)?$/i.test(text);
}

/** What an agent's reply means for the discussion. */
export function outcomeOf(reply: string, members: Member[], leadRouting: boolean): Outcome {
  if (leadRouting) return { kind: 'picked', memberIds: picked(reply, members).map(({ id }) => id) };
  if (isPass(reply)) return { kind: 'passed' };
  const truncated = byteLength(reply) > MAX_TEXT_BYTES;
  const text = truncated ? cutToBytes(reply, MAX_TEXT_BYTES - CUT_NOTICE.length) + CUT_NOTICE : reply;
  const mentions = mentioned(text, members).map(({ id }) => id);
  return { kind: 'spoke', text, mentions, ...(truncated && { truncated }) };
}
