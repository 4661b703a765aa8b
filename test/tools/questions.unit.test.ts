import fc from 'fast-check';
import { readRequest } from '../../src/domain/clarifications/request';
import { ParleyError } from '../../src/domain/shared/errors';
import { readAskArguments } from '../../src/tools/questions';

const read = (args) => readRequest({ session_id: 's', ...readAskArguments(args) });
const prompt = 'Which size?';
const options = ['Small', 'Large'];
const CLEAN = { questions: [{ prompt, options }] };

test.each([
  [
    'options with values',
    { questions: [{ prompt, options: options.map((label) => ({ label, value: label.toLowerCase() })) }] },
  ],
  ['a question at the top', { question: prompt, options }],
  ['a prompt at the top', { prompt, choices: options }],
  ['one question, not in a list', { questions: { question: prompt, options } }],
  ['options beside the question', { questions: [prompt], options }],
  ['options beside a nested question', { question: { text: prompt }, options }],
  ['a nested question', { question: { text: prompt, choices: options } }],
  ['a list of wrapped questions', { questions: [{ question: { prompt, options } }] }],
  ['a bare list', [{ question: prompt, options }]],
  ['a wrapper', { input: { arguments: CLEAN } }],
  ['a wrapper with the name of the tool', { name: 'ask_user', arguments: JSON.stringify(CLEAN) }],
  ['questions inside questions', { questions: CLEAN }],
  ['a map of questions', { questions: { size: { prompt, options } } }],
  ['a map from a question to its options', { questions: { [prompt]: options } }],
  ['JSON text', JSON.stringify(CLEAN)],
  ['JSON text, twice', JSON.stringify(JSON.stringify(CLEAN))],
  ['JSON text in a code block', { questions: '```json\n' + JSON.stringify(CLEAN.questions) + '\n```' }],
  ['options as JSON text', { question: prompt, options: JSON.stringify(options) }],
  ['each question as JSON text', { questions: [JSON.stringify({ prompt, options })] }],
  ['options in one line', { question: prompt, options: 'Small, Large' }],
  ['options in brackets', { question: prompt, options: '[Small, Large]' }],
  ['options as a map', { question: prompt, options: { s: 'Small', l: 'Large' } }],
  [
    'options as pairs',
    {
      question: prompt,
      options: [
        ['s', 'Small'],
        ['l', 'Large'],
      ],
    },
  ],
  ['options with other keys', { question: prompt, options: [{ text: 'Small' }, { value: 'Large' }] }],
  ['keys in another language', { 问题: prompt, 选项: options }],
  ['options under a longer key', { question: prompt, possible_answers: 'Small, Large', has_options: 'yes' }],
  ['options under any key', { question: prompt, sizes: options, tags: ['a', 'b'], to: ['user:a', 'user:b'] }],
  ['numbered options', { question: prompt, option_1: 'Small', option_2: 'Large' }],
  ['a list of questions under any key', { title: 'A form', fields: [{ pregunta: prompt, opciones: options }] }],
  ...['display', 'display_name', 'displayText', 'caption', 'etiqueta'].map((key) => [
    `labels under ${key}`,
    {
      question: prompt,
      options: options.map((label) => ({ value: label[0].toLowerCase(), icon: 'box', [key]: label })),
    },
  ]),
  ['values beside other fields', { question: prompt, options: options.map((value) => ({ value, colour: 'Red' })) }],
  ['keys in another case', { Questions: [{ Question_Text: prompt, OPTIONS: options }] }],
  ['a title alone', { questions: [{ title: prompt, options }] }],
  ['unknown keys', { ...CLEAN, session_id: 'other', timeout_s: 1, metadata: { a: 1 }, to: ['user:x'] }],
  [
    'nulls and blanks',
    {
      questions: [null, { id: '', title: null, prompt, options: [...options, '', null], multiple: null }],
      context: null,
    },
  ],
  ['flags as text', { question: prompt, options, multiple: 'false', allow_custom_text: 'True' }],
  ['ids that clash', { question: prompt, options: options.map((label) => ({ id: 'x', label })) }],
])('%s reads as the clean question does', (_shape, args) => {
  expect(read(args)).toEqual(read(CLEAN));
});

