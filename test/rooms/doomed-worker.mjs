// A worker whose agent says that its turn has begun, and never answers.
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { ParleyPlugin } from '../../dist/plugin.js';

const [taskQueue, database] = process.argv.slice(2);
const run = () => new Promise(() => process.send('in a turn'));

process.on('disconnect', () => process.exit(1));
Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.env.PARLEY_TEST_TEMPORAL }),
  taskQueue,
  workflowBundle: { codePath: process.env.PARLEY_TEST_BUNDLE },
  isolateExecutionTimeout: '60s',
  plugins: [new ParleyPlugin({ taskQueue, database, agents: { scripted: { run } } })],
  stickyQueueScheduleToStartTimeout: '1s',
});
await worker.run();
