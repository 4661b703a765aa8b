import type { ErrorObject, default as Ajv } from 'ajv';
import { z } from 'zod';
import type { Issue } from '../domain/shared/errors';
import type { JsonObject } from '../domain/shared/json';
import type { Checked } from '../domain/shared/shape';

/** An action's `input`, whichever kind of schema it was given as. */
export interface CompiledInput {
  jsonSchema: JsonObject;
  check(args: JsonObject): Promise<Checked<unknown>>;
}

interface StandardResult {
  value?: unknown;
  issues?: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[];
}

interface StandardSchema {
  '~standard': {
    validate(value: unknown): StandardResult | Promise<StandardResult>;
    jsonSchema?: { input(options: { target: string }): unknown };
  };
}

function issueAt(keys: readonly PropertyKey[], message: string): Issue {
  return { path: ['arguments', ...keys.map(String)].join('.'), message };
}

function jsonSchemaOf(schema: StandardSchema): unknown {
  if ('_zod' in schema) return z.toJSONSchema(schema as unknown as z.ZodType, { io: 'input', unrepresentable: 'any' });
  return schema['~standard'].jsonSchema?.input({ target: 'draft-2020-12' }) ?? { type: 'object' };
}

function fromStandardSchema(schema: StandardSchema): CompiledInput {
  return {
    jsonSchema: JSON.parse(JSON.stringify(jsonSchemaOf(schema))) as JsonObject,
    async check(args) {
      const { value, issues } = await schema['~standard'].validate(args);
      if (!issues) return { ok: true, value };
      const keyOf = (step: PropertyKey | { key: PropertyKey }): PropertyKey =>
        typeof step === 'object' ? step.key : step;
      return {
        ok: false,
        issues: issues.map(({ path = [], message }) => issueAt(path.map(keyOf), `is invalid: ${message}`)),
      };
    },
  };
}

function fromAjv({ instancePath, params, message = 'is invalid' }: ErrorObject): Issue {
  const keys = instancePath.split('/').slice(1);
  const { missingProperty, additionalProperty } = params as Record<string, string | undefined>;
  if (missingProperty) return issueAt([...keys, missingProperty], 'is required');
  return additionalProperty ? issueAt([...keys, additionalProperty], 'is not a known field') : issueAt(keys, message);
}

/* eslint-disable @typescript-eslint/no-require-imports -- Ajv loads only for those who write JSON Schema. */
function fromJsonSchema(schema: JsonObject): CompiledInput {
  const isDraft7 = typeof schema.$schema === 'string' && schema.$schema.includes('draft-07');
  const Validator = (isDraft7 ? require('ajv') : require('ajv/dist/2020')) as typeof Ajv;
  const ajv = new Validator({ strict: false, strictNumbers: true, allErrors: true, useDefaults: true, logger: false });
  (require('ajv-formats') as (ajv: Ajv) => void)(ajv);
  const validate = ajv.compile(schema);
  return {
    jsonSchema: schema,
    async check(args) {
      const value = structuredClone(args); // Ajv fills in defaults in place.
      return validate(value) ? { ok: true, value } : { ok: false, issues: (validate.errors ?? []).map(fromAjv) };
    },
  };
}
/* eslint-enable @typescript-eslint/no-require-imports */

const compiled = new WeakMap<object, CompiledInput>();

/** Throws if `input` is not a usable schema. */
export function compileInput(input: object): CompiledInput {
  const result =
    compiled.get(input) ??
    ('~standard' in input ? fromStandardSchema(input as StandardSchema) : fromJsonSchema(input as JsonObject));
  compiled.set(input, result);
  return result;
}
