import { inspect } from 'node:util';
import { Webhook } from 'standardwebhooks';
import { steadyPort } from '../../chaos/topology/ports';
import { BY, eventsIn, propose } from '../actions/support';
import { eventsOf } from '../support/history';
import { newSecret, startHost } from '../support/host';
import { eventually, loggedWith, startParley, unique, workerLog } from '../support/parley';

const USUAL = {
  preview: () => ({ prompt: 'Refund it?' }),
  bind: () => ({ binding: { price_version: 7 } }),
  authorize: ({ body }) => ({ allowed: body.confirmed_by === 'manager' }),
  execute: () => ({ message: 'Refunded', data: { refund_id: 're_1' } }),
  reconcile: () => ({ outcome: 'applied', message: 'Found it', data: { refund_id: 're_2' } }),
};
const NEXT_SECRET = newSecret();
const scripts = new Map();
const servedBefore = new WeakSet();
let host, desk;

beforeAll(async () => {
  host = await startHost((call, response) => {
    const { hook, arguments: args } = call.body;
    const reused = servedBefore.has(response.socket);
    servedBefore.add(response.socket);
    return (scripts.get(args.order_id)[hook] ?? USUAL[hook])(call, response, reused);
  });
  const base = {
    description: 'Refund',
    input: { type: 'object' },
    url: `${host.url}/refunds?token=in-the-url`,
    secret: host.secret,
    maxAttempts: 1,
  };
  desk = await startParley({
    actions: [
      { ...base, code: 'plain' },
      { ...base, code: 'refusing' },
      { ...base, code: 'hasty', timeoutS: 8 },
      { ...base, code: 'persistent', maxAttempts: 3 },
      { ...base, code: 'guarded', hooks: ['bind', 'authorize'] },
      { ...base, code: 'reconciled', hooks: ['reconcile'], timeoutS: 8, settleS: 0.2, maxAttempts: 3 },
      { ...base, code: 'rotating', secret: [NEXT_SECRET, host.secret] },
      { ...base, code: 'mismatched', secret: NEXT_SECRET },
    ],
  });
});
afterAll(() => Promise.all([desk?.close(), host?.close()]));

/** Proposes an action whose hooks the host answers as `script` says. */
async function start(code, script = {}, extra = {}) {
  const id = unique('order');
  scripts.set(id, script);
  const action = await propose(desk, code, { id }, extra);
  const calls = (hook) =>
    host.calls.filter(({ body }) => body.arguments.order_id === id && (!hook || body.hook === hook));
  return { ...action, calls };
}

/** A preview that has been quick and then takes a second is begun again, so this leaves out such repeats. */
const withoutRepeats = (calls) =>
  calls.filter(
    (call) =>
      !['preview', 'bind'].includes(call.body.hook) || call === calls.find(({ body }) => body.hook === call.body.hook),
  );

/** Confirms it too, and waits for its outcome. */
async function run(code, script) {
  const action = await start(code, script);
  await action.send('confirm', BY);
  return { ...(await desk.api.get(`${action.path}?wait=50`)).body, calls: action.calls };
}

const answers =
  (status, body = '', headers = {}) =>
  (_call, response) =>
    void response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
const resets = (_call, response) => void response.socket.resetAndDestroy();

test.concurrent('each hook gets the context in snake_case, and only execute gets an Idempotency-Key', async () => {
  const action = await start('guarded', {}, { metadata: { camelCase: 1 } });
  expect(action.prompt).toBe('Refund it?');
  await action.send('confirm', { by: 'manager', metadata: { viaPhone: true } });
  expect(await action.reaches('succeeded')).toMatchObject({ message: 'Refunded', data: { refund_id: 're_1' } });

  expect(withoutRepeats(action.calls()).map(({ body, headers }) => [body.hook, headers['idempotency-key']])).toEqual([
    ['preview', undefined],
    ['bind', undefined],
    ['authorize', undefined],
    ['execute', action.idempotency_key],
  ]);
  expect(action.calls('execute')[0].body).toEqual({
    hook: 'execute',
    code: 'guarded',
    arguments: action.arguments,
    action_id: action.id,
    idempotency_key: action.idempotency_key,
    session_id: action.session_id,
    customer: action.customer,
    metadata: { camelCase: 1 },
    binding: { price_version: 7 },
    confirmed_by: 'manager',
    confirmation: { viaPhone: true },
    approvals: [{ by: 'manager', at: expect.any(String), stage: 0, revision: 1 }],
    attempt: 1,
    deadline: expect.stringMatching(/^\d{4}-.*Z$/),
  });
});

