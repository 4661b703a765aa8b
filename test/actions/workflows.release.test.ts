import { Parley } from '../../src/sdk/http';
import { eventually, operator, startParley, unique } from '../support/parley';
import { Process } from '../support/processes';
import { BY, createShop, proposal, propose } from './support';

const shop = createShop();
const taskQueue = unique('queue');
const { execute: _execute, ...unrun } = shop.actions[0];
const actions = [
  ...shop.actions,
  { ...unrun, code: 'flow', workflow: { type: 'untilTold', taskQueue }, reconcileForS: 1 },
];
/** What is to go wrong with the first attempt for an order. */
const faults = new Map();
const faulty = () => ({
  inbound: {
    async execute(input, next) {
      const call = input.args[0]?.call;
      const fault = call?.attempt === 1 && faults.get(call.arguments.order_id);
      if (!fault) return next(input);
      if (fault === 'after') await next(input);
      throw new Error('The worker is lost');
    },
  },
});
let desk, http;

beforeAll(async () => {
  const workflowBundle = { code: (await new Process(process.execPath, ['test/steps/bundle.cjs']).exited).stdout };
  const settings = { taskQueue, actions };
  desk = await startParley(settings, { worker: { workflowBundle, interceptors: { activity: [faulty] } } });
  http = new Parley({ url: desk.url });
});
afterAll(() => desk?.close());

const finished = (id) => http.actions.get(id, { waitS: 60, until: 'finished' });
const twinOf = async (code, order) =>
  (await desk.api.post('/v1/actions', proposal(code, order, { session_id: unique() }))).body;

async function confirmed(code, script = {}, fault = undefined) {
  const ref = unique('po');
  const order = shop.order({ execute: () => ({ outcome: 'pending', message: 'On its way', ref }), ...script });
  faults.set(order.id, fault);
  const action = await propose(desk, code, order);
  return { order, action, ref, first: await http.actions.confirm(action.id, BY, { waitS: 60 }) };
}

test.concurrent('a step returns at submitted, or waits through it', async () => {
  const order = shop.order({ execute: () => ({ outcome: 'pending', ref: order.id }) });
  const body = proposal('refund', order);
  const step = (options) =>
    desk.temporal.workflow.execute('together', {
      workflowId: unique(),
      taskQueue,
      args: [[['propose', body, { idempotencyKey: order.id, ...options }]]],
    });
  const { id } = await desk.parley.actions.create(body, { idempotencyKey: order.id });
  const [early, late] = [step(), step({ until: 'finished' })];
  await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
  await desk.parley.actions.confirm(id, BY);
  expect(await early).toMatchObject([{ id, status: 'submitted' }]);
  await desk.parley.actions.resolve(id, { outcome: 'applied', by: 'bank' });
  expect(await late).toMatchObject([{ id, status: 'succeeded' }]);
});

test.concurrent("a step's action is held by a pause, and the step waits for it", async () => {
  const order = shop.order();
  const body = proposal('hasty', order);
  const pause = await http.pauses.create({ codes: ['hasty'], reason: 'A drill', by: 'ops' });
  const { id } = await desk.parley.actions.create(body, { idempotencyKey: order.id });
  const args = [[['propose', body, { idempotencyKey: order.id }]]];
  const step = desk.temporal.workflow.execute('together', { workflowId: unique(), taskQueue, args });
  await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
  await desk.parley.actions.confirm(id, BY);
  await eventually(async () => expect((await desk.parley.actions.get(id)).paused).toBe(true));
  expect(order.ledger).toEqual([]);
  await http.pauses.delete(pause.id);
  expect(await step).toMatchObject([{ id, status: 'succeeded', attempts: 1 }]);
});

