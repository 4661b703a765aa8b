import { parleyTools } from '../../src/sdk/adapters/ai-sdk';
import { workflowIdFor } from '../../src/temporal/hash';
import { Parley } from '../../src/sdk/http';
import { eventually, operator, past, sharedParley, unique, withParley } from '../support/parley';
import { BY, createShop, proposal, propose } from './support';

const shop = createShop();
const [refund] = shop.actions;
const auto = { ...refund, code: 'auto', approval: [] };
const actions = [
  refund,
  auto,
  { ...auto, code: 'brief', repeatWindowS: 0.2 },
  { ...auto, code: 'write', repeatWindowS: 0 },
  { ...auto, code: 'per_order', dedupeKey: (_customer, args) => args.order_id },
  { ...refund, code: 'amendable', reviewAmendment: () => 'keep' },
];
// There is no database here.
const desk = sharedParley({ actions });
const customer = { id: BY.by };
const repeatOf = ({ id, timeline }) => ({ id, at: timeline.at(-1).at });

async function done(code, order, extra) {
  const action = await propose(desk, code, order, extra);
  if (action.status === 'awaiting_confirmation') await action.send('confirm', BY);
  return action.reaches('succeeded');
}

test.concurrent('a policy never approves a repeat, whatever was declined in between', async () => {
  const order = shop.order();
  const first = await done('auto', order);
  expect(first.repeats).toBeNull();

  for (const ending of ['decline', 'cancel']) {
    const again = await propose(desk, 'auto', order, { session_id: unique() });
    expect(again).toMatchObject({ status: 'awaiting_confirmation', approval: { stages: [{ by: ['customer'] }] } });
    expect(again.repeats).toEqual(repeatOf(first));
    await again.send(ending, BY);
  }
  expect(order.ledger).toHaveLength(1);

  const second = await done('auto', order);
  expect(order.ledger).toHaveLength(2);
  expect((await propose(desk, 'auto', order)).repeats).toEqual(repeatOf(second));
});

test.concurrent('twins that race after a success pay nothing', async () => {
  const order = shop.order();
  const first = await done('auto', order);
  const replies = await Promise.all([1, 2, 3, 4].map(() => desk.api.post('/v1/actions', proposal('auto', order))));
  expect(new Set(replies.map(({ body }) => body.id)).size).toBe(1);
  for (const { body } of replies) expect(body.repeats).toEqual(repeatOf(first));
  expect(order.ledger).toHaveLength(1);
});

test.concurrent.each(['brief', 'write'])('past its window, "%s" is no repeat', async (code) => {
  const order = shop.order();
  const first = await done(code, order);
  await past(new Date(Date.parse(repeatOf(first).at) + 200).toISOString());
  expect(await done(code, order)).toMatchObject({ repeats: null, approval: { stages: [] } });
});

test.concurrent("the worker's window counts, although the API has none", async () => {
  const order = shop.order();
  const first = await done('auto', order);
  const other = { taskQueue: desk.taskQueue, actions: [{ ...auto, repeatWindowS: 0 }] };
  await withParley(other, { worker: false }, async (api) => {
    expect(await propose(api, 'auto', order)).toMatchObject({
      status: 'awaiting_confirmation',
      repeats: repeatOf(first),
    });
  });
});

