import { isRecord } from './json';

/* The usual ways in which a service's reply says that it is no success, when it does not use Parley's words. */

/** A status may also describe what an action made, as `cancelled` does. These words are never taken for a success. */
const UNFINISHED = /^(pending|submitted|queued|processing|in[ _-]?progress|running|requires_\w+)$/i;
const FAILED =
  /^(fail(ed|ure)?|error(ed)?|refused|declined|denied|rejected|retryable_failed|unknown(_outcome)?|time(d[ _-]?)?out)$/i;
const STATUS_KEY = /^(status|state|result)$/i;

const is = (words: RegExp, value: unknown): boolean =>
  ['string', 'number', 'boolean'].includes(typeof value) && words.test(String(value));
const isEmpty = (value: unknown): boolean =>
  !value || value === '0' || ((isRecord(value) || Array.isArray(value)) && Object.keys(value).length === 0);

/** Each is a key, and the values of it that tell of a failure. */
const SIGNS: [RegExp, (value: unknown) => boolean][] = [
  [STATUS_KEY, (value) => is(FAILED, value)],
  [/^(status|(status_?)?code)$/i, (value) => is(/^[45]\d\d$/, value)],
  [/^(ok|(is_?)?success|succeeded)$/i, (value) => is(/^(false|0)$/i, value)],
  [/^status$/i, (value) => value === false],
  // An `Error` has no keys of its own.
  [/^error$/i, Boolean],
  [/^(errors|is_?error|err(or)?_?code|error_?message)$/i, (value) => !isEmpty(value)],
];

/** These may be getters of a class. */
const keysOf = (reply: object): string[] => [...Object.keys(reply), 'status', 'ok', 'success', 'error'];

/** The key of `reply` that tells of a failure, if one does. */
export function signOfFailure(reply: Record<string, unknown>): string | undefined {
  return keysOf(reply).find((key) => SIGNS.some(([name, fails]) => name.test(key) && fails(reply[key])));
}

export function isUnfinished(reply: Record<string, unknown>): boolean {
  return keysOf(reply).some((key) => STATUS_KEY.test(key) && is(UNFINISHED, reply[key]));
}