test.concurrent.each([
  [401, 'retryable_failed'],
  [403, 'retryable_failed'],
  [404, 'retryable_failed'],
  [429, 'retryable_failed'],
  [400, 'refused'],
  [422, 'refused'],
  [302, 'unknown_outcome'],
  [307, 'unknown_outcome'],
  [409, 'unknown_outcome'],
  [500, 'unknown_outcome'],
  [503, 'unknown_outcome'],
])(
  'a bare %i from execute is %s, with a neutral message and no hook that the host does not serve',
  async (status, outcome) => {
    const action = await run('plain', {
      execute: answers(status, { message: 'internal detail' }, { location: '/elsewhere' }),
    });
    expect(action.status).toBe(outcome);
    expect(action.message).toMatch(/^(This|We) /);
    expect(withoutRepeats(action.calls()).map(({ body }) => body.hook)).toEqual(['preview', 'execute']);
  },
);

test.concurrent.each([
  ['no JSON', answers(200, '<html>')],
  ['no body', answers(204)],
  ['no message', answers(200, { data: 1 })],
  ['too much', answers(200, { message: 'Refunded', data: 'x'.repeat(2 ** 21) })],
  [
    'half a body',
    (_call, response) =>
      void response.writeHead(200, { 'content-length': 99 }).write('{"message"', () => response.destroy()),
  ],
  ['a reset', resets],
])('an execute answered with %s is unknown, and is not sent again', async (_name, execute) => {
  const action = await run('persistent', { execute });
  expect(action.status).toBe('unknown_outcome');
  expect(action.calls('execute')).toHaveLength(1);
});

test.concurrent('an execute that is never answered is unknown', async () => {
  const action = await run('hasty', { execute: () => new Promise(() => {}) });
  expect(action.status).toBe('unknown_outcome');
  expect(action.calls('execute')).toHaveLength(1);
});

test.concurrent.each([
  [200, 'refused', false],
  [500, 'refused', true],
  [503, 'retryable_failed', false],
  [409, 'retryable_failed', true],
  [400, 'unknown_outcome', false],
  [429, 'unknown_outcome', true],
])('a %i that states %s is that failure (under detail: %s)', async (status, outcome, underDetail) => {
  const failure = { outcome, message: 'In our own words' };
  const action = await run('plain', { execute: answers(status, underDetail ? { detail: failure } : failure) });
  expect(action).toMatchObject({ status: outcome, message: 'In our own words' });
});

test.concurrent('a host that has gone since the preview was sent nothing, so the action may be retried', async () => {
  const brief = await startHost(() => USUAL.preview());
  const action = {
    code: 'gone',
    description: 'Refund',
    input: { type: 'object' },
    url: brief.url,
    secret: brief.secret,
    maxAttempts: 2,
  };
  const own = await startParley({ actions: [action] });
  try {
    const proposed = await propose(own, 'gone', { id: 'order' });
    // A worker reads the URL for each call. No connection to this one can be left over.
    action.url = `http://127.0.0.1:${await steadyPort()}`;
    await proposed.send('confirm', BY);
    const failed = await proposed.reaches('retryable_failed');
    expect(failed.attempts).toBe(2);
    expect(eventsIn(failed)).not.toContain('unknown_outcome');
  } finally {
    await Promise.all([own.close(), brief.close()]);
  }
});

test('a reused keep-alive connection that resets is unknown, and nothing is sent again', async () => {
  // Only a connection that has just served `authorize` is still open, so a slow machine may need several actions.
  const action = await eventually(async () => {
    const tried = await start('guarded', {
      execute: (call, response, reused) => (reused ? resets(call, response) : USUAL.execute()),
    });
    await tried.send('confirm', { by: 'manager' });
    expect((await desk.api.get(`${tried.path}?wait=20`)).body.status).toBe('unknown_outcome');
    return tried;
  });
  expect(action.calls('execute')).toHaveLength(1);
});

test.concurrent('every attempt has the same Idempotency-Key and a webhook-id of its own', async () => {
  const execute = (call, response) => (call.body.attempt < 3 ? answers(429)(call, response) : USUAL.execute());
  const action = await run('persistent', { execute });
  expect(action).toMatchObject({ status: 'succeeded', attempts: 3 });
  const sent = (name) => [...new Set(action.calls('execute').map(({ headers }) => headers[name]))];
  expect(sent('idempotency-key')).toEqual([action.idempotency_key]);
  expect(sent('webhook-id')).toHaveLength(3);
});

test.concurrent(
  'a preview is refused only by a stated refusal: a bare 400 is a fault, tried again and then failed',
  async () => {
    // The first preview of a code is never begun twice.
    const refused = await start('refusing', {
      preview: answers(422, { detail: { outcome: 'refused', message: 'Too old' } }),
    });
    expect(refused).toMatchObject({ status: 'refused', message: 'Too old' });
    expect(refused.calls()).toHaveLength(1);
    const failed = await start('plain', { preview: answers(400) });
    expect(failed.status).toBe('failed');
    expect(failed.calls().length).toBeGreaterThan(1);
  },
);

