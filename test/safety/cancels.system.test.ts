import { createHash } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { SignJWT } from 'jose';
import Database from 'libsql';
import pMap from 'p-map';
import { ParleyClient, statusOf } from '../../src/client';
import { authorKey } from '../../src/store';
import { BY, createShop, gate, proposal } from '../actions/support';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith } from '../support/processes';
import { makeReadOnly, takeAway } from './outage';

/* A session's cancel and a revocation, under races, outages and clocks that differ. */

const shop = createShop();
const tokenSecret = 'a-secret-that-signs-the-tokens-of-these-tests';
const database = `file:${folderWith()}/parley.db`;
const desk = sharedParley({
  actions: [...shop.actions, { ...shop.actions[0], code: 'unasked', approval: [] }],
  auth: { keys: [{ key: 'the-service-key', role: 'service' }], tokenSecret },
  publicUrl: 'https://parley.example',
  database,
});
const service = () => desk.api.as('the-service-key');

async function proposeIn(session_id, code = 'refund', script = {}) {
  const order = shop.order(script);
  const { id, status } = await desk.parley.actions.create(proposal(code, order, { session_id }));
  if (status === 'preparing') await desk.parley.actions.get(id, { waitS: 60, until: 'prepared' });
  return { id, order };
}

const confirm = ({ id }) => desk.parley.actions.confirm(id, BY).then(statusOf, ({ code }) => code);
const outcomeOf = async ({ id, order }) => [
  (await desk.parley.actions.get(id, { waitS: 30, until: 'outcome' })).status,
  order.ledger.length,
];

async function withClock(aheadMs, work) {
  const { now } = Date;
  const clock = jest.spyOn(Date, 'now').mockImplementation(() => now() + aheadMs);
  return work().finally(() => clock.mockRestore());
}

async function during(fault, work) {
  const end = await fault(database);
  return work().finally(end);
}

const stopWorker = () => desk.stopWorker().then(() => () => desk.startWorker());

/** Cancels from an API that finds nothing to signal, so that only the cancel's mark stands in the way. */
async function cancelBlindly(session) {
  const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
  connection.workflowService.listWorkflowExecutions = () => Promise.reject(new Error('The index is away'));
  const parley = new ParleyClient({ ...desk.config, client: new Client({ connection }) });
  const reply = await parley.sessions.cancel(session, { reason: 'New topic' });
  expect([statusOf(reply), reply.cancelled]).toEqual([202, []]);
  await parley.close().then(() => connection.close());
}

test('when confirms race the cancel of a large session, each action is either named or paid', async () => {
  const session = unique();
  const actions = await pMap([...Array(40)], () => proposeIn(session), { concurrency: 8 });
  const racers = actions.slice(0, 20);
  const [{ cancelled }] = await Promise.all([
    desk.parley.sessions.cancel(session),
    pMap(racers, confirm, { concurrency: 2 }),
  ]);
  await Promise.all(actions.slice(-10).map(confirm));

  expect(cancelled).toEqual(expect.arrayContaining(actions.slice(20).map(({ id }) => id)));
  for (const action of actions) {
    const outcomes = [['cancelled', 0], ...(cancelled.includes(action.id) ? [] : [['succeeded', 1]])];
    expect(outcomes).toContainEqual(await outcomeOf(action));
  }
});

test('a confirm that was stored before the cancel counts, also when it comes again, and is not named', async () => {
  const session = unique();
  const [early, late] = await Promise.all([proposeIn(session), proposeIn(session)]);
  await during(stopWorker, async () => {
    const first = confirm(early);
    await eventually(async () => expect((await desk.parley.actions.get(early.id)).processing).toHaveLength(1));
    const reply = await desk.parley.sessions.cancel(session);
    expect([statusOf(reply), reply.cancelled]).toEqual([202, [late.id]]);
    expect(await Promise.all([first, confirm(early), confirm(late)])).toEqual([202, 202, 'not_active']);
  });
  expect([await outcomeOf(early), await outcomeOf(late)]).toEqual([
    ['succeeded', 1],
    ['cancelled', 0],
  ]);
});

