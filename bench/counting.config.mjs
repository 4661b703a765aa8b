import { createRequire } from 'node:module';
import config from './parley.config.mjs';

/* Counts what its process asks of SQLite and of Temporal, and prints the counts when a line arrives on stdin. */

const require = createRequire(import.meta.url);
const counts = { statements: 0, calls: 0 };

function count(name, prototype, method) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    counts[name]++;
    return original.apply(this, args);
  };
}

const Database = require('libsql');
const statement = Object.getPrototypeOf(new Database(':memory:').prepare('select 1'));
for (const method of ['run', 'all']) count('statements', statement, method);
count('calls', require('@grpc/grpc-js').Client.prototype, 'makeUnaryRequest');

/** The most heap that was in use after a full collection, since the last report. It needs `--expose-gc`. */
let heapMiB = 0;
function weigh() {
  globalThis.gc?.();
  heapMiB = Math.max(heapMiB, process.memoryUsage().heapUsed / 2 ** 20);
}
if (globalThis.gc) setInterval(weigh, 500).unref();

process.stdin.unref().on('data', () => {
  weigh();
  console.log(`counts ${JSON.stringify({ ...counts, heapMiB })}`);
  heapMiB = 0;
});

export default config;
