import fc from 'fast-check';
import { addresseeOf, unmovedBy } from '../../src/domain/replies/addressee';

const at = (ms) => new Date(ms).toISOString();
const [billing, shipping] = [{ handle: 'billing' }, { handle: 'shipping', display_name: 'Post Office' }];
const members = [billing, shipping];
const common = { created_at: at(100), customer: { id: 'kim' } };
const question = (id = 'q', more = {}) => ({
  ...common,
  id,
  status: 'pending',
  questions: [{ id: 'q1', prompt: 'Which?', options: [{ id: 'o1', label: '@home' }], allow_custom_text: true }],
  ...more,
});
const action = (id = 'a') => ({ ...common, id, status: 'awaiting_confirmation', timeline: [], idempotency_key: '' });
const inRoom = (resource, more = {}) => ({ resource, waits: true, asker: billing, discussionId: resource.id, ...more });
const onCard = (resource, card = {}, more = {}) => ({
  resource,
  waits: true,
  shown: { prompt: 'Which?', cards: [{ fate: 'sent', at: 150, ref: resource.id, ...card }] },
  ...more,
});
const said = (text, more = {}) => ({ text, by: 'kim', writtenAt: 200, members, isPublic: true, ...more });
const inSession = (text) => ({ text, by: 'kim', writtenAt: 200 });
const outcome = ({ is, id, text, why }) => (is === 'one' ? `${id}: ${text}` : (why ?? is));

test.each([
  [said('A-7'), [inRoom(question())], 'q: A-7', []],
  [said('@billing, A-7'), [inRoom(question())], 'q: A-7', []],
  [said('@shipping wait, was A-1005 delivered?'), [inRoom(question())], 'nobody', ['q']],
  [said('@billing@shipping A-7?'), [inRoom(question())], 'nobody', ['q']],
  [said('is A-7 here, @post office?'), [inRoom(question())], 'nobody', ['q']],
  [said('@all A-7?'), [inRoom(question())], 'nobody', ['q']],
  [said('@lee was it A-7?'), [inRoom(question())], 'nobody', ['q']],
  [said('请问@小李 是A-7吗'), [inRoom(question())], 'nobody', ['q']],
  [said('kim@shipping.example'), [inRoom(question())], 'q: kim@shipping.example', []],
  [said('@5pm, with @types/node'), [inRoom(question())], 'q: @5pm, with @types/node', []],
  [said('@home'), [inRoom(question())], 'q: @home', []],
  [said('@billing @kim_99'), [inRoom(question())], 'q: @kim_99', []],
  [said('@kim_99', { isPublic: false }), [onCard(question())], 'q: @kim_99', []],
  [inSession('@shipping wait…'), [{ resource: question(), waits: true }], 'nobody', ['q']],
  [inSession('wait @shipping, was it A-7?'), [{ resource: question(), waits: true }], 'nobody', ['q']],
  [inSession('@kim_99'), [{ resource: question(), waits: true }], 'q: @kim_99', []],
  [inSession('I am @kim_99'), [{ resource: question(), waits: true }], 'q: I am @kim_99', []],
  [said('A-7', { by: 'lee' }), [inRoom(question())], 'nobody', ['q']],
  [said('A-7', { by: 'lee' }), [inRoom(question('q', { to: ['user:lee'] }))], 'q: A-7', ['q']],
  [said('A-7', { by: 'lee' }), [inRoom(question('q', { customer: undefined }))], 'q: A-7', []],
  [said('A-7', { writtenAt: 50 }), [inRoom(question())], 'nobody', []],
  [said('yes'), [inRoom(action()), inRoom(question())], 'several', []],
  [said('@billing yes'), [inRoom(action()), inRoom(question(), { asker: shipping })], 'a: yes', ['q']],
  [
    said('@billing half'),
    [inRoom(action()), inRoom(question(), { asker: shipping, discussionId: 'a' })],
    'a: half',
    [],
  ],
  [said('yes'), [inRoom(action(), { passedAt: 150 })], 'moved_on', ['a']],
  [said('make it 50'), [inRoom(action(), { passedAt: 150 })], 'moved_on', []],
  [said('@billing yes'), [inRoom(action(), { passedAt: 150 })], 'a: yes', []],
  [said('ok', { isOverheard: true }), [onCard(action())], 'nobody', ['a']],
  [said('ok', { isOverheard: true, repliesTo: 'a' }), [onCard(action())], 'a: ok', []],
  [said('ok', { repliesTo: 'other' }), [onCard(action())], 'other_message', ['a']],
  [said('ok'), [onCard(action(), { cut: true })], 'cut', ['a']],
  [said('A-7'), [onCard(question(), { fate: 'unknown' })], 'unconfirmed', []],
  [said('A-7', { quoted: '> Which?' }), [onCard(question(), { fate: 'unknown' })], 'q: A-7', []],
  [said('[photo]'), [onCard(question())], 'not_text', []],
])('case %#: %j', (message, candidates, expected, unmoved) => {
  expect(outcome(addresseeOf(message, candidates))).toBe(expected);
  expect(unmovedBy(message, candidates)).toEqual(unmoved);
});

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const time = fc.integer({ min: 50, max: 300 });
const ref = fc.constantFrom('r1', 'r2');
const card = fc.record({
  fate: fc.constantFrom('sent', 'sent', 'sending', 'unknown', 'failed'),
  at: fc.integer({ min: 100, max: 200 }),
  ref: maybe(ref),
  cut: fc.constantFrom(false, false, true),
});
const candidates = fc
  .array(
    fc.record({
      make: fc.constantFrom(question, action),
      waits: fc.constantFrom(true, true, false),
      asker: maybe(fc.constantFrom(...members)),
      shown: maybe(fc.record({ prompt: fc.constant('Which?'), cards: fc.array(card, { minLength: 1, maxLength: 2 }) })),
      passedAt: maybe(time),
    }),
    { maxLength: 3 },
  )
  .map((all) => all.map(({ make, ...rest }, index) => ({ ...rest, resource: make(`id${index}`) })));
