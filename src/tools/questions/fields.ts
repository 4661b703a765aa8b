import { isRecord } from '../../domain/shared/json';
import { check, identifier } from '../../domain/shared/shape';

/* Reads the fields of an object whose keys a model chose. */

export type Fields = Record<string, unknown>;

/** The usual keys for each thing, best first, as `plainKey` writes them. Any other key is judged by its value. */
export const KEYS = {
  prompt: ['prompt', 'question', 'questiontext', 'text', 'message', 'query', 'q', 'ask', 'content', 'body', 'input'],
  title: ['title', 'header', 'heading', 'label'],
  options: ['options', 'choices', 'answers', 'enum', 'values', 'suggestions', 'alternatives', 'buttons', 'items'],
  multiple: ['multiple', 'multiselect', 'multi', 'allowmultiple', 'multipleselect', 'ismultiselect', 'selectmultiple'],
  customText: ['allowcustomtext', 'allowcustom', 'allowother', 'allowfreetext', 'allowfreeform', 'freetext', 'custom'],
  description: ['description', 'desc', 'detail', 'details', 'hint'],
  context: ['context', 'reason', 'background', 'why'],
  id: ['id', 'questionid'],
  schema: ['schema', 'requestedschema', 'inputschema', 'answerschema', 'responseschema', 'jsonschema'],
  form: ['fields', 'formfields', 'inputfields', 'inputs', 'properties', '字段'],
  /** These are for a program, and must not be shown to the person, whatever they hold. */
  hidden: ['metadata', 'to', 'remindafters', 'required', 'tags', 'type', 'default', 'thought', 'thoughts', 'reasoning'],
};

const KNOWN_KEYS = new Set(Object.values(KEYS).flat());

/** A key without its case, spaces, dashes and underscores. */
export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, '');
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** The first value under one of `keys` that `read` can make something of. */
export function pick<T>(fields: Fields, keys: string[], read: (value: unknown) => T | undefined): T | undefined {
  const byKey = new Map(Object.entries(fields).map(([key, value]) => [plainKey(key), value]));
  return keys.map((key) => read(byKey.get(key))).find((value) => value !== undefined);
}

/** The entries whose keys are in no list of `KEYS`. */
export function unknownEntries(fields: Fields): [string, unknown][] {
  return Object.entries(fields).filter(([key, value]) => !isBlank(value) && !KNOWN_KEYS.has(plainKey(key)));
}

export function endsInQuestionMark(value: unknown): value is string {
  return typeof value === 'string' && /[?？؟]$/.test(value.trim());
}

/** True for text that was written for a person: several words, or a script other than Latin. A code such as `ask_user` is not. */
export function isProse(value: unknown): value is string {
  return typeof value === 'string' && /\S\s+\S|(?!\p{Script=Latin})\p{L}/u.test(value);
}

export function asGiven(value: unknown): unknown {
  return isBlank(value) || (Array.isArray(value) && value.length === 0) ? undefined : value;
}

export function asText(value: unknown): string | undefined {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return typeof value === 'string' && !isBlank(value) ? value : undefined;
}

export function asFlag(value: unknown): boolean | undefined {
  const word = asText(value)?.trim() ?? '';
  if (/^(true|yes|1)$/i.test(word)) return true;
  return /^(false|no|0)$/i.test(word) ? false : undefined;
}

export function asId(value: unknown): string | undefined {
  const checked = check(identifier, value);
  return checked.ok ? checked.value.trim() : undefined;
}

/** Ids that clash are dropped, so that Parley numbers the items itself. */
export function withUsableIds(items: unknown[]): unknown[] {
  const ids = items.map((item) => (isRecord(item) ? item.id : undefined));
  const allNamed = ids.every((id) => id !== undefined);
  const mayClashWithOurs = !allNamed && ids.some((id) => typeof id === 'string' && /^q\d/.test(id));
  const given = ids.filter((id) => id !== undefined);
  if (new Set(given).size === given.length && !mayClashWithOurs) return items;
  return items.map((item) => (isRecord(item) ? { ...item, id: undefined } : item));
}
