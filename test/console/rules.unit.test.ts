import fc from 'fast-check';
import { addresseeOf, unmovedBy } from '../../src/domain/replies/addressee';
import { mentioned } from '../../src/domain/rooms/mentions';
import { inPlainWords } from '../../src/sdk/react/live/problems';
import { compareLines, markChanges } from '../../src/sdk/react/cards/changes';
import { fieldsOf, readFields } from '../../src/sdk/react/cards/schema-fields';
import { filtersOf } from '../../web/src/history/filters';
import { countHeldBack, isOutOfOrder, markFinished, merge, wholeWordsFirst } from '../../web/src/queue/entries';
import { complete, completionAt, unknownMentions } from '../../web/src/rooms/mentions';
import { changesOf, rebase } from '../../web/src/rooms/room-settings';
import { threadsOf } from '../../web/src/rooms/threads';
import { effectOf, waitsOf } from '../../web/src/rooms/waits';
import { parseCredential } from '../../web/src/shared/pasted';
import { hasExtraCells, isSafeToLex } from '../../web/src/ui/markdown-limits';

const SEEDED = { seed: 7, numRuns: 200 };
const members = ['ada', 'Adam', '小王', 'ليلى', 'ops-2'].map((handle) => ({ handle, display_name: null, role: null }));
const offered = (text) => completionAt(text, text.length, members)?.candidates.map(({ handle }) => handle);

test('a completed mention wakes the member that was chosen, and keeps the text around it', () => {
  const [before, after] = [fc.constantFrom('', 'Hi ', '请', '(', 'a\n'), fc.constantFrom('', ' soon', '看一下', '?')];
  const property = fc.property(before, fc.constantFrom(...members), fc.nat(5), after, (head, member, typed, tail) => {
    const begun = `${head}@${member.handle.slice(0, typed).toUpperCase()}`;
    const completion = completionAt(begun + tail, begun.length, members);
    expect(completion.candidates).toContain(member);
    const { text, caret } = complete(begun + tail, completion, member.handle);
    expect([text.slice(0, caret), text.slice(caret)]).toEqual([`${head}@${member.handle} `, tail.trimStart()]);
    expect(mentioned(text, members)).toEqual([member]);
  });
  fc.assert(property, SEEDED);
});

test('completion ignores width, and offers nothing in an e-mail address or after a finished mention', () => {
  expect(offered('＠Ａ')).toEqual(['ada', 'Adam', 'all']);
  expect(['kim@a', '@ada ', '@zed', 'ada'].map(offered)).toEqual([undefined, undefined, undefined, undefined]);
});

test('the very handle comes before one that only begins with it, and a mention of nobody is found', () => {
  const seated = [
    { handle: 'adam', display_name: 'Data Team' },
    { handle: 'x', display_name: 'Ada' },
    { handle: 'ada' },
  ];
  expect(completionAt('@ADA', 4, seated).candidates.map(({ handle }) => handle)).toEqual(['ada', 'x', 'adam']);
  const text = '@ada, @Data Team and @all: ask @zed or ＠adaa, not kim@shop.example or `@code`. Meet @ 5';
  expect(unknownMentions(text, seated)).toEqual(['@zed', '@adaa']);
});

const row = (id) => ({ id: String(id) });
const ids = (entries) => entries.map((entry) => entry.row.id);

test('whatever the lists say, a card keeps its place, none appears twice, and they never pile up', () => {
  const property = fc.property(fc.array(fc.uniqueArray(fc.nat(200))), (lists) => {
    lists.reduce((entries, list) => {
      const next = merge(entries, list.map(row), 5);
      expect(ids(next).slice(0, entries.length)).toEqual(ids(entries));
      expect(new Set(ids(next)).size).toBe(next.length);
      expect(next.length).toBeLessThanOrEqual(30);
      const missing = list.slice(0, 5).some((id) => !ids(next).includes(String(id)));
      expect(countHeldBack(next, list.map(row), 5) > 0).toBe(missing);
      if (missing) expect([next.length, isOutOfOrder(next, list.map(row), 5)]).toEqual([30, true]);
      return next;
    }, []);
  });
  fc.assert(property, SEEDED);
});

