import { once, setMaxListeners } from 'node:events';
import { Agent, request, type IncomingMessage } from 'node:http';
import { json, text } from 'node:stream/consumers';

/** It gives up an idle connection before a server would, as `fetch` does. */
const agent = new Agent({ keepAlive: true, timeout: 4000 });
const mayUseProxy = Object.keys(process.env).some((name) => /^http_proxy$/i.test(name));

/** Makes a web stream only for a reader that asks for one. */
function responseTo(message: IncomingMessage): Response {
  const headers = Object.entries(message.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const response = new Response(null, { status: message.statusCode, statusText: message.statusMessage, headers });
  let stream: ReadableStream | undefined;
  return Object.defineProperties(response, {
    body: { get: () => (stream ??= ReadableStream.from(message)) },
    text: { value: () => text(message) },
    json: { value: () => json(message) },
  });
}

/**
 * As much of `fetch` as the MCP and Parley clients use, in a fraction of its time: a body of text, and redirects left to
 * the caller. Where TLS or a proxy is involved, the network takes the time, and it is `fetch` itself.
 */
export async function quickFetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const { method, body, signal } = init;
  if (mayUseProxy || !String(url).startsWith('http:') || init.redirect !== 'manual') return fetch(url, init);
  signal?.throwIfAborted();
  const headers = Object.fromEntries(init.headers instanceof Headers ? init.headers : new Headers(init.headers));
  const sent = request(url, { method, agent, headers: { 'user-agent': 'parley-gateway', ...headers } });
  let message: IncomingMessage | undefined;
  const abort = (): void => void (message?.complete || sent.destroy(signal?.reason as Error));
  if (signal) setMaxListeners(0, signal);
  signal?.addEventListener('abort', abort);
  // Once the reply has begun, its reader hears of any error.
  sent.on('error', () => undefined).once('close', () => signal?.removeEventListener('abort', abort));
  try {
    [message] = (await once(sent.end(body), 'response')) as [IncomingMessage];
    return responseTo(message);
  } catch (cause) {
    sent.destroy();
    signal?.throwIfAborted();
    throw new TypeError('fetch failed', { cause });
  }
}
