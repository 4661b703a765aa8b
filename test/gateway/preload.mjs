// Fits two official programs to these tests: the everything server, which would listen on every interface, and the
// conformance suite, which imports a function of Node 22 that its server scenarios never call.
import { register } from 'node:module';
import { Server } from 'node:net';
import { isMainThread } from 'node:worker_threads';

export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!url.endsWith('/conformance/dist/index.js')) return loaded;
  return { ...loaded, source: String(loaded.source).replace('globSync as', 'readdirSync as') };
}

if (isMainThread) {
  register(import.meta.url);
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port) {
    return listen.call(this, Number(port), '127.0.0.1', () =>
      console.log(`at http://127.0.0.1:${this.address().port}/mcp`),
    );
  };
}
