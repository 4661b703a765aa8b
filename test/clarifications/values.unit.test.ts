import fc from 'fast-check';
import { readAnswers } from '../../src/domain/clarifications/answers';
import { readRequest } from '../../src/domain/clarifications/request';
import { misreadingOf } from '../../src/domain/clarifications/typed';
import { valueFault } from '../../src/domain/clarifications/values';
import { readValue } from '../../src/domain/clarifications/written';
import { readNumber } from '../../src/sdk/react/cards/schema-fields';
import { LABELS } from '../../src/sdk/react/labels';

const [DATE, TIME, EMAIL, URI] = ['date', 'date-time', 'email', 'uri'].map((format) => ({ type: 'string', format }));
const NUMBER = { type: 'number' };
const STARS = { type: 'integer', minimum: 1, maximum: 5 };
const FLAG = { type: 'boolean' };
const check = (property) => fc.assert(property, { seed: 27, numRuns: 300 });
const ask = (schema, more) =>
  readRequest({ session_id: 's', questions: [{ prompt: 'P?', schema, ...more }] }).questions;

test.each([
  [DATE, ['2028-02-29'], ['2027-02-29', '2027-3-1', '1 March 2027', '2027-03-01T00:00:00Z', 20270301, '']],
  [TIME, ['2027-03-01T09:30:00Z', '2027-03-01T09:30:00.5-03:30'], ['2027-03-01T09:30:00', '2027-03-01T24:00:00Z']],
  [EMAIL, ['a.b+c@example.co.uk', 'jörg@müller.de'], ['kim', 'kim@example', 'a b@example.com', 'a..b@example.com']],
  [URI, ['https://example.com/a?b=c', 'urn:isbn:1'], ['example.com', 'https://', 'https://a b', 'javascript:alert(1)']],
  [{ type: 'string', minLength: 2, maxLength: 3 }, ['ab', '👍👍👍'], ['a', 'abcd', '   ', 12]],
  [NUMBER, [0, -12.5], ['12', true]],
  [STARS, [1, 5], [0, 6, 1.5]],
  [FLAG, [false, true], ['false', 0]],
])('%j takes %j, and none of %j', (schema, right, wrong) => {
  const answer = (value) => readAnswers(ask(schema), [{ question_id: 'q1', value }]);
  for (const value of right) expect(answer(value)).toMatchObject({ ok: true, value: [{ value }] });
  for (const value of [...wrong, undefined]) expect(answer(value).issues).toMatchObject([{ path: 'answers.0.value' }]);
});

test.each([
  [{ type: 'file' }, {}, 'schema.type must be one of'],
  [{ type: 'number', format: 'date' }, {}, 'schema.format is not a known field'],
  [{ type: 'integer', minimum: 1.2, maximum: 1.8 }, {}, 'could not be answered'],
  [{ ...STARS, default: 9 }, {}, 'default'],
  [DATE, { options: ['Today'] }, 'options cannot go with `schema`'],
])('a question with %j and %j is refused', (schema, more, cause) => expect(() => ask(schema, more)).toThrow(cause));

test.each([
  [DATE, '2027-03-01', ['1 March 2027', 'March 1st, 2027.', 'Mon, 01-Mar-2027', '2027/3/1', '２０２７年3月1日']],
  [DATE, '2027-03-01', ['on the 1st of march 2027', '1. März 2027', '1 de marzo de 2027', 'Monday 03/01/2027']],
  [DATE, '2027-04-13', ['13/04/2027', '4/13/2027', '13.4.2027', '20270413']],
  [TIME, '2027-03-01T14:30:00+01:00', ['1 March 2027 at 2:30 pm UTC+1', '2027-03-01T14:30+0100']],
  [TIME, '2027-03-01T00:00:00Z', ['March 1, 2027, 12am GMT', '2027-03-01T00:00:00Z']],
  [
    TIME,
    '2027-03-01T09:30:00-05:00',
    ['2027-03-01T09:30-05:00', '1 March 2027 09:30 -0500', '1 Mar 2027 9:30am UTC-5'],
  ],
  [NUMBER, 12.5, ['12.50', '12,50', '$12.50', '12,5 €', 'EUR 12.5', '１２．５', '١٢.٥', '12.5.']],
  [NUMBER, -1200.5, ['-1,200.50', '−1.200,50', '-1 200,5', "-$1'200.5"]],
  [NUMBER, 0.125, ['0.125', '0,125', '.125']],
  [STARS, 3, ['3', 'three', '3.0', '3 nights']],
  [FLAG, true, ['Yes please', 'true', '是']],
  [FLAG, false, ['no', 'False']],
  [EMAIL, 'Kim@example.com', [' Kim@example.com.', '<mailto:Kim@example.com>']],
])('for %j, %j is written as %j', (schema, value, texts) => {
  for (const text of texts)
    expect([text, readValue(schema, text, schema === STARS ? 'How many nights?' : 'How much?')]).toEqual([
      text,
      { ok: true, value },
    ]);
});

