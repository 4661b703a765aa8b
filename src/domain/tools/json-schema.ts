import { canonicalJson, isRecord, lookUp, type Json, type JsonObject } from '../shared/json';

/*
 * Answers questions about a JSON Schema, such as "may this field be null?". It never validates: the action's own
 * schema does that afterwards, so an answer here only has to be a good reading of what the caller meant.
 */

export type JsonType = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object';

/** A schema that needs more steps than this to list its branches is treated as taking anything. */
const MAX_STEPS = 2000;

export function asSchema(value: unknown): JsonObject {
  return isRecord(value) ? (value as JsonObject) : {};
}

export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function typeOf(value: unknown): JsonType {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

/** The values of a `const` or an `enum`. Undefined if the schema has neither. */
export function fixedValues(schema: JsonObject): Json[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

/** The types that a branch takes, with `integer` counted as `number`. Undefined if it takes any. */
function typesOf(branch: JsonObject): JsonType[] | undefined {
  const ofValues = fixedValues(branch)?.map(typeOf);
  if (branch.type === undefined) return ofValues;
  const named = [branch.type, branch.nullable === true ? 'null' : []].flat();
  const types = named.map((type) => (type === 'integer' ? 'number' : type) as JsonType);
  return ofValues?.filter((type) => types.includes(type)) ?? types;
}

export function takes(branches: JsonObject[], type: JsonType): boolean {
  return branches.some((branch) => typesOf(branch)?.includes(type) ?? true);
}

/** The schema that a local `$ref` points to. */
function resolveRef(ref: string, root: JsonObject): JsonObject {
  if (!/^#(\/|$)/.test(ref)) return {};
  const keys = ref.split('/').slice(1);
  const unescape = (key: string): string => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~');
  return asSchema(keys.reduce<unknown>((inner, key) => lookUp(inner as JsonObject, unescape(key)), root));
}

/** Combines two schemas that must both hold. */
function merge(first: JsonObject, second: JsonObject): JsonObject {
  const merged = { ...first, ...second };
  if (first.required && second.required) {
    merged.required = [...new Set([...listOf(first.required), ...listOf(second.required)])];
  }
  if (first.properties && second.properties) {
    const earlier = asSchema(first.properties);
    const later = Object.entries(asSchema(second.properties)).map(([key, field]): [string, Json] => [
      key,
      { ...asSchema(lookUp(earlier, key)), ...asSchema(field) },
    ]);
    merged.properties = { ...earlier, ...Object.fromEntries(later) };
  }
  return merged;
}

/** The alternatives that a schema allows, each without `$ref`, `allOf`, `anyOf` or `oneOf` at its top. */
export function branchesOf(schema: JsonObject, root: JsonObject): JsonObject[] {
  let steps = 0;
  function expand({ $ref, allOf, anyOf, oneOf, ...own }: JsonObject): JsonObject[] {
    if (++steps > MAX_STEPS) return [{}];
    // A branch takes one alternative from each of these groups.
    const groups = [
      typeof $ref === 'string' ? [resolveRef($ref, root)] : [],
      ...listOf(allOf).map((part) => [part]),
      listOf(anyOf),
      listOf(oneOf),
    ].filter((group) => group.length > 0);
    let branches = [own];
    for (const group of groups) {
      const choices = group.flatMap((choice) => expand(asSchema(choice)));
      steps += branches.length * choices.length;
      if (steps > MAX_STEPS) return [{}];
      branches = branches.flatMap((branch) => choices.map((choice) => merge(branch, choice)));
    }
    return branches;
  }
  return expand(schema);
}

/** Undefined if the branch does not name this field. */
export function declaredField(branch: JsonObject, key: string): JsonObject | undefined {
  const field = lookUp(asSchema(branch.properties), key);
  return field === undefined ? undefined : asSchema(field);
}

const NOTHING: JsonObject = { enum: [] };

function fieldOf(branch: JsonObject, key: string): JsonObject {
  const declared = declaredField(branch, key);
  if (declared) return declared;
  const patterned = Object.entries(asSchema(branch.patternProperties));
  const matched = patterned.find(([pattern]) => new RegExp(pattern, 'u').test(key))?.[1];
  const other = matched ?? branch.additionalProperties ?? branch.unevaluatedProperties;
  return other === false ? NOTHING : asSchema(other);
}

function itemOf({ prefixItems, items, additionalItems }: JsonObject, index: number): JsonObject {
  return asSchema(Array.isArray(items) ? (items[index] ?? additionalItems) : (listOf(prefixItems)[index] ?? items));
}

/** Narrows a union to the branches whose tags, such as `kind: "card"`, and required fields fit this object. */
function branchesFitting(branches: JsonObject[], value: Record<string, unknown>): JsonObject[] {
  const asText = (inner: unknown): string => (typeof inner === 'string' ? inner : canonicalJson(inner));
  const hasTags = (branch: JsonObject): boolean =>
    Object.entries(value).every(([key, inner]) => {
      const allowed = fixedValues(declaredField(branch, key) ?? {});
      return inner === null || inner === undefined || (allowed?.map(asText).includes(asText(inner)) ?? true);
    });
  const hasRequired = (branch: JsonObject): boolean =>
    listOf(branch.required).every((key) => Object.hasOwn(value, key as string));
  const tagged = branches.filter(hasTags);
  return [tagged.filter(hasRequired), tagged].find((fitting) => fitting.length > 0) ?? branches;
}

/** Changes one value, given the branches of the schema at its place. `path` leads there from the top. */
export type Conversion = (value: unknown, branches: JsonObject[], path: string[]) => unknown;

/** A copy of `args` without the nulls that stand for "left out". `convert` is applied from the outside in. */
export function fitToSchema(args: unknown, root: JsonObject, convert: Conversion = (value) => value): unknown {
  const expand = (schemas: JsonObject[]): JsonObject[] => schemas.flatMap((schema) => branchesOf(schema, root));

  function visit(given: unknown, branches: JsonObject[], path: string[]): unknown {
    const value = convert(given, branches, path);
    const ofType = branches.filter((branch) => takes([branch], typeOf(value)));
    if (ofType.length === 0) return value;
    if (Array.isArray(value)) {
      return value.map((item, index) =>
        visit(item, expand(ofType.map((branch) => itemOf(branch, index))), [...path, String(index)]),
      );
    }
    if (!isRecord(value) || value instanceof Date) return value;

    const fitting = branchesFitting(ofType, value);
    const fields = Object.entries(value).flatMap(([key, inner]): [string, unknown][] => {
      const declared = fitting.map((branch) => declaredField(branch, key)).filter((field) => field !== undefined);
      const allowed = expand(declared.length > 0 ? declared : fitting.map((branch) => fieldOf(branch, key)));
      const ofAnotherBranch = declared.length === 0 && ofType.some((branch) => declaredField(branch, key));
      if (inner === null && (ofAnotherBranch || !takes(allowed, 'null'))) return [];
      return [[key, visit(inner, allowed, [...path, key])]];
    });
    return Object.fromEntries(fields);
  }
  return visit(args, expand([root]), []);
}
