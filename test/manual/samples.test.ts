import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { startHost } from '../support/host';
import { withModel } from '../support/model';
import { eventually, unique } from '../support/parley';
import { folderWith, parley, Process, ROOT, startApi, startDev } from '../support/processes';
import { restClient } from '../support/rest';
import { isLastRelease, sample, samplesOf, shell, textOf } from './pages';

jest.setTimeout(180_000);

/** One `parley dev` serves the configurations of all the pages together. */
const CONFIG = `
import actions from './actions';
import agents from './agents';
import { chat } from './chat';
import configuration from './configuration';
import events from './events';
import streams from './streams';

const lost = { code: 'lost', description: 'Fails', input: { type: 'object' }, preview: () => 'Sure?', execute: () => Promise.reject(new Error('Lost')) };
const shout = { command: ['python3', process.cwd() + '/shout.py'] };

export default {
  ...events,
  webhooks: events.webhooks.map((webhook) => ({ ...webhook, events: [...webhook.events, 'turn.*'] })),
  actions: [...actions.actions, lost],
  agents: { ...configuration.agents, ...agents.agents, shout },
  channels: { ...streams.channels, chat },
};`;

let desk, api, host, project;
const chatCalls = [];
const chatPlatform = createServer(async (request, response) => {
  chatCalls.push([request.method, request.url, await json(request)]);
  response.writeHead(request.url.endsWith('/gone') ? 404 : 200).end();
});

beforeAll(async () => {
  host = await startHost(() => ({ text: 'From the host' }));
  await once(chatPlatform.listen(0, '127.0.0.1'), 'listening');
  const hosted = (code) => code.replace(/http:\/\/127\.0\.0\.1:\d+/g, host.url);
  project = folderWith({
    'parley.config.ts': CONFIG,
    'actions.ts': sample('docs/actions.md', 'ts', 'export default'),
    'agents.ts': hosted(sample('docs/agents.md', 'ts', 'export default')),
    'shout.py': sample('docs/agents.md', 'python', 'readline'),
    'configuration.ts': sample('docs/configuration.md', 'ts', 'export default'),
    'events.ts': hosted(sample('docs/events.md', 'ts', 'export default')),
    'http.ts': sample('docs/http.md', 'ts', 'export default'),
    'streams.ts': sample('docs/streams.md', 'ts', 'export default'),
    'chat.ts': sample('docs/streams.md', 'ts', 'export const chat'),
    'handbook/index.md': '',
  });
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(ROOT, join(project, 'node_modules/temporal-parley'));
  for (const name of ['ai', 'zod', '@temporalio', 'standardwebhooks']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(project, 'node_modules', name));
  }
  desk = await startDev([], { cwd: project, env: environment() });
  api = restClient(desk.url);
});

afterAll(() => Promise.all([host.close(), once(chatPlatform.close(), 'close')]));

const environment = () => ({
  AGENT_SECRET: host.secret,
  WEBHOOK_SECRET: host.secret,
  CHAT_API: `http://127.0.0.1:${chatPlatform.address().port}`,
});

async function runTypeScript(code) {
  const file = join(project, `${unique()}.ts`);
  writeFileSync(file, code);
  const jiti = join(ROOT, 'node_modules/.bin/jiti');
  const { stdout, stderr } = await new Process(jiti, [file], { cwd: project, env: environment() }).exited;
  expect(stderr).toBe('');
  return stdout;
}

const create = async (flow, body) => (await api.post(`/v1/${flow}`, body)).body;
const outcome = async (flow, { id }) => (await api.get(`/v1/${flow}/${id}?wait=60`)).body;
const slot = (channel, stream_id) => create('streams', { channel, stream_id, request_id: 'r1', reply_to: 'ann' });
const prints = (pattern) => async (script) => expect(await shell(desk, script)).toMatch(pattern);

/** Each shell sample, by its page and some words in it, with how to run it. */
const SHELL = [
  ['clarifications', '/answer', prints(/"status":"answered".*"custom_text":"Get well"/)],
  ['actions', '/reply', prints(/"decision":"confirm".*"status":"succeeded"/)],
  ['actions', '/begin', prints(/"status":"approved".*"status":"executing".*"status":"succeeded"/)],
  ['rooms', '/messages', prints(/^data: .*"kind":"message.user".*The disk is full/m)],
  ['streams', '/progress', prints(/"status":"delivered"/)],
  ['agents', 'curl', prints(/"text":"You said: Hello"/)],
  ['operating', 'workflow start', prints(/"status":"pending"[^]*"status":"answered"/)],
  [
    'agents',
    'workflow start',
    // The agent of the page answers at once, so there is seldom anything left to cancel.
    async (script) => {
      const [start, cancel] = script.split(/(?=temporal workflow signal)/);
      expect(await shell(desk, start)).toMatch(/"agent":"ada"/);
      expect(await shell(desk, `${cancel.trim()} 2>&1 || true`)).toMatch(/succeeded|already completed/);
    },
  ],
  [
    'streams',
    'workflow signal',
    async (script) => {
      const stream = await slot('terminal', 'by-hand');
      await shell(desk, script.replace(/ WORKFLOW_ID/, ' $WORKFLOW_ID'), { WORKFLOW_ID: stream.workflow_id });
      expect((await outcome('streams', stream)).status).toBe('delivered');
    },
  ],
  [
    'operating',
    'workflow reset',
    async (script) => {
      const action = await create('actions', { session_id: 's', code: 'lost', arguments: {}, customer: { id: 'kim' } });
      await eventually(async () =>
        expect((await api.post(`/v1/actions/${action.id}/confirm?wait=60`, { by: 'kim' })).body.status).toBe(
          'unknown_outcome',
        ),
      );
      await shell(desk, `temporal workflow terminate -w $WORKFLOW_ID\n${script}`, { WORKFLOW_ID: action.workflow_id });
      await eventually(async () => expect((await outcome('actions', action)).status).toBe('succeeded'));
    },
  ],
].filter(([page, words]) => !isLastRelease || textOf(`docs/${page}.md`).includes(words));

