import fc from 'fast-check';
import { z } from 'zod';
import { checkArguments } from '../../src/client/proposals';
import { compileInput } from '../../src/config/arguments';
import { actionNamed, actionTool } from '../../src/tools/definitions';
import { readActionArguments } from '../../src/tools/arguments';

/** The validated arguments, or the paths that were refused. */
async function overRest(input, args) {
  const checked = await compileInput(input).check(args);
  return checked.ok ? checked.value : checked.issues.map(({ path }) => path);
}
const fromModel = (input, args) => overRest(input, readActionArguments({ input }, args));

const order = z.strictObject({
  id: z.string(),
  count: z.int().optional(),
  note: z.string().optional(),
  reason: z.string().nullable().optional(),
  gift: z.boolean().default(false),
  lines: z.array(z.object({ sku: z.string(), price: z.number().multipleOf(0.01).optional() })).optional(),
  tags: z.array(z.string()).optional(),
});

const payout = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('card'), amount: z.number(), account: z.string(), note: z.string().nullable() }),
  z.strictObject({ kind: z.literal('bank'), amount: z.number(), account: z.int(), iban: z.string() }),
]);

describe.each([
  ['zod', (schema) => schema],
  ['JSON Schema', (schema) => z.toJSONSchema(schema, { io: 'input' })],
  ['JSON Schema with references', (schema) => z.toJSONSchema(schema, { io: 'input', reused: 'ref' })],
  ['JSON Schema draft 7', (schema) => z.toJSONSchema(schema, { io: 'input', target: 'draft-7' })],
])('an input in %s', (_kind, convert) => {
  const [input, union] = [convert(order), convert(payout)];

  test('reads null as left out, at any depth, unless the schema takes null', async () => {
    const args = { id: 'A', note: null, reason: null, gift: null, lines: [{ sku: 'x', price: null }], unknown: null };
    expect(await overRest(input, args)).toEqual({ id: 'A', reason: null, gift: false, lines: [{ sku: 'x' }] });
    expect(args.note).toBeNull();
    expect(await overRest(input, { id: null })).toEqual(['arguments.id']);
    expect(await overRest(input, { id: 'A', tags: [null] })).toEqual(['arguments.tags.0']);
  });

  test('converts types for a model, and not over REST', async () => {
    const args = {
      id: 7,
      count: '2',
      gift: 'True',
      lines: '[{"sku": 1, "price": "19.90"}]',
      tags: 'urgent',
      note: '5',
    };
    const clean = { id: '7', count: 2, gift: true, lines: [{ sku: '1', price: 19.9 }], tags: ['urgent'], note: '5' };
    expect(await fromModel(input, args)).toEqual(clean);
    expect(await fromModel(input, JSON.stringify(args))).toEqual(clean);
    expect(await overRest(input, { id: 'A', count: '2' })).toEqual(['arguments.count']);
  });

  test('makes no list or text of what may have meant something else', async () => {
    for (const tags of ['null', 'None', '[A-1, A-2]'])
      expect(await fromModel(input, { id: 'A', tags })).toEqual(['arguments.tags']);
    expect(await fromModel(input, '{"id": 1.10}')).toEqual(['arguments.id']);
  });

  test.each(['', '007', '1,200', '2 items', '0x10', '2.5', '9007199254740993', true])(
    'refuses the count %j',
    async (count) => {
      expect(await fromModel(input, { id: 'A', count })).toEqual(['arguments.count']);
    },
  );

  test('does not take broken JSON for one item, or "yes" for true', async () => {
    expect(await fromModel(input, { id: 'A', tags: '["a", "b', gift: 'yes' })).toEqual([
      'arguments.gift',
      'arguments.tags',
    ]);
  });

  test('takes every price in cents, and no finer one', async () => {
    const withPrice = (price) => overRest(input, { id: 'A', lines: [{ sku: 'x', price }] });
    expect(await withPrice(19.99)).toMatchObject({ lines: [{ price: 19.99 }] });
    expect(await withPrice(19.999)).toEqual(['arguments.lines.0.price']);
  });

  test('reads a union by the branch that its tag names', async () => {
    const flat = { amount: '5', account: '42', note: null, iban: null };
    expect(await fromModel(union, { ...flat, kind: 'card' })).toEqual({
      kind: 'card',
      amount: 5,
      account: '42',
      note: null,
    });
    expect(await fromModel(union, { ...flat, kind: 'bank', iban: 'DE1' })).toEqual({
      kind: 'bank',
      amount: 5,
      account: 42,
      iban: 'DE1',
    });
    expect(await fromModel(union, { ...flat, kind: 'bank' })).toContain('arguments.iban');
  });

  test('publishes a union as one flat object', () => {
    const { input_schema } = actionTool({}, { code: 'pay', description: 'Pay', input: union });
    expect(input_schema).toMatchObject({
      type: 'object',
      properties: { kind: { enum: ['card', 'bank'] }, iban: {}, note: {} },
      required: ['kind', 'amount', 'account'],
      description: expect.stringContaining('{kind: "bank", amount, account, iban}'),
    });
    expect(Object.keys(input_schema).filter((key) => /Of$|^\$ref$/.test(key))).toEqual([]);
  });
});

