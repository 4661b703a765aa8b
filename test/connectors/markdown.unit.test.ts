import fc from 'fast-check';
import { replyText } from '../../src/connectors/slack/markdown';
import { formatted } from '../../src/connectors/telegram/markdown';
import { nextPart } from '../../src/domain/streams/frames';

const TABLE = '| Item | Price |\n|---|--:|\n| Tea | 3 |';

test.each([
  ['## Summary\nAll **paid**, _today_, ~~late~~.', '*Summary*\n\nAll *paid*, _today_, ~late~.'],
  ['[the invoice](https://shop.example/i?a=1&b=2)', '<https://shop.example/i?a=1&amp;b=2|the invoice>'],
  ['- one\n  - two\n- three\n\n7. a\n9. b', '• one\n    • two\n• three\n\n7. a\n9. b'],
  ['1.\n2. b', '1. \n2. b'],
  ['> one\n> two', '> one\n> two'],
  ['```js\na < **b**\n```', '```\na &lt; **b**\n```'],
  [TABLE, '```\nItem  Price\nTea   3\n```'],
  [TABLE.replace('Tea', '[Tea](https://a.example)'), '*Item*: <https://a.example|Tea>\n*Price*: 3'],
  [`${TABLE} 4 |`, `\`\`\`\n${TABLE} 4 |\n\`\`\``],
  [TABLE.replace('Tea', 'A<br>B'), '```\nItem   Price\nA / B  3\n```'],
  ['| [Tea](https://a.example) | 3 |\n|-|-|', '*<https://a.example|Tea>* | *3*'],
  ['[bank．example](https://evil.example)', 'bank．example (https://evil.example)'],
  ['共**三**件', '共\u200b*三*\u200b件'],
  ['[bank.example](https://evil.example)', 'bank.example (https://evil.example)'],
  ['[all](!channel) [Mia](@U1) <!here> &lt;@U1&gt;', 'all (!channel) Mia (@U1) &lt;!here&gt; &lt;@U1&gt;'],
  ['![a chart](https://a.example/c.png)', '<https://a.example/c.png|a chart>'],
])('%j reads in Slack as %j', (markdown, text) => expect(replyText(markdown)).toBe(text));

test.each([
  '2*3*4 and 2**3**4',
  '__init__.py and snake_case_name',
  'https://a.example/__x__/a%20b',
  '[Status]: FAILED',
  '#',
  `${'>'.repeat(200)} deep`,
])('%j is not taken for markup', (text) => expect(formatted(text)).toEqual({ text, entities: [] }));

test('Telegram gets ranges, and no link that names a person', () => {
  expect(formatted('# 😀 Hi\n\n> [it](https://a.example) `x`\n\n[Mia](tg://user?id=1)')).toEqual({
    text: '😀 Hi\n\nit x\n\nMia (tg://user?id=1)',
    entities: [
      { type: 'bold', offset: 0, length: 5 },
      { type: 'blockquote', offset: 7, length: 4 },
      { type: 'text_link', url: 'https://a.example', offset: 7, length: 2 },
      { type: 'code', offset: 10, length: 1 },
    ],
  });
});

const MARKS = ['**', '_', '~~', '`', '```\n', '\n', '\n\n', ' ', '- ', '1. ', '> ', '# ', '|', '\n|-|-|\n', '[', ']'];
const HOSTILE = ['](https://a.example/|x>)', '](!here)', '<!channel>', '<@U1>', '&lt;!here&gt;', '&', '<', '😀'];
const markdown = fc
  .array(fc.constantFrom(...MARKS, ...HOSTILE, 'word', 'word'), { maxLength: 60, size: 'max' })
  .map((pieces) => pieces.join(''));
const wordsIn = (text) => text.split('word').length;

test('no Markdown loses a word, mentions anybody, or has a range outside its text', () => {
  fc.assert(
    fc.property(markdown, (source) => {
      // What follows a code block's opening on its line names the language.
      const written = source.replace(/(```|~~~)[^\n]*/g, '$1');
      const { text, entities } = formatted(written);
      expect(Math.min(wordsIn(text), wordsIn(replyText(written)))).toBeGreaterThanOrEqual(wordsIn(written));
      expect(replyText(source)).not.toMatch(/<(?!https:\/\/a\.example\/[^<>|]*\|[^<>]+>)/);
      for (const { offset, length } of entities) expect(length > 0 && offset + length <= text.length).toBe(true);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test.each(['&', '<b> ', '- a\n', '> a\n', '| a & b | c |\n', '**a&b** ', '汉'])(
  'a long answer of %j comes whole, in parts that both platforms take',
  (unit) => {
    const reply = {
      text: `| ${'&'.repeat(300)} | x |\n|-|-|\n${unit.repeat(4000 / unit.length)}`,
      sent: 0,
      reopen: '',
    };
    while (reply.sent < reply.text.length) {
      const { text, length, reopen } = nextPart({ channel: { frameBytes: 4000, escapes: true } }, reply);
      expect(Buffer.byteLength(replyText(text))).toBeLessThanOrEqual(4000);
      expect(formatted(text).text.length).toBeLessThanOrEqual(4096);
      expect(length).toBeGreaterThan(0);
      expect(text).toContain(reply.text.slice(reply.sent, reply.sent + length).trim());
      Object.assign(reply, { sent: reply.sent + length, reopen });
    }
  },
);

test('a table of links that grows as it is converted still fits an edit in Slack', () => {
  const row = '| a | [b](https://a.example) |\n';
  const sizes = Array.from({ length: 100 }, (_, rows) => {
    const text = replyText(`| Invoice number | Where |\n|-|-|\n${row.repeat(rows)}`);
    return Buffer.byteLength(text.replaceAll('>', '&gt;'));
  });
  expect(Math.max(...sizes)).toBeLessThanOrEqual(4000);
});
