import { costOf } from '../../bench/histories';
import { eventsOf } from '../support/history';
import { eventually, sharedParley, unique, withParley } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { LED, outline } from './simulation';
import { cast, hang, openRoom, settings } from './support';

const heard = [];
const desk = sharedParley({ ...settings, onEvent: (event) => heard.push(event) });

async function routesAndAnswers(desk) {
  const replies = { linus: 'Rebooted. @grace, check it?', grace: 'Fine.' };
  const script = ({ leadRouting, member }) => (leadRouting ? '{"assign": ["Linus"]}' : replies[member.id]);
  const room = await openRoom(desk, script, LED);
  const attachments = [{ name: 'df.txt', kind: 'file', url: 'https://files.example/df' }];
  const posted = await room.post('The disk is full', { attachments });
  expect(await room.ended()).toEqual([
    'user: The disk is full',
    ...['turn.started ada routing', 'assigned linus', 'turn.settled ada routing'],
    ...['turn.started linus 0', `linus: ${replies.linus}`, 'turn.settled linus 0'],
    ...['turn.started grace 1', 'grace: Fine.', 'turn.settled grace 1', 'settled answered'],
  ]);
  return { room, posted, attachments };
}

test.concurrent('a message is routed and answered, and each agent is told what it needs', async () => {
  const { room, posted, attachments } = await routesAndAnswers(desk);
  const log = await room.events();
  expect(posted.body).toEqual({ event_id: log[0].event_id, thread_id: log[0].payload.thread_id, seq: 1 });
  const [routing, linus, grace] = room.calls;
  expect(JSON.stringify(routing)).not.toContain('files.example');
  expect(linus).toMatchObject({
    taskId: log[4].payload.task_id,
    room: { id: room.id },
    attachments,
    leadRouting: false,
  });
  expect(grace.messages.map(({ actor }) => actor)).toEqual([
    { kind: 'user', id: 'kim' },
    { kind: 'member', id: 'linus' },
  ]);

  await eventually(() => {
    const told = heard.filter(({ type, data }) => type === 'room.event' && data.room_id === room.id);
    const bySeq = new Map(told.map(({ data }) => [data.seq, data]));
    expect(log.map(({ seq }) => bySeq.get(seq))).toEqual(log.map((event) => ({ ...event, room_id: room.id })));
  });
});

// On a machine so busy that a local activity times out, the room takes a slower way, and the test takes another room.
test.concurrent('with a receiver of events, no workflow task of a routed message is without a command', () =>
  eventually(async () => {
    const { room } = await routesAndAnswers(desk);
    await desk.api.delete(room.path);
    await desk.temporal.workflow.getHandle(room.id).result();
    expect(costOf([await eventsOf(desk, room.id)])).toMatchObject({ workflows: 1, emptyTasks: 0 });
  }),
);

test.concurrent('a room works with the workflow cache off', () =>
  withParley(settings, { worker: { maxCachedWorkflows: 0 } }, async (desk) => void (await routesAndAnswers(desk))),
);

test.concurrent('only a settled member turn moves a watermark, and a member keeps its session', async () => {
  const script = ({ leadRouting }, call) =>
    leadRouting ? '{"assign": ["ada"]}' : call === 3 ? Promise.reject(new Error('secret')) : 'ok';
  const room = await openRoom(desk, script, LED);
  for (const [index, text] of ['one', '@ada two', '@ada three'].entries()) {
    await room.post(text, { thread_id: '线程 1' });
    await room.ended(index + 1);
  }
  const fresh = room.calls.map(({ messages }) => messages.filter((message) => message.new).map(({ text }) => text));
  expect(fresh).toEqual([['one'], ['one'], ['@ada two'], ['@ada two', '@ada three']]);
  expect(new Set(room.calls.map(({ sessionId }) => sessionId)).size).toBe(1);
  const log = await room.events();
  expect(outline(log)).toContain('turn.failed ada 0 agent_error');
  expect(JSON.stringify(log)).not.toContain('secret');
});

