import { isRecord, type Json, type JsonObject } from '../../../domain/shared/json';
import { LABELS, type AllLabels } from '../labels';
import { inWords } from '../live/statuses';

/* Turns an action's JSON Schema into the fields of a form, and what was typed back into arguments. */

export interface SchemaField {
  name: string;
  label: string;
  hint?: string;
  required: boolean;
  /** A `choice` holds the JSON of one of `choices`. Whatever has no simpler box is edited as `json`. */
  kind: 'text' | 'number' | 'choice' | 'json';
  choices: Json[];
  schema: JsonObject;
  /** What the box holds at first. */
  initial: string;
}

const recordOf = (value: unknown): JsonObject => (isRecord(value) ? (value as JsonObject) : {});
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : value === undefined ? [] : [value]);

/** The one alternative of a schema that is not null, or the schema itself. */
function withoutNull(schema: JsonObject): JsonObject {
  const [only, ...others] = listOf(schema.anyOf ?? schema.oneOf)
    .map(recordOf)
    .filter(({ type }) => type !== 'null');
  return only && others.length === 0 ? { ...schema, ...only } : schema;
}

function fieldOf(name: string, schema: JsonObject, value: Json | undefined, required: boolean): SchemaField {
  const types = listOf(schema.type).filter((type) => type !== 'null');
  const type = types.length === 1 ? types[0] : typeof value;
  const choices = type === 'boolean' && !schema.enum ? [true, false] : listOf(schema.enum ?? schema.const);
  const simple = type === 'string' ? 'text' : type === 'number' || type === 'integer' ? 'number' : 'json';
  const kind = choices.length > 0 ? 'choice' : simple;
  const absent = value === undefined || value === null;
  return {
    name,
    label: typeof schema.title === 'string' ? schema.title : inWords(name),
    hint: typeof schema.description === 'string' ? schema.description : undefined,
    required,
    kind,
    choices,
    schema,
    initial: absent
      ? ''
      : kind === 'text' && typeof value === 'string'
        ? value
        : JSON.stringify(value, null, kind === 'json' ? 2 : 0),
  };
}

/** A field for each property of the schema, and for each argument that the schema does not describe. */
export function fieldsOf(schema: JsonObject, values: JsonObject): SchemaField[] {
  const properties = new Map(Object.entries(recordOf(schema.properties)));
  const given = new Map(Object.entries(values));
  return [...new Set([...properties.keys(), ...given.keys()])].map((name) =>
    fieldOf(name, withoutNull(recordOf(properties.get(name))), given.get(name), listOf(schema.required).includes(name)),
  );
}

/** A double holds any number of this many significant digits exactly as it was written. */
const SAFE_DIGITS = 15;

function losesDigits(written: string): boolean {
  if (String(Number(written)) === written && Math.abs(Number(written)) <= Number.MAX_SAFE_INTEGER) return false;
  const digits = written
    .replace(/e.*/i, '')
    .replace(/\D/g, '')
    .replace(/^0+|0+$/g, '');
  return digits.length > SAFE_DIGITS || Math.abs(Number(written)) > Number.MAX_SAFE_INTEGER;
}

export type Reading<T> = { value: T } | { fault: string };

function readJson(text: string, labels: AllLabels): Reading<Json> {
  const numbers = text.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/[\d.]+(?:e[+-]?\d+)?/gi) ?? [];
  if (numbers.some(losesDigits)) return { fault: labels.tooManyDigits };
  try {
    return { value: JSON.parse(text) as Json };
  } catch {
    return { fault: labels.notJson };
  }
}

export function readNumber(typed: string, labels: AllLabels): Reading<number> {
  // Unicode's own folding would make 102 of "10²".
  const written = typed.replace(/[！-～]/g, (wide) => wide.normalize('NFKC')).trim();
  // "1,500" is fifteen hundred to some people and one and a half to others, and so is "1.500" where decimals have a comma.
  if (/^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(written) && (0.5).toLocaleString(labels.locale).includes(','))
    return { fault: labels.unclearNumber };
  // A phone's keypad may have a comma and no point.
  const text = written.replace(/,(?!\d{3}$)/, '.').replace(/^([+-]?0),/, '$1.');
  if (!/^[+-]?(\d+(\.\d*)?|\.\d+)$/.test(text)) return { fault: labels.plainNumber };
  return losesDigits(text.replace(/^[+-]/, '')) ? { fault: labels.tooManyDigits } : { value: Number(text) };
}

/** The API checks the bounds too, but answers in a validator's words. */
function boundFault(schema: JsonObject, value: Json, labels: AllLabels): string | undefined {
  // A comparison with NaN is false, so a bound that is not set is never broken.
  const bound = (name: string): number => (typeof schema[name] === 'number' ? schema[name] : NaN);
  if (typeof value === 'string') {
    const { length } = [...value];
    if (length < bound('minLength')) return labels.lengthenBy(bound('minLength') - length);
    if (length > bound('maxLength')) return labels.shortenBy(length - bound('maxLength'));
  } else if (typeof value === 'number') {
    if (schema.type === 'integer' && !Number.isInteger(value)) return labels.wholeNumber;
    if (value < bound('minimum')) return labels.atLeast(bound('minimum'));
    if (value > bound('maximum')) return labels.atMost(bound('maximum'));
    if (value <= bound('exclusiveMinimum')) return labels.moreThan(bound('exclusiveMinimum'));
    if (value >= bound('exclusiveMaximum')) return labels.lessThan(bound('exclusiveMaximum'));
  }
  return undefined;
}

function readField(
  { kind, required, schema }: SchemaField,
  typed: string,
  labels: AllLabels,
): Reading<Json | undefined> {
  if (typed.trim() === '') return required ? { fault: labels.fillIn } : { value: undefined };
  const reading = kind === 'text' ? { value: typed } : (kind === 'number' ? readNumber : readJson)(typed, labels);
  const fault = 'value' in reading && boundFault(schema, reading.value, labels);
  return fault ? { fault } : reading;
}

/** The arguments after the edits in `typed`, and each field's fault. A field that was not edited keeps its exact value. */
export function readFields(
  fields: SchemaField[],
  values: JsonObject,
  typed: Map<string, string>,
  labels = LABELS,
): { values: JsonObject; faults: Map<string, string> } {
  const result = new Map(Object.entries(values));
  const faults = new Map<string, string>();
  for (const field of fields) {
    const text = typed.get(field.name) ?? field.initial;
    if (text === field.initial) continue;
    const reading = readField(field, text, labels);
    if ('fault' in reading) faults.set(field.name, reading.fault);
    else if (reading.value === undefined) result.delete(field.name);
    else result.set(field.name, reading.value);
  }
  return { values: Object.fromEntries(result), faults };
}
