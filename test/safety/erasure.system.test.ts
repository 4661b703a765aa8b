import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { temporal as proto } from '@temporalio/proto';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createServer } from '../../src/api/server';
import { chatId, chatRoomId } from '../../src/temporal/chat-ids';
import { TABLES, WORKFLOWS } from '../../src/journal/erasure/holders';
import { ParleyPlugin } from '../../src/plugin';
import { Database, prepareDatabase } from '../../src/store';
import * as workflows from '../../src/workflows';
import { ask, pick } from '../clarifications/support';
import { chatDesk, paid, refund, sees } from '../connectors/support';
import { erase, journalOf, onBothDatabases, withSqlite, tablesOf } from '../journal/support';
import { eventually, operator, unique, withParley } from '../support/parley';

// Temporal deletes runs in the background, at its own pace.
jest.setTimeout(180_000);

const managers = [];
/** Repeats what it is told. For `ask`, it first asks, and saves more than a workflow carries. */
function echo({ prompt, resumed }) {
  if (resumed) return `Noted: ${resumed.outcome.message}`;
  const word = prompt.match(/marker-[\w-]+/g).at(-1);
  if (!prompt.includes(`ask ${word}`)) return `You said ${word}`;
  return { ask: { questions: [{ prompt: `Where is ${word}?` }] }, state: [word, 'x'.repeat(2000)] };
}
const members = ['ada', 'bo'].map((handle) => ({ handle, agent: handle === 'ada' ? 'echo' : 'quiet' }));
const desk = chatDesk({
  journalSweepS: 0.5,
  groups: { managers: () => managers },
  agents: { echo: { run: echo }, quiet: { run: () => 'pass' } },
  channels: { shop: { room: { members } }, team: { agent: 'echo' } },
  // A receiver that is down, so that events get workflows of their own.
  onEvent: ({ type }) => (type.startsWith('action.') ? Promise.reject(new Error('Away')) : undefined),
});
const { telegram, slack, mail, person } = desk;
const inSlack = (who, text, where = {}) => slack.deliver(slack.message(who.slack, text, where));

/** Every workflow whose history holds `text`, and every table that does. */
async function placesOf(parley, text) {
  const { temporal, taskQueue } = parley;
  const runs = [];
  for await (const { workflowId, runId, type } of temporal.workflow.list({ query: `TaskQueue = '${taskQueue}'` })) {
    const handle = temporal.workflow.getHandle(workflowId, runId);
    const history = await handle.fetchHistory().catch(() => ({}));
    const bytes = Buffer.from(proto.api.history.v1.History.encode(history).finish());
    if (bytes.includes(text)) runs.push({ type, workflowId });
  }
  const tables = await journalOf(parley).storage.query(async (db) => {
    const found = [];
    for (const { name } of await db.introspection.getTables()) {
      if (JSON.stringify(await db.selectFrom(name).selectAll().execute()).includes(text)) found.push(name);
    }
    return found;
  });
  return { runs, tables };
}
const NOWHERE = { runs: [], tables: [] };
const distinct = (runs, field) => [...new Set(runs.map((run) => run[field]))].sort();

const pendingIn = (session_id) =>
  eventually(async () => {
    const { items } = await desk.parley.clarifications.list({ session_id, status: 'pending' });
    expect(items).toHaveLength(1);
    return items[0];
  });

/** Starts a run, and answers its question. */
async function runAnsweredBy(by, custom_text, fields = {}) {
  const run = await desk.parley.subagents.create({
    session_id: unique(),
    agent: 'echo',
    prompt: 'ask marker-0',
    ...fields,
  });
  const { id } = await pendingIn(run.session_id);
  await desk.api.command(`/v1/clarifications/${id}/answer`, { by, answers: [{ question_id: 'q1', custom_text }] });
  expect((await desk.parley.subagents.get(run.id, { waitS: 60 })).status).toBe('succeeded');
  return run;
}

test('every workflow type and every table says how it is erased', async () => {
  expect(Object.keys(WORKFLOWS).sort()).toEqual(Object.keys(workflows).sort());
  const tables = await tablesOf(desk);
  expect(Object.keys(TABLES).sort()).toEqual(tables.map(({ name }) => name).sort());
});