test.concurrent('a bounded discussion is continued from the database', async () => {
  const room = await openRoom(desk, ({ member }) => (member.id === 'ada' ? '@linus' : '@ada'), { max_rounds: 1 });
  const { thread_id } = (await room.post('@ada')).body;
  expect((await room.ended()).at(-1)).toBe('bounded max_rounds linus');
  expect((await room.send('continue', { thread_id })).status).toBe(200);
  expect((await room.ended(2)).slice(-2)).toEqual(['turn.settled linus 1', 'bounded max_rounds ada']);
  expect((await room.send('continue', { thread_id: 'other' })).body).toMatchObject({ status: 409, code: 'not_active' });
});

test.concurrent(
  'a new message aborts the running turn before the next begins, and its late reply is dropped',
  async () => {
    const script = ({ signal }, call) =>
      call === 1
        ? new Promise((resolve) => signal.addEventListener('abort', () => resolve('late')))
        : `aborted: ${room.calls[0].signal.aborted}`;
    const room = await openRoom(desk, script);
    await room.post('@ada one', { thread_id: 't' });
    await room.called();
    await room.post('@ada two', { thread_id: 't' });
    expect((await room.ended(2)).slice(2)).toEqual([
      ...['user: @ada two', 'turn.cancelled ada 0 superseded', 'superseded newer_message ada'],
      ...['turn.started ada 0', 'ada: aborted: true', 'turn.settled ada 0', 'settled answered'],
    ]);
  },
);

test.concurrent('a reply that reaches the workflow just behind a newer message is not posted', async () => {
  const room = await openRoom(desk, async (_, call) => {
    const newer = { text: '@linus two', by: 'kim', thread_id: 't' };
    if (call === 1) await desk.temporal.workflow.getHandle(room.id).signal('post', newer);
    return `reply ${call}`;
  });
  await room.post('@ada one', { thread_id: 't' });
  expect((await room.ended(2)).filter((line) => line.includes('reply'))).toEqual(['linus: reply 2']);
});

test.concurrent('threads do not wait for each other, and stop ends them all', async () => {
  const room = await openRoom(desk, hang);
  await Promise.all([room.post('@ada'), room.post('@linus')]);
  await room.called(2);
  expect((await room.send('stop')).body).toMatchObject({ status: 'open', open_discussions: 0 });
  expect(room.calls.map(({ signal }) => signal.aborted)).toEqual([true, true]);
});

test.concurrent('a turn that times out is deferred, and can be retried, discarded, or left to expire', async () => {
  const room = await openRoom(desk, (_, call) => (call === 2 ? 'now' : hang()), { turn_timeout_s: 0.2 });
  const deferred = async (count) => ({ task_id: (await room.until('turn.deferred', count)).at(-1).payload.task_id });
  await room.post('@ada');
  expect((await room.send('retry', await deferred(1))).status).toBe(200);
  expect((await room.ended()).slice(2, 5)).toEqual(['turn.deferred ada 0 timed_out', 'turn.started ada 0', 'ada: now']);

  await room.post('@ada');
  const task = await deferred(2);
  expect([(await room.send('discard', task)).status, (await room.send('discard', task)).status]).toEqual([200, 200]);
  expect((await room.send('retry', task)).status).toBe(409);

  await desk.api.patch(room.path, {
    defer_timeout_s: 0.1,
    members: room.body.members.map((m) => ({ ...m, agent: 'safe' })),
  });
  await room.post('@ada');
  expect((await room.ended(3)).slice(-5)).toEqual([
    ...['turn.started ada 0', 'turn.started ada 0', 'turn.deferred ada 0 timed_out'],
    ...['turn.cancelled ada 0 defer_timeout', 'settled unanswered'],
  ]);
});