test('only a more urgent arrival puts the cards out of order', () => {
  const entries = markFinished(merge([], [1, 2].map(row), 5), '1', true);
  const outOfOrder = (list) => isOutOfOrder(merge(entries, list.map(row), 5), list.map(row), 5);
  expect(
    [
      [2, 3],
      [1, 2, 3],
      [3, 2],
    ].map(outOfOrder),
  ).toEqual([false, false, true]);
});

test('marking an amendment never alters the prompt, and marks what changed', () => {
  const marked = (before, after) => markChanges(before, after).flatMap(({ text, changed }) => (changed ? [text] : []));
  const texts = fc.string({ unit: 'binary' });
  fc.assert(
    fc.property(texts, texts, (before, after) => {
      expect(
        markChanges(before, after)
          .map(({ text }) => text)
          .join(''),
      ).toBe(after);
      expect(marked(after, after)).toEqual([]);
    }),
    SEEDED,
  );
  expect(marked('Refund $1,250.00 of it to card 4242?', 'Refund $250.00 of it to card 1111?')).toEqual([
    '$250.00',
    '1111',
  ]);
  expect(marked('Move from A to B', 'Move from B to A')).toEqual(['B', 'to', 'A']);
});

describe('a form made from a schema', () => {
  const schema = {
    properties: {
      amount: { type: 'number' },
      note: { anyOf: [{ type: 'string' }, { type: 'null' }] },
      speed: { enum: ['slow', 2] },
      gift: { type: 'boolean' },
      lines: { type: 'array' },
    },
    required: ['amount'],
  };
  const before = { amount: 5, note: 'Hi', extra: null };
  const edit = (typed) => readFields(fieldsOf(schema, before), before, new Map(Object.entries(typed)));

  test('gives each value its type, and leaves out what was emptied', () => {
    const { values } = edit({
      amount: ' １９.９９ ',
      note: '',
      speed: '2',
      gift: 'false',
      lines: '[{"id": "12345678901234567890"}]',
    });
    expect(values).toEqual({
      amount: 19.99,
      speed: 2,
      gift: false,
      lines: [{ id: '12345678901234567890' }],
      extra: null,
    });
  });

  test.each([
    ['amount', ''],
    ['amount', '1,500'],
    ['amount', '$5'],
    ['amount', '0x10'],
    ['amount', '9007199254740993'],
    ['lines', '[9007199254740993]'],
    ['lines', '[1e999]'],
    ['lines', '[1,'],
  ])('refuses %s: %j, rather than guess', (name, text) => {
    expect([...edit({ [name]: text }).faults.keys()]).toEqual([name]);
  });

  test('returns any arguments exactly when nothing is edited', () => {
    fc.assert(
      fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (values) => {
        expect(readFields(fieldsOf(schema, values), values, new Map())).toEqual({ values, faults: new Map() });
      }),
      SEEDED,
    );
  });
});

test('a key is found in a link, a header or quotes', () => {
  const pasted = [' k.e-y\n', '"k.e-y"', 'Authorization: Bearer k.e-y', '<https://shop.example/parley/#token=k.e-y>'];
  expect(pasted.map((text) => parseCredential(text).secret)).toEqual(Array(4).fill('k.e-y'));
  expect(parseCredential('http://localhost/#room=r1&token=abc')).toEqual({ secret: 'abc', fragment: 'room=r1' });
});

test('a range of days takes in the whole of its last day', () => {
  const { since, until } = filtersOf({ from: '2026-03-01', to: '2026-03-31', customer: ' ' });
  expect([since, until]).toEqual([new Date(2026, 2, 1).toISOString(), new Date(2026, 3, 1).toISOString()]);
});

