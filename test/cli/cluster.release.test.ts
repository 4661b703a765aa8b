import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { steadyPort } from '../../chaos/topology/ports';
import { folderWith, parley, startApi, startWorker } from '../support/processes';
import { ANSWER, deskConfig, effectsIn, PAYMENT, QUESTION, refusal, restClient, until, withBusyPort } from './support';

const connection = Connection.lazy({ address: process.env.PARLEY_TEST_TEMPORAL });
afterAll(() => connection.close());

const ownQueue = () => ['--task-queue', randomUUID()];
const startBoth = (options, queue = ownQueue()) => Promise.all([startWorker(queue, options), startApi(queue, options)]);

/** Lends the address of a gRPC server that refuses every call with `status`, and the headers that it was sent. */
async function withRefusingServer(status, use) {
  const calls = [];
  const server = createServer().listen(0, '127.0.0.1');
  server.on('stream', (stream, headers) => {
    calls.push(headers);
    stream.on('error', () => {}).resume();
    stream.respond({ ':status': 200, 'content-type': 'application/grpc', 'grpc-status': status }, { endStream: true });
  });
  await once(server, 'listening');
  await use(`127.0.0.1:${server.address().port}`, calls).finally(() => server.close());
}

test.concurrent('a new namespace is refused until setup has run, which may be repeated', async () => {
  const namespace = `fresh-${randomUUID()}`;
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  await until(() => connection.operatorService.listSearchAttributes({ namespace }).catch(() => false));
  const options = { cwd: folderWith(), env: { TEMPORAL_NAMESPACE: namespace, PARLEY_DATABASE_URL: 'file:rooms.db' } };
  for (const line of await Promise.all([refusal(['worker'], options), refusal(['api', '--port', '0'], options)])) {
    expect(line).toMatch(/ParleyStatus and ParleySession.*parley setup/);
  }
  expect((await parley(['setup'], options).exited).stdout).toMatch(/are now registered[^]*database is up to date/);
  expect((await parley(['setup'], options).exited).stdout).toMatch(/already registered[^]*database is up to date/);
  const worker = await startWorker([], options);
  await worker.printed(/"level":"warn".*(retention|closed workflows)/i);
  expect(await worker.stop()).toMatchObject({ code: 0 });
});

test.concurrent(
  'SIGTERM lets an execution finish while the probes say alive but not ready, and both processes log JSON and exit 0',
  async () => {
    const options = { cwd: folderWith({ 'parley.config.ts': deskConfig() }) };
    const queue = ownQueue();
    const [worker, server] = await Promise.all([
      startWorker([...queue, '--health-port', '0'], options),
      startApi(queue, options),
    ]);
    const [, health] = await worker.printed(/"health":"([^"]+)"/);
    const statusOf = async (path) => (await fetch(health + path)).status;
    await until(async () => (await statusOf('/readyz')) === 200);
    expect(await Promise.all(['/healthz', '/other'].map(statusOf))).toEqual([200, 404]);
    const api = restClient(server.url);
    const { id } = await api.propose({ ...PAYMENT, arguments: { once: randomUUID() } });
    await api.post(`/actions/${id}/confirm`, { by: 'c' });
    await until(() => effectsIn(options.cwd).includes('paying'));

    expect(await (await fetch(`${health}/metrics`)).text()).toMatch(
      /^temporal_worker_task_slots_used\{.*ActivityWorker.*\} 1$/m,
    );

    void worker.stop();
    await worker.printed(/Draining/);
    await until(async () => (await statusOf('/readyz')) === 503);
    expect(await statusOf('/healthz')).toBe(200);
    writeFileSync(join(options.cwd, 'go'), '');
    await worker.exited;
    await startWorker(queue, options);
    expect(await api.get(`/actions/${id}?wait=50`)).toMatchObject({ status: 'succeeded' });
    expect(effectsIn(options.cwd)).toEqual(['paying', 'paid']);

    for (const { code, stdout, stderr } of [await worker.exited, await server.stop()]) {
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      for (const line of stdout.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
    }
  },
);

