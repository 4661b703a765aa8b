import { once } from 'node:events';
import { offerMessage } from '../../src/activities/rooms/offers';
import { startHost } from '../support/host';
import { startModel } from '../support/model';
import { eventually, loggedWith, operator, sharedParley, unique } from '../support/parley';
import { billingMove, isAside, openDesk, paid, QUESTION, refund } from './scene';
import { outline } from './simulation';
import { database, openRoom, settings } from './support';

const LARGE = 'secret-'.repeat(20_000);
const asReply = (move) => (move.ask || move.propose ? move : move.text);
const releases = new Map();
const calls = [];

const slow = {
  ...refund,
  code: 'slow',
  approval: undefined,
  execute: (ctx) =>
    new Promise((resolve) => releases.set(ctx.customer.id, () => resolve({ message: 'Slowly refunded.' }))),
};

const config = {
  database,
  groups: { managers: ['mia'] },
  actions: [refund, slow],
  agents: {
    ...settings.agents,
    lead: { run: () => '{"assign": ["billing"]}' },
    function: {
      actions: [refund.code],
      run(ctx) {
        calls.push(ctx.taskId);
        return isAside(ctx.prompt) ? 'Nine to five.' : asReply(billingMove(ctx.resumed, LARGE));
      },
    },
    slow: { actions: ['slow'], run: () => ({ propose: { code: 'slow', arguments: { order: unique() } } }) },
    /** Says what its prompt tells it of earlier requests. */
    witness: { run: ({ prompt }) => `[${prompt.match(/^\{"by".*/gm) ?? ''}]` },
    /** Gives its prompt as its first reply, and then the outcome as text. */
    echo: {
      actions: [refund.code],
      run: ({ prompt, resumed }) => (resumed ? JSON.stringify(resumed.outcome) : JSON.parse(prompt)),
    },
    restless: { run: ({ taskId }) => (calls.push(taskId), { ask: {} }) },
    tired: { timeoutS: 1, run: () => new Promise((resolve) => setTimeout(resolve, 400, { ask: {} })) },
    hasty: { timeoutS: 0.2, run: ({ resumed }) => (resumed ? 'In time' : { ask: QUESTION }) },
  },
};

function modelScript({ messages }) {
  if (isAside(messages[0].content)) return 'Nine to five.';
  const outcomes = messages.filter(({ role }) => role === 'tool').map(({ content }) => JSON.parse(content));
  const [, twice] = /twice:([\w-]+)/.exec(messages[0].content) ?? [];
  const [, toggle] = /toggle:([\w-]+)/.exec(messages[0].content) ?? [];
  if (toggle) return outcomes.length < 3 ? [['orders_refund', { order: toggle + (outcomes.length % 2) }]] : 'Done';
  if (twice) return outcomes.length < 2 ? [['orders_refund', { order: twice }]] : JSON.stringify(outcomes);
  if (outcomes.length === 1 && outcomes[0].said_meanwhile) return JSON.stringify(outcomes[0].said_meanwhile);
  if (outcomes.length === 0)
    return { content: 'Let me look.', toolCalls: [{ name: 'ask_user', arguments: '{"question": "Which order?"}' }] };
  return outcomes.length === 1
    ? [['orders_refund', { order: outcomes[0].answers[0].custom_text }]]
    : outcomes[1].message;
}

/** Asks for a date, and is away the first time that each task is resumed. */
function deploying({ body }, response) {
  const schema = { type: 'string', format: 'date' };
  if (!body.resumed) return { ask: { questions: [{ prompt: 'Which day?', schema }] } };
  if (!calls.includes(body.task_id)) response.statusCode = 503;
  calls.push(body.task_id);
  return { text: `Booked ${body.resumed.outcome.answers[0].value}.` };
}

let host, model;
beforeAll(async () => {
  host = await startHost((call, response) => {
    if (call.path === '/deploying') return deploying(call, response);
    return isAside(call.body.prompt) ? { text: 'Nine to five.' } : billingMove(call.body.resumed);
  });
  config.agents.unsafe = { url: `${host.url}/deploying`, secret: host.secret };
  config.agents.safe = { ...config.agents.unsafe, retrySafe: true };
  model = await startModel(modelScript);
  config.agents.url = { url: host.url, secret: host.secret, actions: [refund.code] };
  config.agents.model = { model: 'm', baseUrl: model.baseUrl, tools: ['ask_user'], actions: [refund.code] };
});
afterAll(() => Promise.all([host.close(), model.close()]));
const desk = sharedParley(config);