test('multipleOf is exact at every size', async () => {
  const input = { type: 'object', properties: { amount: { type: 'number', multipleOf: 0.01 } } };
  const property = fc.asyncProperty(
    fc.integer({ min: -1e13, max: 1e13 }),
    fc.integer({ min: 1, max: 9 }),
    async (cents, mill) => {
      const amount = Number(`${cents}e-2`);
      expect(await overRest(input, { amount })).toEqual({ amount });
      expect(await overRest(input, { amount: Number(`${cents}${mill}e-3`) })).toEqual(['arguments.amount']);
    },
  );
  await fc.assert(property, { seed: 11 });
  expect((await compileInput(input).check({ amount: 1e-9 })).issues[0].message).toBe('must be a multiple of 0.01');
});

test('null is left out for a schema that cannot describe itself, and is never coerced to 0', async () => {
  const opaque = { '~standard': { validate: order['~standard'].validate } };
  expect(await overRest(opaque, { id: 'A', note: null, reason: null })).toEqual({ id: 'A', reason: null, gift: false });
  expect(await overRest(z.object({ amount: z.coerce.number().optional() }), { amount: null })).toEqual({});
});

test.each([
  [{ id: 2 ** 53 }, 'arguments.id'],
  ['{"id": 9007199254740993}', 'arguments.id'],
  [JSON.stringify('{"id": -9007199254740993}'), 'arguments.id'],
  [{ id: 'A', lines: '[{"sku": 12345678901234567890}]' }, 'arguments.lines.0.sku'],
  [{ id: 'A', lines: ['{"price": 0.123456789012345678}'] }, 'arguments.lines.0.price'],
])('the long number in %j is refused, never rounded', (args, path) => {
  expect(() => readActionArguments({ input: order }, args)).toThrow(`${path} has too many digits`);
});

test('long digits in a string stay as they are', async () => {
  const args = { id: '9007199254740993', note: '{"ref": 9007199254740993}' };
  expect(await fromModel(order, args)).toMatchObject(args);
});

test('valid arguments are never changed', async () => {
  const valid = fc.record(
    {
      id: fc.string(),
      count: fc.integer(),
      note: fc.json(),
      reason: fc.option(fc.string()),
      tags: fc.array(fc.json()),
    },
    { requiredKeys: ['id'] },
  );
  fc.assert(
    fc.property(valid, (args) => void expect(readActionArguments({ input: order }, args)).toEqual(args)),
    { seed: 3 },
  );
});

test('schemas that combine or refer to themselves are flattened too', async () => {
  const schemaOf = (input) => actionTool({}, { code: 'a', description: 'A', input }).input_schema;
  const both = z.intersection(z.object({ a: z.string() }), z.object({ b: z.number() }));
  expect(schemaOf(both)).toMatchObject({ type: 'object', properties: { a: {}, b: {} }, required: ['a', 'b'] });
  const either = { properties: { a: {}, b: {} }, oneOf: [{ required: ['a'] }, { required: ['b'] }], not: {} };
  expect(schemaOf(either)).toEqual({
    type: 'object',
    properties: { a: {}, b: {} },
    required: [],
    description: expect.stringContaining('{a, b?} or {a?, b}'),
  });
  const tree = z.object({
    size: z.number(),
    get children() {
      return z.array(tree).optional();
    },
  });
  expect(await fromModel(tree, { size: '1', children: [{ size: '2', children: null }] })).toEqual({
    size: 1,
    children: [{ size: 2 }],
  });
});

