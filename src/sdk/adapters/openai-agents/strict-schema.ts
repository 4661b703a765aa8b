import { asSchema, branchesOf, fixedValues, listOf, takes, typeOf } from '../../../domain/tools/json-schema';
import type { Json, JsonObject } from '../../../domain/shared/json';

/*
 * OpenAI's strict mode takes only a part of JSON Schema: every object is closed, and all its fields are required. So an
 * optional field becomes one that may be null, and an object with free keys becomes JSON text. Parley reads both back,
 * and validates by the true schema.
 */

/** The keywords that strict mode takes as they are. */
const KEPT = [
  'type',
  'description',
  'enum',
  'const',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minItems',
  'maxItems',
];
/** These keywords move into the description, since strict mode refuses some of their values. */
const DESCRIBED = ['default', 'format', 'pattern', 'minLength', 'maxLength'];

interface StrictObject {
  type: 'object';
  properties: Record<string, JsonObject>;
  required: string[];
  additionalProperties: false;
  $defs?: JsonObject;
}

function pick(schema: JsonObject, keywords: string[]): JsonObject {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => keywords.includes(keyword)));
}

function withNote(schema: JsonObject, note: string): JsonObject {
  return { ...schema, description: typeof schema.description === 'string' ? `${schema.description} ${note}` : note };
}

function anyOf(schemas: JsonObject[]): JsonObject {
  const choices = schemas.flatMap((schema): Json[] => (schema.anyOf ? listOf(schema.anyOf) : [schema]));
  return choices.length === 1 ? asSchema(choices[0]) : { anyOf: choices };
}

/** The types that a branch names, or else those that its other keywords imply. */
function typeNames(branch: JsonObject): Json[] {
  if (branch.type !== undefined) return [branch.type, branch.nullable === true ? 'null' : []].flat();
  const implied = fixedValues(branch)?.map(typeOf) ?? (branch.properties ? ['object'] : branch.items ? ['array'] : []);
  return [...new Set(implied)];
}

/** The part of a branch that is of one type. None if the branch lists its values and none is of that type. */
function narrowed(branch: JsonObject, type: Json): JsonObject[] {
  const values = fixedValues(branch)?.filter((value) =>
    type === 'integer' ? Number.isInteger(value) : typeOf(value) === type,
  );
  return values?.length === 0 ? [] : [{ ...branch, type, ...(values && branch.enum && { enum: values }) }];
}

/** True if the schema says in so many words that it takes keys besides those that it lists. */
export function declaresFreeKeys({ additionalProperties, patternProperties }: JsonObject): boolean {
  return Boolean(additionalProperties) || patternProperties !== undefined;
}

/** An object that lists no fields and is not closed can only be meant to take free keys. */
function takesFreeKeys(schema: JsonObject): boolean {
  const listsFields = Object.keys(asSchema(schema.properties)).length > 0;
  return declaresFreeKeys(schema) || (!listsFields && schema.additionalProperties !== false);
}

/** Stands in for an object with free keys. The model reads the object's true schema in the description. */
export function asJsonText(schema: JsonObject): JsonObject {
  const { description: _description, ...rules } = schema;
  const note = `A JSON object, written as text. Its schema: ${JSON.stringify(rules)}`;
  return withNote({ ...pick(schema, ['description']), type: 'string' }, note);
}

/**
 * Undefined if strict mode would keep a model from saying what it means: for a value of any type, and for an optional
 * field that also takes null, where null would have to be both "leave it" and "clear it".
 */
export function strictSchema(root: JsonObject): StrictObject | undefined {
  let isUnsayable = false;
  const definitions: JsonObject = {};
  const names = new Map<string, string>();
  const underWay = new Set<string>();

  /** References are written out in place. Only a schema that turns out to contain itself goes into `$defs`. */
  function convert(value: Json): JsonObject {
    const text = JSON.stringify(value);
    if (underWay.has(text)) {
      names.set(text, names.get(text) ?? `def${names.size + 1}`);
    } else if (!names.has(text)) {
      underWay.add(text);
      const strict = convertBranches(asSchema(value));
      underWay.delete(text);
      const name = names.get(text);
      if (name === undefined) return strict;
      definitions[name] = strict;
    }
    return { $ref: `#/$defs/${names.get(text)}` };
  }

  function convertBranches(schema: JsonObject): JsonObject {
    const choices = branchesOf(schema, root).flatMap((branch): JsonObject[] => {
      const types = typeNames(branch);
      isUnsayable ||= types.length === 0;
      return types
        .flatMap((type) => narrowed(branch, type))
        .map((typed) => (typed.type === 'null' ? { type: 'null' } : convertTyped(typed)));
    });
    return anyOf(choices);
  }

  function convertTyped(branch: JsonObject): JsonObject {
    const described = pick(branch, DESCRIBED);
    const kept = pick(branch, KEPT);
    const schema = Object.keys(described).length > 0 ? withNote(kept, JSON.stringify(described)) : kept;
    if (branch.type === 'array') {
      const items = [...listOf(branch.prefixItems), branch.items ?? []].flat().filter((item) => item !== false);
      return { ...schema, items: anyOf((items.length > 0 ? items : [{}]).map((item) => convert(item))) };
    }
    if (branch.type !== 'object') return schema;
    return takesFreeKeys(branch) ? asJsonText(branch) : { ...schema, ...convertObject(branch) };
  }

  function convertObject(branch: JsonObject): StrictObject {
    const fields = Object.entries(asSchema(branch.properties)).map(([key, field]): [string, JsonObject] => {
      const strict = convert(field);
      if (listOf(branch.required).includes(key)) return [key, strict];
      isUnsayable ||= takes(branchesOf(asSchema(field), root), 'null');
      return [key, anyOf([strict, { type: 'null' }])];
    });
    const properties = Object.fromEntries(fields);
    return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
  }

  const top = { ...pick(root, ['description']), ...convertObject(root) };
  if (isUnsayable) return undefined;
  return names.size > 0 ? { ...top, $defs: definitions } : top;
}
