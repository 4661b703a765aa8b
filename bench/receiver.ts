import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface Receiver {
  /** Makes the benchmark's configuration send every event here. */
  env: Record<string, string>;
  /** Resolves once this many different actions have been heard to succeed. */
  heardSuccesses(count: number): Promise<void>;
}

/** A webhook on loopback that takes each event at once. It does not keep the process alive. */
export async function startReceiver(): Promise<Receiver> {
  const successes = new Set<string>();
  const arrivals = new EventEmitter();
  const server = createServer(async (request, response) => {
    const { id, type } = (await json(request)) as { id: string; type: string };
    response.end();
    if (type === 'action.succeeded') arrivals.emit('success', successes.add(id));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    env: { BENCH_WEBHOOK: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
    async heardSuccesses(count) {
      while (successes.size < count) await once(arrivals, 'success');
    },
  };
}
