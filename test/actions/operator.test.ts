import { ActionRefusedError, RetryableActionError } from '../../src';
import { receiver } from '../support/host';
import { eventsOf } from '../support/history';
import { eventually, inTime, operator, past, sharedParley, temporalCli, unique, withParley } from '../support/parley';
import { BY, createShop, gate, proposal, propose } from './support';

const shop = createShop();
const heard = receiver();
const desk = sharedParley({ actions: shop.actions, onEvent: heard.onEvent });
const key = () => ({ 'idempotency-key': unique() });
const resolution = (outcome) => ({ outcome, by: 'ops' });
const twinOf = (code, order) => desk.api.post('/v1/actions', proposal(code, order, { session_id: unique() }));
const listed = async ({ session_id }, status) =>
  (await desk.api.get(`/v1/actions?session_id=${session_id}&status=${status}`)).body.items;

/** Confirms an action whose `execute` commits and then does not return until the test says so. */
async function stuckAfterCommit(code) {
  const { open, opened } = gate();
  const order = shop.order({ execute: (ctx, self) => (self.commit(ctx), opened) });
  const action = await propose(desk, code, order);
  await action.send('confirm', BY);
  await eventually(() => expect(order.ledger).toHaveLength(1));
  return { order, action, release: open };
}

test.concurrent('an operator can propose, confirm, find and resolve with the temporal command alone', async () => {
  const order = shop.order({ execute: () => Promise.reject(new Error('lost')) });
  const [workflow, twin] = [operator(unique()), operator(unique())];
  await workflow.start('parleyAction', desk.taskQueue, proposal('refund', order));
  await eventually(async () =>
    expect(await workflow.state()).toMatchObject({ status: 'awaiting_confirmation', arguments: { amount: 5 } }),
  );
  await twin.start('parleyAction', desk.taskQueue, proposal('refund', order));
  expect((await twin.result()).status).toBe('refused');

  await workflow.signal('confirm', { by: ['not', 'an', 'id'] });
  await workflow.signal('confirm', BY);
  const query = `ParleyStatus="unknown_outcome" AND ParleySession="session-of-${order.id}"`;
  await eventually(async () => expect(await temporalCli('workflow', 'list', '-q', query)).toContain('parleyAction'));
  expect(await workflow.run('metadata')).toContain('signal **resolve**');
  await workflow.signal('resolve', resolution('applied'));

  expect(await workflow.result()).toMatchObject({ status: 'succeeded', attempts: 1 });
});

test.concurrent.each(['cancel', 'terminate'])(
  '%s before confirmation cancels it, and frees its twins',
  async (verb) => {
    const order = shop.order();
    const action = await propose(desk, 'refund', order);
    await operator(action.workflow_id)[verb]();
    expect((await action.reaches('cancelled')).message).toMatch(/nothing was changed/);
    await eventually(async () => expect(await listed(action, 'cancelled')).toHaveLength(1));
    expect((await twinOf('refund', order)).body.id).toEqual(expect.stringMatching(/^act_/));
  },
);

test.concurrent.each(['cancel', 'terminate'].flatMap((verb) => ['the API', 'a Reset'].map((way) => [verb, way])))(
  '%s in mid-execute leaves it unknown, until it is resolved through %s',
  async (verb, way) => {
    const { order, action, release } = await stuckAfterCommit('refund');
    const workflow = operator(action.workflow_id);
    await workflow[verb]();
    await action.reaches('unknown_outcome');
    release();
    await eventually(async () => expect(await listed(action, 'unknown_outcome')).toHaveLength(1));
    expect((await twinOf('refund', order)).body.code).toBe('duplicate_action');
    await eventually(async () =>
      expect((await desk.temporal.workflow.getHandle(action.workflow_id).describe()).status.name).not.toBe('RUNNING'),
    );
    if (way === 'the API') {
      expect((await action.send('resolve', { ...resolution('applied'), attempt: 2 }, key())).body.code).toBe('stale');
      const { body } = await action.send('resolve', { ...resolution('applied'), attempt: 1 }, key());
      expect(body.timeline).toContainEqual(expect.objectContaining({ event: 'executing', by: 'cus_1' }));
    } else {
      await workflow.reset();
      await eventually(async () => expect((await workflow.state()).status).toBe('unknown_outcome'));
      await workflow.signal('resolve', resolution('applied'));
    }

    expect((await action.reaches('succeeded')).idempotency_key).toBe(action.idempotency_key);
    await eventually(async () => expect(await listed(action, 'unknown_outcome')).toEqual([]));
    expect(order.callsTo('execute')).toHaveLength(1);
    expect((await twinOf('refund', order)).body.id).toEqual(expect.stringMatching(/^act_/));
  },
);

