import { eventsOf, signalled } from '../support/history';
import { receiver } from '../support/host';
import { eventually, loggedWith, sharedParley, unique } from '../support/parley';
import { bodyFor, fail, gate, platform } from './support';

const { channel, open } = platform();
const heard = receiver();
const desk = sharedParley({
  onEvent: heard.onEvent,
  channels: {
    calm: channel(),
    ticking: channel({ refreshS: 0.3 }),
    brief: channel({ ceilingS: 1 }),
    lost: channel({ refreshS: 0.3 }),
    impatient: channel({ timeoutS: 0.3 }),
    persistent: channel({ maxAttempts: 3 }),
  },
});

test.concurrent('a quick answer goes in the slot, and nothing else is sent', async () => {
  const stream = await open(desk, 'calm', {}, { session_id: unique() });
  expect(stream).toMatchObject({ status: 'open', refreshes: 0, via: null, text: null });
  const waiting = stream.ended();

  expect(await stream.finish('Here.')).toMatchObject({ status: 200, body: { text: 'Here.' } });

  expect(await waiting).toMatchObject({ status: 'delivered', via: 'stream', text: 'Here.', reason: null });
  expect(stream.log()).toEqual(['finish Here.']);
  expect(stream.of('finish')[0].ctx).toEqual({
    streamId: stream.stream_id,
    requestId: 'req',
    replyTo: 'ann',
    idempotencyKey: expect.any(String),
    signal: expect.any(AbortSignal),
  });
  await eventually(async () => {
    expect(heard.typesOf(stream.id)).toEqual(['stream.delivered', 'stream.open']);
    const { body } = await desk.api.get(`/v1/streams?session_id=${stream.session_id}&status=delivered`);
    expect(body.items).toMatchObject([{ id: stream.id, channel: 'calm' }]);
  });
});

test.concurrent('the same stream_id gives the same stream, on its own channel only', async () => {
  const body = bodyFor('calm');
  const replies = await Promise.all([1, 2, 3].map((n) => desk.api.post('/v1/streams', { ...body, request_id: n })));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
  expect(new Set(replies.map((reply) => JSON.stringify(reply.body))).size).toBe(1);
  expect((await desk.api.post('/v1/streams', { ...body, channel: 'impatient' })).status).toBe(201);
});

test.concurrent('an Idempotency-Key cannot be used for a second stream', async () => {
  const [body, headers] = [bodyFor('calm'), { 'idempotency-key': unique() }];
  const other = bodyFor('calm');
  expect((await desk.api.post('/v1/streams', body, headers)).status).toBe(201);
  expect((await desk.api.post('/v1/streams', body, headers)).status).toBe(200);
  expect(await desk.api.post('/v1/streams', other, headers)).toMatchObject({
    status: 422,
    body: { code: 'key_reused', resource: { stream_id: body.stream_id, status: 'open' } },
  });
  expect((await desk.api.post('/v1/streams', other)).status).toBe(201);
});

test.concurrent('bad input is refused by name and harms nothing', async () => {
  const bad = { stream_id: ' ', request_id: '', reply_to: null, channel: 'constructor', reply_timeout_s: 0, colour: 1 };
  for (const [path, value] of Object.entries(bad)) {
    const reply = await desk.api.post('/v1/streams', bodyFor('calm', { [path]: value }));
    expect(reply).toMatchObject({ status: 400, body: { errors: [{ path }] } });
  }
  expect((await desk.api.post('/v1/channels/nowhere/detach')).status).toBe(404);
  expect((await desk.api.post('/v1/streams/str_none/finish', { text: 'x' })).status).toBe(404);

  const stream = await open(desk, 'calm');
  const longest = '答'.repeat(87_381) + 'a';
  expect((await stream.progress('x'.repeat(20 * 1024 + 1))).status).toBe(400);
  expect((await stream.finish(`${longest}a`)).status).toBe(400);
  await stream.finish(longest);
  expect(await stream.ended()).toMatchObject({ status: 'delivered', text: longest });
});

