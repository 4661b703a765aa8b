import { defaultPayloadConverter } from '@temporalio/common';
import { hash } from '../../src/temporal/hash';
import { question } from '../clarifications/support';
import { eventsOf } from '../support/history';
import { eventually, sharedParley, unique } from '../support/parley';
import { BY, createShop, proposal, propose } from './support';

const shop = createShop();
const desk = sharedParley({ actions: shop.actions });
const handleOf = (workflowId) => desk.temporal.workflow.getHandle(workflowId);
const stateOf = async (workflowId) => (await handleOf(workflowId).describe()).status.name;
const twinOf = (order) => desk.api.post('/v1/actions', proposal('refund', order, { session_id: unique() }));

async function inputOf(workflowId) {
  const [started] = await eventsOf(desk, workflowId);
  return started.workflowExecutionStartedEventAttributes.input.payloads.map((each) =>
    defaultPayloadConverter.fromPayload(each),
  );
}
const claimOf = async ({ workflow_id }) => (await inputOf(workflow_id))[1].claim;

async function unknown(order = shop.order({ execute: () => Promise.reject(new Error('lost')) })) {
  const action = await propose(desk, 'refund', order);
  await action.send('confirm', BY);
  await action.reaches('unknown_outcome');
  return { order, action, claim: await claimOf(action) };
}

test.concurrent('propose, confirm and execute take at most four workflow tasks, and the claim takes none', async () => {
  const action = await propose(desk, 'refund', shop.order());
  const claim = await claimOf(action);
  expect((await handleOf(claim).describe()).searchAttributes.ParleySession).toEqual([action.session_id]);
  // With a wait, a slow verdict does not make the helper send the vote again.
  await action.send('confirm?wait=60', BY);
  await handleOf(action.workflow_id).result();

  const histories = await Promise.all([action.workflow_id, claim].map((id) => eventsOf(desk, id)));
  const tasks = histories.map((events) => events.filter((event) => event.workflowTaskCompletedEventAttributes).length);
  expect(tasks[0]).toBeLessThanOrEqual(4);
  expect(tasks[1]).toBe(0);
  expect(histories[1].at(-1).workflowExecutionTerminatedEventAttributes.reason).toBe(
    `Released by ${action.workflow_id}`,
  );
});

test.concurrent.each([
  ['cancelled', ({ claim }) => handleOf(claim).cancel()],
  ['terminated', ({ claim }) => handleOf(claim).terminate()],
  [
    "terminated with its owner's words",
    ({ claim, action }) => handleOf(claim).terminate(`Released by ${action.workflow_id}`),
  ],
  [
    'terminated with its owner',
    ({ claim, action }) => Promise.all([claim, action.workflow_id].map((id) => handleOf(id).terminate())),
  ],
])('a claim that is %s frees nothing until the unknown outcome is resolved', async (_name, endIt) => {
  const { order, action, claim } = await unknown();
  await endIt({ claim, action });
  await eventually(async () => expect(await stateOf(claim)).not.toBe('RUNNING'));

  const twins = await Promise.all([1, 2, 3].map(() => twinOf(order)));
  expect(twins).toMatchObject(Array(3).fill({ status: 409, body: { resource: { id: action.id } } }));
  expect(await stateOf(claim)).toBe('RUNNING');
  await action.send('resolve', { outcome: 'applied', by: 'ops' }, { 'idempotency-key': unique() });
  expect((await twinOf(order)).body.id).toMatch(/^act_/);
  expect(order.callsTo('execute')).toHaveLength(1);
});

test.concurrent('an unknown outcome can be resolved the moment that its workflow has been terminated', async () => {
  const { action } = await unknown();
  await handleOf(action.workflow_id).terminate();
  const resolved = await action.send('resolve', { outcome: 'applied', by: 'ops' }, { 'idempotency-key': unique() });
  expect(resolved).toMatchObject({ status: 200, body: { status: 'succeeded' } });
});

test.concurrent(
  'twins that race for a freed key make one action, while an operator ends every claim in sight',
  async () => {
    const order = shop.order();
    let holder = await propose(desk, 'refund', order);
    const claim = await claimOf(holder);
    for (let round = 0; round < 3; round++) {
      await desk.api.command(`/v1/actions/${holder.id}/cancel`);
      let racing = true;
      const vandal = (async () => {
        while (racing)
          await handleOf(claim)
            .terminate()
            .catch(() => undefined);
      })();
      const replies = await Promise.all(Array.from({ length: 5 }, () => twinOf(order))).finally(() => (racing = false));
      await vandal;
      const created = replies.filter(({ status }) => status < 300);
      expect(created).toHaveLength(1);
      holder = created[0].body;
    }
  },
);

test.concurrent('a claimant that died after winning the handover still holds the claim', async () => {
  const order = shop.order();
  const first = await propose(desk, 'refund', order);
  const claim = await claimOf(first);
  const [{ token, input }] = await inputOf(claim);
  await first.send('cancel');

  const owner = `act_${hash(unique())}`;
  const handover = { workflowId: `${claim}_after_${hash(token)}`, taskQueue: desk.taskQueue, startDelay: '1 day' };
  await desk.temporal.workflow.start('parleyClaim', { ...handover, args: [{ owner, token: 'second', input }] });
  expect(await twinOf(order)).toMatchObject({ status: 409, body: { resource: { id: owner } } });
});

test.concurrent("ending a pending question's claim does not get the person asked twice", async () => {
  const body = question({ require_ack: true });
  const { body: asked } = await desk.api.post('/v1/clarifications', body);
  await handleOf(await claimOf(asked)).terminate();
  expect(await desk.api.post('/v1/clarifications', body)).toMatchObject({ status: 200, body: { id: asked.id } });
});
