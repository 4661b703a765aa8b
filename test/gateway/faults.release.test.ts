import { request } from 'node:http';
import { join } from 'node:path';
import { freePort } from '../../src/cli/ports';
import { idOf } from '../mcp/support';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith, parley } from '../support/processes';
import { connect, createShop, gateway, gatewayOnPort, ME } from './support';

jest.setTimeout(180_000);

const desk = sharedParley();
const AUTO = ['--auto', '*', '--wait', '60'];
const becomes = (id, status) =>
  eventually(async () => expect(await desk.parley.actions.get(id)).toMatchObject({ status }), 60_000);
const rulesFile = (source) => ['--rules', join(folderWith({ 'rules.ts': source }), 'rules.ts')];

test.concurrent('a gateway that is killed in a write leaves it unknown, until a rule finds out', async () => {
  const shop = createShop();
  const rules = rulesFile(`
    console.log('Not the protocol');
    export const rules = { pay: { approval: [], keyArgument: 'key', async reconcile(ctx) {
      await ctx.call('set', { order: 'a write' }).catch(() => {});
      const { content } = await ctx.call('ledger');
      return { outcome: content[0].text.includes(ctx.idempotencyKey) ? 'applied' : 'unknown' };
    } } };`);
  const command = gateway(desk.url, unique(), shop.command, rules);
  const first = await connect('2025', command);
  expect(first.tools.find(({ name }) => name === 'pay').inputSchema.properties).not.toHaveProperty('key');
  const { id } = await first.said('pay', { order: 'A', then: 'hang' });
  await eventually(() => expect(shop.ledger()).toHaveLength(1));
  process.kill(first.pid, 'SIGKILL');

  const second = await connect('2025', command);
  expect((await second.outcome(id)).structuredContent).toMatchObject({ status: 'succeeded' });
  const { timeline, idempotency_key } = await desk.parley.actions.get(id);
  expect(timeline.map(({ event }) => event)).toContain('unknown_outcome');
  expect(shop.ledger()).toEqual([`A ${idempotency_key}`]);
  expect([first.errors, second.errors]).toEqual([[], []]);
});

test('a late answer is kept for the same call, though its client gave up or its gateway stopped', async () => {
  const [shop, session] = [createShop(), unique()];
  const command = gateway(desk.url, session, shop.command, AUTO);
  const model = await connect('2025', command);
  const [late, gaveUp] = [{ order: 'A', then: 'hang' }, new AbortController()];
  const calling = model.call('set', late, { signal: gaveUp.signal }).catch(() => {});
  const id = await idOf(desk.parley.actions, session, 'executing');
  gaveUp.abort();
  await Promise.all([calling, model.call('ledger')]);
  shop.release();
  await becomes(id, 'succeeded');
  expect(await model.text('set', late)).toBe('Paid A');

  expect(await model.text('set', { order: 'B' })).toBe('Paid B');
  await model.client.close();
  const restarted = await connect('2025', command);
  expect((await restarted.call('set', { order: 'B' })).content).toMatchObject([
    { text: 'Paid B' },
    { text: expect.stringContaining('nothing ran now') },
  ]);
  expect(shop.ledger()).toEqual(['A', 'B']);
  await restarted.call('set', { order: 'B' });
  expect(shop.ledger()).toEqual(['A', 'B', 'B']);
});

test('a gateway that is asked to stop lets a running write finish', async () => {
  const shop = createShop();
  const served = await gatewayOnPort(desk.url, shop.command, ['--auto', 'pay']);
  const { id } = await (await connect('current', served.at(unique()))).said('pay', { order: 'A', then: 'hang' });
  await eventually(() => expect(shop.ledger()).toEqual(['A']));
  const stopped = served.stop();
  await eventually(() => expect(fetch(served.address)).rejects.toThrow());
  shop.release();
  expect(await stopped).toMatchObject({ code: 0, stdout: '' });
  expect(await desk.parley.actions.get(id)).toMatchObject({ status: 'succeeded' });
});

test("over HTTP, a hang-up is unknown, an error is the tool's own, and an upstream that is away is waited for", async () => {
  const [shop, session] = [createShop(), unique()];
  const upstream = await shop.listen();
  const model = await connect(
    '2025',
    gateway(desk.url, session, upstream.url, [...AUTO, '--header', 'authorization: Bearer shop']),
    {
      env: { PARLEY_KEY: 'not for the shop' },
    },
  );
  expect(await model.said('whoami')).toMatchObject({ authorization: 'Bearer shop' });
  for (const then of ['hang up', 'hang up later'])
    expect(await model.said('pay', { order: then, then })).toMatchObject({ status: 'unknown_outcome' });
  expect(await model.call('pay', { order: 'fail', then: 'fail' })).toMatchObject({
    isError: true,
    content: [{ text: 'The card was declined.' }],
  });
  await expect(model.call('pay', { order: 'throw', then: 'throw' })).rejects.toMatchObject({
    code: -32602,
    data: { field: 'paid' },
  });
  await eventually(async () =>
    expect((await desk.parley.actions.list({ session_id: session, status: 'errored' })).items).toHaveLength(2),
  );

  await upstream.kill();
  const paying = model.text('pay', { order: 'back' });
  await idOf(desk.parley.actions, session, 'executing');
  await shop.listen(new URL(upstream.url).port);
  expect(await paying).toBe('Paid back');
  expect(shop.ledger()).toEqual(['hang up', 'hang up later', 'fail', 'throw', 'back']);
});