test('only a newer message from a person takes Continue away, and an unknown kind of event is passed over', () => {
  const event = (kind, actor, payload = {}) => ({
    kind,
    actor: { kind: actor },
    payload: { thread_id: 't', ...payload },
  });
  const bounded = event('room.activity', 'room', { status: 'bounded', discussion_event_id: 'd' });
  const pausedAfter = (next) => threadsOf([bounded, next])[0].paused;
  expect(pausedAfter(event('message.user', 'schedule'))).toBe(bounded);
  expect(pausedAfter(event('turn.dreamt', 'room'))).toBe(bounded);
  expect(pausedAfter(event('message.user', 'user'))).toBeUndefined();
});

test('a reply that would stall the Markdown lexer stays plain, and a long ordinary one does not', () => {
  const stalling = [`a${' '.repeat(60_000)}b`, '*a '.repeat(20_000), `${'|a'.repeat(500)}\n${'|-'.repeat(500)}\n`];
  expect(stalling.map(isSafeToLex)).toEqual([false, false, false]);
  expect(isSafeToLex('- **Order** [A-1](https://shop.example), `paid`\n| a | b |\n'.repeat(200))).toBe(true);
});

test('a frozen Temporal and a blank name are told in plain words', () => {
  const frozen = { status: 503, code: 'unavailable', detail: 'Temporal did not answer.' };
  const blank = {
    status: 400,
    code: 'invalid_request',
    detail: '',
    errors: [{ path: 'by', message: 'must not be blank' }],
  };
  expect([frozen, blank].map((problem) => inPlainWords(problem))).toEqual([
    'Parley is not answering.',
    'Name must not be blank.',
  ]);
});

test('after a gap in a room’s log, no turn from before it shows as under way', () => {
  const started = { kind: 'turn.started', payload: { thread_id: 't', task_id: 'a', discussion_event_id: 'd' } };
  const gap = { kind: 'room.gap', payload: { from_seq: 2 } };
  expect(threadsOf([started, gap])).toMatchObject([{ turns: [], open: new Set(), entries: [gap] }]);
});

test('a before-and-after holds every line of both texts, in order, at any size', () => {
  const without = (lines, kind) => lines.flatMap(({ change, text }) => (change === kind ? [] : [text])).join('\n');
  const holdsBoth = (before, after) => {
    const lines = compareLines(before, after);
    expect([without(lines, 'added'), without(lines, 'removed')]).toEqual([before, after]);
  };
  const text = fc.array(fc.constantFrom('', 'a', 'b', ' c')).map((lines) => lines.join('\n'));
  fc.assert(fc.property(text, text, holdsBoth), SEEDED);
  holdsBoth('a\nb\n'.repeat(8000), 'c\na\n'.repeat(8000));
  expect(
    compareLines('a\nb\nc', 'x\nb\ny')
      .map(({ change }) => change)
      .join(),
  ).toBe('removed,added,kept,removed,added');
});

test('an amendment that breaks a bound of its schema is told so in plain words', () => {
  const properties = { n: { type: 'integer', minimum: 1, exclusiveMaximum: 9 }, s: { type: 'string', minLength: 3 } };
  const values = { n: 2, s: 'abc' };
  const faultOf = (name, text) =>
    readFields(fieldsOf({ properties }, values), values, new Map([[name, text]])).faults.get(name);
  expect([faultOf('n', '0'), faultOf('n', '9'), faultOf('n', '1.5'), faultOf('n', '1'), faultOf('s', '🙂')]).toEqual([
    'This must be at least 1.',
    'This must be less than 9.',
    'Write a whole number.',
    undefined,
    'This is too short. Add 2 characters.',
  ]);
});

test.each([
  ['| 1 | 2 |', false],
  ['1 | 2', false],
  ['| a \\| b | 2 | |', false],
  ['| `a|b` | 2 |', true],
  ['| | 1 | 2', true],
])('a table of two columns with the row %s has extra cells: %s', (row, expected) => {
  expect(hasExtraCells(`| A | B |\n|---|---|\n${row}\n`, 2)).toBe(expected);
});

