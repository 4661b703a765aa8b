import { ActionRefusedError } from '../../src';
import { parleyTools } from '../../src/sdk/adapters/ai-sdk';
import { guard, Parley } from '../../src/sdk/http';
import { BY, createShop } from '../actions/support';
import { database } from '../rooms/support';
import { receiver } from '../support/host';
import { eventually, operator, sharedParley, unique, withParley } from '../support/parley';

const KEY = 'a-service-key-for-this-test';
const shop = createShop();
const heard = receiver();
const wakingsAt = ({ all }) => all().flatMap(({ type, data }) => (type === 'turn.ready' ? [data] : []));
const desk = sharedParley({
  database,
  actions: [
    ...shop.actions,
    { ...shop.actions[0], code: 'unasked', approval: [] },
    { ...shop.actions[0], code: 'held', approval: [] },
  ],
  auth: { keys: [{ key: KEY, role: 'service' }], tokenSecret: 'a secret of well over thirty-two characters' },
  onEvent: heard.onEvent,
});
const customer = { id: BY.by };
const DAY = { question: 'Which day?', schema: { type: 'string', format: 'date' } };
const http = () => new Parley({ url: desk.url, key: KEY });
const answer = (id, value) => http().clarifications.answer(id, { answers: [{ question_id: 'q1', value }] });

/** One message of a chat. Each `run` and `guarded` is a new run of its turn. */
function turn(sessionId = unique(), turnId = 'm1') {
  const metadata = { message: turnId };
  const options = { sessionId, turnId, customer, metadata, suspend: true };
  const events = () =>
    wakingsAt(heard)
      .filter((each) => each.session_id === sessionId && each.turn_id === turnId)
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  return {
    sessionId,
    run: (more) => parleyTools(http(), { ...options, ...more }),
    guarded: (write, more) => guard(http(), { write }, { ...options, ...more }),
    /** The turn has had `turn.ready` for exactly these, in any order. */
    isReady: (...ids) =>
      eventually(() =>
        expect(events()).toEqual(
          ids.sort().map((id) => ({ session_id: sessionId, turn_id: turnId, customer, metadata, id })),
        ),
      ),
  };
}

const closed = ({ workflow_id }) => desk.temporal.workflow.getHandle(workflow_id).result();

test.concurrent('a turn asks, proposes and tells in three runs, and is woken once for each wait', async () => {
  const { run, isReady } = turn();
  const shown = [];
  const order = { order_id: shop.order().id };
  const first = await run({ onPending: (resource) => shown.push(resource) });
  expect(JSON.stringify(first)).not.toMatch(/"wait"|`wait`/);
  const asked = await first.ask_user.execute(DAY);
  expect(asked).toMatchObject({ status: 'pending', instruction: expect.stringContaining('end your turn') });
  expect(shown).toMatchObject([{ id: asked.id, turn_id: 'm1', metadata: { message: 'm1' } }]);

  await expect(answer(asked.id, '1 March')).rejects.toMatchObject({ status: 400 });
  await answer(asked.id, '2027-03-01');
  await isReady(asked.id);
  const second = await run();
  expect((await second.ask_user.execute(DAY)).answers).toMatchObject([{ value: '2027-03-01' }]);
  const proposed = await second.refund.execute(order);
  expect(proposed).toMatchObject({ status: 'pending', suspended: true });

  await closed(await desk.parley.actions.confirm(proposed.id, BY));
  await isReady(asked.id, proposed.id);
  const third = await run({ seen: [asked.id, proposed.id, 'act_gone'] });
  expect(await third.refund.execute(order)).toMatchObject({ status: 'succeeded', id: proposed.id });
  const next = await third.ask_user.execute({ question: 'Anything else?' });
  expect(next).toMatchObject({ status: 'pending' });
  expect(next.recovered).toBeUndefined();
});

