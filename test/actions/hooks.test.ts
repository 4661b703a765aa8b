import { startHost } from '../support/host';
import { eventually, sharedParley, unique } from '../support/parley';
import { RetryableActionError } from '../../src';
import { BY, createShop, proposal, propose } from './support';

/* What a host's hooks may say, as functions and over HTTP, and what Parley makes of it. */

const shop = createShop();
const [refund] = shop.actions;
const remote = { code: 'remote', description: 'Refund', input: {}, hooks: ['authorize'] };
const USUAL = { preview: { prompt: 'Sure?' }, authorize: { allowed: true }, execute: { message: 'Done' } };
let host;
beforeAll(async () => {
  // The arguments script the host's replies.
  host = await startHost(({ body: { hook, arguments: script } }, response) => {
    const [status, body] = script[hook] ?? [200, USUAL[hook]];
    response.statusCode = status;
    return body;
  });
  Object.assign(remote, { url: host.url, secret: host.secret });
});
afterAll(() => host.close());
// There is no database here, so lists come from Temporal's index.
const desk = sharedParley({ actions: [{ ...refund, maxAttempts: 1 }, remote] });

const scripted = (script) => propose(desk, 'remote', { id: unique() }, { arguments: { id: unique(), ...script } });
const outcomeOf = async (action) => (await action.send('confirm?wait=30', BY)).body;

test.concurrent.each([{}, { allowed: null }, { allowed: 1 }, { allowed: 'true' }])(
  'a URL host that answers %j allows nobody',
  async (body) => {
    const action = await scripted({ authorize: [200, body] });
    expect((await action.send('confirm', BY)).status).toBe(403);
  },
);

test.concurrent.each(['whatever', 'Refused', 'Pending', '', false, 0])('the outcome %j is unknown', async (outcome) => {
  const result = { outcome, message: 'Hm' };
  const thrown = Object.assign(new Error('Hm', { cause: new RetryableActionError('Busy') }), { outcome });
  const actions = await Promise.all([
    propose(desk, 'refund', shop.order({ execute: () => result })),
    propose(desk, 'refund', shop.order({ execute: () => Promise.reject(thrown) })),
    ...[200, 422, 429].map((status) => scripted({ execute: [status, result] })),
  ]);
  const outcomes = await Promise.all(actions.map(outcomeOf));
  expect(outcomes.map(({ status }) => status)).toEqual(Array(5).fill('unknown_outcome'));
  const unsure = await scripted({ authorize: [200, { allowed: true, outcome }] });
  expect((await unsure.send('confirm', BY)).status).toBe(503);
});

test.concurrent.each(['succeeded', 'applied'])(
  'the outcome "%s" is a success, but not in an error',
  async (outcome) => {
    const reply = (status) => scripted({ execute: [status, { outcome, message: 'Done' }] }).then(outcomeOf);
    expect([(await reply(200)).status, (await reply(400)).status]).toEqual(['succeeded', 'unknown_outcome']);
  },
);

test.concurrent.each([
  [
    { detail: [{ loc: ['body', 'amount'], msg: 'must be positive', input: 'private' }] },
    ': body.amount: must be positive',
  ],
  [{ detail: 'No such order' }, ': No such order'],
  [{ message: 'No such order' }, ': No such order'],
  [{}, '.'],
])('a 422 at preview with %j tells the model what to correct', async (body, complaint) => {
  const call = { session_id: unique(), customer: { id: unique() }, arguments: { preview: [422, body] } };
  const result = await desk.parley.tools.call('remote', call, { waitS: 30 });
  expect(result).toMatchObject({ status: 'refused', message: `These arguments were not accepted${complaint}` });
  expect(result.instruction).toContain('correct the arguments');
  expect((await desk.parley.actions.get(result.id)).timeline.at(-1).cause).toContain('The host answered 422');
});

test.concurrent('a prompt that is too long tells the model so, and the operator its size', async () => {
  const { code, ...call } = proposal('refund', shop.order({ preview: () => 'é'.repeat(17_000) }));
  const result = await desk.parley.tools.call(code, call, { waitS: 30 });
  expect(result).toMatchObject({ status: 'refused', message: expect.stringContaining('Shorten the arguments') });
  expect((await desk.parley.actions.get(result.id)).timeline.at(-1).cause).toContain('34000 bytes');
});

test.concurrent.each(['terminate', 'cancel'])('a retryable action reads failed after a %s', async (verb) => {
  const order = shop.order({ execute: () => Promise.reject(new RetryableActionError('Busy')) });
  const action = await propose(desk, 'refund', order);
  expect((await outcomeOf(action)).status).toBe('retryable_failed');
  await desk.temporal.workflow.getHandle(action.workflow_id)[verb]();

  expect(await action.reaches('failed')).toMatchObject({ retry_until: null });
  const listed = async (status) => (await desk.parley.actions.list({ session_id: action.session_id, status })).items;
  await eventually(async () => expect(await listed('failed')).toMatchObject([{ id: action.id }]));
  expect(await listed('retryable_failed')).toEqual([]);
  expect(await propose(desk, 'refund', order)).toMatchObject({ status: 'awaiting_confirmation', repeats: null });
});
