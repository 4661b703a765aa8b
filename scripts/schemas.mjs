// Writes src/api/schemas.json, the OpenAPI schemas of the API's replies, from the types in src/api/replies.ts.
// With --check, it only says whether that file is current.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { fail, ROOT } from './prepare.mjs';

const SOURCE = join(ROOT, 'src/api/replies.ts');
const TARGET = join(ROOT, 'src/api/schemas.json');

// TypeScript has no type for a time or a whole number, so a field's name says which it is.
const TIME = /^(at|since|timestamp)$|_(at|until)$/;
const SECONDS = /_s$/;
const INTEGER = { type: 'integer', minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };
const ANY_OBJECT = { type: 'object', propertyNames: { type: 'string' }, additionalProperties: {} };
/** The API leaves these fields out for a person, though a program always gets them. */
const FOR_PROGRAMS = ['metadata'];

const program = ts.createProgram([SOURCE], { strict: true, types: [], lib: ['lib.es2023.d.ts'] });
const checker = program.getTypeChecker();
const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(SOURCE)));
const replies = checker.getDeclaredTypeOfSymbol(exported.find(({ name }) => name === 'Replies')).getProperties();
const names = new Map(replies.map((reply) => [checker.getTypeOfSymbol(reply), reply.name]));

const is = (type, kind) => Boolean(type.flags & ts.TypeFlags[kind]);

function objectSchema(type) {
  const fields = type.getProperties();
  if (fields.length === 0) return ANY_OBJECT;
  const fieldSchema = (field) => {
    const description = ts.displayPartsToString(field.getDocumentationComment(checker)).replace(/\s+/g, ' ');
    return { ...schemaOf(checker.getTypeOfSymbol(field), field.name), ...(description && { description }) };
  };
  const isRequired = ({ name, flags }) => !(flags & ts.SymbolFlags.Optional) && !FOR_PROGRAMS.includes(name);
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map((field) => [field.name, fieldSchema(field)])),
    required: fields.filter(isRequired).map(({ name }) => name),
  };
}

function unionSchema({ types }, field) {
  const members = types.filter((type) => !is(type, 'Undefined') && !is(type, 'Null'));
  const isJson = ['String', 'Number', 'Object'].every((kind) => members.some((type) => is(type, kind)));
  if (isJson) return {};
  let schemas = members.map((type) => schemaOf(type, field));
  if (members.every((type) => type.isStringLiteral())) {
    schemas = [{ type: 'string', enum: members.map(({ value }) => value).sort() }];
  } else if (members.length === 2 && members.every((type) => is(type, 'BooleanLiteral'))) {
    schemas = [{ type: 'boolean' }];
  }
  if (types.some((type) => is(type, 'Null'))) schemas.push({ type: 'null' });
  if (schemas.length === 1) return schemas[0];
  const areBare = schemas.every((schema) => Object.keys(schema).join() === 'type');
  return areBare ? { type: schemas.map(({ type }) => type) } : { anyOf: schemas };
}

function schemaOf(type, field) {
  if (names.has(type)) return { $ref: `#/components/schemas/${names.get(type)}` };
  if (type.isUnion()) return unionSchema(type, field);
  if (type.isStringLiteral()) return { type: 'string', enum: [type.value] };
  if (is(type, 'BooleanLiteral')) return { type: 'boolean', const: type === checker.getTrueType() };
  if (is(type, 'String')) return { type: 'string', ...(TIME.test(field) && { format: 'date-time' }) };
  if (is(type, 'Number')) return SECONDS.test(field) ? { type: 'number' } : INTEGER;
  if (checker.isArrayType(type)) return { type: 'array', items: schemaOf(checker.getTypeArguments(type)[0], field) };
  if (is(type, 'Object') || is(type, 'NonPrimitive') || type.isIntersection()) return objectSchema(type);
  return fail(
    `The field ${field} has the type ${checker.typeToString(type)}, which scripts/schemas.mjs cannot describe.`,
  );
}

/** A field takes one line, so that a diff shows which have changed. */
function entryOf([type, name]) {
  const { properties, required } = objectSchema(type);
  const fields = Object.entries(properties).map(([field, schema]) => {
    // Many tools cannot follow a schema that holds itself.
    const shown = schema.$ref?.endsWith(`/${name}`) ? { ...ANY_OBJECT, description: schema.description } : schema;
    return `    "${field}": ${JSON.stringify(shown)}`;
  });
  const head = `"type": "object", "required": ${JSON.stringify(required)}`;
  return `  "${name}": { ${head}, "properties": {\n${fields.join(',\n')}\n  } }`;
}

const text = `{\n${[...names].map(entryOf).join(',\n')}\n}\n`;
if (!process.argv.includes('--check')) writeFileSync(TARGET, text);
else if (readFileSync(TARGET, 'utf8') !== text) fail('The type of a reply has changed. Run `npm run schemas`.');
