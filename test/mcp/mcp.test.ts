import { DEFAULT_REQUEST_TIMEOUT_MSEC } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { serve } from '../../src/api/mcp/server';
import { createServer } from '../../src/api/server';
import { BY, createShop, proposal } from '../actions/support';
import { sharedParley, unique } from '../support/parley';
import { BOTH, connect, idOf } from './support';

const shop = createShop();
const desk = sharedParley({ actions: shop.actions });

const ASK = { questions: [{ prompt: 'Which colour?', options: ['Red', 'Blue'] }] };
const BLUE = { answers: [{ question_id: 'q1', selected_options: ['Blue'] }] };
const ANSWERED = { status: 'answered', answers: [{ prompt: 'Which colour?', selected_labels: ['Blue'] }] };
const PENDING = { status: 'pending', instruction: expect.stringMatching(/`wait`.*Do not assume/) };

async function conversation(line, { url = desk.url, session = unique(), type = 'member', query = {} } = {}) {
  const model = await connect(line, url, { session_id: session, customer_id: BY.by, customer_type: type, ...query });
  const question = () => idOf(desk.parley.clarifications, session, 'pending');
  const action = () => idOf(desk.parley.actions, session, 'awaiting_confirmation');
  return { model, session, question, action };
}

async function anotherApi(settings = {}) {
  const server = createServer({ ...desk.config, ...settings, client: desk.temporal });
  return { server, url: await server.listen({ port: 0, host: '127.0.0.1' }) };
}

test.concurrent.each(BOTH)(
  'a %s client hears "pending" when its time is up, and a later wait gets the outcome',
  async (line) => {
    const asking = async () => {
      const { model, session } = await conversation(line, { query: { wait: 7 } });
      const progress = [];
      const began = Date.now();
      const first = await model.call('ask_user', ASK, { onprogress: (each) => progress.push(each.progress) });
      expect(Date.now() - began).toBeGreaterThan(6_000);
      expect(first).toMatchObject(PENDING);
      expect(progress.slice(0, 2)).toEqual([0, 5]);
      const second = (await conversation(line, { session })).model.call('wait', { id: first.id });
      await desk.parley.clarifications.answer(first.id, BLUE);
      expect(await second).toMatchObject(ANSWERED);
    };
    const proposing = async () => {
      const { model, session, action } = await conversation(line, { query: { wait: 0 } });
      const order = shop.order();
      const { id } = await model.call('refund', { order_id: order.id });
      expect(await action()).toBe(id);
      expect(await model.call('wait', { id })).toMatchObject({ ...PENDING, prompt: `Refund ${order.id}?` });
      expect(order.ledger).toEqual([]);
      await desk.parley.actions.confirm(id, BY);
      const patient = (await conversation(line, { session })).model;
      expect(await patient.call('wait', { id })).toMatchObject({ status: 'succeeded', message: 'Refunded' });
    };
    await Promise.all([asking(), proposing()]);
  },
);

test("by default a call waits for less than the clients' own timeout", async () => {
  const call = jest.fn(async () => ({ status: 'pending', instruction: 'Wait' }));
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'wait', arguments: { id: 'a' } } };
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const request = new Request('http://localhost/mcp', { method: 'POST', headers });
  await (await serve({ parley: { tools: { call } }, sessionId: 's', log: console }, request, body)).text();
  expect(call.mock.calls[0][2].waitS * 1000).toBeLessThanOrEqual(DEFAULT_REQUEST_TIMEOUT_MSEC - 10_000);
});

test.concurrent.each(BOTH)('a %s client can name the session, the customer and the turn in headers', async (line) => {
  const session = unique('会话');
  const headers = {
    'Parley-Session-Id': Buffer.from(session).toString('latin1'),
    'Parley-Customer-Id': BY.by,
    'Parley-Turn-Id': 'message-1',
  };
  const model = await connect(line, desk.url, {}, headers);
  const order = shop.order();
  const call = model.call('refund', { order_id: order.id });
  await desk.parley.actions.confirm(await idOf(desk.parley.actions, session, 'awaiting_confirmation'), BY);
  expect(await call).toMatchObject({ status: 'succeeded' });
  expect(await model.call('refund', { order_id: order.id })).toEqual({
    ...(await call),
    instruction: expect.stringContaining('started nothing new'),
    repeated: true,
  });
  expect(order.ledger).toHaveLength(1);
  await expect(connect(line, desk.url, { session_id: 'another' }, headers)).rejects.toThrow();
});

test.concurrent.each(BOTH)(
  'a %s client is offered the actions of its customer, and no way to confirm',
  async (line) => {
    const names = async (model) => (await model.tools()).map(({ name }) => name);
    expect(await names(await connect(line, desk.url, { session_id: 's' }))).toEqual(['ask_user', 'wait']);
    const { model: member } = await conversation(line);
    expect(await names(member)).toEqual(['ask_user', ...shop.actions.map(({ code }) => code), 'wait']);
    expect((await member.tools())[1].inputSchema).toMatchObject({ required: ['order_id'] });
    const { model: guest } = await conversation(line, { type: 'guest' });
    expect(await names(guest)).not.toContain('per_order');
    await expect(guest.call('per_order', { order_id: 'A' })).rejects.toThrow(/no tool "per_order"/);
  },
);