test.concurrent.each([
  ['{allowed: false}', 403, () => ({ allowed: false })],
  ['{}', 403, () => ({})],
  ['{allowed: "false"}', 403, () => ({ allowed: 'false' })],
  ['a stated refusal', 403, answers(403, { outcome: 'refused', message: 'Not yours' })],
  ['a 500', 503, answers(500, { allowed: true })],
])('an authorize that answers %s gives %i, and leaves the action waiting', async (_name, status, authorize) => {
  const action = await start('guarded', { authorize });
  expect((await action.send('confirm', BY)).status).toBe(status);
  expect((await action.read()).status).toBe('awaiting_confirmation');
  expect(action.calls('execute')).toEqual([]);
});

test.concurrent('reconcile is asked again after a reply that settles nothing, until it says applied', async () => {
  const replies = [answers(404), () => ({ outcome: 'unknown' }), USUAL.reconcile];
  const action = await run('reconciled', { execute: resets, reconcile: (...args) => replies.shift()(...args) });
  expect(action).toMatchObject({ status: 'succeeded', message: 'Found it', data: { refund_id: 're_2' } });
  expect(action.calls('execute')).toHaveLength(1);
});

test.concurrent.each([
  [{ safe_to_retry: true }, 'succeeded', 2],
  [{ safe_to_retry: 'true' }, 'retryable_failed', 1],
  [{}, 'retryable_failed', 1],
])('not_applied with %j ends as %s after %i executions', async (vouching, status, executions) => {
  let executed = 0;
  const action = await run('reconciled', {
    execute: (call, response) => (executed++ === 0 ? resets(call, response) : USUAL.execute()),
    reconcile: () => ({ outcome: 'not_applied', ...vouching }),
  });
  expect([action.status, executed]).toEqual([status, executions]);
});

test.concurrent(
  'while a secret is rotated, each call verifies under the old one and the new one, and no other',
  async () => {
    const action = await run('rotating');
    expect(action.status).toBe('succeeded');
    const [{ raw, headers }] = action.calls('execute');
    expect(new Webhook(NEXT_SECRET).verify(raw, headers)).toMatchObject({ hook: 'execute' });
    expect(() => new Webhook(newSecret()).verify(raw, headers)).toThrow();
    expect(() => new Webhook(NEXT_SECRET).verify(raw.replace('cus_1', 'cus_2'), headers)).toThrow();
  },
);

test.concurrent('a host with another secret fails the preview, and the log says what it answered', async () => {
  const action = await start('mismatched');
  expect(action.status).toBe('failed');
  expect((await loggedWith({ action: action.id })).cause).toContain('401');
});

test.concurrent.each([
  [400, { error: 'No such card' }, 'The host answered 400: No such card'],
  [402, { detail: 'No funds' }, 'The host answered 402: No funds'],
  [401, { detail: 'Expected abc' }, 'The host answered 401'],
  [500, { message: 'POST /refunds?token=in-the-url broke' }, 'The host answered 500'],
])('the timeline has the cause of a bare %i with %j', async (status, body, cause) => {
  expect((await run('plain', { execute: answers(status, body) })).timeline.at(-1).cause).toBe(cause);
});

test.concurrent('a failed call leaves its cause in the history, and nothing of the secret or the URL', async () => {
  const action = await run('plain', { execute: resets });
  const events = await eventsOf(desk, action.workflow_id);
  const history = JSON.stringify(events.map((event) => event.constructor.encode(event).finish().toString()));
  expect(history).toContain('ECONNRESET');
  // Only `service` is shown the cause, in the timeline.
  expect(action.timeline.at(-1).cause).toContain('ECONNRESET');
  expect(JSON.stringify({ ...action, timeline: [] })).not.toContain('ECONNRESET');
  expect(JSON.stringify(action)).not.toMatch(/whsec_|in-the-url/);
  expect(history + inspect(workerLog, { depth: null, maxArrayLength: null })).not.toMatch(/whsec_|in-the-url/);
});

test.concurrent.each([
  [202, { outcome: 'pending', message: 'Sent', ref: 'po_1' }, { status: 'submitted', message: 'Sent', ref: 'po_1' }],
  [202, { message: 'Accepted', ref: 'j1' }, { status: 'submitted', message: 'Accepted', ref: 'j1' }],
  [202, { outcome: 'succeeded', message: 'Done' }, { status: 'succeeded' }],
  [202, { message: 'No', ok: false }, { status: 'unknown_outcome' }],
  [207, { message: 'One of two' }, { status: 'unknown_outcome' }],
  [500, { outcome: 'pending', message: 'Sent' }, { status: 'unknown_outcome' }],
  [400, { outcome: 'errored', message: 'Half' }, { status: 'errored', message: 'Half' }],
  [500, { detail: { outcome: 'errored', message: 'Half' } }, { status: 'errored', message: 'Half' }],
])('a %i with %j from execute gives %j', async (status, body, expected) => {
  expect(await run('plain', { execute: answers(status, body) })).toMatchObject({ ...expected, attempts: 1 });
});
