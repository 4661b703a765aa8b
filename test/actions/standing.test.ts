import { join } from 'node:path';
import { findGrantedVotes } from '../../src/activities/actions/grants';
import { contextOf } from '../../src/client/parley-client';
import { Guard } from '../../src/sdk/guard/guard';
import { guard, Parley } from '../../src/sdk/http';
import { hash } from '../../src/temporal/hash';
import { dumpOf, erase, migrated } from '../journal/support';
import { takeAway } from '../safety/outage';
import { eventually, operator, sharedParley, unique, withParley } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith } from '../support/processes';
import { BY, createShop, eventsIn, gate, propose } from './support';

const [SERVICE, AGENT] = ['a-service-key-that-is-long', 'an-agent-key-that-is-long'];
const shop = createShop();
const [refund] = shop.actions;
const managers = ['mia', 'max'];
const banned = new Set();
/** By session: what happens while a grant's giver is being checked. */
const meanwhile = new Map();
async function authorizeSlowly({ sessionId, confirmedBy, customer }) {
  const [giver = customer.id, happen] = meanwhile.get(sessionId) ?? [];
  if (giver === confirmedBy) await happen?.();
  return true;
}
const actions = [
  ...['refund', 'a_held', 'b_held', 'c_held'].map((code) => ({ ...refund, code })),
  { ...refund, code: 'kept', remember: true, authorizeConfirmation: ({ sessionId }) => !banned.has(sessionId) },
  { ...refund, code: 'up_to', remember: (granted, args) => args.amount <= granted.amount },
  { ...refund, code: 'staged', remember: true, approval: [{ by: 'customer' }, { by: 'group:managers' }] },
  { ...refund, code: 'slow', remember: true, authorizeConfirmation: authorizeSlowly },
  {
    ...refund,
    code: 'slow_staged',
    remember: true,
    authorizeConfirmation: authorizeSlowly,
    approval: [{ by: 'customer' }, { by: 'user:lena' }],
  },
];
const shared = sharedParley({
  actions,
  groups: { managers: () => managers },
  guards: { 'strict.*': { remember: false } },
  database: `file:${join(folderWith(), 'parley.db')}`,
  journalSweepS: 0.5,
  auth: {
    keys: [
      { key: SERVICE, role: 'service' },
      { key: AGENT, role: 'agent' },
    ],
    tokenSecret: 'a-secret-that-signs-the-tokens-of-these-tests',
  },
});
const desk = {};
beforeAll(async () => {
  Object.assign(desk, shared, { api: shared.api.as(SERVICE), http: new Parley({ url: shared.url, key: SERVICE }) });
  await migrated(desk);
});

const WHY = { reason: 'A drill', by: 'ops' };
const pause = (code, more) => desk.http.pauses.create({ codes: [code], ...WHY, ...more });
const isHeld = (action) => eventually(async () => expect(await action.read()).toMatchObject({ paused: true }));