describe('two edits of one room', () => {
  const seat = (key, more) => ({ key, id: key, handle: key, agent: 'a', display_name: '', role: '', ...more });
  const base = {
    name: 'Desk',
    purpose: '',
    lead: 'a',
    followUps: 'lead',
    seats: ['a', 'b', 'c'].map((key) => seat(key)),
  };
  const editing = (key, more) => (form) => ({
    ...form,
    seats: form.seats.map((each) => (each.key === key ? { ...each, ...more } : each)),
  });
  const withoutC = (form) => ({ ...form, seats: form.seats.filter(({ key }) => key !== 'c') });
  const EDITS = [
    (form) => ({ ...form, name: 'Help' }),
    (form) => ({ ...form, followUps: 'everyone' }),
    (form) => ({ ...form, seats: [...form.seats, seat('d')] }),
    editing('b', { role: 'Bills' }),
    editing('b', { handle: 'bea' }),
    withoutC,
  ];

  test('both stand if they are of different things', () => {
    for (const mine of EDITS)
      for (const theirs of EDITS)
        expect(rebase(base, mine(base), theirs(base))).toEqual({
          form: mine === theirs ? mine(base) : mine(theirs(base)),
          clashes: [],
        });
    expect(changesOf(base, EDITS[0](base))).toEqual({ name: 'Help' });
  });

  test.each([
    [editing('c', { role: 'Mine' }), editing('c', { role: 'Theirs' }), 'changed the role of @c to “Theirs”'],
    [editing('c', { role: 'Mine' }), withoutC, 'removed @c'],
    [withoutC, editing('c', { role: 'Theirs' }), 'changed @c'],
  ])('the second editor is told if they are of the same: %#', (mine, theirs, told) => {
    expect(rebase(base, mine(base), theirs(base))).toEqual({ form: mine(base), clashes: [told] });
  });
});

test.each([
  ['kim', 'A-1006', 'counts'],
  ['kim', '@ada A-1006', 'counts'],
  ['kim', '@Adam where is it?', 'waits'],
  ['kim', '@all A-1006', 'waits'],
  ['lee', 'A-1006', 'waits'],
])('what the box says of %s writing “%s” to a waiting question is what the room does', (name, text, expected) => {
  const seated = members.map((member) => ({ ...member, id: member.handle }));
  const questions = [{ id: 'q1', prompt: 'Which order?', options: [], allow_custom_text: true }];
  const resource = { id: 'clr_1', status: 'pending', created_at: '2026-01-01', customer: { id: 'kim' }, questions };
  const thread = { entries: [], turns: [{ kind: 'turn.waiting', payload: { waiting_on: 'clr_1', member_id: 'ada' } }] };
  const writer = { name, names: [`user:${name}`] };
  const said = effectOf(text, waitsOf(thread, [resource], seated, writer), seated, writer);
  const message = { text, by: name, writtenAt: Date.now(), members: seated, isPublic: true };
  const candidates = [{ resource, waits: true, asker: seated[0] }];
  expect([said, addresseeOf(message, candidates).is, unmovedBy(message, candidates)]).toEqual(
    expected === 'counts'
      ? ['This will count as the answer to ada’s question.', 'one', []]
      : ['This does not settle ada’s question, which keeps waiting.', 'nobody', ['clr_1']],
  );
});

test('a search of the inbox puts an exact id before a longer one, and keeps the order otherwise', () => {
  const rows = [
    { id: 'a', text: 'Pay for Z-4411?', customer: { id: 'acct_550' } },
    { id: 'b', text: 'Pay for:\nZ-441', customer: { id: 'acct_55' } },
    { id: 'c', text: 'Which size?', customer: { id: 'acct_55' } },
  ];
  const order = (search) =>
    wholeWordsFirst(rows, search)
      .map(({ id }) => id)
      .join('');
  expect(['ACCT_55', '#z-441', 'size acct_55', 'acct', '%', undefined].map(order)).toEqual([
    'bca',
    'bac',
    'cab',
    'abc',
    'abc',
    'abc',
  ]);
});