test.concurrent(
  'the worker and the API both use the codecs and the payload converter of the configuration',
  async () => {
    const dataConverter = `dataConverter: {
    payloadConverterPath: './converter.js',
    payloadCodecs: [{
      encode: async (all) => all.map((one) => ({ ...one, data: one.data?.map((byte) => byte ^ 255) })),
      decode: async (all) => all.map((one) => ({ ...one, data: one.data?.map((byte) => byte ^ 255) })),
    }],
  }`;
    const converter = `
    const { defaultPayloadConverter: plain } = require(${JSON.stringify(require.resolve('@temporalio/common'))});
    exports.payloadConverter = {
      toPayload: (value) => plain.toPayload({ boxed: value }),
      fromPayload: (payload) => plain.fromPayload(payload).boxed,
    };`;
    const folder = folderWith({ 'parley.config.ts': deskConfig(dataConverter), 'converter.js': converter });
    const [, server] = await startBoth({ cwd: folderWith() }, [...ownQueue(), '--config', folder]);
    const api = restClient(server.url);
    const { id, workflow_id } = await api.post('/clarifications', { ...QUESTION, session_id: randomUUID() });
    await api.post(`/clarifications/${id}/answer`, ANSWER);
    expect(await api.get(`/clarifications/${id}?wait=50`)).toMatchObject({ status: 'answered' });

    const { events } = await new Client({ connection }).workflow.getHandle(workflow_id).fetchHistory();
    const [{ data }] = events[0].workflowExecutionStartedEventAttributes.input.payloads;
    expect(JSON.parse(Buffer.from(data.map((byte) => byte ^ 255)).toString()).boxed.questions).toHaveLength(1);
  },
);

test.concurrent(
  'with Temporal away, worker and setup fail in one line, and the API starts but is not ready',
  async () => {
    const options = { cwd: folderWith(), env: { TEMPORAL_ADDRESS: `127.0.0.1:${await steadyPort()}` } };
    for (const line of await Promise.all([refusal(['worker'], options), refusal(['setup'], options)])) {
      expect(line).toContain(`Cannot reach Temporal at ${options.env.TEMPORAL_ADDRESS}`);
    }
    const { url } = await startApi([], options);
    expect([(await fetch(`${url}/healthz`)).status, (await fetch(`${url}/readyz`)).status]).toEqual([200, 503]);
  },
);

test.concurrent("a worker's metrics say whether it can reach each connector's platform", async () => {
  const config = `export default { channels: { pager: { connector: {
    platform: 'pager', cards: { maxLength: 500, buttons: 0 }, load: async () => ({ show: async () => undefined }),
  } } } };`;
  const worker = await startWorker([...ownQueue(), '--health-port', '0'], {
    cwd: folderWith({ 'parley.config.mjs': config }),
  });
  const [, health] = await worker.printed(/"health":"([^"]+)"/);
  const metrics = async () => (await fetch(`${health}/metrics`)).text();
  await until(async () => /^parley_channel_connected\{channel="pager"\} 1$/m.test(await metrics()));
  await worker.kill();
});

test.concurrent('a profile names the cluster, and where setup may not register it prints what to run', () =>
  withRefusingServer(7, async (address, calls) => {
    const profile = `[profile.cloud]\naddress = "${address}"\nnamespace = "shop.a1b2"\napi_key = "k3y"\ntls.disabled = true`;
    const cwd = folderWith({ 'temporal.toml': profile });
    const env = { TEMPORAL_ADDRESS: undefined, TEMPORAL_CONFIG_FILE: 'temporal.toml', TEMPORAL_PROFILE: 'cloud' };
    const { code, stdout } = await parley(['setup'], { cwd, env }).exited;
    expect(code).toBe(0);
    expect(stdout).toContain('add --namespace shop.a1b2 --search-attribute ParleyStatus=Keyword');
    expect(stdout).not.toContain('k3y');
    expect(calls[0].authorization).toBe('Bearer k3y');
  }),
);

