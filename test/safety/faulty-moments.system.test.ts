import { ParleyClient } from '../../src/client';
import { BY, createShop, proposal, propose } from '../actions/support';
import { forget, journalOf, migrated, openStream } from '../journal/support';
import { eventually, operator, sharedParley, startParley, unique } from '../support/parley';
import { folderWith } from '../support/processes';
import { takeAway } from './outage';

/* Faults that strike at the worst moment: halfway through a create, during an upgrade, or long after a payment. */

const shop = createShop();
const database = `file:${folderWith()}/parley.db`;
const desk = sharedParley({
  actions: [shop.actions[0], { ...shop.actions[0], code: 'unasked', approval: [] }],
  auth: {
    authenticate: ({ headers: { subject } }) =>
      subject ? { role: 'person', subject, sessionIds: [subject] } : { role: 'service' },
    tokenSecret: 'a-secret-that-signs-the-tokens-of-these-tests',
  },
  database,
  journalSweepS: 3600,
});
beforeAll(() => migrated(desk));

async function during(fault, work) {
  const end = await fault(database);
  return work().finally(end);
}

const stopWorker = () => desk.stopWorker().then(() => () => desk.startWorker());

function stallIndex() {
  const service = desk.temporal.workflowService;
  const list = service.listWorkflowExecutions.bind(service);
  service.listWorkflowExecutions = async () => ({ executions: [] });
  return () => void (service.listWorkflowExecutions = list);
}

test.each([
  ['under its key', { idempotencyKey: 'first-try' }],
  ['with no key', {}],
])('a create that died before its row, and came again %s, is a rival for a "yes"', async (_title, options) => {
  const session_id = unique();
  await propose(desk, 'refund', shop.order(), { session_id });
  const question = { session_id, questions: [{ prompt: 'Anything else?', options: ['Yes', 'No'] }] };
  await during(stopWorker, () =>
    during(stallIndex, async () => {
      jest.spyOn(journalOf(desk), 'created').mockRejectedValueOnce(new Error('Killed'));
      await expect(desk.parley.clarifications.create(question, options)).rejects.toThrow('Killed');
      const { id } = await desk.parley.clarifications.create(question, options);
      const reply = await desk.parley.sessions.reply(session_id, { text: 'yes', ...BY }, { idempotencyKey: 'm1' });
      expect(reply.decision).toBe('unclear');
      expect((await desk.parley.sessions.cancel(session_id)).cancelled).toContain(id);
    }),
  );
});

test("a revocation ends a login's wait and stream on an API whose clock is ahead", async () => {
  const subject = unique();
  const { now } = Date;
  const clock = jest.spyOn(Date, 'now').mockImplementation(() => now() + 60_000);
  const stream = await openStream(`${desk.url}/v1/events?after=now`, { subject }).finally(() => clock.mockRestore());
  let isOver = false;
  const over = () => (isOver = true);
  void stream.take(Infinity).then(over, over);
  expect((await desk.api.post('/v1/tokens/revoke', { subject })).status).toBe(200);
  await eventually(() => expect(isOver).toBe(true), 15_000).finally(stream.close);
});

/** Leaves the action as a session's cancel of 0.2.0 did, if it was stopped before it had sent everything. */
async function noteCancel(owed) {
  const { storage } = journalOf(desk);
  const run = { id: unique('swp'), at: Date.now() };
  const target = { workflowType: 'parleyAction', signal: 'cancel_unconfirmed', body: { reason: 'New topic' } };
  const noted = { owed_by: run.id, owed_command: await storage.codec.encode({ run, target }, run.id) };
  await storage.query((db) =>
    db.updateTable('parley_journal_resources').set(noted).where('id', '=', owed.id).execute(),
  );
}

test('a cancel that 0.2.0 had noted and not sent is not overtaken by the first confirmation after the upgrade', async () => {
  const owed = await propose(desk, 'refund', shop.order());
  await noteCancel(owed);
  const upgraded = new ParleyClient({ ...desk.config, client: desk.temporal });
  const confirming = upgraded.actions.confirm(owed.id, BY, { waitS: 30 }).finally(() => upgraded.close());
  await expect(confirming).rejects.toMatchObject({ status: 409, resource: { status: 'cancelled', attempts: 0 } });
});

