import { SESSION_ATTRIBUTE, sessionKeyword } from '../../domain/shared/record';

/** `text` as a string in a list query. */
export function quote(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

export function isAnyOf(attribute: string, values: readonly string[]): string {
  return `${attribute} IN (${values.map(quote).join(', ')})`;
}

/**
 * Temporal strips apostrophes from both ends of a query's strings, so a keyword with one there can only be found
 * inside a range. `&` and `(` are the characters on either side of the apostrophe.
 */
function rangeAround(keyword: string): [string, string] | undefined {
  if (keyword.startsWith("'")) return ['&', '('];
  return keyword.endsWith("'") ? [`${keyword.slice(0, -1)}&`, `${keyword}!`] : undefined;
}

/** Matches the runs of these sessions, and may match a few others. Check each row's own `session_id`. */
export function inSessions(sessionIds: readonly string[]): string {
  const keywords = sessionIds.map(sessionKeyword);
  const exact = keywords.filter((keyword) => !rangeAround(keyword));
  const terms = new Set(exact.length > 0 ? [isAnyOf(SESSION_ATTRIBUTE, exact)] : []);
  for (const range of keywords.map(rangeAround)) {
    if (range) terms.add(`${SESSION_ATTRIBUTE} BETWEEN ${range.map(quote).join(' AND ')}`);
  }
  return `(${[...terms].join(' OR ')})`;
}