const staffStage = (id) => eventually(async () => expect((await desk.parley.actions.get(id)).approval.stage).toBe(1));
const statusBecomes = (flow, id, status) =>
  eventually(async () => expect((await desk.parley[flow].get(id)).status).toBe(status));
const startRun = (agent, more = {}) =>
  desk.parley.subagents.create({ session_id: unique(), agent, prompt: 'Refund me', ...more });
const endOf = ({ id }) => desk.parley.subagents.get(id, { waitS: 50 });
const waitOf = ({ id }, previous = undefined) =>
  eventually(async () => {
    const run = await desk.parley.subagents.get(id);
    expect(run).toMatchObject({ status: 'running', waiting_on: expect.any(String) });
    expect(run.waiting_on).not.toBe(previous);
    return run.waiting_on;
  });
const answer = (id, custom_text) =>
  desk.parley.clarifications.answer(id, { answers: [{ question_id: 'q1', custom_text }] });

test.each(['function', 'url', 'model'])(
  'in a room, a %s agent asks, proposes, serves another thread and tells the outcome',
  async (kind) => {
    const order = unique('order');
    const room = await openDesk(desk, kind);
    await room.say('I want a refund');
    await room.waitsFor(1);
    await room.post('@billing your opening hours?', { by: 'pat', thread_id: 'other' });
    await room.until('room.activity');
    await room.say(`@billing ${order}`);
    const action = await room.waitsFor(2);
    await room.say('yes please');
    await staffStage(action);
    await desk.parley.actions.confirm(action, { by: 'mia' });

    const log = await room.until('room.activity', 2);
    expect(outline(log.filter(({ payload }) => payload.thread_id === 't')).slice(4)).toEqual([
      ...['turn.started billing 0', 'billing: Let me look.', 'turn.waiting billing 0'],
      ...[`user: @billing ${order}`, 'turn.resumed billing 0', 'turn.waiting billing 0'],
      ...[
        'user: yes please',
        'turn.resumed billing 0',
        `billing: Refunded ${order}.`,
        'turn.settled billing 0',
        'settled answered',
      ],
    ]);
    expect(paid.filter((each) => each.order === order)).toEqual([{ order, customer: 'kim' }]);
    const history = await desk.temporal.workflow.getHandle(room.id).fetchHistory();
    expect(JSON.stringify(history).length).toBeLessThan(3 * LARGE.length);
  },
);

test.concurrent('a room asks again for a date that could be two, and tries again an agent that was away', async () => {
  const room = await openDesk(desk, 'safe');
  await room.say('Book me in');
  await room.waitsFor(1);
  await room.say('03/04/2027');
  await room.say('3 April 2027');
  const said = outline(await room.until('room.activity')).filter((line) => line.startsWith('billing:'));
  expect(said).toEqual([expect.stringContaining('3 April 2027 or 4 March 2027'), 'billing: Booked 2027-04-03.']);
});

test.concurrent.each([
  ['safe', { status: 'succeeded', text: 'Booked 2027-03-01.', attempts: 2 }],
  ['unsafe', { status: 'failed', error: { kind: 'agent_error' } }],
])('a run whose %s agent answers 503 when it is resumed ends as %j', async (agent, ending) => {
  const run = await startRun(agent);
  const answers = [{ question_id: 'q1', value: '2027-03-01' }];
  await desk.parley.clarifications.answer(await waitOf(run), { answers });
  expect(await endOf(run)).toMatchObject(ending);
});

async function confirmedByCustomer() {
  const room = await openDesk(desk, 'function');
  await room.say('I want a refund');
  await room.waitsFor(1);
  await room.say(unique('order'));
  const action = await room.waitsFor(2);
  await room.say('yes');
  return { room, action };
}

test('a customer who has confirmed can go on writing, and no other person cancels the action', async () => {
  const { room, action } = await confirmedByCustomer();
  await room.say('@shipping how long will that take?');
  await room.until('room.activity');
  expect(await room.payloads('turn.cancelled')).toEqual([]);
  await room.say('@shipping yes', 'stranger');
  await room.until('room.activity', 2);
  expect(await room.payloads('turn.cancelled')).toEqual([]);
  expect((await desk.parley.actions.get(action)).status).toBe('awaiting_confirmation');
});

