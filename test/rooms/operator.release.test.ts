import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import Sqlite from 'libsql';
import { roomService } from '../../src/activities/rooms';
import { gateOf } from '../../src/activities/rooms/gate';
import { ParleyClient } from '../../src/client';
import { eventsOf } from '../support/history';
import { eventually, operator, sharedParley, temporalCli, unique, withParley, workerLog } from '../support/parley';
import { outline } from './simulation';
import { cast, database, hang, openRoom, roomAt, settings } from './support';

const desk = sharedParley(settings);
const QUIET = { scheduled: true };
const POSTED = { event_id: expect.any(String), thread_id: expect.any(String), seq: expect.any(Number) };
const describeRun = ({ id }) => desk.temporal.workflow.getHandle(id).describe();

test.concurrent('a worker killed in mid-turn leaves the turn deferred, and the round goes on', () =>
  withParley(settings, { worker: false }, async (desk) => {
    const doomed = fork(join(__dirname, 'doomed-worker.mjs'), [desk.taskQueue, database], { env: process.env });
    const room = await openRoom(desk, () => 'here');
    try {
      await Promise.all([once(doomed, 'message'), room.post('@ada @linus')]);
    } finally {
      doomed.kill('SIGKILL');
    }
    await desk.startWorker();
    expect(outline(await room.until('turn.settled')).slice(1)).toEqual([
      ...['turn.started ada 0', 'turn.deferred ada 0 worker_lost'],
      ...['turn.started linus 0', 'linus: here', 'turn.settled linus 0'],
    ]);
    expect(room.calls).toHaveLength(1);
  }),
);

test.concurrent('the temporal command alone runs a room, and neither a bad signal nor a Reset harms it', async () => {
  const { body, calls } = cast(() => 'hello');
  const workflowId = unique('ops room');
  const cli = operator(workflowId);
  const reaches = (last_seq) => eventually(async () => expect(await cli.state()).toMatchObject({ last_seq }));
  await cli.start('parleyRoom', desk.taskQueue, body);
  await cli.signal('post', { text: 7 });
  await cli.signal('retry', [null]);
  for (const seq of [5, 10]) {
    await cli.signal('post', { text: '@ada', by: 'operator' });
    await reaches(seq);
  }
  await cli.reset();
  await cli.signal('post', { text: '@ada', by: 'operator' });
  await reaches(15);
  await cli.signal('close');
  const { id, ...result } = await cli.result();
  expect(result).toMatchObject({ status: 'closed', last_seq: 16 });
  expect(await roomAt(desk, id).events()).toHaveLength(16);
  expect(calls).toHaveLength(3);
  await eventually(() =>
    expect(workerLog).toContainEqual(
      expect.objectContaining({ message: 'Ignored a malformed signal', meta: expect.objectContaining({ workflowId }) }),
    ),
  );
});

test.concurrent.each(['FirstWorkflowTask', 'LastWorkflowTask'])(
  'a Reset to the %s repeats no turn and no event, and defers the turn that was running',
  async (type) => {
    const members = ['ada', 'linus'].map((handle) => ({ handle, agent: 'safe' }));
    const room = await openRoom(desk, (_, call) => (call === 2 ? hang() : 'done'), { members });
    await room.post('@ada one', { thread_id: 't' });
    await room.ended();
    await room.post('@ada two', { thread_id: 't' });
    await room.called(2);
    const before = await room.events();

    await operator(room.id).reset('--type', type);
    const log = await room.until('turn.deferred');
    expect(log.slice(0, -1)).toEqual(before);
    expect(log.at(-1).payload.reason).toBe('reset');
    await eventually(() => expect(room.calls[1].signal.aborted).toBe(true));
    expect(room.calls).toHaveLength(2);
    await room.send('retry', { task_id: log.at(-1).payload.task_id });
    expect((await room.ended(2)).slice(-3)).toEqual(['ada: done', 'turn.settled ada 0', 'settled answered']);
  },
);

