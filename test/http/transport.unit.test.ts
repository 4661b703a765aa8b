import { inspect } from 'node:util';
import fc from 'fast-check';
import { idempotencyKeyOf } from '../../src/api/http/request';
import { withStatus } from '../../src/domain/calls/status';
import { clarificationFlow } from '../../src/domain/clarifications/flow';
import { roomFlow } from '../../src/domain/rooms/flow';
import { streamFlow } from '../../src/domain/streams/flow';
import { subagentFlow } from '../../src/domain/subagents/flow';
import { Parley, ParleyError, statusOf } from '../../src/sdk/http';
import * as outcomes from '../../src/sdk/http/outcomes';
import { retryAfterMs } from '../../src/domain/shared/time';

/* The client's rules of time, on a fake clock. client.test.ts runs it against the real API. */

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** A client whose `fetch` is `reply`. Each request is noted, with the seconds since the start. */
function scripted(reply, options = {}) {
  const [sent, start] = [[], Date.now()];
  const fetch = async (url, init) => {
    const request = { ...init, url: new URL(url), atS: (Date.now() - start) / 1000 };
    return reply(request, sent.push(request));
  };
  return { sent, parley: new Parley({ url: 'http://localhost/parley/', fetch, ...options }) };
}

/** What the promise gives or throws, once `seconds` have passed. */
async function after(seconds, promise) {
  const settled = promise.catch((error) => error);
  await jest.advanceTimersByTimeAsync(seconds * 1000);
  return Promise.race([settled, 'still waiting'].map(async (each, index) => (index ? await flush(each) : each)));
}
const flush = (value) => jest.advanceTimersByTimeAsync(0).then(() => value);
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const never = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
const problem = (status, code, headers) => Response.json({ code, detail: 'No.' }, { status, headers });

