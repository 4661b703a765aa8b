import { Worker } from '@temporalio/worker';
import { ParleyPlugin } from '../../src/plugin';
import { actionSignals, actionStateQuery, clarificationStateQuery } from '../../src/workflows/signals';
import { BY, createShop, proposal } from '../actions/support';
import { eventually, operator, startParley, unique, withParley } from '../support/parley';
import { Process } from '../support/processes';

const shop = createShop();
const prompts = [];
const settings = {
  actions: [
    ...shop.actions,
    { ...shop.actions[0], code: 'staged', approval: [{ by: 'customer' }, { by: 'user:mia' }] },
  ],
  agents: {
    echo: { run: async ({ prompt }) => (prompts.push(prompt), `Echo: ${prompt}`) },
    stuck: { run: ({ signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve(''))) },
  },
};
let workflowBundle, desk, currentPlan;

beforeAll(async () => {
  workflowBundle = { code: (await new Process(process.execPath, ['test/steps/bundle.cjs']).exited).stdout };
  const activities = { currentPlan: async () => currentPlan };
  desk = await startParley(settings, { worker: { workflowBundle, activities } });
});
afterAll(() => desk?.close());

const question = (session_id, extra = {}) => ({ session_id, questions: [{ prompt: 'Which?' }], ...extra });
const ANSWER = { answers: [{ question_id: 'q1', custom_text: 'This one' }] };

const start = (type, args, on = desk) =>
  on.temporal.workflow.start(type, { workflowId: unique('caller'), taskQueue: on.taskQueue, args });
const begin = (...plan) => start('together', [plan]);
const eventsOf = async (handle) => (await handle.fetchHistory()).events;
const failureOf = (handle) => handle.result().catch((error) => error.cause);

const listed = (flow, session_id, status, count = 1, on = desk) =>
  eventually(async () => {
    const { items } = await on.parley[flow].list({ session_id });
    expect(items.map((item) => item.status)).toEqual(Array(count).fill(status));
    return items;
  });

const waiting = (handle, timers = 1) =>
  eventually(async () => {
    const started = (await eventsOf(handle)).filter((event) => event.timerStartedEventAttributes);
    expect(started.length).toBeGreaterThanOrEqual(timers);
  });

async function refunded(handle, body, on = desk) {
  const [{ id }] = await listed('actions', body.session_id, 'awaiting_confirmation', 1, on);
  await on.parley.actions.confirm(id, BY);
  return handle.result();
}

async function resetWithPlan(handle, plan) {
  currentPlan = plan;
  await operator(handle.workflowId).reset();
  return desk.temporal.workflow.getHandle(handle.workflowId);
}

test.concurrent('a terminated target sends no notice, and the step finds that out by itself', async () => {
  const session = unique();
  const handle = await begin(['ask', question(session)]);
  const [{ id }] = await listed('clarifications', session, 'pending');
  await waiting(handle);
  await operator((await desk.parley.clarifications.get(id)).workflow_id).terminate();
  expect(await handle.result()).toMatchObject([{ id, status: 'cancelled' }]);
});

test.concurrent('steps wait side by side, hold no activity, are woken by a notice, and replay', async () => {
  const order = shop.order();
  const body = proposal('refund', order);
  const { session_id } = body;
  const handle = await begin(
    ['ask', question(session_id)],
    ['propose', body],
    ['delegate', { session_id, agent: 'echo', prompt: 'Hello' }],
  );
  const [{ id }] = await listed('clarifications', session_id, 'pending');
  await waiting(handle, 2);
  await eventually(async () => expect((await handle.describe()).raw.pendingActivities).toEqual([]));

  await desk.parley.clarifications.answer(id, ANSWER);
  expect(await refunded(handle, body)).toMatchObject([
    { status: 'answered', response: { answers: [{ custom_text: 'This one' }] } },
    { status: 'succeeded', message: 'Refunded' },
    { status: 'succeeded', text: 'Echo: Hello' },
  ]);
  const history = await handle.fetchHistory();
  expect(history.events.filter((event) => event.workflowExecutionSignaledEventAttributes).length).toBeGreaterThan(1);
  await Worker.runReplayHistory({ workflowBundle, plugins: [new ParleyPlugin(settings)] }, history, handle.workflowId);
});