test.concurrent('an action that needs nobody gives its outcome, and wakes no turn', async () => {
  const { run, isReady } = turn();
  const { status, id } = await (await run()).unasked.execute({ order_id: shop.order().id });
  expect(status).toBe('succeeded');
  await closed(await desk.parley.actions.get(id));
  await isReady();
});

test.concurrent(
  'two actions that were suspended together are each fetched, and neither is proposed again',
  async () => {
    const { run } = turn();
    const orders = [shop.order(), shop.order()].map(({ id }) => ({ order_id: id }));
    const callBoth = async ({ refund }) =>
      (await Promise.all(orders.map((each) => refund.execute(each)))).map(({ id }) => id);
    const seen = await callBoth(await run());
    for (const id of seen) await closed(await desk.parley.actions.decline(id, BY));
    expect(await callBoth(await run({ seen }))).toEqual(seen);
  },
);

test.concurrent.each([0, 1, 2, 3])('a turn that joins as the outcome comes gets it or is woken (%i)', async (lead) => {
  const first = turn();
  const second = turn(first.sessionId, 'm2');
  const order = { order_id: shop.order().id };
  const { id } = await (await first.run()).refund.execute(order);
  const joining = (await second.run()).refund.execute(order);
  if (lead === 0) await joining;
  for (let read = 0; read < lead; read++) await desk.parley.actions.get(id);
  await closed(await desk.parley.actions.decline(id, BY));

  const result = await joining;
  // It may also have come too late to join, and be a proposal of its own.
  if (result.id !== id) await desk.parley.actions.decline(result.id, BY);
  await first.isReady(id);
  await second.isReady(...(result.status === 'pending' ? [result.id] : []));
});

test.concurrent('a guarded tool runs in the run that its approval wakes, and its result wakes no other', async () => {
  const { guarded, isReady } = turn();
  const runs = [];
  const call = async (name) => (await guarded((args) => (runs.push(name), args))).write({ name: 'a' });
  const { status, id } = await call('first');
  expect(status).toBe('pending');
  const action = await desk.parley.actions.confirm(id, BY);
  await isReady(id);
  expect(await call('second')).toEqual({ name: 'a' });
  await closed(action);
  await isReady(id);
  expect(runs).toEqual(['second']);
});

test.concurrent.each(['refund', 'unasked'])(
  'a turn hears how a submitted %s ends, and so does one that joined',
  async (code) => {
    const first = turn();
    const second = turn(first.sessionId, 'm2');
    const order = { order_id: shop.order({ execute: () => ({ outcome: 'pending', message: 'On its way' }) }).id };
    const call = async ({ run }) => (await run())[code].execute(order);
    const { id } = await call(first);
    const before = code === 'refund' ? [(await desk.parley.actions.confirm(id, BY)).id] : [];
    await first.isReady(...before);
    for (const each of [first, second]) expect(await call(each)).toMatchObject({ id, status: 'submitted' });

    await closed(await desk.parley.actions.resolve(id, { outcome: 'refused', by: 'bank' }));
    await first.isReady(...before, id);
    await second.isReady(id);
    expect(await call(first)).toMatchObject({ id, status: 'refused' });
  },
);

test.concurrent('a turn is woken to run its guarded tool again, once an operator has allowed that', async () => {
  const { guarded, isReady, sessionId } = turn();
  const outcomes = [{ outcome: 'pending' }, 'paid'];
  const call = async () =>
    (await guarded(() => outcomes.shift(), { rules: { write: { approval: [] } } })).write({ name: 'c' });
  await call();
  const [{ id }] = await eventually(async () => {
    const { items } = await desk.parley.actions.list({ session_id: sessionId });
    expect(items).toMatchObject([{ status: 'submitted' }]);
    return items;
  });
  await desk.parley.actions.resolve(id, { outcome: 'not_applied', by: 'ops' });
  await isReady(id);
  await desk.parley.actions.retry(id, { by: 'ops' });
  await isReady(id, id);
  expect(await call()).toBe('paid');
});

