import { join } from 'node:path';
import { steadyPort } from '../../chaos/topology/ports';
import { createServer } from '../../src/api/server';
import { ParleyError as OwnError, statusOf as ownStatusOf } from '../../src/client';
import { Parley, ParleyError, statusOf } from '../../src/sdk/http';
import { BY, createShop, proposal } from '../actions/support';
import { pick, question } from '../clarifications/support';
import { eventually, sharedParley, unique, withParley } from '../support/parley';
import { folderWith } from '../support/processes';
import { FAULTS, startProxy } from './proxy';

const shop = createShop();
const desk = sharedParley({
  actions: [
    ...shop.actions,
    { ...shop.actions[0], code: 'managed', approval: [{ by: 'customer' }, { by: 'user:mia' }] },
  ],
  agents: { echo: { run: () => 'Hello' } },
  database: `file:${join(folderWith(), 'parley.db')}`,
});
const client = () => new Parley({ url: desk.url });
const ROOM = { name: 'Desk', members: ['ann', 'bob'].map((id) => ({ id, handle: id, agent: 'echo' })) };

async function throughProxy(use) {
  const proxy = await startProxy(() => desk.url);
  try {
    await use(new Parley({ url: proxy.url }), proxy);
  } finally {
    proxy.close();
  }
}

const pendingIn = (session_id) =>
  eventually(async () => {
    const { items } = await client().clarifications.list({ session_id, status: 'pending' });
    expect(items).toHaveLength(1);
    return items[0];
  });

test.concurrent('each route has a method, which calls that route', async () => {
  const { paths } = (await desk.api.get('/openapi.json')).body;
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId }] of Object.entries(methods)) {
      const sent = [];
      const fetch = async (url, init) => (sent.push(`${init.method} ${new URL(url).pathname}`), Response.json({}));
      const [group, name] = operationId.split('.');
      await new Parley({ url: desk.url, fetch })[group]?.[name]?.(...(path.includes('{') ? ['x', {}] : [{}]));
      expect([operationId, ...sent]).toEqual([operationId, `${method.toUpperCase()} ${path.replace(/{\w+}/, 'x')}`]);
    }
  }
});

test.concurrent('both clients give the same results and the same errors', async () => {
  const run = async (parley) => {
    const body = question();
    const created = await parley.clarifications.create(body);
    const again = await parley.clarifications.create(body);
    await parley.clarifications.answer(created.id, pick('Small'), { waitS: 30 });
    const late = await parley.clarifications.answer(created.id, pick('Large')).catch((error) => error);
    const bad = await parley.clarifications.create({ session_id: 's' }).catch((error) => error);

    const order = shop.order();
    const action = await parley.actions.create(proposal('refund', order));
    const twin = await parley.actions.create(proposal('refund', order));
    const prepared = await parley.actions.get(action.id, { waitS: 90, until: 'prepared' });
    const unclear = await parley.actions.reply(action.id, { text: 'Only half', ...BY }, { waitS: 90 });
    const done = await parley.actions.confirm(action.id, BY, { waitS: 90 });
    const audited = await eventually(async () => {
      const rows = [];
      for await (const row of parley.audit.rows({ session_id: action.session_id, status: 'succeeded' })) rows.push(row);
      expect(rows).toMatchObject([{ id: action.id }]);
      return rows[0];
    });
    const run = await parley.subagents.run({ session_id: unique(), agent: 'echo', prompt: 'Hi' });
    return {
      statuses: [created, again, twin].map(statusOf),
      joined: [again.id === created.id, twin.id === action.id],
      errors: [late, bad].map((error) => [
        error instanceof ParleyError,
        error.status,
        error.code,
        error.message,
        error.errors,
        error.resource?.status,
      ]),
      outcomes: [prepared.status, unclear.decision, done.status, order.ledger.length, run.text],
      audited: [audited.prompt === prepared.prompt, audited.approved_by, audited.attempts],
      type: await parley.actions.type(action.id),
      types: await parley.actions.types(),
      tools: await parley.tools.list({ customer_id: 'cus_1' }),
    };
  };
  const [overHttp, direct] = await Promise.all([client(), desk.parley].map(run));
  expect(overHttp).toEqual(direct);
  expect(overHttp).toMatchObject({
    statuses: [201, 200, 200],
    joined: [true, true],
    outcomes: ['awaiting_confirmation', 'unclear', 'succeeded', 1, 'Hello'],
  });
  expect([OwnError, ownStatusOf]).toEqual([ParleyError, statusOf]);
});

test.concurrent.each([false, true])(
  'a question that is answered while its lost reply is retried is not asked again (require_ack: %s)',
  (require_ack) =>
    throughProxy(async (parley, { faults }) => {
      const body = question({ require_ack });
      let first;
      faults.push(async (response, forward) => {
        (await forward()).resume();
        first = await pendingIn(body.session_id);
        await client().clarifications.answer(first.id, pick('Large'));
        await client().clarifications.get(first.id, { waitS: 30 });
        response.destroy();
      });
      const outcome = await parley.clarifications.ask(body, { signal: AbortSignal.timeout(60_000) });
      expect(outcome).toMatchObject({ id: first.id, status: 'answered', delivery: require_ack ? 'confirmed' : null });
    }),
);

