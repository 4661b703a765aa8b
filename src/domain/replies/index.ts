import { fold } from '../shared/text';
import { plainlySays } from './plain-words';

/** What a typed reply means. */
export type Decision = 'confirm' | 'decline' | 'unclear';

export interface WordLists {
  confirmWords?: readonly string[];
  declineWords?: readonly string[];
}

/** The default lists of release 0.1.0, by which its histories are replayed. */
const CONFIRM_WORDS = 'yes y ok okay confirm confirmed approve approved 确认 确定 同意 好 好的 是 是的 確認 確定';
const DECLINE_WORDS = 'no n cancel reject decline 取消 不同意 拒绝 不要 不用 不 否 拒絕';

/** Without case, width, spacing, and a closing full stop or exclamation marks. An ellipsis stays: it hesitates. */
function plain(text: string): string {
  const compact = fold(text).replace(/[\s\p{Cf}]/gu, '');
  let end = compact.length;
  while (compact.charAt(end - 1) === '!') end--;
  return compact.slice(0, end).replace(/[.。]$/, '');
}

function isListed(text: string, words: readonly string[]): boolean {
  const reply = plain(text);
  return reply !== '' && words.some((word) => plain(word) === reply);
}

function decisionOf(confirms: boolean, declines: boolean): Decision {
  if (confirms === declines) return 'unclear';
  return confirms ? 'confirm' : 'decline';
}

/** Reads a reply by word lists alone, as release 0.1.0 did. A word on both lists is unclear. */
export function readListedReply(text: string, { confirmWords, declineWords }: WordLists = {}): Decision {
  return decisionOf(
    isListed(text, confirmWords ?? CONFIRM_WORDS.split(' ')),
    isListed(text, declineWords ?? DECLINE_WORDS.split(' ')),
  );
}

/**
 * Only a whole reply counts: "yes, but only half" is no consent. A configured list replaces the built-in phrases of
 * its kind, and a reply that is on just one list means what that list says.
 */
export function readReply(text: string, lists: WordLists = {}): Decision {
  const listed = readListedReply(text, lists);
  if (listed !== 'unclear') return listed;
  const { confirmWords, declineWords } = lists;
  return decisionOf(
    confirmWords ? isListed(text, confirmWords) : plainlySays(text, 'yes'),
    declineWords ? isListed(text, declineWords) : plainlySays(text, 'no'),
  );
}
