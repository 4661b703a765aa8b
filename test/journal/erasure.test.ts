import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { temporal as proto } from '@temporalio/proto';
import { chatId, chatRoomId } from '../../src/temporal/chat-ids';
import { hashed } from '../../src/domain/journal/words';
import { Scope } from '../../src/journal/erasure/scope';
import { indexBacklog } from '../../src/journal/indexer';
import { BY, createShop, gate, proposal, propose } from '../actions/support';
import { ask, pick } from '../clarifications/support';
import { eventually, operator, unique, withParley } from '../support/parley';
import { bytesOf } from '../support/sqlite';
import {
  dumpOf,
  erase,
  feedReaches,
  forget,
  idsOf,
  journalOf,
  migrated,
  onBothDatabases,
  sharedDeployment,
  withSqlite,
} from './support';

// Temporal deletes runs in the background, at its own pace.
jest.setTimeout(180_000);

const shop = createShop();
const resumed = [];
const settings = {
  actions: [
    ...shop.actions,
    { ...shop.actions[0], code: 'managed', approval: [{ by: 'user:rosa' }] },
    { ...shop.actions[0], code: 'amendable', dedupeKey: undefined, reviewAmendment: () => 'reconfirm' },
  ],
  agents: {
    ada: { run: () => 'pass' },
    /** Asks again and again, and saves each answer. */
    hoarder: { run: ({ resumed }) => ({ ask: { questions: [{ prompt: 'And?' }] }, state: resumed?.outcome ?? null }) },
  },
  channels: { chat: { refresh() {}, finish() {}, send() {} } },
  // Events then have workflows of their own, which hold their resource.
  onEvent: ({ type, data }) => void (type === 'turn.ready' && resumed.push(data.session_id)),
  publicUrl: 'http://127.0.0.1',
};
const MEMBERS = ['ada', 'bo'].map((handle) => ({ handle, agent: 'ada' }));

/** The types of the deployment's runs whose histories hold `text`. */
async function runsHolding({ temporal, taskQueue }, text) {
  const types = [];
  for await (const { workflowId, runId, type } of temporal.workflow.list({ query: `TaskQueue = '${taskQueue}'` })) {
    const history = await temporal.workflow
      .getHandle(workflowId, runId)
      .fetchHistory()
      .catch(() => ({}));
    if (Buffer.from(proto.api.history.v1.History.encode(history).finish()).includes(text)) types.push(type);
  }
  return types;
}