const messages = fc.record({
  text: fc
    .tuple(fc.constantFrom('', '', '@billing ', '@shipping '), fc.constantFrom('yes', 'A-7'))
    .map((each) => each.join('')),
  by: fc.constantFrom('kim', 'kim', 'lee'),
  writtenAt: time,
  members: fc.constant(members),
  isPublic: fc.boolean(),
  isOverheard: fc.constantFrom(false, false, true),
  quoted: maybe(fc.constantFrom('Which?', 'Something else')),
  repliesTo: maybe(ref),
});

test('a message is only ever for what waits for its writer, was shown to them, and was spoken to', () => {
  let decided = 0;
  const holds = fc.property(messages, candidates, (message, all) => {
    const addressee = addresseeOf(message, all);
    if (addressee.is !== 'one') return;
    decided++;
    const { resource, waits, asker, shown } = all.find((each) => each.resource.id === addressee.id);
    expect(waits && message.writtenAt >= 100).toBe(true);
    if (resource.questions) expect(message.by).toBe('kim');
    if (message.text.startsWith('@')) expect(message.text).toContain(`@${asker.handle} `);
    if (message.isOverheard) expect(shown.cards.map((each) => each.ref ?? '')).toContain(message.repliesTo);
    if (!shown) return;
    const whole = shown.cards.filter(({ cut }) => !cut);
    const wasSent = whole.some((each) => each.fate === 'sent' && each.at <= message.writtenAt);
    expect(wasSent || (whole.length > 0 && message.quoted === 'Which?')).toBe(true);
  });
  fc.assert(holds, { seed: 1, numRuns: 3000 });
  expect(decided).toBeGreaterThan(200);
});

test('the order of what waits changes no decision, and what a message is for, it is for alone too', () => {
  const holds = fc.property(messages, candidates, (message, all) => {
    const addressee = addresseeOf(message, all);
    expect(outcome(addresseeOf(message, all.toReversed()))).toBe(outcome(addressee));
    const alone = all.filter((each) => addresseeOf(message, [each]).is === 'one').map(({ resource }) => resource.id);
    if (addressee.is === 'one') expect(alone).toEqual([addressee.id]);
  });
  fc.assert(holds, { seed: 1, numRuns: 3000 });
});