test.concurrent('the same question twice in one workflow is asked twice', async () => {
  const step = ['ask', question(unique(), { timeout_s: 0.1 })];
  const [first, second] = await (await begin(step, step)).result();
  expect([first.status, second.status]).toEqual(['expired', 'expired']);
  expect(first.id).not.toBe(second.id);
});

test.concurrent('with require_ack, ask claims the response before it gives it', async () => {
  const session = unique();
  const handle = await begin(['ask', question(session, { require_ack: true })]);
  const [{ id }] = await listed('clarifications', session, 'pending');
  await desk.parley.clarifications.answer(id, ANSWER);
  expect(await handle.result()).toMatchObject([{ status: 'answered', delivery: 'confirmed' }]);
});

test.concurrent('a response that went undelivered fails the step, and is in the failure', async () => {
  const session = unique();
  const handle = await begin(['ask', question(session, { require_ack: true, ack_timeout_s: 0.001 })]);
  const [{ id }] = await listed('clarifications', session, 'pending');
  await desk.parley.clarifications.answer(id, ANSWER);
  expect(await failureOf(handle)).toMatchObject({
    type: 'not_active',
    details: [{ resource: { status: 'answered' } }],
  });
});

test.concurrent.each([
  ['invalid_request', 'ask', null],
  ['invalid_request', 'delegate', { session_id: 's', agent: 'nobody', prompt: 'Hello' }],
  ['forbidden', 'propose', proposal('per_order', shop.order(), { customer: { id: 'cus_1', type: 'guest' } })],
])('a refusal is a non-retryable failure of type %s from %s', async (type, kind, body) => {
  const failure = await failureOf(await begin([kind, body]));
  expect(failure).toMatchObject({ name: 'ApplicationFailure', type, nonRetryable: true });
});

test.concurrent('a twin of an action proposed over REST is refused', async () => {
  const body = proposal('refund', shop.order());
  const { id } = await desk.parley.actions.create(body);
  const failure = await failureOf(await begin(['propose', body]));
  expect(failure).toMatchObject({ type: 'duplicate_action', details: [{ resource: { id } }] });
});

test.concurrent('cancelling the caller cancels its steps', async () => {
  const body = proposal('refund', shop.order());
  const { session_id } = body;
  const plans = {
    clarifications: ['ask', question(session_id)],
    actions: ['propose', body],
    subagents: ['delegate', { session_id, agent: 'stuck', prompt: 'Hello' }],
  };
  const handle = await begin(...Object.values(plans));
  await waiting(handle, 3);
  await handle.cancel();
  expect(await failureOf(handle)).toMatchObject({ name: 'CancelledFailure' });
  for (const flow of Object.keys(plans)) await listed(flow, session_id, 'cancelled');
});

test.concurrent('a confirmed action outlives its cancelled caller', async () => {
  let release;
  const order = shop.order({
    execute: (ctx) => new Promise((resolve) => (release = () => resolve(order.commit(ctx)))),
  });
  const body = proposal('refund', order);
  const handle = await begin(['propose', body]);
  const [{ id }] = await listed('actions', body.session_id, 'awaiting_confirmation');
  await desk.parley.actions.confirm(id, BY);
  await eventually(() => expect(release).toBeDefined());
  await handle.cancel();
  expect(await failureOf(handle)).toMatchObject({ name: 'CancelledFailure' });
  release();
  expect(await desk.parley.actions.get(id, { waitS: 30 })).toMatchObject({ status: 'succeeded' });
});

test.concurrent('a step in a scope that is already cancelled creates nothing', async () => {
  const handle = await start('afterCancel', [['ask', question(unique())]]);
  expect(await handle.result()).toBe('CancelledFailure');
  expect((await eventsOf(handle)).filter((event) => event.activityTaskScheduledEventAttributes)).toEqual([]);
});

test.concurrent('a Reset of the caller finds the same refund and run, even in another order', async () => {
  const order = shop.order();
  const body = proposal('refund', order);
  const prompt = unique('prompt');
  const plan = [
    ['delegate', { session_id: body.session_id, agent: 'echo', prompt }],
    ['propose', body],
  ];
  currentPlan = plan;
  const handle = await start('asTold', []);
  const results = await refunded(handle, body);

  expect(await (await resetWithPlan(handle, plan.toReversed())).result()).toEqual(results.toReversed());
  const changed = [['propose', { ...body, arguments: { order_id: order.id, amount: 9 } }]];
  expect(await failureOf(await resetWithPlan(handle, changed))).toMatchObject({ type: 'key_reused' });
  expect(order.ledger).toHaveLength(1);
  expect(prompts.filter((each) => each === prompt)).toHaveLength(1);
});

