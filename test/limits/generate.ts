import fc from 'fast-check';

const AWKWARD_TEXT = fc.constantFrom(
  ...[
    '',
    ' ',
    '\0',
    '\ud800',
    '\u2028',
    '\r\n',
    '😀',
    '小明',
    '..',
    '%',
    '%00',
    '/',
    '\\',
    '"',
    "'",
    '`',
    '<b>',
    '@all',
  ],
  ...['__proto__', 'constructor', 'toString', '" OR "a"="a', "') --", '${x}', 'x'.repeat(201), '字'.repeat(200)],
);

/** Anything that JSON can hold. */
export const junk = fc.oneof(
  AWKWARD_TEXT,
  fc.constantFrom(null, true, 0, -1, 0.5, 1e-9, 2 ** 31, 2 ** 53, 1e308, [], {}, [null], [[]]),
  fc.constant(JSON.parse('{"__proto__": {"by": "x"}, "constructor": {"prototype": 1}, "toJSON": 1}')),
  fc.jsonValue({ maxDepth: 2 }),
);

/** Values that fit `schema`. A field that is named in `real` mostly gets that value. */
export function fitting(schema, real) {
  if (schema.anyOf) return fc.oneof(...schema.anyOf.map((variant) => fitting(variant, real)));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  const { type, properties, minimum: min = schema.exclusiveMinimum ?? 0, maximum: max = 2 ** 31 } = schema;
  if (type === 'boolean') return fc.boolean();
  if (type === 'integer') return fc.oneof(fc.integer({ min, max }), fc.constantFrom(min, max));
  if (type === 'number') return fc.double({ min, max, minExcluded: 'exclusiveMinimum' in schema, noNaN: true });
  if (type === 'string') {
    const lengths = { minLength: schema.minLength ?? 0, maxLength: Math.min(schema.maxLength ?? 20, 20) };
    return fc.oneof(fc.string(lengths), fc.string({ ...lengths, unit: 'grapheme' }), AWKWARD_TEXT);
  }
  if (type === 'array') {
    const minLength = schema.minItems ?? 0;
    return fc.array(fitting(schema.items, real), { minLength, maxLength: Math.min(minLength + 1, schema.maxItems) });
  }
  if (!properties) return type === 'object' ? fc.dictionary(AWKWARD_TEXT, junk, { maxKeys: 3 }) : junk;
  const fields = Object.entries(properties).map(([name, field]) => {
    const made = fitting(field, real);
    return [name, name in real ? fc.oneof({ weight: 6, arbitrary: fc.constant(real[name]) }, made) : made];
  });
  return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] });
}

/** `value` with one of its parts replaced, removed or added to. `route` chooses the part. */
function mangle(value, [turn, ...route], replacement) {
  if (turn === undefined || value === null || typeof value !== 'object') return replacement;
  const keys = [...Object.keys(value), Array.isArray(value) ? value.length : 'extra'];
  const key = keys[turn % keys.length];
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: mangle(value[key], route, replacement),
  });
}

export const mangled = (values) =>
  fc
    .tuple(values, fc.array(fc.nat(), { minLength: 1, maxLength: 4 }), fc.option(junk, { nil: undefined }))
    .map((parts) => mangle(...parts));
