// A worker in a process of its own, for tests to kill. Its argument is Parley's configuration as JSON.
const { DefaultLogger, NativeConnection, Runtime, Worker } = require('@temporalio/worker');
const { ParleyPlugin } = require('../../dist/plugin');

async function main(config) {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address: process.env.PARLEY_TEST_TEMPORAL }),
    taskQueue: config.taskQueue,
    workflowBundle: { codePath: process.env.PARLEY_TEST_BUNDLE },
    isolateExecutionTimeout: '60s',
    stickyQueueScheduleToStartTimeout: '1s',
    plugins: [new ParleyPlugin(config)],
  });
  // It must not outlive the test that holds its stdin.
  process.stdin.on('end', () => process.exit(1)).resume();
  await worker.run();
}

void main(JSON.parse(process.argv[2]));
