import { join } from 'node:path';
import Database from 'libsql';
import { ParleyClient } from '../../src/client';
import { checkConfig } from '../../src/config';
import { guard, Parley } from '../../src/sdk/http';
import { migrated } from '../journal/support';
import { takeAway } from '../safety/outage';
import { startHost } from '../support/host';
import { eventually, sharedParley, unique, workerLog } from '../support/parley';
import { folderWith } from '../support/processes';
import { gate } from './support';

const [AGENT, SERVICE] = ['an-agent-key-that-is-long', 'a-service-key-that-is-long'];
const MANAGERS = [{ by: 'group:managers' }];
const sum = ({ amount }) => amount;
const day = { name: 'day', sum, per: 'customer', windowS: 86_400, max: 500, over: MANAGERS };
const cap = { name: 'cap', sum, per: 'session', windowS: 86_400, max: 0.3, over: 'refuse' };
const all = { name: 'all', windowS: 86_400, max: 1000, over: 'refuse' };

const paid = [];
const hangs = gate();
const base = {
  description: 'Pay',
  input: { type: 'object' },
  preview: (_ctx, { amount }) => `Pay ${amount}?`,
  async execute({ customer }, { amount, outcome }) {
    if (outcome === 'hang') await hangs.opened;
    if (outcome) return { outcome: outcome === 'hang' ? 'errored' : outcome, message: 'No' };
    paid.push({ customer: customer.id, amount });
    return { message: 'Paid' };
  },
};
const settings = {
  actions: [
    { ...base, code: 'auto', approval: [], limits: [day] },
    { ...base, code: 'asked', limits: [day] },
    { ...base, code: 'amendable', reviewAmendment: () => 'keep', limits: [day] },
    { ...base, code: 'capped', reviewAmendment: () => 'keep', limits: [day, cap] },
    { ...base, code: 'shared', approval: [], limits: [day, all] },
    { ...base, code: 'managed', approval: MANAGERS, limits: [day, { ...day, name: 'week' }] },
  ],
  guards: { 'bank.*': { limits: [cap] }, 'bank.send': { approval: [] } },
  groups: { managers: ['mia'] },
  auth: {
    keys: [
      { key: AGENT, role: 'agent' },
      { key: SERVICE, role: 'service' },
    ],
    tokenSecret: 'a-secret-that-signs-the-tokens-of-these-tests',
  },
  database: `file:${join(folderWith(), 'parley.db')}`,
  journalSweepS: 0.5,
};
let host;
beforeAll(async () => {
  host = await startHost(() => ({ prompt: 'Pay?', message: 'Paid' }));
  const { description, input } = base;
  settings.actions.push({
    code: 'hosted',
    description,
    input,
    url: host.url,
    secret: host.secret,
    approval: [],
    limits: [cap],
  });
});
afterAll(() => host.close());
const desk = sharedParley(settings);
beforeAll(() => migrated(desk));

/** A customer in a session of their own. */
function customer() {
  const [id, session_id] = [unique('customer'), unique()];
  const { actions, limits } = desk.parley;
  return {
    id,
    session_id,
    paid: () => paid.filter((each) => each.customer === id).map(({ amount }) => amount),
    async propose(code, amount, extra) {
      const body = { session_id, code, customer: { id }, arguments: { order: unique(), amount, ...extra } };
      return actions.get((await actions.create(body)).id, { waitS: 60, until: 'prepared' });
    },
    used: async (name = 'day') =>
      (await limits.list({ customer_id: id, session_id })).items.find((item) => item.name === name).used,
  };
}
const outcomeOf = ({ id }) => desk.parley.actions.get(id, { waitS: 60, until: 'outcome' });
const confirm = ({ id }, by, revision) => desk.parley.actions.confirm(id, { by, revision }, { waitS: 60 });
const handleOf = ({ workflow_id }) => desk.temporal.workflow.getHandle(workflow_id);

function rows(query) {
  const file = new Database(settings.database.slice('file:'.length));
  try {
    return file.prepare(query).all();
  } finally {
    file.close();
  }
}
/** Waits for the ledger itself, since a read of the limits would settle the line. */
const settles = ({ idempotency_key }, state) =>
  eventually(() =>
    expect(rows(`select state from parley_charges where run_id = '${idempotency_key}'`)).toEqual([{ state }]),
  );

