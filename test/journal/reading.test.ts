import { setMaxListeners } from 'node:events';
import { parse } from 'csv-parse/sync';
import { BY, createShop, propose } from '../actions/support';
import { ask, pick, question } from '../clarifications/support';
import { eventually, operator, unique, withParley } from '../support/parley';
import { feedReaches, idsOf, journalOf, onBothDatabases, openStream, sharedDeployment, typesOf } from './support';

const KEYS = { service: 'service-key-of-this-test-0123456789', agent: 'agent-key-of-this-test-0123456789ab' };
const shop = createShop();
const managers = ['mia', 'max', 'moe'];
const webhooks = new Map();
const settings = {
  actions: [
    ...shop.actions,
    { ...shop.actions[0], code: 'staged', approval: [{ by: 'customer' }, { by: 'group:managers', count: 2 }] },
  ],
  groups: { managers: () => managers },
  agents: { ada: { run: () => 'Hello' }, bo: { run: () => 'Hi' } },
  onEvent: (event) => void webhooks.set(event.id, event),
  auth: {
    tokenSecret: 'a-token-secret-of-this-test-0123456789',
    keys: [
      { key: KEYS.service, role: 'service' },
      { key: KEYS.agent, role: 'agent', agents: ['ada'] },
    ],
  },
};