test.concurrent(
  "a person's words, planted through every flow, are left only in the rooms that `kept` names",
  async () => {
    const [kim, boss, marker] = [person('telegram', 'slack'), person('email'), unique('marker')];
    const { subject: by } = kim;
    const [customer, { parley, api }] = [{ id: by }, desk];
    const questions = [{ prompt: `Is ${marker} yours?` }];

    // Questions: pending, expired, answered by an operator, put to staff, and asked by a tool call.
    const pending = await ask(desk, { customer, questions, require_ack: true });
    await ask(desk, { customer, questions, timeout_s: 1 });
    const answered = await ask(desk, { customer });
    await api.command(`${answered.path}/answer`, {
      operator: 'op',
      answers: [{ question_id: 'q1', custom_text: marker }],
    });
    await operator(answered.workflow_id).reset();
    const aboutThem = await ask(desk, { customer, questions, to: [boss.name] });
    const call = { session_id: unique(), customer, arguments: { question: `Ship ${marker}?` } };
    const { id: fromTool } = await parley.tools.call('ask_user', call);
    const listed = async (query) => (await parley.clarifications.list(query)).items.map(({ id }) => id);
    expect(await listed({ customer_id: by, q: 'Ship' })).toEqual([fromTool]);
    expect(await listed({ awaiting: by })).toEqual(expect.arrayContaining([pending.id, fromTool]));
    expect(await listed({ awaiting: by })).not.toContain(aboutThem.id);

    // Actions: paid, amended, and waiting for a manager's mail.
    const proposal = (args) => ({ session_id: unique(), code: 'refund', customer, arguments: { amount: 3, ...args } });
    const [body, key] = [proposal({ order: `paid-${marker}` }), { 'idempotency-key': unique() }];
    const { id: paidId } = (await api.post('/v1/actions', body, key)).body;
    await parley.actions.get(paidId, { waitS: 30 });
    await api.command(`/v1/actions/${paidId}/confirm?wait=30`, { by });
    const amended = await parley.actions.create(proposal({ order: `amended-${marker}` }));
    await api.command(`/v1/actions/${amended.id}/amend`, { by, revision: 1, arguments: { order: marker, amount: 1 } });
    await parley.actions.create(proposal({ order: `mailed-${marker}`, stages: [{ by: boss.name }] }));
    await eventually(() => expect(mail.seen(boss.email)).toHaveLength(2));

    // Their caller executes these: one is approved, and one gave an error.
    const unasked = (order) => ({ ...proposal({ order }), code: 'files.delete', executor: 'caller', approval: [] });
    await parley.actions.create(unasked(marker));
    const { id: begun } = await parley.actions.create(unasked(unique()));
    await parley.actions.get(begun, { waitS: 30, until: 'outcome' });
    await api.command(`/v1/actions/${begun}/begin`, { runner: 'a' });
    await api.command(`/v1/actions/${begun}/report`, { runner: 'a', outcome: 'errored', data: marker });

    await parley.pauses.create({ codes: ['idle'], reason: marker, by });

    // Their cancel of a session in which nothing waits, and an agent's cancel of one of theirs.
    await api.post(`/v1/sessions/${unique()}/cancel`, { by, reason: marker });
    await api.post(`/v1/sessions/${(await ask(desk, { customer })).session_id}/cancel`, { reason: marker });

    // A paused run, nobody's run that has their answer, a room, and a private chat with a room and with an agent.
    const run = await parley.subagents.create({
      session_id: unique(),
      agent: 'echo',
      prompt: `ask ${marker}`,
      customer,
    });
    expect(await pendingIn(run.session_id)).toMatchObject({ customer_id: by });
    await runAnsweredBy(by, marker);
    const room = await parley.rooms.create({ name: 'Desk', members });
    await parley.rooms.post(room.id, { text: `@ada ${marker}`, by });
    await parley.rooms.post(room.id, { text: `@ada ask ${marker}`, by });
    expect(await pendingIn(room.id)).toMatchObject({ customer_id: by });
    telegram.say(kim.telegram, `@ada ${marker}`);
    await inSlack(kim, marker);
    for (const [platform, chat] of [
      [telegram, kim.telegram],
      [slack, kim.slack],
    ]) {
      await eventually(() => expect(JSON.stringify(platform.seen(chat))).toContain(`You said ${marker}`));
    }

    await ask(desk, { questions, to: [kim.name] });

    // A link of theirs to a bystander's question.
    const bystander = await ask(desk);
    const link = desk.local((await parley.links.create({ resource_id: bystander.id, subject: by })).url);
    await parley.links.create({ resource_id: pending.id, subject: marker });
    const personal = Object.keys(WORKFLOWS).filter((type) => WORKFLOWS[type].is !== 'impersonal');
    // Temporal's index lists a run a moment after its start.
    await eventually(async () => {
      const before = await Promise.all([marker, by].map(async (text) => (await placesOf(desk, text)).runs));
      expect(distinct(before.flat(), 'type')).toEqual(personal.sort());
    });
    const waiter = api.get(`${pending.path}?wait=60`);

    const { kept, erased } = await erase(desk, { subject: by });

    const rooms = [room.id, chatRoomId(chatId(desk.taskQueue, { channel: 'shop', chat: kim.telegram }), 0)].sort();
    expect(kept.toSorted((a, b) => (a.id < b.id ? -1 : 1))).toEqual(rooms.map((id) => ({ id, reason: 'room' })));
    for (const text of [marker, by]) {
      const { runs, tables } = await placesOf(desk, text);
      expect([runs.filter(({ workflowId }) => !rooms.includes(workflowId)), tables]).toEqual([[], []]);
    }
    // Ten questions, five actions, three runs and two streams.
    expect(erased).toBe(20);
    expect((await waiter).body.status).toBe('cancelled');
    expect(mail.seen(boss.email)).toHaveLength(2);
    expect((await fetch(link)).status).toBe(404);
    expect((await api.get(`/v1/actions/${paidId}`)).status).toBe(404);
    expect((await api.get(bystander.path)).body.status).toBe('pending');

    expect((await api.post('/v1/actions', body, key)).body).toMatchObject({ status: 410, code: 'erased' });
    const away = { ...desk.config, database: join(desk.config.database, 'not-a-folder', 'parley.db') };
    await withParley(away, { worker: false }, async ({ api }) => {
      expect((await api.get('/v1/events')).status).toBe(503);
      expect((await api.post('/v1/actions', body, key)).body).toMatchObject({ status: 410, code: 'erased' });
      const fresh = { session_id: unique(), questions: [{ prompt: 'Size?' }] };
      expect((await api.post('/v1/clarifications', fresh, key)).status).toBe(201);
    });
    // Nor does a database that was restored from before the action forget its key.
    await withSqlite((database) =>
      withParley({ ...desk.config, database }, { worker: false }, async ({ api }) => {
        expect((await api.post('/v1/actions', body, key)).status).toBe(410);
      }),
    );
    expect(await parley.actions.create(body)).toMatchObject({ repeats: { id: paidId } });
    expect(paid.get(`paid-${marker}`)).toEqual([3]);
  },
);