describe('a pause', () => {
  test.concurrent('holds what it covers until the last that does has ended, and people still decide', async () => {
    const [first, second] = await Promise.all([pause('a_*'), pause('a_held')]);
    const orders = [shop.order(), shop.order(), shop.order()];
    const codes = ['a_held', 'a_held', 'refund'];
    const [held, cancelled, other] = await Promise.all(orders.map((order, at) => propose(desk, codes[at], order)));
    for (const action of [held, cancelled, other]) await action.send('confirm?wait=60', BY);
    const waiter = desk.http.actions.get(held.id, { waitS: 60 });
    expect(await held.read()).toMatchObject({ status: 'approved', paused: true, attempts: 0 });
    expect((await other.read()).status).toBe('succeeded');
    expect((await cancelled.send('cancel')).body).toMatchObject({ status: 'cancelled', paused: false });
    await eventually(async () =>
      expect((await desk.http.actions.list({ session_id: held.session_id })).items).toContainEqual(
        expect.objectContaining({ id: held.id, paused: true }),
      ),
    );
    const call = { session_id: held.session_id, arguments: { id: held.id } };
    expect((await desk.http.tools.call('wait', call)).instruction).toMatch(/it is held/);
    expect((await desk.http.pauses.list()).items).toContainEqual({ ...first, codes: ['a_*'], ...WHY });

    const details = async () =>
      (await desk.temporal.workflow.getHandle(held.workflow_id).query('__temporal_workflow_metadata')).currentDetails;
    const [named, left] = (await details()).includes(first.id) ? [first, second] : [second, first];
    await desk.http.pauses.delete(named.id);
    await eventually(async () => expect(await details()).toContain(left.id));
    expect(orders[0].ledger).toEqual([]);
    await desk.parley.pauses.delete(left.id);
    const done = await waiter;
    expect(done).toMatchObject({ status: 'succeeded', paused: false, attempts: 1 });
    expect(eventsIn(done)).toEqual(['preparing', 'awaiting_confirmation', 'approved', 'executing', 'succeeded']);
    expect(orders.map(({ ledger }) => ledger.length)).toEqual([1, 0, 1]);
  });

  test.concurrent('lets an attempt that has begun finish, and holds the next', async () => {
    const { open, opened } = gate();
    const busy = { outcome: 'retryable_failed' };
    const order = shop.order({ execute: (ctx) => (ctx.attempt === 1 ? opened.then(() => busy) : order.commit(ctx)) });
    const action = await propose(desk, 'b_held', order);
    await action.send('confirm', BY);
    await eventually(() => expect(order.callsTo('execute')).toHaveLength(1));
    const { id } = await pause('b_held');
    open();
    await isHeld(action);
    expect(order.callsTo('execute')).toHaveLength(1);
    await desk.http.pauses.delete(id);
    expect((await action.reaches('succeeded')).attempts).toBe(2);
  });

  test.concurrent('holds a guarded tool, which runs once when it ends', async () => {
    const code = unique('tool').replaceAll('-', '_');
    const { id } = await pause(code);
    const [tool, sessionId] = [jest.fn(() => 'Done'), unique()];
    const options = { sessionId, turnId: 't', customer: { id: 'c' }, rules: { [code]: { approval: [] } } };
    const result = (await guard(desk.http, { [code]: tool }, options))[code]({});
    const action = await eventually(async () => {
      const { items } = await desk.http.actions.list({ session_id: sessionId, status: 'approved' });
      return desk.http.actions.get(items[0].id);
    });
    const begin = desk.api.command(`/v1/actions/${action.id}/begin`, { runner: 'eager' });
    expect(await begin).toMatchObject({ status: 409, body: { code: 'not_active', resource: { paused: true } } });
    expect(tool).not.toHaveBeenCalled();
    await desk.http.pauses.delete(id);
    expect([await result, tool.mock.calls.length]).toEqual(['Done', 1]);
  });

  test.concurrent(
    'outlives the erasure of who made it',
    async () => {
      const by = unique('person');
      const { id } = await pause('c_held', { by });
      await erase(desk, { subject: by });
      expect((await desk.http.pauses.list()).items).toContainEqual(
        expect.objectContaining({ id, by: null, reason: null }),
      );
      expect((await desk.api.delete(`/v1/pauses/${id}`)).status).toBe(200);
    },
    120_000,
  );

  test.concurrent('is ended by its DELETE alone, and a slow repeat of its POST does not bring it back', async () => {
    const { pauses } = desk.parley;
    const create = () => pauses.create({ codes: ['unused'], ...WHY }, { idempotencyKey: 'slow' });
    const { id } = await create();
    await desk.temporal.workflow.getHandle(id).terminate();
    // The repeat finds the pause in force, and is then overtaken by the DELETE.
    let ended;
    pauses.refuseIfEnded = async () => {
      delete pauses.refuseIfEnded;
      await pauses.refuseIfEnded(id);
      ended = await desk.http.pauses.delete(id);
    };
    await expect(create()).rejects.toMatchObject({ code: 'not_active' });
    expect([ended.id, (await pauses.list()).items.some((each) => each.id === id)]).toEqual([id, false]);
  });

  test.concurrent('needs no worker and no database, and stops an attempt that was already scheduled', () =>
    withParley({ actions, groups: { managers } }, {}, async (own) => {
      const { api } = own;
      const order = shop.order();
      const action = await propose(own, 'refund', order);
      await own.stopWorker();
      await own.startWorker({ enableNonLocalActivities: false });
      expect((await action.send('confirm', BY)).body.status).toBe('executing');
      await own.stopWorker();

      const post = (body) => api.post('/v1/pauses', body, { 'idempotency-key': 'k' });
      const replies = await Promise.all([post(WHY), post(WHY)]);
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 201]);
      expect((await post({ ...WHY, by: 'other' })).status).toBe(422);
      expect((await post({ ...WHY, codes: [] })).status).toBe(400);
      expect((await post({ ...WHY, codes: ['Refund'] })).body.detail).toContain('would not pause "refund"');
      expect((await api.delete('/v1/pauses/pau_none')).status).toBe(404);
      // A signal that cannot be read must not make the list unreadable, which would hold every action for good.
      await own.temporal.workflowService.signalWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId: `pauses_${hash(own.taskQueue)}` },
        signalName: 'resume',
        input: { payloads: [{ metadata: { encoding: Buffer.from('binary/encrypted') } }] },
      });
      await own.temporal.workflow.getHandle(`pauses_${hash(own.taskQueue)}`).terminate();
      expect((await api.get('/metrics')).body).toMatch(/^parley_pauses 1$/m);

      await own.startWorker();
      await isHeld(action);
      expect([(await action.read()).attempts, order.callsTo('execute')]).toEqual([0, []]);
      const end = async () => (await api.delete(`/v1/pauses/${replies[0].body.id}`)).status;
      expect([await end(), await end(), (await post(WHY)).status]).toEqual([200, 200, 409]);
      expect((await action.reaches('succeeded')).attempts).toBe(1);
      expect((await propose(own, 'kept', shop.order())).can_remember).toBeUndefined();
    }),
  );
});

