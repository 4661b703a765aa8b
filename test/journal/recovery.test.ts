import '../../src/api/metrics';
import { ParleyClient } from '../../src/client';
import { Notices } from '../../src/journal/notices';
import { BY, createShop, proposal, propose } from '../actions/support';
import { ask, pick, question } from '../clarifications/support';
import { hasPgBouncer, withPgBouncer } from '../store/pgbouncer';
import { eventually, loggedWith, unique, withParley } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { feedReaches, forget, idsOf, journalOf, migrated, openStream, typesOf, withSqlite } from './support';

const shop = createShop();
const QUICK = { actions: shop.actions, journalSweepS: 0.3 };
const PAID = ['preparing', 'awaiting_confirmation', 'executing', 'succeeded'].map((status) => `action.${status}`);
const onSqlite = (settings, options, use) =>
  withSqlite((database) =>
    withParley({ ...QUICK, database, ...settings }, options, async (desk) => {
      await migrated(desk);
      await use(desk);
    }),
  );

/** The workers of these task queues forget every notice, as if they were killed just after each commit. */
const forgetful = new Set();
const add = Notices.prototype.add;
Notices.prototype.add = function (...args) {
  if (!forgetful.has(this.storage.context.taskQueue)) add.apply(this, args);
};

test.concurrent('with no worker, a resource is listed and in the feed once its create has returned', () =>
  onSqlite({}, { worker: false }, async (desk) => {
    const { id, workflow_id, session_id } = await ask(desk);
    expect((await desk.api.get('/v1/clarifications')).body).toMatchObject({
      total: 1,
      items: [{ id, status: 'pending' }],
    });
    expect(typesOf((await desk.api.get('/v1/events')).body.items)).toEqual(['clarification.pending']);
    // The API stands in for the workers' sweeps.
    await desk.temporal.workflow.getHandle(workflow_id).terminate();
    await feedReaches(desk.api, session_id, ['clarification.pending', 'clarification.cancelled']);
  }),
);

test.concurrent("what no notice announced is found, a reminder and a timer's outcome included", () => {
  const taskQueue = unique('queue');
  forgetful.add(taskQueue);
  return onSqlite({ taskQueue }, {}, async (desk) => {
    const [reminded, expired] = await Promise.all([
      ask(desk, { remind_after_s: [0.2] }),
      ask(desk, { timeout_s: 0.2 }),
    ]);
    await feedReaches(desk.api, reminded.session_id, ['clarification.pending', 'clarification.reminder']);
    await feedReaches(desk.api, expired.session_id, ['clarification.pending', 'clarification.expired']);
  });
});

async function ridesOutAnOutage(database, outage) {
  await withParley({ ...QUICK, database }, {}, async (desk) => {
    const session_id = unique();
    const earlier = await eventually(async () => (await desk.parley.events.list(), ask(desk, { session_id })));
    const url = `${desk.url}/v1/events?session_id=${session_id}`;
    const [patient, impatient] = [await openStream(url), await openStream(`${url}&on_outage=end`)];
    await Promise.all([patient.take(1), impatient.take(1)]);

    await outage.begin();
    expect(await impatient.take(1)).toEqual([]);
    expect((await desk.api.command(`${earlier.path}/answer`, pick('Small'))).status).toBe(200);
    const action = await propose(desk, 'refund', shop.order(), { session_id });
    await action.send('confirm', BY);
    await action.reaches('succeeded');
    expect((await desk.api.get('/v1/actions?q=x')).status).toBe(503);
    await eventually(async () => expect(idsOf((await desk.api.get('/v1/actions')).body.items)).toEqual([action.id]));
    expect((await desk.api.get('/metrics')).body).toMatch(/^parley_journal_lag_seconds \d/m);

    await outage.end();
    const seen = typesOf(await patient.take(5));
    patient.close();
    expect([seen.filter((type) => type.startsWith('action')), seen.length]).toEqual([PAID, 5]);
    await feedReaches(desk.api, session_id, ['clarification.pending', ...seen]);
  });
}

(POSTGRES_URL ? test.concurrent : test.skip)(
  'while PostgreSQL is away work goes on, and the journal then catches up',
  () => withPostgres(ridesOutAnOutage),
);

(hasPgBouncer ? test.concurrent : test.skip)('the same holds behind PgBouncer', () =>
  withPostgres((url) => withPgBouncer(url, ridesOutAnOutage)),
);

test.concurrent('work done before there was a journal appears by itself, past a run that cannot be decoded', () =>
  withSqlite(async (database) => {
    const taskQueue = unique('queue');
    const { paid, pending } = await withParley({ ...QUICK, taskQueue }, {}, async (old) => {
      const encode = async (all) => all.map(({ data }) => ({ metadata: { encoding: Buffer.from('retired') }, data }));
      const dataConverter = { payloadCodecs: [{ encode, decode: async (all) => all }] };
      const paid = await propose(old, 'refund', shop.order());
      await paid.send('confirm', BY);
      await paid.reaches('succeeded');
      const pending = await ask(old);
      await old.stopWorker();
      const lost = await new ParleyClient({ taskQueue, client: old.temporal, dataConverter }).clarifications.create(
        question(),
      );
      await old.temporal.workflow.getHandle(lost.workflow_id).terminate();
      return { paid, pending };
    });
    await withParley({ ...QUICK, taskQueue, database }, {}, async ({ api }) => {
      await feedReaches(api, paid.session_id, PAID);
      await eventually(async () =>
        expect((await api.get('/metrics')).body).toContain('\nparley_journal_unread_runs 1\n'),
      );
      expect((await api.get('/v1/clarifications')).body).toMatchObject({ total: 1, items: [{ id: pending.id }] });
    });
  }),
);

