import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** What the proxy does to a request, in place of passing it on. `forward` gives the API's own response. */
export const FAULTS = {
  /** The API acts on the request, and its reply never arrives. */
  loseReply: async (response, forward) => void (await buffer(await forward()), response.destroy()),
  /** The reply stops in the middle of its body. */
  cutReply: async (response, forward) => {
    const answer = await forward();
    const bytes = await buffer(answer);
    response.writeHead(answer.statusCode, answer.headers).write(bytes.subarray(0, 20), () => response.destroy());
  },
  answer:
    (status, headers = {}, body = '<html>A proxy</html>') =>
    (response) =>
      response.writeHead(status, headers).end(body),
};

/** A proxy on loopback in front of `target()`. Each entry of `faults` spoils one request, in order. */
export async function startProxy(target) {
  const faults = [];
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const forward = () =>
      new Promise((resolve, reject) => {
        const outgoing = request(target() + url, { method, headers, agent: false }, resolve).on('error', reject);
        response.once('close', () => outgoing.destroy());
        outgoing.end(body);
      });
    const pass = async () => {
      const answer = await forward();
      response.writeHead(answer.statusCode, answer.headers);
      answer.on('error', () => response.destroy()).pipe(response);
    };
    const isCall = url.includes('/v1/') && method !== 'OPTIONS';
    if (isCall) requests.push({ method, url, headers, at: Date.now() });
    try {
      await ((isCall && faults.shift()) || pass)(response, forward);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    faults,
    requests,
    dropConnections: () => server.closeAllConnections(),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