onBothDatabases((withDatabase) => {
  const desk = sharedDeployment(withDatabase, settings);
  const one = () => ({ api: desk.api.as(KEYS.service) });
  const two = () => ({ api: desk.other.api.as(KEYS.service) });
  const get = async (path, query = {}, { api } = two()) =>
    (await api.get(`${path}?${new URLSearchParams(query)}`)).body;
  const tokenFor = async (body) => (await one().api.post('/v1/tokens', { subject: 'cus_1', ...body })).body.token;
  const equalsWebhooks = (items) =>
    eventually(() =>
      expect(idsOf(items).map((id) => webhooks.get(id))).toEqual(items.map(({ cursor, ...event }) => event)),
    );

  test("the feed has a session's events in order, each just as its webhook had it", async () => {
    const session_id = unique();
    const asked = await ask(one(), { session_id, remind_after_s: [0.05] });
    const first = await feedReaches(two().api, session_id, ['clarification.pending', 'clarification.reminder']);
    await two().api.command(`${asked.path}/answer`, pick('Small'));
    const after = first.at(-1).cursor;
    expect(typesOf((await get('/v1/events', { session_id, after, wait: 30 })).items)).toEqual([
      'clarification.answered',
    ]);

    await (await propose(one(), 'refund', shop.order(), { session_id })).send('confirm', BY);
    const statuses = ['preparing', 'awaiting_confirmation', 'executing', 'succeeded'].map((each) => `action.${each}`);
    await equalsWebhooks(
      await feedReaches(one().api, session_id, [...typesOf(first), 'clarification.answered', ...statuses]),
    );
    const some = await get('/v1/events', { session_id, type: 'clarification.pending,action.e*' });
    expect(typesOf(some.items)).toEqual(['clarification.pending', 'action.executing']);
  });

  test("a room's log is in the feed, for those who may read the room", async () => {
    const { next_cursor: after } = await get('/v1/events', { after: 'now' });
    const { id } = await desk.parley.rooms.create({
      name: 'Desk',
      members: ['ada', 'bo'].map((handle) => ({ handle, agent: handle })),
      max_rounds: 1,
    });
    await desk.parley.rooms.post(id, { text: 'Anyone?', by: 'kim' });
    const member = { api: desk.api.as(await tokenFor({ room_ids: [id] })) };
    const items = await eventually(async () => {
      const { items } = await get('/v1/events', { after }, member);
      expect(items.at(-1).data.kind).toBe('room.activity');
      return items;
    });
    const log = (await desk.parley.rooms.events(id)).items.map((event) => ({ room_id: id, ...event }));
    const whole = (await get('/v1/events', { after })).items.filter(({ type }) => type.startsWith('room.'));
    expect(whole.map(({ data }) => data)).toEqual([expect.objectContaining({ status: 'open' }), ...log]);
    expect(idsOf(items)).toEqual(idsOf(whole));
    await equalsWebhooks(whole);
  });

  test('a reader that reconnects after every few events sees each once and in order, while both APIs write', async () => {
    const session_id = unique();
    const url = `${desk.url}/v1/events?session_id=${session_id}&access_token=${await tokenFor({ session_ids: [session_id] })}`;
    const writing = Promise.all(
      Array.from({ length: 8 }, async (_, n) => {
        const [asker, answerer] = n % 2 ? [one(), two()] : [two(), one()];
        const { path } = await ask(asker, { session_id, questions: [{ prompt: `${n}?`, options: ['Yes'] }] });
        await answerer.api.command(`${path}/answer`, pick('Yes'));
      }),
    );
    const seen = [];
    while (seen.length < 16) {
      const stream = await openStream(url, seen.length > 0 ? { 'last-event-id': seen.at(-1).lastEventId } : {});
      seen.push(...(await stream.take(4)));
      stream.close();
    }
    await writing;
    expect(new Set(idsOf(seen)).size).toBe(16);
    expect(idsOf(seen)).toEqual(idsOf((await get('/v1/events', { session_id })).items));
  });

  test('a caller sees only what it could GET, as it would be shown there', async () => {
    const { next_cursor: after } = await get('/v1/events', { after: 'now' });
    const session_id = unique();
    const person = { api: desk.api.as(await tokenFor({ session_ids: [session_id] })) };
    const waiting = get('/v1/events', { after, wait: 30 }, person);
    const other = await ask(one());
    const [own] = await Promise.all(
      ['ada', 'bo'].map((agent) => desk.parley.subagents.create({ session_id, agent, prompt: 'Go' })),
    );
    const asked = await ask(one(), { session_id, metadata: { secret: 1 } });

    const shown = (await person.api.get(asked.path)).body;
    expect(shown).not.toHaveProperty('metadata');
    expect((await waiting).items.map(({ data }) => data)).toEqual([shown]);
    expect((await get('/v1/events', { session_id: other.session_id }, person)).items).toEqual([]);
    const expanded = await get('/v1/clarifications', { expand: true }, person);
    expect(expanded).toMatchObject({ total: 1, items: [shown] });
    expect(expanded.items[0]).not.toHaveProperty('metadata');
    const runs = await get('/v1/events', { session_id, type: 'subagent.running' }, { api: desk.api.as(KEYS.agent) });
    expect(runs.items.map(({ data }) => data.id)).toEqual([own.id]);
  });

  test("the feed and the lists follow an operator's start, Terminate and Reset", async () => {
    const [session_id, workflowId] = [unique(), unique('own id')];
    await operator(workflowId).start('parleyClarification', desk.taskQueue, question({ session_id }));
    const types = ['clarification.pending'];
    const reaches = async (status) => {
      const events = await feedReaches(one().api, session_id, types);
      expect(await get('/v1/clarifications', { session_id })).toMatchObject({
        total: 1,
        items: [{ id: events[0].data.id, status }],
      });
    };
    await reaches('pending');
    await desk.temporal.workflow.getHandle(workflowId).terminate();
    types.push('clarification.cancelled');
    await reaches('cancelled');
    await operator(workflowId).reset();
    types.push('clarification.pending');
    await reaches('pending');
  });

  test('idle readers share their SQL, and none of it reads events for them', async () => {
    const { next_cursor: after } = await desk.parley.events.list({ after: 'now' });
    const sessions = Array.from({ length: 300 }, () => unique());
    const aborter = new AbortController();
    setMaxListeners(0, aborter.signal);
    const reads = jest.spyOn(journalOf(desk).feed, 'read');
    const warmUp = desk.parley.events.list({ session_id: unique(), after }, { waitS: 30, signal: aborter.signal });
    await eventually(() => expect(journalOf(desk).feed.tail.isLive).toBe(true));
    const { next_cursor } = await desk.parley.events.list({ after: 'now' });
    reads.mockClear();
    const readers = sessions.map((session_id) =>
      desk.parley.events.list({ session_id, after: next_cursor }, { waitS: 30, signal: aborter.signal }),
    );
    const { id } = await ask(two(), { session_id: sessions[7] });
    expect((await readers[7]).items).toMatchObject([{ data: { id } }]);
    expect(reads).toHaveBeenCalledTimes(1);
    aborter.abort();
    await Promise.allSettled([warmUp, ...readers]);
  });

  test('lists filter, order, count and page', async () => {
    const [session_id, id] = [unique(), unique('Müller_100%')];
    const customer = { id, type: 'member' };
    const made = [];
    for (const code of ['refund', 'hasty', 'refund'])
      made.push(await propose(one(), code, shop.order(), { session_id, customer }));
    const [a, b, c] = idsOf(made);
    const found = async (query) => idsOf((await get('/v1/actions', { customer_id: id, ...query })).items);
    await made[1].send('decline', { by: id });
    await made[0].send('confirm', { by: id });
    await eventually(async () => expect(await found({ status: 'succeeded,declined' })).toEqual([b, a]));

    await eventually(async () => expect(await found({ awaiting: id })).toEqual([c]));
    expect(await found({ awaiting: 'somebody else' })).toEqual([]);
    expect(await found({ code: 'refund', order: 'created' })).toEqual([a, c]);
    expect(await found({ since: made[1].created_at })).toEqual([c, b]);
    expect(await found({ until: made[1].created_at })).toEqual([a]);
    expect(
      await found({ since: made[0].created_at.slice(0, 10), until: made[2].created_at.slice(0, 10) }),
    ).toHaveLength(3);
    for (const [q, ids] of [
      [id.toUpperCase(), [c, b, a]],
      [made[1].arguments.order_id, [b]],
      [c, [c]],
      [id.replace('ü', '_'), []],
      [id.replace('ller', '%'), []],
      [`'"\\\0`, []],
    ]) {
      expect([q, await found({ q, customer_id: '' })]).toEqual([q, ids]);
    }

    for (const [query, ids] of [
      [{ session_id, order: '-ended' }, [a, b, c]],
      [{ session_id, order: 'ended' }, [b, a, c]],
      [{ since: made[0].created_at, order: 'expires' }, [a, b, c]],
    ]) {
      const pages = [await get('/v1/actions', { ...query, limit: 1 })];
      while (pages.at(-1).next_cursor)
        pages.push(await get('/v1/actions', { ...query, limit: 1, cursor: pages.at(-1).next_cursor }));
      expect(pages.map(({ items, total }) => [items[0].id, total])).toEqual(ids.map((each) => [each, 3]));
    }
    const [newest] = (await get('/v1/actions', { session_id })).items;
    expect(newest).toMatchObject({ code: 'refund', customer_id: id, ended_at: null, expires_at: made[2].expires_at });
    expect((await get('/v1/actions', { session_id, expand: true })).items[0]).toEqual({
      ...newest,
      ...(await made[2].read()),
    });
    for (const filter of [{}, { status: 'succeeded' }, { code: 'refund' }]) {
      expect((await get('/v1/actions', { ...filter, limit: 1 })).total).toBe(
        (await get('/v1/actions', filter)).items.length,
      );
    }
  });

  test("an approver's lists and feed hold what is addressed to them, from any session", async () => {
    const [mia, max, kim] = await Promise.all(
      ['mia', 'max', 'kim'].map(async (subject) => ({ api: desk.api.as(await tokenFor({ subject })) })),
    );
    const inbox = async (person, path = '/v1/actions') => idsOf((await get(path, { awaiting: 'me' }, person)).items);
    const action = await propose(one(), 'staged', shop.order());
    const events = await feedReaches(one().api, action.session_id, [
      'action.preparing',
      'action.awaiting_confirmation',
      'action.stage_opened',
    ]);
    expect((await get('/v1/actions', {}, mia)).total).toBe(0);

    const waiting = get('/v1/events', { after: events.at(-1).cursor, type: 'action.stage_opened', wait: 30 }, mia);
    await action.send('confirm', BY);
    expect((await waiting).items).toMatchObject([{ data: { id: action.id, stage: 1 } }]);
    expect([await inbox(mia), await inbox(max), await inbox(kim)]).toEqual([[action.id], [action.id], []]);
    await mia.api.command(`${action.path}/confirm`, {});
    await eventually(async () => expect([await inbox(mia), await inbox(max)]).toEqual([[], [action.id]]));
    expect(idsOf((await get('/v1/actions', {}, mia)).items)).toEqual([action.id]);
    expect(idsOf((await get('/v1/actions', { awaiting: 'max' })).items)).toEqual([action.id]);
    expect((await get('/v1/actions', { awaiting: 'max' }, mia)).status).toBe(403);
    expect((await get('/v1/events', {}, kim)).items).toEqual([]);

    const asked = await ask(one(), { to: ['user:kim'] });
    expect([await inbox(kim, '/v1/clarifications'), await inbox(mia, '/v1/clarifications')]).toEqual([[asked.id], []]);
  });

  test('the audit has a row for each action, and its CSV keeps every cell as text', async () => {
    const [session_id, id] = [`@${unique()}`, '=HYPERLINK("x");顧客'];
    const order = shop.order({ preview: () => '-5 €, "sure"?\nمرحبا' });
    const action = await propose(one(), 'refund', order, { session_id, customer: { id } });
    await action.send('confirm', { by: id, operator: '+ops' });
    const query = new URLSearchParams({ session_id, status: 'succeeded' });
    const download = (format) =>
      fetch(`${desk.url}/v1/audit?${query}&format=${format}`, { headers: { authorization: `Bearer ${KEYS.service}` } });

    const row = await eventually(async () => JSON.parse(await (await download('jsonl')).text()));
    expect(row).toEqual({
      id: action.id,
      created_at: action.created_at,
      ended_at: expect.stringMatching(/Z$/),
      code: 'refund',
      session_id,
      customer_id: id,
      status: 'succeeded',
      prompt: action.prompt,
      proposed_arguments: action.arguments,
      arguments: action.arguments,
      approved_by: [id],
      operator: '+ops',
      attempts: 1,
      idempotency_key: action.idempotency_key,
      approved_at: expect.stringMatching(/Z$/),
      declined_by: null,
      amended_by: null,
      erased: false,
      via: null,
      grant_ids: null,
    });
    const csv = Buffer.from(await (await download('csv')).arrayBuffer());
    expect([...csv.subarray(0, 3)]).toEqual([0xef, 0xbb, 0xbf]);
    // A spreadsheet that splits at semicolons must find each inside quotes.
    expect(csv.toString().replace(/"[^"]*"/g, '')).not.toContain(';');
    const args = JSON.stringify(action.arguments);
    const asText = {
      session_id: `'${session_id}`,
      customer_id: `'${id}`,
      prompt: `'${action.prompt}`,
      approved_by: `'${id}`,
      operator: "'+ops",
    };
    expect(parse(csv, { bom: true, columns: true })).toEqual([
      {
        ...row,
        ...asText,
        proposed_arguments: args,
        arguments: args,
        attempts: '1',
        declined_by: '',
        amended_by: '',
        erased: 'false',
        via: '',
        grant_ids: '',
      },
    ]);
    expect(parse(await get('/v1/audit', { session_id: 'none' }), { bom: true })).toEqual([Object.keys(row)]);
    expect((await desk.api.as(KEYS.agent).get('/v1/audit')).status).toBe(403);
  });

  test('a bad filter, cursor or date gets a 400 that names it', async () => {
    const { next_cursor } = await get('/v1/clarifications', { limit: 1 });
    for (const [path, name, value, others] of [
      ['actions', 'status', 'succeeded,done'],
      ['actions', 'since', '2026-02-30'],
      ['actions', 'until', 'yesterday'],
      ['actions', 'order', 'price'],
      ['actions', 'expand', 'maybe'],
      ['actions', 'awaiting', 'me'],
      ['actions', 'cursor', next_cursor],
      ['actions', 'cursor', 'abc'],
      ['clarifications', 'code', 'refund'],
      ['audit', 'since', '31/01/2026'],
      ['audit', 'format', 'xlsx'],
      ['events', 'after', 'abc'],
      ['events', 'after', '99999999'],
      ['events', 'type', 'action.*.x'],
      ['events', 'type', 'action.succeded'],
      ['actions', 'since', '2026-02-01', { until: '2026-01-01' }],
      ['audit', 'since', '2026-02-01', { until: '2026-01-01' }],
    ]) {
      expect([value, await get(`/v1/${path}`, { [name]: value, ...others })]).toMatchObject([
        value,
        { status: 400, errors: [{ path: name }] },
      ]);
    }
  });

  test('the metrics come from the journal, with its lag, and make no call to count', async () => {
    const counts = jest.spyOn(desk.temporal.connection.workflowService, 'countWorkflowExecutions');
    await eventually(async () => {
      const total = async (status) => (await get('/v1/clarifications', { status })).total;
      expect((await one().api.get('/metrics')).body.split('\n')).toEqual(
        expect.arrayContaining([
          `parley_open_waits{flow="clarification",status="pending"} ${await total('pending')}`,
          `parley_outcomes_total{flow="clarification",status="answered"} ${await total('answered')}`,
          `parley_time_to_answer_seconds_count ${await total('answered')}`,
          expect.stringMatching(/^parley_journal_lag_seconds [0-4](\.|$)/),
        ]),
      );
    });
    expect(counts).not.toHaveBeenCalled();
  });
});

test.each([
  ['no database', {}],
  ['the journal turned off', { database: 'file:/nowhere/parley.db', journal: false }],
])('with %s, what is new answers 501 and the released lists work', (_title, config) =>
  withParley(config, { worker: false }, async ({ api }) => {
    for (const path of [
      'events',
      'audit',
      'erasures/x',
      'actions?q=x',
      'actions?status=failed,expired',
      'rooms?expand=true',
    ]) {
      expect([path, (await api.get(`/v1/${path}`)).body]).toMatchObject([
        path,
        { status: 501, code: 'needs_database' },
      ]);
    }
    expect((await api.get('/v1/actions?status=failed')).body).toEqual({ items: [], next_cursor: null });
  }),
);
