import fc from 'fast-check';
import { withoutReasoning, withoutReasoningSoFar } from '../../src/domain/subagents/reasoning';

test.each([
  ['<think>Maybe bo.</think>Hello', 'Hello'],
  ['\n<THINKING>\nHm\n</Thinking>\n\nHello', 'Hello'],
  ['<think>a</think>One <think>b</think>two', 'One two'],
  ['<think>Use ` and <think> here</think>Run `ls`', 'Run `ls`'],
  ['The template opened this.\n</think>\n\nHello', 'Hello'],
  ['<think>It never stopped', ''],
  ['[THINK]Hm[/THINK]Hello', 'Hello'],
  ['◁think▷Hm◁/think▷Hello', 'Hello'],
  ['<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Hello', 'Hello'],
  ['Maybe bo. No, cy. </think> hello', 'hello'],
  ['Maybe bo, or cy </think> Hello', 'Hello'],
  ['Okay. <think> maybe bo. </think> Hello', 'Okay.  Hello'],
  ['<think>a<think>b</think>c</think>Hello', 'Hello'],
  ['a</think>b</think>\nHello', 'Hello'],
  ['<think>a</think>Hello</think>\n', 'Hello'],
  ['<|channel>thought\nHm<channel|>Hello', 'Hello'],
  ['<|START_THINKING|>Hm<|END_THINKING|>Hello', 'Hello'],
  ['<|START_THINKING|>Hm<|END_THINKING|><|START_RESPONSE|>Hello<|END_RESPONSE|>', 'Hello'],
  ['<|begin_of_thought|>Hm<|end_of_thought|>\n<|begin_of_solution|>\nHello\n<|end_of_solution|>', 'Hello'],
  ['Ask @bo? No. A ```sql block.\n</think>\n\n```sql\nselect 1\n```', '```sql\nselect 1\n```'],
  ['One ` is stray.\n</think>\nRun `ls`', 'Run `ls`'],
  ['我想一想</think>你好', '你好'],
  ['Let me see. <think>It never stopped', 'Let me see.'],
  ['<scratchpad>Hm</scratchpad>Hello', 'Hello'],
  ['\n<analysis>Hm</analysis>\nHello', 'Hello'],
])('%j says %j', (reply, said) => {
  expect(withoutReasoning(reply)).toBe(said);
});

test.each([
  '  Plain, with its spaces\n',
  'Write `<think>` and `</think>`.',
  '```xml\n<think>kept</think>\n```',
  'It reasons between <think> and </think>, then answers.',
  'Wrap it in <think> and </think>',
  '<analysis>Sales fell.</analysis>',
  '<analysis>Sales fell.</analysis>\n<advice>Cut prices.</advice>',
  '<report><analysis>Sales fell.</analysis> Cut prices.</report>',
  'Qwen wraps it in <think>...</think> tags. Strip them.',
  'Use "<think>" and "</think>" to hide it. Then deploy.',
  'Tags (<think>, <reasoning>) are stripped. Done.',
  '模型会输出<think>标签，请先去掉。',
  '[Think](https://x.example) is our blog.',
  '<thinker>Rodin</thinker>',
])('%j is left as it is', (reply) => {
  expect(withoutReasoning(reply)).toBe(reply);
});

test('no start of a reply shows its reasoning, or a piece of a tag', () => {
  const words = (...units) => fc.string({ unit: fc.constantFrom(...units) });
  const holds = fc.property(words('S', ' ', '\n', '`', '<'), words('a', ' ', '\n'), (secret, said) => {
    const reply = `<think>${secret}</think>${said}`;
    expect(withoutReasoningSoFar(`a <think> a${secret}`)).toBe('a');
    for (let end = 0; end <= reply.length; end++)
      expect(withoutReasoningSoFar(reply.slice(0, end))).toMatch(/^[a\s]*$/);
    expect(withoutReasoning(reply)).toBe(said.trim());
  });
  fc.assert(holds, { seed: 1 });
});

test.each(['<think>', '</think>', '`a``', '<think>a</think>', '<analysis>', '</think> '])(
  'half a million characters of %j are read',
  (unit) => {
    expect(withoutReasoning(`${unit.repeat(500_000 / unit.length)}\n<think>x</think>end`)).toMatch(/end$/);
  },
);