test.concurrent.each(BOTH)('a %s client that hangs up and asks again rejoins the same question', async (line) => {
  const { model, session, question } = await conversation(line);
  const lost = model.call('ask_user', ASK).catch(() => 'lost');
  const id = await question();
  await model.hangUp();
  expect(await lost).toBe('lost');

  // Closing a server answers its calls, which shows what this one was waiting for.
  const { server, url } = await anotherApi();
  const { model: again } = await conversation(line, { session, url });
  let closed;
  const rejoined = await again.call('ask_user', ASK, { onprogress: () => (closed ??= server.close()) });
  await closed;
  expect(rejoined).toMatchObject({ ...PENDING, id });
});

test.concurrent.each(BOTH)('a %s client waits through two restarts of the API for its answer', async (line) => {
  const session = unique();
  let id;
  for (let restarts = 0; restarts < 2; restarts++) {
    const { server, url } = await anotherApi();
    const { model, question } = await conversation(line, { session, url });
    let began;
    const started = new Promise((resolve) => (began = resolve));
    const call = model.call(...(id ? ['wait', { id }] : ['ask_user', ASK]), { onprogress: began });
    [id] = await Promise.all([question(), started]);
    await server.close();
    expect(await call).toMatchObject({ ...PENDING, id });
  }
  await desk.parley.clarifications.answer(id, BLUE);
  const { model } = await conversation(line, { session });
  expect(await model.call('wait', { id })).toMatchObject(ANSWERED);
});

test.concurrent('asking again after a missed answer is a new question, with the old answer beside it', async () => {
  const { model, session, question } = await conversation('current');
  void model.call('ask_user', ASK).catch(() => {});
  const first = await question();
  await model.hangUp();
  await desk.parley.clarifications.answer(first, BLUE);

  const call = (await conversation('current', { session })).model.call('ask_user', ASK);
  const second = await question();
  await desk.parley.clarifications.decline(second, { reason: 'I told you' });
  expect(await call).toMatchObject({
    id: second,
    status: 'declined',
    reason: 'I told you',
    earlier: { ...ANSWERED, id: first },
  });
});

