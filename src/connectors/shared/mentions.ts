/** `text` without any mention of `name`. A longer name that begins the same, or an e-mail address, is no mention. */
export function withoutName(text: string, name: string): string {
  const escaped = name.trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  // Chinese has no spaces, so only a Latin name can be told from the start of a longer one.
  const notLonger = /\w$/.test(escaped) ? '(?!\\w)' : '';
  const notAddress = /^\w/.test(escaped) ? `(?!(?<=\\w[@＠]${escaped})\\.\\w)` : '';
  return text.replace(new RegExp(`[@＠]${escaped}${notLonger}${notAddress}[ \\u2005]?`, 'giu'), '').trim();
}
