import { ask, pick } from '../clarifications/support';
import { loggedWith, operator, sharedParley } from '../support/parley';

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
