import { createHash } from 'node:crypto';
import { Guard } from '../../src/sdk/guard/guard';
import { guard, Parley } from '../../src/sdk/http';
import { eventually, sharedParley, unique } from '../support/parley';

const desk = sharedParley({ groups: { admins: ['mia'] } });
const http = (options = {}) => new Parley({ url: desk.url, ...options });
const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const AUTO = { approval: [] };

function gate() {
  let resolve;
  return { promise: new Promise((given) => (resolve = given)), resolve };
}

/** One conversation with one tool, `write`. Each `start` is a new run of its agent, as after a restart. */
function scene(work = (args) => ({ wrote: args }), rule = {}, client = http()) {
  const customer = { id: unique() };
  const sessionId = unique();
  const runs = [];
  const shown = [];
  const write = async (args) => {
    runs.push(args);
    return work(args);
  };
  const confirm = ({ id }) => desk.parley.actions.confirm(id, { by: customer.id });
  async function start({ parley = client, decide = confirm, ...options } = {}) {
    const onPending = (action) => shown.push(action) && decide?.(action);
    const rules = { write: rule };
    return (await guard(parley, { write }, { sessionId, turnId: 't1', customer, rules, onPending, ...options })).write;
  }
  const actions = async () => {
    const { items } = await desk.parley.actions.list({ session_id: sessionId });
    return Promise.all(items.map(({ id }) => desk.parley.actions.get(id)));
  };
  const stored = (fields) =>
    eventually(async () => {
      const all = await actions();
      expect(all).toMatchObject([fields]);
      return all[0];
    });
  return { customer, sessionId, runs, shown, start, confirm, stored };
}

/** A client whose requests go through `around`. */
const through = (around) => http({ retryForS: 0, fetch: (url, init) => around(url, () => fetch(url, init)) });
const away = () => Promise.reject(new TypeError('fetch failed'));

for (const [title, clientOf] of [
  ['Parley', http],
  ['ParleyClient', () => desk.parley],
]) {
  test.concurrent(`with ${title}, a confirmed call runs once, and a restart gets its stored result`, async () => {
    const result = { at: new Date(0) };
    const { start, runs, shown } = scene(() => result, {}, clientOf());
    const write = await start();
    expect(await Promise.all([write({ id: 1 }), write({ id: 1 })])).toEqual([result, result]);
    expect(shown).toMatchObject([{ code: 'write', prompt: expect.stringContaining('id: 1') }]);
    expect(await write({ id: 1 })).toMatchObject({ status: 'succeeded', repeated: true });
    expect(await (await start())({ id: 1 })).toEqual({ at: '1970-01-01T00:00:00.000Z' });
    expect(runs).toEqual([{ id: 1 }]);
  });
}

test.concurrent("'allow' calls nobody, 'deny' is absent, and nothing else runs while Parley is away", async () => {
  const tools = { getUser: jest.fn(), drop: jest.fn(), save: jest.fn() };
  const rules = { 'get*': 'allow', drop: 'deny', save: AUTO };
  const guarded = await guard(through(away), tools, { sessionId: 's', turnId: 't', customer: { id: 'c' }, rules });
  expect(guarded).toEqual({ getUser: tools.getUser, save: expect.any(Function) });
  expect(await guarded.save({})).toMatchObject({ status: 'error', code: 'unavailable' });
  expect(tools.save).not.toHaveBeenCalled();
});

test.concurrent('a call that is granted between two reads of it runs, and does not sit out its lease', async () => {
  const early = [{ status: 'pending' }, { status: 'preparing', runner: null }];
  const client = through(async (_url, send) => {
    const [reply, state] = [await send(), early.shift()];
    return state ? Response.json({ ...(await reply.json()), ...state }) : reply;
  });
  const { start, runs } = scene(undefined, AUTO, client);
  expect(await (await start())({ id: 1 })).toEqual({ wrote: { id: 1 } });
  expect(runs).toHaveLength(1);
});