onBothDatabases((withDatabase) => {
  const desk = sharedDeployment(withDatabase, settings);

  test.concurrent(
    'erasing a session leaves nothing of it in the database or in Temporal, and keeps its key refused',
    async () => {
      const secret = unique('rosebud');
      const [session_id, key] = [`of-${secret}`, { 'idempotency-key': unique() }];
      const body = proposal('refund', shop.order(), { session_id, metadata: { secret } });
      const paid = (await desk.api.post('/v1/actions', body, key)).body;
      await eventually(async () =>
        expect((await desk.api.post(`/v1/actions/${paid.id}/confirm?wait=30`, BY)).body.status).toBe('succeeded'),
      );
      const withdrawn = await ask(desk, { session_id, context: secret });
      await desk.api.post(`/v1/sessions/${session_id}/cancel`, { reason: secret });
      const reset = await ask(desk, { session_id, require_ack: true });
      await desk.api.command(`${reset.path}/answer`, pick('Small'));
      await operator(reset.workflow_id).reset();
      const waiting = await propose(desk, 'refund', shop.order(), { session_id });
      const amended = await propose(desk, 'amendable', shop.order(), { session_id });
      const amendment = { arguments: { ...amended.arguments, amount: 1 }, revision: 1, ...BY };
      expect((await amended.send('amend', amendment)).status).toBe(200);
      const slot = { channel: 'chat', stream_id: secret, request_id: '1', reply_to: 'kim', session_id };
      const stream = (await desk.api.post('/v1/streams', slot, key)).body;
      const run = await desk.parley.subagents.create({ session_id, agent: 'ada', prompt: secret });
      await desk.parley.links.create({ resource_id: waiting.id, subject: secret });
      const turn = { session_id, turn_id: 'm2', suspend: true, metadata: { secret }, customer: waiting.customer };
      const joined = await desk.parley.tools.call('refund', { ...turn, arguments: waiting.arguments });
      expect(joined).toMatchObject({ id: waiting.id, suspended: true });
      await desk.parley.tools.call('ask_user', { ...turn, arguments: { question: 'Which day?' } });
      const bystander = await ask(desk);
      const kinds = ['Action', 'Claim', 'Clarification', 'Event', 'Link', 'Stream', 'Subagent', 'Sweep'].map(
        (kind) => `parley${kind}`,
      );
      await eventually(async () => expect(new Set(await runsHolding(desk, secret))).toEqual(new Set(kinds)));
      const waiter = desk.api.get(`${waiting.path}?wait=60`);

      expect((await erase(desk.other, { session_id })).kept).toEqual([]);

      expect((await waiter).body.status).toBe('cancelled');
      expect(resumed).not.toContain(session_id);
      expect(await runsHolding(desk, secret)).toEqual([]);
      expect(await dumpOf(desk)).not.toContain(secret);
      for (const path of [
        `/v1/actions/${paid.id}`,
        withdrawn.path,
        reset.path,
        waiting.path,
        `/v1/streams/${stream.id}`,
        `/v1/subagents/${run.id}`,
      ]) {
        expect([path, (await desk.api.get(path)).status]).toEqual([path, 404]);
      }
      expect((await desk.api.get(bystander.path)).body.status).toBe('pending');
      expect((await desk.api.post('/v1/actions', body, key)).body).toMatchObject({ status: 410, code: 'erased' });
      expect((await desk.api.post('/v1/streams', slot, key)).body).toMatchObject({ status: 410, code: 'erased' });
      expect(idsOf((await desk.api.get('/v1/actions')).body.items)).not.toContain(paid.id);
      const rows = [];
      for await (const row of desk.parley.audit.rows()) rows.push(row);
      const left = Object.entries(rows.find(({ id }) => id === paid.id)).filter(([, value]) => value !== null);
      expect(Object.fromEntries(left)).toEqual({
        id: paid.id,
        code: 'refund',
        status: 'succeeded',
        erased: true,
        created_at: paid.created_at,
        ended_at: expect.any(String),
      });
    },
  );

  test.concurrent('a submitted action is kept until it has ended, and its ref is then erased with it', async () => {
    const ref = unique('rosebud');
    const action = await propose(desk, 'refund', shop.order({ execute: () => ({ outcome: 'pending', ref }) }));
    const { id, session_id } = await desk.parley.actions.confirm(action.id, BY, { waitS: 30 });
    const found = async () => idsOf((await desk.api.get(`/v1/actions?ref=${ref}`)).body.items);
    expect((await erase(desk.other, { session_id })).kept).toEqual([{ id, reason: 'executing' }]);
    expect(await found()).toEqual([id]);

    await action.send('resolve', { outcome: 'applied', by: 'bank' });
    expect((await erase(desk.other, { session_id })).kept).toEqual([]);
    expect([await found(), await runsHolding(desk, ref)]).toEqual([[], []]);
    expect(await dumpOf(desk)).not.toContain(ref);
  });

  test.concurrent("erasing a subject takes what is theirs, and keeps what is in doubt or somebody else's", async () => {
    const [by, customer] = ['rosa', { id: 'rosa', type: 'member' }];
    const { open, opened } = gate();
    const own = await propose(desk, 'refund', shop.order(), { customer });
    const executing = await propose(desk, 'refund', shop.order({ execute: () => opened }), { customer });
    const unknown = await propose(desk, 'refund', shop.order({ execute: () => Promise.reject(new Error('lost')) }), {
      customer,
    });
    const approved = await propose(desk, 'managed', shop.order());
    for (const action of [executing, unknown, approved]) await action.send('confirm', { by });
    await Promise.all([unknown.reaches('unknown_outcome'), approved.reaches('succeeded')]);
    const [answered, session_id] = [await ask(desk), unique()];
    await desk.api.command(`${answered.path}/answer`, pick('Small', by));
    // The same question, asked again under the same workflow id and answered by somebody else.
    const again = await eventually(() => ask(desk, { session_id: answered.session_id }));
    await desk.api.command(`${again.path}/answer`, pick('Large', session_id));
    const room = await desk.parley.rooms.create({ name: 'Desk', members: MEMBERS });
    const { seq } = await desk.parley.rooms.post(room.id, { text: 'My address is Rose Lane', by });
    await eventually(async () =>
      expect(JSON.stringify(await desk.parley.events.list({ type: 'room.*' }))).toContain('Rose Lane'),
    );

    const { kept } = await erase(desk, { subject: by });
    open({ message: 'Done' });

    expect(kept).toEqual([
      { id: room.id, reason: 'room' },
      { id: executing.id, reason: 'executing' },
      { id: unknown.id, reason: 'in_doubt' },
      { id: approved.id, reason: 'approval' },
      { id: again.id, reason: 'unattributed' },
    ]);
    const statuses = await Promise.all(
      [own, answered, again, unknown, approved].map(async ({ path }) => (await desk.api.get(path)).status),
    );
    expect(statuses).toEqual([404, 404, 200, 200, 200]);
    const [message] = (await desk.parley.rooms.events(room.id, { after: seq - 1 })).items;
    expect(message).toMatchObject({ seq, actor: { id: '' }, payload: { text: '' } });
    expect(JSON.stringify(await desk.parley.events.list({ type: 'room.*' }))).not.toContain('Rose Lane');
  });

  test.concurrent(
    'a process that takes an erasure over learns the sessions of what the other has blanked',
    async () => {
      const [id, subject, asked] = [unique('era'), unique(), await ask(desk)];
      await desk.api.command(`${asked.path}/answer`, pick('Small', subject));
      await feedReaches(desk.api, asked.session_id, ['clarification.pending', 'clarification.answered']);
      const { storage, finder } = journalOf(desk).eraser.services;
      const target = await storage.codec.encode({ subject }, id);
      const row = { id, queue: 'no process works on this', digest: '', created_at: 0, erased: 0, kept: '[]' };
      await storage.query((db) =>
        db
          .insertInto('parley_erasures')
          .values({ ...row, target })
          .execute(),
      );
      const [first, second] = [0, 1].map(() => new Scope(storage, finder, id, { subject, by: 'ops' }));
      await Promise.all([first.survey(), second.survey()]);

      expect(idsOf(await first.rows())).toEqual([asked.id]);
      await storage.query((db) => db.deleteFrom('parley_journal_people').where('resource_id', '=', asked.id).execute());
      expect([await second.rows(), second.reach.touched]).toEqual([[], [asked.session_id]]);
    },
  );

  const questionIn = (session_id) =>
    eventually(async () => {
      const { items } = await desk.parley.clarifications.list({ session_id, status: 'pending' });
      expect(items).toHaveLength(1);
      return items[0];
    });

  test.concurrent(
    'erasing a subject ends a turn that saved their answer, although they never wrote in its room',
    async () => {
      const [by, words] = [unique('iris'), unique('Iris Lane')];
      const room = await desk.parley.rooms.create({
        name: 'Desk',
        members: [{ handle: 'bill', agent: 'hoarder' }, MEMBERS[0]],
      });
      await desk.parley.rooms.post(room.id, { text: '@bill Hello', by: unique() });
      const { id } = await questionIn(room.id);
      await desk.api.command(`/v1/clarifications/${id}/answer`, {
        by,
        answers: [{ question_id: 'q1', custom_text: words }],
      });
      await eventually(async () => expect((await questionIn(room.id)).id).not.toBe(id));

      await erase(desk, { subject: by });

      expect(await dumpOf(desk)).not.toContain(words);
    },
  );

  test.concurrent(
    "erasing a chat's session takes what its room asked, resumes no agent, and names the room",
    async () => {
      const chat = `${unique()}:1`;
      const workflowId = chatRoomId(chatId(desk.taskQueue, { channel: 'shop', chat }), 0);
      const args = [{ name: 'Chat', members: [{ handle: 'bill', agent: 'hoarder' }, MEMBERS[0]] }];
      await desk.temporal.workflow.start('parleyRoom', { workflowId, taskQueue: desk.taskQueue, args });
      await desk.parley.rooms.post(workflowId, { text: '@bill Hello', by: unique() });
      const { id } = await questionIn(workflowId);
      await eventually(async () => expect(JSON.stringify(await desk.parley.rooms.events(workflowId))).toContain(id));

      expect((await erase(desk, { session_id: `shop:${chat}` })).kept).toEqual([{ id: workflowId, reason: 'room' }]);

      expect((await desk.api.get(`/v1/clarifications/${id}`)).status).toBe(404);
      const kinds = (await desk.parley.rooms.events(workflowId)).items.map(({ kind }) => kind);
      expect(kinds.filter((kind) => kind.startsWith('turn.'))).toEqual([
        'turn.started',
        'turn.waiting',
        'turn.cancelled',
      ]);
    },
  );

  test.concurrent("an erasure takes the events of a resource that has passed out of Temporal's retention", async () => {
    const secret = unique('rosebud');
    const asked = await ask(desk, { context: secret });
    await desk.api.command(`${asked.path}/answer`, pick('Small'));
    await desk.temporal.workflow.getHandle(asked.workflow_id).result();
    await feedReaches(desk.api, asked.session_id, ['clarification.pending', 'clarification.answered']);
    await forget(desk, asked.workflow_id);
    await eventually(async () => expect(await runsHolding(desk, secret)).toContain('parleyEvent'));

    await erase(desk, { session_id: asked.session_id });

    expect(await runsHolding(desk, secret)).toEqual([]);
  });

  test.concurrent('an erasure leaves the messages of a namesake in another deployment on the same database', () =>
    withParley({ ...settings, database: desk.config.database }, {}, async (other) => {
      const by = unique('namesake');
      const { id } = await other.parley.rooms.create({ name: 'Desk', members: MEMBERS });
      await other.parley.rooms.post(id, { text: 'Still here', by });
      await eventually(async () =>
        expect(JSON.stringify(await other.parley.events.list({ type: 'room.*' }))).toContain(by),
      );

      expect((await erase(desk, { subject: by })).kept).toEqual([]);
      expect(JSON.stringify(await other.parley.rooms.events(id))).toContain('Still here');
    }),
  );

  test.concurrent('an erasure whose process went after it had deleted all, its target too, is finished', async () => {
    const { storage } = journalOf(desk);
    const id = `era_${randomBytes(16).toString('hex')}`;
    const row = { id, queue: storage.queue, target: null, digest: '', created_at: 0, erased: 3, kept: '[]', due_at: 0 };
    await storage.query((db) => db.insertInto('parley_erasures').values(row).execute());

    expect((await desk.api.get(`/v1/erasures/${id}?wait=60`)).body).toMatchObject({ status: 'done', erased: 3 });
  });

  test.concurrent('an erasure names a subject or a session, and a key makes it once', async () => {
    for (const body of [{}, { subject: 'a', session_id: 'b' }, { subject: ' ' }]) {
      expect((await desk.api.post('/v1/erasures', body)).status).toBe(400);
    }
    const post = (subject) => desk.api.post('/v1/erasures', { subject }, { 'idempotency-key': 'once' });
    const first = await post('nobody');
    expect(await post('nobody')).toMatchObject({ status: 200, body: { id: first.body.id } });
    expect((await post('somebody')).status).toBe(422);
    expect((await desk.api.get('/v1/erasures/era_0')).status).toBe(404);
  });
});

