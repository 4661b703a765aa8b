import { Client, Connection } from '@temporalio/client';
import { ParleyClient, statusOf } from '../../src/client';
import { BY, createShop, gate, propose } from '../actions/support';
import { ask } from '../clarifications/support';
import { eventually, sharedParley, unique, withParley } from '../support/parley';
import { folderWith } from '../support/processes';

const shop = createShop();
const desk = sharedParley({ actions: shop.actions });
const statusAt = async ({ api }, { path }) => (await api.get(path)).body.status;

/** Lends a client for which the list index shows nothing until `caughtUp()`. */
async function withLaggingIndex(caughtUp, use) {
  const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
  const list = connection.workflowService.listWorkflowExecutions.bind(connection.workflowService);
  connection.workflowService.listWorkflowExecutions = (request) =>
    list(caughtUp() ? request : { ...request, query: "WorkflowId = '-'" });
  const parley = new ParleyClient({ ...desk.config, client: new Client({ connection }) });
  await use(parley).finally(() => parley.close().then(() => connection.close()));
}

test.concurrent('cancelling a session ends its questions and unconfirmed actions, and nothing else', async () => {
  const session_id = `${unique()} "会话"/${'x'.repeat(150)}`;
  const { open, opened } = gate();
  const executing = await propose(desk, 'refund', shop.order({ execute: () => opened }), { session_id });
  await executing.send('confirm', BY);
  const [waiting, pending, other] = await Promise.all([
    propose(desk, 'refund', shop.order(), { session_id }),
    ask(desk, { session_id }),
    ask(desk, { session_id: session_id.replaceAll('"', '_') }),
  ]);

  const { body } = await desk.api.post(`/v1/sessions/${encodeURIComponent(session_id)}/cancel`, {
    reason: 'New topic',
  });
  const later = await ask(desk, { session_id });

  expect(body.cancelled.sort()).toEqual([waiting.id, pending.id].sort());
  expect((await desk.api.get(`${pending.path}?wait=30`)).body).toMatchObject({
    status: 'cancelled',
    cancel_reason: 'New topic',
  });
  await waiting.reaches('cancelled');
  // The sweep's own workflow passes again after two seconds.
  expect((await desk.api.get(`${later.path}?wait=4`)).body.status).toBe('pending');
  expect(await Promise.all([other, executing].map((each) => statusAt(desk, each)))).toEqual(['pending', 'executing']);
  open({ message: 'Done' });
});

test.concurrent.each([
  ['with no database', () => ({})],
  ['with the journal', () => ({ database: `file:${folderWith()}/parley.db` })],
])('a cancel that is sent again under its key spares what was asked in between, %s', (_title, settings) =>
  withParley(settings(), {}, async (own) => {
    const first = await ask(own);
    const cancel = () => own.api.post(`/v1/sessions/${first.session_id}/cancel`, {}, { 'idempotency-key': 'k' });
    expect((await cancel()).body.cancelled).toEqual([first.id]);
    const later = await ask(own, { session_id: first.session_id });
    expect((await cancel()).body.cancelled).not.toContain(later.id);
    expect(await statusAt(own, later)).toBe('pending');
  }),
);

test.concurrent('it waits for a list index that lags', async () => {
  const { id, session_id } = await ask(desk);
  let calls = 0;
  await withLaggingIndex(
    () => ++calls > 1,
    async (parley) => {
      expect((await parley.sessions.cancel(session_id)).cancelled).toEqual([id]);
    },
  );
});

test.concurrent('when the index lags past the call, it says 202 and a workflow finishes the job', async () => {
  const asked = await ask(desk);
  await withLaggingIndex(
    () => false,
    async (parley) => expect(statusOf(await parley.sessions.cancel(asked.session_id))).toBe(202),
  );
  await eventually(async () => expect(await statusAt(desk, asked)).toBe('cancelled'));
});

test.concurrent('with no worker, the cancel is stored and counts when one returns', () =>
  withParley({}, { worker: false }, async (own) => {
    const asked = await ask(own);
    expect(await own.api.post(`/v1/sessions/${asked.session_id}/cancel`)).toMatchObject({
      status: 202,
      body: { cancelled: [asked.id] },
    });
    await own.startWorker();
    expect((await own.api.get(`${asked.path}?wait=30`)).body.status).toBe('cancelled');
  }),
);

test.concurrent('it names what its own workflow cancelled before the index answered', async () => {
  const asked = await ask(desk);
  const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
  const list = connection.workflowService.listWorkflowExecutions.bind(connection.workflowService);
  const ended = `WorkflowId = '${asked.id.split('.')[0]}' AND ExecutionStatus = 'Completed'`;
  connection.workflowService.listWorkflowExecutions = async (request) => {
    await eventually(async () => expect((await list({ ...request, query: ended })).executions).toHaveLength(1));
    return list(request);
  };
  const parley = new ParleyClient({ ...desk.config, client: new Client({ connection }) });
  const { cancelled } = await parley.sessions
    .cancel(asked.session_id)
    .finally(() => parley.close().then(() => connection.close()));
  expect(cancelled).toEqual([asked.id]);
});

test.concurrent('a session whose id begins or ends with an apostrophe is listed and cancelled, and no other', () =>
  withParley({}, {}, async (own) => {
    const sessions = ["james'", "'james", "'", "''", 'james', 'james&', "james''", "o'neil", "\\'", `"'`];
    const asked = await Promise.all(sessions.map((session_id) => ask(own, { session_id })));
    const idsIn = async (session_id) =>
      (await own.parley.clarifications.list({ session_id })).items.map(({ id }) => id);
    await eventually(async () => expect(await Promise.all(sessions.map(idsIn))).toEqual(asked.map(({ id }) => [id])));

    for (const index of [0, 1, 2]) {
      expect((await own.parley.sessions.cancel(sessions[index])).cancelled).toEqual([asked[index].id]);
    }
    const others = await Promise.all(asked.slice(3).map((each) => statusAt(own, each)));
    expect(new Set(others)).toEqual(new Set(['pending']));
  }),
);
