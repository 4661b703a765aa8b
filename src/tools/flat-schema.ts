import { asSchema, branchesOf, declaredField, fixedValues, listOf, takes } from '../domain/tools/json-schema';
import { canonicalJson, type Json, type JsonObject } from '../domain/shared/json';

/** A provider that meets one of these at the top of a tool's schema may refuse the whole request. */
const REFUSED_AT_THE_TOP = [
  '$ref',
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'if',
  'then',
  'else',
  'enum',
  'const',
  'discriminator',
];

function distinct<T>(values: T[]): T[] {
  return [...new Map(values.map((value) => [canonicalJson(value), value])).values()];
}

/** One schema for a field that several branches name. Their tags become one `enum`. */
function joinField(schemas: JsonObject[]): JsonObject {
  const [first = {}, ...others] = distinct(schemas);
  if (others.length === 0) return first;
  if (!schemas.every((schema) => fixedValues(schema) && schema.type === first.type))
    return { anyOf: [first, ...others] };
  const { const: _tag, ...shared } = first;
  return { ...shared, enum: distinct(schemas.flatMap((schema) => fixedValues(schema) ?? [])) };
}

/** A branch in a few words, such as `{kind: "card", last4, note?}`. */
function outline(branch: JsonObject): string {
  const fields = Object.entries(asSchema(branch.properties)).map(([key, field]) => {
    const values = fixedValues(asSchema(field));
    const name = listOf(branch.required).includes(key) ? key : `${key}?`;
    return values?.length === 1 ? `${name}: ${JSON.stringify(values[0])}` : name;
  });
  return `{${fields.join(', ')}}`;
}

/**
 * An action's schema as one object with the fields of all its branches, and a description that says which go together.
 * This is only what a model is shown. Its arguments are validated by the true schema.
 */
export function flatSchema(schema: JsonObject): JsonObject {
  const branches = branchesOf(schema, schema).filter((branch) => takes([branch], 'object'));
  const base = branches.length === 1 ? asSchema(branches[0]) : schema;
  const kept = Object.entries(base).filter(([keyword]) => !REFUSED_AT_THE_TOP.includes(keyword));
  const flat: JsonObject = { properties: {}, ...Object.fromEntries(kept), type: 'object' };
  if (branches.length <= 1) return flat;

  const keys = distinct(branches.flatMap((branch) => Object.keys(asSchema(branch.properties))));
  const fields = keys.map((key): [string, Json] => [
    key,
    joinField(branches.map((branch) => declaredField(branch, key)).filter((field) => field !== undefined)),
  ]);
  const forms = `Give the fields of one of these forms: ${branches.map(outline).join(' or ')}.`;
  return {
    ...flat,
    description: typeof schema.description === 'string' ? `${schema.description}\n\n${forms}` : forms,
    properties: Object.fromEntries(fields),
    required: keys.filter((key) => branches.every((branch) => listOf(branch.required).includes(key))),
  };
}
