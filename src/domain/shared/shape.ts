import { invalid, ParleyError, type Issue } from './errors';
import { isDeeperThan, isRecord, MAX_JSON_DEPTH, type Json, type JsonObject } from './json';
import { byteLength, exceedsCodePoints, jsonBytes, oneLine } from './text';

/**
 * The shape of a request body. The same shape checks a REST call, a client call and an operator's signal, gives the
 * TypeScript type, and describes itself for OpenAPI. A schema library would do all this too, but would be evaluated
 * again for every open workflow, at several times the workflow's own memory.
 */
export interface Shape<T> {
  /** Gives the value in its normal form, or adds to `issues`. In that case, ignore what it gives. */
  read(value: unknown, path: string, issues: Issue[]): T;
  schema(): JsonObject;
  readonly optional?: true;
}

export type Infer<S> = S extends Shape<infer T> ? T : never;
export type Checked<T> = { ok: true; value: T } | { ok: false; issues: Issue[] };

/** An absent body reads as `{}`. */
export function check<T>(shape: Shape<T>, body: unknown): Checked<T> {
  const issues: Issue[] = [];
  const value = shape.read(body ?? {}, '', issues);
  return issues.length === 0 ? { ok: true, value } : { ok: false, issues };
}

export function parse<T>(shape: Shape<T>, body: unknown): T {
  const checked = check(shape, body);
  if (!checked.ok) throw new ParleyError(invalid(checked.issues));
  return checked.value;
}

/** A shape with no parts. `fault` says what is wrong with a value, if anything is. */
function leaf<T>(schema: () => JsonObject, fault: (value: unknown) => string | false): Shape<T> {
  return {
    schema,
    read(value, path, issues) {
      const message = fault(value);
      if (message) issues.push({ path, message });
      return value as T;
    },
  };
}

export interface TextLimits {
  /** In code points. */
  max?: number;
  /** In bytes of UTF-8. */
  maxBytes?: number;
  /** Whether text that is empty or all white space is accepted. Default false. */
  blank?: boolean;
}

export function text({ max, maxBytes, blank = false }: TextLimits = {}): Shape<string> {
  return leaf(
    () => ({
      type: 'string',
      ...(!blank && { minLength: 1 }),
      ...(max !== undefined && { maxLength: max }),
      ...(maxBytes !== undefined && { description: `At most ${maxBytes} bytes of UTF-8` }),
    }),
    (value) => {
      if (typeof value !== 'string') return 'must be a string';
      if (!blank && value.trim() === '') return 'must not be blank';
      if (max !== undefined && exceedsCodePoints(value, max)) return `must be at most ${max} characters`;
      return maxBytes !== undefined && byteLength(value) > maxBytes && `must be at most ${maxBytes} bytes of UTF-8`;
    },
  );
}

export const MAX_ID_LENGTH = 200;
const idText = text({ max: MAX_ID_LENGTH });

/** A caller's own name for something, in any script. A whole number reads as its digits. */
export const identifier: Shape<string> = refine(
  {
    read: (value, path, issues) => idText.read(Number.isSafeInteger(value) ? String(value) : value, path, issues),
    schema: () => ({ anyOf: [idText.schema(), { type: 'integer' }] }),
  },
  (id) => /[\p{Cc}\p{Cs}]/u.test(id) && 'must not hold control characters or unpaired surrogates',
);

export const flag: Shape<boolean> = leaf(
  () => ({ type: 'boolean' }),
  (value) => typeof value !== 'boolean' && 'must be true or false',
);

/** A duration above zero. Fractions are fine. */
export function seconds(max: number): Shape<number> {
  return leaf(
    () => ({ type: 'number', exclusiveMinimum: 0, maximum: max }),
    (value) =>
      !(typeof value === 'number' && value > 0 && value <= max) &&
      `must be a number of seconds above 0 and at most ${max}`,
  );
}

export function integer(min: number, max: number): Shape<number> {
  return leaf(
    () => ({ type: 'integer', minimum: min, maximum: max }),
    (value) =>
      !(typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) &&
      `must be a whole number from ${min} to ${max}`,
  );
}

