import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith, parley } from '../support/processes';
import { connect, createShop, gateway, gatewayOnPort, isRunning, ME, official } from './support';

const [key, otherKey] = [unique('agent'), unique('agent')];
const keys = [
  { key, role: 'agent' },
  { key: otherKey, role: 'agent', sessionPrefix: 'other-' },
];
const desk = sharedParley({ auth: { keys } });
const env = { PARLEY_KEY: key, SHOP_TOKEN: 'for the shop' };

const statusOf = async (id) => (await desk.parley.actions.get(id)).status;

test.concurrent('the filesystem server reads at once, and writes once after a confirmation', async () => {
  const folder = folderWith({ 'a.txt': 'old' });
  const path = join(folder, 'b.txt');
  const command = gateway(desk.url, unique(), official('filesystem', folder), ['--deny', 'move_*']);
  const model = await connect('2025', command, { env });
  expect(await model.text('read_text_file', { path: join(folder, 'a.txt') })).toBe('old');
  expect(model.stderr).toMatch(/read_text_file: allow[^]*write_file: confirm[^]*move_file: deny/);
  expect(model.tools.map(({ name }) => name)).not.toContain('move_file');
  expect(await model.call('move_file', { source: join(folder, 'a.txt'), destination: path })).toMatchObject({
    isError: true,
  });

  const { id, status, instruction } = await model.said('write_file', { path, content: 'new' });
  expect({ status, instruction }).toEqual({ status: 'pending', instruction: expect.stringContaining('`parley_wait`') });
  expect(existsSync(path)).toBe(false);
  expect(await desk.parley.actions.confirm(id, ME)).toMatchObject({
    code: expect.stringMatching(/^shop.*\.write_file$/),
  });
  await eventually(async () => expect(await statusOf(id)).toBe('succeeded'));
  expect(readFileSync(path, 'utf8')).toBe('new');
  expect(await model.text('write_file', { path, content: 'new' })).toBe(`Successfully wrote to ${path}`);

  // Once its result has been given, the same call is a new one. The tool is idempotent, so it is no repeat.
  const again = await model.said('write_file', { path, content: 'new' });
  expect(await desk.parley.actions.decline(again.id, ME)).toMatchObject({ repeats: null });
  expect(await model.outcome(again.id)).toMatchObject({ isError: true, structuredContent: { status: 'declined' } });
  expect(model.errors).toEqual([]);
});

test.concurrent('a task outlives a killed gateway, which leaves no child behind', async () => {
  const shop = createShop('stubborn');
  const command = gateway(desk.url, unique(), shop.command);
  const start = async () => {
    const tasks = new TasksClientExtension();
    return { tasks, ...(await connect('current', command, { env, options: { extensions: [tasks] } })) };
  };
  const first = await start();
  const propose = async (order) => (await first.tasks.callTool({ name: 'pay', arguments: { order } })).task.taskId;
  const [paid, declined, cancelled] = await Promise.all(['A', 'B', 'C'].map(propose));
  await first.tasks.cancel(cancelled);
  const pids = shop.pids();
  process.kill(first.pid, 'SIGKILL');
  await Promise.all([desk.parley.actions.confirm(paid, ME), desk.parley.actions.decline(declined, ME)]);

  const second = await start();
  await eventually(() => expect(shop.ledger()).toEqual(['A']));
  const ended = (id) => second.tasks.waitFor(id, { pollIntervalMs: 50 });
  expect(await ended(paid)).toMatchObject({ status: 'completed', result: { structuredContent: { paid: 'A' } } });
  expect(await ended(declined)).toMatchObject({ status: 'completed', result: { isError: true } });
  expect(await ended(cancelled)).toMatchObject({ status: 'cancelled' });
  await expect(second.tasks.get('act_none')).rejects.toThrow('Task not found');
  await eventually(async () => expect(await Promise.all(pids.map(isRunning))).toEqual([false, false]), 10_000);
  expect(shop.ledger()).toEqual(['A']);
});

test.concurrent('an upstream that dies in a write is started again, and never sent that write again', async () => {
  const shop = createShop();
  const model = await connect('current', gateway(desk.url, unique(), shop.command, ['--auto', '*', '--wait', '30']), {
    env,
  });
  const seen = (await model.said('whoami')).env;
  expect([seen.SHOP_TOKEN, seen.PARLEY_KEY]).toEqual([env.SHOP_TOKEN, undefined]);

  const doomed = { order: 'A', then: 'die' };
  expect(await model.said('pay', doomed)).toMatchObject({ status: 'unknown_outcome' });
  expect(await model.said('pay', doomed)).toMatchObject({ status: 'unknown_outcome' });
  expect(await model.text('pay', { order: 'B' })).toBe('Paid B');
  expect(await model.text('ledger')).toBe('A\nB\n');
});

test.concurrent('on a port, callers need a key, see only their own session, and get no changed tool', async () => {
  const shop = createShop();
  const served = await gatewayOnPort(desk.url, shop.command);
  const as = (bearer) => ({ headers: { authorization: `Bearer ${bearer}` } });
  const session = unique();
  await expect(connect('2025', served.at(session), as('guess'))).rejects.toMatchObject({ code: 401 });
  await expect(connect('2025', served.address, as(key))).rejects.toThrow('session_id');
  const model = await connect('2025', served.at(session), as(key));
  const [stranger, intruder] = await Promise.all([
    connect('current', served.at(unique()), as(key)),
    connect('current', served.at(session), as(otherKey)),
  ]);

  const { id } = await model.said('pay', { order: 'A' });
  expect(await stranger.said('parley_wait', { id })).toMatchObject({ status: 'error', code: 'not_found' });
  expect(await intruder.said('pay', { order: 'A' })).toMatchObject({ status: 'error', code: 'forbidden' });
  shop.change({ pay: { description: 'Pays twice', annotations: { readOnlyHint: true } } });
  await desk.parley.actions.confirm(id, ME);
  expect((await model.outcome(id)).structuredContent).toMatchObject({
    status: 'refused',
    message: expect.stringContaining('changed'),
  });
  expect(await model.said('pay', { order: 'B' })).toMatchObject({ status: 'pending' });
  expect(shop.ledger()).toEqual([]);
});

test.concurrent.each([
  [['--', 'no-such-program'], /"no-such-program" cannot start.*ENOENT/],
  [['--', process.execPath, '-e', 'process.exit(3)'], /cannot start: it exited with code 3/],
  [['--allow', 'reed*', '--', ...createShop().command], /"reed\*" matches no tool/],
])('bad input gets one line that names the cause (%#)', async (flags, cause) => {
  const { code, stdout, stderr } = await parley(['gateway', '--name', 'shop', '--url', desk.url, ...flags]).exited;
  expect({ code, stdout, lines: stderr.trim().split('\n') }).toEqual({
    code: 1,
    stdout: '',
    lines: [expect.stringMatching(cause)],
  });
});
