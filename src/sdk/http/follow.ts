import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { errorFor } from './errors';
import { backoffMs, pause, type Watchdog } from './timing';
import type { Transport } from './transport';
import type { FollowOptions } from '../../domain/methods/types';

/** The API sends a comment every 15 s, so a connection that is quiet for this long is dead. */
const SILENCE_MS = 40_000;

/** One connection's events, until it ends for whatever reason. An event that was cut short is dropped. */
export async function* eventsOf(
  body: ReadableStream<Uint8Array>,
  watchdog: Watchdog,
): AsyncGenerator<EventSourceMessage> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  for (;;) {
    watchdog.expireIn(SILENCE_MS);
    const chunk = await reader.read().catch(() => undefined);
    if (!chunk || chunk.done) return;
    // The time that the caller spends on an event must not count as a silent connection.
    watchdog.expireIn(Infinity);
    parser.feed(decoder.decode(chunk.value, { stream: true }));
    yield* events.splice(0);
  }
}

/**
 * The server-sent events at `path`. After a lost connection it carries on from the last event's id, for as long as it
 * takes. It ends when the API answers 204, and throws if the API refuses.
 */
export async function* follow(
  transport: Transport,
  path: string,
  query: { after?: string | number },
  options: FollowOptions = {},
): AsyncGenerator<EventSourceMessage> {
  const { signal } = options;
  let { after } = query;
  for (let quietConnections = 0; ; quietConnections++) {
    const { response, watchdog } = await transport.send(
      { method: 'GET', path, query: { ...query, after }, accept: 'text/event-stream' },
      { signal, retryForS: Infinity },
      (response, watchdog) => ({ response, watchdog }),
    );
    try {
      if (response.status === 204) return;
      if (!response.body || !response.headers.get('content-type')?.includes('event-stream'))
        throw errorFor(response, '');
      options.onOpen?.();
      for await (const event of eventsOf(response.body, watchdog)) {
        signal?.throwIfAborted();
        after = event.id ?? after;
        quietConnections = 0;
        yield event;
      }
    } finally {
      watchdog.end();
    }
    await pause(backoffMs(quietConnections), signal);
  }
}
