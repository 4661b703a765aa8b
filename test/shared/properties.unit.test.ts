import fc from 'fast-check';
import { readBody } from '../../src/api/http/request';
import { fromCursor, toCursor } from '../../src/temporal/catalog';
import { actionFlow } from '../../src/domain/actions/flow';
import { clarificationFlow } from '../../src/domain/clarifications/flow';
import { ParleyError } from '../../src/domain/shared/errors';
import { inBatches } from '../../src/domain/shared/events';
import { classify } from '../../src/domain/shared/failures';
import { addressOf, resourceId } from '../../src/domain/shared/ids';
import { canonicalJson } from '../../src/domain/shared/json';
import { literal } from '../../src/domain/shared/markdown';
import { applyChanges, changesBetween } from '../../src/domain/shared/record';
import { check } from '../../src/domain/shared/shape';
import { byteLength, cutToBytes } from '../../src/domain/shared/text';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 300 });
const anyText = fc.string({ unit: 'binary' });
const stored = (value) => JSON.parse(JSON.stringify(value));
const RUN = '01a2abe3-37bb-75c5-a53e-e52e7d396366';

/** Passes if `read` returns, or throws a refusal. */
function refusesOrReads(read) {
  try {
    read();
  } catch (error) {
    expect(error).toBeInstanceOf(ParleyError);
  }
}

test('text is measured and cut as UTF-8 is, never inside a character', () =>
  holds(anyText, fc.nat(30), (text, max) => {
    const cut = cutToBytes(text, max);
    expect(byteLength(text)).toBe(Buffer.byteLength(text));
    expect(text.startsWith(cut) && cut.isWellFormed()).toBe(true);
    expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(max);
    if (cut !== text) expect(Buffer.byteLength(cut)).toBeGreaterThan(max - 4);
  }));

test('no text leaves its code span in the Temporal UI', () =>
  holds(fc.string({ unit: fc.constantFrom('`', '\n', '\r', '\u2028', '[a](b)', '<b>', ' ') }), (text) => {
    expect(literal(text)).toMatch(/^`[^`\n\r\u2028]+`$/);
  }));

test('any workflow id gives a URL-safe id that leads back to it', () =>
  holds(
    fc.oneof(fc.string({ unit: 'grapheme', minLength: 1 }), fc.stringMatching(/^(clr|act)[_~][a.~0]*$/)),
    (workflowId) => {
      for (const flow of [clarificationFlow, actionFlow]) {
        const id = resourceId(flow, workflowId, RUN);
        expect(encodeURIComponent(id)).toBe(id);
        expect(addressOf(flow, id).workflowId).toBe(workflowId);
      }
    },
  ));

test('a reader that applies each recorded change has the resource', () => {
  const field = fc.oneof(fc.jsonValue(), fc.array(fc.nat(1)));
  const resource = fc.record({ a: field, b: field }).map(stored);
  holds(resource, resource, (before, after) =>
    expect(applyChanges(before, stored(changesBetween(before, after)))).toEqual(after),
  );
});

test('key order does not change canonical JSON', () =>
  holds(fc.dictionary(fc.string(), fc.jsonValue()), (value) => {
    expect(canonicalJson([Object.fromEntries(Object.entries(value).reverse())])).toBe(canonicalJson([value]));
  }));

test('a cursor works with its own query only, and not once it is altered', () =>
  holds(anyText, fc.base64String(), anyText.filter(Boolean), (query, token, extra) => {
    const cursor = toCursor(query, token);
    expect(fromCursor(query, cursor)).toBe(token);
    expect(() => fromCursor(query + extra, cursor)).toThrow(ParleyError);
    expect(() => fromCursor(query, cursor + extra)).toThrow(ParleyError);
  }));

test('no JSON makes the check of a signal or a start throw anything but a refusal', () => {
  const keys = fc.constantFrom(
    'by',
    'answers',
    'questions',
    'session_id',
    'metadata',
    'text',
    'data',
    '__proto__',
    'customer',
  );
  holds(fc.oneof(fc.jsonValue(), fc.dictionary(keys, fc.jsonValue())), (body) => {
    for (const flow of [clarificationFlow, actionFlow]) {
      for (const shape of Object.values(flow.commands)) {
        const checked = check(shape, body);
        // What is accepted reads the same again and holds no unknown field. What is refused is told where and why.
        if (checked.ok) {
          expect(check(shape, checked.value)).toEqual(checked);
          expect(Object.keys(shape.schema().properties)).toEqual(expect.arrayContaining(Object.keys(checked.value)));
        } else {
          expect(checked.issues[0]).toEqual({
            path: expect.any(String),
            message: expect.stringMatching(/^(is|must) /),
          });
        }
      }
      refusesOrReads(() => flow.open(body, { createdAt: 0 }));
    }
  });
});

test('no bytes make the body reader throw anything but a refusal', () =>
  holds(
    fc.uint8Array(),
    fc.constantFrom('', 'application/json', 'application/json; charset=utf-16', 'application/json;charset=x'),
    (bytes, type) => refusesOrReads(() => readBody(Buffer.from(bytes), type)),
  ));

test('events are batched in order, with none lost', () =>
  holds(fc.array(fc.constantFrom(0, 0, 0, 90_000), { maxLength: 12 }), (sizes) => {
    const events = sizes.map((size, id) => ({ id, data: 'x'.repeat(size) }));
    const batches = inBatches(events);
    expect(batches.flat().map(({ id }) => id)).toEqual([...sizes.keys()]);
    for (const batch of batches) expect(batch.filter(({ data }) => data).length).toBeLessThanOrEqual(2);
  }));

test('a chain of causes that loops is unclassified', () => {
  const error = new Error('outer');
  error.cause = error;
  expect(classify(error)).toBeUndefined();
});
