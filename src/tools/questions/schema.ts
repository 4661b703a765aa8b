import { isRecord } from '../../domain/shared/json';
import { refuse, spellsNull, unpack } from '../json-text';
import { asGiven, asText, endsInQuestionMark, isBlank, KEYS, pick, plainKey, type Fields } from './fields';

/* Reads what a model says of the value that it wants: a `schema`, a word such as `"type": "date"`, or a form's `fields`. */

const TYPE = /(type|kind|widget|format|control)$|^类型$/;
const WORDS: [RegExp, Fields][] = [
  [/^(date(picker)?|日期)$/, { type: 'string', format: 'date' }],
  [/^(datetime(local)?|timestamp)$/, { type: 'string', format: 'date-time' }],
  [/^email(address)?$/, { type: 'string', format: 'email' }],
  [/^(ur[il]|link)$/, { type: 'string', format: 'uri' }],
  [/^(number|numeric|float|double|decimal|currency|money|amount|数字)$/, { type: 'number' }],
  [/^int(eger)?$/, { type: 'integer' }],
];
const NUMBER_BOUNDS = { minimum: ['minimum', 'min', 'minvalue'], maximum: ['maximum', 'max', 'maxvalue'] };
const TEXT_BOUNDS = { minLength: ['minlength'], maxLength: ['maxlength'] };
const BOUND_KEYS = Object.values({ ...NUMBER_BOUNDS, ...TEXT_BOUNDS }).flat();

const FILE = /^(is|allow)?(files?|(file|image|photo)?uploads?|attachments?|image|photo|binary|dataurl|文件)$/;
const FILE_KEYS = /^(accept(ed|s)?|allowed)?(file|mime|contentmedia)(types?|extensions?)$|^accept$/;
const ASKS_TO_UPLOAD =
  /(^|please |[.!] |(can|could|would) you )(upload|attach) (\S+ ){0,4}?(file|photo|picture|image|screenshot|document|pdf|scan|copy|receipt)s?\b|请上传/i;

function schemaIn(fields: Fields): Fields {
  const schema = unpack(pick(fields, KEYS.schema, asGiven), ['schema']);
  if (isRecord(schema)) return Object.fromEntries(Object.entries(schema).filter(([, value]) => !isBlank(value)));
  return schema === undefined || spellsNull(schema) ? {} : { type: schema };
}

function wordsIn(fields: Fields): string[] {
  return Object.entries(fields).flatMap(([key, value]) =>
    TYPE.test(plainKey(key)) ? plainKey(asText(value) ?? '') : [],
  );
}

