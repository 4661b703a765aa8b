import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { firstPart } from '../../src/domain/streams/split';

const markdown = new MarkdownIt();

function split(text, maxBytes) {
  const parts = [];
  for (let reopen = ''; text !== '';) {
    const part = firstPart(text, maxBytes, reopen);
    expect(part.length).toBeGreaterThan(0);
    expect(Buffer.byteLength(part.text)).toBeLessThanOrEqual(maxBytes);
    parts.push(part.text);
    [text, reopen] = [text.slice(part.length), part.reopen];
  }
  return parts;
}

/** Each word that a reader sees, with the styles that it is shown in. A table's head may be repeated, so it is left out. */
function styledWords(text) {
  const open = [];
  const words = (content, ...more) =>
    content.split(/\s+/).flatMap((word) => (word ? [[...open, ...more, word].join(' ')] : []));
  const read = ({ type, tag, nesting, content, children, info }) => {
    if (['strong', 'em', 's', 'a', 'td', 'th', 'blockquote', 'h2'].includes(tag)) {
      if (nesting > 0) open.push(tag);
      else open.pop();
    }
    if (children) return children.flatMap(read);
    if (open.includes('th')) return [];
    return type === 'text' ? words(content) : ['fence', 'code_inline'].includes(type) ? words(content, type, info) : [];
  };
  return markdown.parse(text, {}).flatMap(read);
}

test.each([
  ['a line of its own', `${'x'.repeat(20_469)}\n`, 'Total: 1250.00 EUR'],
  ['a paragraph of its own', `${'word\n'.repeat(4093)}word\n\n`.slice(1), 'Total: 1250.00 EUR'],
  ['the same line', 'word '.repeat(4094), '1250.00 EUR'],
  ['Chinese with no spaces', '字'.repeat(6823), '1250.00 EUR'],
])('an amount just past the limit, on %s, stays whole', (_title, filler, last) => {
  const text = `${filler}Total: 1250.00 EUR`;
  const parts = split(text, 20_480);
  expect([parts.length, parts.at(-1), parts.join('')]).toEqual([2, last, text]);
});

test.each([
  [
    'Chinese, after a full stop',
    '第一句话在这里。第二句话比较长一些。',
    40,
    ['第一句话在这里。', '第二句话比较长一些。'],
  ],
  ['an amount in Chinese', '退款的金额总计为1250.00元', 28, ['退款的金额总计为', '1250.00元']],
  ['a link', 'See [the order](http://a.test/1) now', 30, ['See ', '[the order](http://a.test/1) ', 'now']],
  ['emphasis that fits the next part', 'Pay **no more than 5** today', 20, ['Pay ', '**no more than 5** ', 'today']],
  ['emphasis that fits no part', '**one two three four**', 17, ['**one two three**', '**four**']],
  ['a code block', '```js\nlet a;\nlet b;\nlet c;\n```\n', 24, ['```js\nlet a;\nlet b;\n```', '```js\nlet c;\n```\n']],
  ['a table', '|a|b|\n|-|-|\n|1|2|\n|3|4|\n|5|6|', 24, ['|a|b|\n|-|-|\n|1|2|\n|3|4|\n', '|a|b|\n|-|-|\n|5|6|']],
  ['a quotation', '> one two three four', 16, ['> one two three ', '> four']],
  ['a minus that would become a list', 'it makes 12 - 4 in all', 12, ['it makes ', '12 - 4 in ', 'all']],
  ['a family and two flags', '👨‍👩‍👧🇫🇷🇩🇪🇯🇵', 22, ['👨‍👩‍👧', '🇫🇷🇩🇪', '🇯🇵']],
  ['white space past the limit', `${'a'.repeat(16)}\n\n\n`, 16, ['a'.repeat(16)]],
])('%s is cut where it does no harm', (_title, text, maxBytes, parts) => {
  expect(split(text, maxBytes)).toEqual(parts);
});

test('read one by one by a CommonMark parser, the parts show the same words in the same styles', () => {
  const word = fc.stringMatching(/^[a-z]{1,9}$/);
  const phrase = (maxLength) =>
    fc.array(word, { minLength: 1, maxLength, size: 'max' }).map((words) => words.join(' '));
  const marked = fc
    .tuple(fc.constantFrom('**', '*', '`', '~~', '_'), phrase(30))
    .map(([mark, text]) => mark + text + mark);
  const link = phrase(3).map((text) => `[${text}](http://a.test/b)`);
  const line = fc.array(fc.oneof(phrase(12), marked, link), { minLength: 1, maxLength: 5 }).map((all) => all.join(' '));
  const lines = (each) => fc.array(each, { minLength: 1, maxLength: 8 }).map((all) => all.join('\n'));
  const block = fc.oneof(
    lines(line),
    line.map((text) => `> ${text}`),
    phrase(4).map((text) => `## ${text}`),
    lines(line.map((text) => `- ${text}`)),
    lines(phrase(25)).map((code) => `\`\`\`js\n${code}\n\`\`\``),
    lines(fc.tuple(word, word).map(([a, b]) => `| ${a} | ${b} |`)).map((rows) => `| x | y |\n|---|---|\n${rows}`),
  );
  fc.assert(
    fc.property(
      fc.array(block, { minLength: 1, maxLength: 6 }),
      fc.integer({ min: 64, max: 300 }),
      (blocks, maxBytes) => {
        const text = blocks.join('\n\n');
        expect(split(text, maxBytes).flatMap(styledWords)).toEqual(styledWords(text));
      },
    ),
    { seed: 1, numRuns: 200 },
  );
});

test('any text is used up in parts that fit, and loses nothing but white space', () => {
  const unit = fc.oneof(
    fc.constantFrom('```', '\n', ' ', '**', '`', '|', '-', '> ', '[', '](', '\u200d', '\r\n'),
    fc.string({ unit: 'binary', maxLength: 4 }),
  );
  fc.assert(
    fc.property(fc.string({ unit, size: 'medium' }), fc.integer({ min: 16, max: 80 }), (text, maxBytes) => {
      const parts = split(text, maxBytes);
      expect(parts.every((part) => part.isWellFormed())).toBe(true);
      const sent = parts.join('');
      let at = 0;
      for (const character of text.replace(/\s/g, ''))
        expect((at = sent.indexOf(character, at) + character.length)).toBeGreaterThanOrEqual(character.length);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test("a code block on a list marker's line is closed and reopened, and the prose after it stays prose", () => {
  const parts = split(`1. \`\`\`sh\n${'   echo one\n'.repeat(20)}   \`\`\`\n\n${'Then rest. '.repeat(20)}`, 120);
  const tokens = parts.flatMap((part) => markdown.parse(part, {}));
  const textOf = (wanted) => tokens.flatMap(({ type, content }) => (type === wanted ? content : [])).join(' ');
  expect(textOf('fence').match(/\S+/g)).toEqual(Array(20).fill(['echo', 'one']).flat());
  expect(textOf('inline').match(/\S+/g)).toEqual(Array(20).fill(['Then', 'rest.']).flat());
});
