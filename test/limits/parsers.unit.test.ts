import fc from 'fast-check';
import { respond } from '../../src/agent/rpc';
import { fromCursor, toCursor } from '../../src/temporal/catalog';
import { readReply } from '../../src/domain/replies';
import { mentioned } from '../../src/domain/rooms/mentions';
import { isPass, assignedMembers } from '../../src/domain/rooms/replies';
import { ParleyError } from '../../src/domain/shared/errors';
import { LineSplitter } from '../../src/domain/subagents/lines';
import { readResponse } from '../../src/domain/subagents/response';
import { readAskArguments } from '../../src/tools/questions';

jest.mock('../../src/agent/warn');

const ROSTER = [{ handle: 'ada' }, { handle: '小明' }];
const isRoster = (found) => found.every((member) => ROSTER.includes(member));
/** Runs of combining marks, which normalising must sort. */
const MARKS = ['\u0301\u0316', '\uff9e\u0301'];

/** As a worker reads a child: in small chunks, and with a limit on a line. */
function readOutput(text) {
  const splitter = new LineSplitter(100_000, Buffer.byteLength);
  const lines = (text.match(/[^]{1,50}/g) ?? []).flatMap((chunk) => [...splitter.push(chunk)]);
  return [...lines, ...splitter.end()].flatMap((line) => readResponse(line) ?? []);
}

function readCursor(text) {
  try {
    return toCursor('query', fromCursor('query', text)) === text;
  } catch (error) {
    return error instanceof ParleyError;
  }
}

/** For each parser: a call that is true if its result is well formed, and the pieces that its syntax is made of. */
const PARSERS = Object.entries({
  mentions: [
    (text) => isRoster(mentioned(text, ROSTER)),
    ['@', '@ada', '＠小明', '`', '```\n', '~~~', '> ', '\n', '://', 'www.', '.aa', ' ', ...MARKS],
  ],
  assignments: [
    (text) => isRoster(assignedMembers(text, ROSTER)),
    ['{', '}', '[', ']', '"', '\\', '{"assign":', '{"assign":["', '"ada"', '":', ',', '1', ' '],
  ],
  passes: [(text) => typeof isPass(text) === 'boolean', ['pass', '(', ')', '.', ' ', '\n']],
  replies: [
    (text) => ['confirm', 'decline', 'unclear'].includes(readReply(text)),
    ['yes', '好', '.', '!', ' ', '\u200b', '\ufdfa', ...MARKS],
  ],
  "a child's lines": [
    (text) => readOutput(text).every(({ kind }) => ['text', 'failed'].includes(kind)),
    ['{', '}', '{"id":1,', '"result":', '"error":', '{"text":"a"}', '"', '\n', '\r', ' '],
  ],
  "a worker's lines": [
    async (text) => ((await respond(text))?.error.code ?? -1) < 0,
    ['{"jsonrpc":"2.0",', '"id":1,', '"method":"subagent/run"', '"method":"', ',"params":', '{', '}', '[', '"', ' '],
  ],
  cursors: [readCursor, [toCursor('query', ''), 'a', '=', '%']],
}).map(([name, [parse, pieces]]) => [name, parse, pieces]);

test.each(PARSERS)('no text makes the reader of %s throw', (_name, parse, pieces) => {
  const piece = fc.oneof(
    { weight: 6, arbitrary: fc.constantFrom(...pieces) },
    fc.constantFrom('\0', '\ud800', '\udc00'),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const holds = fc.asyncProperty(fc.array(piece, { maxLength: 30 }), async (parts) => parse(parts.join('')));
  return fc.assert(holds, { seed: 1, numRuns: 1000 });
});

/*
 * One long text is set against the same amount in short ones, by processor time, so neither the machine's speed nor
 * its load decides. Linear work gives a ratio near 1, and quadratic work one near PARTS.
 */
const LENGTH = 32_768;
const PARTS = 64;
const MOST = 8;
/** Below this, the clock's own grain would decide. */
const FLOOR_MICROSECONDS = 500;

async function cost(parse, text, repeats) {
  const before = process.cpuUsage();
  for (let done = 0; done < repeats; done++) await parse(text);
  const { user, system } = process.cpuUsage(before);
  return Math.max(user + system, FLOOR_MICROSECONDS);
}

/** A pause for garbage only ever adds time, to either side, so each side counts by its cheapest measurement. */
async function isLinear(parse, [opening, unit, ending]) {
  const textOf = (length) => opening + unit.repeat(Math.ceil(length / unit.length)) + ending;
  let short = await cost(parse, textOf(LENGTH / PARTS), PARTS);
  let long = Infinity;
  for (let tries = 0; tries < 5; tries++) {
    long = Math.min(long, await cost(parse, textOf(LENGTH), 1));
    short = Math.min(short, await cost(parse, textOf(LENGTH / PARTS), PARTS));
    if (long < MOST * short) return true;
  }
  return false;
}

test.each(PARSERS)('the reader of %s takes linear time', async (_name, parse, pieces) => {
  const piece = fc.constantFrom(...pieces);
  const run = fc.array(piece, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''));
  const patterns = [
    ...pieces.map((unit) => [pieces[0], unit, 'x']),
    ...fc.sample(fc.tuple(piece, run, piece), { seed: 1, numRuns: 25 }),
  ];
  for (const pattern of patterns) expect([pattern, await isLinear(parse, pattern)]).toEqual([pattern, true]);
});

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const keys = (count, make) => Object.fromEntries(times(count, make));

test.each(
  Object.entries({
    'questions beside options': (n) => ({ questions: times(n, () => 'A?'), options: times(n, String) }),
    'questions beside keys': (n) => ({ questions: times(n, () => 'A?'), ...keys(n, (i) => [`k${i}x`, 1]) }),
    'unknown keys': (n) => ({ question: 'A?', ...keys(n, (i) => [`k${i}x`, 'a b']) }),
    'keys that ask': (n) => ({ question: 'A?', ...keys(n, (i) => [`k${i}x`, `${i}?`]) }),
    'numbered keys': (n) => keys(n, (i) => [`q${i}`, 'A?']),
    lists: (n) => ({ question: 'A?', ...keys(n, (i) => [`k${i}x`, ['a', 'b']]) }),
    wrappers: (n) => keys(n, (i) => [`k${i}x`, { q: 'A?' }]),
    'a map of options': (n) => ({ question: 'A?', options: keys(n, (i) => [`k${i}x`, 'a']) }),
  }),
)('ask_user reads or refuses %s in linear time', async (_shape, make) => {
  const attempt = (args) =>
    Promise.resolve(args)
      .then(readAskArguments)
      .catch((error) => expect(error).toBeInstanceOf(ParleyError));
  const cheapest = async (count, repeats) => {
    const args = make(count);
    const costs = [];
    while (costs.length < 3) costs.push(await cost(() => attempt(args), '', repeats));
    return Math.min(...costs);
  };
  expect(await cheapest(2048, 1)).toBeLessThan(MOST * (await cheapest(2048 / PARTS, PARTS)));
  expect(() => readAskArguments(make(10_000))).toThrow('must be at most 32768 bytes');
});

test('the measure tells a quadratic reader from a linear one', async () => {
  const unclosed = ['', '( ', ''];
  expect(await isLinear((text) => /\([^)]*\)/.test(text), unclosed)).toBe(false);
  expect(await isLinear((text) => /\([^()]*\)/.test(text), unclosed)).toBe(true);
});