test('a message to somebody else, or from a colleague, decides nothing, and the turn waits on', async () => {
  const [room, order] = [await openDesk(desk, 'function'), unique('order')];
  await room.say('I want a refund');
  const question = await room.waitsFor(1);
  await room.say('@shipping wait, was A-1005 delivered?');
  await room.until('room.activity');
  expect(await room.payloads('turn.started')).toContainEqual(expect.objectContaining({ member_id: 'shipping' }));
  await room.say('it might be A-9', 'lee');
  await room.waitsFor(2);
  expect((await desk.parley.clarifications.get(question)).status).toBe('pending');
  await room.say(order);
  const action = await room.waitsFor(3);

  // After an aside, a bare yes may be meant for shipping.
  await room.say('@shipping is it on its way?');
  await room.until('room.activity', 2);
  await room.say('yes');
  await room.waitsFor(4);
  expect(await desk.parley.actions.get(action)).toMatchObject({ arguments: { order }, approval: { stage: 0 } });
  expect(await room.payloads('turn.cancelled')).toEqual([]);
});

test('after a member has answered a colleague, a bare yes confirms nothing', async () => {
  const room = await openDesk(desk, 'function');
  await room.say('I want a refund');
  await room.waitsFor(1);
  await room.say(unique('order'));
  const action = await room.waitsFor(2);
  await room.say('@shipping is it on its way?', 'lee');
  await room.until('room.activity');
  await room.say('yes');
  await room.waitsFor(3);
  expect(await desk.parley.actions.get(action)).toMatchObject({ approval: { stage: 0 } });
  expect(await room.payloads('turn.cancelled')).toEqual([]);
});

test('a yes with no id, sent again while an action waits, is refused', async () => {
  const { room } = await confirmedByCustomer();
  const again = (options) => desk.parley.rooms.post(room.id, { text: 'yes', by: 'kim', thread_id: 't' }, options);
  await expect(again()).rejects.toMatchObject({ status: 400, message: expect.stringContaining('Idempotency-Key') });
  expect(await again({ idempotencyKey: unique() })).toMatchObject({ thread_id: 't' });
});

async function waitingForStaffAndCustomer() {
  const { room, action } = await confirmedByCustomer();
  await staffStage(action);
  await room.say('@billing and another order too');
  return { room, action, question: await room.waitsFor(3) };
}

test("a manager's yes confirms the action that waits for her, and does not answer the customer's question", async () => {
  const { room, action, question } = await waitingForStaffAndCustomer();
  await room.say('@billing yes', 'mia');
  await statusBecomes('actions', action, 'succeeded');
  expect((await desk.parley.clarifications.get(question)).status).toBe('pending');
});

test('a message that answered one of two requests is known for that answer when it is offered again', async () => {
  const { room, action, question } = await waitingForStaffAndCustomer();
  const order = unique('order');
  await room.say(order);
  await room.waitsFor(4);
  const message = (await room.events()).findLast(({ kind }) => kind === 'message.user');
  const targets = [action, question].map((id) => ({ id, member: { handle: 'billing' } }));
  const input = { roomId: room.id, threadId: 't', seq: message.seq, at: Date.now(), targets };
  expect(await offerMessage(desk.parley, input, { messages: [message] })).toMatchObject({ decided: true });
});

test('a later turn is told what was answered over REST, and that a proposal was withdrawn', async () => {
  const [room, order] = [await openDesk(desk, 'function', 'witness'), unique('order')];
  await room.say('I want a refund');
  await answer(await room.waitsFor(1), order);
  await room.waitsFor(2);
  await desk.parley.rooms.stop(room.id);
  await room.say('@shipping how long will it take?');
  await room.until('room.activity', 2);
  expect(JSON.parse((await room.said()).at(-1))).toEqual([
    { by: 'billing', asked: ['Which order?'], status: 'answered', answers: [order] },
    { by: 'billing', proposed: refund.code, status: 'cancelled', arguments: { order } },
  ]);
});

test('a turn that begins while a refund is being paid is told so', async () => {
  const [room, customer] = [await openDesk(desk, 'slow', 'witness'), unique()];
  await room.say('I want a refund', customer);
  await room.waitsFor(1);
  await room.say('yes please', customer);
  await eventually(() => expect(releases.has(customer)).toBe(true));
  await room.say('@shipping thanks', customer);
  await room.until('room.activity');
  releases.get(customer)();
  expect(JSON.parse((await room.said())[0])).toMatchObject([{ proposed: 'slow', status: 'executing' }]);
});

test('a model that resumes learns what other members said while it waited', async () => {
  const room = await openDesk(desk, 'model');
  await room.say('@billing @shipping I want a refund');
  const question = await room.waitsFor(1);
  await eventually(async () => expect(await room.said()).toHaveLength(2));
  await answer(question, 'A-1');
  await room.until('room.activity');
  const [, text, last] = await room.said();
  expect(JSON.parse(last)).toEqual([{ member: 'shipping', text }]);
});

