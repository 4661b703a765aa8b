import { isLosslessNumber, LosslessNumber, parse } from 'lossless-json';
import { invalid, ParleyError } from '../domain/shared/errors';
import { isDeeperThan, MAX_JSON_DEPTH } from '../domain/shared/json';

/* Models often send JSON as a string: all of a call's arguments, or one field of them. */

const MAX_SIGNIFICANT_DIGITS = 17;

export function refuse(path: string[], message: string): never {
  throw new ParleyError(invalid([{ path: path.join('.'), message }]));
}

/** False for a number whose digits a JavaScript number would change. */
export function keepsItsDigits(written: string): boolean {
  const significant = written.replace(/e.*|\D/gi, '').replace(/^0+/, '');
  const isZeroPast = /^0*$/.test(significant.slice(MAX_SIGNIFICANT_DIGITS));
  return isZeroPast && Math.abs(Number(written)) <= Number.MAX_SAFE_INTEGER;
}

/** The value that `text` holds, bare or in a Markdown code block. Undefined if it is not JSON. */
export function fromJsonText(text: string): unknown {
  const trimmed = text.trim();
  const json = trimmed.startsWith('```') && trimmed.endsWith('```') ? trimmed.slice(3, -3).replace(/^json/i, '') : text;
  try {
    return parse(json, null, (digits) => (keepsItsDigits(digits) ? Number(digits) : new LosslessNumber(digits)));
  } catch {
    return undefined;
  }
}

/** Refuses a value that is nested too deep, or that holds a number which was rounded on its way here or would be. */
export function checkLimits(value: unknown, path: string[]): void {
  if (isDeeperThan(value, MAX_JSON_DEPTH - path.length)) refuse(path, `must be at most ${MAX_JSON_DEPTH} levels deep`);
  checkNumbers(value, path);
}

function checkNumbers(value: unknown, path: string[]): void {
  if (isLosslessNumber(value) || (typeof value === 'number' && !keepsItsDigits(String(value)))) {
    refuse(path, 'has too many digits to be kept exactly as a number; send it as a string');
  }
  if (typeof value !== 'object' || value === null) return;
  for (const [key, inner] of Object.entries(value)) checkNumbers(inner, [...path, key]);
}

/** An object or a list that came as JSON text, even encoded twice. Any other value is returned as it is. */
export function unpack(value: unknown, path: string[]): unknown {
  if (typeof value !== 'string') return value;
  const parsed = fromJsonText(value);
  if (typeof parsed === 'string') return unpack(parsed, path) ?? value;
  if (typeof parsed !== 'object' || parsed === null || isLosslessNumber(parsed)) return value;
  checkLimits(parsed, path);
  return parsed;
}

/** True for text that begins as JSON does. If `unpack` left it as text, it is broken, and must not be shown to anyone. */
export function looksLikeJson(value: unknown): boolean {
  return typeof value === 'string' && /^\s*(\{\s*(["']|\w+\s*:|$)|\[\s*([[{"']|$))/.test(value);
}
