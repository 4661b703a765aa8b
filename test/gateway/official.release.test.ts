import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as types from '@modelcontextprotocol/sdk/types.js';
import { idOf } from '../mcp/support';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith, Process, ROOT } from '../support/processes';
import { connect, gateway, gatewayOnPort, ME, official } from './support';

jest.setTimeout(180_000);

const desk = sharedParley();
const PRELOAD = ['--import', pathToFileURL(join(__dirname, 'preload.mjs')).href];
const LINES = ['2025', 'current'];

async function everythingOverHttp(port = '0') {
  const args = [...PRELOAD, ...official('everything', 'streamableHttp').slice(1)];
  const child = new Process(process.execPath, args, { env: { PORT: port } });
  return Object.assign(child, { url: (await child.printed(/at (http\S+)\n/))[1] });
}

const SCHEMAS = {
  'elicitation/create': types.ElicitRequestSchema,
  'sampling/createMessage': types.CreateMessageRequestSchema,
  'roots/list': types.ListRootsRequestSchema,
};
const answer = (line, client, method, handler) =>
  client.setRequestHandler(line === '2025' ? SCHEMAS[method] : method, handler);

test.each([
  ['2025', 'stdio', 'stdio'],
  ['current', 'stdio', 'HTTP'],
  ['2025', 'a port', 'HTTP'],
  ['current', 'a port', 'stdio'],
])('a %s client on %s gets all of the everything server on %s', async (line, front, back) => {
  const upstream = back === 'HTTP' ? (await everythingOverHttp()).url : official('everything');
  const flags = ['--allow', 'trigger-*', '--auto', 'toggle-*', '--wait', '30'];
  const to =
    front === 'stdio'
      ? gateway(desk.url, unique(), upstream, flags)
      : (await gatewayOnPort(desk.url, upstream, flags)).at(unique());
  const heard = [];
  const options = { capabilities: { sampling: {}, elicitation: {} } };
  const prepare = (client) => {
    client.fallbackNotificationHandler = async ({ method }) => heard.push(method);
    answer(line, client, 'elicitation/create', () => ({ action: 'accept', content: { name: 'Kim Example' } }));
    answer(line, client, 'sampling/createMessage', () => ({
      model: 'm',
      role: 'assistant',
      content: { type: 'text', text: 'Sampled' },
    }));
  };
  const [model, direct] = await Promise.all([
    connect(line, to, { options, prepare }),
    connect('2025', upstream, { options }),
  ]);
  const { client } = model;

  const definitions = ({ tools }) =>
    tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  expect(definitions(model).slice(0, -1)).toEqual(definitions(direct));
  expect(client.getInstructions()).toBe(direct.client.getInstructions());
  const { resources } = await direct.client.listResources();
  const [{ uri }] = resources;
  const reference = { type: 'ref/prompt', name: 'completable-prompt' };
  for (const ask of [
    (each) => each.listResources(),
    (each) => each.listResourceTemplates(),
    (each) => each.readResource({ uri }),
    (each) => each.listPrompts(),
    (each) => each.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
    (each) => each.complete({ ref: reference, argument: { name: 'department', value: 'E' } }),
    (each) => each.callTool({ name: 'get-tiny-image', arguments: {} }),
    (each) => each.callTool({ name: 'get-structured-content', arguments: { location: 'Chicago' } }),
  ])
    expect(await ask(client)).toMatchObject(await ask(direct.client));

  const onprogress = jest.fn();
  await model.call('trigger-long-running-operation', { duration: 0.6, steps: 3 }, { onprogress });
  expect(onprogress).toHaveBeenCalledWith(expect.objectContaining({ progress: 1, total: 3 }));
  expect(JSON.stringify(await model.call('trigger-elicitation-request'))).toContain('Kim Example');
  expect(await model.text('trigger-sampling-request', { prompt: 'Hello' })).toContain('Sampled');

  await (line === '2025' ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }));
  expect(await model.text('toggle-subscriber-updates')).toContain('Started');
  await eventually(() => expect(heard).toContain('notifications/resources/updated'));
  if (line === '2025') expect(heard).toContain('notifications/message');
});

