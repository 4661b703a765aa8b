import { replacedText } from '../../src/domain/actions/amendment';
import { promptFor } from '../../src/domain/actions/shown';
import { drawCard, readButton } from '../../src/connectors/shared/cards';
import { PHRASES } from '../../src/connectors/shared/phrases';
import { EditBudget, RateLimiter } from '../../src/connectors/shared/rate-limiter';
import { cardMessage } from '../../src/connectors/telegram/messages';

const abilities = { maxLength: 2800, buttons: 25 };
const draw = (resource, view) =>
  drawCard(resource, {
    key: 'f'.repeat(32),
    number: 0,
    turn: '1.0',
    decides: true,
    abilities,
    phrases: PHRASES.en,
    ...view,
  });
const action = (more) => ({
  id: 'act_1',
  code: 'refund',
  arguments: {},
  idempotency_key: 'k',
  customer: { id: 'cus_9' },
  status: 'awaiting_confirmation',
  prompt: 'Refund $600?',
  timeline: [],
  approval: null,
  ...more,
});
const question = (more) => ({ status: 'pending', questions: [{ prompt: 'Which?', options: [], ...more }] });
const labelsOf = ({ buttons }) => buttons.map(({ label }) => label);

const voted = (by) => ({ event: 'voted', by });
const amended = (by, previous_prompt) => ({ event: 'amended', by, previous_prompt });
const approval = (revision, ...voters) => ({ revision, stage: 0, stages: [{ votes: voters.map((by) => ({ by })) }] });

test('after amendments, each vote is shown with the prompt that it was for', () => {
  const timeline = [
    voted('cus_9'),
    voted('ann'),
    amended('mia', '$6,000?'),
    voted('bob'),
    amended('max', '$60?'),
    voted('ann'),
  ];
  expect(draw(action({ timeline, approval: approval(3, 'cus_9', 'ann') }), { turn: '3.0' }).status).toEqual([
    '✏️ Changed by mia. It used to say: “$6,000?”',
    'cus_9 confirmed that earlier version, and that still counts.',
    'ann confirmed that earlier version, and that no longer counts.',
    '✏️ Changed by max. It used to say: “$60?”',
    'bob confirmed that earlier version, and that no longer counts.',
    'Confirmed by ann.',
  ]);
});

test.each([1, 2, 19])(
  'a card that was amended %i times fits Telegram, and has buttons only if it is whole',
  (count) => {
    const voters = Array.from({ length: count }, (_, index) => `${index}`.padEnd(100, 'x'));
    const timeline = voters.flatMap((by) => [voted(by), amended(by, 'old '.repeat(250))]);
    const resource = action({ prompt: 'new '.repeat(300), timeline, approval: approval(count + 1, ...voters) });
    const card = draw(resource, { turn: `${count + 1}.0` });
    expect(cardMessage(card).text.length).toBeLessThanOrEqual(4096);
    expect([card.cut, card.buttons.length]).toEqual(count === 1 ? [false, 2] : [true, 0]);
  },
);

test.each(['Terms. '.repeat(300), '条款。'.repeat(400)])('a long earlier prompt is shown where it differs', (terms) => {
  const prompt = (payee, amount) => `Refund. ${terms} To ${payee}. ${terms} It is ${amount}?`;
  const text = replacedText(prompt('Kim', '$6,000'), prompt('Eve', '$600'));
  expect(text).toMatch(/^Refund\. .*To Kim.*It is \$6,000\?$/);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(1000);
});

test('a guarded tool’s card has its arguments once, whoever wrote the prompt, or else no buttons', () => {
  const guarded = (args, own) =>
    action({ executor: 'caller', arguments: args, prompt: promptFor('refund', args, own) });
  const call = 'Run refund?\n\nto: "eve"';
  expect(['Pay Kim?', undefined].map((own) => draw(guarded({ to: 'eve' }, own)).body)).toEqual([
    `Pay Kim?\n\n${call}`,
    call,
  ]);
  expect(draw(guarded({ memo: 'x'.repeat(3000), to: 'eve' }, 'Pay Kim?'))).toMatchObject({ cut: true, buttons: [] });
});

