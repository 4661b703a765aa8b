import fc from 'fast-check';
import { readAnswers } from '../../src/domain/clarifications/answers';
import { clarificationFlow as flow } from '../../src/domain/clarifications/flow';
import { fingerprint, readRequest } from '../../src/domain/clarifications/request';
import { pick, SIZE } from './support';

const request = (...questions) => readRequest({ session_id: 's', questions });
const pathsOf = (read) => {
  try {
    return read().issues?.map(({ path }) => path) ?? [];
  } catch (error) {
    return error.errors.map(({ path }) => path);
  }
};

test('missing ids are made by position, and flags get their defaults', () => {
  expect(
    request({ prompt: ' Why? ' }, { id: 7, prompt: 'Which?', options: ['A', { id: 'b', label: ' B ' }] }).questions,
  ).toEqual([
    { id: 'q1', title: null, prompt: 'Why?', options: [], multiple: false, allow_custom_text: true },
    {
      id: '7',
      title: null,
      prompt: 'Which?',
      options: [
        { id: 'q2_opt1', label: 'A', description: null },
        { id: 'b', label: 'B', description: null },
      ],
      multiple: false,
      allow_custom_text: true,
    },
  ]);
});

test.each([
  ['no question', [], 'questions'],
  ['eleven questions', Array(11).fill(SIZE), 'questions'],
  ['twenty-one options', [{ prompt: 'P', options: Array(21).fill('x') }], 'questions.0.options'],
  ['a blank prompt', [{ prompt: ' \n' }], 'questions.0.prompt'],
  ['a blank label', [{ prompt: 'P', options: [' '] }], 'questions.0.options.0'],
  ['an id that a later question gets by position', [{ id: 'q2', prompt: 'P' }, SIZE], 'questions.1.id'],
  [
    'a repeated option id',
    [{ prompt: 'P', options: ['a', { id: 'q1_opt1', label: 'b' }] }],
    'questions.0.options.1.id',
  ],
  ['no way to answer', [{ prompt: 'P', allow_custom_text: false }], 'questions.0'],
  ['over 32 KiB', [{ prompt: '问'.repeat(11_000) }], ''],
])('a request with %s is refused', (_name, questions, path) => {
  expect(pathsOf(() => request(...questions))).toEqual([path]);
});

const { questions } = request(
  { ...SIZE, allow_custom_text: false },
  { prompt: 'Toppings?', options: ['a', 'b'], multiple: true },
);
const small = { question_id: 'q1', selected_options: ['Small'] };
const plain = { question_id: 'q2', custom_text: 'None' };

test('answers are kept in question order, with options in declared order', () => {
  const given = [{ question_id: 'q2', selected_options: ['b', 'q2_opt1', 'a'] }, small];
  expect(readAnswers(questions, given).value).toMatchObject([
    { question_id: 'q1', selected_options: ['q1_opt1'] },
    { question_id: 'q2', selected_options: ['q2_opt1', 'q2_opt2'], selected_labels: ['a', 'b'] },
  ]);
});

test.each([
  ['skips a question', [small], 'answers'],
  ['answers one twice', [small, plain, small], 'answers.2.question_id'],
  ['names no question', [small, plain, { ...plain, question_id: 'q9' }], 'answers.2.question_id'],
  [
    'picks two where one is asked',
    [{ ...small, selected_options: ['Small', 'Large'] }, plain],
    'answers.0.selected_options',
  ],
  ['writes where it may not', [{ ...small, custom_text: 'Tiny' }, plain], 'answers.0.custom_text'],
  ['says nothing', [small, { question_id: 'q2', custom_text: ' ' }], 'answers.1'],
])('a response that %s is refused', (_name, given, path) => {
  expect(pathsOf(() => readAnswers(questions, given))).toEqual([path]);
});

test('two askings are the same but for ids, titles and white space', () => {
  const of = (question, extra) =>
    fingerprint(readRequest({ session_id: 's', questions: [{ ...SIZE, ...question }], ...extra }));
  const usual = of();
  expect(
    of(
      { id: 'size', title: 'Size', prompt: ' Which size?\n', options: [{ label: 'Small ' }, 'Large'] },
      { timeout_s: 9 },
    ),
  ).toBe(usual);
  const others = [
    of({ multiple: true }),
    of({ options: ['Large', 'Small'] }),
    of({}, { context: 'c' }),
    of({}, { require_ack: true }),
    of({}, { session_id: 't' }),
  ];
  expect(others).not.toContain(usual);
});

test('whatever arrives and when, there is one outcome, from the first command received in time', () => {
  const bodies = { answer: pick('Small'), decline: {}, cancel: {} };
  const statuses = { answer: 'answered', decline: 'declined', cancel: 'cancelled' };
  const command = fc.record({ name: fc.constantFrom(...Object.keys(bodies)), at: fc.integer({ min: 0, max: 2000 }) });
  fc.assert(
    fc.property(fc.array(command, { maxLength: 6 }), (commands) => {
      let state = flow.open(
        { session_id: 's', questions: [SIZE], timeout_s: 1, remind_after_s: [0.5] },
        { createdAt: 0 },
      );
      const won = [];
      for (const [index, { name, at }] of commands.entries()) {
        const step = flow.decide(state, { kind: 'command', name, body: bodies[name], id: String(index), at }, 5000);
        state = step.state;
        expect(step.verdicts).toHaveLength(1);
        if (!step.verdicts[0].refusal) won.push(index);
      }
      while (flow.alarm(state)) state = flow.decide(state, { kind: 'alarm' }, 5000).state;

      const first = commands.findIndex(({ at }) => at <= 1000);
      expect(won).toEqual(first < 0 ? [] : [first]);
      expect(flow.view(state).status).toBe(statuses[commands[first]?.name] ?? 'expired');
      expect(flow.finished(state)).toBe(true);
    }),
    { seed: 1 },
  );
});
