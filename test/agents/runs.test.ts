import { setTimeout as sleep } from 'node:timers/promises';
import { silenceLimitS } from '../../src/domain/subagents/agents';
import { receiver, startHost, type Host } from '../support/host';
import { startModel, type Model } from '../support/model';
import { eventually, loggedWith, startParley, unique, withParley } from '../support/parley';
import { allEnd, directory, gatedAgent, linesOf, outcome, start } from './support';

const heard = receiver();
const gated = gatedAgent();
const flaky = directory();
let desk, host: Host, model: Model;

beforeAll(async () => {
  host = await startHost(({ body }) => ({ text: `URL: ${body.prompt}` }));
  model = await startModel(
    ({ messages, tools }) => `${messages[0].content}: ${tools.map((tool) => tool.function.name)}`,
  );
  const crash = {
    command: ['sh', '-c', 'read -r line; echo "$line" >> "$0"; echo Internal detail >&2; exit 7'],
    cwd: flaky,
  };
  desk = await startParley({
    onEvent: heard.onEvent,
    agents: {
      echo: { run: ({ prompt }) => prompt },
      twice: { run: ({ prompt }) => prompt + prompt },
      context: { run: (ctx) => JSON.stringify(ctx) },
      // The worker's own watchdog allows 5 s more than the server does.
      patient: { run: ({ signal }) => sleep((silenceLimitS() + 3) * 1000, 'At last', { signal }) },
      wrapper: { run: () => Promise.reject(new Error('The lookup failed', { cause: new Error('db.internal') })) },
      url: { url: host.url, secret: host.secret },
      model: { model: 'mock', baseUrl: model.baseUrl, tools: ['read', 'grep'] },
      gated: gated.agent,
      slow: { run: () => new Promise(() => {}), timeoutS: 0.1, retrySafe: true },
      crash: { ...crash, command: [...crash.command, 'unsafe'] },
      crashSafely: { ...crash, command: [...crash.command, 'safe'], retrySafe: true },
    },
  });
});
afterAll(() => Promise.all([desk.close(), host.close(), model.close()]));

const run = async (agent: string, more = {}) => outcome(desk, await start(desk, agent, more));

test.concurrent('a run goes from running to succeeded, is listed, and announces both', async () => {
  const created = await start(desk, 'context', { prompt: '你好\nthere' });
  const { id, session_id } = created;
  expect(created).toMatchObject({ status: 'running', prompt: '你好\nthere', text: null, error: null });

  const done = await outcome(desk, created);

  expect(done).toMatchObject({ status: 'succeeded', truncated: false, attempts: 1 });
  expect(JSON.parse(done.text)).toEqual({ taskId: id, sessionId: session_id, prompt: '你好\nthere', signal: {} });
  await eventually(async () => {
    const { body } = await desk.api.get(`/v1/subagents?session_id=${session_id}&status=succeeded`);
    expect(body.items).toMatchObject([{ id, agent: 'context', text: '你好 there' }]);
    expect(heard.typesOf(id)).toEqual(['subagent.running', 'subagent.succeeded']);
  });
  expect(await desk.api.post(`/v1/subagents/${id}/cancel`)).toMatchObject({
    status: 409,
    body: { code: 'not_active', resource: done },
  });
});

test.concurrent('a URL agent and a model agent run too, the model with only the tools asked for', async () => {
  expect(await run('url')).toMatchObject({ status: 'succeeded', text: 'URL: Go' });
  expect(await run('model', { tools: ['grep', 'bash'] })).toMatchObject({ status: 'succeeded', text: 'Go: grep' });
});

test.concurrent('the largest prompt and answer fit a history, however much they swell as JSON', async () => {
  for (const [character, length] of [
    ['"', 256 * 1024],
    ['\u0001', 43_690],
  ] as const) {
    const prompt = character.repeat(256 * 1024);
    const done = await desk.parley.subagents.run({ session_id: unique(), agent: 'twice', prompt });
    expect([done.status, done.truncated, done.prompt === prompt]).toEqual(['succeeded', true, true]);
    expect(done.text.length).toBe(length);
    await desk.temporal.workflow.getHandle(done.workflow_id).result();
  }
});

test.concurrent('an agent may run for longer than its worker may be silent', async () => {
  expect(await run('patient')).toMatchObject({ status: 'succeeded', text: 'At last', attempts: 1 });
});

test.concurrent('a caller sees the message of what a function throws, and only the log its cause', async () => {
  const done = await run('wrapper');
  expect(done.error).toEqual({ kind: 'agent_error', message: 'The lookup failed' });
  expect((await loggedWith({ agent: 'wrapper' })).cause).toBe('The lookup failed: db.internal');
});

test.concurrent('a key gives one run, and refuses another body', async () => {
  const body = { session_id: unique(), agent: 'url', prompt: unique() };
  const post = (sent) => desk.api.post('/v1/subagents', sent, { 'idempotency-key': 'k' });
  const replies = await Promise.all([post(body), post(body), post(body)]);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
  await outcome(desk, replies[0].body);
  expect(await post(body)).toMatchObject({ status: 200, body: { id: replies[0].body.id, status: 'succeeded' } });
  expect(await post({ ...body, prompt: 'Other' })).toMatchObject({ status: 422, body: { code: 'key_reused' } });
  expect(host.calls.filter((call) => call.body.prompt === body.prompt)).toHaveLength(1);
});

