import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import type { ParleyEvent } from '../../src/domain/shared/events';

export interface HostCall {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: ReturnType<typeof JSON.parse>;
}

/** Gives the JSON body of the reply. Set `response.statusCode` for another status, or end or destroy it yourself. */
export type HostHandler = (call: HostCall, response: ServerResponse) => unknown;

export type Host = Awaited<ReturnType<typeof startHost>>;

export function newSecret() {
  return `whsec_${randomBytes(24).toString('base64')}`;
}

/** A host on loopback. It answers 401 to a call that is not signed with its secret, and records all others. */
export async function startHost(handle: HostHandler = () => ({}), secret = newSecret()) {
  const calls: HostCall[] = [];
  const unsigned: HostCall[] = [];
  const arrivals = new EventEmitter().setMaxListeners(0);

  const server = createServer(async (request, response) => {
    const raw = await buffer(request).then(String, () => undefined);
    if (raw === undefined) return;
    const call: HostCall = { path: request.url!, headers: request.headers, raw, body: undefined };
    try {
      call.body = new Webhook(secret).verify(raw, request.headers as Record<string, string>);
    } catch {
      unsigned.push(call);
      return void response.writeHead(401).end();
    }
    calls.push(call);
    arrivals.emit('call');
    try {
      const reply = await handle(call, response);
      if (response.headersSent || response.destroyed || response.socket?.destroyed) return;
      response.setHeader('content-type', 'application/json').end(JSON.stringify(reply ?? {}));
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    secret,
    calls,
    unsigned,
    /** Resolves with the calls that match, once there are `count` of them. */
    async received(count = 1, matches: (call: HostCall) => boolean = () => true) {
      while (calls.filter(matches).length < count) await once(arrivals, 'call');
      return calls.filter(matches);
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export async function withHost<T>(handle: HostHandler, use: (host: Host) => Promise<T>): Promise<T> {
  const host = await startHost(handle);
  try {
    return await use(host);
  } finally {
    await host.close();
  }
}

/** An `onEvent` for tests. Events come at least once and in no promised order, so it gives each once, sorted by type. */
export function receiver() {
  const byId = new Map<string, ParleyEvent<HostCall['body']>>();
  const all = () => [...byId.values()].sort((a, b) => a.type.localeCompare(b.type));
  /** The events of one resource: all of them, or those of one type. */
  const about = (id: string, type?: string) =>
    all().filter((event) => event.data.id === id && (type === undefined || event.type === type));
  return {
    onEvent: (event: ParleyEvent) => void byId.set(event.id, event),
    all,
    about,
    typesOf: (id: string) => about(id).map(({ type }) => type),
  };
}