test.concurrent('a start from the Temporal CLI is a repeat too, even under the same workflow id', async () => {
  const order = shop.order();
  const workflow = operator(unique('by-hand'));
  await workflow.start('parleyAction', desk.taskQueue, proposal('auto', order));
  const first = await workflow.result();
  await workflow.start('parleyAction', desk.taskQueue, proposal('auto', order));
  await eventually(async () =>
    expect(await workflow.state()).toMatchObject({ status: 'awaiting_confirmation', repeats: repeatOf(first) }),
  );
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('an amendment into a twin is a repeat, and one away from it is not', async () => {
  const order = shop.order();
  const amount = (amount) => ({ arguments: { order_id: order.id, amount } });
  const first = await done('amendable', order, amount(1));
  const action = await propose(desk, 'amendable', order, amount(2));
  const amend = async (to, revision) => (await action.send('amend', { ...BY, ...amount(to), revision })).body.repeats;
  expect(await amend(1, 1)).toEqual(repeatOf(first));
  expect(await amend(3, 2)).toBeNull();
  expect(await amend(4, 3)).toBeNull();
  await action.send('confirm', { ...BY, revision: 4 });
  const second = await action.reaches('succeeded');

  const found = [];
  for (const each of [1, 2, 3, 4]) found.push((await propose(desk, 'amendable', order, amount(each))).repeats);
  expect(found).toEqual([repeatOf(first), repeatOf(second), null, repeatOf(second)]);
});

test.concurrent('a twin counts whose claim is of 0.2.0, behind a declined one of the same', async () => {
  const order = shop.order();
  const body = proposal('refund', order, { arguments: { order_id: order.id, amount: 5 } });
  const claim = `claim_${workflowIdFor({ prefix: 'act' }, desk.taskQueue, 'twins', 'refund', [BY.by, body.arguments])}`;
  const start = (type, workflowId, args) =>
    desk.temporal.workflow.start(type, { workflowId, args, taskQueue: desk.taskQueue });
  async function asBefore(command) {
    const owner = unique('act_old');
    await start('parleyClaim', claim, [{ owner, token: unique() }]);
    const handle = await start('parleyAction', owner, [body, { v: 1, claim }]);
    await desk.parley.actions.get(owner, { waitS: 30 }).then(() => desk.parley.actions[command](owner, BY));
    return handle.result();
  }
  const first = await asBefore('confirm');
  await asBefore('decline');
  const indexed = `WorkflowId IN ("${claim}", "${first.workflow_id}")`;
  await eventually(async () => expect((await desk.temporal.workflow.count(indexed)).count).toBe(3));
  expect((await propose(desk, 'refund', order)).repeats).toEqual(repeatOf(first));
});

describe.each([
  ['ParleyClient', () => desk.parley],
  ['the HTTP client', () => new Parley({ url: desk.url })],
])('through %s', (_name, client) => {
  const run = async (sessionId, turnId, options) => {
    const tools = await parleyTools(client(), { sessionId, turnId, customer, ...options });
    return (name, args) => tools[name].execute(args);
  };

  test.concurrent('a repeated tool call says pending at once, with the earlier result', async () => {
    const order = shop.order();
    const call = { session_id: unique(), customer, arguments: { order_id: order.id } };
    const first = await client().tools.call('auto', call, { waitS: 600 });
    expect(first.status).toBe('succeeded');
    const again = await client().tools.call('auto', call, { waitS: 600 });
    expect(again).toMatchObject({ status: 'pending', earlier: first });

    const onPending = jest.fn();
    const later = await (await run(call.session_id, 'm2', { onPending }))('auto', call.arguments);
    expect(later).toMatchObject({ id: again.id, status: 'pending', earlier: first });
    expect(onPending).toHaveBeenCalledTimes(1);
    expect(order.ledger).toHaveLength(1);
  });

  test.concurrent('on, off, on is three writes, and a restart makes none', async () => {
    const [order, session] = [shop.order(), unique()];
    const [on, off] = [1, 2].map((amount) => ({ order_id: order.id, amount }));
    async function writeAll() {
      const call = await run(session, 'm1');
      const results = [];
      for (const args of [on, on, off, on, on]) results.push(await call('write', args));
      return results;
    }
    const results = await writeAll();
    expect(results.map(({ status }) => status)).toEqual(Array(5).fill('succeeded'));
    expect(results.map(({ repeated }) => repeated)).toEqual([undefined, true, undefined, undefined, true]);
    expect(await writeAll()).toEqual(results);
    expect(order.calls.filter(({ name }) => name === 'execute').map(({ args }) => args)).toEqual([on, off, on]);
  });

  test.concurrent('a question that this run has had answered is marked as repeated', async () => {
    const answers = [{ question_id: 'q1', custom_text: 'Small' }];
    const onPending = ({ id }) => desk.parley.clarifications.answer(id, { answers });
    const call = await run(unique(), 'm1', { onPending });
    const first = await call('ask_user', 'Which size?');
    expect(first).not.toHaveProperty('repeated');
    expect(await call('ask_user', 'Which size?')).toMatchObject({ id: first.id, status: 'answered', repeated: true });
  });
});

test.concurrent.each([
  ['another customer', { customer: { id: 'cus_2' } }],
  ['another session', { session_id: 'elsewhere' }],
])("a model learns nothing of a twin's result from %s", async (_name, other) => {
  const order = shop.order();
  const first = await done('per_order', order);
  const { code: _code, ...call } = proposal('per_order', order, other);
  const result = await desk.parley.tools.call('per_order', call, { waitS: 30 });
  expect(result).toMatchObject({ status: 'pending', earlier: { status: 'succeeded' } });
  expect(Object.keys(result.earlier)).toEqual(['status', 'instruction']);
  expect(JSON.stringify(result)).not.toContain(first.id);
});

test.concurrent("only the service is shown the id of another customer's twin", async () => {
  const auth = { keys: [{ key: 'an-agent-key-of-some-length', role: 'agent' }] };
  const order = shop.order();
  const first = await done('per_order', order);
  const { path, repeats } = await propose(desk, 'per_order', order, { customer: { id: 'cus_2' } });
  expect(repeats).toEqual({ ...repeatOf(first), other_customer: true });
  await withParley({ taskQueue: desk.taskQueue, actions, auth }, { worker: false }, async ({ api }) => {
    const { body } = await api.get(path, { authorization: `Bearer ${auth.keys[0].key}` });
    expect(body.repeats).toEqual({ id: null, at: repeats.at });
  });
});
