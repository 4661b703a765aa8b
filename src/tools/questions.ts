import type { CreateClarification } from '../domain/clarifications/bodies';
import { isRecord, MAX_JSON_DEPTH } from '../domain/shared/json';
import { check, identifier, parse } from '../domain/shared/shape';
import { readArguments } from './arguments';
import { askArguments } from './definitions';
import { looksLikeJson, refuse, unpack } from './json-text';

/*
 * Models write `ask_user` in the shapes that they have learnt from other tools. This turns any plain one into the REST
 * form. A question decides nothing by itself, so it is safe to be generous here. What cannot be read is passed on
 * unchanged, for the usual check to refuse by name.
 */

/** The keys that mean each thing, best first. They are compared without case, dashes or underscores. */
const KEYS = {
  prompt: ['prompt', 'question', 'questiontext', 'text', 'message', 'query', 'q', 'ask', 'content', 'body', 'input'],
  title: ['title', 'header', 'heading', 'label'],
  options: ['options', 'choices', 'answers', 'enum', 'values', 'suggestions', 'alternatives', 'buttons', 'items'],
  multiple: ['multiple', 'multiselect', 'multi', 'allowmultiple', 'multipleselect', 'ismultiselect', 'selectmultiple'],
  customText: ['allowcustomtext', 'allowcustom', 'allowother', 'allowfreetext', 'allowfreeform', 'freetext', 'custom'],
  label: [
    'label',
    'text',
    'title',
    'name',
    'option',
    'choice',
    'answer',
    'content',
    'value',
    'description',
    'id',
    'key',
  ],
  description: ['description', 'desc', 'detail', 'details', 'hint'],
  context: ['context', 'reason', 'background', 'why'],
};

type Fields = Record<string, unknown>;

function plainKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, '');
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** The first value under one of `keys` that `read` can make something of. */
function pick<T>(fields: Fields, keys: string[], read: (value: unknown) => T | undefined): T | undefined {
  const byKey = new Map(Object.entries(fields).map(([key, value]) => [plainKey(key), value]));
  return keys.map((key) => read(byKey.get(key))).find((value) => value !== undefined);
}

function asGiven(value: unknown): unknown {
  return isBlank(value) || (Array.isArray(value) && value.length === 0) ? undefined : value;
}

function asText(value: unknown): string | undefined {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return typeof value === 'string' && !isBlank(value) ? value : undefined;
}

function asFlag(value: unknown): boolean | undefined {
  const word = asText(value)?.trim() ?? '';
  if (/^(true|yes|1)$/i.test(word)) return true;
  return /^(false|no|0)$/i.test(word) ? false : undefined;
}

function asId(value: unknown): string | undefined {
  const checked = check(identifier, value);
  return checked.ok ? checked.value.trim() : undefined;
}

/** Ids that clash are dropped, so that Parley numbers the items itself. */
function withUsableIds(items: unknown[]): unknown[] {
  const ids = items.map((item) => (isRecord(item) ? item.id : undefined));
  const allNamed = ids.every((id) => id !== undefined);
  const mayClashWithOurs = !allNamed && ids.some((id) => typeof id === 'string' && /^q\d/.test(id));
  const given = ids.filter((id) => id !== undefined);
  if (new Set(given).size === given.length && !mayClashWithOurs) return items;
  return items.map((item) => (isRecord(item) ? { ...item, id: undefined } : item));
}

function readOption(given: unknown): unknown {
  if (Array.isArray(given) && given.length === 2) return readOptionEntry(asText(given[0]) ?? '', given[1]);
  if (!isRecord(given)) return asText(given) ?? given;
  const label = pick(given, KEYS.label, asText);
  const [only, ...others] = Object.entries(given);
  if (label === undefined && only && others.length === 0) return readOptionEntry(...only);
  const description = pick(given, KEYS.description, asText);
  return { id: pick(given, ['id'], asId), label, description: description === label ? undefined : description };
}

/** An entry of `{"s": "Small"}`, whose key is a code, or of `{"Small": "Fits one"}`, whose key is the label. */
function readOptionEntry(key: string, value: unknown): unknown {
  if (isRecord(value)) return readOption({ ...value, label: pick(value, KEYS.label.slice(0, 4), asText) ?? key });
  const text = typeof value === 'boolean' ? undefined : asText(value);
  const isCode = /^([a-z\d_-]+|[A-Z])$/.test(key);
  return isCode && text !== undefined ? { label: text } : { label: key, description: text };
}

/** Splits at the strongest separator that the text has. The comma in "1,000" is none. */
function splitOptions(text: string): string[] {
  const separator = [/\n/, /\|/, /[;；]/, /[，、]|(?<!\d),|,(?!\d)/].find((each) => each.test(text.trim()));
  return (separator ? text.split(separator) : [text]).map((part) => part.trim());
}

function readOptions(given: unknown): unknown {
  const value = unpack(given, ['options']);
  if (value === undefined || looksLikeJson(value)) return value;
  if (isRecord(value)) {
    const inner = pick(value, [...KEYS.options, 'option', 'item'], asGiven);
    if (inner !== undefined) return readOptions(inner);
    if (pick(value, ['label'], asText) !== undefined) return [readOption(value)];
    return Object.entries(value).map((entry) => readOptionEntry(...entry));
  }
  const items: unknown[] = Array.isArray(value) ? value : splitOptions(asText(value) ?? '');
  const unnested = items.length === 1 ? items.flat() : items;
  return withUsableIds(unnested.filter((item) => !isBlank(item)).map((item) => readOption(unpack(item, ['options']))));
}