test.concurrent('an erasure whose process has gone is finished by another', () =>
  withSqlite(async (database) => {
    const config = { database, taskQueue: unique('queue'), journalSweepS: 0.3 };
    const { id, path } = await withParley(config, { worker: false }, async (first) => {
      const { session_id, path } = await ask(first);
      return { ...(await first.api.post('/v1/erasures', { session_id })).body, path };
    });
    await withParley(config, {}, async ({ api }) => {
      expect((await api.get(`/v1/erasures/${id}?wait=60`)).body.status).toBe('done');
      expect((await api.get(path)).status).toBe(404);
    });
  }),
);

test.concurrent(
  "once an erasure is done, SQLite's files have no byte of the person's words, their hashes or their id",
  () =>
    withSqlite((database) =>
      withParley({ database, journalSweepS: 0.3 }, {}, async (desk) => {
        const [subject, asked, answered, others] = [
          unique('mia'),
          'quetzalcoatlus',
          'xylophonically',
          'bougainvilleas',
        ];
        const { storage } = journalOf(desk);
        await migrated(desk);
        const { path, session_id } = await ask(desk, { customer: { id: subject }, questions: [{ prompt: asked }] });
        await ask(desk, { questions: [{ prompt: others }] });
        await indexBacklog(storage);
        await desk.api.command(`${path}/answer`, { answers: [{ question_id: 'q1', custom_text: answered }] });
        await feedReaches(desk.api, session_id, ['clarification.pending', 'clarification.answered']);
        await indexBacklog(storage);
        // The index leaves out what a term shares with the one before it.
        const tracesOf = (word) => [word, hashed('clarification', `t${word}`).slice(-8)];
        const traces = [subject, ...[asked, answered, others].flatMap(tracesOf)];
        const found = (bytes = bytesOf(database)) => traces.filter((trace) => bytes.includes(trace));
        expect(found()).toEqual(traces);

        await erase(desk, { subject });

        expect(found()).toEqual(tracesOf(others));
      }),
    ),
);