test.each([
  prompt,
  { questions: prompt },
  { message: prompt, options: null },
  { size: prompt },
  { questions: [{ prompt, options: [], allow_custom_text: false }] },
])('%j is a question for free text', (args) => {
  expect(read(args)).toEqual(read({ questions: [{ prompt }] }));
});

const outline = (args) =>
  read(args).questions.map((each) => [each.prompt, ...each.options.map(({ label }) => label)].join(' | '));

test.each([
  [{ 问题: '要哪个尺码？', 选项: ['大', '小'] }, ['要哪个尺码？ | 大 | 小']],
  [{ 问题: '请选择尺码', 选项: ['大号', '小号'] }, ['请选择尺码 | 大号 | 小号']],
  [{ 问题: ['几号？', '哪天？'] }, ['几号？', '哪天？']],
  [{ user_question: 'Tell me your size.' }, ['Tell me your size.']],
  [{ clarification: 'Give your order', thought: 'I had better ask them for it' }, ['Give your order']],
  [{ title: 'Size', description: 'Pick your size', options }, ['Pick your size | Small | Large']],
  [{ title: 'Your size', description: 'Tell me your size' }, ['Tell me your size']],
  [{ question: 'A?', question2: 'Say B', options2: options }, ['A?', 'Say B | Small | Large']],
  [{ message: 'Two things.', q1: 'A?', q2: 'B?', choices: 'Y, N' }, ['A? | Y | N', 'B? | Y | N']],
  [{ question: 'A?', follow_up: 'B?', message: 'May I ask?' }, ['A?', 'B?']],
  [
    { questions: ['A?', { question: 'B?', choices: options }], options: ['Y', 'N'] },
    ['A? | Y | N', 'B? | Small | Large'],
  ],
  [{ questions: ['A?', 'B?'], options: [['Y', 'N'], options] }, ['A? | Y | N', 'B? | Small | Large']],
  [{ questions: ['Say A', 'Say B'] }, ['Say A', 'Say B']],
  [{ question: 'A?', options: "['Small', 'Large']" }, ['A? | Small | Large']],
  [{ question: 'A?', options: [20, 30].map((amount) => ({ order_id: 'A-1', amount })) }, ['A? | A-1, 20 | A-1, 30']],
  [{ question: 'A?', options: ['S', 'M'].map((size) => ({ name: 'Shirt', size })) }, ['A? | Shirt, S | Shirt, M']],
  [{ question: 'A?', type: 'yes_no' }, ['A? | Yes | No']],
  [{ question: 'Which address?', fields: ['street', 'city'] }, ['Street', 'City']],
  [{ question: 'A?', sizes: options, colours: ['Red', 'Blue'] }, ['A?']],
])('%j asks %j', (args, questions) => expect(outline(args)).toEqual(questions));

test('ids, titles, descriptions, flags and the context are kept', () => {
  const asked = { id: 7, header: 'Size', question: prompt, multiSelect: 1, allowOther: 'no' };
  expect(
    read({ ...asked, reason: 'To ship it', options: [{ id: 's', name: 'Small', hint: 'Fits one' }, 42] }),
  ).toMatchObject({
    context: 'To ship it',
    questions: [
      {
        id: '7',
        title: 'Size',
        prompt,
        multiple: true,
        allow_custom_text: false,
        options: [{ id: 's', label: 'Small', description: 'Fits one' }, { label: '42' }],
      },
    ],
  });
});

