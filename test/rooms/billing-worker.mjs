// A worker for tests to kill, whose billing agent asks and proposes. It notes each call and each refund in a file.
import { appendFileSync } from 'node:fs';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { ParleyPlugin } from '../../dist/plugin.js';

const [taskQueue, database, notes] = process.argv.slice(2);
const note = (line) => appendFileSync(notes, `${line}\n`);

const refund = {
  code: 'orders.refund',
  description: 'Refund an order',
  input: { type: 'object' },
  approval: [{ by: 'customer' }, { by: 'group:managers' }],
  preview: (_ctx, { order }) => `Refund ${order}?`,
  execute(_ctx, { order }) {
    note(`paid ${order}`);
    return { message: `Refunded ${order}.` };
  },
};

function run({ resumed }) {
  note(`called ${resumed?.state ?? 'first'}`);
  if (!resumed) return { ask: { questions: [{ prompt: 'Which order?' }] }, state: 'asked' };
  if (resumed.state === 'proposed') return resumed.outcome.message;
  return {
    propose: { code: refund.code, arguments: { order: resumed.outcome.answers[0].custom_text } },
    state: 'proposed',
  };
}

process.on('disconnect', () => process.exit(1));
Runtime.install({ logger: new DefaultLogger('ERROR') });
const config = {
  taskQueue,
  database,
  groups: { managers: ['mia'] },
  actions: [refund],
  agents: { billing: { run, actions: [refund.code] } },
};
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.env.PARLEY_TEST_TEMPORAL }),
  taskQueue,
  workflowBundle: { codePath: process.env.PARLEY_TEST_BUNDLE },
  isolateExecutionTimeout: '60s',
  plugins: [new ParleyPlugin(config)],
  stickyQueueScheduleToStartTimeout: '1s',
});
await worker.run();
