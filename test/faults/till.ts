import { join } from 'node:path';
import { gate, propose } from '../actions/support';
import { withHost } from '../support/host';
import { unique, withParley } from '../support/parley';
import { startApi, startWorker } from '../support/processes';
import { tillConfig } from './till.config.mjs';

const CONFIG = ['--config', join(__dirname, 'till.config.mjs')];

/** A business system that pays whenever it is asked, unless it has fenced that attempt. */
function createTill() {
  const ledger = [];
  const steps = [];
  const traps = new Map();
  let fenced = 0;

  function act({ step, attempt }) {
    if (step === 'commit') return { paid: attempt > fenced && ledger.push(attempt) > 0 };
    if (step !== 'reconcile') return {};
    if (ledger.length > 0) return { outcome: 'applied', message: 'Found it' };
    fenced = Math.max(fenced, attempt);
    return { outcome: 'not_applied', safeToRetry: true };
  }

  return {
    ledger,
    count: (step) => steps.filter((each) => each === step).length,
    async handle({ body }, response) {
      steps.push(body.step);
      const reply = act(body);
      const trap = traps.get(body.step);
      traps.delete(body.step);
      await trap?.(response);
      return reply;
    },
    /** The next such step has its effect, and its reply is held until `release`. */
    hold(step) {
      const [reached, released] = [gate(), gate()];
      traps.set(step, () => (reached.open(), released.opened));
      return { reached: reached.opened, release: released.open };
    },
    /** The next such step has its effect, and its connection is cut. */
    cut: (step) => traps.set(step, (response) => response.destroy()),
  };
}

/** Lends a till, an API in this process, and ways to start real processes that serve the same task queue. */
export function withTill(use, address = process.env.PARLEY_TEST_TEMPORAL) {
  const till = createTill();
  return withHost(till.handle, ({ url, secret }) => {
    const settings = { url, secret, taskQueue: unique('queue') };
    const options = { env: { TILL: JSON.stringify(settings), TEMPORAL_ADDRESS: address } };
    const started = [];
    const own = async (starting) => started[started.push(await starting) - 1];
    return withParley(tillConfig(settings), { worker: false, address }, async (desk) => {
      try {
        await use({
          till,
          desk,
          propose: (code) => propose(desk, code, { id: 'order' }),
          startWorker: () => own(startWorker(CONFIG, options)),
          startApi: () => own(startApi(CONFIG, options)),
        });
      } finally {
        await Promise.all(started.map((child) => child.kill()));
      }
    });
  });
}