test.concurrent('refused credentials are one line', () =>
  withRefusingServer(16, async (TEMPORAL_ADDRESS) => {
    expect(await refusal(['worker'], { cwd: folderWith(), env: { TEMPORAL_ADDRESS } })).toMatch(/TEMPORAL_API_KEY/);
  }),
);

test.concurrent.each([
  [['setup'], { TEMPORAL_NAMESPACE: 'nowhere' }, /no namespace nowhere/],
  [['setup'], { TEMPORAL_PROFILE: 'nowhere' }, /Cannot read Temporal's settings.*nowhere/],
  [['worker', '--channel', 'nowhere'], {}, /nowhere/],
])('parley %j with %j is refused in one line', async (args, env, reason) => {
  expect(await refusal(args, { cwd: folderWith(), env })).toMatch(reason);
});

test.concurrent('a busy --health-port is one line that names it', () =>
  withBusyPort(async (port) => {
    expect(await refusal(['worker', '--health-port', port], { cwd: folderWith() })).toMatch(/in use.* --health-port\./);
  }),
);

test.concurrent('the last --env-file wins, and only `parley dev` reads .env by itself', async () => {
  const cwd = folderWith({
    '.env': 'LOG_LEVEL=loud',
    'first.env': 'TEMPORAL_NAMESPACE=first',
    'second.env': '\ufeffA=1\r\n  \n  # Indented\n\texport TEMPORAL_NAMESPACE="second" # A comment',
  });
  const line = await refusal(['setup', '--env-file', 'first.env', '--env-file=second.env'], { cwd });
  expect(line).toMatch(/no namespace second\./);
});

test.concurrent('errors that hooks leave behind are logged, and the worker and the API carry on', async () => {
  const careless = `
    import { EventEmitter } from 'node:events';
    void Promise.reject(new Error('At load'));
    process.on('SIGUSR2', () => { throw new Error('In no hook'); });
    export default {
      onEvent() { void Promise.reject(new Error('In onEvent')); },
      auth: { authenticate() { void Promise.reject('In authenticate'); return { role: 'service' }; } },
      actions: [{
        code: 'pay', description: 'Pay', input: { type: 'object' },
        preview() { void Promise.reject(); return 'Pay?'; },
        async execute() {
          setImmediate(() => new EventEmitter().emit('error', new Error('In a listener')));
          await new Promise((resolve) => setImmediate(resolve));
          return { message: 'Paid.' };
        },
      }],
    };`;
  const [worker, server] = await startBoth({ cwd: folderWith({ 'parley.config.mjs': careless }) });
  const api = restClient(server.url);
  const { id, workflow_id } = await api.propose({ ...PAYMENT, session_id: randomUUID() });
  await api.post(`/actions/${id}/confirm`, { by: 'c' });
  expect(await api.get(`/actions/${id}?wait=50`)).toMatchObject({ status: 'succeeded', attempts: 1 });
  await worker.printed(/"level":"error".*At load.*nothing awaited it/);
  await worker.printed(/"level":"error".*In onEvent.*"workflowId".*nothing awaited it/);
  await worker.printed(new RegExp(`"level":"error".*In a listener.*${workflow_id}.*left behind`));
  await server.printed(/"level":"error".*In authenticate/);

  expect(await server.stop()).toMatchObject({ code: 0 });
  expect(await worker.signal('SIGUSR2')).toMatchObject({ code: 1, stderr: expect.stringContaining('In no hook') });
});

test.concurrent('a database that is away fails setup without showing its password', async () => {
  const env = { PARLEY_DATABASE_URL: `postgres://parley:hunter2@127.0.0.1:${await steadyPort()}/rooms` };
  const { code, stdout, stderr } = await parley(['setup'], { cwd: folderWith(), env }).exited;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^parley: Cannot migrate the database.*ECONNREFUSED.*\n$/)]);
  expect(stdout + stderr).not.toContain('hunter2');
});
