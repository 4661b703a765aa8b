import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { ErrorObject, KeywordDefinition, Options, ValidateFunction, default as Ajv } from 'ajv';
import { z } from 'zod';
import { isMultiple } from '../domain/limits/decimal';
import type { Issue } from '../domain/shared/errors';
import { isRecord, lookUp, type JsonObject } from '../domain/shared/json';
import type { Checked } from '../domain/shared/shape';
import { fitToSchema } from '../domain/tools/json-schema';

/** An action's `input`, whichever kind of schema it was given as. */
export interface CompiledInput {
  jsonSchema: JsonObject;
  /** A field that is null counts as left out, unless the schema takes null there. */
  check(args: JsonObject): Promise<Checked<unknown>>;
}

/** A schema that can validate, and may also be able to describe itself as JSON Schema. */
type StandardSchema = StandardSchemaV1 & { '~standard': Partial<StandardJSONSchemaV1.Props> };

function issueAt(keys: readonly PropertyKey[], message: string): Issue {
  return { path: ['arguments', ...keys.map(String)].join('.'), message };
}

type Override = z.core.ToJSONSchemaParams['override'];

function jsonSchemaOf(schema: StandardSchema, override?: Override): JsonObject {
  const described =
    '_zod' in schema
      ? z.toJSONSchema(schema as unknown as z.ZodType, { io: 'input', unrepresentable: 'any', override })
      : schema['~standard'].jsonSchema?.input({ target: 'draft-2020-12' });
  return JSON.parse(JSON.stringify(described ?? { type: 'object' })) as JsonObject;
}

/** Zod describes a date as anything at all. A null would then be kept, and coerced to 1970. */
const datesAsText: Override = ({ zodSchema, jsonSchema }) => {
  if (zodSchema._zod.def.type === 'date') jsonSchema.type = 'string';
};

function keysOf({ path = [] }: StandardSchemaV1.Issue): PropertyKey[] {
  return path.map((step) => (typeof step === 'object' ? step.key : step));
}

/** Deletes the field at `keys` if it is null, and says whether it did. */
function deleteNull(args: unknown, keys: PropertyKey[]): boolean {
  const step = (inner: unknown, key: PropertyKey): unknown => (inner as Record<PropertyKey, unknown> | null)?.[key];
  const parent = keys.slice(0, -1).reduce(step, args);
  const key = String(keys.at(-1));
  return isRecord(parent) && parent[key] === null && delete parent[key];
}

function fromStandardSchema(schema: StandardSchema): CompiledInput {
  const forNulls = jsonSchemaOf(schema, datesAsText);
  return {
    jsonSchema: jsonSchemaOf(schema),
    async check(given) {
      const args = fitToSchema(given, forNulls);
      let result = await schema['~standard'].validate(args);
      // Where the JSON Schema does not describe a field, only the validator can tell that it refuses null.
      const deleted = result.issues?.filter((issue) => deleteNull(args, keysOf(issue))) ?? [];
      if (deleted.length > 0) result = await schema['~standard'].validate(args);
      if (!result.issues) return { ok: true, value: result.value };
      const issues = result.issues.map((issue) => issueAt(keysOf(issue), `is invalid: ${issue.message}`));
      return { ok: false, issues };
    },
  };
}

const MULTIPLE_OF: KeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  validate: (step: number, value: number) => isMultiple(String(value), String(step)),
  errors: false,
  error: { message: ({ schema }) => `must be a multiple of ${schema}` },
};

function fromAjv({ instancePath, params, message = 'is invalid' }: ErrorObject): Issue {
  const keys = instancePath.split('/').slice(1);
  const { missingProperty, additionalProperty } = params as Record<string, string | undefined>;
  if (missingProperty) return issueAt([...keys, missingProperty], 'is required');
  return additionalProperty ? issueAt([...keys, additionalProperty], 'is not a known field') : issueAt(keys, message);
}

/** Takes out of `filled` the innermost field on the way to a fault that a default put there. False if there is none. */
function removeDefault(filled: unknown, given: unknown, [escaped, ...rest]: string[]): boolean {
  if (escaped === undefined || typeof filled !== 'object' || filled === null) return false;
  const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
  const [inFilled, inGiven] = [filled, given].map((value) => lookUp(value as JsonObject | undefined, key));
  if (removeDefault(inFilled, inGiven, rest)) return true;
  return isRecord(filled) && inFilled !== undefined && inGiven === undefined && delete filled[key];
}

/* eslint-disable @typescript-eslint/no-require-imports -- Ajv loads only for those who write JSON Schema. */
function createAjv(isDraft7: boolean, options?: Options): Ajv {
  const Validator = (isDraft7 ? require('ajv') : require('ajv/dist/2020')) as typeof Ajv;
  const ajv = new Validator({ strict: false, strictNumbers: true, allErrors: true, logger: false, ...options });
  (require('ajv-formats') as (ajv: Ajv) => void)(ajv);
  return ajv.removeKeyword('multipleOf').addKeyword(MULTIPLE_OF);
}
/* eslint-enable @typescript-eslint/no-require-imports */

/** What checks the schemas themselves, for each draft. Making one takes ten times as long as compiling a usual schema. */
const schemaCheckers = new Map<boolean, Ajv>();

/** Each schema gets an Ajv of its own, so that two may have the same `$id`. */
function compile(schema: JsonObject, useDefaults: boolean): ValidateFunction {
  const isDraft7 = typeof schema.$schema === 'string' && schema.$schema.includes('draft-07');
  const checker = schemaCheckers.get(isDraft7) ?? createAjv(isDraft7);
  schemaCheckers.set(isDraft7, checker);
  void checker.validateSchema(schema, true);
  return createAjv(isDraft7, { useDefaults, validateSchema: false }).compile(schema);
}

function fromJsonSchema(schema: JsonObject): CompiledInput {
  const fillAndValidate = compile(schema, true);
  let validate: ValidateFunction | undefined;
  return {
    jsonSchema: schema,
    async check(args) {
      const given = fitToSchema(args, schema);
      const filled = structuredClone(given);
      if (fillAndValidate(filled)) return { ok: true, value: filled };
      // A default that its own schema refuses, such as null for a string, is not the caller's fault.
      validate ??= compile(schema, false);
      while (!validate(filled)) {
        const errors = validate.errors ?? [];
        const removed = errors.filter(({ instancePath }) =>
          removeDefault(filled, given, instancePath.split('/').slice(1)),
        );
        if (removed.length === 0)
          return validate(given) ? { ok: true, value: given } : { ok: false, issues: errors.map(fromAjv) };
      }
      return { ok: true, value: filled };
    },
  };
}

const compiled = new WeakMap<object, CompiledInput>();

/** Throws if `input` is not a usable schema. */
export function compileInput(input: object): CompiledInput {
  const result =
    compiled.get(input) ??
    ('~standard' in input ? fromStandardSchema(input as StandardSchema) : fromJsonSchema(input as JsonObject));
  compiled.set(input, result);
  return result;
}