test.concurrent('through lost replies, a 429 and a gateway error, a refund is proposed once and paid once', () =>
  throughProxy(async (parley, { faults, requests }) => {
    const order = shop.order();
    faults.push(FAULTS.loseReply, FAULTS.answer(429, { 'retry-after': '1' }), FAULTS.cutReply);
    const { id } = await parley.actions.create(proposal('refund', order));
    expect(new Set(requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
    expect([requests.length, requests[2].at - requests[1].at >= 990]).toEqual([4, true]);

    await parley.actions.get(id, { waitS: 60, until: 'prepared' });
    faults.push(FAULTS.loseReply, FAULTS.answer(502));
    expect((await parley.actions.confirm(id, BY, { waitS: 60 })).status).toBe('succeeded');
    expect([order.callsTo('preview').length, order.ledger.length]).toEqual([1, 1]);
  }),
);

test.concurrent('a wait and a room that is followed both outlast a restart of the API', async () => {
  const port = await steadyPort();
  const serve = async () => {
    const server = createServer({ ...desk.config, client: desk.temporal });
    await server.listen({ port, host: '127.0.0.1' });
    return server;
  };
  let server = await serve();
  try {
    const parley = new Parley({ url: `http://127.0.0.1:${port}` });
    const body = question();
    const asking = parley.clarifications.ask(body);
    const room = await parley.rooms.create(ROOM);
    const seen = [];
    const following = (async () => {
      for await (const event of parley.rooms.follow(room.id)) seen.push(event);
    })();
    await parley.rooms.post(room.id, { by: 'kim', text: 'Before' });
    await eventually(() => expect(seen.map(({ kind }) => kind)).toContain('message.member'));
    const { id } = await pendingIn(body.session_id);

    await server.close();
    await client().clarifications.answer(id, pick('Small'));
    const posting = parley.rooms.post(room.id, { by: 'kim', text: 'During' });
    server = await serve();

    expect(await asking).toMatchObject({ id, status: 'answered' });
    await posting;
    await parley.rooms.close(room.id);
    await following;
    expect(seen).toEqual((await parley.rooms.events(room.id)).items);
    expect(seen.filter(({ kind }) => kind === 'message.user').map(({ payload }) => payload.text)).toEqual([
      'Before',
      'During',
    ]);
    expect(await parley.rooms.events(room.id, { after: seen.at(-1).seq }, { waitS: Infinity })).toEqual({ items: [] });
  } finally {
    await server.close();
  }
});

test.concurrent('with no worker, a command is queued in both clients, and in every copy of its result', () =>
  withParley({}, { worker: false }, async (own) => {
    const cancel = async ({ clarifications }) => clarifications.cancel((await clarifications.create(question())).id);
    const results = await Promise.all([own.parley, new Parley({ url: own.url })].map(cancel));
    expect(results.map((result) => statusOf(JSON.parse(JSON.stringify(result))))).toEqual([202, 202]);
    const { status, body } = await own.api.post(`/v1/clarifications/${results[0].id}/cancel`);
    expect([status, 'queued' in body]).toEqual([202, false]);
  }),
);

test.concurrent("a model's tool call waits for its answer, and a retry of it asks once", () =>
  throughProxy(async (parley, { faults }) => {
    const session_id = unique();
    faults.push(async (response, forward) => {
      forward().catch(() => undefined);
      const { id } = await pendingIn(session_id);
      await client().clarifications.answer(id, { answers: [{ question_id: 'q1', custom_text: 'Soon' }] });
      response.destroy();
    });
    const call = { session_id, turn_id: 't1', arguments: { question: 'When?' } };
    expect(await parley.tools.call('ask_user', call, { waitS: 80 })).toMatchObject({
      answers: [{ custom_text: 'Soon' }],
    });
  }),
);

test.concurrent(
  'a feed that is followed from now misses nothing when its connection drops before the first event',
  () =>
    throughProxy(async (parley, proxy) => {
      const body = question();
      let created;
      const onOpen = () => {
        if (created) return;
        // The follower comes back only once the question is in the feed.
        created = client().clarifications.create(body);
        proxy.faults.push(async (response) => {
          await client().events.list({ session_id: body.session_id }, { waitS: 60 });
          response.destroy();
        });
        proxy.dropConnections();
      };
      const feed = parley.events.follow({ session_id: body.session_id, after: 'now' }, { onOpen });
      const { value } = await feed.next();
      await feed.return();
      expect(value).toMatchObject({
        type: expect.stringMatching(/^clarification\./),
        data: { id: (await created).id },
      });
    }),
);

test.concurrent('a vote that is not the last one needed does not wait for the others', async () => {
  const { actions } = client();
  const { id } = await actions.create(proposal('managed', shop.order()));
  await actions.get(id, { waitS: 60, until: 'prepared' });
  expect((await actions.confirm(id, BY, { waitS: Infinity })).approval.stage).toBe(1);
});