test('parallel proposals pay up to the limit, and staff alone learn by how much the rest are over', async () => {
  const kim = customer();
  const proposed = await Promise.all(Array.from({ length: 7 }, () => kim.propose('auto', 100)));
  await Promise.all(proposed.filter(({ over_limit }) => over_limit.length === 0).map(outcomeOf));
  expect(kim.paid()).toEqual([100, 100, 100, 100, 100]);
  const over = proposed
    .filter(({ over_limit }) => over_limit.length > 0)
    .sort((a, b) => a.overages[0].excess - b.overages[0].excess);
  expect(over).toMatchObject(
    [100, 200].map((excess) => ({
      status: 'awaiting_confirmation',
      over_limit: ['day'],
      overages: [{ name: 'day', max: 500, excess }],
    })),
  );

  const service = new Parley({ url: desk.url, key: SERVICE });
  const seenBy = async (token) => (await desk.api.as(token).get(`/v1/actions/${over[0].id}`)).body;
  const tokenOf = async (subject, session_ids) => (await service.tokens.create({ subject, session_ids })).token;
  expect(await seenBy(await tokenOf('mia'))).toHaveProperty('overages.0.excess', 100);
  for (const seen of [await seenBy(AGENT), await seenBy(await tokenOf(kim.id, [kim.session_id]))]) {
    expect(seen.over_limit).toEqual(['day']);
    expect(seen).not.toHaveProperty('overages');
  }
  expect((await handleOf(over[0]).query('__temporal_workflow_metadata')).currentDetails).toMatch(
    /over the limit .*day.* of 500 by 100/,
  );

  await expect(confirm(over[0], kim.id)).rejects.toMatchObject({ code: 'not_authorized' });
  expect((await confirm(over[0], 'mia')).status).toBe('succeeded');
  await desk.parley.actions.decline(over[1].id, { by: 'mia' });
  await Promise.all([settles(over[0], 'spent'), settles(over[1], 'returned')]);
  expect((await service.limits.list({ customer_id: kim.id })).items).toEqual([
    { name: 'day', max: 500, used: 600 },
    { name: 'all', max: 1000, used: 0 },
    { name: 'week', max: 500, used: 0 },
  ]);
});

test.concurrent("the stages follow the customer's, and nobody is needed twice", async () => {
  const kim = customer();
  const stagesOf = async (code) => (await kim.propose(code, 501)).approval.stages.map(({ by }) => by.join());
  expect(await stagesOf('asked')).toEqual(['customer', 'group:managers']);
  expect(await stagesOf('managed')).toEqual(['group:managers']);
});

test.concurrent('decimals reach a limit exactly, and a refusal charges no limit at all', async () => {
  const kim = customer();
  const [first, second] = [await kim.propose('capped', 0.1), await kim.propose('capped', 0.2)];
  expect(second).toMatchObject({ status: 'awaiting_confirmation', over_limit: [] });
  expect(await kim.propose('capped', 0.01)).toMatchObject({
    status: 'refused',
    over_limit: ['cap'],
    message: expect.stringMatching(/limit/),
  });
  const raise = desk.parley.actions.amend(first.id, { by: kim.id, arguments: { amount: 0.11 } }, { waitS: 60 });
  await expect(raise).rejects.toMatchObject({ code: 'forbidden', message: expect.stringMatching(/limit/) });
  expect([await kim.used(), await kim.used('cap')]).toEqual([0.3, 0.3]);
});

test.concurrent('a URL host is never asked to execute what is over its limit', async () => {
  const kim = customer();
  expect((await outcomeOf(await kim.propose('hosted', 0.3))).status).toBe('succeeded');
  expect((await kim.propose('hosted', 0.1)).status).toBe('refused');
  const amountsTo = (hook) => host.calls.flatMap(({ body }) => (body.hook === hook ? [body.arguments.amount] : []));
  expect([new Set(amountsTo('preview')), amountsTo('execute')]).toEqual([new Set([0.3, 0.1]), [0.3]]);
});

test.concurrent.each([[-1], ['5'], [undefined]])('a sum of %p fails the action', async (amount) => {
  const { status, timeline } = await customer().propose('auto', amount);
  expect([status, timeline.at(-1).cause]).toEqual(['failed', expect.stringContaining('"day"')]);
});

