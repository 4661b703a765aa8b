import { once } from 'node:events';
import { connect } from 'node:net';
import { Client, Connection } from '@temporalio/client';
import { ParleyClient } from '../../src/client';
import { eventsOf } from '../support/history';
import { inTime, sharedParley, unique, withParley } from '../support/parley';
import { openRoom, settings } from './support';

const [SERVICE, AGENT] = [unique('service'), unique('agent')];
const keys = [
  { key: SERVICE, role: 'service' },
  { key: AGENT, role: 'agent' },
];
const guarded = sharedParley({ ...settings, auth: { keys, tokenSecret: unique('secret') } });
const desk = {
  get api() {
    return guarded.api.as(SERVICE);
  },
};

const mint = async (body) => (await desk.api.post('/v1/tokens', { subject: 'pat', ...body })).body.token;
const listen = (url, headers = {}) => fetch(url, { headers: { accept: 'text/event-stream', ...headers } });
const framesOf = (text) =>
  [...text.matchAll(/^id: (\d+)\ndata: (.*)\n\n/gm)].map(([, id, data]) => [+id, JSON.parse(data)]);
const QUIET = { scheduled: true };

test.concurrent('the log is read in pages, and a long poll answers with the next event or with none', async () => {
  const room = await openRoom(desk);
  const seqs = async (query) => (await desk.api.get(`${room.path}/events?${query}`)).body.items.map(({ seq }) => seq);
  expect(await seqs('wait=0.1')).toEqual([]);
  const waiting = seqs('wait=50');
  await room.post('one', QUIET);
  expect(await waiting).toEqual([1, 2]);
  await room.post('two', QUIET);
  expect(await seqs('after=1&limit=2')).toEqual([2, 3]);
  expect((await desk.api.get(`${room.path}/events?after=-1`)).status).toBe(400);
});

test.concurrent(
  'a stream resumes from Last-Event-ID, ends with the room, and then tells a browser to stop',
  async () => {
    const room = await openRoom(desk);
    await room.post('one', QUIET);
    const open = (id) =>
      listen(`${guarded.url}${room.path}/events?after=0`, { authorization: `Bearer ${SERVICE}`, 'last-event-id': id });
    const stream = await open('1');
    expect(stream.headers.get('content-type')).toContain('text/event-stream');
    await room.post('two\n\nid: 99', QUIET);
    await desk.api.delete(room.path);
    expect(framesOf(await stream.text())).toEqual((await room.events()).slice(1).map((event) => [event.seq, event]));
    expect([(await open('5')).status, (await open('x')).status]).toEqual([204, 400]);
  },
);

test.concurrent('a quiet stream sends a comment as it opens, and another after 15 s', async () => {
  const room = await openRoom(desk);
  const began = Date.now();
  const stream = await listen(`${guarded.url}${room.path}/events`, { authorization: `Bearer ${SERVICE}` });
  let text = '';
  for await (const chunk of stream.body.pipeThrough(new TextDecoderStream())) if ((text += chunk).length >= 6) break;
  expect(text).toBe(':\n\n:\n\n');
  expect(Date.now() - began).toBeGreaterThan(14_000);
});

test.concurrent('a person’s stream has no metadata, and ends when the token expires', async () => {
  const room = await openRoom(desk);
  await room.post('one', { ...QUIET, metadata: { crm: 7 } });
  const stream = await inTime(async (seconds) => {
    const token = await mint({ room_ids: [room.id], ttl_s: seconds + 1 });
    return listen(`${guarded.url}${room.path}/events?access_token=${token}`);
  });
  const [[, first]] = framesOf(await stream.text());
  expect(Object.keys(first.payload)).toEqual(['thread_id', 'text', 'attachments']);
  expect((await room.events())[0].payload.metadata).toEqual({ crm: 7 });
});

test.concurrent('a person takes part in their own rooms only, and an agent never posts as a person', async () => {
  const [mine, other] = [await openRoom(desk), await openRoom(desk)];
  await other.post('private', QUIET);
  const token = await mint({ room_ids: [mine.id] });
  const [person, agent] = [token, AGENT].map((credential) => guarded.api.as(credential));
  const message = { text: 'hi', by: 'someone else' };
  await person.post(`${mine.path}/messages`, message);
  expect((await mine.until('message.user'))[0].actor).toEqual({ kind: 'user', id: 'pat' });
  await agent.post(`${mine.path}/messages`, { ...message, ...QUIET });
  await mine.until('message.user', 2);

  const statuses = async (...replies) => (await Promise.all(replies)).map(({ status }) => status);
  expect(
    await statuses(
      person.get(other.path),
      person.get(`${other.path}/events`),
      person.post(`${other.path}/messages`, message),
      person.post(`${other.path}/stop`),
      listen(`${guarded.url}${other.path}/events?access_token=${token}`),
    ),
  ).toEqual(Array(5).fill(404));
  expect(
    await statuses(
      person.post('/v1/rooms', mine.body),
      person.patch(mine.path, { name: 'x' }),
      person.delete(mine.path),
      person.post(`${mine.path}/messages`, { ...message, ...QUIET }),
      agent.post(`${mine.path}/messages`, message),
      agent.post(`${mine.path}/retry`, { task_id: 'x' }),
    ),
  ).toEqual(Array(6).fill(403));
});

test.concurrent('a thousand followers share one watch, and add nothing to the history', () =>
  withParley(settings, {}, async (desk) => {
    const room = await openRoom(desk);
    await room.post('one', QUIET);
    const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
    const client = new Client({ connection });
    const service = client.workflowService;
    const reader = new ParleyClient({ ...desk.config, client });
    const describes = jest.spyOn(service, 'describeWorkflowExecution');
    const polls = jest.spyOn(service, 'getWorkflowExecutionHistory');
    const followers = Array.from({ length: 1000 }, () => reader.rooms.follow(room.id, { after: 2 }).next());
    await room.post('two', QUIET);
    expect(new Set((await Promise.all(followers)).map(({ value }) => value.payload.text))).toEqual(new Set(['two']));
    // Opening the one watch describes the workflow at most twice, and it makes at most one call for each event.
    const [watches, calls] = [describes.mock.calls.length, polls.mock.calls.length];
    const events = await eventsOf(desk, room.id);
    expect(watches).toBeLessThanOrEqual(2);
    expect(calls).toBeGreaterThan(0);
    expect(calls).toBeLessThanOrEqual(events.length);
    expect(events.filter((event) => event.workflowExecutionSignaledEventAttributes)).toHaveLength(2);
    await reader.close();
    await connection.close();
  }),
);

test.concurrent('a server that closes ends its streams', async () => {
  const stream = await withParley(settings, { worker: false }, async (desk) =>
    listen(`${desk.url}${(await openRoom(desk)).path}/events`),
  );
  expect(await stream.text()).toBe(':\n\n');
});

test.concurrent('a server that closes does not wait for a connection that has sent nothing', async () => {
  const { closed } = await withParley(settings, { worker: false }, async ({ url }) => {
    const socket = connect(Number(new URL(url).port), '127.0.0.1').resume();
    await once(socket, 'connect');
    return { closed: once(socket, 'close') };
  });
  expect(await closed).toEqual([false]);
});
