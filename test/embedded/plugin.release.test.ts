import { readFileSync } from 'node:fs';
import { NativeConnection, Worker } from '@temporalio/worker';
import { missingFrom } from '../../src/activities/worker/bundle';
import { warnOfLimits } from '../../src/activities/worker/readiness';
import { ParleyClient } from '../../src/client';
import { ParleyPlugin } from '../../src/plugin';
import { ask, pick } from '../clarifications/support';
import { eventsOf } from '../support/history';
import { eventually, temporalCli, unique, withParley } from '../support/parley';
import { node } from './support';

jest.setTimeout(180_000);

/** In Temporal's `VersioningBehavior`. */
const AUTO_UPGRADE = 2;

const host = async (setup) => JSON.parse((await (await node(['test/embedded/host.cjs', setup])).exited).stdout);
const bundle = () => readFileSync(process.env.PARLEY_TEST_BUNDLE, 'utf8');

async function failureOfWorker(options) {
  const connection = await NativeConnection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
  const taskQueue = unique();
  const plugins = [new ParleyPlugin({ taskQueue })];
  const worker = await Worker.create({
    connection,
    taskQueue,
    plugins,
    workflowBundle: { code: bundle() },
    ...options,
  });
  const error = await worker.run().catch((error) => error);
  await connection.close();
  return error.message;
}

test('a prebuilt bundle runs and replays beside another plugin, with the codecs of both', async () => {
  expect(await host('prebuilt')).toEqual({ text: 'Hello', runs: ['other'] });
});

test("a worker with no workflows of its own runs and replays Parley's", async () => {
  expect(await host('bare')).toEqual({ text: 'Hello' });
});

test('a forgotten re-export stops the worker, with the line to add', async () => {
  const { error } = await host('forgetful');
  expect(error).toContain("Add `export * from 'temporal-parley/workflows';`");
  expect(error).toContain('parleyClarification');
  expect(error).not.toContain('parleyAction');
});

test('so does a prebuilt bundle from before a workflow type was added', async () => {
  const code = bundle().replaceAll('parleySweep', 'parleyOther');
  expect(await failureOfWorker({ workflowBundle: { code } })).toContain('workflows lack parleySweep. Add');
});

test('a bundle that loads only inside a workflow is judged by the names in it', () => {
  const code = `${bundle()}\nthrow new Error('Not in a workflow');`;
  expect(missingFrom(code, ['parleyAction', 'parleyAbsent'])).toEqual(['parleyAbsent']);
});

test('missing search attributes stop the worker, with a command that adds them', async () => {
  const namespace = unique('bare');
  await temporalCli('operator', 'namespace', 'create', '--namespace', namespace);
  const [, command] = await eventually(async () => {
    const match = /Run `parley setup`, or `temporal (.*)`/.exec(await failureOfWorker({ namespace }));
    expect(match).not.toBeNull();
    return match;
  });
  await temporalCli(...command.split(' '));
  const listed = await temporalCli('operator', 'search-attribute', 'list', '--namespace', namespace);
  expect(listed.match(/Parley\w+ +Keyword/g)).toHaveLength(2);
});

test("a data converter in the configuration never drops the host's own", () => {
  class Codec {
    constructor(readonly key) {}
  }
  const merged = (ours, dataConverter) =>
    new ParleyPlugin({ dataConverter: ours }).configureWorker({ taskQueue: 'q', dataConverter }).dataConverter;
  const codecs = (...keys) => ({ payloadCodecs: keys.map((key) => new Codec(key)) });

  expect(merged(undefined, codecs('a'))).toEqual(codecs('a'));
  expect(merged(codecs('a'), codecs('a'))).toEqual(codecs('a'));
  expect(merged({ payloadConverterPath: '/p' }, codecs('a'))).toEqual({ payloadConverterPath: '/p', ...codecs('a') });
  for (const ours of [codecs('b'), codecs(), codecs('a', 'b')]) {
    expect(() => merged(ours, codecs('a'))).toThrow('`dataConverter.payloadCodecs`');
  }
  expect(() => merged({ payloadConverterPath: '/p' }, { payloadConverterPath: '/q' })).toThrow('give both the same');
});

test('defineAction infers args from the schema, and the example compiles', async () => {
  const { code, stdout } = await (await node(['node_modules/typescript/bin/tsc', '-p', 'test/embedded'])).exited;
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});

test('a worker with no cache takes one workflow task at a time, unless its owner says otherwise', () => {
  const slots = (options) =>
    new ParleyPlugin().configureWorker({ taskQueue: 'q', ...options }).maxConcurrentWorkflowTaskExecutions;
  const own = { maxCachedWorkflows: 0, maxConcurrentWorkflowTaskExecutions: 3 };
  expect([{}, { maxCachedWorkflows: 0 }, own].map(slots)).toEqual([undefined, 1, 3]);
});

test('a worker or a client with external storage is refused at start, with the way out', () => {
  const dataConverter = { externalStorage: {} };
  const client = { workflow: {}, options: { dataConverter } };
  expect(() => new ParleyPlugin().configureWorker({ taskQueue: 'q', dataConverter })).toThrow(
    'a task queue of its own',
  );
  expect(() => new ParleyClient({ client })).toThrow('`dataConverter.externalStorage`');
});

test.each([
  [['east'], []],
  [['east', 'west'], [[expect.stringContaining('is replicated to several clusters')]]],
])('a namespace on the clusters %p gives its warnings', (names, warnings) => {
  const warn = jest.fn();
  warnOfLimits('shop', { replicationConfig: { clusters: names.map((clusterName) => ({ clusterName })) } }, { warn });
  expect(warn.mock.calls).toEqual(warnings);
});

test.each([
  ['pins workflows by default', { useWorkerVersioning: true, defaultVersioningBehavior: 'PINNED' }, AUTO_UPGRADE],
  ['names a version but has versioning off', { useWorkerVersioning: false }, 0],
])("on a worker that %s, Parley's workflows are not pinned", async (_name, versioning, behavior) => {
  const version = { deploymentName: unique('shop'), buildId: '1' };
  await withParley({}, { worker: { workerDeploymentOptions: { ...versioning, version } } }, async (desk) => {
    const flags = ['--deployment-name', version.deploymentName, '--build-id', '1', '--yes'];
    if (behavior) await eventually(() => temporalCli('worker', 'deployment', 'set-current-version', ...flags));
    const { path, workflow_id } = await ask(desk);
    expect((await desk.api.command(`${path}/answer`, pick('Small'))).status).toBe(200);
    const tasks = (await eventsOf(desk, workflow_id)).flatMap((e) => e.workflowTaskCompletedEventAttributes ?? []);
    expect(new Set(tasks.map((task) => task.versioningBehavior))).toEqual(new Set([behavior]));
  });
});