test.concurrent('a proposal that a pause holds wakes its turn, and no turn gets the metadata of another', async () => {
  const { sessionId, run, isReady } = turn();
  const pause = await http().pauses.create({ codes: ['held'], reason: 'A drill', by: 'ops' });
  const order = { order_id: shop.order().id };
  const body = { session_id: sessionId, code: 'held', arguments: order, customer, metadata: { message: 'm1' } };
  const { id } = await http().actions.create({ ...body, turn_id: 'm1', suspend: true });
  const joined = await (await run({ turnId: 'm2', metadata: undefined })).held.execute(order);
  expect(joined).toMatchObject({ id, suspended: true });
  await http().pauses.delete(pause.id);
  await isReady(id);
  await eventually(() =>
    expect(wakingsAt(heard)).toContainEqual(expect.objectContaining({ id, turn_id: 'm2', metadata: null })),
  );
});

test.concurrent('a turn whose runner dies is woken again, and so is one whose workflow is terminated', async () => {
  const { guarded, run, isReady } = turn();
  const { id } = await (await guarded(() => 'done')).write({ name: 'b' });
  await desk.parley.actions.confirm(id, BY);
  await desk.parley.actions.begin(id, { runner: 'doomed', lease_s: 1 });
  await isReady(id, id);

  const asked = await desk.parley.clarifications.get((await (await run()).ask_user.execute(DAY)).id);
  await desk.temporal.workflow.getHandle(asked.workflow_id).terminate();
  await isReady(id, id, asked.id);
});

test.concurrent('a turn is woken if its proposal is reset to before the preview, and ends there', async () => {
  const { run, isReady } = turn();
  const order = shop.order();
  const { id } = await (await run()).refund.execute({ order_id: order.id });
  order.script.preview = () => Promise.reject(new ActionRefusedError('Too late'));
  const { workflow_id } = await desk.parley.actions.get(id);
  await operator(workflow_id).reset();
  await closed({ workflow_id });
  await isReady(id);
});

test.concurrent('turns are woken if their workflow is terminated before any worker has seen them join', () => {
  const { onEvent, all } = receiver();
  const woken = () => wakingsAt({ all }).map(({ turn_id }) => turn_id);
  return withParley({ actions: shop.actions, onEvent, journalSweepS: 0.3 }, { worker: false }, async (own) => {
    const shared = { session_id: unique(), customer, suspend: true };
    const refund = { ...shared, code: 'refund', arguments: { order_id: shop.order().id }, turn_id: 'proposer' };
    const ask = (turn_id) => own.parley.clarifications.create({ ...shared, questions: [{ prompt: 'Why?' }], turn_id });
    const waiting = [await own.parley.actions.create(refund), await ask('first')];
    for (const turnId of ['second', 'third']) await ask(turnId);
    for (const { workflow_id } of waiting) await own.temporal.workflow.getHandle(workflow_id).terminate();
    await own.startWorker();
    await eventually(() => expect(woken().sort()).toEqual(['first', 'proposer', 'second', 'third']));
  });
});

test.concurrent(
  "a typed reply is asked again with its reason, and a person's feed has no turn's metadata",
  async () => {
    const { run, sessionId } = turn();
    const { id } = await (await run()).ask_user.execute(DAY);
    const reply = (text) => http().sessions.reply(sessionId, { text, ...BY }, { idempotencyKey: text });
    expect(await reply('03/04')).toMatchObject({ decision: 'unclear', reason: expect.stringContaining('3 April or') });
    expect(await reply('1 March 2027')).toMatchObject({ decision: 'answer' });

    const minted = await desk.api.as(KEY).post('/v1/tokens', { subject: BY.by, session_ids: [sessionId] });
    await eventually(async () => {
      const { items } = (await desk.api.as(minted.body.token).get('/v1/events')).body;
      expect(items.at(-1)).toMatchObject({ type: 'turn.ready', data: { id, turn_id: 'm1' } });
      expect(JSON.stringify(items)).not.toMatch(/metadata|suspended/);
    });
  },
);