test.concurrent.each([
  ['agent', { agent: 'constructor' }],
  ['prompt', { prompt: ' ' }],
  ['prompt', { prompt: '界'.repeat(90_000) }],
  ['tools', { tools: 'read' }],
  ['command', { command: ['true'] }],
])('a run with a bad %s is refused', async (path, bad) => {
  const reply = await desk.api.post('/v1/subagents', { session_id: 's', agent: 'echo', prompt: 'Go', ...bad });
  expect(reply).toMatchObject({ status: 400, body: { code: 'invalid_request', errors: [{ path }] } });
});

test.concurrent('cancelling a run kills its child and all that it started', async () => {
  const { id, prompt } = await start(desk, 'gated', { prompt: unique() });
  const pids = await gated.started(prompt);
  const cancel = () => desk.api.command(`/v1/subagents/${id}/cancel`);
  expect(await cancel()).toMatchObject({ status: 200, body: { status: 'cancelled', error: null } });
  await allEnd(pids);
  expect(await cancel()).toMatchObject({ status: 200 });
});

test.concurrent('a crash is not repeated, and its stderr reaches the log and the history but no caller', async () => {
  const done = await run('crash');
  expect(done).toMatchObject({ status: 'failed', attempts: 1, error: { kind: 'crashed', exit_code: 7 } });
  expect(linesOf(flaky, 'unsafe')).toHaveLength(1);
  expect(JSON.stringify([done, heard.all()])).not.toContain('Internal detail');
  expect((await loggedWith({ agent: 'crash' })).stderr).toBe('Internal detail');
  const history = await desk.temporal.workflow.getHandle(done.workflow_id).fetchHistory();
  const results = history.events.flatMap((event) => event.activityTaskCompletedEventAttributes?.result.payloads ?? []);
  expect(results.map(({ data }) => JSON.parse(data).stderr)).toEqual(['Internal detail']);
});

test.concurrent('a retry-safe agent gets three attempts at a crash, and one at a timeout', async () => {
  expect(await run('slow')).toMatchObject({ status: 'failed', attempts: 1, error: { kind: 'timed_out' } });
  expect(await run('crashSafely')).toMatchObject({ status: 'failed', attempts: 3, error: { kind: 'crashed' } });
  expect(linesOf(flaky, 'safe')).toHaveLength(3);
});

test.concurrent('an agent key starts, sees and cancels only the runs of its own agents', () => {
  const keys = [
    { key: unique('service'), role: 'service' },
    { key: unique('own'), role: 'agent', agents: ['mine'] },
    { key: unique('bare'), role: 'agent' },
  ];
  const settings = { agents: { mine: { run: () => '' }, theirs: { run: () => '' } }, auth: { keys } };
  return withParley(settings, { worker: false }, async ({ api, startWorker }) => {
    const [service, own, bare] = keys.map(({ key }) => api.as(key));
    const create = (as, agent) => as.post('/v1/subagents', { session_id: 's', agent, prompt: 'Go' });
    const refusals = await Promise.all([create(own, 'theirs'), create(own, 'missing'), create(bare, 'mine')]);
    expect(refusals.map(({ status }) => status)).toEqual([403, 403, 403]);

    const [mine, theirs] = [(await create(own, 'mine')).body.id, (await create(service, 'theirs')).body.id];
    const { body: madeUp } = await own.get('/v1/subagents/sub_0');
    expect(await own.get(`/v1/subagents/${theirs}?wait=30`)).toMatchObject({ status: 404, body: madeUp });
    expect(await own.post(`/v1/subagents/${theirs}/cancel`)).toMatchObject({ status: 404, body: madeUp });
    await eventually(async () => expect((await service.get('/v1/subagents')).body.items).toHaveLength(2));
    expect((await own.get('/v1/subagents')).body.items).toMatchObject([{ id: mine }]);
    await startWorker();
    expect((await own.get(`/v1/subagents/${mine}?wait=30`)).body.status).toBe('succeeded');
    expect((await service.get(`/v1/subagents/${theirs}?wait=30`)).body.status).toBe('succeeded');
  });
});

test.concurrent('a run that is cancelled while no worker is up never starts', () => {
  const agent = jest.fn(() => 'Done');
  return withParley({ agents: { agent: { run: agent } } }, { worker: false }, async (desk) => {
    const created = await start(desk, 'agent');
    expect(await desk.api.post(`/v1/subagents/${created.id}/cancel`)).toMatchObject({ status: 202 });
    await desk.startWorker();
    expect(await outcome(desk, created)).toMatchObject({ status: 'cancelled' });
    expect(agent).not.toHaveBeenCalled();
  });
});

test.concurrent('children beyond the cap queue, and take no slot from other work', () => {
  const { agent, started, release, entered } = gatedAgent();
  const settings = { maxSubagents: 2, agents: { child: agent, echo: { run: () => 'Free' } } };
  return withParley(settings, { worker: { maxConcurrentActivityTaskExecutions: 1 } }, async (desk) => {
    const runs = [];
    for (const prompt of ['a', 'b', 'c', 'd']) {
      runs.push(await start(desk, 'child', { prompt }));
      if (runs.length <= 2) await started(prompt);
    }
    expect(await outcome(desk, await start(desk, 'echo'))).toMatchObject({ text: 'Free' });
    expect((await desk.api.command(`/v1/subagents/${runs[2].id}/cancel`)).status).toBe(200);
    expect(entered()).toEqual(['a', 'b']);

    ['a', 'b', 'c', 'd'].forEach(release);

    const ends = await Promise.all(runs.map((one) => outcome(desk, one)));
    expect(ends.map(({ text }) => text)).toEqual(['a', 'b', null, 'd']);
    expect(entered()).toEqual(['a', 'b', 'd']);
  });
});