test.concurrent('a post under its key is one message, before and after the room closes', async () => {
  const room = await openRoom(desk);
  const post = (text) => room.post(text, { scheduled: true }, 'key');
  const { body } = await post('nul \0 and \ud800');
  expect(await post('nul \0 and \ud800')).toMatchObject({ status: 200, body });
  expect((await post('other')).body.code).toBe('key_reused');
  await eventually(async () => expect((await desk.api.delete(room.path)).body.status).toBe('closed'));
  expect((await desk.api.delete(room.path)).status).toBe(200);
  expect(await post('nul \0 and \ud800')).toMatchObject({ status: 200, body });
  expect((await room.post('late')).body).toMatchObject({ code: 'not_active', resource: { status: 'closed' } });
  expect(outline(await room.events())).toEqual(['user: nul \0 and \ud800', 'settled no_mentions', 'room.updated']);
});

test.concurrent('a room is created once under its key, listed, and refuses what is wrong', async () => {
  const { body } = cast(hang);
  const create = (more, key = unique()) => desk.api.post('/v1/rooms', { ...body, ...more }, { 'idempotency-key': key });
  const { id } = (await create({}, body.name)).body;
  expect(await create({}, body.name)).toMatchObject({ status: 200, body: { id } });
  const paths = async (reply) => (await reply).body.errors.map(({ path }) => path);
  const members = [body.members[0], { handle: 'x', agent: 'constructor' }];
  expect(await paths(create({ members, routing: 'lead' }))).toEqual(['members.1.agent', 'lead_member_id']);
  expect(await paths(desk.api.post(`/v1/rooms/${id}/messages`, { by: 'kim', text: '小'.repeat(22_000) }))).toEqual([
    'text',
  ]);
  await eventually(async () =>
    expect(await paths(desk.api.patch(`/v1/rooms/${id}`, { lead_member_id: 'x' }))).toEqual(['lead_member_id']),
  );
  for (const path of ['room_0', 'room_0/events', 'room_0/events?wait=9', '%00/events']) {
    expect((await desk.api.get(`/v1/rooms/${path}`)).status).toBe(404);
  }
  await eventually(async () => {
    const { items } = (await desk.api.get('/v1/rooms?status=open')).body;
    expect(items).toContainEqual(expect.objectContaining({ id, text: body.name }));
  });
});

test.concurrent('without a database, creating a room says what to set', () =>
  withParley({}, { worker: false }, async ({ api }) => {
    const { body } = await api.post('/v1/rooms', cast(hang).body);
    expect(body).toMatchObject({ status: 503, detail: expect.stringContaining('PARLEY_DATABASE_URL') });
  }),
);

test.concurrent('with no worker, a post gets 202 and the ids that it will have', () =>
  withParley(settings, { worker: false }, async (desk) => {
    const room = await openRoom(desk);
    const posted = await desk.api.post(`${room.path}/messages`, { text: '@ada', by: 'kim' });
    expect(posted.status).toBe(202);
    expect(await room.events()).toEqual([]);
    await desk.startWorker();
    const [{ event_id, payload }] = await room.until('room.activity');
    expect(posted.body).toEqual({ event_id, thread_id: payload.thread_id });
  }),
);

(POSTGRES_URL ? test.concurrent : test.skip)('a reply and a post that come while PostgreSQL is away are kept', () =>
  withPostgres((database, outage) =>
    withParley({ ...settings, database }, {}, async (desk) => {
      let reply;
      const room = await openRoom(desk, () => new Promise((resolve) => (reply = resolve)));
      await room.post('@ada');
      await room.called();
      await outage.begin();
      reply('kept');
      const posted = await desk.api.post(`${room.path}/messages`, { text: 'too', by: 'cron', scheduled: true });
      expect([posted.status, (await desk.api.get(`${room.path}/events`)).status]).toEqual([202, 503]);
      await outage.end();
      expect(await room.ended(2)).toEqual(expect.arrayContaining(['ada: kept', 'user: too']));
      expect(room.calls).toHaveLength(1);
    }),
  ),
);
