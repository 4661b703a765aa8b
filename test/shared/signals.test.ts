import { ParleyClient } from '../../src/client';
import { ask, pick } from '../clarifications/support';
import { eventually, loggedWith, operator, sharedParley, withParley } from '../support/parley';

const desk = sharedParley();

async function signalRaw({ workflow_id }, signalName, payload) {
  await desk.temporal.workflowService.signalWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: workflow_id },
    signalName,
    input: { payloads: [payload] },
  });
}

const payloadOf = (encoding, text) => ({ metadata: { encoding: Buffer.from(encoding) }, data: Buffer.from(text) });

test('a signal that the temporal command sends as plain text is ignored, and the answer after it counts', async () => {
  const { path, workflow_id } = await ask(desk);
  await operator(workflow_id).run(
    'signal',
    '--name',
    'answer',
    '--input',
    'yes',
    '--input-meta',
    'encoding=text/plain',
  );
  expect(await loggedWith({ workflowId: workflow_id, signal: 'answer' })).toMatchObject({
    cause: expect.stringContaining('text/plain'),
  });
  expect(await desk.api.command(`${path}/answer`, pick('Large'))).toMatchObject({ status: 200 });
  expect((await desk.temporal.workflow.getHandle(workflow_id).result()).status).toBe('answered');
});

test('unreadable signals that come before the first workflow task keep no answer from counting', async () => {
  await desk.stopWorker();
  const question = await ask(desk);
  await signalRaw(question, 'answer', payloadOf('json/plain', '{"a'));
  await signalRaw(question, '__temporal_stop', payloadOf('json/plain', '{}'));
  await signalRaw(question, 'parleyWatch', payloadOf('binary/encrypted', 'x'));
  await signalRaw(question, 'cancel', { data: Buffer.from('{}') });
  const handle = desk.temporal.workflow.getHandle(question.workflow_id);
  await handle.signal('answer', pick('Small'));
  await desk.startWorker();
  expect((await handle.result()).response.answers[0].selected_labels).toEqual(['Small']);
});

test('with no worker, a stored answer wakes its waiter, and outlasts a Terminate', () =>
  withParley({}, { worker: false }, async (idle) => {
    const { path, workflow_id } = await ask(idle);
    const waiter = idle.api.get(`${path}?wait=60`);
    const answering = idle.api.post(`${path}/answer`, pick('Large'));
    const { body: heard } = await waiter;
    expect(heard).toMatchObject({ status: 'answered', response: { answers: [{ selected_labels: ['Large'] }] } });
    expect(await answering).toMatchObject({ status: 202, body: heard });
    await idle.temporal.workflow.getHandle(workflow_id).terminate();
    expect((await idle.api.get(path)).body).toEqual(heard);
  }));

test('a watch that keeps failing says so in the log, with the cause', async () => {
  let retired = false;
  const codec = {
    encode: async (payloads) => payloads,
    decode: async (payloads) => (retired ? Promise.reject(new Error('The key was retired')) : payloads),
  };
  const warn = jest.fn();
  const dataConverter = { payloadCodecs: [codec] };
  const reader = new ParleyClient({ ...desk.config, client: desk.temporal, dataConverter, log: { warn } });
  const { id, path } = await ask(desk);
  const waiting = reader.clarifications.get(id, { waitS: 60 });
  // This shares the first call's watch, so that watch is open once this returns.
  await reader.clarifications.get(id, { waitS: 0.1 });
  retired = true;
  await desk.api.command(`${path}/answer`, pick('Large'));

  const cause = expect.stringMatching(/same payload codec.*The key was retired/);
  await eventually(() => expect(warn).toHaveBeenCalledWith(expect.any(String), { resource: id, failures: 3, cause }));
  retired = false;
  expect((await waiting).status).toBe('answered');
  await reader.close();
});
