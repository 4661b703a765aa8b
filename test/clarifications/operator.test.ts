import { eventually, operator, sharedParley, temporalCli, unique, workerLog } from '../support/parley';
import { ask, pick, question } from './support';

const desk = sharedParley();
const listed = async (query) => (await desk.api.get(`/v1/clarifications?${new URLSearchParams(query)}`)).body.items;

test.concurrent('an operator can ask, find, read and answer with the temporal command alone', async () => {
  const workflowId = `${unique('by hand')}/问`;
  const body = question();
  const workflow = operator(workflowId);
  await workflow.start('parleyClarification', desk.taskQueue, body);
  const query = `ParleyStatus="pending" AND ParleySession="${body.session_id}"`;
  await eventually(async () => expect(await temporalCli('workflow', 'list', '-q', query)).toContain(workflowId));
  expect(await workflow.run('metadata')).toContain('signal **answer**');

  await workflow.signal('answer', pick('Large'));

  const result = await workflow.result();
  expect(result).toMatchObject({
    status: 'answered',
    workflow_id: workflowId,
    id: expect.stringMatching(/^[\w.~-]+$/),
  });
  expect(await workflow.state()).toEqual(result);
  expect((await desk.api.get(`/v1/clarifications/${result.id}`)).body.response).toEqual(result.response);
});

test.concurrent('malformed and misdirected signals are logged and harm nothing', async () => {
  const { workflow_id, path } = await ask(desk);
  const handle = desk.temporal.workflow.getHandle(workflow_id);
  const deep = JSON.parse(`${'['.repeat(500)}${']'.repeat(500)}`);
  for (const body of [undefined, null, 7, 'text', [], deep, { answers: [null] }, pick('Medium'), new Uint8Array(3)]) {
    await handle.signal('answer', body, { id: {}, at: 'soon' });
  }
  await handle.signal('confirm', { by: 'cus_1' });
  await handle.signal('constructor');
  await handle.signal('answer', pick('Small'), { at: '9999-01-01T00:00:00Z' });

  expect((await handle.query('state')).status).toBe('pending');
  expect((await desk.api.command(`${path}/answer`, pick('Small'))).status).toBe(200);
  const logged = () => workerLog.filter(({ meta }) => meta?.workflowId === workflow_id).map(({ message }) => message);
  await eventually(() =>
    expect(logged()).toEqual(expect.arrayContaining(['Ignored a malformed signal', 'Ignored an unknown signal'])),
  );
});

test.concurrent('a workflow started with a bad body fails with the reason', async () => {
  const handle = await desk.temporal.workflow.start('parleyClarification', {
    workflowId: unique(),
    taskQueue: desk.taskQueue,
    args: [{}],
  });
  await expect(handle.result()).rejects.toMatchObject({
    cause: { type: 'invalid_request', message: expect.stringContaining('session_id') },
  });
});

test.concurrent.each(['cancel', 'terminate'])(
  'after %s, a pending question reads as cancelled, in lists too',
  async (verb) => {
    const { workflow_id, path, session_id, id } = await ask(desk);
    const waiting = desk.api.get(`${path}?wait=30`);
    await operator(workflow_id)[verb]();

    expect((await waiting).body.status).toBe('cancelled');
    expect((await desk.api.post(`${path}/answer`, pick('Small'))).body.code).toBe('not_active');
    await eventually(async () => expect(await listed({ session_id, status: 'cancelled' })).toMatchObject([{ id }]));
    expect(await listed({ session_id, status: 'pending' })).toEqual([]);
  },
);

test.concurrent.each(['cancel', 'terminate'])('after %s, an answer that awaited delivery is kept', async (verb) => {
  const { workflow_id, path } = await ask(desk, { require_ack: true });
  const { body } = await desk.api.command(`${path}/answer`, pick('Small'));
  await operator(workflow_id)[verb]();
  await eventually(async () => expect((await desk.api.get(path)).body).toEqual({ ...body, delivery: 'abandoned' }));
});

test.concurrent('a question that is reset keeps its id, its deadline and its waiters, and is listed once', async () => {
  const { workflow_id, path, session_id, id, expires_at } = await ask(desk);
  await desk.api.get(`${path}?wait=1.1`);
  const waiting = desk.api.get(`${path}?wait=30`);
  await operator(workflow_id).reset();

  expect((await desk.api.get(path)).body).toMatchObject({ id, status: 'pending', expires_at });
  await eventually(async () => expect(await listed({ session_id })).toMatchObject([{ id, status: 'pending' }]));
  expect((await desk.api.command(`${path}/answer`, pick('Small'))).status).toBe(200);
  expect((await waiting).body).toMatchObject({ id, status: 'answered' });
  await eventually(async () => expect(await listed({ session_id })).toMatchObject([{ id, status: 'answered' }]));
});

test.concurrent('a question that was cancelled by an operator and then reset can be answered', async () => {
  const { workflow_id, path } = await ask(desk);
  await operator(workflow_id).state();
  await operator(workflow_id).cancel();
  expect((await desk.api.get(`${path}?wait=30`)).body.status).toBe('cancelled');
  await operator(workflow_id).reset();
  expect((await desk.api.command(`${path}/answer`, pick('Small'))).body.status).toBe('answered');
});
