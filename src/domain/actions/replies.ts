import { fold } from '../shared/text';

export type Decision = 'confirm' | 'decline' | 'unclear';

export interface WordLists {
  confirmWords?: readonly string[];
  declineWords?: readonly string[];
}

const CONFIRM_WORDS = 'yes y ok okay confirm confirmed approve approved 确认 确定 同意 好 好的 是 是的 確認 確定';
const DECLINE_WORDS = 'no n cancel reject decline 取消 不同意 拒绝 不要 不用 不 否 拒絕';

/** Without case, width, spacing, and a closing full stop or exclamation marks. An ellipsis stays: it hesitates. */
function plain(text: string): string {
  const compact = fold(text).replace(/[\s\p{Cf}]/gu, '');
  let end = compact.length;
  while (compact.charAt(end - 1) === '!') end--;
  return compact.slice(0, end).replace(/[.。]$/, '');
}

/** Only a whole reply counts: "yes, but only half" is no consent. A word on both lists is unclear. */
export function readReply(text: string, { confirmWords, declineWords }: WordLists = {}): Decision {
  const reply = plain(text);
  const isAmong = (words: readonly string[]): boolean => reply !== '' && words.some((word) => plain(word) === reply);
  const confirms = isAmong(confirmWords ?? CONFIRM_WORDS.split(' '));
  const declines = isAmong(declineWords ?? DECLINE_WORDS.split(' '));
  if (confirms === declines) return 'unclear';
  return confirms ? 'confirm' : 'decline';
}
