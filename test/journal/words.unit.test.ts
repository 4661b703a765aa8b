import fc from 'fast-check';
import { hashed, OVERSIZED, searchable, storedText, termsOf, wordsOf } from '../../src/domain/journal/words';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 28, numRuns: 2000 });
const finds = (q, text, pattern = 'loose') =>
  wordsOf(q).every((word) => storedText([text]).includes(word[pattern].needle));

test.each([
  ['istanbul', 'İstanbul'],
  ['DIYARBAKIR', 'Diyarbakır'],
  ['STRASSE', 'Straße'],
  ['οδοσ', 'ΟΔΟΣ'],
  ["o'brien", 'O’Brien'],
  ['#B-3077', 'order B-3077'],
  ['480 "refund",', 'Refund $480.00?'],
  ['$480', '480'],
  ['e-9001', 'E-9001 (Desk lamp)'],
  ['9f3a', 'act_77c09f3a1b'],
  ['schrank', 'Kühlschrank'],
  ['取件', '您希望什么时候上门取件？'],
  ['件', '您希望什么时候上门取件？'],
  ['42', '订单42已退款'],
  ['คืนเงิน', 'ขอคืนเงินค่ะ'],
  ['ｶｰﾄﾞ', 'クレジットカードで'],
  ['❤', 'thanks❤️'],
  ['%', '100%'],
])('%s finds %s', (q, text) => expect(finds(q, text)).toBe(true));

test.each([
  ['480', '14803'],
  ['100%', '1000'],
  ['a_b', 'axb'],
  ['lamp chair', 'Desk lamp'],
  ['取门', '上门取件'],
  ['%', 'anything'],
])('%s does not find %s', (q, text) => expect(finds(q, text)).toBe(false));

test('an id is whole only where it is not part of a longer one', () => {
  const texts = ['cus_77', 'for cus_77.', 'cus_770', 'focus_77'];
  expect(texts.map((text) => finds('cus_77', text, 'whole'))).toEqual([true, true, false, false]);
});

const character = fc.constantFrom(...'aaabB77 _-%.\'"\\:*\t\0ßİé\u0301订单ーก😀𠮷');
const anyText = fc.oneof(fc.string({ unit: character, maxLength: 40, size: 'max' }), fc.string({ unit: 'binary' }));
/** A text, and a query that is a part of it. */
const pairs = fc
  .tuple(anyText, fc.nat(30), fc.nat(20))
  .map(([text, from, length]) => [text, [...text].slice(from, from + length).join('')]);

test('a word matches where a plain scan finds it, unless it is short and inside another', () =>
  holds(fc.oneof(pairs, fc.tuple(anyText, anyText)), ([text, q]) => {
    const [plain, stored] = [searchable(text), storedText([text])];
    for (const { text: word, loose, whole } of wordsOf(q)) {
      const isFound = stored.includes(loose.needle);
      if ([...word].length >= 4 || /^[订单ーก😀𠮷_%]/u.test(word)) expect(isFound).toBe(plain.includes(word));
      else if (` ${plain}`.includes(` ${word}`)) expect(isFound).toBe(true);
      else if (!plain.includes(word)) expect(isFound).toBe(false);
      if (stored.includes(whole.needle)) expect(isFound).toBe(true);
    }
  }));

test('the index gives every text that a scan would, and has only letters and digits', () =>
  holds(pairs, ([text, q]) => {
    const stored = storedText([text]);
    const indexed = termsOf(stored).map((term) => hashed('action', term));
    expect(indexed.join('')).toMatch(/^[a-z0-9]*$/);
    const patterns = wordsOf(q).flatMap(({ loose, whole }) => [loose, whole]);
    for (const { text, isPrefix } of patterns.flatMap(({ needle, terms }) => (stored.includes(needle) ? terms : []))) {
      const wanted = hashed('action', text);
      expect(indexed.some((term) => (isPrefix ? term.startsWith(wanted) : term === wanted))).toBe(true);
    }
  }));

test('a huge text is left for every search to read', () => {
  const huge = Array.from({ length: 100_000 }, (_, n) => n).join('');
  expect(termsOf(storedText([huge]))).toEqual([OVERSIZED]);
  expect(finds('4999950000', huge)).toBe(true);
});
