import fc from 'fast-check';
import { DeliverySlots } from '../../src/activities/events/delivery-slots';
import { retryAfterMs } from '../../src/domain/shared/time';

beforeEach(() => jest.useFakeTimers({ now: 0 }));
afterEach(() => jest.useRealTimers());

const after = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Offers `count` deliveries at once, each coming back when it is told to, on a simulated clock. */
async function burst(slots, count, takesMs) {
  const seen = { tries: 0, most: 0, delivered: 0, lastAt: 0 };
  const startedAt = Date.now();
  let under = 0;
  async function deliver() {
    seen.most = Math.max(seen.most, ++under);
    await after(takesMs);
    under--;
    seen.delivered++;
    seen.lastAt = Date.now() - startedAt;
  }
  async function offer() {
    seen.tries++;
    const busy = await slots.use(deliver);
    if (busy) await after(busy.retryInMs).then(offer);
  }
  for (let index = 0; index < count; index++) void offer();
  await jest.runAllTimersAsync();
  return seen;
}

test('200 deliveries of 1 s through five slots take about 40 s, with few tries that find no slot', async () => {
  const seen = await burst(new DeliverySlots(5), 200, 1000);
  expect(seen).toMatchObject({ delivered: 200, most: 5 });
  expect(seen.lastAt).toBeLessThan(42_000);
  expect(seen.tries).toBeLessThan(450);
});

test('whatever the burst and the pace, every delivery is made, within the limit', () => {
  const cases = [fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 14_000 })];
  const property = fc.asyncProperty(...cases, async (size, count, takesMs) => {
    expect(await burst(new DeliverySlots(size), count, takesMs)).toMatchObject({
      delivered: count,
      most: Math.min(size, count),
    });
  });
  return fc.assert(property, { seed: 1, numRuns: 25 });
});

test('a pause holds back every delivery until it is over', async () => {
  const slots = new DeliverySlots(5);
  slots.pause(90_000);
  const { delivered, lastAt } = await burst(slots, 1, 10);
  expect(delivered).toBe(1);
  expect(lastAt).toBeGreaterThanOrEqual(90_000);
  expect(lastAt).toBeLessThan(91_000);
});

test.each([
  ['7', 7000],
  [' 0.5 ', 500],
  ['Thu, 01 Jan 1970 00:02:00 GMT', 60_000],
  ['Thu, 01 Jan 1970 00:00:01 GMT', 0],
  ['soon', 0],
  [undefined, 0],
])('Retry-After %p, a minute into 1970, is a wait of %p ms', (header, ms) => {
  expect(retryAfterMs(header, 60_000)).toBe(ms);
});