test.concurrent('an idempotency key makes steps in two workflows one', async () => {
  const order = shop.order();
  const step = ['propose', proposal('refund', order), { idempotencyKey: order.id }];
  const [first, second] = await Promise.all([begin(step), begin(step)]);
  expect(await refunded(first, step[1])).toEqual(await second.result());
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('different numbers are different keys, and what is no key is refused', async () => {
  const session_id = shop.order().id;
  const keyed = (idempotencyKey) =>
    begin(['delegate', { session_id, agent: 'echo', prompt: 'Hi' }, { idempotencyKey }]);
  const [one, two, again] = await Promise.all(
    [1, 2, '1'].map(async (key) => JSON.stringify(await (await keyed(key)).result())),
  );
  expect(two).not.toBe(one);
  expect(again).toBe(one);
  for (const key of ['', { id: 1 }])
    expect(await failureOf(await keyed(key))).toMatchObject({ type: 'invalid_request' });
});

test.concurrent('activities that lose their first result create and claim once', async () => {
  const loseFirstResult = ({ info }) => ({
    inbound: {
      async execute(input, next) {
        const result = await next(input);
        if (info.activityType.endsWith('Step') && info.attempt === 1) throw new Error('The result was lost');
        return result;
      },
    },
  });
  const worker = { workflowBundle, interceptors: { activity: [loseFirstResult] } };
  await withParley(settings, { worker }, async (own) => {
    const body = proposal('refund', shop.order());
    const plan = [
      ['ask', question(body.session_id, { require_ack: true })],
      ['propose', body],
    ];
    const handle = await start('together', [plan], own);
    const [{ id }] = await listed('clarifications', body.session_id, 'pending', 1, own);
    await own.parley.clarifications.answer(id, ANSWER);
    expect(await refunded(handle, body, own)).toMatchObject([{ id, delivery: 'confirmed' }, { status: 'succeeded' }]);
  });
});

test.concurrent('a step can use a Parley on another task queue', async () => {
  await withParley({ agents: { remote: { run: async () => 'From afar' } } }, {}, async ({ taskQueue }) => {
    const handle = await begin(['delegate', { session_id: unique(), agent: 'remote', prompt: 'Hello' }, { taskQueue }]);
    expect(await handle.result()).toMatchObject([{ text: 'From afar' }]);
  });
});

test.concurrent('propose waits through every stage, and ask takes addressees', async () => {
  const body = proposal('staged', shop.order());
  const handle = await begin(['propose', body], ['ask', question(body.session_id, { to: ['user:mia'] })]);
  const [action] = await listed('actions', body.session_id, 'awaiting_confirmation');
  const [asked] = await listed('clarifications', body.session_id, 'pending');
  for (const by of ['cus_1', 'mia']) await desk.parley.actions.confirm(action.id, { by }, { waitS: 30 });
  await desk.parley.clarifications.answer(asked.id, { ...ANSWER, by: 'mia' });
  expect(await handle.result()).toMatchObject([
    { status: 'succeeded', approval: { stages: [{ votes: [BY] }, { votes: [{ by: 'mia' }] }] } },
    { status: 'answered', to: ['user:mia'] },
  ]);
});

test.concurrent("the exported signals and queries work from a user's workflow and from a Temporal client", async () => {
  const handleOf = ({ workflow_id }) => desk.temporal.workflow.getHandle(workflow_id);
  const asked = await desk.parley.clarifications.create(question(unique()));
  await (await start('answerFromWorkflow', [asked.workflow_id, ANSWER])).result();
  await handleOf(asked).result();
  expect(await handleOf(asked).query(clarificationStateQuery)).toMatchObject({ id: asked.id, status: 'answered' });

  const { id } = await desk.parley.actions.create(proposal('refund', shop.order()));
  const action = handleOf(await desk.parley.actions.get(id, { waitS: 60, until: 'prepared' }));
  await action.signal(actionSignals.confirm, BY, { id: 'click-1', at: new Date().toISOString() });
  await action.result();
  expect(await action.query(actionStateQuery)).toMatchObject({ id, status: 'succeeded' });
});
