import { once, setMaxListeners } from 'node:events';
import type { FastifyReply, FastifyRequest } from 'fastify';

/** How often a comment is sent to keep the connection open. It is shorter than the idle timeout of any common proxy. */
const KEEP_ALIVE_MS = 15_000;

export interface ServerSentEvent {
  /** Where a reader that reconnects resumes. Leave it out of an event that is not kept. */
  id?: number | string;
  /** Default `message`. */
  event?: string;
  /** With none, the event only sets where a reader resumes. */
  data?: unknown;
}

export interface StreamLimits {
  /** Aborts when the server starts to close. */
  closing: AbortSignal;
  /** When the caller's token expires, in milliseconds since the epoch. */
  expiresAt?: number;
}

function format({ id, event, data }: ServerSentEvent): string {
  const fields = Object.entries({ event, id, data: JSON.stringify(data) }).filter(([, value]) => value !== undefined);
  return `${fields.map(([name, value]) => `${name}: ${value}\n`).join('')}\n`;
}

export function wantsEventStream({ headers }: FastifyRequest): boolean {
  return /\btext\/event-stream\b/i.test(headers.accept ?? '');
}

/** Sends what `source` yields, no faster than the reader takes it, until either side is done or the stream must end. */
export async function sendEventStream(
  reply: FastifyReply,
  { closing, expiresAt = Infinity }: StreamLimits,
  source: (signal: AbortSignal) => AsyncIterable<ServerSentEvent>,
): Promise<void> {
  const { raw } = reply;
  const over = new AbortController();
  const end = (): void => over.abort();
  setMaxListeners(0, closing);
  closing.addEventListener('abort', end);
  raw.once('close', end);
  if (closing.aborted || raw.destroyed) end();

  // A token can outlast the longest timer that Node allows, so the timer is set only once its expiry is near.
  let expiry: NodeJS.Timeout | undefined;
  const watchExpiry = (): void => {
    if (expiresAt - Date.now() < 2 * KEEP_ALIVE_MS) expiry ??= setTimeout(end, expiresAt - Date.now());
  };
  const keepAlive = setInterval(() => {
    if (!raw.writableNeedDrain) raw.write(':\n\n');
    watchExpiry();
  }, KEEP_ALIVE_MS);
  watchExpiry();

  void reply.hijack().headers({
    'content-type': 'text/event-stream; charset=utf-8',
    'cache-control': 'no-store, no-transform',
    'x-accel-buffering': 'no',
    connection: 'close',
  });
  for (const [name, value] of Object.entries(reply.getHeaders())) if (value !== undefined) raw.setHeader(name, value);
  raw.writeHead(200).write(':\n\n');
  try {
    for await (const event of source(over.signal)) {
      over.signal.throwIfAborted();
      if (!raw.write(format(event))) await once(raw, 'drain', { signal: over.signal });
    }
  } catch (error) {
    if (!over.signal.aborted) reply.log.error({ err: error }, 'An event stream failed');
  } finally {
    clearInterval(keepAlive);
    clearTimeout(expiry);
    closing.removeEventListener('abort', end);
    // A reader that has stalled would never take the last bytes, and would hold up a server that is closing.
    if (raw.writableNeedDrain) raw.destroy();
    else raw.end();
  }
}