test.concurrent('with a payload codec the database holds nothing that was said, and search keeps the ids', () =>
  withSqlite((database) => {
    const { Payload } = proto.api.common.v1;
    const key = randomBytes(32);
    const seal = (payload, iv = randomBytes(16)) => ({
      metadata: { encoding: Buffer.from('binary/encrypted'), iv },
      data: createCipheriv('aes-256-ctr', key, iv).update(Payload.encode(payload).finish()),
    });
    const unseal = (payload) =>
      payload.metadata.iv
        ? Payload.decode(createDecipheriv('aes-256-ctr', key, payload.metadata.iv).update(payload.data))
        : payload;
    const codec = { encode: async (all) => all.map((each) => seal(each)), decode: async (all) => all.map(unseal) };
    return withParley({ ...settings, database, dataConverter: { payloadCodecs: [codec] } }, {}, async (desk) => {
      const order = shop.order({ preview: () => 'Refund rosebud, the sled?' });
      const action = await propose(desk, 'refund', order, { session_id: 'Chat-7', customer: { id: 'rosebud' } });
      const room = await desk.parley.rooms.create({ name: 'Desk', members: MEMBERS });
      await desk.parley.rooms.post(room.id, { text: 'rosebud', by: 'rosebud' });
      const events = await feedReaches(desk.api, 'Chat-7', ['action.preparing', 'action.awaiting_confirmation']);

      expect(events[1].data.prompt).toBe('Refund rosebud, the sled?');
      await indexBacklog(journalOf(desk).storage);
      expect(await dumpOf(desk)).not.toContain('rosebud');
      const found = async (q) => (await desk.parley.actions.list({ q })).items.map(({ text }) => text);
      const [all, none] = [['Refund rosebud, the sled?'], []];
      expect(await Promise.all(['chat', action.id, 'Refund', 'rosebud', 'rose', 'sled'].map(found))).toEqual([
        all,
        all,
        all,
        all,
        none,
        none,
      ]);
    });
  }),
);