test.concurrent('refreshes carry the placeholder, then the latest progress, and outlast a failure', async () => {
  const stream = await open(desk, 'ticking', { refresh: (_call, count) => count === 2 && fail(undefined, 'hiccup') });
  await stream.called('refresh', 3);
  await stream.progress('half');
  await eventually(() => expect(stream.log().slice(-2)).toEqual(['refresh half', 'refresh half']));
  const { body } = await stream.stop();

  expect(stream.log().slice(0, 3)).toEqual(Array(3).fill('refresh wait'));
  expect(stream.of('refresh')[2].at - stream.openedAt).toBeGreaterThanOrEqual(850);
  expect(body.refreshes).toBe(stream.of('refresh').length - 1);
  expect((await loggedWith({ streamId: stream.stream_id })).cause).toBe('hiccup');
});

test.concurrent(
  'every refresh can be read at once, although only every third one writes to the list index',
  async () => {
    const { hold, release } = gate();
    const stream = await open(desk, 'ticking', { refresh: (_call, count) => count === 7 && hold() });
    await stream.called('refresh', 7);
    const queried = await desk.temporal.workflow.getHandle(stream.workflow_id).query('state');
    expect(queried.refreshes).toBe(6);
    await eventually(async () => expect(await stream.read()).toEqual(queried));
    const events = await eventsOf(desk, stream.workflow_id);
    expect(events.filter((event) => event.workflowPropertiesModifiedEventAttributes)).toHaveLength(2);
    release();
    await stream.stop();
  },
);

test.concurrent('a burst of progress goes out half a second apart, and ends on the last', async () => {
  const stream = await open(desk, 'calm');
  for (let step = 1; step <= 8; step++) await stream.progress(`step ${step}`);
  await eventually(() => expect(stream.log().at(-1)).toBe('refresh step 8'));
  const times = stream.of('refresh').map(({ at }) => at);
  expect(stream.log()[0]).toBe('refresh step 1');
  expect(Math.min(...times.slice(1).map((at, index) => at - times[index]))).toBeGreaterThanOrEqual(490);
});

test.concurrent('a refused refresh detaches, and the answer goes as a message', async () => {
  const stream = await open(desk, 'ticking', { refresh: () => fail('refused') });
  await stream.reaches('detached');
  expect((await stream.progress('unseen')).status).toBe(200);
  await stream.finish('Here.');
  expect(await stream.ended()).toMatchObject({ status: 'delivered', via: 'message' });
  expect(stream.log()).toEqual(['refresh wait', 'send Here.']);
});

test.concurrent('the ceiling closes the slot, and invalidates it although that failed', async () => {
  const stream = await open(desk, 'brief', { finish: () => fail('retryable_failed') });
  await stream.reaches('detached');
  expect(stream.log()).toEqual(['finish later', 'invalidate']);
  expect(stream.of('finish')[0].at - stream.openedAt).toBeGreaterThanOrEqual(950);
});

test.concurrent('a finish that races a tick waits for its frame, and no refresh follows', async () => {
  const { hold, release } = gate();
  const stream = await open(desk, 'ticking', { refresh: hold });
  await stream.called('refresh');
  await stream.progress('never shown');
  expect((await stream.finish('Here.')).status).toBe(200);
  expect(stream.log()).toEqual(['refresh wait']);
  release();
  expect(await stream.ended()).toMatchObject({ status: 'delivered', via: 'stream' });
  expect([stream.log(), stream.overlaps()]).toEqual([['refresh wait', 'finish Here.'], 0]);
});

test.concurrent('a finish that loses to the ceiling goes as a message, after the slot is closed', async () => {
  const { hold, release } = gate();
  const stream = await open(desk, 'brief', { finish: hold });
  await stream.called('finish');
  await stream.finish('Here.');
  release();
  expect(await stream.ended()).toMatchObject({ status: 'delivered', via: 'message' });
  expect([stream.log(), stream.overlaps()]).toEqual([['finish later', 'invalidate', 'send Here.'], 0]);
});

