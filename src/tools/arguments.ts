import type { ActionDefinition } from '../config/actions';
import { compileInput } from '../config/arguments';
import { fitToSchema, fixedValues, takes, typeOf } from '../domain/tools/json-schema';
import { MAX_ARGUMENT_BYTES } from '../domain/actions/bodies';
import { isRecord, lookUp, type JsonObject } from '../domain/shared/json';
import { jsonBytes } from '../domain/shared/text';
import { wouldBeRounded } from '../json';
import { checkLimits, looksLikeJson, refuse, spellsNull, unpack } from './json-text';

/** Leading zeros, separators and units are left out on purpose: "007" and "1,200" are not plainly numbers. */
const PLAIN_NUMBER = /^-?(0|[1-9]\d{0,20})(\.\d{1,30})?$/;

/** True if the number that `text` becomes is written with the same digits. */
function survivesAsNumber(text: string): boolean {
  const digits = text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  return !wouldBeRounded(text) && String(Number(text)) === digits;
}

/** A branch that lists its texts takes no other, so "20" is a number where the choice is a number or "all". */
function fits(branches: JsonObject[], value: unknown): boolean {
  const open = branches.filter((branch) => typeof value !== 'string' || (fixedValues(branch)?.includes(value) ?? true));
  return takes(open, typeOf(value));
}

/** Gives a value the type that its schema wants, where nothing is lost. Anything else is left for validation to refuse. */
function convert(given: unknown, branches: JsonObject[], path: string[]): unknown {
  if (given === null || given === undefined || fits(branches, given)) return given;
  const value = unpack(given, ['arguments', ...path]);
  if (fits(branches, value)) return value;

  if (typeof value === 'string') {
    const text = value.trim();
    if (takes(branches, 'number') && PLAIN_NUMBER.test(text) && survivesAsNumber(text)) return Number(text);
    const flag = lookUp({ true: true, false: false }, text.toLowerCase());
    if (takes(branches, 'boolean') && flag !== undefined) return flag;
    // None of these is one item of a list.
    if (text === '' || spellsNull(text) || looksLikeJson(text) || /^\[.*\]$/s.test(text)) return value;
  }
  // A fraction is left out, since 1.10 has become 1.1 by now.
  const isPlain = typeof value === 'boolean' || Number.isSafeInteger(value);
  if (isPlain && takes(branches, 'string')) return String(value);
  // Only once, since a schema for lists of lists may refer to itself.
  const isListItem = /^\d+$/.test(path.at(-1) ?? '');
  return takes(branches, 'array') && !isListItem ? [value] : value;
}

/**
 * A call's arguments, whether they came as a value, as JSON text or not at all. `maxBytes` is what they may come to once
 * read. Wrappers and escapes may double that, and anything larger is refused unread.
 */
export function readArguments(given: unknown, maxBytes = MAX_ARGUMENT_BYTES): unknown {
  checkLimits(given, ['arguments']);
  const args = unpack(given === '' ? {} : (given ?? {}), ['arguments']);
  if (jsonBytes(args) > 2 * maxBytes) refuse(['arguments'], `must be at most ${maxBytes} bytes of JSON`);
  return args;
}

/** What a model wrote for an action, converted by the action's schema. It has yet to be validated. */
export function readActionArguments({ input }: Pick<ActionDefinition, 'input'>, given: unknown): JsonObject {
  const args = readArguments(given);
  if (!isRecord(args)) refuse(['arguments'], 'must be a JSON object');
  return fitToSchema(args, compileInput(input).jsonSchema, convert) as JsonObject;
}