test.concurrent("what is also somebody else's stays, and `kept` names it", async () => {
  const [kim, lee, marker] = [person('slack'), person('slack'), unique('marker')];
  const answers = [{ question_id: 'q1', custom_text: marker }];
  const refused = await ask(desk, { to: [lee.name] });
  await operator(refused.workflow_id).signal('answer', { by: kim.subject, answers });
  managers.push(kim.subject, lee.subject);
  const toManagers = await ask(desk, { to: ['group:managers'] });
  const { session_id } = await ask(desk, { customer: { id: kim.subject } });
  const nobodys = await ask(desk, { session_id, questions: [{ prompt: 'Anything else?' }] });
  const run = await runAnsweredBy(kim.subject, 'Order 7', { customer: { id: lee.subject } });
  const [thread, group] = [{ channel: 'C1', threadTs: '1.1' }, 'C1/1.1'];
  await inSlack(kim, marker, thread);
  await sees(slack, 'C1', marker);
  await inSlack(lee, 'marker-of-lee', thread);
  await sees(slack, 'C1', marker, 'You said marker-of-lee');

  const { kept } = await erase(desk, { subject: kim.subject });

  const chat = chatId(desk.taskQueue, { channel: 'team', chat: group });
  expect(kept).toEqual([
    { id: chat, reason: 'chat', session_id: `team:${group}` },
    { id: run.id, reason: 'mentioned' },
    { id: refused.id, reason: 'mentioned' },
    { id: toManagers.id, reason: 'mentioned' },
    { id: nobodys.id, reason: 'unattributed' },
  ]);
  const { runs, tables } = await placesOf(desk, marker);
  expect([distinct(runs, 'workflowId'), tables]).toEqual([[chat, refused.workflow_id], []]);
  expect((await desk.parley.streams.list({ session_id: `team:${group}` })).total).toBe(1);

  for (const session_id of [`team:${group}`, refused.session_id]) await erase(desk, { session_id });
  expect(await placesOf(desk, marker)).toEqual(NOWHERE);
});

