import fc from 'fast-check';
import { ruleFor } from '../../src/domain/actions/patterns';
import { outcomeOfThrow } from '../../src/sdk/guard/endings';
import { checkRules } from '../../src/sdk/guard/rules';
import { storeArguments, storeResult } from '../../src/sdk/guard/stored';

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