export function oneOf<const T extends string>(...values: T[]): Shape<T> {
  return leaf(
    () => ({ type: 'string', enum: values }),
    (value) => !values.includes(value as T) && `must be one of ${values.join(', ')}`,
  );
}

function sizeFault(value: unknown, maxBytes: number): string | false {
  if (isDeeperThan(value, MAX_JSON_DEPTH)) return `must be at most ${MAX_JSON_DEPTH} levels deep`;
  return jsonBytes(value) > maxBytes && `must be at most ${maxBytes} bytes of JSON`;
}

/** Any JSON value, kept as it is. */
export function json(maxBytes: number): Shape<Json> {
  return leaf(
    () => ({ description: `Any JSON of at most ${maxBytes} bytes` }),
    (value) => sizeFault(value, maxBytes),
  );
}

/** Any JSON object, kept as it is. */
export function jsonObject(maxBytes: number): Shape<JsonObject> {
  return leaf(
    () => ({ type: 'object', additionalProperties: true, description: `At most ${maxBytes} bytes of JSON` }),
    (value) => (isRecord(value) ? sizeFault(value, maxBytes) : 'must be an object'),
  );
}

/** A field that may be left out. `null` reads as left out. */
export function optional<T>(shape: Shape<T>): Shape<T> & { optional: true } {
  return { ...shape, optional: true };
}

/** Adds a rule, which is asked only about values that already fit `shape`. */
export function refine<T>(shape: Shape<T>, fault: (value: T) => string | false): Shape<T> {
  return {
    ...shape,
    read(value, path, issues) {
      const before = issues.length;
      const result = shape.read(value, path, issues);
      const message = issues.length === before && fault(result);
      if (message) issues.push({ path, message });
      return result;
    },
  };
}

/** Either a bare string or something richer. */
export function stringOr<T>(bare: Shape<string>, rich: Shape<T>): Shape<string | T> {
  return {
    read: (value, path, issues) => (typeof value === 'string' ? bare : rich).read(value, path, issues),
    schema: () => ({ anyOf: [bare.schema(), rich.schema()] }),
  };
}

function inside(path: string, key: string | number): string {
  return path === '' ? String(key) : `${path}.${key}`;
}

export function list<T>(item: Shape<T>, { min = 0, max }: { min?: number; max: number }): Shape<T[]> {
  return {
    read(value, path, issues) {
      if (Array.isArray(value) && value.length >= min && value.length <= max) {
        return Array.from(value, (inner, index) => item.read(inner, inside(path, index), issues));
      }
      issues.push({ path, message: `must be a list of ${min} to ${max} items` });
      return [];
    },
    schema: () => ({ type: 'array', items: item.schema(), minItems: min, maxItems: max }),
  };
}

type Fields = Record<string, Shape<unknown>>;
type OptionalKeys<F extends Fields> = { [K in keyof F]: F[K] extends { optional: true } ? K : never }[keyof F];
type Flatten<T> = { [K in keyof T]: T[K] } & {};
export type ObjectOf<F extends Fields> = Flatten<
  { [K in Exclude<keyof F, OptionalKeys<F>>]: Infer<F[K]> } & { [K in OptionalKeys<F>]?: Infer<F[K]> }
>;

/** An object with these fields and no others. */
export function object<F extends Fields>(fields: F): Shape<ObjectOf<F>> {
  return {
    read(value, path, issues) {
      const result: Record<string, unknown> = {};
      if (!isRecord(value)) {
        issues.push({ path, message: 'must be an object' });
        return result as ObjectOf<F>;
      }
      for (const [key, field] of Object.entries(fields)) {
        const inner = value[key];
        if (inner !== undefined && inner !== null) result[key] = field.read(inner, inside(path, key), issues);
        else if (!field.optional) issues.push({ path: inside(path, key), message: 'is required' });
      }
      for (const key of Object.keys(value)) {
        if (Object.hasOwn(fields, key) || value[key] === undefined) continue;
        issues.push({ path: inside(path, oneLine(key, 60)), message: 'is not a known field' });
      }
      return result as ObjectOf<F>;
    },
    schema: () => ({
      type: 'object',
      properties: Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, field.schema()])),
      required: Object.keys(fields).filter((key) => !fields[key]?.optional),
      additionalProperties: false,
    }),
  };
}
