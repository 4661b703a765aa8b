import fc from 'fast-check';
import { z } from 'zod';
import { ruleFor } from '../../src/domain/actions/patterns';
import { outcomeOfThrow } from '../../src/sdk/guard/endings';
import { checkArgumentNames, checkRules } from '../../src/sdk/guard/rules';
import { storeArguments, storeResult } from '../../src/sdk/guard/stored';
import { guard } from '../../src/sdk/guard/tools';

const SEEDED = { seed: 24, numRuns: 500 };
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
const name = textOf('a', 'b', '.');
const pattern = textOf('a', 'b', '.', '*');
const fits = (given, text) => new RegExp(`^${given.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(text);

test('a star stands for any text, and nothing else is special', () => {
  fc.assert(
    fc.property(pattern, name, (given, text) => (ruleFor({ [given]: true }, text) ?? false) === fits(given, text)),
    SEEDED,
  );
});

test('an exact name wins, and then the longest pattern', () => {
  fc.assert(
    fc.property(fc.uniqueArray(pattern, { maxLength: 12 }), name, (patterns, text) => {
      const winner = ruleFor(Object.fromEntries(patterns.map((each) => [each, each])), text);
      const fitting = patterns.filter((each) => fits(each, text));
      if (fitting.length === 0 || fitting.includes(text)) return winner === fitting.find((each) => each === text);
      return fitting.includes(winner) && fitting.every((each) => each.length <= winner.length);
    }),
    SEEDED,
  );
  expect(ruleFor({ 'get*': 'allow' }, 'constructor')).toBeUndefined();
});

test.each([
  [{ 'fetch*': 'allow' }, 'The rule "fetch*" matches no tool. The tools are: getKey, drop.'],
  [{ drop: 'alow' }, "must be 'allow', 'deny' or an object"],
  [{ drop: undefined }, "must be 'allow', 'deny' or an object"],
  [{ drop: { limits: [] } }, 'under `guards`'],
  [{ drop: { aproval: [] } }, '`aproval` is not one of approval, '],
  [{ drop: { approval: null } }, '`approval` must be a list'],
  [{ drop: { approval: [{ by: 'customer', timeout_s: 5 }] } }, 'timeout_s'],
  [{ drop: { redact: 'password' } }, '`redact` must be a list'],
  [{ 'get*': 'allow', '*Key': 'deny' }, 'The rules "get*" and "*Key" fit getKey equally well.'],
])('%j is refused', (rules, message) => {
  expect(() => checkRules(rules, ['getKey', 'drop'])).toThrow(message);
});

test.each(['rule', 'Rules', 'approval', 'deny', 'drop', 'dr*'])(
  'a rule given as the option `%s` is refused',
  async (key) => {
    const options = { sessionId: 's', turnId: 't', customer: { id: 'c' }, locale: 'en' };
    await expect(guard({}, { drop() {} }, { ...options, [key]: {} })).rejects.toThrow(`no option \`${key}\``);
    expect(Object.keys(await guard({}, { drop() {}, customer() {} }, options))).toEqual(['drop', 'customer']);
  },
);

describe('the arguments that a rule names', () => {
  const card = z.object({ number: z.string() });
  const schema = z.toJSONSchema(
    z.object({
      card,
      cards: z.array(card),
      spare: card.nullable(),
      either: z.union([z.object({ iban: z.string() }), card]),
      free: z.record(z.string(), z.string()),
      loose: card.loose(),
      text: z.string(),
      'a.b': z.string(),
    }),
  );
  const check = (rule) => () => checkArgumentNames('pay', rule, schema);

  test('may be at any depth that the schema allows', () => {
    const redact = [
      'card',
      'card.number',
      'cards.number',
      'spare.number',
      'either.number',
      'free.x',
      'loose.x',
      'text.x',
      'a.b',
    ];
    expect(check({ redact, keyArgument: 'a.b' })).not.toThrow();
    checkArgumentNames('pay', { redact: ['meta.pin'] }, { properties: { meta: { type: 'object', properties: {} } } });
  });

  test.each(['card.numbr', 'cards.0.number', 'cards.*.number', 'spare.numbr', 'either.numbr', 'constructor'])(
    '%s would redact nothing, and is refused',
    (path) => expect(check({ redact: [path] })).toThrow(`"${path}", which is not one of`),
  );

  test('a key inside another argument is refused', () => {
    expect(check({ keyArgument: 'card.number' })).toThrow('cannot be inside another argument');
  });
});

