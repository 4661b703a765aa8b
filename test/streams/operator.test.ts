import { signalled } from '../support/history';
import { eventually, operator, sharedParley, unique } from '../support/parley';
import { bodyFor, gate, platform } from './support';

const { channel, open, watch } = platform();
const desk = sharedParley({ channels: { calm: channel(), brief: channel({ ceilingS: 0.3 }) } });

const listedAs = ({ id, session_id }, status) =>
  eventually(async () => {
    const { body } = await desk.api.get(`/v1/streams?session_id=${session_id}&status=${status}`);
    expect(body.items).toMatchObject([{ id, status }]);
  });

test.concurrent('the temporal command alone drives a stream, and malformed signals change nothing', async () => {
  const body = bodyFor('calm');
  const [seen, cli] = [watch(body.stream_id), operator(unique('by hand'))];
  await cli.start('parleyStream', desk.taskQueue, body);
  await Promise.all([
    cli.signal('finish'),
    cli.signal('finish', { text: 7 }, 'no stamp'),
    cli.signal('stop', ['now']),
    cli.signal('constructor', {}),
  ]);
  await cli.signal('progress', { text: 'Half.' });
  await eventually(async () => expect(await cli.state()).toMatchObject({ status: 'open', refreshes: 1 }));
  await cli.signal('finish', { text: 'Here.' });
  expect(await cli.result()).toMatchObject({ status: 'delivered', via: 'stream' });
  expect(seen.log()).toEqual(['refresh Half.', 'finish Here.']);
});

test.concurrent('a stream started by hand on no such channel fails and says why', async () => {
  const cli = operator(unique());
  await cli.start('parleyStream', desk.taskQueue, bodyFor('nowhere'));
  expect(await cli.result()).toMatchObject({ status: 'failed', reason: expect.stringContaining('No such channel') });
});

test.concurrent.each(['cancel', 'terminate'])(
  'after %s an open stream reads as stopped, in lists too',
  async (verb) => {
    const stream = await open(desk, 'calm', {}, { session_id: unique() });
    await operator(stream.workflow_id)[verb]();
    expect((await stream.ended()).status).toBe('stopped');
    await listedAs(stream, 'stopped');
    expect((await stream.finish('Too late.')).status).toBe(409);
    expect(stream.log()).toEqual([]);
  },
);

test.concurrent.each([
  ['cancel', 'delivered'],
  ['terminate', 'unknown_delivery'],
])('after %s with the answer in flight, the stream reads as %s', async (verb, status) => {
  const { hold, release } = gate();
  const stream = await open(desk, 'calm', { finish: hold }, { session_id: unique() });
  await stream.finish('Here.');
  await stream.called('finish');
  await operator(stream.workflow_id)[verb]();
  release();
  expect(await stream.ended()).toMatchObject({ status, text: 'Here.' });
  await listedAs(stream, status);
});

test.concurrent.each([
  ['with its signals', []],
  ['without its signals', ['--type', 'FirstWorkflowTask', '--reapply-exclude', 'All']],
])('a delivered stream that is reset %s says nothing again', async (_title, to) => {
  const stream = await open(desk, 'calm');
  await stream.progress('Half.');
  await stream.called('refresh');
  await stream.finish('Here.');
  await stream.ended();
  for (let resets = 0; resets < 2; resets++) {
    await operator(stream.workflow_id).reset(...to);
    await stream.finish('Here.');
    expect((await stream.ended()).status).toBe('unknown_delivery');
  }
  expect(stream.log()).toEqual(['refresh Half.', 'finish Here.']);
});

test.concurrent('a reset with the answer in flight does not send it again', async () => {
  const { hold, release } = gate();
  const stream = await open(desk, 'calm', { finish: hold });
  await stream.finish('Here.');
  await stream.called('finish');
  await operator(stream.workflow_id).reset('--type', 'LastWorkflowTask');
  expect(await stream.ended()).toMatchObject({ status: 'unknown_delivery', text: 'Here.' });
  release();
  expect(stream.log()).toEqual(['finish Here.']);
});

test.concurrent('a reset repeats no apology', async () => {
  const stream = await open(desk, 'calm', {}, { reply_timeout_s: 0.2 });
  await stream.ended();
  await operator(stream.workflow_id).reset();
  expect(await stream.ended()).toMatchObject({ status: 'abandoned', reason: expect.stringContaining('reset') });
  expect(stream.log()).toEqual(['finish sorry']);
});

test.concurrent('a reset closes no slot twice, and an answer that comes after it is delivered', async () => {
  const stream = await open(desk, 'brief');
  await stream.reaches('detached');
  await operator(stream.workflow_id).reset();
  await stream.finish('Here.');
  expect(await stream.ended()).toMatchObject({ status: 'delivered', via: 'message' });
  expect(stream.log()).toEqual(['finish later', 'invalidate', 'send Here.']);
});

test.concurrent('a reset delivers an accepted answer that had not yet been started', async () => {
  const { hold, release } = gate();
  const stream = await open(desk, 'calm', { refresh: hold });
  await stream.progress('Half.');
  await stream.called('refresh');
  await stream.finish('Here.');
  await signalled(desk, stream.workflow_id, 'finish');
  await operator(stream.workflow_id).reset();
  release();
  expect((await stream.ended()).status).toBe('delivered');
  expect(stream.log()).toEqual(['refresh Half.', 'finish Here.']);
});
