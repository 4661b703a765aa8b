import { execSync } from 'node:child_process';
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { steadyPorts } from '../../chaos/topology/ports';
import { ANY_PORTS, folderWith, startDev } from '../support/processes';
import { ANSWER, deskConfig, effectsIn, PAYMENT, QUESTION, refusal, restClient } from './support';
import { serversOn, until, withBusyPort } from './support';

jest.setTimeout(180_000);

const NONE = { keepers: [], servers: [] };
const PORT_FLAGS = ['--port', '--temporal-port', '--ui-port'];
const fixedPorts = async () =>
  Object.entries(await steadyPorts(...PORT_FLAGS)).map(([flag, port]) => `${flag}=${port}`);

test('after kill -9 and a restart, a question, an action, a room and a stream all carry on', async () => {
  const cwd = folderWith({ 'parley.config.ts': deskConfig() });
  const ports = await fixedPorts();
  const first = await startDev(ports, { cwd });
  const api = restClient(first.url);
  const question = await api.post('/clarifications', QUESTION);
  const action = await api.propose(PAYMENT);
  const stream = await api.post('/streams', { channel: 'chat', stream_id: 's', request_id: 'r', reply_to: 'c' });
  const members = ['quick', 'slow'].map((name) => ({ handle: name, agent: name }));
  const room = await api.post('/rooms', { name: 'Desk', members });
  await api.post(`/rooms/${room.id}/messages`, { text: 'Hello', by: 'c' });
  await until(() => effectsIn(cwd).includes('slow'));

  await first.signal('SIGKILL');
  const count = (effect) => effectsIn(cwd).filter((line) => line === effect).length;
  const refreshes = count('refresh');
  writeFileSync(join(cwd, 'go'), '');
  const second = await startDev(ports, { cwd });

  await api.post(`/clarifications/${question.id}/answer`, ANSWER);
  expect(await api.get(`/clarifications/${question.id}?wait=60`)).toMatchObject({ status: 'answered' });

  await api.post(`/actions/${action.id}/confirm`, { by: 'c' });
  expect(await api.get(`/actions/${action.id}?wait=60`)).toMatchObject({ status: 'succeeded', message: 'Paid.' });

  await until(() => count('refresh') > refreshes);
  await api.post(`/streams/${stream.id}/finish`, { text: 'Done.' });
  expect(await api.get(`/streams/${stream.id}?wait=60`)).toMatchObject({ status: 'delivered', via: 'stream' });

  const events = async (wanted) =>
    (await api.get(`/rooms/${room.id}/events`)).items.filter(({ kind }) => kind === wanted);
  await until(async () => (await events('room.activity')).length > 0);
  expect((await events('message.member')).map(({ payload }) => payload.text)).toEqual(['First.', 'Second.']);
  expect(['paid', 'quick', 'finish Done.'].map(count)).toEqual([1, 1, 1]);

  await second.signal('SIGKILL');
  await until(() => Object.values(serversOn(cwd)).flat().length === 0);
});

test('with no configuration it serves the API, the UI and a year of retention, and keeps its folder to itself', async () => {
  const cwd = folderWith();
  const data = ['--data', 'my data #1'];
  const dev = await startDev(data, { cwd });
  await until(async () => (await fetch(`${dev.url}/readyz`)).status === 200);
  expect(await (await fetch(dev.ui)).text()).toMatch(/<html/);
  expect((await restClient(dev.url).get('/me')).workflows_url).toBe(`${dev.ui}/namespaces/default/workflows`);
  const connection = await Connection.connect({ address: dev.temporal });
  const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
  await connection.close();
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(365 * 86_400);

  expect(await refusal(['dev', ...data, ...ANY_PORTS], { cwd })).toMatch(/Another `parley dev` is using my data #1/);
  expect(await restClient(dev.url).post('/clarifications', QUESTION)).toMatchObject({ status: 'pending' });
  expect(existsSync(join(cwd, 'my data #1/dev.lock'))).toBe(true);
  const untracked = execSync('git init -q && git ls-files --others --exclude-standard "my data #1"', { cwd });
  expect(String(untracked)).toBe('my data #1/.gitignore\n');

  expect(await dev.stop()).toMatchObject({ code: 0, stderr: '' });
  expect(serversOn(cwd)).toEqual(NONE);
});

test('Ctrl-C lets an execution finish, and its result is there after a restart', async () => {
  const cwd = folderWith({ 'parley.config.ts': deskConfig() });
  const dev = await startDev([], { cwd });
  const api = restClient(dev.url);
  const { id } = await api.propose(PAYMENT);
  await api.post(`/actions/${id}/confirm`, { by: 'c' });
  await until(() => effectsIn(cwd).includes('paying'));

  const exited = dev.signal('SIGINT', { group: true });
  await dev.printed(/Finishing what is under way/);
  writeFileSync(join(cwd, 'go'), '');
  expect(await exited).toMatchObject({ code: 0 });

  const next = await startDev([], { cwd });
  expect(await restClient(next.url).get(`/actions/${id}?wait=60`)).toMatchObject({ status: 'succeeded' });
  expect(effectsIn(cwd)).toEqual(['paying', 'paid']);

  process.kill(serversOn(cwd).servers[0], 'SIGKILL');
  expect(await next.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/The Temporal server stopped/) });
});