test.concurrent('a resource and its key outlive its workflow, until `journalDays` drops it', () =>
  withSqlite(async (database) => {
    const config = { ...QUICK, database, taskQueue: unique('queue') };
    const [order, key] = [shop.order(), { 'idempotency-key': 'order-1' }];
    const { path, pending } = await withParley(config, {}, async (desk) => {
      const { id, workflow_id } = (await desk.api.post('/v1/actions', proposal('refund', order), key)).body;
      const path = `/v1/actions/${id}`;
      await eventually(async () =>
        expect((await desk.api.post(`${path}/confirm?wait=30`, BY)).body.status).toBe('succeeded'),
      );
      const paid = await desk.temporal.workflow.getHandle(workflow_id).result();
      await feedReaches(desk.api, paid.session_id, PAID);
      await forget(desk, workflow_id);

      for (const query of ['', '?wait=5']) expect((await desk.api.get(path + query)).body).toEqual(paid);
      expect(await desk.api.post('/v1/actions', proposal('refund', order), key)).toMatchObject({
        status: 200,
        body: paid,
      });
      expect((await desk.api.post('/v1/actions', proposal('hasty', order), key)).status).toBe(422);
      expect((await desk.api.post(`${path}/confirm`, BY)).body).toMatchObject({ code: 'not_active', resource: paid });
      await expect(desk.parley.actions.get(id, { scope: { sessionIds: ['other'], ids: [] } })).rejects.toMatchObject({
        status: 404,
      });
      const reply = await desk.parley.sessions.reply(paid.session_id, { text: 'yes', ...BY }, { idempotencyKey: 'm1' });
      expect(reply.decision).toBe('none');
      expect(order.ledger).toHaveLength(1);
      return { path, pending: await ask(desk) };
    });
    await withParley({ ...config, journalDays: 1e-7 }, {}, async ({ api }) => {
      await eventually(async () => expect((await api.get(path)).status).toBe(404));
      expect((await api.get('/v1/actions?limit=1')).body.total).toBe(0);
      expect((await api.get('/v1/events')).body.items).toMatchObject([{ data: { id: pending.id } }]);
    });
  }),
);

test.concurrent(
  "a session's cancel covers exactly what existed, and refuses answers before a worker has judged it",
  () =>
    onSqlite({}, { worker: false }, async (desk) => {
      const session_id = "james'";
      const asked = await Promise.all(
        Array.from({ length: 12 }, (_, n) =>
          ask(desk, { session_id, questions: [{ prompt: `${n}?`, options: ['Yes'] }] }),
        ),
      );
      const { status, body } = await desk.api.post(`/v1/sessions/${session_id}/cancel`);
      const later = await ask(desk, { session_id });
      expect([status, body.cancelled.toSorted()]).toEqual([202, idsOf(asked).toSorted()]);

      const answers = await Promise.all(asked.map(({ path }) => desk.api.post(`${path}/answer`, pick('Yes'))));
      expect(new Set(answers.map(({ body }) => body.code))).toEqual(new Set(['not_active']));
      await desk.startWorker();
      await eventually(async () =>
        expect((await desk.parley.clarifications.list({ status: 'cancelled' })).total).toBe(12),
      );
      expect((await desk.api.command(`${later.path}/answer`, pick('Small'))).body.status).toBe('answered');
    }),
);

test.concurrent('a workflow id that is used again makes a new row, and the earlier one stays', () =>
  onSqlite({}, {}, async (desk) => {
    const workflowId = unique('reused');
    const listed = async () => (await desk.parley.subagents.list({ q: 'reused' })).items.map(({ text }) => text);
    for (const prompts of [['first'], ['second', 'first']]) {
      const args = [{ session_id: 'a', agent: 'none', prompt: prompts[0] }];
      const handle = await desk.temporal.workflow.start('parleySubagent', {
        workflowId,
        taskQueue: desk.taskQueue,
        args,
      });
      await eventually(async () => expect(await listed()).toEqual(prompts));
      await handle.terminate().catch(() => undefined);
      await eventually(async () => expect((await desk.parley.subagents.list({ status: 'running' })).total).toBe(0));
    }
  }),
);

test.concurrent('a row of another namespace with the same id is left as it is, and holds up nothing', () =>
  onSqlite({}, {}, async (desk) => {
    const { storage } = journalOf(desk);
    const [theirs, ours] = [await ask(desk), await ask(desk)];
    const asTheirs = { queue: 'staging/parley', first_run_id: 'their-run' };
    await storage.query((db) =>
      db.updateTable('parley_journal_resources').set(asTheirs).where('id', '=', theirs.id).execute(),
    );

    for (const { path } of [theirs, ours]) await desk.api.command(`${path}/answer`, pick('Small'));

    await loggedWith({ workflowId: theirs.workflow_id, cause: 'staging/parley' });
    await feedReaches(desk.api, ours.session_id, ['clarification.pending', 'clarification.answered']);
    const rows = await storage.query((db) =>
      db.selectFrom('parley_journal_resources').selectAll().orderBy('created_at').execute(),
    );
    expect(rows).toMatchObject([{ ...asTheirs, id: theirs.id, status: 'pending' }, { id: ours.id }]);
  }),
);

test.concurrent("a search for a customer finds their agent's runs", () =>
  onSqlite({ agents: { ada: { run: () => 'Hello' } } }, {}, async (desk) => {
    const { id } = await desk.parley.subagents.create({
      session_id: 's',
      agent: 'ada',
      prompt: 'Hi',
      customer: { id: 'cus_42' },
    });
    await eventually(async () =>
      expect(idsOf((await desk.parley.subagents.list({ q: 'cus_42' })).items)).toEqual([id]),
    );
  }),
);
