import { MAX_DATA_BYTES } from '../../domain/actions/bodies';
import { cutArguments, hex, sha256 } from '../../domain/actions/shown';
import {
  canonicalJson,
  isDeeperThan,
  isRecord,
  MAX_JSON_DEPTH,
  type Json,
  type JsonObject,
} from '../../domain/shared/json';
import { jsonBytes } from '../../domain/shared/text';
import type { Arguments, GuardRule } from './rules';

/* What Parley is given to keep of a call's arguments and of its result, neither of which need be JSON. */

/** A shorter secret is found by chance in any text. One of this length, such as a card's code, counts only as a word. */
const SHORTEST_SECRET = 3;
const REDACTED = '[redacted]';

const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export async function hashOf(value: Json): Promise<string> {
  return `sha256:${await sha256(typeof value === 'string' ? value : canonicalJson(value))}`;
}

/** Like JSON, but it throws where JSON would silently lose something. `isExact` is false if a type was changed. */
export function toJson(value: unknown): { json: Json; isExact: boolean } {
  let isExact = true;
  const text = JSON.stringify(value ?? null, function (this: Arguments, key, converted: unknown) {
    const given = this[key];
    const kind = kindOf(given);
    const prototype: unknown = isRecord(given) && Object.getPrototypeOf(given);
    const isPlain = kind === 'Object' ? !prototype || !Object.getPrototypeOf(prototype) : kind === 'Array';
    const isSimple = given === null || /^(string|boolean|undefined)$/.test(typeof given) || Number.isFinite(given);
    if ((isPlain || isSimple) && converted === given) return given;
    isExact = false;
    if (ArrayBuffer.isView(given)) return hex(new Uint8Array(given.buffer, given.byteOffset, given.byteLength));
    if (converted !== given || kind === 'Object') return converted;
    if (kind === 'Map' || kind === 'Set') return [...(given as Iterable<unknown>)];
    if (/^(BigInt|Number|RegExp|Error)$/.test(kind)) return String(given);
    throw new TypeError(`a value of the type ${kind} cannot be shown or stored`);
  });
  return { json: JSON.parse(text) as Json, isExact };
}

/** The objects that hold the field at `path`, with its key. A list stands for each of its items. */
function placesOf(value: Json | undefined, path: string): [JsonObject, string][] {
  if (Array.isArray(value)) return value.flatMap((item) => placesOf(item, path));
  if (!isRecord(value)) return [];
  if (Object.hasOwn(value, path)) return [[value, path]];
  const [key = '', ...rest] = path.split('.');
  if (rest.length === 0) return [];
  // A model may write an object as JSON text, which is then hidden whole.
  return typeof value[key] === 'string' ? [[value, key]] : placesOf(value[key], rest.join('.'));
}

function textsIn(value: Json): string[] {
  if (typeof value === 'object') return Object.values(value ?? {}).flatMap(textsIn);
  return [String(value)].filter((text) => text.length >= SHORTEST_SECRET);
}

export interface StoredArguments {
  arguments: JsonObject;
  /** True if the tool could be run from `arguments` alone. */
  isWhole: boolean;
  /** What was redacted. */
  secrets: string[];
}

export async function storeArguments(args: Arguments, { redact = [] }: GuardRule): Promise<StoredArguments> {
  const { json, isExact } = toJson(args);
  const whole = JSON.stringify(json);
  const secrets: string[] = [];
  for (const path of redact) {
    for (const [holder, key] of placesOf(json, path)) {
      const secret = holder[key] ?? null;
      secrets.push(...textsIn(secret));
      holder[key] = await hashOf(secret);
    }
  }
  const stored = await cutArguments(json as JsonObject);
  return { arguments: stored, isWhole: isExact && JSON.stringify(stored) === whole, secrets };
}

/** The ways in which a tool is likely to write a secret: as it is, inside JSON text, and in a URL or a form. */
function spellingsOf(secret: string): string[] {
  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const inForm = new URLSearchParams({ secret }).toString().slice('secret='.length);
  return [secret, inJson(secret), inJson(inJson(secret)), encodeURIComponent(secret.toWellFormed()), inForm];
}

/** A prompt, a result or an error may quote a redacted argument. */
export function withoutSecrets<Value extends Json>(value: Value, secrets: readonly string[]): Value {
  if (secrets.length === 0) return value;
  // The longest go first, since one secret may be a part of another.
  const spellings = [...new Set(secrets.flatMap(spellingsOf))].sort((a, b) => b.length - a.length);
  const hideOne = (text: string, secret: string): string =>
    text.replaceAll(secret, (found, at: number) => {
      const isInWord = /[\da-z]/i.test(`${text[at - 1] ?? ''}${text[at + found.length] ?? ''}`);
      return isInWord && found.length === SHORTEST_SECRET ? found : REDACTED;
    });
  const inText = (text: string): string => spellings.reduce(hideOne, text);
  const hide = (_key: string, inner: unknown): unknown => {
    if (typeof inner === 'number') return secrets.includes(String(inner)) ? REDACTED : inner;
    if (isRecord(inner)) return Object.fromEntries(Object.entries(inner).map(([key, each]) => [inText(key), each]));
    return typeof inner === 'string' ? inText(inner) : inner;
  };
  return JSON.parse(JSON.stringify(value, hide)) as Value;
}

/** Undefined if the result cannot be kept. */
export function storeResult(result: unknown, secrets: readonly string[]): Json | undefined {
  try {
    const json = withoutSecrets(toJson(result).json, secrets);
    return jsonBytes(json) > MAX_DATA_BYTES || isDeeperThan(json, MAX_JSON_DEPTH) ? undefined : json;
  } catch {
    return undefined;
  }
}
