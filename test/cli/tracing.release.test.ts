import { randomBytes, randomUUID } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { sample } from '../manual/pages';
import { folderWith, ROOT, startApi, startWorker } from '../support/processes';
import { restClient } from '../support/rest';
import { effectsIn, PAYMENT, until } from './support';

const SHOP = `
  import { appendFileSync } from 'node:fs';
  import { trace } from '@opentelemetry/api';
  export const note = (entry) => appendFileSync('effects', JSON.stringify(entry) + '\\n');
  export const exporter = {
    export(spans, done) {
      for (const span of spans) note({ name: span.name, parent: span.parentSpanId, ...span.spanContext() });
      done({ code: 0 });
    },
    shutdown: async () => {},
  };
  export const actions = [{
    code: 'pay', description: 'Pay', input: { type: 'object' },
    preview: () => 'Pay?',
    execute() { trace.getTracer('shop').startSpan('pay').end(); return { message: 'Paid.' }; },
  }];`;

/** The manual's configuration, with an interceptor of each kind added. */
const CONFIG = `
  import traced from './traced.mjs';
  import { note } from './shop.mjs';
  const noting = (name) => (input, next) => (note({ name }), next(input));
  export default {
    ...traced,
    interceptors: {
      client: { workflow: [{ startWithDetails: noting('client interceptor') }] },
      activity: [({ info }) => ({ inbound: { execute: noting('interceptor of ' + info.activityType) } })],
      workflowModules: ['./in-workflow.js'],
    },
  };`;
const IN_WORKFLOW = `exports.interceptors = () => ({
  inbound: [{ execute: (input, next) => (console.log('The workflow interceptor ran'), next(input)) }],
});`;

test("the manual's plugin gives one trace from the REST call to execute, and interceptors run once", async () => {
  const cwd = folderWith({
    'parley.config.mjs': CONFIG,
    'traced.mjs': sample('docs/cli.md', 'js', 'OpenTelemetryPlugin'),
    'shop.mjs': SHOP,
    'in-workflow.js': IN_WORKFLOW,
  });
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  const queue = ['--task-queue', randomUUID()];
  const [worker, server] = await Promise.all([startWorker(queue, { cwd }), startApi(queue, { cwd })]);
  const api = restClient(server.url);
  const traceId = randomBytes(16).toString('hex');

  const { body } = await api.post('/v1/actions', PAYMENT, { traceparent: `00-${traceId}-00f067aa0ba902b7-01` });
  await until(async () => (await api.get(`/v1/actions/${body.id}`)).body.status === 'awaiting_confirmation');
  await api.command(`/v1/actions/${body.id}/confirm`, { by: 'c' });

  const noted = () => effectsIn(cwd).map((line) => JSON.parse(line));
  const named = (name) => noted().filter((entry) => entry.name === name);
  await until(
    () => named('RunWorkflow:parleyAction').length > 0 && named('RunActivity:parleyExecuteAction').length > 0,
  );
  const spans = noted().filter((span) => span.traceId === traceId);
  const ancestry = (span) => (span ? [...ancestry(spans.find(({ spanId }) => spanId === span.parent)), span.name] : []);
  expect(ancestry(spans.find(({ name }) => name === 'pay'))).toEqual([
    'POST',
    'StartWorkflow:parleyAction',
    'RunWorkflow:parleyAction',
    'StartActivity:parleyExecuteAction',
    'RunActivity:parleyExecuteAction',
    'pay',
  ]);
  expect(named('interceptor of parleyExecuteAction')).toHaveLength(1);
  expect(named('client interceptor')).not.toEqual([]);
  await worker.printed(/The workflow interceptor ran/);
});
