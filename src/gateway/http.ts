import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
  type McpHttpHandler,
  type ServerEvent,
} from '@modelcontextprotocol/server';
import { isRefusal, ParleyError } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';
import { bearerIn, CLIENT_ADDRESS_HEADER, headerText, mcpHeaders } from '../domain/shared/headers';
import { RecentMap } from '../domain/shared/recent-map';
import { addressIn, type Address } from '../domain/tools/mcp';
import { within } from '../sdk/http/timing';
import { faultOf } from './caller';
import { Gateway, type GatewayOptions } from './gateway';
import { Front } from './server';
import { MAX_MESSAGE_BYTES } from './transports';

/** How long Parley's word on a key is good for. */
const KEY_FRESH_MS = 60_000;
/** How long a call then waits for its word again. */
const RECHECK_MS = 1000;
/** A reply that is ready within this time leaves in one packet with its headers. */
const HEADERS_WAIT_MS = 100;
/** Longer than clients and proxies keep an idle connection, so that none sends a call on one that is being closed. */
const KEEP_ALIVE_MS = 72_000;
const MAX_KEYS = 1000;
/** Past this, the session that was used longest ago is served as one that the gateway does not know. */
const MAX_SESSIONS = 1000;

const LOCAL_HOST = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/i;
const LOCAL_ADDRESS = /^((::ffff:)?127\.|::1$)/;
const PROXY_HEADER = new RegExp(`^(forwarded|via)$|-ip$|${CLIENT_ADDRESS_HEADER.source}`);

const refusal = (code: 'forbidden' | 'not_found' | 'too_large' | 'invalid_request', message: string): ParleyError =>
  new ParleyError({ code, message });

function isFromThisMachine({ headers, socket, httpVersion }: IncomingMessage): boolean {
  const isProxied = httpVersion === '1.0' || Object.keys(headers).some((name) => PROXY_HEADER.test(name));
  return !isProxied && LOCAL_ADDRESS.test(socket.remoteAddress ?? '') && LOCAL_HOST.test(headers.host ?? '');
}

/** Reads cost no call to Parley, so what it said of each key is kept. A key that it knew goes on reading while it is away. */
class Keys {
  private readonly known = new RecentMap<{ at: number; isOpen: Promise<boolean> }>(MAX_KEYS);

  constructor(private readonly gateway: Gateway) {}

  /** Throws unless the key is a program's. True if Parley has no `auth`, and so takes any key. */
  async check(key = ''): Promise<boolean> {
    const entry = this.known.get(key) ?? { at: Date.now(), isOpen: this.ask(key) };
    await entry.isOpen;
    this.known.set(key, entry);
    if (Date.now() - entry.at >= KEY_FRESH_MS) {
      const before = await entry.isOpen;
      const asked = this.ask(key).catch((error: Error) => {
        if (!(error instanceof ParleyError && [401, 403].includes(error.status))) return before;
        this.known.delete(key);
        throw error;
      });
      entry.at = Date.now();
      entry.isOpen = within(RECHECK_MS, asked).then((now) => now ?? before);
    }
    return entry.isOpen;
  }

  private async ask(key: string): Promise<boolean> {
    const { role } = await this.gateway.parley(key).me.get();
    if (role === 'person') throw refusal('forbidden', "The gateway takes an agent's key, and not a person's token.");
    if (role === 'agent') return false;
    if (key === '') return true;
    return this.ask('').catch((error: unknown) => {
      if (error instanceof ParleyError && error.status === 401) return false;
      throw error;
    });
  }
}

async function bodyOf(message: IncomingMessage): Promise<unknown> {
  if (message.method !== 'POST') return undefined;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of message.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_MESSAGE_BYTES) throw refusal('too_large', 'A message may be at most 64 MiB.');
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw refusal('invalid_request', 'The body is not JSON.');
  }
}

interface Session {
  owner: string;
  transport: WebStandardStreamableHTTPServerTransport;
}

const EVENTS: Record<string, ServerEvent> = {
  'notifications/tools/list_changed': { kind: 'tools_list_changed' },
  'notifications/prompts/list_changed': { kind: 'prompts_list_changed' },
  'notifications/resources/list_changed': { kind: 'resources_list_changed' },
};

/**
 * `/mcp`. A 2025 client gets a session, so that it can be asked for input and told of changes. One that the gateway does
 * not know, as after a restart, is served all the same, one request at a time.
 */
class Endpoint {
  private readonly keys: Keys;
  private readonly sessions = new RecentMap<Session>(MAX_SESSIONS);
  private readonly handler: McpHttpHandler;

  constructor(
    private readonly gateway: Gateway,
    private readonly defaults: Partial<Address>,
  ) {
    this.keys = new Keys(gateway);
    this.handler = createMcpHandler(({ authInfo }) => (authInfo?.extra?.front as () => Front)().peer.server);
    gateway.relay.onChange = ({ method, params }) =>
      this.handler.bus.publish(EVENTS[method] ?? { kind: 'resource_updated', uri: String(params?.uri) });
  }