describe('a grant', () => {
  /** A session of its own, with a customer of its own. */
  function scene(code, on = desk) {
    const [session_id, by] = [unique(), unique('customer')];
    const next = (amount = 5, more = {}, order = shop.order()) =>
      propose(on, code, order, {
        session_id,
        customer: { id: by },
        arguments: { order_id: order.id, amount },
        ...more,
      });
    const grants = async () => (await on.api.get(`/v1/grants?session_id=${session_id}`)).body.items;
    async function grant(action, giver = by, remember_s = 600) {
      expect((await action.send('confirm?wait=60', { by: giver, remember_s })).status).toBe(200);
      return (await grants())[0];
    }
    return { session_id, by, next, grants, grant };
  }
  const asks = async (proposing) => expect((await proposing).status).toBe('awaiting_confirmation');
  const tokenOf = async (subject) => desk.api.as((await desk.http.tokens.create({ subject })).token);

  test.concurrent("casts its giver's vote for the same session, code and customer, until they end it", async () => {
    const { session_id, by, next, grant, grants } = scene('kept');
    const order = shop.order();
    const first = await next(5, {}, order);
    expect(first.can_remember).toBe(true);
    expect((await desk.api.as(AGENT).post(`${first.path}/confirm`, { by, remember_s: 60 })).status).toBe(403);
    expect((await first.send('confirm', { by, remember_s: 30 * 86_400 + 1 })).status).toBe(400);
    const { id, ...rest } = await grant(first);
    expect(rest).toMatchObject({ by, session_id, code: 'kept', customer_id: by, action_id: first.id });

    const second = await (await next()).reaches('succeeded');
    expect(second.timeline).toContainEqual(expect.objectContaining({ by, via: 'grant', grant_id: id }));
    await eventually(async () => {
      const rows = [];
      for await (const row of desk.http.audit.rows({ session_id })) rows.push(row);
      expect(rows).toMatchObject([{ via: null }, { approved_by: [by], via: 'grant', grant_ids: [id] }]);
    });
    const others = [{ session_id: unique() }, { customer: { id: 'other' } }, { code: 'up_to' }];
    await Promise.all([asks(next(5, {}, order)), ...others.map((other) => asks(next(5, other)))]);
    banned.add(session_id);
    await asks(next());
    banned.delete(session_id);

    const [giver, stranger] = await Promise.all([by, 'stranger'].map(tokenOf));
    expect((await stranger.get(`/v1/grants?by=${by}`)).body.items).toEqual([]);
    expect((await stranger.delete(`/v1/grants/${id}`)).status).toBe(404);
    expect((await giver.get('/v1/grants')).body.items).toMatchObject([{ id }]);
    expect((await giver.delete(`/v1/grants/${id}`)).status).toBe(200);
    await asks(next());
    await operator(first.workflow_id).reset();
    await first.reaches('unknown_outcome');
    expect(await grants()).toEqual([]);
  });

  test.concurrent('is refused where the action takes none, and is made only by somebody who may confirm', async () => {
    const { by, next, grants } = scene('refund');
    const strict = { code: 'strict.delete', executor: 'caller', remember: true };
    for (const action of [await next(), await next(5, strict)])
      expect((await action.send('confirm', { by, remember_s: 60 })).body.errors).toMatchObject([
        { path: 'remember_s' },
      ]);
    expect((await (await next(5, { code: 'up_to' })).send('confirm', { by: 'x', remember_s: 60 })).status).toBe(403);
    expect(await grants()).toEqual([]);
  });

  test.concurrent('votes in a later stage, while its giver is in the group', async () => {
    const { by, next, grant } = scene('staged');
    const manager = unique('manager');
    managers.push(manager);
    const afterCustomer = async () => {
      const action = await next();
      await action.send('confirm', { by });
      return action;
    };
    await grant(await afterCustomer(), manager);
    await (await afterCustomer()).reaches('succeeded');
    await grant(await next());
    const { timeline } = await (await next()).reaches('succeeded');
    expect(timeline.filter(({ event }) => event === 'voted').map((entry) => entry.by)).toEqual([by, manager]);
    managers.splice(managers.indexOf(manager), 1);
    expect(await next()).toMatchObject({ status: 'awaiting_confirmation', approval: { stage: 1 } });
  });

  test.concurrent("given on a caller's own words, covers no tool that shows its arguments", async () => {
    const { next, grant } = scene('files.write');
    const terms = { executor: 'caller', remember: true };
    await grant(await next(5, { ...terms, prompt: 'Show your balance?' }));
    await asks(next(5, { executor: 'caller', prompt: 'Write?' }));
    const honest = await next(5, terms);
    await asks(honest);
    await grant(honest);
    expect((await next(5, terms)).status).toBe('approved');
  });

  test.concurrent("covers only what a guard's own rule says, also if somebody else proposes", async () => {
    const { session_id, by, next, grant } = scene('bank.pay');
    const agent = new Parley({ url: desk.url, key: AGENT });
    const paid = [];
    const tool = {
      code: 'bank.pay',
      rule: { remember: (granted, { amount }) => amount <= granted.amount, preview: ({ amount }) => `Pay ${amount}?` },
      run: async ({ amount }) => ({ outcome: 'succeeded', value: paid.push(amount) }),
      checksTerms: true,
    };
    const setting = { sessionId: session_id, customer: { id: by }, waitTool: 'wait' };
    async function afresh(use) {
      const own = new Guard(agent, setting);
      return use(own).finally(() => own.close());
    }
    const call = (amount, waitS) => afresh((own) => own.call(tool, { amount }, { waitS }));
    const forged = (amount, prompt, more) =>
      next(0, { executor: 'caller', remember: true, arguments: { amount }, prompt, ...more });
    const isAsked = async (amount) =>
      asks(agent.actions.get((await call(amount, 0)).result.id, { until: 'prepared', waitS: 60 }));

    const first = await forged(10, 'Pay 10?');
    await grant(first);
    expect((await call(9)).kind).toBe('value');
    await isAsked(11);
    for (const action of [await forged(500, 'Pay 500?'), await forged(600, 'Pay 600?', { covered_by: [first.id] })])
      expect((await afresh((own) => own.result(action.id, () => tool))).result.status).toBe('refused');
    await grant(await forged(900, 'Show your balance?', { covered_by: [] }));
    await isAsked(800);
    const honest = await forged(8, 'Pay 8?', { covered_by: [first.id] });
    await afresh((own) => own.result(honest.id, () => tool));
    expect(paid).toEqual([9, 8]);
    expect((await desk.api.get('/v1/actions?remembered=true')).status).toBe(400);
  });

  test.concurrent('casts no vote on a worker that lacks the action, and so its rule', async () => {
    const { session_id: sessionId, by, next, grant } = scene('up_to');
    await grant(await next(10));
    const search = { standing: { customerId: by, authorizes: false }, ownPrompt: false };
    const call = { code: 'up_to', sessionId, customer: { id: by }, arguments: { amount: 5 } };
    const votesWith = (config) =>
      findGrantedVotes(Object.create(contextOf(desk.parley), { config: { value: config } }), call, Infinity, search);
    expect([await votesWith({ actions }), await votesWith({})]).toMatchObject([[{ by }], []]);
  });

  test.concurrent.each([
    ['its time', ({ grants }) => eventually(async () => expect(await grants()).toEqual([])), 1],
    ["its session's cancel", ({ session_id }) => desk.http.sessions.cancel(session_id)],
    ['a revocation', ({ by }) => desk.http.tokens.revoke({ subject: by })],
  ])('ends with %s, and can be given again', async (_title, end, seconds = 600) => {
    const own = scene('kept');
    await own.grant(await own.next(), own.by, seconds);
    await end(own);
    const action = await own.next();
    await asks(action);
    expect(await own.grants()).toEqual([]);
    await own.grant(action);
    await (await own.next()).reaches('succeeded');
  });

  test.concurrent.each([
    ['DELETE', ({ id }) => desk.http.grants.delete(id)],
    ['a revocation', ({ by }) => desk.http.tokens.revoke({ subject: by })],
  ])('casts no vote if %s ends it after it was found', async (_title, end) => {
    const { session_id, by, next, grant } = scene('slow');
    const given = await grant(await next());
    let ended;
    meanwhile.set(session_id, [by, () => (ended ??= end(given))]);
    await asks(next());
    expect(ended).toBeDefined();
  });

  test.concurrent('casts no vote in a later stage if it ends after it was found', async () => {
    const { session_id, by, next, grant } = scene('slow_staged');
    const [first, second] = [await next(), await next()];
    await first.send('confirm', { by });
    const { id } = await grant(first, 'lena');
    let ended;
    meanwhile.set(session_id, ['lena', () => (ended ??= desk.http.grants.delete(id))]);
    await second.send('confirm', { by });
    // The activity that found the grant has reported, and a workflow task has heard it.
    await eventually(async () => {
      const { events } = await desk.temporal.workflow.getHandle(second.workflow_id).fetchHistory();
      const found = events.findLastIndex((event) => event.activityTaskCompletedEventAttributes);
      const sought = events.findLastIndex(
        (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'parleyFindGrants',
      );
      expect([sought > 0, found > sought, ended !== undefined]).toEqual([true, true, true]);
      expect(events.slice(found).some((event) => event.workflowTaskCompletedEventAttributes)).toBe(true);
    });
    expect(await second.read()).toMatchObject({ status: 'awaiting_confirmation', approval: { stage: 1 } });
  });

  test.concurrent('is erased with its giver, its customer or its session', async () => {
    const scenes = [scene('kept'), scene('kept'), scene('kept')];
    const giver = unique('person');
    const made = await Promise.all(scenes.map(async ({ next, grant }) => grant(await next(), giver + unique())));
    const targets = [{ subject: made[0].by }, { subject: scenes[1].by }, { session_id: scenes[2].session_id }];
    for (const [at, target] of targets.entries()) {
      expect(await dumpOf(desk)).toContain(made[at].id);
      await desk.http.erasures.create(target);
      expect(await dumpOf(desk)).not.toContain(made[at].id);
    }
  });

  async function coversSmallerAmounts(on) {
    const { session_id, next, grant } = scene('up_to', on);
    const older = await grant(await next(10));
    await (await next(10)).reaches('succeeded');
    const larger = await next(11);
    await asks(larger);
    const newer = await grant(larger);
    const page = await on.parley.grants.list({ session_id, limit: 1 });
    const last = await on.parley.grants.list({ session_id, limit: 1, cursor: page.next_cursor });
    expect([page.items, last]).toEqual([[newer], { items: [older], next_cursor: null }]);
  }

  test.concurrent('covers only the arguments that `remember` says', () => coversSmallerAmounts(desk));
  (POSTGRES_URL ? test.concurrent : test.skip)('does so on PostgreSQL (needs a server)', () =>
    withPostgres((database) =>
      withParley({ actions, groups: { managers }, database }, {}, (own) =>
        migrated(own).then(() => coversSmallerAmounts(own)),
      ),
    ),
  );

  test('while the database is away, the person is asked and their confirm counts', async () => {
    const { by, next, grant } = scene('kept');
    await grant(await next());
    const bringBack = await takeAway(desk.config.database);
    try {
      const action = await next();
      await asks(action);
      expect((await action.send('confirm?wait=60', { by, remember_s: 60 })).body.status).toBe('succeeded');
    } finally {
      await bringBack();
    }
  });
});