test('a server that outlived both parley and its keeper is ended by the next start', async () => {
  const cwd = folderWith();
  const ports = await fixedPorts();
  const first = await startDev(ports, { cwd });
  const { keepers, servers } = serversOn(cwd);
  first.freeze();
  process.kill(keepers[0], 'SIGKILL');
  await first.kill();
  expect(serversOn(cwd)).toEqual({ keepers: [], servers });

  const second = await startDev(ports, { cwd });
  expect(serversOn(cwd).servers).not.toContain(servers[0]);
  await second.stop();
  expect(serversOn(cwd)).toEqual(NONE);
});

test('it reads .env, reloads on each change with Temporal still up, and outlasts a broken edit', async () => {
  const config = (prompt) => `
    import { appendFileSync } from 'node:fs';
    import { verb } from './lib/words.mjs';
    export default {
      actions: [{ code: 'pay', description: 'Pay', input: { type: 'object' }, execute: () => ({ message: ${prompt} }), preview: () => ${prompt} }],
      onEvent() { appendFileSync('log.json', 'A file that nothing imports\\n'); Promise.reject(new Error('Forgotten')); },
    };`;
  const cwd = folderWith({
    'parley.config.ts': config('`${verb} ${process.env.AMOUNT} ${process.env.CURRENCY}`'),
    'lib/words.mjs': "export const verb = 'Pay';",
    '.env': '\uFEFFAMOUNT=5\r\n# The environment wins.\r\nCURRENCY="USD"\r\n',
  });
  const dev = await startDev([], { cwd, env: { CURRENCY: 'EUR' } });
  const api = restClient(dev.url);
  const prompt = async () => (await api.propose({ ...PAYMENT, arguments: { once: Math.random() } })).prompt;
  const save = (name, text) => {
    writeFileSync(join(cwd, 'draft'), text);
    renameSync(join(cwd, 'draft'), join(cwd, name));
  };
  const reloaded = (times) => dev.printed(new RegExp(`(Reloaded[^]*){${times}}`));
  // It reads the file before it loads most of its code.
  const spareHasReadEnv = () =>
    until(() => {
      const lines = execFileSync('ps', ['-A', '-ww', '-o', 'ppid=,rss=,args='], { encoding: 'utf8' }).split('\n');
      const apps = lines.filter((line) => parseInt(line) === dev.pid && line.includes('app-main'));
      return apps.filter((line) => line.trim().split(/ +/)[1] > 100 * 1024).length === 2;
    });
  const { servers } = serversOn(cwd);
  const open = await api.propose(PAYMENT);
  expect(open.prompt).toBe('Pay 5 EUR');
  await dev.printed(/ERROR A promise was rejected.*Forgotten/);

  await spareHasReadEnv();
  save('lib/words.mjs', "export { verb } from './new.mjs';");
  await dev.printed(/parley: Cannot use .*new\.mjs.*\nThe last good configuration is still running/);
  expect(await prompt()).toBe('Pay 5 EUR');
  save('lib/new.mjs', "export const verb = 'Send';");
  await reloaded(1);
  await spareHasReadEnv();
  save('.env', 'AMOUNT=7');
  await reloaded(2);
  await until(async () => (await prompt()) === 'Send 7 EUR');

  await api.post(`/actions/${open.id}/confirm`, { by: 'c' });
  expect(await api.get(`/actions/${open.id}?wait=60`)).toMatchObject({ status: 'succeeded', message: 'Send 7 EUR' });
  expect(serversOn(cwd).servers).toEqual(servers);
  const { code, stdout } = await dev.stop();
  expect([code, stdout.match(/Reloaded/g).length]).toEqual([0, 2]);
});

test.each(PORT_FLAGS)('a busy %s is one line that names it', (flag) =>
  withBusyPort(async (port) => {
    const line = await refusal(['dev', ...ANY_PORTS, flag, port], { cwd: folderWith() });
    expect(line).toMatch(new RegExp(`Port ${port} is already in use.* ${flag}\\.`));
  }),
);

test('a server that does not start is one line with its last words', async () => {
  const cwd = folderWith({ temporal: '#!/bin/sh\necho "Error: unknown flag" >&2; exit 1' });
  chmodSync(join(cwd, 'temporal'), 0o755);
  const line = await refusal(['dev', ...ANY_PORTS], { cwd, env: { TEMPORAL_CLI: './temporal' } });
  expect(line).toMatch(/did not start \(Error: unknown flag\)/);
});

test('a --data that is a file is one line', async () => {
  const cwd = folderWith({ taken: '' });
  expect(await refusal(['dev', ...ANY_PORTS, '--data', 'taken'], { cwd })).toMatch(/Cannot keep data in taken/);
});
