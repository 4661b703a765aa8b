import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { HUNG_UP, transportTo } from '../../src/gateway/transports';
import { until } from '../../examples/support-desk/until';

/** A server that answers `json` and `stream` in those forms, ends `hang-up` with no reply, and never ends `endless`. */
async function connect() {
  const requests = [];
  const server = createServer(async (request, reply) => {
    const { id, method } = await json(request);
    requests.push({ headers: request.headers, closed: once(reply, 'close') });
    const answer = JSON.stringify({ jsonrpc: '2.0', id, result: {} });
    const isJson = ['initialize', 'json'].includes(method);
    reply.writeHead(200, { 'content-type': isJson ? 'application/json' : 'text/event-stream', 'mcp-session-id': 's1' });
    if (method === 'endless') reply.write(`data: ${answer}\n\n`);
    else reply.end(isJson ? answer : method === 'stream' ? `data: ${answer}\n\n` : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`);
  const transport = transportTo({ url, headers: new Headers({ 'x-key': 'k' }) });
  const waiting = new Map();
  transport.onmessage = (message) => waiting.get(message.id)(message);
  const call = (method, options = {}, params = {}) =>
    new Promise((resolve, reject) => {
      const id = waiting.size;
      waiting.set(id, resolve);
      transport.send({ jsonrpc: '2.0', id, method, params }, options).catch(reject);
    });
  await transport.start();
  await call('initialize', {}, { protocolVersion: '1', capabilities: {}, clientInfo: { name: 'a', version: '1' } });
  transport.setProtocolVersion('2025-11-25');
  stops.push(() => server.close().closeAllConnections());
  return { transport, call, requests };
}

const stops = [];
afterEach(() => {
  jest.restoreAllMocks();
  stops.splice(0).forEach((stop) => stop());
});

test('calls to an HTTP upstream share its session, but no signal, and nothing is kept of those that ended', async () => {
  const { transport, call, requests } = await connect();
  const [fetched, combined] = [jest.spyOn(globalThis, 'fetch'), jest.spyOn(AbortSignal, 'any')];
  for (const method of ['json', 'stream']) {
    for (const requestSignal of [undefined, undefined, new AbortController().signal, new AbortController().signal])
      expect(await call(method, { requestSignal })).toMatchObject({ result: {} });
  }
  expect(await call('hang-up')).toMatchObject({ error: { data: HUNG_UP } });

  const signals = [...fetched.mock.calls.map(([, { signal }]) => signal), ...combined.mock.calls.flat(2)];
  expect(fetched).toHaveBeenCalledTimes(9);
  expect(new Set(signals).size).toBe(signals.length);
  for (const { headers } of requests.slice(1))
    expect(headers).toMatchObject({ 'mcp-session-id': 's1', 'mcp-protocol-version': '2025-11-25', 'x-key': 'k' });
  await until(() => transport.calls.size === 0);
});

test('a stream that stays open ends with its request or with the transport', async () => {
  const { transport, call, requests } = await connect();
  const request = new AbortController();
  await call('endless', { requestSignal: request.signal });
  await call('endless');
  request.abort();
  await requests[1].closed;
  expect(transport.calls.size).toBe(1);
  await transport.close();
  await requests[2].closed;
});