/** The person could only type, and the model would take what they typed for the file. */
export function refuseFiles(fields: Fields, prompt = ''): void {
  const all = { ...fields, ...schemaIn(fields) };
  const asksForLink = /\b(link|url|path|which|where)\b|链接/i.test(prompt);
  const [key] = Object.entries(all).find(
    ([name, value]) =>
      wordsIn({ [name]: value }).some((word) => FILE.test(word)) ||
      (value === true && FILE.test(plainKey(name))) ||
      (FILE_KEYS.test(plainKey(name)) &&
        /^\[?["']?(\.\w|\w+\/|pdf|png|jpe?g|csv|docx?|xlsx?|image)/i.test(String(value))),
  ) ?? [ASKS_TO_UPLOAD.test(prompt) && !asksForLink ? 'prompt' : undefined];
  if (key === undefined) return;
  refuse(
    [key],
    'asks for a file, which a question cannot take. Ask for a link to it, with the schema {"type": "string", ' +
      '"format": "uri"}, or ask for the facts that you need from it',
  );
}

function asNumber(value: unknown): unknown {
  return typeof value === 'string' && /^-?\d{1,12}(\.\d{1,2})?$/.test(value.trim()) ? Number(value) : asGiven(value);
}

function boundsOf({ type }: Fields): Record<string, string[]> {
  return type === 'number' || type === 'integer' ? NUMBER_BOUNDS : type === 'string' ? TEXT_BOUNDS : {};
}

/** A key that Parley cannot honour, such as `pattern`, stays in the schema, for the usual check to refuse by name. */
export function schemaOf(fields: Fields): Fields | undefined {
  const { default: _default, format, ...given } = schemaIn(fields);
  const words = [...wordsIn({ format }), ...wordsIn(given), ...wordsIn(fields)];
  const named = words.map((word) => WORDS.find(([pattern]) => pattern.test(word))?.[1]).find(Boolean);
  const isText = given.type === undefined || given.type === 'string';
  if (!named && (given.type === undefined || given.enum)) return undefined;
  const kind = named && (isText || given.type !== 'boolean') ? named : { type: given.type, ...(isText && { format }) };
  const bounds = Object.entries(boundsOf(kind)).map(([name, keys]): [string, unknown] => [
    name,
    pick({ ...fields, ...given }, keys, asNumber),
  ]);
  // A model in strict mode fills in every key, also those of other types.
  const rest = Object.entries(given).filter(([key]) => !BOUND_KEYS.includes(plainKey(key)));
  return Object.fromEntries([...rest, ...Object.entries(kind), ...bounds].filter(([, value]) => value !== undefined));
}

/** Whether this key of `fields` became a part of its schema. */
export function isInSchema(fields: Fields, key: string): boolean {
  const name = plainKey(key);
  if (name !== 'format' && !BOUND_KEYS.includes(name)) return false;
  const schema = schemaOf(fields) ?? {};
  return name in schema || Object.values(boundsOf(schema)).flat().includes(name);
}

/** A schema that lists its values is a choice. */
export function withChoices(fields: Fields): Fields {
  const schema = schemaIn(fields);
  const { enum: options } = isRecord(schema.items) ? schema.items : schema;
  if (!Array.isArray(options)) return fields;
  const rest = Object.entries(fields).filter(([key]) => !KEYS.schema.includes(plainKey(key)));
  return { ...Object.fromEntries(rest), options, multiple: schema.type === 'array', allow_custom_text: false };
}

function inWords(name: string): string {
  const words = /^\w+$/.test(name) ? name.replace(/_|(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase() : name;
  return words.charAt(0).toUpperCase() + words.slice(1);
}

function asQuestion(given: unknown, key?: string): Fields {
  const text = asText(given) ?? '';
  const isType = /^(string|text|bool(ean)?)$/.test(text) || FILE.test(text) || schemaOf({ type: text });
  if (!isRecord(given) && key === undefined)
    return { id: /^\w+$/.test(text) ? text : undefined, prompt: inWords(text) };
  const short = Array.isArray(given) ? { options: given } : isType ? { type: text } : { prompt: text };
  const field: Fields = isRecord(given) ? given : short;
  const name = key ?? pick(field, ['name', 'key', 'field', 'id'], asText);
  const label = pick(field, KEYS.title, asText);
  const description = pick(field, KEYS.description, asText);
  const prompt =
    pick(field, KEYS.prompt, asText) ??
    Object.values(field).find(endsInQuestionMark) ??
    ([label ?? inWords(name ?? ''), description].filter(Boolean).join(': ') || undefined);
  const isFlag = /^bool(ean)?$/.test(asText(field.type) ?? '');
  const isList = field.type === 'array' && isRecord(field.items) && field.items.enum;
  return {
    ...field,
    ...(isFlag && { schema: { type: 'boolean' } }),
    ...(isList ? { schema: { type: 'array', items: field.items } } : {}),
    ...(label && prompt?.startsWith(label) && { title: undefined, label: undefined }),
    id: name,
    prompt,
  };
}

/** One question for each of a form's fields, or of an object schema's properties. Undefined if this is no form. */
export function formOf(fields: Fields): Fields[] | undefined {
  const form = unpack(pick(fields, KEYS.form, asGiven) ?? schemaIn(fields).properties, ['fields']);
  if (Array.isArray(form)) return form.filter((item) => !isBlank(item)).map((item) => asQuestion(item));
  return isRecord(form) ? Object.entries(form).map(([key, item]) => asQuestion(item, key)) : undefined;
}