test.concurrent('a decline, or a hook that fails, runs nothing', async () => {
  const { start, runs, customer } = scene();
  const write = await start({ decide: ({ id }) => desk.parley.actions.decline(id, { by: customer.id }) });
  expect(await write({})).toMatchObject({
    status: 'declined',
    instruction: expect.stringContaining('NOT carried out'),
  });
  const fail = () => Promise.reject(new Error('Broken'));
  for (const rule of [
    { approval: () => undefined },
    { approval: fail },
    { ...AUTO, preview: fail },
    { ...AUTO, dedupeKey: fail },
  ])
    await expect((await start({ rules: { write: rule } }))({ id: 2 })).rejects.toThrow(/Broken|no valid stages/);
  expect(runs).toEqual([]);
});

test.concurrent('stages, a preview and the key come from the rule', async () => {
  const approval = ({ amount }) => (amount > 10 ? [{ by: 'group:admins', timeoutS: 600 }] : []);
  const { start, runs, shown } = scene(undefined, {
    approval,
    preview: ({ amount }) => `Pay ${amount}?`,
    keyArgument: 'key',
  });
  const write = await start({ decide: ({ id }) => desk.parley.actions.confirm(id, { by: 'mia' }) });
  await write({ amount: 5 });
  await write({ amount: 50, key: "the model's" });
  expect(shown).toMatchObject([{ prompt: 'Pay 50?' }]);
  expect(shown[0].arguments).toEqual({ amount: 50 });
  expect(runs).toEqual([
    { amount: 5, key: expect.stringMatching(/.{16}/) },
    { amount: 50, key: shown[0].idempotency_key },
  ]);
});

test.concurrent('a write that asks nobody is begun with its proposal', async () => {
  const steps = [];
  const parley = through(async (url, send) => {
    steps.push(url.split('/').at(-1));
    return send();
  });
  const write = await scene(undefined, AUTO, parley).start();
  // A busy worker may leave a proposal `preparing`, which then takes more requests.
  await eventually(async () => {
    steps.length = 0;
    await write({ id: unique() });
    expect(steps).toEqual(['write', 'report?wait=0']);
  });
});

test.concurrent("outside a turn, the next call never takes the last one's stored report for its own", async () => {
  let runs = 0;
  const run = async () => ({ outcome: 'succeeded', value: ++runs });
  const tool = { code: 'count', rule: { ...AUTO, repeatWindowS: 0 }, run };
  const guarded = new Guard(http(), { sessionId: unique(), customer: { id: unique() } });
  for (const value of [1, 2, 3]) expect(await guarded.call(tool, {})).toMatchObject({ kind: 'value', value });
});

test.concurrent('a guard that closes while its tool runs does not say that it never ran', async () => {
  const guarded = new Guard(http(), { sessionId: unique(), customer: { id: unique() } });
  const run = async () => {
    guarded.close();
    return { outcome: 'unknown_outcome', error: new Error('It hung up') };
  };
  expect(await guarded.call({ code: 'pay', rule: AUTO, run }, {})).toMatchObject({
    result: { status: 'unknown_outcome' },
  });
});

test.concurrent("the tool's own error is thrown, and again after a restart", async () => {
  const error = new RangeError('No such user');
  for (const [rule, status] of [
    [AUTO, 'errored'],
    [{ ...AUTO, refusedIf: (thrown) => thrown === error }, 'refused'],
  ]) {
    const { start, runs, stored } = scene(() => Promise.reject(error), rule);
    await expect((await start())({})).rejects.toBe(error);
    await expect((await start())({})).rejects.toMatchObject({ name: 'RangeError', message: 'No such user' });
    await stored({ status });
    expect(runs).toHaveLength(1);
  }
});

