import { refine, text, type Shape } from '../shared/shape';
import { DAY_S } from '../shared/time';

/**
 * RFC 3339, and ISO 8601's shorter forms: no seconds, and an offset such as `+0800` or `+08`. An unescaped `+` in a
 * query string arrives as a space, so a space may stand for it.
 */
const DATE_OR_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(?:Z|([-+ ])(\d\d)(?::?(\d\d))?))?$/i;

/** The moment that a time names, or the whole UTC day that a date names. Undefined for anything else. */
export function periodOf(value: string): { start: number; end: number } | undefined {
  const [, date, time, sign = '+', hours = '00', minutes = '00'] = DATE_OR_TIME.exec(value) ?? [];
  const midnight = Date.parse(`${date}T00:00:00Z`);
  // Date.parse would take February 30 for a day in March.
  if (Number.isNaN(midnight) || new Date(midnight).toISOString().slice(0, 10) !== date) return undefined;
  if (time === undefined) return { start: midnight, end: midnight + DAY_S * 1000 };
  const moment = Date.parse(`${date}T${time}${sign.replace(' ', '+')}${hours}:${minutes}`);
  return Number.isNaN(moment) ? undefined : { start: moment, end: moment };
}

/** True if `since` lies after all of `until`, which means that the caller has swapped or mistyped them. */
export function isReversed(since = '', until = ''): boolean {
  const [from, to] = [periodOf(since), periodOf(until)];
  return from !== undefined && to !== undefined && from.start > to.start && from.start >= to.end;
}

export const dateOrTime: Shape<string> = refine(
  text({ max: 64 }),
  (value) => !periodOf(value) && 'must be a date, as 2026-01-31, or a time with its zone, as 2026-01-31T09:00:00Z',
);