test('a cancel that has not reached an action stops its confirm, and its approval by a policy', async () => {
  const session = unique();
  const preview = gate();
  const waiting = await proposeIn(session);
  const order = shop.order({ preview: () => preview.opened });
  const creating = desk.parley.actions.create(proposal('unasked', order, { session_id: session }));
  await eventually(() => expect(order.callsTo('preview')).not.toEqual([]));
  await cancelBlindly(session);
  preview.open('Refund?');

  expect(await confirm(waiting)).toBe('not_active');
  for (const action of [waiting, { id: (await creating).id, order }]) {
    expect(await outcomeOf(action)).toEqual(['cancelled', 0]);
    expect((await desk.parley.actions.get(action.id)).timeline.at(-1).reason).toBe('New topic');
  }
  expect(await outcomeOf(await proposeIn(session, 'unasked'))).toEqual(['succeeded', 1]);
});

test('a cancel that has not reached an approved action lets no runner begin it', async () => {
  const { actions } = desk.parley;
  const body = { ...proposal('files.delete', shop.order()), executor: 'caller', approval: [] };
  const { id } = await actions.create(body);
  expect((await actions.get(id, { waitS: 30, until: 'outcome' })).status).toBe('approved');
  await cancelBlindly(body.session_id);
  await expect(actions.begin(id, { runner: 'a' })).rejects.toMatchObject({ code: 'not_active' });
  await eventually(async () => expect(await actions.get(id)).toMatchObject({ status: 'cancelled', runner: null }));
});

test.each([2500, -2500])('a cancel covers what came before it and nothing later, on a clock %i ms off', async (ms) => {
  const session = unique();
  const before = await withClock(ms, () => proposeIn(session));
  expect((await withClock(-ms, () => desk.parley.sessions.cancel(session))).cancelled).toEqual([before.id]);
  const after = await withClock(ms, () => proposeIn(session));
  expect([await confirm(before), await confirm(after)]).toEqual(['not_active', 200]);
});

test.each([
  ['away', takeAway],
  ['read-only', makeReadOnly],
])('a cancel names what was created while the database was %s, during that and just after', async (_title, fault) => {
  const [first, second] = [unique(), unique()];
  const missed = await during(fault, async () => {
    const { id } = await proposeIn(first);
    expect((await desk.parley.sessions.cancel(first)).cancelled).toEqual([id]);
    return proposeIn(second);
  });
  expect((await desk.parley.sessions.cancel(second)).cancelled).toEqual([missed.id]);
});

test('many cancels of one session at once all succeed', async () => {
  const session = unique();
  const { id } = await proposeIn(session);
  const replies = await Promise.all(Array.from({ length: 15 }, () => desk.parley.sessions.cancel(session)));
  expect(replies.flatMap(({ cancelled }) => cancelled)).toContain(id);
});

test.each([2500, -2500])(
  'a revocation ends earlier tokens and links and no later ones, on a clock %i ms off',
  async (ms) => {
    const subject = unique('person');
    const { id: resource_id } = await proposeIn(unique());
    const issue = () =>
      withClock(ms, async () => ({
        ...(await service().post('/v1/tokens', { subject })).body,
        ...(await desk.parley.links.create({ resource_id, subject })),
      }));
    const statusesOf = async ({ token, url }) => [
      (await desk.api.as(token).get('/v1/me')).status,
      (await desk.api.get(new URL(url).pathname)).status,
    ];
    const earlier = await issue();
    await service().post('/v1/tokens/revoke', { subject });
    const later = await issue();
    expect([await statusesOf(earlier), await statusesOf(later)]).toEqual([
      [401, 404],
      [200, 200],
    ]);
  },
);

test('a token that 0.2.0 revoked stays revoked, and is not trusted while the database is away', async () => {
  const key = createHash('sha256').update(`parley:${tokenSecret}`).digest();
  const statusOfOld = async (sub) => {
    const claims = { sub, aud: 'parley', session_ids: [], room_ids: [], iat: 1000, exp: Date.now() / 1000 + 60 };
    const token = await new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(new Uint8Array(key));
    return (await desk.api.as(token).get('/v1/me')).status;
  };
  const file = new Database(database.slice('file:'.length));
  await eventually(() =>
    file.exec(`insert into parley_revocations values ('${authorKey('gone')}', '2026-01-01T00:00:00.000Z')`),
  );
  file.close();
  expect([await statusOfOld('gone'), await statusOfOld('here')]).toEqual([401, 200]);
  expect(await during(takeAway, () => statusOfOld('gone'))).toBe(503);
});
