import { Parley } from '../../src/sdk/http';
import { receiver } from '../support/host';
import { eventually, operator, sharedParley, unique, withParley } from '../support/parley';
import { BY, createShop, eventsIn, gate, proposal, propose } from './support';

const shop = createShop();
const heard = receiver();
const desk = sharedParley({
  actions: [
    ...shop.actions,
    { ...shop.actions[0], code: 'overdue', reconcileForS: 1 },
    { ...shop.actions[0], code: 'once', maxAttempts: 1 },
  ],
  onEvent: heard.onEvent,
});
let http;
beforeAll(() => void (http = new Parley({ url: desk.url })));

const finished = (id) => http.actions.get(id, { waitS: 60, until: 'finished' });
const found = async (query) => (await http.actions.list(query)).items.map(({ id }) => id);
const twinOf = async (code, order) =>
  (await desk.api.post('/v1/actions', proposal(code, order, { session_id: unique() }))).body;

async function confirmed(code, script = {}) {
  const ref = unique('po');
  const order = shop.order({ execute: () => ({ outcome: 'pending', message: 'On its way', ref }), ...script });
  const action = await propose(desk, code, order);
  return { order, action, ref, first: await http.actions.confirm(action.id, BY, { waitS: 60 }) };
}

test.concurrent.each([
  ['applied', 'succeeded'],
  ['refused', 'refused'],
  ['errored', 'errored'],
])('a pending attempt wakes its waiter, holds its twins, and is found and resolved as %s', async (outcome, status) => {
  const { order, action, ref, first } = await confirmed('refund');
  expect(first).toMatchObject({ status: 'submitted', message: 'On its way', ref });
  expect(await found({ ref })).toEqual([action.id]);
  expect(await found({ ref, status: 'succeeded' })).toEqual([]);
  expect((await twinOf('refund', order)).code).toBe('duplicate_action');
  expect((await action.send('cancel', {})).status).toBe(409);
  expect((await action.send('resolve', { outcome, by: 'bank', ref: 'another' })).body.code).toBe('stale');

  const waiting = finished(action.id);
  await action.send('resolve', { outcome, by: 'bank', message: 'So it ended' });
  expect(await waiting).toMatchObject({ status, message: 'So it ended', attempts: 1 });
  expect(Boolean((await twinOf('refund', order)).repeats)).toBe(outcome !== 'refused');
  expect(await found({ ref })).toEqual([action.id]);
  await eventually(() =>
    expect(heard.typesOf(action.id)).toEqual(expect.arrayContaining(['action.submitted', `action.${status}`])),
  );
});

test.concurrent('actions that share a ref are all found, by those who may see them', async () => {
  const ref = unique("batch '");
  const execute = () => ({ outcome: 'pending', ref });
  const [one, two] = await Promise.all([confirmed('refund', { execute }), confirmed('refund', { execute })]);
  const ids = [one.action.id, two.action.id].sort();
  await eventually(async () => expect(await found({ ref })).toEqual(ids));
  const { next_cursor: cursor } = await http.actions.list({ ref, limit: 1 });
  expect(await found({ ref, cursor })).toEqual(ids.slice(1));
  const scope = { subject: 'cus_1', sessionIds: [one.action.session_id], ids: [] };
  expect((await desk.parley.actions.list({ ref }, { scope })).items).toMatchObject([{ id: one.action.id }]);
  expect(await found({ ref: unique() })).toEqual([]);
  expect((await desk.api.get('/v1/actions?ref=')).status).toBe(400);
  expect((await desk.api.get('/v1/actions?ref=a&order=ended')).status).toBe(400);
});

test.concurrent('reconcile finds a lost attempt pending, and later refused', async () => {
  const answers = [
    { outcome: 'pending', message: 'Queued', ref: 17 },
    { outcome: 'refused', message: 'Bounced' },
  ];
  const script = { execute: () => Promise.reject(new Error('lost')), reconcile: () => answers.shift() };
  const done = await finished((await confirmed('reconciled', script)).action.id);
  expect(done).toMatchObject({ message: 'Bounced', ref: '17' });
  expect(eventsIn(done).slice(2)).toEqual(['executing', 'reconciling', 'submitted', 'refused']);
});

test.concurrent('a Reset forgets neither that an attempt was pending nor that it errored', async () => {
  const reconcile = () => ({ outcome: 'not_applied' });
  const execute = () => ({ outcome: 'errored', message: 'Half of it' });
  const [half, pending] = await Promise.all([
    confirmed('reconciled', { execute, reconcile }),
    confirmed('reconciled', { reconcile }),
  ]);
  await desk.temporal.workflow.getHandle(half.action.workflow_id).result();
  await Promise.all([half, pending].map(({ action }) => operator(action.workflow_id).reset()));
  const result = await desk.temporal.workflow.getHandle(half.action.workflow_id).result();
  expect(result).toMatchObject({ status: 'errored', message: 'Half of it' });
  await eventually(async () => {
    const action = await pending.action.read();
    expect(eventsIn(action).slice(-2)).toEqual(['reconciling', 'submitted']);
    expect(action.ref).toBe(pending.ref);
  });
});

test.concurrent('a webhook settles a retried attempt by its ref, after a Terminate and with no worker', () =>
  withParley({ actions: desk.config.actions }, {}, async (own) => {
    const ref = unique('po');
    const execute = ({ attempt }) => (attempt === 1 ? { outcome: 'retryable_failed' } : { outcome: 'pending', ref });
    const action = await propose(own, 'once', shop.order({ execute }));
    await action.send('confirm', BY);
    await action.reaches('retryable_failed');
    await action.send('retry', {});
    await action.reaches('submitted');
    await own.stopWorker();
    await own.temporal.workflow.getHandle(action.workflow_id).terminate();

    expect((await own.api.post(`${action.path}/resolve`, { outcome: 'refused', by: 'bank', ref })).status).toBe(202);
    await own.startWorker();
    await action.reaches('refused');
  }),
);

test.concurrent('what is pending for too long is unknown, and its webhook still settles it', async () => {
  const { action, ref } = await confirmed('overdue');
  expect((await finished(action.id)).status).toBe('unknown_outcome');
  expect(await found({ ref })).toEqual([action.id]);
  await action.send('resolve', { outcome: 'applied', by: 'bank', ref });
  await action.reaches('succeeded');
});

test.concurrent('a webhook that overtakes execute settles the action', async () => {
  const { open, opened } = gate();
  const order = shop.order({ execute: () => opened });
  const action = await propose(desk, 'refund', order);
  await action.send('confirm', BY);
  const body = { outcome: 'applied', by: 'bank', message: 'Paid' };
  expect((await action.send('resolve', body)).status).toBe(409);
  expect((await action.send('resolve', { ...body, ref: order.id })).status).toBe(200);
  open({ outcome: 'pending', ref: order.id });
  expect(await finished(action.id)).toMatchObject({ status: 'succeeded', message: 'Paid' });
});

test.concurrent('an errored attempt, thrown or returned, is never tried again or called harmless', async () => {
  const half = { outcome: 'errored', message: 'Half of it' };
  for (const execute of [() => half, () => Promise.reject(new Error('x', { cause: half }))]) {
    const { first, order } = await confirmed('refund', { execute });
    expect(first).toMatchObject({ status: 'errored', message: 'Half of it', attempts: 1 });
    const { session_id, customer } = proposal('refund', order);
    const call = { session_id, customer, arguments: { order_id: order.id } };
    expect(await http.tools.call('refund', call)).toMatchObject({ earlier: { status: 'errored' } });
  }
});
