import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import https from 'node:https';
import net, { type AddressInfo } from 'node:net';
import { Webhook } from 'standardwebhooks';
import { postSigned } from '../../src/activities/http';
import { newSecret, startHost, withHost } from '../support/host';

const post = ({ url, secret }, more = {}) =>
  postSigned({ url, secret, id: 'msg_1', body: { text: '退款 ✓' }, timeoutMs: 20_000, ...more });
const never = () => new Promise(() => {});

async function withServer(server: net.Server, use: (port: number) => Promise<void>) {
  const sockets: net.Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await use((server.address() as AddressInfo).port);
  } finally {
    sockets.forEach((socket) => socket.destroy());
    server.close();
  }
}

test('a call is signed so that the reference library verifies it, and gives the parsed reply', () =>
  withHost(
    ({ body }) => ({ echo: body.text }),
    async (host) => {
      const result = await post(host, { headers: { 'Idempotency-Key': 'k' } });
      expect(result).toEqual({ kind: 'replied', status: 200, body: { echo: '退款 ✓' } });
      expect(host.calls[0].headers).toMatchObject({ 'webhook-id': 'msg_1', 'idempotency-key': 'k' });
      expect(await post(host, { secret: newSecret() })).toMatchObject({ status: 401 });
      expect(await post(host, { id: '房间 1\r\n' })).toMatchObject({ status: 200 });
    },
  ));

test('while secrets rotate, a host that knows any one of them verifies the call', () =>
  withHost(
    () => ({}),
    async (host) => {
      const [newest, bare] = [newSecret(), 'YSBzZWNyZXQgd2l0aCBubyBwcmVmaXg='];
      await post(host, { secret: [newest, host.secret, bare, 'plain-text'] });
      const [{ raw, headers, body }] = host.calls;
      for (const verifier of [new Webhook(newest), new Webhook(bare), new Webhook('plain-text', { format: 'raw' })]) {
        expect(verifier.verify(raw, headers as never)).toEqual(body);
      }
    },
  ));

test('a refused connection is not sent, and its cause holds no credentials', async () => {
  const host = await startHost();
  await host.close();
  const url = `${host.url.replace('//', '//user:hunter2@')}/hunter2?token=hunter2`;
  expect(await post({ ...host, url })).toEqual({
    kind: 'not_sent',
    cause: `Could not connect to ${host.url}: ECONNREFUSED`,
  });
});

test('credentials in a URL go as basic authentication', () =>
  withHost(
    () => ({}),
    async (host) => {
      await post({ ...host, url: host.url.replace('//', '//ada:p%40ss@') });
      expect(host.calls[0].headers.authorization).toBe(`Basic ${btoa('ada:p@ss')}`);
    },
  ));

test('a certificate that is not trusted is not sent', async () => {
  const args = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout -'.split(' ');
  const pem = execFileSync('openssl', args, { stdio: ['ignore', 'pipe', 'ignore'] });
  const handler = jest.fn();
  await withServer(https.createServer({ key: pem, cert: pem }, handler), async (port) => {
    const result = await post({ url: `https://127.0.0.1:${port}`, secret: 's' });
    expect(result).toEqual({ kind: 'not_sent', cause: expect.stringContaining('SELF_SIGNED') });
    expect(handler).not.toHaveBeenCalled();
  });
});

test('a TLS handshake that never ends is not sent', () =>
  withServer(net.createServer(), async (port) => {
    const result = await post({ url: `https://127.0.0.1:${port}`, secret: 's' }, { timeoutMs: 100 });
    expect(result).toEqual({ kind: 'not_sent', cause: expect.stringContaining('timed out') });
  }));

test('a reused connection that resets may have been sent, and is not tried again', () => {
  const sockets = new Set();
  return withHost(
    (_call, { socket }) => void (sockets.has(socket) ? socket.resetAndDestroy() : sockets.add(socket)),
    async (host) => {
      let replies = 0;
      let result;
      while ((result = await post(host)).kind === 'replied' && replies < 20) replies++;
      expect(result).toEqual({ kind: 'maybe_sent', cause: expect.stringContaining('ECONNRESET') });
      expect(host.calls).toHaveLength(replies + 1);
    },
  );
});

test('a reply that is cut off may have been sent', () =>
  withHost(
    (_call, response) => response.writeHead(200, { 'content-length': 99 }).write('{}', () => response.destroy()),
    async (host) => expect(await post(host)).toMatchObject({ kind: 'maybe_sent' }),
  ));

test('the timeout covers a reply that trickles without end', () =>
  withHost(
    (_call, response) => {
      const timer = setInterval(() => response.write(' '), 20);
      response.on('close', () => clearInterval(timer)).writeHead(200);
    },
    async (host) => {
      const result = await post(host, { timeoutMs: 1000 });
      expect(result).toEqual({ kind: 'maybe_sent', cause: expect.stringContaining('timed out') });
    },
  ));

test('an abort before the call sends nothing, and one during it may have been sent', () =>
  withHost(never, async (host) => {
    expect(await post(host, { signal: AbortSignal.abort() })).toMatchObject({ kind: 'not_sent' });
    expect(await post(host, { timeoutMs: 0 })).toMatchObject({ kind: 'not_sent' });
    const aborter = new AbortController();
    const result = post(host, { signal: aborter.signal });
    await host.received();
    aborter.abort();
    expect(await result).toMatchObject({ kind: 'maybe_sent' });
    expect(host.calls).toHaveLength(1);
  }));

test('a redirect is a reply, and is not followed', () =>
  withHost(
    (_call, response) => response.writeHead(307, { location: '/elsewhere' }).end(),
    async (host) => {
      expect(await post(host)).toEqual({ kind: 'replied', status: 307, body: undefined });
      expect(host.calls).toHaveLength(1);
    },
  ));

test('a reply over the cap is unreadable, without waiting for its end', () =>
  withHost(
    (_call, response) => response.writeHead(200).write(JSON.stringify('x'.repeat(2000))),
    async (host) => expect(await post(host, { maxBytes: 1000 })).toEqual({ kind: 'replied', status: 200 }),
  ));

test('a reply may begin with a byte-order mark', () =>
  withHost(
    (_call, response) => response.end('\uFEFF{"ok":true}'),
    async (host) => expect(await post(host)).toMatchObject({ body: { ok: true } }),
  ));

test('a request that cannot be made is not sent, and nothing is thrown', () =>
  withHost(never, async (host) => {
    for (const bad of [
      { url: 'hunter2' },
      { body: 1n },
      { headers: { a: 'hunter2\n' } },
      { secret: 'whsec_hunter2!' },
    ]) {
      const result = await post(host, bad);
      expect(result).toEqual({ kind: 'not_sent', cause: expect.not.stringContaining('hunter2') });
    }
    expect([...host.calls, ...host.unsigned]).toEqual([]);
  }));

test("a number in a host's reply that would be rounded keeps its digits, as a string", () =>
  withHost(
    (_call, response) => void response.end('{"data": {"refund_id": 9007199254740993, "amount": 19.99}}'),
    async (host) => expect((await post(host)).body).toEqual({ data: { refund_id: '9007199254740993', amount: 19.99 } }),
  ));