test('JSON arguments are stored as they are', async () => {
  await fc.assert(
    fc.asyncProperty(fc.dictionary(fc.string(), fc.jsonValue()), async (args) => {
      const stored = await storeArguments(args, {});
      expect([JSON.stringify(stored.arguments), stored.isWhole]).toEqual([JSON.stringify(args), true]);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test('what JSON would lose is shown, or refused', async () => {
  const args = { at: new Date(0), id: 2n ** 64n, tags: new Set(['a']), bytes: Buffer.from('hi'), limit: Infinity };
  expect(await storeArguments(args, {})).toMatchObject({
    arguments: {
      at: '1970-01-01T00:00:00.000Z',
      id: '18446744073709551616',
      tags: ['a'],
      bytes: '6869',
      limit: 'Infinity',
    },
    isWhole: false,
  });
  await expect(storeArguments({ file: new Blob(['x']) }, {})).rejects.toThrow('Blob');
  expect(storeResult(new Response('x'), [])).toBeUndefined();
});

test.each([
  [new Error('No such user'), 'errored'],
  ['No such user', 'errored'],
  [new Error('`timeout` must be positive'), 'errored'],
  [new Error('canceling statement due to statement timeout'), 'unknown_outcome'],
  [null, 'errored'],
  [new DOMException('Too slow', 'TimeoutError'), 'unknown_outcome'],
  [new TypeError('fetch failed', { cause: { code: 'UND_ERR_SOCKET' } }), 'unknown_outcome'],
  [new Error('Could not save', { cause: Object.assign(new Error('read'), { code: 'ECONNRESET' }) }), 'unknown_outcome'],
  [new Error('Connection terminated unexpectedly'), 'unknown_outcome'],
  [new Error('Request timed out.'), 'unknown_outcome'],
  [new Error('Sorry: fetch failed'), 'unknown_outcome'],
  [new Error('Sorry: This operation was aborted'), 'unknown_outcome'],
  [new Error('14 UNAVAILABLE: Connection dropped'), 'unknown_outcome'],
  [new Error('An error occurred with our connection to Stripe.'), 'unknown_outcome'],
  [Object.assign(new Error('canceled'), { code: 'ERR_CANCELED' }), 'unknown_outcome'],
  [Object.assign(new Error('Command failed: deploy'), { killed: true }), 'unknown_outcome'],
  [Object.assign(new Error('Request failed'), { status: 504 }), 'unknown_outcome'],
  [Object.assign(new Error('Command failed: deploy'), { killed: false, code: 1 }), 'errored'],
  [Object.assign(new Error('The contract is terminated'), { code: 'order_canceled', status: 400 }), 'errored'],
])('a throw of %p is %s, unless `refusedIf` says true', async (error, outcome) => {
  for (const refusedIf of [undefined, () => 'yes', () => Promise.reject(error)])
    expect(await outcomeOfThrow(error, { refusedIf })).toBe(outcome);
  expect(await outcomeOfThrow(error, { refusedIf: () => true })).toBe('refused');
});

test('a redacted argument is not kept in any spelling that a tool is likely to give it', async () => {
  const args = { pin: 'abcd', word: 'abcd"TAIL x/', cvc: '737', card: '{"number":"4242"}' };
  const { secrets, ...stored } = await storeArguments(args, { redact: ['pin', 'word', 'cvc', 'card.number'] });
  const result = {
    json: JSON.stringify(args),
    url: encodeURIComponent(args.word),
    form: String(new URLSearchParams({ word: args.word })),
    [args.word]: 737,
  };
  expect(stored.arguments.card).toMatch(/^sha256:/);
  expect(JSON.stringify(storeResult(result, secrets))).not.toMatch(/abcd|TAIL|737|4242/);
  expect(storeResult('Order 17370', secrets)).toBe('Order 17370');
});