test.concurrent('`kept` names what may be about a person in their session or room, whoever it was put to', async () => {
  const [subject, marker] = [unique(), unique('marker')];
  const { session_id } = await ask(desk, { customer: { id: subject } });
  const about = (fields) => ask(desk, { session_id, context: `${marker} ${unique()}`, ...fields });
  const [answered, toStaff] = [await about({}), await about({ to: ['user:mia'] })];
  await desk.api.command(`${answered.path}/answer`, pick('Small', 'mia'));
  for (const body of [{ reason: marker }, {}]) await desk.parley.sessions.cancel(session_id, body);
  await ask(desk, { session_id, customer: { id: unique() } });
  // As a member of a room asked in 0.2.0, with no customer.
  const room = await desk.parley.rooms.create({ name: 'Desk', members });
  await desk.parley.rooms.post(room.id, { text: '@bo Hello', by: subject });
  const inRoom = await about({ session_id: room.id });

  const { kept } = await erase(desk, { subject });

  const runs = (await placesOf(desk, marker)).runs.filter(({ type }) => type !== 'parleyEvent');
  const left = [answered, toStaff, inRoom];
  const cancel = runs.find(({ type }) => type === 'parleySweep').workflowId;
  expect(distinct(runs, 'workflowId')).toEqual([...left.map((each) => each.workflow_id), cancel].sort());
  const unattributed = kept.filter(({ reason }) => reason === 'unattributed');
  expect(distinct(unattributed, 'id')).toEqual([...left.map(({ id }) => id), cancel].sort());
});

test.concurrent('an erasure reaches what `journalDays` has dropped, and revokes tokens', () =>
  withSqlite((database) => {
    const key = 'a-service-key-of-some-length';
    const auth = { keys: [{ key, role: 'service' }], tokenSecret: 'a-secret-that-is-long-enough-to-sign-with' };
    return withParley({ database, auth, actions: [refund], journalDays: 1e-7, journalSweepS: 0.3 }, {}, async (own) => {
      const service = { ...own, api: own.api.as(key) };
      const [subject, marker] = [unique(), unique('marker')];
      const { token } = (await service.api.post('/v1/tokens', { subject })).body;
      const asked = [await ask(service, { context: marker }), await ask(service, { context: marker })];
      await service.api.command(`${asked[0].path}/answer`, pick('Small'));
      const action = await own.parley.actions.create({
        session_id: unique(),
        code: 'refund',
        customer: { id: subject },
        arguments: { order: marker, amount: 1, stages: [] },
      });
      await eventually(async () => expect(paid.has(marker)).toBe(true));
      await service.api.command(`${asked[1].path}/answer`, pick('Small', subject));
      await eventually(async () => expect((await placesOf(own, marker)).tables).toEqual([]));
      expect((await own.api.as(token).get('/v1/actions')).status).toBe(200);

      const erasures = [{ subject }, { session_id: asked[0].session_id }].map((body) => erase(service, body));

      expect(await Promise.all(erasures)).toMatchObject([
        { erased: 2, kept: [] },
        { erased: 1, kept: [] },
      ]);
      expect(await placesOf(own, marker)).toEqual(NOWHERE);
      expect((await service.api.get(`/v1/actions/${action.id}`)).status).toBe(404);
      expect((await own.api.as(token).get('/v1/actions')).status).toBe(401);
    });
  }),
);

onBothDatabases((withDatabase) => {
  const REFUSAL = /belongs to Temporal namespace "live", and this process is in "default"/;

  test.concurrent("neither an API nor a worker starts on another namespace's database", () =>
    withDatabase(async (database) => {
      await prepareDatabase(database, 'live');
      const client = new Client({ connection: desk.temporal.connection });
      const server = createServer({ database, client });
      await expect(server.ready()).rejects.toThrow(REFUSAL);
      await server.close();

      const [connection, taskQueue] = [
        await NativeConnection.connect({ address: process.env.PARLEY_TEST_TEMPORAL }),
        unique(),
      ];
      const workflowBundle = { codePath: process.env.PARLEY_TEST_BUNDLE };
      const plugins = [new ParleyPlugin({ database, taskQueue })];
      const worker = await Worker.create({ connection, taskQueue, workflowBundle, plugins });
      await expect(worker.run().finally(() => connection.close())).rejects.toThrow(REFUSAL);
    }),
  );

  test.concurrent('a database of 0.2.0 goes to the namespace whose journal it holds', () =>
    withDatabase(async (url) => {
      const unclaimed = new Database(url);
      await unclaimed.query((db) =>
        db.insertInto('parley_journal_heads').values({ queue: 'live/parley', last_seq: 1 }).execute(),
      );
      await unclaimed.close();

      await expect(prepareDatabase(url, 'default')).rejects.toThrow(REFUSAL);
      await prepareDatabase(url, 'live');
    }),
  );
});
