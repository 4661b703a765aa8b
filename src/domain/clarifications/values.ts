import type { Issue } from '../shared/errors';
import { isRecord } from '../shared/json';
import { flag, integer, object, oneOf, optional, refine, text, type Shape } from '../shared/shape';
import { exceedsCodePoints } from '../shared/text';

/* Questions that ask for one value, and the check of that value. The API, the workflow and the forms all use it. */

export const MAX_ANSWER_LENGTH = 2000;

/** The answer to a question that has a `schema`. */
export type Value = string | number | boolean;

/** One JSON Schema primitive, as in MCP's forms. */
export type ValueSchema = {
  title?: string;
  description?: string;
  /** What a form may start with. It is never an answer by itself. */
  default?: Value;
} & (
  | { type: 'string'; format?: 'date' | 'date-time' | 'email' | 'uri'; minLength?: number; maxLength?: number }
  | { type: 'number' | 'integer'; minimum?: number; maximum?: number }
  | { type: 'boolean' }
);

/** Whether `text` is a day of the calendar, as `YYYY-MM-DD`. */
export function isDate(text: string): boolean {
  const midnight = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(`${text}T00:00:00Z`) : NaN;
  // Date.parse would take February 30 for a day in March.
  return !Number.isNaN(midnight) && new Date(midnight).toISOString().startsWith(text);
}