test.concurrent('stop gives no 200 while a frame is in flight', async () => {
  const { hold, release } = gate();
  const stream = await open(desk, 'ticking', { refresh: hold });
  await stream.called('refresh');
  const stopping = desk.api.post(`${stream.path}/stop`);
  await signalled(desk, stream.workflow_id, 'stop');
  expect((await stream.finish('Too late.')).status).toBe(409);
  expect(await stopping).toMatchObject({ status: 202, body: { status: 'open' } });
  release();
  expect(await stream.stop()).toMatchObject({ status: 200, body: { status: 'stopped', text: null } });
  expect(stream.log()).toEqual(['refresh wait']);
});

test.concurrent('of two answers one wins, its repeat gets 200, and all else gets 409', async () => {
  const stream = await open(desk, 'calm');
  const replies = await Promise.all([stream.finish('A'), stream.finish('B')]);
  const { text } = await stream.ended();
  expect(replies.map(({ status }) => status)).toEqual(text === 'A' ? [200, 409] : [409, 200]);
  expect((await stream.finish(text)).status).toBe(200);
  for (const late of [await stream.stop(), await stream.progress('x')]) {
    expect(late).toMatchObject({ status: 409, body: { code: 'not_active', resource: { status: 'delivered' } } });
  }
  expect(stream.log()).toEqual([`finish ${text}`]);
});

test.concurrent.each([
  ['a slot that refuses', { finish: () => fail('refused') }, 'delivered', 'message', 'finish send'],
  [
    'a passing failure',
    { finish: (_, n) => n < 3 && fail('retryable_failed') },
    'delivered',
    'stream',
    'finish finish finish',
  ],
  ['a lasting failure', { finish: () => fail('retryable_failed') }, 'failed', null, 'finish finish finish'],
  ['two refusals', { finish: () => fail('refused'), send: () => fail('refused') }, 'failed', null, 'finish send'],
  ['an unclassified error', { finish: () => fail(undefined, 'secret') }, 'unknown_delivery', 'stream', 'finish'],
  ['a hook that hangs', { finish: gate().hold }, 'unknown_delivery', 'stream', 'finish'],
])('an answer that meets %s ends truthfully', async (title, script, status, via, hooks) => {
  const stream = await open(desk, title.includes('hangs') ? 'impatient' : 'persistent', script);
  await stream.finish('Here.');
  const ended = await stream.ended();
  expect(ended).toMatchObject({ status, via, text: 'Here.' });
  expect(JSON.stringify(ended)).not.toContain('secret');
  expect(stream.log()).toEqual(hooks.split(' ').map((hook) => `${hook} Here.`));
});

test.concurrent('detaching a channel ends its refreshes, and no other channel’s', async () => {
  const [first, second, other] = await Promise.all(['lost', 'lost', 'calm'].map((name) => open(desk, name)));
  const { body } = await desk.api.post('/v1/channels/lost/detach');
  await Promise.all([first.reaches('detached'), second.reaches('detached')]);
  expect(body.detached.sort()).toEqual([first.id, second.id].sort());
  expect((await other.read()).status).toBe('open');

  await first.finish('Here.');
  expect(await first.ended()).toMatchObject({ status: 'delivered', via: 'message' });
  expect(first.log().filter((line) => line !== 'refresh wait')).toEqual(['send Here.']);
  const later = await open(desk, 'lost');
  await later.called('refresh', second.of('refresh').length + 3);
  expect(second.of('refresh').filter(({ at }) => at > later.of('refresh')[0].at)).toEqual([]);
  await later.stop();
});

test.concurrent('with no answer in time, the apology is delivered', async () => {
  const stream = await open(desk, 'calm', {}, { reply_timeout_s: 0.5 });
  expect(await stream.ended()).toMatchObject({ status: 'abandoned', via: 'stream', text: 'sorry' });
  expect((await stream.finish('Too late.')).status).toBe(409);
  expect(stream.log()).toEqual(['finish sorry']);
});