test.concurrent('proposing again after a missed success does not hide that the first went through', async () => {
  const order = shop.order();
  const { model, session, action } = await conversation('2025');
  void model.call('refund', { order_id: order.id }).catch(() => {});
  const first = await action();
  await model.hangUp();
  await desk.parley.actions.confirm(first, BY);
  await desk.parley.actions.get(first, { waitS: 30 });

  const call = (await conversation('2025', { session })).model.call('refund', { order_id: order.id });
  expect(await call).toMatchObject({
    status: 'pending',
    instruction: expect.stringMatching(/repeats an earlier one.*yet to confirm/),
    earlier: { id: first, status: 'succeeded' },
  });
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('ask_user takes the names that models use, and no session of their choosing', async () => {
  const { model, question } = await conversation('current');
  const questions = JSON.stringify([
    {
      question: 'Which colour?',
      header: 'Colour',
      multiSelect: true,
      options: [{ label: 'Blue', description: 'Cool' }],
    },
  ]);
  const call = model.call('ask_user', { questions, session_id: 'other' });
  const answered = await desk.parley.clarifications.answer(await question(), BLUE);
  expect(answered.questions).toMatchObject([{ prompt: 'Which colour?', title: 'Colour', multiple: true }]);
  expect(await call).toMatchObject(ANSWERED);
});

test.concurrent('bad arguments come back as an error that says what to fix', async () => {
  const { model } = await conversation('2025');
  for (const [tool, args, fix] of [
    ['ask_user', { questions: '[{' }, 'questions must be a list'],
    ['ask_user', { questions: [{ header: 'Colour' }] }, 'questions.0.prompt is required'],
    ['refund', { order_id: {} }, 'arguments.order_id'],
    ['wait', undefined, 'id is required'],
  ]) {
    const instruction = expect.stringContaining(fix);
    expect(await model.call(tool, args)).toEqual({ status: 'error', code: 'invalid_request', instruction });
  }
});

test.concurrent("another session's ids look made up, and a twin does not give them away", async () => {
  const order = shop.order();
  const theirs = await desk.parley.actions.create(proposal('refund', order));
  const question = await desk.parley.clarifications.create({ session_id: unique(), ...ASK });
  const { model } = await conversation('current');
  for (const id of [theirs.id, question.id, 'made-up']) {
    expect(await model.call('wait', { id })).toMatchObject({ status: 'error', code: 'not_found' });
  }
  const twin = await model.call('refund', { order_id: order.id });
  expect(twin).toEqual({ status: 'error', code: 'duplicate_action', instruction: expect.any(String) });
});

test.concurrent('outcomes that are not consent say so, with no metadata and no internal cause', async () => {
  const { model, session: session_id } = await conversation('current');
  const { clarifications, actions } = desk.parley;
  const common = { session_id, metadata: { note: 'SECRET' } };
  const expired = await clarifications.create({ ...common, ...ASK, timeout_s: 0.1 });
  const cancelled = await clarifications.create({ ...common, ...ASK, context: 'Another' });
  await clarifications.cancel(cancelled.id);
  const broken = shop.order({ execute: () => Promise.reject(new Error('SECRET')) });
  const unknown = await actions.create(proposal('refund', broken, common));
  await actions.get(unknown.id, { waitS: unknown.status === 'preparing' ? 30 : 0 });
  await actions.confirm(unknown.id, { ...BY, metadata: common.metadata });

  for (const [{ id }, status, words] of [
    [expired, 'expired', 'There is no answer'],
    [cancelled, 'cancelled', 'There is no answer'],
    [unknown, 'unknown_outcome', 'may or may not have happened'],
  ]) {
    const report = await model.call('wait', { id });
    expect(report).toMatchObject({ status, instruction: expect.stringContaining(words) });
    expect(JSON.stringify(report)).not.toMatch(/SECRET|metadata/);
  }
});

test.concurrent("wait claims a response that needs it, and does not hand over another waiter's", async () => {
  const { model, session } = await conversation('2025');
  const { clarifications } = desk.parley;
  const answered = async (context) => {
    const { id } = await clarifications.create({ session_id: session, ...ASK, context, require_ack: true });
    await desk.api.command(`/v1/clarifications/${id}/answer`, BLUE);
    return id;
  };
  const id = await answered('Ours');
  for (let calls = 0; calls < 2; calls++) expect(await model.call('wait', { id })).toMatchObject(ANSWERED);
  expect(await clarifications.get(id)).toMatchObject({ delivery: 'confirmed' });

  const taken = await answered('Theirs');
  await clarifications.delivery(taken, { state: 'started', waiter: 'rival' });
  const report = await model.call('wait', { id: taken });
  expect(report).toMatchObject({ status: 'error', code: 'already_claimed' });
  expect(JSON.stringify(report)).not.toContain('Blue');
});

test.concurrent('the endpoint wants a session, and the key of a program', async () => {
  const [key, service] = [unique('agent'), unique('service')];
  const keys = [
    { key, role: 'agent' },
    { key: service, role: 'service' },
  ];
  const { server, url } = await anotherApi({ auth: { keys, tokenSecret: unique('secret') } });
  const post = (path, credential, body = { jsonrpc: '2.0', id: 1, method: 'tools/list' }) =>
    fetch(url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${credential}` },
      body: JSON.stringify(body),
    });
  try {
    const { token } = await (await post('/v1/tokens', service, { subject: 'cus_1', session_ids: ['s'] })).json();
    expect((await post('/mcp?session_id=s', 'wrong')).status).toBe(401);
    expect((await post('/mcp?session_id=s', token)).status).toBe(403);
    expect((await post('/mcp', key)).status).toBe(400);
    expect((await post('/mcp?session_id=s&customer_type=member', key)).status).toBe(400);
    for (const body of [null, [], 7, {}]) expect((await post('/mcp?session_id=s', key, body)).status).toBeLessThan(500);
    const model = await connect('current', url, { session_id: 's' }, { authorization: `Bearer ${key}` });
    expect(await model.tools()).toHaveLength(2);
  } finally {
    await server.close();
  }
});

test.concurrent(
  'a client that takes tasks gets one for each wait, which only its session can read or cancel',
  async () => {
    const tasksOf = async (session_id, url = desk.url) => {
      const tasks = new TasksClientExtension();
      await connect(
        'current',
        url,
        { session_id, customer_id: BY.by, customer_type: 'member' },
        {},
        { extensions: [tasks] },
      );
      return tasks;
    };
    const session = unique();
    const [tasks, later, stranger] = await Promise.all([session, session, unique()].map((each) => tasksOf(each)));
    const start = async (name, args) => (await tasks.callTool({ name, arguments: args })).task.taskId;
    const refund = () => start('refund', { order_id: shop.order().id });
    const [asked, declined, cancelled] = await Promise.all([start('ask_user', ASK), refund(), refund()]);
    expect(await later.get(asked)).toMatchObject({ status: 'working', ttlMs: null });
    await expect(stranger.get(asked)).rejects.toThrow('Task not found');
    await expect(stranger.cancel(asked)).rejects.toThrow('Task not found');

    await desk.parley.clarifications.answer(asked, BLUE);
    await desk.parley.actions.get(declined, { waitS: 30, until: 'prepared' });
    await Promise.all([desk.parley.actions.decline(declined, BY), later.cancel(cancelled)]);
    const ended = (id) => later.waitFor(id, { pollIntervalMs: 50 });
    expect(await ended(asked)).toMatchObject({ status: 'completed', result: { structuredContent: ANSWERED } });
    expect(await ended(declined)).toMatchObject({
      status: 'completed',
      result: { structuredContent: { status: 'declined' } },
    });
    expect(await ended(cancelled)).toMatchObject({ status: 'cancelled' });
    await later.cancel(asked);
  },
);