test('a cancel that 0.2.0 had noted and not sent is sent at the upgrade', async () => {
  const session_id = unique();
  const [owed, later] = await Promise.all([1, 2].map(() => propose(desk, 'refund', shop.order(), { session_id })));
  await noteCancel(owed);

  const upgraded = await startParley(desk.config, { worker: false });
  const { timeline } = await owed.reaches('cancelled').finally(upgraded.close);
  expect([timeline.at(-1).reason, (await later.read()).status]).toEqual(['New topic', 'awaiting_confirmation']);
});

test('a payment that is reset and ended before a worker sees it never reads as cancelled, and is not made again', async () => {
  const ENDINGS = [
    ({ workflow_id }) => operator(workflow_id).terminate(),
    ({ workflow_id }) => operator(workflow_id).cancel(),
    async ({ session_id }) => expect((await desk.parley.sessions.cancel(session_id)).cancelled).toEqual([]),
  ];
  const paid = await Promise.all(
    ENDINGS.map(async (end) => {
      const order = shop.order();
      return { end, order, action: await (await propose(desk, 'unasked', order)).reaches('succeeded') };
    }),
  );
  await during(stopWorker, () =>
    Promise.all(
      paid.map(({ end, action }) =>
        operator(action.workflow_id)
          .reset()
          .then(() => end(action)),
      ),
    ),
  );
  for (const { order, action } of paid) {
    const { status } = await desk.parley.actions.get(action.id, { waitS: 30, until: 'outcome' });
    const twin = await desk.parley.actions.create(proposal('unasked', order));
    expect([status, twin.status, order.ledger.length]).toEqual(
      twin.id === action.id ? ['unknown_outcome', 'unknown_outcome', 1] : ['succeeded', 'awaiting_confirmation', 1],
    );
  }
});

test('a key that Temporal has forgotten pays nothing while the database is away, and a new key still pays', async () => {
  const [order, other] = [shop.order(), shop.order()];
  const send = (each) => desk.api.post('/v1/actions', proposal('unasked', each), { 'idempotency-key': each.id });
  const { id, workflow_id } = (await send(order)).body;
  await eventually(async () =>
    expect((await desk.parley.actions.list({ status: 'succeeded' })).items.map((each) => each.id)).toContain(id),
  );
  await desk.temporal.workflow.getHandle(workflow_id).result();
  await forget(desk, workflow_id);
  await during(takeAway, async () => {
    expect((await send(order)).status).toBe(503);
    await send(other);
    await eventually(() => expect(other.ledger).toHaveLength(1));
    expect((await send(other)).status).toBe(200);
  });
  expect(await send(order)).toMatchObject({ status: 200, body: { id, status: 'succeeded' } });
  expect(order.ledger).toHaveLength(1);
});

test('a history of over 4 MiB slows only its first read, on a connection that takes no more', async () => {
  const { id, workflow_id } = await propose(desk, 'refund', shop.order());
  const handle = desk.temporal.workflow.getHandle(workflow_id);
  for (let count = 0; count < 48; count++) await handle.signal('padding', 'x'.repeat(100_000));
  await eventually(async () => expect((await handle.describe()).historySize).toBeGreaterThan(4_800_000));
  await desk.parley.actions.get(id);
  const reads = jest.spyOn(desk.temporal.workflowService, 'getWorkflowExecutionHistory');
  await desk.parley.actions.confirm(id, BY);
  expect((await desk.parley.actions.get(id, { waitS: 30 })).status).toBe('succeeded');
  const ours = reads.mock.calls.filter(([{ execution }]) => execution.workflowId === workflow_id);
  reads.mockRestore();
  expect(Math.max(...ours.map(([{ maximumPageSize }]) => maximumPageSize))).toBeLessThanOrEqual(12);
});