const TIME = /^T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$/i;
const EMAIL =
  /^[\p{L}\p{M}\p{N}!#$%&'*+/=?^_`{|}~-]+(\.[\p{L}\p{M}\p{N}!#$%&'*+/=?^_`{|}~-]+)*@((?!-)[\p{L}\p{M}\p{N}-]+(?<!-)\.)+(?!-)[\p{L}\p{M}\p{N}-]{2,}(?<!-)$/u;
/** A host may well show the answer as a link, so one that would run a script is none. */
const URI = /^(?!(java|vb)script:|data:)(?!https?:(?!\/\/[^/?#]))[a-z][a-z\d+.-]*:[^\s\p{C}<>"\\]+$/iu;

const FORMATS = {
  date: { fits: isDate, wanted: 'a date, such as 2027-03-01' },
  'date-time': {
    fits: (value: string) => isDate(value.slice(0, 10)) && TIME.test(value.slice(10)),
    wanted: 'a date and time with its zone, such as 2027-03-01T09:30:00+01:00',
  },
  email: { fits: (value: string) => EMAIL.test(value), wanted: 'an e-mail address, such as kim@example.com' },
  uri: { fits: (value: string) => URI.test(value), wanted: 'a whole link, such as https://example.com/page' },
};

function range(min: number | undefined, max: number | undefined, unit = ''): string {
  if (min === undefined) return max === undefined ? '' : ` of at most ${max}${unit}`;
  return max === undefined ? ` of at least ${min}${unit}` : ` ${unit ? 'of' : 'from'} ${min} to ${max}${unit}`;
}

/** What the schema asks for, in English: "a whole number from 1 to 5". */
export function describeSchema(schema: ValueSchema): string {
  if (schema.type === 'boolean') return 'yes or no';
  if (schema.type !== 'string')
    return `${schema.type === 'integer' ? 'a whole number' : 'a number'}${range(schema.minimum, schema.maximum)}`;
  const length = range(schema.minLength, schema.maxLength, ' characters');
  return schema.format ? `${FORMATS[schema.format].wanted}${length && `,${length}`}` : `text${length}`;
}

function fits(schema: ValueSchema, value: unknown): boolean {
  if (schema.type === 'boolean') return typeof value === 'boolean';
  if (schema.type === 'string') {
    const { format, minLength = 0, maxLength = MAX_ANSWER_LENGTH } = schema;
    if (typeof value !== 'string' || value.trim() === '' || exceedsCodePoints(value, maxLength)) return false;
    return [...value].length >= minLength && (!format || FORMATS[format].fits(value));
  }
  const { type, minimum = -Infinity, maximum = Infinity } = schema;
  const isExact = type === 'integer' ? Number.isSafeInteger(value) : Number.isFinite(value);
  return isExact && (value as number) >= minimum && (value as number) <= maximum;
}

/** Why `value` does not answer a question with this schema, as "must be …". Undefined if it does. */
export function valueFault(schema: ValueSchema, value: unknown): string | undefined {
  if (fits(schema, value)) return undefined;
  if (schema.type === 'boolean') return 'must be true or false';
  if (typeof value === 'string' && value.trim() === '') return 'must not be blank';
  const isQuoted = schema.type !== 'string' && typeof value === 'string';
  return `must be ${describeSchema(schema)}${isQuoted ? ', and not a string' : ''}`;
}

export const valueShape: Shape<Value> = {
  schema: () => ({
    anyOf: [text({ max: MAX_ANSWER_LENGTH }).schema(), { type: 'number' }, { type: 'boolean' }],
  }),
  read(value, path, issues) {
    if (typeof value === 'string') return text({ max: MAX_ANSWER_LENGTH, blank: true }).read(value, path, issues);
    if (typeof value !== 'boolean' && !Number.isFinite(value))
      issues.push({ path, message: 'must be a string, a number, true or false' });
    return value as Value;
  },
};

const bound: Shape<number> = {
  schema: () => ({ type: 'number' }),
  read(value, path, issues) {
    if (!Number.isFinite(value)) issues.push({ path, message: 'must be a number' });
    return value as number;
  },
};

const notes = { title: optional(text({ blank: true })), description: optional(text({ blank: true })) };
const numeric = object({
  type: oneOf('number', 'integer'),
  minimum: optional(bound),
  maximum: optional(bound),
  default: optional(bound),
  ...notes,
});
const BY_TYPE = {
  string: object({
    type: oneOf('string'),
    format: optional(oneOf('date', 'date-time', 'email', 'uri')),
    minLength: optional(integer(0, MAX_ANSWER_LENGTH)),
    maxLength: optional(integer(1, MAX_ANSWER_LENGTH)),
    default: optional(text()),
    ...notes,
  }),
  number: numeric,
  integer: numeric,
  boolean: object({ type: oneOf('boolean'), default: optional(flag), ...notes }),
};

function isUnanswerable(schema: ValueSchema): boolean {
  if (schema.type === 'boolean') return false;
  if (schema.type === 'string') {
    const { format, minLength = 0, maxLength = MAX_ANSWER_LENGTH } = schema;
    const shortest = format ? { date: 10, 'date-time': 20, email: 6, uri: 3 }[format] : 1;
    return Math.max(minLength, shortest) > Math.min(maxLength, format === 'date' ? 10 : Infinity);
  }
  const { type, minimum = -Infinity, maximum = Infinity } = schema;
  return (type === 'integer' ? Math.ceil(minimum) : minimum) > maximum;
}

const TYPES = oneOf('string', 'number', 'integer', 'boolean');

function readSchema(given: unknown, path: string, issues: Issue[]): ValueSchema {
  const before = issues.length;
  if (isRecord(given)) {
    const type = TYPES.read(given.type, `${path}.type`, issues);
    if (issues.length === before) return BY_TYPE[type].read(given, path, issues);
  } else issues.push({ path, message: 'must be an object, such as {"type": "string", "format": "date"}' });
  return given as ValueSchema;
}

export const valueSchemaShape: Shape<ValueSchema> = refine(
  {
    read: readSchema,
    // One flat object, since some models' providers refuse a union.
    schema: () =>
      object({
        type: TYPES,
        format: optional(oneOf('date', 'date-time', 'email', 'uri')),
        minLength: optional(integer(0, MAX_ANSWER_LENGTH)),
        maxLength: optional(integer(1, MAX_ANSWER_LENGTH)),
        minimum: optional(bound),
        maximum: optional(bound),
        default: optional(valueShape),
        ...notes,
      }).schema(),
  },
  (schema) => {
    if (isUnanswerable(schema)) return 'could not be answered: no value lies within its bounds';
    return schema.default !== undefined && !fits(schema, schema.default) && 'has a default that it would refuse';
  },
);
