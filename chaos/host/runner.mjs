// An agent that makes one call of a guarded tool, and prints each step, so that it can be harmed there.
import { setTimeout as pause } from 'node:timers/promises';
import { guard, Parley } from 'temporal-parley/http';

const { url, host, order, asks, leaseS } = JSON.parse(process.argv[2] ?? '');
/** Long enough for a signal to land within the step. */
const STEP_MS = 100;

// Its input closes when the chaos run ends, however that ends.
process.stdin.on('end', () => process.exit(1)).resume();

async function reach(step, details) {
  console.log(JSON.stringify({ step, ...details }));
  await pause(STEP_MS);
}

async function write(args) {
  await reach('running');
  const response = await fetch(host, { method: 'POST', body: JSON.stringify(args) });
  await reach('wrote');
  if (!response.ok) throw new Error(`The host answered ${response.status}`);
  return response.json();
}

/** Shows the moment between Parley's permission and the start of the tool. */
async function watchedFetch(address, init) {
  const response = await fetch(address, init);
  if (init.method === 'POST' && (await response.clone().json()).status === 'executing') await reach('granted');
  return response;
}

const tools = await guard(
  new Parley({ url, fetch: watchedFetch }),
  { write },
  {
    sessionId: order,
    turnId: 'turn',
    customer: { id: order },
    leaseS,
    rules: { write: { keyArgument: 'key', ...(!asks && { approval: [] }) } },
    onPending: ({ id }) => reach('shown', { id }),
  },
);
const status = await tools.write({ order_id: order }).then(
  (result) => (result.receipt === order ? 'succeeded' : (result.code ?? result.status)),
  (error) => (error.message.startsWith('The host answered') ? 'errored' : String(error)),
);
await reach('told', { status });
// It ends once its report has been delivered.
process.stdin.unref();
