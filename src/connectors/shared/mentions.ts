/**
 * Removes every mention of `name`, which may be given with its `@`. A longer name that begins the same is no mention,
 * and neither is an e-mail address.
 */
export function withoutName(text: string, name: string): string {
  const escaped = name.replace(/^[\s@＠]+|\s+$/g, '').replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  if (escaped === '') return text;
  // Chinese has no spaces, so only a Latin name can be told from the start of a longer one.
  const notLonger = /\w$/.test(escaped) ? '(?!\\w)' : '';
  const notAddress = /^\w/.test(escaped) ? `(?!(?<=\\w[@＠]${escaped})\\.\\w)` : '';
  const mention = `[@＠]${escaped}${notLonger}${notAddress}`;
  // The space after a mention goes with it, unless that would join two words, as in `/refund@shop_bot 300`.
  return text.replace(new RegExp(`(?<!\\S)${mention}[ \\u2005]?|${mention}`, 'giu'), '').trim();
}