test('a model that proposes the same again gets the first outcome, and nothing is paid twice', async () => {
  const order = unique('order');
  const run = await startRun('model', { prompt: `twice:${order}`, customer: { id: 'kim' } });
  const id = await waitOf(run);
  for (const by of ['kim', 'mia']) await desk.parley.actions.confirm(id, { by });
  expect(JSON.parse((await endOf(run)).text)).toMatchObject([
    { id, status: 'succeeded' },
    { id, status: 'succeeded', repeated: true },
  ]);
  expect(paid.filter((each) => each.order === order)).toHaveLength(1);
});

test('a model that proposes the same again after another action makes a new proposal', async () => {
  const run = await startRun('model', { prompt: `toggle:${unique('order')}`, customer: { id: 'kim' } });
  const ids = [];
  while (ids.length < 3) {
    ids.push(await waitOf(run, ids.at(-1)));
    await desk.parley.actions.decline(ids.at(-1), { by: 'kim' });
  }
  expect([new Set(ids).size, (await endOf(run)).text]).toEqual([3, 'Done']);
});

test.each([
  ['stop', (room) => room.send('stop', { thread_id: 't' })],
  ['close', (room) => desk.parley.rooms.close(room.id)],
  ["an operator's Cancel", (room) => desk.temporal.workflow.getHandle(room.id).cancel()],
])('%s cancels the question that a turn waits for', async (_what, act) => {
  const room = await openDesk(desk, 'function');
  await room.say('@billing a refund');
  const question = await room.waitsFor(1);
  await act(room);
  await statusBecomes('clarifications', question, 'cancelled');
});

test('a room that is closed while its action executes still posts the outcome', async () => {
  const [room, customer] = [await openDesk(desk, 'slow'), unique()];
  await room.say('@billing a refund', customer);
  await room.waitsFor(1);
  await room.say('ok', customer);
  await eventually(() => expect(releases.has(customer)).toBe(true));
  await desk.parley.rooms.close(room.id);
  releases.get(customer)();
  await desk.temporal.workflow.getHandle(room.id).result();
  expect(await room.said()).toEqual(['Slowly refunded.']);
});

test('a Reset of a waiting room asks once and proposes once', async () => {
  const room = await openDesk(desk, 'function');
  await room.say('@billing a refund');
  await room.waitsFor(1);
  await operator(room.id).reset();
  await room.say(unique('order'));
  const action = await room.waitsFor(2);
  await operator(room.id).reset();
  await desk.parley.actions.decline(action, { by: 'kim' });
  await room.until('room.activity');
  expect(await room.said()).toEqual(['Let me look.', expect.stringContaining('declined')]);
  const [{ task_id }] = await room.payloads('turn.started');
  expect(calls.filter((id) => id === task_id)).toHaveLength(3);
});

test('a run waits on its question and its action, through Resets, and its agent is called once for each step', async () => {
  const order = unique('order');
  const run = await startRun('function', { customer: { id: 'cus_9' } });
  const question = await waitOf(run);
  expect((await desk.parley.subagents.get(run.id)).waiting_text).toBe('Let me look.');
  await operator(run.workflow_id).reset();
  expect(await waitOf(run)).toBe(question);
  await answer(question, order);
  const action = await waitOf(run, question);
  await operator(run.workflow_id).reset();
  expect(await waitOf(run, question)).toBe(action);
  await desk.parley.actions.confirm(action, { by: 'cus_9' });
  await staffStage(action);
  await desk.parley.actions.confirm(action, { by: 'mia' });
  expect(await endOf(run)).toMatchObject({
    status: 'succeeded',
    text: `Refunded ${order}.`,
    waiting_on: null,
    attempts: 1,
  });
  expect(calls.filter((id) => id === run.id)).toHaveLength(3);
});

test('cancelling a run withdraws its question, and leaves a confirmed action to give the run its text', async () => {
  const asking = await startRun('function');
  const question = await waitOf(asking);
  await desk.parley.subagents.cancel(asking.id);
  await statusBecomes('clarifications', question, 'cancelled');

  const customer = { id: unique() };
  const run = await startRun('slow', { customer });
  await desk.parley.actions.confirm(await waitOf(run), { by: customer.id });
  await eventually(() => expect(releases.has(customer.id)).toBe(true));
  await desk.parley.subagents.cancel(run.id);
  releases.get(customer.id)();
  expect(await desk.temporal.workflow.getHandle(run.workflow_id).result()).toMatchObject({
    status: 'cancelled',
    text: 'Slowly refunded.',
  });
});