function eventStream(chunks, { signal }, stayOpen = false) {
  const body = new ReadableStream({
    start(controller) {
      for (const chunk of chunks) controller.enqueue(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
      if (stayOpen) signal.addEventListener('abort', () => controller.error(signal.reason));
      else controller.close();
    },
  });
  return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
}

async function all(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}

test('a wait longer than the API allows is made of shorter ones, and ends on time', async () => {
  const { parley, sent } = scripted(async ({ url }) => {
    await sleep(Number(url.searchParams.get('wait')));
    return Response.json({ status: 'pending' });
  });
  expect(await after(100, parley.clarifications.get('a/b c', { waitS: 100 }))).toEqual({ status: 'pending' });
  expect(sent.map(({ url }) => url.pathname + url.search)).toEqual(
    [30, 30, 30, 10].map((wait) => `/parley/v1/clarifications/a%2Fb%20c?wait=${wait}`),
  );
});

test('an API that answers a wait at once is not asked in a tight loop', async () => {
  const { parley, sent } = scripted(() => Response.json({ status: 'running' }));
  expect(await after(30, parley.subagents.get('x', { waitS: 30 }))).toEqual({ status: 'running' });
  expect(sent.length).toBeLessThan(20);
});

test('Retry-After is obeyed, and one that is longer than the retries last is thrown at once', async () => {
  const patient = scripted((_, n) =>
    n < 2 ? problem(429, 'rate_limited', { 'retry-after': '60' }) : Response.json({}),
  );
  expect(await after(60, patient.parley.me.get())).toEqual({});
  expect(patient.sent.map(({ atS }) => atS)).toEqual([0, 60]);
  const { parley } = scripted(() => problem(429, 'rate_limited', { 'retry-after': '61' }));
  expect(await after(0, parley.me.get())).toMatchObject({ status: 429, code: 'rate_limited' });

  const now = Date.parse('2026-01-01T00:00:00Z');
  const headers = ['2', ' 0.5 ', 'Thu, 01 Jan 2026 00:00:07 GMT', 'Wed, 31 Dec 2025 00:00:00 GMT', 'soon', null];
  expect(headers.map((header) => retryAfterMs(header, now))).toEqual([2000, 500, 7000, 0, 0, 0]);
});

test('retries end after a minute, but last as long as a wait does, and can be turned off', async () => {
  const down = () => Promise.reject(new TypeError('fetch failed'));
  const error = await after(60, scripted(down).parley.actions.confirm('x', { by: 'kim' }));
  expect(error).toBeInstanceOf(ParleyError);
  expect(error).toMatchObject({ code: 'unavailable', status: 503, cause: { message: 'fetch failed' } });

  const back = scripted(({ atS }) => (atS < 300 ? down() : Response.json({ status: 'answered' })));
  expect(await after(310, back.parley.clarifications.get('x', { waitS: Infinity }))).toEqual({ status: 'answered' });

  const once = scripted(down, { retryForS: 0 });
  expect(await after(0, once.parley.clarifications.get('x', { waitS: 10 }))).toMatchObject({ code: 'unavailable' });
  expect(once.sent).toHaveLength(1);
});

test('a request that hangs is given up and sent again under the same key', async () => {
  const { parley, sent } = scripted((request, n) => (n === 1 ? never(request) : Response.json({}, { status: 201 })));
  expect(statusOf(await after(31, parley.rooms.post('r', { text: 'Hi' })))).toBe(201);
  const keys = sent.map(({ headers }) => headers.get('idempotency-key'));
  expect(keys).toEqual([expect.any(String), keys[0]]);
});

test.each([
  [500, { code: 'internal', detail: 'Oops.' }, { status: 500, code: 'internal', message: 'Oops.' }],
  [418, { code: 'from_the_future', detail: 'New.' }, { status: 418, code: 'from_the_future' }],
  [404, '<html>', { status: 404, code: 'not_found', message: expect.stringContaining('Check the `url`') }],
  [301, '', { message: expect.stringContaining('a redirect') }],
  [200, '<html>', { message: expect.stringContaining('not as Parley does') }],
])('a %i with %j is thrown, and not retried', async (status, body, expected) => {
  const { parley, sent } = scripted(
    () => new Response(typeof body === 'string' ? body : JSON.stringify(body), { status }),
  );
  const error = await after(0, parley.me.get());
  expect(error).toBeInstanceOf(ParleyError);
  expect(error).toMatchObject(expected);
  expect(sent).toMatchObject([{ redirect: 'manual' }]);
});

test.each([
  ['a request', never],
  ['a pause', () => problem(503, 'unavailable', { 'retry-after': '30' })],
])('an abort during %s rejects with its reason, and leaves no timer', async (_name, reply) => {
  const aborter = new AbortController();
  setTimeout(() => aborter.abort('enough'), 1000);
  expect(await after(1, scripted(reply).parley.me.get({ signal: aborter.signal }))).toBe('enough');
  expect(jest.getTimerCount()).toBe(0);
});

test('any idempotency key reaches the API as it was given', async () => {
  const keys = fc
    .string({ unit: fc.constantFrom(...'a "\\é退😀\u00a0'), minLength: 1 })
    .filter((key) => key.trim() !== '');
  for (const idempotencyKey of fc.sample(keys, { seed: 1, numRuns: 200 })) {
    const { parley, sent } = scripted(() => Response.json({}));
    await parley.actions.retry('x', {}, { idempotencyKey });
    expect(idempotencyKeyOf({ headers: Object.fromEntries(sent[0].headers) })).toBe(idempotencyKey);
  }
});

test('a token is asked for afresh, and no credential shows in a log or an error', async () => {
  const tokens = ['one', 'two'];
  const { parley, sent } = scripted(() => Response.json({}), { token: async () => tokens.shift() });
  await Promise.all([parley.me.get(), parley.me.get()]);
  expect(sent.map(({ headers }) => headers.get('authorization'))).toEqual(['Bearer one', 'Bearer two']);

  const keyed = new Parley({ url: 'http://localhost', key: 'hunter\n2', fetch: never });
  expect(inspect([keyed, await keyed.me.get().catch((error) => error)], { depth: 9 })).not.toContain('hunter');
  for (const url of [undefined, '', 'localhost:3000', 'https://me:hunter2@localhost'])
    expect(() => new Parley({ url })).toThrow('`url` must be like http://localhost:7470');
});

test('an id that a URL would swallow is refused before anything is sent', async () => {
  const { parley, sent } = scripted(() => Response.json({}));
  for (const id of ['', '.', '..', undefined])
    await expect(parley.actions.cancel(id)).rejects.toMatchObject({ code: 'invalid_request' });
  expect(sent).toEqual([]);
});

test('a follower gets each event once, wherever its connections are cut', async () => {
  const events = [1, 2, 3, 4].map((seq) => ({ seq, text: '退款\n✓' }));
  const cuts = fc.array(fc.record({ end: fc.nat(150), split: fc.nat(150) }), { maxLength: 6 });
  for (const plan of fc.sample(cuts, { seed: 1, numRuns: 40 })) {
    const { parley } = scripted((request, n) => {
      const rest = events.slice(Number(request.url.searchParams.get('after')));
      if (rest.length === 0) return new Response(null, { status: 204 });
      const bytes = Buffer.from(
        rest.map((event) => `:\n\nid: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join(''),
      );
      const { end, split = 0 } = plan[n - 1] ?? {};
      const part = bytes.subarray(0, end);
      return eventStream([part.subarray(0, split), part.subarray(split)], request);
    });
    expect(await after(60, all(parley.rooms.follow('r')))).toEqual(events);
  }
});

test('a follower leaves a silent connection, and throws a refusal', async () => {
  const onOpen = jest.fn();
  const { parley, sent } = scripted((request, n) =>
    n === 1 ? eventStream([], request, true) : problem(401, 'unauthenticated'),
  );
  expect(await after(41, all(parley.rooms.follow('r', {}, { onOpen })))).toMatchObject({ status: 401 });
  expect([sent.length, Math.floor(sent[1].atS), onOpen.mock.calls.length]).toEqual([2, 40, 1]);
});

test('leaving the loop closes the connection', async () => {
  const { parley, sent } = scripted((request) => eventStream(['id: 1\ndata: {}\n\n'], request, true));
  for await (const event of parley.rooms.follow('r')) if (event) break;
  expect([sent[0].signal.aborted, jest.getTimerCount()]).toEqual([true, 0]);
});

test('a 202 survives every kind of copy, and is gone once the result is judged', () => {
  const queued = withStatus(202, { id: 'x' });
  const copies = [queued, { ...queued }, structuredClone(queued), JSON.parse(JSON.stringify(queued))];
  expect(copies.map(statusOf)).toEqual([202, 202, 202, 202]);
  expect([withStatus(200, queued), withStatus(201, queued)]).toEqual([{ id: 'x' }, { id: 'x' }]);
});

test.each([
  [clarificationFlow, outcomes.isNotPending],
  [roomFlow, outcomes.isClosed],
  [streamFlow, outcomes.isStreamOver],
  [subagentFlow, outcomes.isNotRunning],
])('the client waits for the same statuses as the API does (%#)', (flow, isDone) => {
  const resources = flow.statuses.map((status) => ({ status }));
  expect(resources.filter(isDone)).toEqual(resources.filter(flow.settled));
});

test('a draft is told from an event, and does not move the place to resume from', async () => {
  const frames = ['id: 4\ndata: {"seq":4}\n\n', 'event: draft\ndata: {"text":"He"}\n\n'];
  const { parley, sent } = scripted((request, n) =>
    n === 1 ? eventStream(frames, request) : new Response(null, { status: 204 }),
  );
  expect(await after(1, all(parley.rooms.followWithDrafts('r')))).toEqual([
    { seq: 4 },
    { kind: 'draft', payload: { text: 'He' } },
  ]);
  expect(sent.map(({ url }) => url.search)).toEqual(['?drafts=true', '?drafts=true&after=4']);
});

test('audit rows are read across chunks, and an export that is cut off fails', async () => {
  jest.useRealTimers();
  const bytes = Buffer.from('{"prompt":"退款"}\n{"prompt":"b"}\n');
  const whole = scripted((request) => eventStream([bytes.subarray(0, 12), bytes.subarray(12)], request));
  expect(await all(whole.parley.audit.rows())).toEqual([{ prompt: '退款' }, { prompt: 'b' }]);
  const cut = scripted(() => new Response(new ReadableStream({ pull: (stream) => stream.error(new Error('Cut')) })));
  await expect(all(cut.parley.audit.rows())).rejects.toThrow('Cut');
});

test('a question that outlasts its first request keeps the earlier result that came with it', async () => {
  const earlier = { status: 'answered', id: 'clr_1', instruction: 'They answered.' };
  const replies = [
    { status: 'pending', id: 'clr_2', instruction: 'Wait.', earlier },
    { status: 'declined', id: 'clr_2', instruction: 'It was not.' },
  ];
  const { parley } = scripted((_request, count) => Response.json(replies[count - 1]));
  expect(await after(1, parley.tools.call('ask_user', { session_id: 's', arguments: {} }, { waitS: 60 }))).toEqual({
    ...replies[1],
    instruction: expect.stringMatching(/still stands.*It was not/),
    earlier,
  });
});

test('a client warns once of a server that it has never found, and not of a later outage', async () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  const refused = () => Promise.reject(new TypeError('fetch failed', { cause: { code: 'ECONNREFUSED' } }));

  const restarted = scripted((_request, count) => (count === 1 || count > 4 ? Response.json({}) : refused()));
  await after(1, restarted.parley.actions.get('act_1'));
  expect(await after(10, restarted.parley.actions.get('act_1'))).toEqual({});
  expect(warn).not.toHaveBeenCalled();

  const late = scripted((_request, count) => (count > 3 ? Response.json({}) : refused()));
  expect(await after(10, late.parley.actions.get('act_1'))).toEqual({});
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/^Waiting for Parley at http:\/\/localhost\. Start it/)]]);
  warn.mockRestore();
});