test.concurrent.each(SHELL)('the shell sample of %s.md with "%s" runs as written', (page, words, run) =>
  run(sample(`docs/${page}.md`, 'sh', words)),
);

test('no shell sample of those pages is left out', () => {
  for (const page of new Set(['configuration', 'events', 'http', ...SHELL.map(([name]) => name)])) {
    const run = SHELL.filter(([name]) => name === page).map(([, words]) => sample(`docs/${page}.md`, 'sh', words));
    const needsModel = (code) => code.startsWith('npm run live');
    expect(samplesOf(`docs/${page}.md`, 'sh').filter((code) => !run.includes(code) && !needsModel(code))).toEqual([]);
  }
});

test.concurrent.each([
  ['linus', 'From the host'],
  ['shout', 'HELLO'],
  ['echo', 'Hello'],
])('the sample agent %s answers', async (agent, text) => {
  const run = await create('subagents', { session_id: 's', agent, prompt: 'Hello' });
  expect(await outcome('subagents', run)).toMatchObject({ status: 'succeeded', text });
});

test.concurrent('the sample channel edits its message, and posts a new one if that is gone', async () => {
  for (const [id, via] of Object.entries({ m1: 'stream', gone: 'message' })) {
    const stream = await slot('chat', id);
    await api.post(`/v1/streams/${stream.id}/finish`, { text: id });
    expect(await outcome('streams', stream)).toMatchObject({ status: 'delivered', via });
  }
  expect(chatCalls).toContainEqual(['PATCH', '/chats/ann/messages/m1', { text: 'm1', typing: false }]);
  expect(chatCalls).toContainEqual(['POST', '/chats/ann/messages', { text: 'gone' }]);
});

test.concurrent('the sample receivers get events, and the sample check accepts their signature', async () => {
  const body = { session_id: 's', code: 'refund_order', arguments: { order_id: 'B-1' }, customer: { id: 'kim' } };
  const { id } = await create('actions', body);
  await desk.printed(new RegExp(`action.awaiting_confirmation ${id}`));
  const [{ raw, headers }] = await host.received(1, (call) => call.path === '/hooks' && call.body.data.id === id);
  const given = `const [rawBody, headers] = ${JSON.stringify([raw, headers])};`;
  const code = `${given}\n${sample('docs/events.md', 'ts', '.verify(')}\nconsole.log(event.data.id);`;
  expect(await runTypeScript(code)).toBe(`${id}\n`);
});

if (!isLastRelease)
  test.concurrent('the serverless sample ends its turn, and replies on its event', async () => {
    const session = unique();
    const model = `const model = require('${ROOT}/examples/react-chat/scripted-model').scriptedModel;`;
    const run = (call) =>
      runTypeScript(`${sample('docs/serverless.md', 'ts', 'onTurnReady').replace('http://127.0.0.1:7470', desk.url)}
      ${model} console.log(await ${call});`);
    expect(await run(`reply(model, '${session}', 'm1', 'kim', 'A refund, please')`)).toContain('Give me the date');
    const { items } = await eventually(async () => {
      const { body } = await api.get(`/v1/events?session_id=${session}`);
      return expect(body.items).toHaveLength(1) ?? body;
    });
    await api.post(`/v1/clarifications/${items[0].data.id}/decline`, {});
    const [{ raw, headers }] = await host.received(1, ({ body }) => body.type === 'turn.ready');
    const request = `new Request('${host.url}', ${JSON.stringify({ method: 'POST', body: raw, headers })})`;
    expect(await run(`onTurnReady(model, ${request})`)).toContain('Without the date');
  });

test.concurrent('the sample of the client asks and answers', async () => {
  const connection = `require('@temporalio/client').Connection.lazy({ address: '${desk.temporal}' })`;
  const code = sample('docs/http.md', 'ts', 'new Client()').replace(
    'new Client()',
    `new Client({ connection: ${connection} })`,
  );
  expect(await runTypeScript(code)).toMatch(/^20[02] answered\n$/);
});

test.concurrent('the sample of auth tells its keys apart, and mints tokens', async () => {
  const env = { BACKEND_KEY: unique(), AGENT_KEY: unique(), TOKEN_SECRET: unique() };
  const guarded = restClient((await startApi(['--config', 'http.ts'], { cwd: project, env })).url);
  const { token } = (await guarded.as(env.BACKEND_KEY).post('/v1/tokens', { subject: 'kim' })).body;
  const callers = await Promise.all([env.AGENT_KEY, token, 'guess'].map((key) => guarded.as(key).get('/v1/me')));
  expect(callers.map(({ status, body }) => body.role ?? status)).toEqual(['agent', 'person', 401]);
});

test.concurrent('the sample hook blocks a write', () =>
  withModel([[['write', { path: 'a.txt', content: 'a' }]], 'Done'], async ({ baseUrl, toolResults }) => {
    const home = folderWith({ 'hooks.json': sample('docs/agents.md', 'json', 'PreToolUse') });
    const params = { prompt: 'Write', model: 'tiny', baseUrl };
    const input = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'subagent/run', params });
    await parley(['subagent-rpc'], { cwd: folderWith(), env: { PARLEY_HOME: home }, input }).exited;
    expect(toolResults()).toEqual([expect.stringContaining('Read only today')]);
  }),
);