test.each(LINES)('the memory server remembers for a %s client only what was confirmed', async (line) => {
  const env = { MEMORY_FILE_PATH: join(folderWith(), 'memory.jsonl') };
  const session = unique();
  const model = await connect(line, gateway(desk.url, session, official('memory'), ['--wait', '60']), { env });
  const entities = [{ name: 'Kim', entityType: 'person', observations: [] }];
  const creating = model.call('create_entities', { entities });
  const id = await idOf(desk.parley.actions, session, 'awaiting_confirmation');
  expect((await model.call('read_graph')).structuredContent.entities).toEqual([]);
  await desk.parley.actions.confirm(id, ME);
  expect(await creating).toMatchObject({ structuredContent: { entities } });

  const deleting = model.said('delete_entities', { entityNames: ['Kim'] });
  await desk.parley.actions.decline(await idOf(desk.parley.actions, session, 'awaiting_confirmation'), ME);
  expect(await deleting).toMatchObject({ status: 'declined' });
  expect((await model.call('read_graph')).structuredContent.entities).toEqual(entities);
});

test("the filesystem server gets its client's roots, and a large write arrives whole", async () => {
  const folder = folderWith();
  const roots = [{ uri: pathToFileURL(folder).href }];
  const model = await connect('2025', gateway(desk.url, unique(), official('filesystem')), {
    options: { capabilities: { roots: {} } },
    prepare: (client) => answer('2025', client, 'roots/list', () => ({ roots })),
  });
  await eventually(async () => expect(await model.text('list_allowed_directories')).toContain(folder));
  const [path, content] = [join(folder, 'large.txt'), 'é\u202e\n'.repeat(400_000)];
  const { id } = await model.said('write_file', { path, content });
  await desk.parley.actions.confirm(id, ME);
  expect((await model.outcome(id)).isError).toBeFalsy();
  expect(readFileSync(path, 'utf8') === content).toBe(true);
});

test('an HTTP upstream that has restarted and forgotten its session is greeted again', async () => {
  const first = await everythingOverHttp();
  const model = await connect('2025', gateway(desk.url, unique(), first.url));
  await first.kill();
  await everythingOverHttp(new URL(first.url).port);
  expect(await model.text('echo', { message: 'again' })).toBe('Echo: again');
});

test('every conformance scenario that the everything server passes, it passes through the gateway', async () => {
  const suite = join(ROOT, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
  const passedAt = async (url) => {
    const args = [...PRELOAD, suite, 'server', '--suite', 'all', '--url', url];
    const { stdout } = await new Process(process.execPath, args, { cwd: folderWith() }).exited;
    return [...stdout.matchAll(/(\S+): (\d+) passed, 0 failed/g)]
      .filter(([, name]) => name !== 'Total:')
      .map(([, name, checks]) => `${name} ${checks}`);
  };
  const { url } = await everythingOverHttp();
  const direct = await passedAt(url);
  expect(direct.length).toBeGreaterThan(8);
  expect(await passedAt((await gatewayOnPort(desk.url, url)).at(unique()))).toEqual(expect.arrayContaining(direct));
});

test('the Python agent, killed while its write waits, is asked once and writes once', async () => {
  const python = join(process.env.PARLEY_TEST_TOOLS, 'python/bin/python');
  const [cwd, session] = [folderWith({ 'todo.txt': 'milk\n' }), unique()];
  const args = [join(ROOT, 'examples/python-gateway/agent.py'), '--url', desk.url, '--session', session];
  const start = () => new Process(python, args, { cwd, env: { OTEL_SDK_DISABLED: 'true' } });
  const doomed = start();
  const id = await Promise.race([idOf(desk.parley.actions, session, 'awaiting_confirmation'), doomed.printed(/(?!)/)]);
  await doomed.kill();

  const again = start();
  await again.printed(/Confirm at/);
  await desk.parley.actions.confirm(id, { by: 'me' });
  expect(await again.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('Successfully wrote') });
  expect(readFileSync(join(cwd, 'done.txt'), 'utf8')).toBe('Bought: milk\n');
  expect((await desk.parley.actions.list({ session_id: session })).items).toHaveLength(1);
});

test("Python's own client reads, waits and writes over HTTP", async () => {
  const [folder, session] = [folderWith(), unique()];
  const served = await gatewayOnPort(desk.url, official('filesystem', folder), ['--wait', '60']);
  const script = `
import asyncio, sys
from mcp import Client
async def main():
    async with Client(sys.argv[1]) as client:
        await client.call_tool("write_file", {"path": sys.argv[2], "content": "From Python"})
        print((await client.call_tool("read_text_file", {"path": sys.argv[2]})).content[0].text)
asyncio.run(main())`;
  const python = join(process.env.PARLEY_TEST_TOOLS, 'python/bin/python');
  const { exited } = new Process(python, ['-c', script, served.at(session), join(folder, 'a.txt')]);
  await desk.parley.actions.confirm(await idOf(desk.parley.actions, session, 'awaiting_confirmation'), ME);
  expect(await exited).toMatchObject({ code: 0, stdout: 'From Python\n' });
});