test.concurrent(
  'no post is lost or repeated across continue-as-new, or a Reset to the first run after it',
  async () => {
    const room = await openRoom(desk, () => 'ok');
    const { runId } = await describeRun(room);
    const first = await room.post('@ada first', {}, 'first');
    await room.ended();

    // Bulk ends a run soon, and four senders that never pause have commands in flight when it does.
    const sent = ['@ada first'];
    const sender = async () => {
      while ((await describeRun(room)).runId === runId) {
        const text = String(sent.length);
        sent.push(text);
        expect((await room.post(text.padEnd(64 * 1024), QUIET)).body).toEqual(POSTED);
      }
    };
    await Promise.all([sender(), sender(), sender(), sender()]);
    await room.post('second run', QUIET);
    const events = await eventsOf(desk, room.id);
    const { carried } = JSON.parse(
      Buffer.from(events[0].workflowExecutionStartedEventAttributes.input.payloads[1].data),
    );
    expect(JSON.stringify({ ...carried, queued: [] }).length).toBeLessThan(64 * 1024);

    await operator(room.id).reset('--run-id', runId, '--event-id', '4');
    await room.post('after the reset', QUIET);
    expect(await room.post('@ada first', {}, 'first')).toMatchObject({ status: 200, body: first.body });
    const log = await room.events();
    const texts = log.filter(({ kind }) => kind === 'message.user').map(({ payload }) => payload.text.trim());
    expect(texts.sort()).toEqual([...sent, 'second run', 'after the reset'].sort());
    expect(log.map(({ seq }) => seq)).toEqual(log.map((_, index) => index + 1));
    expect(room.calls).toHaveLength(1);
  },
);

test.concurrent('a backlog of the largest posts, stored while no worker is up, all reaches the log in order', () =>
  withParley(settings, { worker: false }, async (desk) => {
    const room = await openRoom(desk);
    const texts = Array.from({ length: 110 }, (_, index) => String(index));
    const handle = desk.temporal.workflow.getHandle(room.id);
    for (const text of texts) await handle.signal('post', { text: text.padEnd(64 * 1024), by: 'kim', ...QUIET });
    await desk.startWorker();
    const after = 2 * texts.length - 1;
    expect((await desk.parley.rooms.events(room.id, { after }, { waitS: 50 })).items).toHaveLength(1);
    const log = [];
    while (log.length <= after) log.push(...(await desk.parley.rooms.events(room.id, { after: log.length })).items);
    const posts = log.filter(({ kind }) => kind === 'message.user');
    expect(posts.map(({ payload }) => payload.text.trim())).toEqual(texts);
  }),
);

test.concurrent('a Reset does not run a turn that was cancelled before any worker began it', () =>
  withParley(settings, { worker: { enableNonLocalActivities: false } }, async (desk) => {
    const room = await openRoom(desk, () => 'too late');
    const handle = desk.temporal.workflow.getHandle(room.id);
    const find = (attributes) =>
      eventually(async () => {
        const { events } = await handle.fetchHistory();
        expect(events.some((event) => event[attributes])).toBe(true);
        return events.slice(events.findIndex((event) => event[attributes]));
      });
    await room.post('@ada');
    await find('activityTaskScheduledEventAttributes');
    await room.send('stop');
    const next = (await find('activityTaskScheduledEventAttributes')).find(
      (e) => e.workflowTaskCompletedEventAttributes,
    );
    await desk.stopWorker();
    await operator(room.id).reset('--event-id', String(next.eventId));

    // With no workflow task to cancel it, the turn's activity must find out by itself.
    const context = { config: desk.config, parley: () => desk.parley };
    const { activities, stop } = roomService(context, gateOf(context));
    const connection = await NativeConnection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
    const worker = await Worker.create({ connection, taskQueue: desk.taskQueue, activities });
    await worker
      .runUntil(eventually(async () => expect((await handle.describe()).raw.pendingActivities).toEqual([])))
      .finally(() => Promise.all([stop(), connection.close()]));
    expect(room.calls).toEqual([]);
  }),
);

