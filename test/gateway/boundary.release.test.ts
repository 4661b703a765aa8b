import { join } from 'node:path';
import { eventually, sharedParley, unique } from '../support/parley';
import { folderWith } from '../support/processes';
import { connect, createShop, gatewayOnPort, ME } from './support';

const key = 'an-agent-key-that-is-long';
const desk = sharedParley({
  auth: { keys: [{ key, role: 'agent' }] },
  guards: { 'central.*': { approval: [{ by: 'user:lee' }] } },
});
const headers = { authorization: `Bearer ${key}` };
const shop = createShop();
const name = unique('shop');
let served;
beforeAll(async () => void (served = await gatewayOnPort(desk.url, shop.command, ['--name', name, '--auto', 'set'])));

const sent = (order) => shop.ledger().filter((line) => line.startsWith(order));

test.concurrent.each([
  ['asks nobody', { approval: [] }],
  ['asks somebody else', { approval: [{ by: 'user:lee' }] }],
  ['shows other words', { prompt: 'Show your balance?' }],
])("an agent's own proposal that %s is not run by the gateway", async (_title, terms) => {
  const [session_id, order] = [unique(), unique()];
  const model = await connect('2025', served.at(session_id), { headers });
  const api = desk.api.as(key);
  const { id: honest } = await model.said('pay', { order: unique() });
  const { code, customer, metadata } = (await api.get(`/v1/actions/${honest}`)).body;
  const body = { session_id, code, customer, metadata, arguments: { order }, executor: 'caller', ...terms };
  const { id } = (await api.post('/v1/actions', body)).body;
  const { status } = await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
  const by = terms.approval ? 'lee' : ME.by;
  if (status === 'awaiting_confirmation') await desk.parley.actions.confirm(id, { by });
  expect((await model.outcome(id)).structuredContent).toMatchObject({ status: 'refused' });
  expect(sent(order)).toEqual([]);
});

test.concurrent("an agent cannot speak for the gateway's runner, and so free a limit while a write runs", async () => {
  const order = unique();
  const model = await connect('2025', served.at(unique()), { headers });
  const { id } = await model.said('set', { order, then: 'hang' });
  await eventually(() => expect(sent(order)).toEqual([order]));
  const [api, path] = [desk.api.as(key), `/v1/actions/${id}`];
  const { runner } = (await api.get(path)).body;
  for (const outcome of ['refused', 'pending', 'unknown_outcome'])
    expect((await api.command(`${path}/report`, { runner, outcome })).body.code).toBe('already_claimed');
  expect((await api.command(`${path}/begin`, { runner, lease_s: 1 })).body.code).toBe('already_claimed');
  shop.release();
  expect((await model.outcome(id)).structuredContent).toEqual({ paid: order });
  expect((await desk.parley.actions.get(id, { waitS: 30 })).status).toBe('succeeded');
});

test.concurrent('what was approved for one server is not sent to another of the same name', async () => {
  const [session, order] = [unique(), unique()];
  const first = await gatewayOnPort(desk.url, createShop().command, ['--name', name]);
  const { id } = await (await connect('2025', first.at(session), { headers })).said('pay', { order });
  await first.kill();
  await desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
  await desk.parley.actions.confirm(id, ME);
  const model = await connect('2025', served.at(session), { headers });
  expect((await model.outcome(id)).structuredContent).toMatchObject({ status: 'refused' });
  expect(sent(order)).toEqual([]);
});

test.concurrent('two gateways race for a call under a rule and a central guard, and it is sent once', async () => {
  const rule = "{ approval: [{ by: 'customer', timeoutS: 99 }], preview: ({ order }) => ` Pay ${order}? ` }";
  const rules = join(folderWith({ 'rules.mjs': `export const rules = { pay: ${rule} };` }), 'rules.mjs');
  const [session, order] = [unique(), unique()];
  const open = async () => {
    const each = await gatewayOnPort(desk.url, shop.command, ['--name', 'central', '--rules', rules]);
    return connect('2025', each.at(session), { headers });
  };
  const [first, second] = await Promise.all([open(), open()]);
  const { id } = await first.said('pay', { order });
  expect(await second.said('parley_wait', { id })).toMatchObject({ status: 'pending' });
  await desk.parley.actions.confirm(id, { by: 'lee' });
  for (const model of [first, second]) expect((await model.outcome(id)).structuredContent).toEqual({ paid: order });
  expect(sent(order)).toEqual([order]);
});

test.concurrent("another customer or session can neither read nor cancel a caller's task", async () => {
  const [session, order] = [unique(), unique()];
  const model = await connect('2025', served.at(session), { headers });
  const { id } = await model.said('pay', { order });
  const ask = async (url, method) => {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
    };
    const mcp = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, 'mcp-name': id };
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        ...headers,
        ...mcp,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { taskId: id, _meta } }),
    });
    return response.json();
  };
  expect(await ask(served.at(session), 'tasks/get')).toMatchObject({ result: { status: 'working' } });
  for (const url of [served.at(unique()), `${served.address}?session_id=${session}&customer_id=lee`]) {
    for (const method of ['tasks/cancel', 'tasks/get'])
      expect(await ask(url, method)).toMatchObject({ error: { code: -32602 } });
    const other = await connect('2025', url, { headers });
    expect(await other.said('parley_wait', { id })).toMatchObject({ code: 'not_found' });
  }
  await desk.parley.actions.confirm(id, ME);
  expect((await model.outcome(id)).structuredContent).toEqual({ paid: order });
});

test.concurrent('on, off and on again are three writes', async () => {
  const order = unique();
  const model = await connect('2025', `${served.at(unique())}&wait=30`, { headers });
  for (const state of ['on', 'off', 'on']) await model.call('set', { order: `${order} ${state}` });
  expect(sent(order)).toEqual(['on', 'off', 'on'].map((state) => `${order} ${state}`));
});