test.each([
  [DATE, ['03/04', '03/04/2027'], /3 April.* or 4 March/],
  [DATE, ['1 March', '13/04/27', '1 Mar 27', 'tomorrow', 'Friday'], /with its year/],
  [DATE, ['30 February 2027', '2027-13-01', 'Tuesday 1 March 2027'], /no such day/],
  [DATE, ['not 1 March 2027', '1 or 2 March 2027', '1-2 March 2027', 'March 2027'], /could not be read/],
  [TIME, ['1 March 2027', '1 March 2027 14:30', '1 March 2027 14:30 CST'], /its zone/],
  [TIME, ['1 March 2027 10:00-11:00', '1 March 2027 14:00–15:00', '1 March 2027 2pm-4'], /its zone/],
  [DATE, ['2027年1日3月'], /could not be read/],
  [TIME, ['1 March 2027 2:30 UTC'], /02:30 or 14:30/],
  [NUMBER, ['1,200', '1.200'], /1200 or 1\.2|1\.2 or 1200/],
  [NUMBER, ['15%'], /15 or 0.15/],
  [NUMBER, ['€5'], /another currency/],
  [NUMBER, ['5k', '2 weeks', '10²', '1½', '1 2', '1,2,3', '5-6', '(5)', '50 cents', '1e3'], /could not be read/],
  [NUMBER, ['9007199254740993'], /does not fit/],
  [STARS, ['6', '2.5'], /from 1 to 5/],
  [URI, ['example.com'], /https:/],
])('for %j, each of %j is asked again', (schema, texts, reason) => {
  const questions = ask(schema, { prompt: 'How many dollars?' });
  for (const text of texts) expect(`${text}: ${misreadingOf(questions, text)?.reason}`).toMatch(reason);
});

test.each([
  ['Amount in JPY?', ['¥100', '100 yen'], ['100 yuan', '100元', '$100']],
  ['Amount in CAD?', ['$100', 'CAD 100'], ['100 USD', '€100']],
  ['How much, in SEK?', ['100'], ['€100']],
  ['How many pounds?', ['£100', '100 pounds'], ['$100']],
  ['How many euros?', ['€100', '100 EUR'], ['£100']],
  ['Amount in US cents?', ['100'], ['$100']],
  ['You paid $30. How much is that in EUR?', ['100'], ['$100']],
  ['How many nights?', ['100 nights'], ['$100']],
])('%j takes %j as 100, and none of %j', (prompt, right, wrong) => {
  for (const text of right) expect([text, readValue(NUMBER, text, prompt).value]).toEqual([text, 100]);
  for (const text of wrong) expect([text, readValue(NUMBER, text, prompt).ok]).toEqual([text, false]);
});

test.each([
  ['en', { '12,50': 12.5, '0,125': 0.125, '1.200': 1.2, '１２': 12 }, ['1,200', '1234,567', '1,200.5', '10²']],
  ['de', { '12,50': 12.5, '12.50': 12.5, '1,1250': 1.125 }, ['1,200', '1.200', '1.200,50']],
])("in %s, a card's box reads %j, and none of %j", (locale, right, wrong) => {
  const read = (text) => [text, readNumber(text, { ...LABELS, locale }).value];
  for (const [text, value] of Object.entries(right)) expect(read(text)).toEqual([text, value]);
  for (const text of wrong) expect(read(text)).toEqual([text, undefined]);
});

test.each(['Why do you ask?', 'never mind', 'I would rather talk to a person'])('%j is for the agent', (text) => {
  for (const schema of [DATE, NUMBER, FLAG]) {
    expect(readValue(schema, text).ok).toBe(false);
    expect(misreadingOf(ask(schema), text)).toBeUndefined();
  }
});

/** The values that are offered when the text is asked again. */
const offered = (schema, read) => read.readings.map((text) => readValue(schema, text).value);

test('a date as any country prints it is read as that day, or asked again with that day among two', () => {
  const locale = fc.constantFrom('en-US', 'en-GB', 'en-CA', 'de', 'fr', 'es', 'it', 'nl', 'pt', 'sv', 'zh', 'ja', 'ko');
  const month = fc.constantFrom('numeric', '2-digit', 'long');
  check(
    fc.property(fc.integer({ min: -25_000, max: 40_000 }), locale, month, (days, locale, month) => {
      const day = new Date(days * 86_400_000);
      const text = day.toLocaleDateString(locale, { day: 'numeric', month, year: 'numeric', timeZone: 'UTC' });
      const [read, iso] = [readValue(DATE, text), day.toISOString().slice(0, 10)];
      const couldSwap =
        /^\d\d?\W+\d\d?\W/.test(text) && day.getUTCDate() <= 12 && day.getUTCDate() !== day.getUTCMonth() + 1;
      if (couldSwap) expect(offered(DATE, read)).toContain(iso);
      else if (read.ok || locale !== 'sv') expect(read).toEqual({ ok: true, value: iso });
    }),
  );
});

test('a number as any country prints it is read as that number, or asked again with that number among two', () => {
  const locale = fc.constantFrom('en-US', 'en-IN', 'de', 'de-CH', 'fr', 'sv', 'pt');
  const digits = fc.oneof(fc.integer({ min: -99_999, max: 99_999 }), fc.integer());
  check(
    fc.property(digits, fc.nat(4), locale, (digits, places, locale) => {
      const value = Number(`${digits}e-${places}`);
      const text = value.toLocaleString(locale, { minimumFractionDigits: places });
      const read = readValue(NUMBER, text);
      if (/^\D?[1-9]\d{0,2}[.,]\d{3}$/.test(text)) expect(offered(NUMBER, read)).toContain(value);
      else expect(read).toEqual({ ok: true, value });
    }),
  );
});

test('any text gives a value that fits, or a reason', () => {
  const piece = fc.constantFrom(...'0 1 12 31 2027 , . / - : % $ t z pm mar utc + @ 年'.split(' '), ' ');
  const text = fc.array(piece, { maxLength: 9 }).map((pieces) => pieces.join(''));
  check(
    fc.property(fc.constantFrom(DATE, TIME, EMAIL, URI, NUMBER, STARS, FLAG), text, (schema, text) => {
      const read = readValue(schema, text);
      if (read.ok) expect(valueFault(schema, read.value)).toBeUndefined();
      else expect(read.reason).toMatch(/Please/);
    }),
  );
});