test('every action gets a safe name of its own, and answers to no other', () => {
  const codes = ['orders.refund', 'a.b', 'a_b', 'ask.user', `${'x'.repeat(62)}.y`, `${'x'.repeat(62)}_y`];
  const config = { actions: codes.map((code) => ({ code, description: 'Do it', input: {} })) };
  const names = config.actions.map((action) => actionTool(config, action).name);
  expect([names[0], names[2]]).toEqual(['orders_refund', 'a_b']);
  expect(new Set([...names, 'ask_user']).size).toBe(codes.length + 1);
  for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
  expect(names.map((name) => actionNamed(config, name).code)).toEqual(codes);
  expect(actionNamed(config, 'orders.refund')).toBeUndefined();
});

test('an id that the schema itself would round is refused', async () => {
  const action = { code: 'refund', input: z.object({ id: z.coerce.number() }) };
  expect(await checkArguments(action, { id: '42' })).toEqual({ id: 42 });
  await expect(checkArguments(action, { id: '9007199254740993' })).rejects.toThrow('must keep it a string');
});

test('a null date is left out, and is never coerced to 1970', async () => {
  const input = z.object({ on: z.coerce.date().optional(), until: z.coerce.date().nullable() });
  expect(await overRest(input, { on: null, until: null })).toEqual({ until: null });
  expect(await fromModel(input, { on: 1e12, until: '2027-01-01' })).toEqual({
    on: new Date(1e12),
    until: new Date('2027-01-01'),
  });
});

test('a number in quotes is converted where the only other choice is a keyword', async () => {
  const input = z.object({ amount: z.union([z.number(), z.literal('all')]) });
  const read = await Promise.all(['20', 'all', 'some'].map((amount) => fromModel(input, { amount })));
  expect(read).toEqual([{ amount: 20 }, { amount: 'all' }, ['arguments.amount']]);
});

const BAD_DEFAULT = { type: 'string', default: null };

test.each([
  [{ properties: { 'a/b': BAD_DEFAULT, n: { default: 1 } } }, {}, { n: 1 }],
  [{ properties: { a: BAD_DEFAULT } }, { a: null }, {}],
  [{ properties: { a: BAD_DEFAULT } }, { a: 1 }, ['arguments.a']],
  [{ properties: { a: BAD_DEFAULT, b: { type: 'string' } } }, { b: 1 }, ['arguments.b']],
  [{ properties: { a: BAD_DEFAULT }, required: ['a'] }, {}, ['arguments.a']],
  [{ properties: { a: { enum: ['x'], default: '' }, b: { items: { type: 'string' }, default: [1] } } }, {}, {}],
  [
    { properties: { a: { items: { properties: { b: BAD_DEFAULT } } } } },
    { a: [{}, { b: 'x' }] },
    { a: [{}, { b: 'x' }] },
  ],
  [{ properties: { a: { default: {}, properties: { b: BAD_DEFAULT, c: { default: 1 } } } } }, {}, { a: { c: 1 } }],
  [{ properties: { a: { default: {}, required: ['b'] } } }, {}, {}],
  [{ properties: { a: { default: 1 } }, dependentRequired: { a: ['b'] } }, {}, {}],
  [{ properties: { a: { type: 'string', enum: ['x', null] } } }, { a: null }, {}],
])('what is wrong in the schema %j is not held against %j', async (input, args, result) => {
  expect(await overRest(input, args)).toEqual(result);
});

test('arguments far past their limit are refused unread', () => {
  expect(() => readActionArguments({ input: order }, { tags: Array(50_000).fill('x') })).toThrow('at most 65536 bytes');
});

test.each([undefined, 'http://json-schema.org/draft-07/schema#'])(
  'schemas of %s share nothing, and each is checked',
  async ($schema) => {
    const requiring = (name) => compileInput({ $schema, $id: 'urn:shop:input', type: 'object', required: [name] });
    const [order, amount] = [requiring('order'), requiring('amount')];
    expect([(await order.check({ order: 1 })).ok, (await amount.check({ order: 1 })).ok]).toEqual([true, false]);
    expect(() => compileInput({ $schema, type: 'object', minProperties: -1 })).toThrow(
      /schema is invalid.*minProperties/,
    );
  },
);