  async answer(message: IncomingMessage, signal: AbortSignal): Promise<Response> {
    const { headers, method } = message;
    const url = new URL(message.url ?? '/', 'http://localhost');
    if (url.pathname !== '/mcp') throw refusal('not_found', 'The gateway serves only /mcp.');
    const { origin, host } = headers;
    if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host)
      throw refusal('forbidden', "The gateway does not serve other sites' pages.");
    const key = bearerIn(headers);
    if ((await this.keys.check(key)) && !isFromThisMachine(message))
      throw refusal('forbidden', 'While Parley has no `auth`, the gateway serves only this machine.');

    const header = (name: string): string => headerText(headers, name) ?? '';
    const address = addressIn(Object.fromEntries(url.searchParams), header, this.defaults);
    const parsedBody = await bodyOf(message);
    const request = new Request(url, { method, signal, headers: mcpHeaders(headers) });
    const front = (): Front => new Front(this.gateway, key, address);
    this.gateway.overhear(parsedBody);

    // Each call is served for the address that it names, so a session is used only under the one that opened it.
    const owner = JSON.stringify([key, address]);
    const id = header('mcp-session-id');
    const session = this.sessions.get(id);
    const authInfo = { token: '', clientId: '', scopes: [], extra: { front, signal } };
    if (session?.owner === owner) {
      this.sessions.set(id, session);
      return session.transport.handleRequest(request, { parsedBody, authInfo });
    }
    if (isInitializeRequest(parsedBody) && (await isLegacyRequest(request, parsedBody)))
      return (await this.open(owner, front())).handleRequest(request, { parsedBody });
    return this.handler.fetch(request, { parsedBody, authInfo });
  }

  private async open(owner: string, front: Front): Promise<WebStandardStreamableHTTPServerTransport> {
    const id = randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    transport.onclose = () => this.sessions.delete(id);
    if (this.sessions.size >= MAX_SESSIONS) await this.sessions.values().next().value?.transport.close();
    this.sessions.set(id, { owner, transport });
    await front.stay().connect(transport);
    return transport;
  }
}

/** Unlike `pipeline`, this lets a reply leave in one packet with its end, and makes no `AbortError` for each. */
async function copy(body: ReadableStream<Uint8Array>, out: ServerResponse, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return body.cancel();
  const reader = body.getReader();
  signal.addEventListener('abort', () => void reader.cancel().catch(() => undefined));
  const timer = setTimeout(() => out.flushHeaders(), HEADERS_WAIT_MS);
  try {
    for (let part = await reader.read(); !part.done; part = await reader.read())
      if (!out.write(part.value)) await once(out, 'drain', { signal });
  } finally {
    clearTimeout(timer);
  }
}

async function reply(
  endpoint: Endpoint,
  message: IncomingMessage,
  out: ServerResponse,
  log: (line: string) => void,
): Promise<void> {
  const hangUp = new AbortController();
  out.once('close', () => out.writableFinished || hangUp.abort());
  const response = await endpoint.answer(message, hangUp.signal).catch((error: unknown) => {
    const status = error instanceof ParleyError ? error.status : 500;
    const text = error instanceof ParleyError && status >= 500 ? faultOf(error) : causeOf(error);
    if (status >= 500) log(text);
    const headers = { connection: 'close', ...(status === 401 && { 'www-authenticate': 'Bearer' }) };
    return Response.json({ jsonrpc: '2.0', id: null, error: { code: -32000, message: text } }, { status, headers });
  });
  out.writeHead(response.status, Object.fromEntries(response.headers));
  if (response.body) await copy(response.body, out, hangUp.signal);
  out.end();
}

/** Serves `/mcp` until `stopped` resolves. `defaults` stand in for what a caller does not name. */
export async function serveOnPort(
  options: GatewayOptions,
  { host, port, defaults }: { host: string; port: number; defaults: Partial<Address> },
  stopped: Promise<void>,
): Promise<void> {
  // Roots are left out, since one client's would change what the upstream does for all.
  const gateway = new Gateway(options, { sampling: {}, elicitation: {} });
  const endpoint = new Endpoint(gateway, defaults);
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS },
    (message, out) => void reply(endpoint, message, out, options.log).catch(() => out.destroy()),
  );
  try {
    if (!(await Promise.race([gateway.start().then(() => true), stopped]))) return;
    await once(server.listen(port, host), 'listening');
    const name = host.includes(':') ? `[${host}]` : host;
    options.log(`The gateway is ready at http://${name}:${(server.address() as AddressInfo).port}/mcp`);
    gateway
      .parley(undefined, 0)
      .me.get()
      .catch((error: unknown) => {
        if (isRefusal(error, 'unavailable')) options.log(faultOf(error));
      });
    await stopped;
  } finally {
    server.close();
    await gateway.close();
  }
}