test.concurrent('a Reset to any point of a succeeded action never executes again, and finds the truth', async () => {
  // The host would now refuse the preview, which must not be taken for the outcome.
  const order = shop.order({
    preview: (_ctx, { ledger }) => (ledger.length > 0 ? Promise.reject(new ActionRefusedError('Done')) : 'Sure?'),
  });
  const action = await propose(desk, 'reconciled', order);
  await action.send('confirm', BY);
  const handle = desk.temporal.workflow.getHandle(action.workflow_id);
  await handle.result();
  const { runId } = await handle.describe();
  const tasks = (await handle.fetchHistory()).events.filter((event) => event.workflowTaskCompletedEventAttributes);
  expect(tasks.length).toBeGreaterThanOrEqual(4);

  for (const { eventId } of tasks) {
    for (const exclude of [[], ['--reapply-exclude', 'All']]) {
      await operator(action.workflow_id).reset('--run-id', runId, '--event-id', String(eventId), ...exclude);
      // With its signals left out, the run may be waiting for a confirmation again.
      await handle.signal('confirm', BY).catch(() => undefined);
      expect(await handle.result()).toMatchObject({ status: 'succeeded', prompt: 'Sure?', attempts: 1 });
    }
  }
  expect(order.callsTo('execute')).toHaveLength(1);
  for (const ctx of order.callsTo('reconcile'))
    expect(ctx).toMatchObject({ binding: { bound: order.id }, confirmedBy: 'cus_1' });
  await eventually(async () => expect(await listed(action, 'succeeded')).toHaveLength(1));
});

test.concurrent('an action reset before its confirmation never executes, and fails once nothing is found', async () => {
  const order = shop.order({ reconcile: () => ({ outcome: 'not_applied', safeToRetry: true }) });
  const action = await propose(desk, 'reconciled', order);
  await operator(action.workflow_id).reset();
  await action.reaches('awaiting_confirmation');
  expect((await action.send('confirm?wait=30', BY)).body.status).toBe('failed');
  expect(order.callsTo('execute')).toEqual([]);
});

test.concurrent('a success that is found again after a Reset is announced again', async () => {
  const action = await propose(desk, 'refund', shop.order());
  await action.send('confirm', BY);
  await eventually(() => expect(heard.about(action.id, 'action.succeeded')).toHaveLength(1));
  await operator(action.workflow_id).reset();
  await action.reaches('unknown_outcome');
  await action.send('resolve', resolution('applied'), key());
  await eventually(() => expect(heard.about(action.id, 'action.succeeded')).toHaveLength(2));
});

test.concurrent('a declined action is still declined after a Reset', async () => {
  const action = await propose(desk, 'refund', shop.order());
  await action.send('decline', BY);
  await operator(action.workflow_id).reset();
  expect((await operator(action.workflow_id).result()).status).toBe('declined');
});

test.concurrent('a Reset ignores the resolve and retry from before it, stamped or not', async () => {
  const order = shop.order({
    execute: (ctx, self) => (ctx.attempt < 3 ? Promise.reject(new Error('lost')) : self.commit(ctx)),
  });
  const action = await propose(desk, 'refund', order);
  const workflow = operator(action.workflow_id);
  await action.send('confirm?wait=30', BY);
  await action.send('resolve', resolution('not_applied'), key());
  await action.send('retry?wait=30', {}, key());
  await workflow.signal('resolve', { ...resolution('not_applied'), attempt: 2 });
  await workflow.signal('retry', { attempt: 2 });
  await action.reaches('succeeded');

  await workflow.reset();

  await eventually(async () =>
    expect(await workflow.state()).toMatchObject({ status: 'unknown_outcome', attempts: 3 }),
  );
  expect((await action.send('resolve', { ...resolution('not_applied'), attempt: 3 })).body.status).toBe('failed');
  expect(order.callsTo('execute')).toHaveLength(3);
});