describe('an action that is a workflow', () => {
  async function running(fault = undefined) {
    const started = await confirmed('flow', {}, fault);
    expect(started.first.status).toBe('submitted');
    return { ...started, inner: desk.temporal.workflow.getHandle(started.first.ref) };
  }
  const DONE = { result: { message: 'Closed', data: { n: 1 } } };
  async function runsOf({ idempotency_key }) {
    const query = `WorkflowType = 'untilTold' AND WorkflowId STARTS_WITH 'flow-${idempotency_key}'`;
    return (await desk.temporal.workflow.count(query)).count;
  }

  test.concurrent.each([
    [DONE, { status: 'succeeded', ...DONE.result }],
    [{ type: 'refused' }, { status: 'refused', message: 'From the workflow' }],
    [{ type: 'errored' }, { status: 'errored', message: 'From the workflow' }],
    [{ type: 'retryable_failed', cause: 'refused' }, { status: 'unknown_outcome' }],
    [{ result: 'no message' }, { status: 'unknown_outcome' }],
  ])('that ends with %j gives %j', async (end, expected) => {
    const { action, inner } = await running();
    await inner.signal('end', end);
    expect(await finished(action.id)).toMatchObject({ ...expected, attempts: 1 });
  });

  test.concurrent("gets a URL host's body, and is followed through continue-as-new and a Terminate", async () => {
    const { action, inner } = await running();
    const [{ data }] = (await inner.fetchHistory()).events[0].workflowExecutionStartedEventAttributes.input.payloads;
    const { id: action_id, idempotency_key } = action;
    const body = { hook: 'execute', code: 'flow', arguments: action.arguments, action_id, idempotency_key };
    expect(JSON.parse(Buffer.from(data).toString())).toMatchObject({ ...body, confirmed_by: 'cus_1', attempt: 1 });
    const { runId } = await inner.describe();
    await inner.signal('end', { anew: true });
    await eventually(async () => expect((await inner.describe()).runId).not.toBe(runId));
    const denial = { outcome: 'not_applied', by: 'ops' };
    expect((await action.send('resolve', denial)).body).toMatchObject({ resource: { status: 'submitted' } });
    await inner.terminate();
    expect((await finished(action.id)).status).toBe('unknown_outcome');
  });

  test.concurrent.each(['after', 'before'])('starts once if its worker is lost %s the start', async (fault) => {
    const { action, inner, first } = await running(fault);
    expect(first.attempts).toBe(fault === 'after' ? 1 : 2);
    await inner.signal('end', DONE);
    expect((await finished(action.id)).status).toBe('succeeded');
    await eventually(async () => expect(await runsOf(action)).toBe(1));
  });

  test.concurrent('can be resolved as not applied once both workflows have been terminated', async () => {
    const { action, inner } = await running();
    await operator(action.workflow_id).terminate();
    await inner.terminate();
    await action.send('resolve', { outcome: 'not_applied', by: 'ops' });
    await action.reaches('failed');
  });

  test.concurrent.each(['cancel', 'terminate', 'reset'])(
    'outlives a %s, and no Reset starts it again',
    async (verb) => {
      const { action, inner, order } = await running();
      await operator(action.workflow_id)[verb]();
      if (verb !== 'reset') {
        await action.reaches('unknown_outcome');
        expect((await twinOf('flow', order)).code).toBe('duplicate_action');
        await desk.temporal.workflow
          .getHandle(action.workflow_id)
          .result()
          .catch(() => undefined);
        if (verb === 'terminate') await operator(action.workflow_id).reset('--type', 'LastWorkflowTask');
      }
      expect((await inner.describe()).status.name).toBe('RUNNING');
      expect((await action.send('resolve', { outcome: 'not_applied', by: 'ops' })).status).toBe(409);
      if (verb === 'cancel') await action.send('resolve', { outcome: 'applied', by: 'ops', message: 'Closed' });
      else await action.reaches('submitted');
      await inner.signal('end', DONE);
      expect(await action.reaches('succeeded')).toMatchObject({ message: 'Closed', attempts: 1 });
      await eventually(async () => expect(await runsOf(action)).toBe(1));
    },
  );
});
