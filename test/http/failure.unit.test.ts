import fc from 'fast-check';
import { Webhook } from 'standardwebhooks';
import { failureOf, snakeCase } from '../../src/activities/http';
import { secretSchema, signingKeyOf, urlSchema } from '../../src/config/shared';

const reply = (status: number, body?: unknown) => failureOf({ kind: 'replied', status, body });

test.each([
  ['retryable_failed', [401, 403, 404, 429]],
  ['refused', [400, 422]],
  ['unknown_outcome', [301, 307, 405, 408, 409, 500, 502, 503, 504]],
])('with no stated failure, %s is the outcome of %j', (outcome, statuses) => {
  for (const status of statuses) expect(reply(status, { message: 'internal' })).toEqual({ outcome, message: '' });
});

test('a call that was never sent is retryable, and one that may have been is unknown', () => {
  expect(failureOf({ kind: 'not_sent', cause: 'x' })).toEqual({ outcome: 'retryable_failed', message: '' });
  expect(failureOf({ kind: 'maybe_sent', cause: 'x' })).toEqual({ outcome: 'unknown_outcome', message: '' });
});

test('a stated failure counts on any status, at the top or under detail', () => {
  const outcome = fc.constantFrom('refused', 'retryable_failed', 'unknown_outcome');
  const property = fc.property(
    fc.integer({ min: 200, max: 599 }),
    fc.record({ outcome, message: fc.string() }),
    (status, failure) => {
      expect(reply(status, failure)).toEqual(failure);
      expect(reply(status, { detail: failure })).toEqual(failure);
    },
  );
  fc.assert(property, { seed: 1 });
});

test('a 2xx that states no failure is none', () => {
  expect([reply(200, { outcome: 'applied' }), reply(204), reply(201, null)]).toEqual([undefined, undefined, undefined]);
});

test('a context goes in snake_case, without its signal and with its data untouched', () => {
  const ctx = { actionId: 'a', metadata: { orderId: 1 }, signal: AbortSignal.abort() };
  expect(snakeCase(ctx)).toEqual({ action_id: 'a', metadata: { orderId: 1 } });
});

test('any secret that the reference library takes signs here as it does there', () => {
  const sign = (webhook: Webhook) => webhook.sign('id', new Date(0), '{}');
  const text = fc.oneof(fc.base64String(), fc.string({ unit: fc.constantFrom(...'aZ0A+/=-_ ') }));
  const property = fc.property(fc.constantFrom('', 'whsec_'), text, (prefix, rest) => {
    let theirs;
    try {
      theirs = sign(new Webhook(prefix + rest));
    } catch {
      return;
    }
    expect(sign(new Webhook(new Uint8Array(signingKeyOf(prefix + rest)), { format: 'raw' }))).toBe(theirs);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('a missing, blank or broken secret is refused at start, without being quoted', () => {
  for (const secret of [undefined, ' ', [], ['ok', 1], 'whsec_', 'whsec_hunter2!']) {
    expect(secretSchema.safeParse(secret).error.message).not.toContain('hunter2');
  }
  expect(secretSchema.parse(['new', 'old'])).toEqual(['new', 'old']);
});

test('only http and https URLs are taken', () => {
  const urls = ['http://localhost:1/a', 'https://[::1]/', 'localhost:80', 'file:///a', 'http://', 7];
  expect(urls.filter((url) => urlSchema.safeParse(url).success)).toEqual(urls.slice(0, 2));
});