test.concurrent('Cancel ends every discussion in the log, and closes the room', async () => {
  const room = await openRoom(desk, hang);
  await room.post('@ada one');
  await room.post('@ada two');
  await room.called();
  await operator(room.id).cancel();
  expect(outline(await room.until('room.updated')).slice(3)).toEqual([
    ...['turn.cancelled ada 0 stopped', 'stopped cancelled ada', 'stopped cancelled ada', 'room.updated'],
  ]);
  expect((await desk.api.get(`${room.path}?wait=30`)).body.status).toBe('closed');
  await eventually(async () => expect((await describeRun(room)).status.name).toBe('CANCELLED'));
});

test.concurrent('a cancelled room stays closed after a Reset to a moment when it had nothing to write', async () => {
  const room = await openRoom(desk);
  const [cli, handle] = [operator(room.id), desk.temporal.workflow.getHandle(room.id)];
  await room.post('one', QUIET);
  await cli.signal('post', 'malformed');
  const idle = await eventually(async () => {
    const { events } = await handle.fetchHistory();
    const since = events.slice(events.findLastIndex((event) => event.workflowExecutionSignaledEventAttributes));
    return since.find((event) => event.workflowTaskCompletedEventAttributes).eventId;
  });
  await cli.cancel();
  await eventually(async () => expect((await describeRun(room)).status.name).toBe('CANCELLED'));
  const log = await room.events();

  await cli.reset('--event-id', String(idle));
  await eventually(async () => expect((await describeRun(room)).status.name).toBe('COMPLETED'));
  expect((await desk.api.get(room.path)).body).toMatchObject({ status: 'closed', last_seq: 3 });
  expect(await room.events()).toEqual(log);
});

test.concurrent('a terminated room reads as closed, and stays readable once Temporal has forgotten it', async () => {
  const room = await openRoom(desk, hang);
  const posted = await room.post('@ada', {}, 'key');
  await room.called();
  await operator(room.id).terminate();
  await eventually(() => expect(room.calls[0].signal.aborted).toBe(true));
  const { body } = await desk.api.get(room.path);
  expect(body.status).toBe('closed');
  await eventually(async () => {
    const { items } = (await desk.api.get('/v1/rooms?status=closed')).body;
    expect(items.map(({ id }) => id)).toContain(room.id);
  });

  // A namespace that never had the workflow is what retention leaves, without the minute that deleting one takes.
  const namespace = unique('empty');
  await temporalCli('operator', 'namespace', 'create', '--namespace', namespace);
  const client = new Client({ connection: desk.temporal.connection, namespace });
  // A database serves one namespace, so this one gets a copy.
  const copy = `${desk.config.database}.${namespace}`;
  const file = new Sqlite(desk.config.database.slice('file:'.length), { timeout: 5000 });
  file.exec(`vacuum into '${copy.slice('file:'.length)}'`);
  file.exec(
    `attach '${copy.slice('file:'.length)}' as copy; update copy.parley_namespace set name = '${namespace}'; detach copy`,
  );
  file.close();
  const later = new ParleyClient({ ...desk.config, database: copy, client });
  const post = (text, idempotencyKey) => later.rooms.post(room.id, { text, by: 'kim' }, { idempotencyKey });
  try {
    expect(await eventually(() => later.rooms.get(room.id))).toEqual(body);
    expect(outline((await later.rooms.events(room.id)).items)).toEqual(['user: @ada', 'turn.started ada 0']);
    expect(await later.rooms.events(room.id, { after: 2 }, { waitS: 600 })).toEqual({ items: [] });
    expect(await post('@ada', 'key')).toEqual(posted.body);
    await expect(post('@ada again', 'key')).rejects.toMatchObject({ status: 422 });
    await expect(post('late', 'other')).rejects.toMatchObject({ status: 409 });
  } finally {
    await later.close();
  }
});
