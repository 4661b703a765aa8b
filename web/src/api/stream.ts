import { watchdog } from '../shared/tasks';
import { call, reachable } from './http';
import { eventReader } from './sse';

/** The API sends a comment every 15 s. */
const SILENCE_MS = 40_000;

/**
 * Reads one connection's server-sent events until it ends, for whatever reason. `EventSource` would do, but it cannot
 * send a key. A tab that is hidden hangs up, since all tabs share six connections to a host.
 */
export async function readStream<T>(path: string, signal: AbortSignal, take: (events: T[]) => void): Promise<void> {
  const line = watchdog(SILENCE_MS, signal);
  document.addEventListener('visibilitychange', () => document.hidden && line.end(), { signal: line.signal });
  try {
    const { ok, body } = await call(path, { headers: { accept: 'text/event-stream' }, signal: line.signal });
    if (!ok || !body) return;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    const read = eventReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      line.renew();
      const events = read(chunk.value).map((data) => JSON.parse(data) as T);
      if (events.length > 0) take(events);
    }
  } catch {
    if (!signal.aborted && !document.hidden) reachable.set(false);
  } finally {
    line.end();
  }
}
