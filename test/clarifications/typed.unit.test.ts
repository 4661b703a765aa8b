import fc from 'fast-check';
import { readAnswers } from '../../src/domain/clarifications/answers';
import { readRequest } from '../../src/domain/clarifications/request';
import { readTypedAnswer } from '../../src/domain/clarifications/typed';

const questionWith = (options, extra) =>
  readRequest({ session_id: 's', questions: [{ prompt: 'Which?', options, ...extra }] }).questions[0];

/** The labels picked, the free text, or undefined. */
function read(options, text, extra = {}) {
  const question = questionWith(options, extra);
  const answer = readTypedAnswer(question, text);
  const labels = answer?.selected_options?.map((id) => question.options.find((option) => option.id === id).label);
  return labels ?? answer?.custom_text;
}

const SIZES = ['Small', 'Large', 'Salt and pepper'];
const STRICT = { allow_custom_text: false };

test.each([
  [SIZES, ' LARGE! ', {}, ['Large']],
  [SIZES, '"small"', {}, ['Small']],
  [SIZES, '２', {}, ['Large']],
  [SIZES, 'Option 2.', {}, ['Large']],
  [SIZES, '第2个', {}, ['Large']],
  [SIZES, 'salt and pepper', { multiple: true }, ['Salt and pepper']],
  [SIZES, '1, large and 3', { multiple: true }, SIZES],
  [SIZES, '1 2', { multiple: true }, ['Small', 'Large']],
  [SIZES, 'not large', {}, 'not large'],
  [SIZES, 'large?', STRICT, undefined],
  [SIZES, '4', STRICT, undefined],
  [SIZES, '0', STRICT, undefined],
  [SIZES, '1, 2', STRICT, undefined],
  [SIZES, '  ', {}, undefined],
  [['2', '4', '6'], '2', {}, ['2']],
  [['2', '4', '6'], '3', STRICT, undefined],
  [['2 nights', '4 nights'], '2', STRICT, undefined],
  [['2 nights', '4 nights'], '1', STRICT, ['2 nights']],
  [['Refund 2 items', 'Refund 1 item'], '1', STRICT, undefined],
  [['Refund 1 item', 'Refund 2 items'], '2', STRICT, ['Refund 2 items']],
  [['us', 'US'], 'US', STRICT, ['US']],
  [['us', 'US'], 'Us', STRICT, undefined],
  [[], '2', {}, '2'],
])('among %j, the text %j with %j reads as %j', (options, text, extra, expected) => {
  expect(read(options, text, extra)).toEqual(expected);
});

test('whatever is read as an answer is one that the question takes', () => {
  const word = fc.constantFrom('a', 'A', 'b', '1', '2', '3', ',', ' ', ' and ', '!', '#', '好');
  const text = fc.array(word, { maxLength: 5 }).map((words) => words.join(''));
  const labels = fc.array(
    text.filter((label) => label.trim() !== ''),
    { minLength: 1, maxLength: 4 },
  );
  let answered = 0;
  fc.assert(
    fc.property(labels, text, fc.boolean(), fc.boolean(), (options, typed, multiple, allow_custom_text) => {
      const question = questionWith(options, { multiple, allow_custom_text });
      const answer = readTypedAnswer(question, typed);
      if (answer?.selected_options) answered++;
      if (answer) expect(readAnswers([question], [answer]).ok).toBe(true);
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(answered).toBeGreaterThan(50);
});
