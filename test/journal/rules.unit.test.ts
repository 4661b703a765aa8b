import fc from 'fast-check';
import { isReversed, periodOf } from '../../src/domain/journal/dates';
import { feedFields, matchesType } from '../../src/domain/journal/feed';
import { listQuery } from '../../src/domain/journal/lists';
import { dataOf, recordEvents } from '../../src/domain/journal/recorded-events';
import { check, object } from '../../src/domain/shared/shape';
import { decisionOf } from '../../src/domain/journal/summary';
import { Storage } from '../../src/journal/storage';
import { unavailable } from '../../src/temporal/rpc';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 12, numRuns: 300 });
const anyDate = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-30'), noInvalidDate: true });

test('a time names its moment, and a date the whole of its day', () =>
  holds(anyDate, (date) => {
    expect(periodOf(date.toISOString())).toEqual({ start: +date, end: +date });
    const { start, end } = periodOf(date.toISOString().slice(0, 10));
    expect([start <= +date && +date < end, end - start]).toEqual([true, 86_400_000]);
  }));

test.each([
  ['2026-01-31T09:00:00+02:00', '2026-01-31T07:00:00.000Z'],
  ['2026-01-31T09:00:00 02:00', '2026-01-31T07:00:00.000Z'],
  ['2026-01-31 09:00:00.123456z', '2026-01-31T09:00:00.123Z'],
  ['2026-01-31T09:00Z', '2026-01-31T09:00:00.000Z'],
  ['2026-01-31T09:00:00+0530', '2026-01-31T03:30:00.000Z'],
  ['2026-01-31T09:00-08', '2026-01-31T17:00:00.000Z'],
  ['2024-02-29', '2024-02-29T00:00:00.000Z'],
])('%s begins at %s', (text, time) => expect(periodOf(text).start).toBe(Date.parse(time)));

test.each(['2026-02-29', '2026-13-01', '2026-01-31T09:00:00', '2026-01-31T25:00:00Z', '01/02/2026', '1767225600', ''])(
  '"%s" is no date or time',
  (text) => expect(periodOf(text)).toBeUndefined(),
);

test.each([
  ['2026-01-02', '2026-01-01', true],
  ['2026-01-01T09:01Z', '2026-01-01T09:00Z', true],
  ['2026-01-01', '2026-01-01', false],
  ['2026-01-01T23:00Z', '2026-01-01', false],
  ['2026-01-01T09:00Z', '2026-01-01T09:00Z', false],
  ['2026-01-01', undefined, false],
])('since %s and until %s are reversed: %s', (since, until, reversed) =>
  expect(isReversed(since, until)).toBe(reversed),
);

test.each([
  ['action.succeded', 'action.succeeded'],
  ['action', 'action.failed'],
  ['action.*,Room.*', 'room.*'],
  ['*.pending', 'clarification.*'],
])('the type %s is refused, with %s among the suggestions', (type, suggestion) =>
  expect(check(object(feedFields), { type }).issues).toEqual([
    { path: 'type', message: expect.stringContaining(suggestion) },
  ]),
);

test('any value of a parameter is taken, or refused under its own name', () => {
  const shapes = [listQuery(['pending', 'answered']), object(feedFields)];
  holds(
    fc.constantFrom(...shapes),
    fc.nat(),
    fc.oneof(fc.string({ unit: 'binary' }), fc.jsonValue()),
    (shape, pick, value) => {
      const names = Object.keys(shape.schema().properties);
      const name = names[pick % names.length];
      expect(check(shape, { [name]: value }).issues?.filter(({ path }) => path !== name) ?? []).toEqual([]);
    },
  );
});

test('a type is matched exactly, or by a prefix that ends in a star', () => {
  const matching = (...patterns) =>
    ['action.failed', 'action.failed_x', 'room.event'].filter((type) => matchesType(patterns, type));
  expect([matching('action.failed'), matching('action.f*'), matching('action'), matching('x', 'room*')]).toEqual([
    ['action.failed'],
    ['action.failed', 'action.failed_x'],
    [],
    ['room.event'],
  ]);
});

test("an event's data survives being recorded as a difference from its resource", () => {
  const fields = fc.dictionary(
    fc.constantFrom('a', 'b', 'c'),
    fc.oneof(fc.string(), fc.constant(null), fc.array(fc.nat(2))),
    { noNullPrototype: true },
  );
  holds(fields, fields, (resource, data) => {
    const [recorded] = JSON.parse(JSON.stringify(recordEvents(resource, [{ type: 'action.voted', key: '1', data }])));
    expect(dataOf(resource, recorded)).toEqual(data);
  });
});

test.each([
  ['awaiting_confirmation voted executing succeeded', { decision: 'approved', ms: 2000 }],
  ['awaiting_confirmation voted executing:grant failed', { decision: 'approved', ms: 2000 }],
  ['awaiting_confirmation approved expired', { decision: 'approved', ms: 1000 }],
  ['awaiting_confirmation voted:grant executing:grant', { decision: 'automatic' }],
  ['executing:policy succeeded', { decision: 'automatic' }],
  ['awaiting_confirmation voted amended declined', { decision: 'declined', ms: 3000 }],
  ['awaiting_confirmation voted expired', { decision: 'expired' }],
  ['preparing expired', undefined],
  ['awaiting_confirmation cancelled', undefined],
])('the decision of an action that went %s', (steps, expected) => {
  const timeline = steps.split(' ').map((step, second) => {
    const [event, via] = step.split(':');
    return { event, via, at: new Date(second * 1000).toISOString() };
  });
  expect(decisionOf({ status: timeline.at(-1).event, created_at: timeline[0].at, timeline })).toEqual(expected);
});

test('a warning of the journal names the service that failed', () => {
  const logged = [];
  const warn = (...line) => logged.push(line);
  const temporal = { options: { namespace: 'default', loadedDataConverter: { payloadCodecs: [] } } };
  const storage = new Storage({ temporal, taskQueue: 'parley', config: {}, log: { warn } }, 'file::memory:');
  storage.warn('Behind', unavailable(new Error('Timeout expired')));
  expect(logged).toEqual([['Behind', { cause: 'Temporal did not answer: Timeout expired' }]]);
});