const proposal = (more) => ({ propose: { code: refund.code, arguments: { order: 'A' }, ...more } });

test.each([
  [{ ask: { questions: [] } }, 'invalid_request', 'questions'],
  [{ ask: 'Which?' }, 'invalid_request', 'ask must be an object'],
  [{ ask: { ...QUESTION, session_id: 'theirs' } }, 'invalid_request', 'session_id'],
  [{ ask: QUESTION, ...proposal() }, 'invalid_request', 'not both'],
  [proposal({ code: 'slow' }), 'forbidden', 'may not propose "slow"'],
  [proposal({ customer: { id: 'other' } }), 'invalid_request', 'customer'],
  [proposal({ arguments: {} }), 'invalid_request', 'order'],
  [proposal({ arguments: { order: 'A', line: 2 ** 60 } }), 'invalid_request', 'as a string'],
])('%j comes back to the agent as an outcome', async (reply, code, words) => {
  const { text } = await endOf(await startRun('echo', { prompt: JSON.stringify(reply), customer: { id: 'kim' } }));
  expect(JSON.parse(text)).toEqual({ status: 'error', code, instruction: expect.stringContaining(words) });
});

test('a run with no customer can propose nothing', async () => {
  expect((await endOf(await startRun('echo', { prompt: JSON.stringify(proposal()) }))).text).toContain('no customer');
});

test('an agent pauses at most 20 times', async () => {
  const run = await startRun('restless');
  expect((await endOf(run)).error.message).toContain('20 times');
  expect(calls.filter((id) => id === run.id)).toHaveLength(21);
});

test('timeoutS counts all the time that an agent runs, and none that it waits', async () => {
  const [tired, hasty] = [await startRun('tired'), await startRun('hasty')];
  const question = await waitOf(hasty);
  expect((await endOf(tired)).error.kind).toBe('timed_out');
  await answer(question, 'A');
  expect((await endOf(hasty)).text).toBe('In time');
});

test('a reader who asks for drafts sees the reply grow, and the log has only the final text', async () => {
  const seen = new EventTarget();
  const room = await openRoom(desk, async function* () {
    yield* ['<think>Hm', '</think>Hel'];
    await once(seen, 'draft');
    yield 'lo';
  });
  const open = (query) => fetch(`${desk.url}${room.path}/events${query}`, { headers: { accept: 'text/event-stream' } });
  const readers = await Promise.all([open('?drafts=true'), open('')]);
  await room.post('@ada', { thread_id: 't' });
  const [withDrafts, plain] = await Promise.all(
    readers.map(async ({ body }) => {
      let text = '';
      for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
        if ((text += chunk).includes('event: draft')) seen.dispatchEvent(new Event('draft'));
        if (text.includes('room.activity')) break;
      }
      return text;
    }),
  );
  const [, first] = /\n\nevent: draft\ndata: (.*)\n\n/.exec(withDrafts);
  expect(JSON.parse(first)).toEqual({ task_id: room.calls[0].taskId, member_id: 'ada', thread_id: 't', text: 'Hel' });
  expect(plain).not.toContain('draft');
  expect(await room.ended()).toEqual([
    'user: @ada',
    'turn.started ada 0',
    'ada: Hello',
    'turn.settled ada 0',
    'settled answered',
  ]);
  expect(room.calls[0].threadId).toBe('t');
});

test('a room continues as new in the middle of a long turn and of a paused one, and both end as they would have', async () => {
  let finish;
  const members = [
    { handle: 'ada', agent: 'scripted' },
    { handle: 'linus', agent: 'hasty' },
  ];
  const room = await openRoom(desk, () => new Promise((resolve) => (finish = resolve)), { members });
  await room.post('@ada');
  await room.post('@linus', { thread_id: 't' });
  await room.until('turn.waiting');
  await room.called();

  const handle = desk.temporal.workflow.getHandle(room.id);
  const { runId } = await handle.describe();
  for (let sent = 0; sent < 12; sent++) await handle.signal('padding', ' '.repeat(240_000));
  await eventually(async () => {
    await room.post('One more', { scheduled: true });
    expect((await handle.describe()).runId).not.toBe(runId);
  });
  // The activity that began the turn logs that it leaves it to the next run.
  await loggedWith({ workflowRunId: runId, activityType: 'parleyTakeTurn' });
  expect(room.calls[0].signal.aborted).toBe(false);
  finish('At last');
  await room.post('A', { thread_id: 't' });
  expect(outline(await room.until('message.member', 2))).toEqual(
    expect.arrayContaining(['ada: At last', 'linus: In time']),
  );
  expect(room.calls).toHaveLength(1);
});