test.concurrent('an amendment changes the charge, and one that goes over gains the stages', async () => {
  const kim = customer();
  const action = await kim.propose('amendable', 400);
  const amend = (amount, revision) =>
    desk.parley.actions.amend(action.id, { by: kim.id, revision, arguments: { amount } }, { waitS: 60 });
  await amend(100, 1);
  await eventually(async () => expect(await kim.used()).toBe(100));
  expect(await amend(650, 2)).toMatchObject({
    overages: [{ excess: 150 }],
    approval: { stages: [{}, { by: ['group:managers'] }] },
  });
  expect(await kim.used()).toBe(650);
});

test.concurrent(
  'a charge stays for an error, and comes back for a refusal or a Terminate before any attempt',
  async () => {
    const kim = customer();
    const [errored, refused, waiting] = await Promise.all([
      kim.propose('auto', 1, { outcome: 'errored' }),
      kim.propose('auto', 20, { outcome: 'refused' }),
      kim.propose('asked', 300),
    ]);
    await handleOf(waiting).terminate();
    await Promise.all([settles(errored, 'spent'), settles(refused, 'returned'), settles(waiting, 'returned')]);
    expect(await kim.used()).toBe(1);
  },
);

test.concurrent('a Terminate during an attempt keeps the charge until somebody knows', async () => {
  const kim = customer();
  const action = await kim.propose('auto', 300, { outcome: 'hang' });
  await handleOf(action).terminate().finally(hangs.open);
  expect(await kim.used()).toBe(300);
  await desk.parley.actions.resolve(action.id, { outcome: 'refused', by: 'ops' }, { waitS: 60 });
  await eventually(async () => expect(await kim.used()).toBe(0));
});

test.concurrent('a Reset neither charges a paid action again nor gives its charge back', async () => {
  const kim = customer();
  const action = await kim.propose('auto', 300);
  await handleOf(action).result();
  await desk.temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: action.workflow_id },
    workflowTaskFinishEventId: 4,
    requestId: unique(),
  });
  await eventually(async () => expect((await desk.parley.actions.get(action.id)).status).toBe('unknown_outcome'));
  await handleOf(action).terminate();
  expect([await kim.used(), kim.paid()]).toEqual([300, [300]]);
});

test.concurrent("a guard's limits hold for a tool that its caller runs, however its name is spelt", async () => {
  const { id, session_id: sessionId, used } = customer();
  const sent = [];
  const send = ({ amount }) => sent.push(amount);
  const parley = new Parley({ url: desk.url, key: AGENT });
  const tools = await guard(parley, { 'bank.send': send }, { sessionId, turnId: 't', customer: { id } });
  await tools['bank.send']({ amount: 0.2 });
  expect(await tools['bank.send']({ amount: 0.25 })).toMatchObject({ status: 'refused' });
  expect([sent, await used('cap')]).toEqual([[0.2], 0.2]);
  const misspelt = { session_id: sessionId, customer: { id }, code: 'Bank.pay', arguments: {}, executor: 'caller' };
  await expect(parley.actions.create(misspelt)).rejects.toThrow(/spelling/);
});

test.concurrent('an agent frees the charge of what it ran itself, and not of what a gateway ran', async () => {
  const { id: customerId, session_id, used } = customer();
  const { actions } = new Parley({ url: desk.url, key: AGENT });
  async function inDoubt(runner, amount) {
    const proposal = { session_id, customer: { id: customerId }, code: 'bank.send', arguments: { amount } };
    const { id } = await actions.create({ ...proposal, executor: 'caller', runner });
    await eventually(async () => expect((await actions.get(id)).status).toBe('executing'));
    await actions.report(id, { runner, outcome: 'unknown_outcome' }, { waitS: 60 });
    return (outcome, as = actions) => as.resolve(id, { outcome, by: 'me' }, { waitS: 60 });
  }
  const [own, gateways] = [await inDoubt('run_1', 0.1), await inDoubt('secret_1', 0.05)];
  for (const outcome of ['not_applied', 'refused'])
    await expect(gateways(outcome)).rejects.toMatchObject({ code: 'forbidden' });
  await own('refused');
  await eventually(async () => expect(await used('cap')).toBe(0.05));
  await gateways('refused', desk.parley.actions);
  await eventually(async () => expect(await used('cap')).toBe(0));
});

