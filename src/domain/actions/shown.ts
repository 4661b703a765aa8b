import { isDeeperThan, isRecord, MAX_JSON_DEPTH, type Json, type JsonObject } from '../shared/json';
import { byteLength, cutToBytes, jsonBytes, KIB } from '../shared/text';
import { MAX_ARGUMENT_BYTES } from './bodies';

/* What is stored of a tool's call, and how people are shown its arguments where the caller wrote no prompt. */

const CUT_NOTE = /… \[cut: \d+ bytes in all, SHA-256 [0-9a-f]{64}\]/;
/** A string is cut only if that saves more than its note takes. */
const NOTE_BYTES = 120;

function mapStrings(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapStrings(inner, change)]));
}

export const hex = (bytes: Uint8Array): string =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

export async function sha256(text: string): Promise<string> {
  return hex(new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))));
}

async function noteOn(text: string): Promise<string> {
  return `… [cut: ${byteLength(text)} bytes in all, SHA-256 ${await sha256(text)}]`;
}

/**
 * A runner's name as it is stored and shown. One that begins with `secret_` is hashed, so that whoever reads the action
 * cannot speak for it. So is one that looks like a hash, or to copy that would do.
 */
export async function shownRunner(name: string): Promise<string> {
  return /^(secret_|sha256:)/.test(name) ? `sha256:${await sha256(name)}` : name;
}

/**
 * Arguments over 64 KiB, with their longest strings cut until they fit. Each keeps its length and SHA-256, so different
 * arguments stay different. Any others, and those that no cutting would make fit, are given as they are.
 */
export async function cutArguments(args: JsonObject): Promise<JsonObject> {
  if (!isRecord(args) || isDeeperThan(args, MAX_JSON_DEPTH) || jsonBytes(args) <= MAX_ARGUMENT_BYTES) return args;
  const plain = JSON.parse(JSON.stringify(args)) as JsonObject;
  for (let keep = 32 * KIB; keep >= 32; keep /= 2) {
    const long = new Set<string>();
    const cutWith = (note: (text: string) => string): Json =>
      mapStrings(plain, (text) => {
        if (cutToBytes(text, keep + NOTE_BYTES).length === text.length) return text;
        long.add(text);
        return cutToBytes(text, keep) + note(text);
      });
    if (jsonBytes(cutWith(() => ' '.repeat(NOTE_BYTES))) > MAX_ARGUMENT_BYTES) continue;
    const notes = new Map(await Promise.all([...long].map(async (text) => [text, await noteOn(text)] as const)));
    return cutWith((text) => notes.get(text) ?? '') as JsonObject;
  }
  return args;
}

export function hasCuts(args: JsonObject): boolean {
  return CUT_NOTE.test(JSON.stringify(args));
}

/** What draws nothing, passes for a space, or moves other text. A line break and a plain space are left alone. */
const UNSEEN = /(?![ \n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800⟨⇥␍]/gu;

/** Tabs and Windows line ends fill ordinary files, so each has a short mark. A mark in the text itself is shown by its code. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (character, at: number) => {
    if (character === '\t') return '⇥';
    if (character === '\r' && text[at + 1] === '\n') return '␍';
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `⟨U+${code.padStart(4, '0')}⟩`;
  });
}

/** Controls that reorder or overwrite other text. Joiners and direction marks are left, since ordinary writing has them. */
const DISGUISING = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** A prompt that reads as it is stored: "$001" cannot be drawn as "$100". */
export function unmasked(prompt: string): string {
  return prompt.replace(DISGUISING, visible);
}

/** Below this depth a value is shown as JSON, so that indentation cannot multiply its size. */
const MAX_LEVELS = 3;
const isSimple = (value: Json): boolean => typeof value !== 'object' || value === null;

/** A string is in quotes, or has a bar before each of its lines, so that it cannot pass for another argument. */
function linesOf(name: string, value: Json, level: number): string[] {
  const indent = '  '.repeat(level);
  const label = `${indent}${/^[\p{L}\p{N}_.-]+$/u.test(name) ? name : JSON.stringify(name)}:`;
  if (typeof value === 'string') {
    if (!/["\n]/.test(value)) return [`${label} "${value}"`];
    return [label, ...value.split('\n').map((line) => `${indent}│ ${line}`)];
  }
  const parts = isSimple(value) ? [] : Object.entries(value as JsonObject);
  const isFlatList = Array.isArray(value) && value.every(isSimple);
  if (parts.length === 0 || isFlatList || level >= MAX_LEVELS) return [`${label} ${JSON.stringify(value)}`];
  const nameOf = (key: string): string => (Array.isArray(value) ? String(Number(key) + 1) : key);
  return [label, ...parts.flatMap(([key, inner]) => linesOf(nameOf(key), inner, level + 1))];
}

const WERE_CUT = 'The arguments are over 64 KiB, so long text is shown cut, with the length and SHA-256 of the whole.';

/** The caller's own prompt, or else the tool's name and every argument. */
export function promptFor(code: string, args: JsonObject, own?: string): string {
  const lines = Object.entries(args).flatMap(([name, value]) => linesOf(name, value, 0));
  const laidOut = lines.length > 0 ? [`Run ${code}?`, '', ...lines] : [`Run ${code}, with no arguments?`];
  return [own ?? visible(laidOut.join('\n')), ...(hasCuts(args) ? [WERE_CUT] : [])].join('\n\n');
}
