import { answersIn, faultIn, fieldset } from '../../src/api/links/fields';
import { linkPage } from '../../src/api/links/page';
import { WORDS } from '../../src/api/links/words';

const words = WORDS.en;
const typed = (schema) => ({ id: 'q', prompt: 'What?', options: [], schema });
const action = {
  status: 'awaiting_confirmation',
  code: 'refund',
  arguments: { amount: 600 },
  prompt: 'Refund $600?',
  customer: { id: 'cus_9' },
  created_at: '2027-03-01T09:00:00.000Z',
  expires_at: '2999-03-02T09:30:00.000Z',
  idempotency_key: 'k',
  timeline: [],
  approval: { revision: 2, stage: 0, stages: [{ by: ['user:mia'], count: 1, votes: [] }] },
};
const pageOf = (more, subject = 'mia') => {
  const resource = { ...action, ...more };
  return linkPage({
    resource,
    subject,
    words,
    sender: 'Shop <a@b.test>',
    mayDecide: resource.status === action.status,
  });
};

test('a page names its sender and deadline, and keeps Decline behind a second step', () => {
  const [open, folded] = pageOf({}).split('<details>');
  expect(open).toMatch(/days.* left[^]*Shop &#60;a@b.test[^]*cus_9[^]*2 Mar 2999, 09:30 UTC[^]*value="confirm"/);
  expect(open).not.toMatch(/value="(decline|allow)"/);
  expect(folded).toMatch(/name="revision" value="2"[^]*name="reason"[^]*value="decline"/);
});

test.each([
  [{ can_remember: true }, /value="allow"[^]*eight hours/],
  [{ executor: 'caller', prompt: 'Tidy up?' }, /Tidy up\?[^]*refund\n\namount: 600/],
  [{ status: 'approved', paused: true }, /content="30"[^]*held by a pause/],
  [{ status: 'submitted', message: 'On its way.' }, /content="30"[^]*not finished yet. On its way./],
  [{ status: 'errored', message: `${'Half. '.repeat(200)}End.` }, /Ended in an error. Half[^]*End\./],
])('a page shows %j', (more, expected) => {
  expect(pageOf(more)).toMatch(expected);
});

test('limits and other people’s reasons are for the staff', () => {
  const overages = [{ name: 'customer-day', max: 500, excess: 100 }];
  const timeline = [{ event: 'amended', by: 'max', reason: 'Looks like fraud', previous_prompt: 'Refund $6,000?' }];
  expect(pageOf({ overages, timeline })).toMatch(/customer-day[^]*\$6,000[^]*fraud/);
  expect(pageOf({ overages, timeline }, 'cus_9')).not.toMatch(/customer-day|fraud/);
});

test.each([
  [{ type: 'boolean' }, 'radio', 'value-0=false', false],
  [{ type: 'integer', minimum: 0 }, 'number', 'value-0=0', 0],
  [{ type: 'number' }, 'number', 'value-0=1.200', 1.2],
  [{ type: 'number' }, 'number', 'value-0=-1e3', -1000],
  [{ type: 'string', format: 'date' }, 'date', 'value-0=2027-03-01', '2027-03-01'],
  [{ type: 'string', format: 'email' }, 'email', 'value-0=kim@example.com+', 'kim@example.com'],
  [{ type: 'string', format: 'uri' }, 'url', 'value-0=https://example.com', 'https://example.com'],
  [
    { type: 'string', format: 'date-time' },
    'datetime-local',
    'value-0=2027-03-01T09:30&zone-0=%2B05:45',
    '2027-03-01T09:30:00+05:45',
  ],
])('%j has a control of the type %s, and reads %s', (schema, type, form, value) => {
  const [question, sent] = [typed(schema), new URLSearchParams(form)];
  expect(fieldset(question, 0, words)).toContain(`type="${type}"`);
  expect(answersIn(sent, { questions: [question] })).toEqual([{ question_id: 'q', value }]);
  expect(faultIn(sent, question, 0, words)).toBeUndefined();
});

test.each([
  [{ type: 'number' }, ''],
  [{ type: 'number' }, '1,200'],
  [{ type: 'number' }, '0x10'],
  [{ type: 'number' }, '9007199254740993'],
  [{ type: 'number' }, '1e-999'],
  [{ type: 'integer', maximum: 5 }, '6'],
  [{ type: 'boolean', default: true }, ''],
  [{ type: 'string', format: 'date-time' }, '2027-03-01T09:30'],
  [{ type: 'string', format: 'uri' }, '"><b>'],
])('%j marks %j as wrong', (schema, text) => {
  const html = fieldset(typed(schema), 0, words, new URLSearchParams({ 'value-0': text }));
  expect([html.includes('class="fault"'), html.includes('<b>')]).toEqual([true, false]);
});