test("an erasure takes a customer's own budget, and frees no shared one", async () => {
  const kim = customer();
  const action = await outcomeOf(await kim.propose('shared', 40));
  expect([await kim.used(), await kim.used('all')]).toEqual([40, 1]);
  const { id } = await desk.parley.erasures.create({ subject: kim.id });
  expect((await desk.parley.erasures.get(id, { waitS: 100 })).status).toBe('done');
  expect([await kim.used(), await kim.used('all')]).toEqual([0, 1]);
  const left = `select owner from parley_charges join parley_budgets using (budget) where run_id = '${action.idempotency_key}'`;
  expect(rows(left)).toEqual([{ owner: null }]);
}, 120_000);

test('while the database is away every action is over, and what people approve is charged once it is back', async () => {
  const kim = customer();
  const giveBack = await takeAway(settings.database);
  const [asked, refused] = await Promise.all([kim.propose('auto', 10), kim.propose('capped', 0.1)]);
  expect(asked).toMatchObject({ status: 'awaiting_confirmation', overages: [{ name: 'day', excess: null }] });
  expect(refused).toMatchObject({ status: 'refused', over_limit: ['day', 'cap'] });
  expect((await confirm(asked, 'mia')).status).toBe('succeeded');
  await expect(kim.used()).rejects.toMatchObject({ code: 'unavailable' });
  await giveBack();
  const next = await kim.propose('auto', 495);
  expect(next.overages).toMatchObject([{ name: 'day', excess: 5 }]);
  await desk.parley.actions.cancel(next.id);
  await Promise.all([settles(asked, 'spent'), settles(next, 'returned')]);
  expect(await kim.used()).toBe(10);
});

test('a worker that lacks a limit leaves the action to another', async () => {
  const actions = [{ ...base, code: 'auto', approval: [], limits: [day, { ...all, name: 'new' }] }];
  const newer = new ParleyClient({ ...desk.config, actions, client: desk.temporal });
  const kim = customer();
  const { actions: proposals } = desk.parley;
  const body = { session_id: kim.session_id, code: 'auto', customer: { id: kim.id }, arguments: { amount: 1 } };
  const creating = newer.actions.create(body);
  const action = await eventually(
    () => workerLog.find(({ message }) => message.includes('no limit "new"')).meta.action,
  );
  expect((await proposals.cancel(action)).status).toBe('cancelled');
  await creating.finally(() => newer.close());
  expect(kim.paid()).toEqual([]);
});

describe('a mistake stops the start, and names its limit', () => {
  const withLimits = (limits, guards) => ({
    groups: settings.groups,
    actions: [{ ...base, code: 'pay', limits }],
    guards,
  });

  test.each([
    [{ max: -1 }, 'max'],
    [{ max: NaN }, 'max'],
    [{ windowS: 0 }, 'windowS'],
    [{ per: 'user' }, 'per'],
    [{ sum: 'amount' }, 'sum'],
    [{ sum: (_ctx, { amount }) => amount }, 'sum'],
    [{ over: undefined }, 'over'],
    [{ over: [] }, 'over'],
    [{ over: [{ by: 'group:nobody' }] }, 'over'],
    [{ over: [{ by: 'group:managers', count: 2 }] }, 'over.0'],
  ])('%j', (change, key) => {
    expect(() => checkConfig(withLimits([{ ...day, ...change }]))).toThrow(
      `actions.0.limits.0.${key} (the limit "day")`,
    );
  });

  test('a guard for a configured action, or a sum that one user of a budget forgot', () => {
    expect(() => checkConfig(withLimits([], { pay: { limits: [day] } }))).toThrow('guards.pay: would do nothing');
    expect(() => checkConfig(withLimits([day], { '*': { limits: [{ ...day, sum: undefined }] } }))).toThrow(
      'guards.*.limits.0.sum (the limit "day"): must be in both',
    );
  });

  test('a stray key, one name twice, one name for two budgets, or no database', () => {
    expect(() => checkConfig(withLimits([{ ...day, window: 5 }]))).toThrow(/"day".*window/);
    expect(() => checkConfig(withLimits([null, day, day]))).toThrow(/must be an object.*"day".*twice/);
    expect(() => checkConfig(withLimits([day], { '*': { limits: [{ ...day, max: 5 }] } }))).toThrow(
      'guards.*.limits.0.max (the limit "day"): must be as in actions.0.limits.0',
    );
    expect(() => new ParleyClient({ ...withLimits([day]), client: desk.temporal })).toThrow('"day" needs a database');
  });
});
