import type { Writable } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type JSONRPCMessage,
  type Server,
} from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { isRefusal, ParleyError } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';
import { isRecord } from '../domain/shared/json';
import type { Address } from '../domain/tools/mcp';
import { faultOf, type Caller } from './caller';
import { Gateway, type GatewayOptions } from './gateway';
import { Front } from './server';
import { MAX_MESSAGE_BYTES } from './transports';

/** A client greets at once. One that has not by now is taken to be able to do everything. */
const GREETING_MS = 300;
const EVERYTHING: ClientCapabilities = { sampling: {}, elicitation: {}, roots: { listChanged: true } };
const RECOVER_EVERY_MS = 5000;

/** What a client's first message says that it can do, as far as the gateway can pass it on. */
function capabilitiesIn(message: JSONRPCMessage): ClientCapabilities {
  const params = 'params' in message ? message.params : undefined;
  const declared = params?.capabilities ?? params?._meta?.[CLIENT_CAPABILITIES_META_KEY];
  const { sampling, elicitation, roots } = (isRecord(declared) ? declared : {}) as ClientCapabilities;
  return { sampling, elicitation, roots };
}

/** Tries until Parley answers, so that what was approved while the gateway was away runs with no further call. */
async function recover(caller: Caller | undefined, log: (line: string) => void): Promise<void> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await caller?.recover();
    } catch (error) {
      if (isFirst) log(error instanceof ParleyError ? faultOf(error) : causeOf(error));
      if (!isRefusal(error, 'unavailable')) return;
    }
    await pause(RECOVER_EVERY_MS, undefined, { ref: false });
  }
}

/** Serves one client on stdin and `output`, until it leaves or `stopped` resolves. */
export async function serveOnStdio(
  options: GatewayOptions,
  { key, address, output }: { key: string | undefined; address: Address; output: Writable },
  stopped: Promise<void>,
): Promise<void> {
  let greet: (capabilities: ClientCapabilities) => void = () => {};
  let setClient: (server: Server) => void = () => {};
  const soleClient = new Promise<Server>((resolve) => (setClient = resolve));
  const greeting = new Promise<ClientCapabilities>((resolve) => (greet = resolve));
  const silence = setTimeout(() => setImmediate(greet, EVERYTHING), GREETING_MS);
  const created = greeting.then((capabilities) => {
    clearTimeout(silence);
    const gateway = new Gateway(options, capabilities);
    gateway.relay.soleClient = soleClient;
    return gateway;
  });
  const started = created.then((gateway) => gateway.start().then(() => gateway));

  const transport = new StdioServerTransport(process.stdin, output, { maxBufferSize: MAX_MESSAGE_BYTES });
  const served = serveStdio(
    async ({ era }) => {
      // A failure to start is thrown once, below.
      const gateway = await started.catch(() => new Promise<never>(() => {}));
      const front = new Front(gateway, key, address);
      const server = front.stay();
      server.oninitialized = () => setClient(server);
      server.setNotificationHandler('notifications/roots/list_changed', (message) => gateway.upstream.notify(message));
      if (era === 'modern') front.peer.uris = 'all';
      if (era === 'modern') setClient(server);
      return server;
    },
    { transport, onerror: (error) => options.log(`A message was not served: ${causeOf(error)}`) },
  );

  // A client may start a second gateway only to ask its version, and then kill it. That one must not begin a write.
  let isProbe = false;
  let use = (): void => {};
  const isUsed = new Promise<void>((resolve) => (use = resolve));
  const { onmessage, onclose } = transport;
  transport.onmessage = (message) => {
    greet(capabilitiesIn(message));
    const method = 'method' in message ? message.method : undefined;
    isProbe = method === 'server/discover';
    if (!isProbe) use();
    if (method === 'subscriptions/listen')
      started.then(
        (gateway) => gateway.overhear(message),
        () => {},
      );
    onmessage?.(message);
  };
  const left = new Promise<void>((resolve) => (transport.onclose = () => resolve(onclose?.())));

  try {
    const gateway = await Promise.race([started, stopped]);
    if (!gateway) return;
    if (!isProbe) use();
    void isUsed.then(() => recover(gateway.callerFor(key, address), options.log));
    await Promise.race([left, stopped]);
  } finally {
    await (await created).close();
    await served.close();
  }
}
