import { parse } from 'lossless-json';
import type { Issue } from '../domain/shared/errors';
import { oneLine } from '../domain/shared/text';

/* `JSON.parse` rounds a number that a double cannot hold, which turns one order's id into another's. */

/** Any double can be written in this many significant digits. */
const MAX_DIGITS = 17;
/** Any decimal of this many significant digits comes back from a double unchanged. */
const EXACT_DIGITS = 15;
/** Text with no match has no number that could be rounded, and is spared the slower parser. */
const LONG_NUMBER = /\d[\d.]{15}|\d[eE][+-]?\d/;

/** True if the JSON number `literal` would lose digits as a double, or is so large that neighbours share a double. */
export function wouldBeRounded(literal: string): boolean {
  const [mantissa = '', exponent] = literal.split(/e/i);
  const digits = /[1-9](\d*[1-9])?/.exec(mantissa.replace('.', ''))?.[0].length ?? 0;
  const size = Math.abs(Number(literal));
  if (digits > MAX_DIGITS || size === Infinity || (size === 0 && digits > 0)) return true;
  // A quantity such as 6.022e23 is large, but loses nothing.
  return size > Number.MAX_SAFE_INTEGER && (exponent === undefined || digits > EXACT_DIGITS);
}

/** Parses `text`, with what `replace` makes of each number that would be rounded. */
function parseWith(text: string, replace: (literal: string) => unknown): unknown {
  const plain: unknown = JSON.parse(text);
  if (!LONG_NUMBER.test(text)) return plain;
  const exact = parse(text, null, { parseNumber: String, onDuplicateKey: ({ newValue }) => newValue });
  // The structure comes from `JSON.parse`, since the library does not treat `__proto__` as an ordinary key.
  const merge = (value: unknown, literals: unknown): unknown => {
    if (typeof value === 'number') {
      const literal = typeof literals === 'string' ? literals : String(value);
      return wouldBeRounded(literal) ? replace(literal) : value;
    }
    if (typeof value !== 'object' || value === null) return value;
    const within = (key: string | number): unknown => (literals as Record<string, unknown> | undefined)?.[key];
    if (Array.isArray(value)) return value.map((item, index) => merge(item, within(index)));
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, merge(inner, within(key))]));
  };
  return merge(plain, exact);
}

/** Like `JSON.parse`, but a number that would be rounded becomes a string of its digits. */
export function parseKeepingDigits(text: string): unknown {
  return parseWith(text, (literal) => literal);
}

/** An issue for each number in the JSON `text` that `JSON.parse` would round. Paths begin with `root`. */
export function roundedNumbersIn(text: string, root = ''): Issue[] {
  if (!LONG_NUMBER.test(text)) return [];
  const issues: Issue[] = [];
  const visit = (value: unknown, path: string): void => {
    if (typeof value === 'symbol') {
      issues.push({
        path,
        message: 'is a number that JSON would round; send it as a string, with all of its original digits',
      });
    } else if (typeof value === 'object' && value !== null) {
      for (const [key, inner] of Object.entries(value)) visit(inner, `${path}${path && '.'}${oneLine(key, 60)}`);
    }
  };
  // No JSON value is a symbol, so one can mark the place.
  visit(
    parseWith(text, () => Symbol()),
    root,
  );
  return issues;
}
