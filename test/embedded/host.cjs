// Sets a worker up in the way that its argument names, and prints what came of it. Temporal's bundler does not load under Jest.
const { randomUUID } = require('node:crypto');
const { join } = require('node:path');
const { Client } = require('@temporalio/client');
const { SimplePlugin } = require('@temporalio/plugin');
const { bundleWorkflowCode, NativeConnection, Worker } = require('@temporalio/worker');
const { ParleyPlugin } = require('temporal-parley');

const taskQueue = randomUUID();
const config = { taskQueue, agents: { echo: { run: async ({ prompt }) => prompt } } };
const body = { session_id: 's', agent: 'echo', prompt: 'Hello' };

/** Wraps each payload, and refuses one that it did not wrap. */
const codec = (name) => ({
  encode: async (payloads) =>
    payloads.map((payload) => ({ ...payload, metadata: { ...payload.metadata, [name]: Buffer.from('1') } })),
  decode: async (payloads) =>
    payloads.map(({ metadata: { [name]: mark, ...metadata }, data }) => {
      if (!mark) throw new Error(`A payload went past the codec ${name}`);
      return { metadata, data };
    }),
});

async function run(type, options, plugins = [new ParleyPlugin(config)]) {
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  const worker = await Worker.create({ connection, taskQueue, plugins, isolateExecutionTimeout: '60s', ...options });
  const client = new Client({ connection, plugins });
  const handle = await client.workflow.start(type, { workflowId: randomUUID(), taskQueue, args: [body] });
  const { text } = await worker.runUntil(handle.result());
  return { text, history: await handle.fetchHistory() };
}

const SETUPS = {
  forgetful: () => run('errand', { workflowsPath: join(__dirname, 'forgetful.ts') }),

  async bare() {
    const { text, history } = await run('parleySubagent', {});
    await Worker.runReplayHistory({ plugins: [new ParleyPlugin(config)] }, history);
    return { text };
  },

  async prebuilt() {
    const append = (converter) => ({ payloadCodecs: [...converter.payloadCodecs, codec('theirs')] });
    const runs = [];
    const plugins = [
      new ParleyPlugin({ ...config, dataConverter: { payloadCodecs: [codec('ours')] } }),
      new SimplePlugin({ name: 'other', dataConverter: append, runContext: (next) => (runs.push('other'), next()) }),
    ];
    const workflowBundle = await bundleWorkflowCode({ workflowsPath: join(__dirname, 'complete.ts'), plugins });
    const { text, history } = await run('errand', { workflowBundle }, plugins);
    const { workflowId } = history.events[0].workflowExecutionStartedEventAttributes;
    await Worker.runReplayHistory({ workflowBundle, plugins }, history, workflowId);
    return { text, runs };
  },
};

SETUPS[process.argv[2]]()
  .catch((error) => ({ error: (error.cause?.workerError ?? error).message }))
  .then((result) => process.stdout.write(JSON.stringify(result), () => process.exit()));
