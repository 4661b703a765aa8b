import { isRecord } from '../shared/json';
import { byteLength, cutToBytes, fold } from '../shared/text';
import type { Pause } from '../subagents/pauses';
import { afterReasoning, withoutReasoning, withoutReasoningSoFar } from '../subagents/reasoning';
import { MAX_TEXT_BYTES } from './bodies';
import { firstValueOf } from './embedded-json';
import { mentioned, membersNamed, type Named } from './mentions';
import type { TurnResult } from './room';
import type { Member } from './settings';

const CUT_NOTICE = '\n\n[This reply was cut: it was longer than 64 KiB.]';

/** What models put around the word `pass`: Markdown, quotes, brackets and final punctuation other than `?`. */
const DECORATION = /[\s\p{Cf}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Pd}*_~`"'<>/#.。!]/gu;

/** The first line of a fenced block that holds prose. In a block of Python, `pass` is a real answer. */
const PROSE_FENCE = /^(?:`{3,}|~{3,}) ?(?:text|txt|plain|plaintext|markdown|md|json)[ \r]*\n/;
const UNFINISHED_FENCE = /^(?:`{3,}|~{3,})[^\n]*$/;

function undecorated(reply: string): string {
  return fold(reply).trimStart().replace(PROSE_FENCE, '').replace(DECORATION, '');
}

/** The names in one entry of `assign`. A model may copy a line of the roster, or join several names with commas. */
function namesIn(entry: unknown, members: Named[]): string[] {
  const name = isRecord(entry) ? (entry.handle ?? entry.name) : entry;
  if (typeof name !== 'string') return [];
  return membersNamed([name], members).length > 0 ? [name] : name.split(',');
}

/** The entries under the first `assign`. One with no list around it counts only if the lead gave no second answer. */
function assignmentIn(text: string): unknown[] | undefined {
  const assign = firstValueOf(text, 'assign');
  if (assign === undefined || Array.isArray(assign)) return assign;
  return text.indexOf('"assign"') === text.lastIndexOf('"assign"') ? [assign] : [];
}

/** The names in a list that is not quite JSON, with single quotes or a comma at its end. */
function looseAssignmentIn(text: string): string[] | undefined {
  const list = /["']assign["']\s{0,9}:\s{0,9}\[([^[\]{}]{0,500})\]\s{0,9}\}/.exec(text)?.[1];
  return list?.split(',').map((name) => name.trim().replace(/^["']|["']$/g, ''));
}

/** The members that a lead's reply picks, in roster order. */
export function assignedMembers<M extends Named>(reply: string, members: M[]): M[] {
  const answer = withoutReasoning(reply);
  const last = afterReasoning(answer);
  const entries = assignmentIn(last) ?? looseAssignmentIn(last) ?? assignmentIn(answer) ?? [];
  const names = entries.flatMap((entry) => namesIn(entry, members));
  return membersNamed(names, members);
}

export function isPass(reply: string): boolean {
  return reply.trim() === '' || undecorated(reply) === 'pass';
}

/** What readers may see of a reply that is still growing. Nothing, while it could yet turn out to be `pass`. */
export function draftOf(soFar: string): string | undefined {
  const text = cutToBytes(withoutReasoningSoFar(soFar), MAX_TEXT_BYTES);
  return UNFINISHED_FENCE.test(text.trimStart()) || 'pass'.startsWith(undecorated(text)) ? undefined : text;
}

/** The result of a call that paused. Its text is posted like any other reply. */
export function resultOfPause({ text = '', ...pause }: Pause, members: Member[]): TurnResult {
  const said = resultOfReply(text, members, false);
  return said.kind === 'spoke' ? { ...said, ...pause } : { ...pause, mentions: [] };
}

/** The result of a call that ended with text: a lead's pick, a pass, or a message to post. */
export function resultOfReply(written: string, members: Member[], leadRouting: boolean): TurnResult {
  if (leadRouting) return { kind: 'picked', memberIds: assignedMembers(written, members).map(({ id }) => id) };
  const reply = withoutReasoning(written);
  if (isPass(reply)) return { kind: 'passed' };
  const truncated = byteLength(reply) > MAX_TEXT_BYTES;
  const text = truncated ? cutToBytes(reply, MAX_TEXT_BYTES - CUT_NOTICE.length) + CUT_NOTICE : reply;
  const mentions = mentioned(text, members).map(({ id }) => id);
  return { kind: 'spoke', text, mentions, ...(truncated && { truncated }) };
}
