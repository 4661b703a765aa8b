import { badRequest, invalid, ParleyError } from '../domain/shared/errors';
import { isDeeperThan, MAX_JSON_DEPTH } from '../domain/shared/json';
import { roundedNumbersIn } from '../json';

/* Models often send JSON as a string: all of a call's arguments, or one field of them. */

/** It does not quote the number, which a framework may have rounded already. */
const TOO_MANY_DIGITS = 'has too many digits to be kept exactly as a number; send it as a string';

export function refuse(path: string[], message: string): never {
  throw badRequest(path.join('.'), message);
}

/** Refuses a value that is nested too deep, or whose JSON `text` has a number that would be rounded. */
export function checkLimits(value: unknown, path: string[], text?: string): void {
  if (isDeeperThan(value, MAX_JSON_DEPTH - path.length)) refuse(path, `must be at most ${MAX_JSON_DEPTH} levels deep`);
  const issues = roundedNumbersIn(text ?? JSON.stringify(value ?? null), path.join('.'));
  if (issues.length > 0)
    throw new ParleyError(invalid(issues.map((issue) => ({ ...issue, message: TOO_MANY_DIGITS }))));
}

function withoutCodeFence(text: string): string {
  const trimmed = text.trim();
  return trimmed.startsWith('```') && trimmed.endsWith('```') ? trimmed.slice(3, -3).replace(/^json/i, '') : trimmed;
}

function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** An object or a list that came as JSON text, even encoded twice. Any other value is returned as it is. */
export function unpack(value: unknown, path: string[]): unknown {
  if (typeof value !== 'string') return value;
  const text = withoutCodeFence(value);
  // A parse that fails is slow, and most text is plain.
  const parsed = /^\s*[[{"]/.test(text) ? parseOrUndefined(text) : undefined;
  if (typeof parsed === 'string') return unpack(parsed, path);
  if (typeof parsed !== 'object' || parsed === null) return value;
  checkLimits(parsed, path, text);
  return parsed;
}

/** True for a missing value that a model wrote as text, in JSON's or Python's spelling. */
export function spellsNull(value: unknown): boolean {
  return typeof value === 'string' && /^\s*(null|none)\s*$/i.test(value);
}

/** True for text that begins as JSON does. If `unpack` left it as text, it is broken, and must not be shown to anyone. */
export function looksLikeJson(value: unknown): boolean {
  return typeof value === 'string' && /^\s*(\{\s*(["']|\w+\s*:|$)|\[\s*([[{"']|$))/.test(value);
}