test.each([
  ['2025', 'modern'],
  ['current', 'HTTP'],
])("a %s client hears a 2026 upstream's questions and changes (%s)", async (line, mode) => {
  const shop = createShop(mode);
  const upstream = mode === 'HTTP' ? (await shop.listen()).url : shop.command;
  const served = await gatewayOnPort(desk.url, upstream);
  const heard = [];
  const prepare = (client) => {
    client.fallbackNotificationHandler = async ({ method }) => heard.push(method);
    const accept = async () => ({ action: 'accept', content: { colour: 'Blue' } });
    if (line === '2025') client.fallbackRequestHandler = accept;
    else client.setRequestHandler('elicitation/create', accept);
  };
  const model = await connect(line, served.at(unique()), { options: { capabilities: { elicitation: {} } }, prepare });
  if (line === 'current') await model.client.listen({ toolsListChanged: true });
  expect(await model.text('colour')).toBe('Blue');

  shop.change({ ledger: { annotations: {} } });
  await model.call('announce');
  await eventually(() => expect(heard).toContain('notifications/tools/list_changed'));
  expect(await model.said('ledger')).toMatchObject({ status: 'pending' });
  expect(served.stderr).toContain('ledger: confirm');
});

test("a 2025 client's session survives a restart of the gateway, which serves no other site", async () => {
  const shop = createShop();
  const flags = ['--name', unique('shop'), '--port', String(await freePort())];
  const first = await gatewayOnPort(desk.url, shop.command, flags);
  const model = await connect('2025', first.at(unique()));
  const { id } = await model.said('pay', { order: 'A' });
  await first.kill();
  await desk.parley.actions.confirm(id, ME);
  const second = await gatewayOnPort(desk.url, shop.command, flags);
  expect(await model.outcome(id)).toMatchObject({ structuredContent: { paid: 'A' } });

  const statusWith = (headers) =>
    new Promise((resolve) =>
      request(second.at('s'), { method: 'POST', headers }, ({ statusCode }) => resolve(statusCode)).end('{}'),
    );
  const strangers = [
    { host: 'evil.example' },
    { origin: 'https://evil.example' },
    { 'x-forwarded-for': '203.0.113.9' },
    { 'cf-connecting-ipv6': '2001:db8::9' },
    { 'x-envoy-external-address': '203.0.113.9' },
  ];
  expect(await Promise.all(strangers.map(statusWith))).toEqual(strangers.map(() => 403));
  // Node's own 5 s would cut off the call of a client that keeps its idle connections longer.
  expect((await fetch(second.at('s'), { method: 'POST', body: '{}' })).headers.get('keep-alive')).toBe('timeout=72');
  expect(shop.ledger()).toEqual(['A']);
});

test.concurrent('while Parley is away, reads work and no write runs', async () => {
  const [shop, url] = [createShop(), `http://127.0.0.1:${await freePort()}`];
  const model = await connect('2025', gateway(url, unique(), shop.command, AUTO));
  const away = { status: 'error', code: 'unavailable', instruction: expect.stringContaining(url) };
  expect(await model.said('pay', { order: 'A' })).toMatchObject(away);
  expect(await model.text('ledger')).toBe('');
  expect(model.stderr).toContain('Parley cannot be reached');
});

test('no write runs because its rule failed', async () => {
  const shop = createShop();
  const rules = rulesFile(
    `export const rules = { pay: { approval() { throw new Error('No rates today'); } }, set: { approval() {} } };`,
  );
  const model = await connect('2025', gateway(desk.url, unique(), shop.command, rules));
  expect(await model.said('pay', { order: 'A' })).toMatchObject({
    status: 'error',
    instruction: expect.stringContaining('No rates today'),
  });
  expect(await model.said('set', { order: 'A' })).toMatchObject({ status: 'error' });
  expect(shop.ledger()).toEqual([]);
});

test.each([
  [async () => [], /Give either/],
  [async () => ['--upstream', `http://127.0.0.1:${await freePort()}/mcp`], /cannot be reached.*ECONNREFUSED/],
  [
    async () => ['--upstream', `http://127.0.0.1:${await freePort()}/mcp`, '--header', 'secret'],
    /^parley: --header must be like(?!.*secret)/,
  ],
  [async () => ['--allow', 'pay', '--deny', 'pay', '--', 'true'], /"pay" has a rule besides --deny/],
  [async () => [...rulesFile('export const other = 1;'), '--', 'true'], /exports no rules/],
  [
    async () => [...rulesFile('export const rules = { pay: { aproval: [] } };'), '--', ...createShop().command],
    /`aproval` is not one of/,
  ],
])('bad input gets one line that names the cause (%#)', async (flags, cause) => {
  const { code, stdout, stderr } = await parley(['gateway', '--name', 'shop', '--url', desk.url, ...(await flags())])
    .exited;
  expect({ code, stdout, lines: stderr.trim().split('\n') }).toEqual({
    code: 1,
    stdout: '',
    lines: [expect.stringMatching(cause)],
  });
});