test.each([
  [{ mode: 'multiple' }, { multiple: true }],
  [{ mode: 'ｍultiple.' }, { multiple: true }],
  [{ selection_mode: 'Multi-Select' }, { multiple: true }],
  [{ question_type: 'checkbox' }, { multiple: true }],
  [{ allow_multiple_selections: 'true' }, { multiple: true }],
  [{ single_select: false }, { multiple: true }],
  [{ settings: { multi: true } }, { multiple: true }],
  [{ 多选: true }, { multiple: true }],
  [{ min_selections: 1, max_selections: 2 }, { multiple: true }],
  [{ max_choices: 1 }, { multiple: false }],
  [{ mode: 'single', multiline: true }, { multiple: false }],
  [{ type: 'multiple_choice', multiple: 'None' }, { multiple: false }],
  [{ allow_custom_input: false }, { allow_custom_text: false }],
  [{ options_only: true }, { allow_custom_text: false }],
])('%j is read as %j, in a question or beside it', (keys, meant) => {
  for (const args of [
    { question: prompt, options, ...keys },
    { ...CLEAN, ...keys },
    { [prompt]: options, ...keys },
  ])
    expect(read(args).questions).toMatchObject([meant]);
});

test.each([
  { mode: 'pairs' },
  { type: 'ranking' },
  { secret: true },
  { multiple: 'maybe' },
  { min_selections: 2 },
  { max_selections: 2 },
])('%j cannot be honoured, and is refused by name', (keys) =>
  expect(() => read({ question: prompt, options: ['S', 'M', 'L'], ...keys })).toThrow(Object.keys(keys)[0]),
);

test.each([
  [{ examples: '["A-1", "B-2"]', reason: 'For the claim' }, 'For the claim\nexamples: A-1, B-2'],
  [{ parts: ['street', 'city'] }, 'parts: street, city'],
  [{ min: 1, max: 5 }, 'min: 1\nmax: 5'],
])('%j is no choice, and the person is told of it', (keys, context) => {
  for (const args of [
    { question: 'Tell us more?', ...keys },
    { questions: ['Tell us more?'], ...keys },
  ])
    expect(read(args)).toMatchObject({ context, questions: [{ options: [] }] });
});

const DATE = { type: 'string', format: 'date' };
const STARS = { type: 'integer', minimum: 1, maximum: 5 };

test.each([
  [{ schema: DATE }, DATE],
  [{ schema: JSON.stringify(DATE) }, DATE],
  [{ schema: 'date' }, DATE],
  [{ type: 'date' }, DATE],
  [{ type: 'string', format: 'date', options: [], allow_custom_text: true }, DATE],
  [{ schema: { ...DATE, minLength: null, minimum: 0, default: '' }, options: null, multiple: false }, DATE],
  [{ schema: STARS }, STARS],
  [{ input_type: 'int', min: '1', max: 5 }, STARS],
  [{ schema: { type: 'boolean' } }, { type: 'boolean' }],
  [{ schema: { type: 'string', maxLength: 9 } }, { type: 'string', maxLength: 9 }],
  [{ type: 'text' }, undefined],
  [{ schema: null }, undefined],
])('%j asks for %j, in a question or beside it', (keys, schema) => {
  for (const args of [
    { question: prompt, ...keys },
    { questions: [{ prompt, ...keys }] },
    { questions: [prompt], ...keys },
  ])
    expect(read(args)).toEqual(read({ questions: [{ prompt, schema }] }));
  expect(read({ question: prompt, ...keys }).questions[0].schema).toEqual(schema);
});

test('a schema that lists its values is a choice, and one that cannot be enforced is refused', () => {
  expect(outline({ question: prompt, schema: { type: 'string', enum: options } })).toEqual(outline(CLEAN));
  expect(() => read({ question: prompt, schema: { type: 'string', pattern: '^A' } })).toThrow('schema.pattern');
});

