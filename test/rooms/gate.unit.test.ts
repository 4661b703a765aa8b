import { DatabaseGate } from '../../src/activities/rooms/gate';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** Makes `count` calls that the database answers only when told to. */
function crowd(gate, method, count) {
  const answers = [];
  const results = [];
  for (let call = 0; call < count; call++) {
    gate[method](() => new Promise((resolve) => answers.push(resolve))).then(
      () => results.push('answered'),
      ({ code }) => results.push(code),
    );
  }
  return { answers, results };
}
const newGate = () => new DatabaseGate({ use: (work) => work() }, 8);

test('while the database answers nothing, eight calls wait and the rest are turned away', async () => {
  const gate = newGate();
  const first = crowd(gate, 'use', 150);
  await jest.advanceTimersByTimeAsync(1700);
  expect([first.answers.length, first.results]).toEqual([8, Array(142).fill('unavailable')]);

  const late = crowd(gate, 'use', 1);
  await jest.advanceTimersByTimeAsync(0);
  expect(late.results).toEqual(['unavailable']);

  first.answers.forEach((answer) => answer());
  await jest.advanceTimersByTimeAsync(0);
  expect(await gate.use(async () => 'back')).toBe('back');
});

test('a call that holds a workflow task never waits long', async () => {
  const { results } = crowd(newGate(), 'useBriefly', 20);
  await jest.advanceTimersByTimeAsync(1700);
  expect(results).toEqual(Array(20).fill('unavailable'));
});

test('a long queue is served in full while the database keeps answering', async () => {
  const { answers, results } = crowd(newGate(), 'useBriefly', 30);
  for (let call = 0; call < 30; call++) {
    await jest.advanceTimersByTimeAsync(1000);
    answers[call]();
  }
  await jest.advanceTimersByTimeAsync(0);
  expect(results).toEqual(Array(30).fill('answered'));
});