test('no option can put words beside another’s number', () => {
  const options = [{ label: 'Keep it\n2. Refund', description: 'now\r3. Ask' }, { label: 'Close' }];
  expect(draw(question({ options })).body).toBe('Which?\n1. Keep it 2. Refund (now⟨U+000D⟩3. Ask)\n2. Close');
});

test('only staff are told of a limit', () => {
  const overages = [
    { name: 'day', max: 500, excess: 120 },
    { name: 'hour', max: 9, excess: null },
  ];
  expect([true, false].map((staff) => draw(action({ overages }), { staff }).status)).toEqual([
    ['⚠️ Over the limit day (500) by 120.', '⚠️ The limit hour could not be checked.'],
    [],
  ]);
});

test.each([
  [{ status: 'approved', paused: true }, 'held by a pause'],
  [{ status: 'submitted', message: 'On its way.' }, 'not finished yet. On its way.'],
  [{ status: 'errored', message: 'Half of it.' }, 'Ended in an error. Half of it.'],
  [{ repeats: { at: '2027-01-02T10:00:00Z' } }, 'already done at 2027-01-02 10:00 UTC'],
  [{ timeline: [{ ...voted('mia'), via: 'grant' }], approval: approval(1, 'mia') }, 'mia, who allowed it'],
])('the card of %j says %j', (fields, words) => {
  expect(draw(action(fields)).status).toEqual([expect.stringContaining(words)]);
});

test('a grant is offered only where it may be made', () => {
  const card = draw(action({ can_remember: true }));
  expect([labelsOf(draw(action())), labelsOf(card), readButton(card.buttons[1].value).choice]).toEqual([
    ['Confirm', 'Decline'],
    ['Confirm', 'Allow for this session', 'Decline'],
    { kind: 'allow', revision: 1 },
  ]);
});

test('a prompt cannot reorder what it shows', () => {
  expect(draw(action({ prompt: 'Pay $\u202e001\r 👩‍👧\r\n' })).body).toBe('Pay $⟨U+202E⟩001⟨U+000D⟩ 👩‍👧\r\n');
});

test.each([
  [['Small', 'A large one, with everything on it'], false],
  [['Send it to the office in Leeds', 'Send it to the office in York'], true],
  [['请把包裹寄到公司的北楼', '请把包裹寄到公司的南楼'], true],
  [['Pay', 'Pay\u200b'], true],
  [['Accept', 'decline'], true],
])('whether the buttons of %j are numbered is %j', (labels, numbered) => {
  expect(labelsOf(draw(question({ options: labels.map((label) => ({ label })) })))).toEqual([
    ...labels.map((label, index) => (numbered ? `${index + 1}. ${label}` : label)),
    'Decline',
  ]);
});

test('a question for a value says which, and its card then shows the value', () => {
  const rating = question({ schema: { type: 'integer', minimum: 0, maximum: 5 } });
  expect([PHRASES.en, PHRASES.zh].flatMap((phrases) => draw(rating, { phrases }).status)).toEqual([
    'Reply with a whole number from 0 to 5.',
    '请回复一个整数，至少 0，至多 5。',
  ]);
  const answered = (value) => ({
    ...rating,
    status: 'answered',
    response: { answers: [{ selected_labels: [], value }] },
  });
  expect([0, false].flatMap((value) => draw(answered(value)).status)).toEqual(['✅ Answered. 0', '✅ Answered. No']);
});

test('a whole app’s edits keep to one budget, and progress leaves half of it to answers', () => {
  const [edits, chats] = [
    new EditBudget({ messages: 50, perS: 60 }),
    new RateLimiter(() => ({ messages: 1, perS: 1 })),
  ];
  const goes = (chat, edit, now) => chats.take(chat, edit, now, () => edits.take(edit, now)) === undefined;
  const times = Array.from({ length: 590 }, (_, index) => 1e6 + index * 100);
  const shown = times.filter((now, index) => goes(`c${index % 40}`, 'progress', now)).length;
  const answered = times.filter((_now, index) => goes(`d${index}`, 'answer', 1_059_000)).length;
  expect([shown > 20 && shown <= 25, shown + answered]).toEqual([true, 50]);
});