/** A title alone is the question if it reads like one, or if there are options to choose from. */
function promptOf(fields: Fields): string | undefined {
  const prompt = pick(fields, KEYS.prompt, asText);
  if (prompt !== undefined) return prompt;
  const texts = Object.values(fields).filter((value) => typeof value === 'string');
  const asked = texts.filter((text) => /[?？]$/.test(text.trim()));
  if (asked.length === 1) return asked[0];
  const title = pick(fields, [...KEYS.title, ...KEYS.description, 'name'], asText);
  return pick(fields, KEYS.options, asGiven) !== undefined || /\S\s\S/.test(title ?? '') ? title : undefined;
}

function readQuestion(fields: Fields): Fields {
  const prompt = promptOf(fields);
  const title = pick(fields, KEYS.title, asText);
  const options = readOptions(pick(fields, KEYS.options, asGiven));
  const hasOptions = Array.isArray(options) && options.length > 0;
  const typeSaysMultiple = /^(multi(ple)?(select)?|checkbox(es)?)$/.test(
    plainKey(pick(fields, ['type'], asText) ?? ''),
  );
  return {
    id: pick(fields, ['id', 'questionid'], asId),
    title: title === prompt ? undefined : title,
    prompt,
    options,
    multiple: pick(fields, KEYS.multiple, asFlag) ?? (typeSaysMultiple || undefined),
    // With no options, text is the only way to answer.
    allow_custom_text: hasOptions ? pick(fields, KEYS.customText, asFlag) : undefined,
  };
}

interface Found {
  questions: Fields[];
  context?: string;
}

function asContext(value: unknown): string | undefined {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : asText(value);
}

function combine(parts: Found[]): Found {
  const contexts = new Set(parts.flatMap(({ context }) => context ?? []));
  return { questions: parts.flatMap(({ questions }) => questions), context: [...contexts].join('\n') || undefined };
}

/** Finds the questions in a value, however deep they are wrapped. */
function findQuestions(given: unknown, depth: number): Found {
  if (depth > MAX_JSON_DEPTH) refuse(['questions'], `must be at most ${MAX_JSON_DEPTH} levels deep`);
  const value = unpack(given, ['questions']);
  const findInside = (inner: unknown): Found => findQuestions(inner, depth + 1);
  if (looksLikeJson(value)) refuse(['questions'], 'must be a list, and this text is not valid JSON');
  if (Array.isArray(value)) return combine(value.filter((item) => !isBlank(item)).map(findInside));
  if (!isRecord(value)) return { questions: [typeof value === 'string' ? { prompt: value } : {}] };

  const context = pick(value, KEYS.context, asContext);
  const asNested = (inner: unknown): unknown => {
    const nested = unpack(inner, ['questions']);
    return typeof nested === 'object' ? asGiven(nested) : undefined;
  };
  const list = pick(value, ['questions'], asGiven);
  const nested = list ?? pick(value, ['prompt', 'question'], asNested);
  if (nested !== undefined) {
    const found = findInside(nested);
    const [only, ...others] = found.questions;
    // Options beside a lone question belong to it.
    const beside = Object.entries(value).filter(([key]) => BESIDE_A_QUESTION.includes(plainKey(key)));
    const questions = only && others.length === 0 ? [{ ...Object.fromEntries(beside), ...only }] : found.questions;
    return { questions, context: context ?? found.context };
  }

  // What is left is one question, a map of questions such as `{"size": "Which size?"}`, or a wrapper around either.
  const entries = Object.entries(value).filter(
    ([key, inner]) => !isBlank(inner) && !NOT_QUESTIONS.includes(plainKey(key)),
  );
  const isQuestion =
    pick(value, KEYS.prompt, (inner) => (asNested(inner) === undefined ? asText(inner) : undefined)) !== undefined ||
    (pick(value, KEYS.options, asGiven) !== undefined && promptOf(value) !== undefined);
  const inside = isQuestion
    ? []
    : entries.flatMap(([key, inner]) => {
        if (/[?？]$/.test(key) && Array.isArray(inner)) return [{ questions: [{ prompt: key, options: inner }] }];
        const isAsked = typeof inner === 'string' && /[?？]$/.test(inner.trim());
        return isAsked || asNested(inner) !== undefined ? [findInside(inner)] : [];
      });
  const found = combine(inside.filter(({ questions }) => questions.some((each) => promptOf(each) !== undefined)));
  return found.questions.length > 0 ? { ...found, context: context ?? found.context } : { questions: [value], context };
}

const BESIDE_A_QUESTION = [...KEYS.options, ...KEYS.multiple, ...KEYS.customText];
const NOT_QUESTIONS = [...KEYS.options.filter((key) => key !== 'items'), ...KEYS.context, 'metadata'];

/** What a model wrote for `ask_user`, as the fields of a clarification's body. Unknown keys are dropped. */
export function readAskArguments(given: unknown): Pick<CreateClarification, 'questions' | 'context'> {
  const { questions, context } = findQuestions(readArguments(given), 0);
  return parse(askArguments, { questions: withUsableIds(questions.map(readQuestion)), context });
}