const PROPERTIES = { check_in: DATE, stars: STARS, pets: { type: 'boolean' }, size: { type: 'string', enum: options } };
test.each([
  { fields: Object.entries(PROPERTIES).map(([name, field]) => ({ name, ...field })) },
  { fields: { ...PROPERTIES, check_in: 'date', size: options } },
  { requestedSchema: { type: 'object', properties: PROPERTIES } },
])('the form %j is several questions', (form) => {
  expect(read({ message: 'About your stay', ...form })).toMatchObject({
    context: 'About your stay',
    questions: [
      { id: 'check_in', prompt: 'Check in', schema: DATE },
      { id: 'stars', schema: STARS },
      { id: 'pets', schema: { type: 'boolean' } },
      { id: 'size', options: options.map((label) => ({ label })) },
    ],
  });
});

test.each([
  { question: 'Your receipt?', type: 'file' },
  { questions: ['Your receipt?'], input_type: 'image_upload' },
  { question: 'Your receipt?', accept: ['pdf'] },
  { question: 'Your receipt?', file_types: '["pdf", "png"]' },
  { question: 'Your receipt?', schema: { type: 'string', format: 'binary' } },
  { question: 'Your claim', fields: [{ name: 'amount' }, { name: 'receipt', type: 'file' }] },
  { question: 'Please upload a photo of the damage.' },
])('%j asks for a file, and is told what to do instead', (args) => {
  expect(() => read(args)).toThrow(/asks for a file.*link/);
});

test.each(['Did you upload the file?', 'Which file is it?', 'Please upload the photo somewhere, and give its link.'])(
  '%j asks for no file',
  (question) => expect(outline({ question })).toEqual([question]),
);

test('a map from words to prices keeps both', () => {
  const [{ options }] = read({ question: prompt, options: { small: '$5', large: '$7' } }).questions;
  expect(options.map(({ label, description }) => `${description} ${label}`)).toEqual(['small $5', 'large $7']);
});

test.each(['null', 'None'])('the options %j are no options', (none) => {
  expect(read({ question: prompt, options: none })).toEqual(read({ question: prompt }));
});

test('several questions stay apart, and text that only resembles a list stays whole', () => {
  const { questions } = read({
    questions: ['[Urgent] Which size?', { question: 'How much?', options: '1,000, 2,000' }],
  });
  expect(questions.map((each) => [each.prompt, each.options.map(({ label }) => label)])).toEqual([
    ['[Urgent] Which size?', []],
    ['How much?', ['1,000', '2,000']],
  ]);
});

test.each([
  [{}, 'questions.0.prompt is required'],
  [{ questions: [{ header: 'Colour' }] }, 'questions.0.prompt is required'],
  [{ questions: [prompt, { options }] }, 'questions.1.prompt is required'],
  [{ questions: '[{' }, 'not valid JSON'],
  [{ question: prompt, options: '["Small", "La' }, 'questions.0.options must be a list'],
  [{ questions: Array(11).fill(prompt) }, 'questions must be a list of 1 to 10'],
  [{ question: 'Which order?', options: '[9007199254740993]' }, 'options.0 has too many digits'],
  [{ question: 'Which order?', options: [2 ** 53] }, 'arguments.options.0 has too many digits'],
])('%j is refused, with its cause', (args, cause) => {
  expect(() => read(args)).toThrow(cause);
});

test('whatever a model sends is read or refused, the same as JSON text, and reading it again changes nothing', () => {
  const key = fc.constantFrom(
    'questions',
    'question',
    'prompt',
    'options',
    'label',
    'value',
    'id',
    'title',
    'context',
    'question2',
    '选项',
    'x',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(prompt, 'Small', 'a, b', '', 3, true, null),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 4 }),
    ),
  }));
  const attempt = (args) => {
    try {
      return read(args);
    } catch (error) {
      expect(error).toBeInstanceOf(ParleyError);
      return undefined;
    }
  };
  let understood = 0;
  const property = fc.property(fc.dictionary(key, value, { maxKeys: 4 }), (args) => {
    const request = attempt(args);
    expect(attempt(JSON.stringify(args))).toEqual(request);
    if (!request) return;
    understood++;
    expect(read(readAskArguments(args))).toEqual(request);
  });
  fc.assert(property, { seed: 6, numRuns: 1000 });
  expect(understood).toBeGreaterThan(100);
});