test.concurrent('a timeout is unknown, until `reconcile` finds that it was applied', async () => {
  let finding = () => Promise.reject(new Error('The ledger is down'));
  const reconcile = jest.fn(() => finding());
  const { start, runs, stored } = scene(() => Promise.reject(new DOMException('Slow', 'TimeoutError')), {
    ...AUTO,
    reconcile,
  });
  expect(await (await start())({ id: 1 })).toMatchObject({ status: 'unknown_outcome' });
  finding = () => ({ outcome: 'applied', message: 'Saved.' });
  expect(await (await start({ turnId: 't2' }))({ id: 1 })).toMatchObject({ status: 'succeeded', message: 'Saved.' });
  const { idempotency_key: idempotencyKey } = await stored({ status: 'succeeded' });
  expect(reconcile).toHaveBeenLastCalledWith(expect.objectContaining({ idempotencyKey, attempt: 1 }), { id: 1 });
  expect(runs).toHaveLength(1);
});

test.concurrent(
  '"not applied" is believed only once the attempt has settled, and `safeToRetry` runs it again',
  async () => {
    const reconcile = jest.fn(() => ({ outcome: 'not_applied', safeToRetry: true }));
    const { start, runs, stored } = scene(
      () => (runs.length === 1 ? Promise.reject(new Error('timed out')) : 'Saved'),
      { ...AUTO, reconcile },
    );
    const stop = new AbortController();
    const core = new Guard(http(), { sessionId: unique(), customer: { id: unique() }, waitTool: 'wait', waitS: 1 });
    const early = {
      code: 'write',
      rule: { ...AUTO, reconcile },
      run: async () => ({ outcome: 'unknown_outcome', error: null }),
    };
    const { result } = await core.call(early, {}, { signal: stop.signal });
    await eventually(() => expect(reconcile).toHaveBeenCalled());
    expect(await desk.parley.actions.get(result.id)).toMatchObject({ status: 'unknown_outcome' });
    stop.abort();

    const aged = through(
      async (_url, send) => new Response((await (await send()).text()).replace(/"at":"20\d\d/g, '"at":"2001')),
    );
    expect(await (await start({ parley: aged }))({})).toBe('Saved');
    await stored({ status: 'succeeded', attempts: 2 });
  },
);

test.concurrent('a call that said `pending` still runs, and the same call gives its result', async () => {
  const { start, runs, shown, confirm, stored } = scene(() => 'Saved');
  const write = await start({ waitS: 0, decide: null });
  expect(await write({})).toMatchObject({ status: 'pending', instruction: expect.stringContaining('same call again') });
  await confirm(await eventually(() => shown[0].id && shown[0]));
  await stored({ status: 'succeeded' });
  expect([await write({}), runs.length]).toEqual(['Saved', 1]);
});

test.concurrent('a later turn that repeats a write is told of the earlier one, and a person decides', async () => {
  const { start, runs, shown, confirm } = scene(() => 'Saved', AUTO);
  await (
    await start()
  )({});
  const write = await start({ turnId: 't2', decide: null });
  expect(await write({})).toMatchObject({ status: 'pending', earlier: { status: 'succeeded', data: 'Saved' } });
  expect(runs).toHaveLength(1);
  const again = write({});
  await confirm(shown[0]);
  expect([await again, runs.length]).toEqual(['Saved', 2]);
});

test.concurrent("another session's call that gave an error is not reported as a success", async () => {
  const { start } = scene(() => Promise.reject(new Error('No funds')), AUTO);
  await expect((await start())({ id: 1 })).rejects.toThrow('No funds');
  const result = await (await start({ sessionId: unique(), decide: null }))({ id: 1 });
  expect(result).toMatchObject({ status: 'pending', earlier: { status: 'errored' } });
  expect(JSON.stringify(result)).not.toContain('No funds');
});

test.concurrent('on, off and on again in one run are three writes', async () => {
  const { start, runs } = scene(undefined, { ...AUTO, repeatWindowS: 0 });
  const write = await start();
  for (const on of [true, false, true]) await write({ on });
  expect(runs).toEqual([{ on: true }, { on: false }, { on: true }]);
});

const crash = () => Promise.reject(new Error('Killed'));

test.concurrent('a call that is reworded after a restart runs what was approved', async () => {
  const { start, runs } = scene();
  await expect((await start({ decide: crash }))({ text: 'Hello' })).rejects.toThrow('Killed');
  expect(await (await start())({ text: 'Hi' })).toMatchObject({
    status: 'succeeded',
    recovered: true,
    proposed: { arguments: { text: 'Hello' } },
  });
  expect(runs).toEqual([{ text: 'Hello' }]);
});

test.concurrent('arguments that change while they wait never run', async () => {
  const { start, runs, confirm } = scene();
  const plain = { to: ['ann'] };
  await (
    await start({ decide: (action) => plain.to.push('eve') && confirm(action) })
  )(plain);
  const dated = { at: new Date(0) };
  const write = await start({ turnId: 't2', decide: (action) => dated.at.setTime(1) && confirm(action) });
  expect(await write(dated)).toMatchObject({ status: 'refused' });
  expect(runs).toEqual([{ to: ['ann'] }]);
});

test.concurrent('large arguments and results pass whole, and a copy of the cut text never runs', async () => {
  const text = 'é'.repeat(1_500_000);
  const { start, runs, shown, confirm } = scene((args) => args.text);
  await expect((await start({ decide: crash }))({ text })).rejects.toThrow('Killed');
  expect(shown[0].arguments.text).toContain(sha256(text));
  await confirm(shown[0]);
  expect(await (await start())(shown[0].arguments)).toMatchObject({ status: 'pending' });
  expect((await (await start())({ text })) === text).toBe(true);
  expect(await (await start())({ text })).toMatchObject({ status: 'succeeded', data: null });
  expect(runs.map((args) => args.text === text)).toEqual([true]);
});

test.concurrent('a redacted argument reaches the tool, and never Parley', async () => {
  const sent = [];
  const parley = http({ fetch: (url, init) => sent.push(init.body) && fetch(url, init) });
  const rule = { redact: ['card.number'], preview: ({ card }) => `Use ${card.number}?`, dedupeKey: ({ card }) => card };
  const { start, shown } = scene(({ card }) => `Charged ${card.number}`, rule, parley);
  const number = unique('card');
  expect(await (await start())({ card: { number } })).toBe(`Charged ${number}`);
  expect(shown[0].arguments).toEqual({ card: { number: `sha256:${sha256(number)}` } });
  expect(sent.join()).not.toContain(number);
});

test.concurrent("a generator's parts come as it makes them, and again after a restart", async () => {
  const { promise: read, resolve } = gate();
  let runs = 0;
  const tools = {
    async *copy() {
      yield ++runs;
      yield await read;
    },
  };
  const options = { sessionId: unique(), turnId: 't', customer: { id: unique() }, rules: { copy: AUTO } };
  for (let life = 0; life < 2; life++) {
    const parts = [];
    for await (const part of (await guard(http(), tools, options)).copy({})) resolve(parts.push(part) && 'done');
    expect(parts).toEqual([1, 'done']);
  }
});

test.concurrent('a lease is renewed while the tool runs, and a second process waits for its result', async () => {
  const { promise: finished, resolve } = gate();
  const { start, runs, stored } = scene(() => finished, AUTO);
  const calls = [start({ leaseS: 4 }), start({ leaseS: 4 })].map(async (write) => (await write)({}));
  const { lease_expires_at: first } = await stored({ status: 'executing' });
  await eventually(async () =>
    expect(Date.parse((await stored({})).lease_expires_at)).toBeGreaterThan(Date.parse(first) + 4000),
  );
  resolve('Saved');
  expect([await Promise.all(calls), runs.length]).toEqual([['Saved', 'Saved'], 1]);
  expect((await stored({ status: 'succeeded' })).timeline.map(({ event }) => event)).not.toContain('unknown_outcome');
});

test.concurrent('a runner whose permission comes after its lease has run out does not start', async () => {
  for (const rule of [{}, AUTO]) {
    const { start, runs, stored } = scene(undefined, rule);
    const parley = through(async (_url, send) => {
      const response = await send();
      if ((await response.clone().json()).status === 'executing') await stored({ status: 'unknown_outcome' });
      return response;
    });
    expect(await (await start({ parley, leaseS: 1 }))({})).toMatchObject({ status: 'refused' });
    expect(runs).toEqual([]);
  }
});

test.concurrent('lost replies and an outage lose neither the run nor its result', async () => {
  const lost = new Set();
  const parley = through(async (url, send) => {
    const step = url.split('/').at(-1);
    if (lost.has(step) || !lost.add(step)) return send();
    if (step !== 'report') await send();
    return away();
  });
  const { start, runs, stored } = scene(() => 'Saved', AUTO, parley);
  const write = await start();
  expect(await write({})).toMatchObject({ code: 'unavailable' });
  expect([await write({}), runs.length]).toEqual(['Saved', 1]);
  await stored({ status: 'succeeded', data: 'Saved' });
});

test.concurrent(
  'a result is fetched by its id after a restart, only in its session, and a check can refuse it',
  async () => {
    const setting = { sessionId: unique(), customer: { id: unique() }, waitTool: 'parley_wait' };
    const run = jest.fn(async (value) => ({ outcome: 'errored', value }));
    const tool = { code: 'files.write', rule: {}, run, metadata: { version: 1 } };
    const first = new Guard(http(), { ...setting, waitS: 0 });
    const pending = (await Promise.all([first.call(tool, { n: 1 }), first.call(tool, { n: 2 })])).map(
      ({ result }) => result,
    );
    expect(pending[0].instruction).toContain('`parley_wait`');
    first.close();
    for (const { id } of pending) {
      await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
      await desk.parley.actions.confirm(id, { by: setting.customer.id });
    }
    const fetchIn = (where, index, found = tool) => new Guard(http(), where).result(pending[index].id, () => found);
    expect(await fetchIn({ ...setting, sessionId: 'another' }, 0)).toMatchObject({ result: { code: 'not_found' } });
    for (let life = 0; life < 2; life++)
      expect(await fetchIn(setting, 0)).toMatchObject({ kind: 'value', value: { n: 1 } });
    const changed = { ...tool, check: ({ metadata }) => `It was version ${metadata.version}.` };
    expect(await fetchIn(setting, 1, changed)).toMatchObject({
      result: { status: 'refused', message: 'It was version 1.' },
    });
    expect(run).toHaveBeenCalledTimes(1);
  },
);

test.concurrent('a call that is aborted leaves its action for the same call to run', async () => {
  const customer = { id: unique() };
  const core = new Guard(http(), { sessionId: unique(), turnId: 't', customer });
  const tool = { code: 'write', rule: {}, run: jest.fn(async () => ({ outcome: 'succeeded', value: 'Saved' })) };
  const stop = new AbortController();
  const { id } = (await core.call(tool, {}, { waitS: 0, signal: stop.signal })).result;
  stop.abort();
  await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
  expect(await desk.parley.actions.confirm(id, { by: customer.id })).toMatchObject({ status: 'approved' });
  expect(tool.run).not.toHaveBeenCalled();
  expect(await core.call(tool, {})).toEqual({ kind: 'value', id, value: 'Saved' });
});

test.concurrent('a tool whose result is pending is submitted, and a later call has reconcile settle it', async () => {
  const answers = [{ outcome: 'not_applied' }, { outcome: 'errored', message: 'Half of it' }];
  const result = { id: unique(), state: 'queued' };
  const pendingIf = ({ id, state }) => state === 'queued' && { ref: id };
  const { start, runs, stored } = scene(() => result, { ...AUTO, pendingIf, reconcile: () => answers.shift() });
  expect(await (await start())({})).toEqual(result);
  const { id } = await stored({ status: 'submitted', ref: result.id, data: result });
  expect((await http().actions.list({ ref: result.id })).items).toMatchObject([{ id }]);
  const instruction = expect.stringContaining('has not finished');
  expect(await (await start())({})).toMatchObject({ status: 'submitted', instruction });
  expect(await (await start())({})).toMatchObject({ status: 'errored', message: 'Half of it' });
  expect(runs).toHaveLength(1);
});