test.concurrent('with no worker, a timely confirmation counts, and a late or long unseen one never executes', () => {
  const actions = [...shop.actions, { ...shop.actions[0], code: 'roomy', confirmTtlS: 600 }];
  return withParley({ actions }, { worker: false }, async (own) => {
    const [orders, timely, unseen, late] = await inTime(async (seconds) => {
      const codes = ['roomy', `within_${seconds}`, `within_${seconds}`];
      const placed = codes.map(() => shop.order());
      await own.startWorker();
      const proposed = Promise.all(codes.map((code, index) => propose(own, code, placed[index])));
      return [placed, ...(await proposed.finally(own.stopWorker))];
    });
    const confirm = ({ path }) => own.api.post(`${path}/confirm`, BY);
    const stamp = { id: 'in-time', at: unseen.created_at };
    await own.temporal.workflow.getHandle(unseen.workflow_id).signal('confirm', BY, stamp);
    expect((await confirm(timely)).status).toBe(202);
    await Promise.all([past(late.expires_at), past(unseen.expires_at)]);
    expect((await confirm(late)).status).toBe(202);

    await own.startWorker();

    await Promise.all([timely.reaches('succeeded'), unseen.reaches('expired'), late.reaches('expired')]);
    expect(orders.map(({ ledger }) => ledger.length)).toEqual([1, 0, 0]);
  });
});

test.concurrent('a payment on a retry stands, if a Reset to before that is terminated with no worker', () =>
  withParley({ actions: [{ ...shop.actions[0], maxAttempts: 1 }] }, {}, async (own) => {
    const order = shop.order({
      execute: (ctx, self) => (ctx.attempt === 1 ? Promise.reject(new RetryableActionError('Busy')) : self.commit(ctx)),
    });
    const action = await propose(own, 'refund', order);
    const handle = own.temporal.workflow.getHandle(action.workflow_id);
    await action.send('confirm', BY);
    await action.reaches('retryable_failed');
    const rested = (await eventsOf(own, action.workflow_id)).length;
    await action.send('retry', {}, key());
    await handle.result();
    await own.stopWorker();
    const since = (await eventsOf(own, action.workflow_id)).slice(rested);
    const { eventId } = since.find((event) => event.workflowTaskCompletedEventAttributes);
    await operator(action.workflow_id).reset('--event-id', String(eventId));
    await handle.terminate();
    expect((await action.read()).status).toBe('succeeded');
  }),
);

test.concurrent('an attempt that reaches no worker is retryable, not unknown', () =>
  withParley({ actions: [{ ...shop.actions[0], timeoutS: 1, maxAttempts: 1 }] }, {}, async (own) => {
    const order = shop.order();
    const action = await propose(own, 'refund', order);
    await own.stopWorker();
    await own.startWorker({ enableNonLocalActivities: false });
    expect((await action.send('confirm?wait=30', BY)).body).toMatchObject({ status: 'retryable_failed', attempts: 1 });
    expect(order.callsTo('execute')).toEqual([]);
  }),
);

test.concurrent('it runs to its end with the workflow cache off', () =>
  withParley({ actions: shop.actions, onEvent() {} }, { worker: { maxCachedWorkflows: 0 } }, async (own) => {
    const order = shop.order({
      execute: (ctx, self) =>
        Promise.reject(ctx.attempt === 1 ? new RetryableActionError('Busy') : new Error(self.commit(ctx).message)),
    });
    const action = await propose(own, 'reconciled', order);
    await action.send('confirm', BY);
    expect(await action.reaches('succeeded')).toMatchObject({ attempts: 2, message: 'Found it' });
  }),
);

test.concurrent('a Reset to before the confirm keeps, in the timeline, who had confirmed', async () => {
  const { action, release } = await stuckAfterCommit('refund');
  await operator(action.workflow_id).reset();
  const { timeline } = await action.reaches('unknown_outcome');
  release();
  expect(timeline.map(({ event, by }) => [event, by])).toEqual([
    ['preparing', undefined],
    ['awaiting_confirmation', undefined],
    ['executing', 'cus_1'],
    ['unknown_outcome', undefined],
  ]);
});
