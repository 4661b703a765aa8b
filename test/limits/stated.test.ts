import { once } from 'node:events';
import { request } from 'node:http';
import { eventually } from '../support/parley';
import { BODIES, cappedParley, create, fresh, KEYS, members } from './support';

jest.setTimeout(120_000);

const desk = cappedParley();
const KIB = 1024;
const DAY_S = 86_400;
/** As far over as fits in a body, so that the field's own limit must refuse it. */
const FAR = 900 * KIB;

/** Text of this many bytes, most of them in characters of three. */
const bytes = (count) => '字'.repeat(Math.floor(count / 3)) + 'x'.repeat(count % 3);
const characters = (count) => '😀'.repeat(count);
/** An object of this many bytes as JSON. */
const json = (count) => ({ k: bytes(count - 8) });
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const nested = (levels) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;

/* Each of these gives a function that sends a request of a given size. */
const creating = (flow, fields) => () => (size) => desk.api.post(`/v1/${flow}`, { ...BODIES[flow](), ...fields(size) });
const commanding = (flow, name, body) => async () => {
  const path = await create(desk, flow);
  return (size) => desk.api.post(`${path}/${name}`, body(size));
};
const reading = (path) => () => (size) => desk.api.get(path + size);
const asking = (fields) => creating('clarifications', fields);
const posting = (fields) => commanding('rooms', 'messages', (size) => ({ by: 'kim', ...fields(size) }));

function wholeRequest(size) {
  const body = { ...BODIES.clarifications(), context: '' };
  return { ...body, context: bytes(size - JSON.stringify(body).length) };
}

const LIMITS = [
  ['an id', 200, 200_000, asking((n) => ({ session_id: characters(n) }))],
  ['a clarification', 32 * KIB, FAR, asking(wholeRequest)],
  ['questions', 10, 50_000, asking((n) => ({ questions: times(n, () => ({ prompt: 'Why?' })) }))],
  ['options', 20, 100_000, asking((n) => ({ questions: [{ prompt: 'Which?', options: times(n, String) }] }))],
  ['reminders', 10, 100_000, asking((n) => ({ remind_after_s: times(n, (each) => 600 + each) }))],
  ['a deadline', 90 * DAY_S, 1e308, asking((n) => ({ timeout_s: n }))],
  [
    'an answer',
    2000,
    200_000,
    commanding('clarifications', 'answer', (n) => ({ answers: [{ question_id: 'q1', custom_text: characters(n) }] })),
  ],
  ['arguments', 64 * KIB, FAR, creating('actions', (n) => ({ arguments: json(n) }))],
  ["an action's metadata", 32 * KIB, FAR, creating('actions', (n) => ({ metadata: json(n) }))],
  ['a reply in words', 64 * KIB, FAR, commanding('actions', 'reply', (n) => ({ by: 'kim', text: bytes(n) }))],
  ['members', 12, 20_000, creating('rooms', (n) => ({ members: members('quiet', n) }))],
  ["a room's name", 200, 200_000, creating('rooms', (n) => ({ name: characters(n) }))],
  ["a room's purpose", 4 * KIB, FAR, creating('rooms', (n) => ({ purpose: bytes(n) }))],
  ["a room's notes", 16 * KIB, FAR, creating('rooms', (n) => ({ notes: bytes(n) }))],
  ['a message', 64 * KIB, FAR, posting((n) => ({ text: bytes(n) }))],
  ['a message that JSON makes six times as long', 64 * KIB, 160 * KIB, posting((n) => ({ text: '\x01'.repeat(n) }))],
  ['attachments', 8, 30_000, posting((n) => ({ attachments: times(n, () => ({ name: 'a', kind: 'file' })) }))],
  ['progress', 20 * KIB, FAR, commanding('streams', 'progress', (n) => ({ text: bytes(n) }))],
  ["a stream's answer", 256 * KIB, FAR, commanding('streams', 'finish', (n) => ({ text: bytes(n) }))],
  ['a prompt', 256 * KIB, FAR, creating('subagents', (n) => ({ agent: 'echo', prompt: bytes(n) }))],
  ["a token's life", 90 * DAY_S, 1e308, () => (n) => desk.api.post('/v1/tokens', { subject: 'kim', ttl_s: n })],
  ['a page of a list', 200, 1e15, reading('/v1/clarifications?limit=')],
  ['a page of a log', 1000, 1e15, async () => reading(`${await create(desk, 'rooms')}/events?limit=`)()],
  ['a wait', 60, 1e15, async () => reading(`${await create(desk, 'subagents', { agent: 'echo' })}?wait=`)()],
  [
    'an Idempotency-Key',
    200,
    8000,
    () => (n) => desk.api.post('/v1/rooms', BODIES.rooms(), { 'idempotency-key': 'k'.repeat(n) }),
  ],
  [
    'depth',
    32,
    150_000,
    () => (n) =>
      desk.api.post(
        '/v1/actions',
        JSON.stringify({ ...BODIES.actions(), metadata: 0 }).replace(/0}$/, `${nested(n - 1)}}`),
      ),
  ],
];

test.concurrent.each(LIMITS)('%s works at %d, and is refused just over it and at %d', async (_, limit, far, begin) => {
  const send = await begin();
  const over = [];
  for (const size of [far, limit + 1]) over.push((await send(size)).body.code);
  expect(over).toEqual(['invalid_request', 'invalid_request']);

  expect([200, 201, 202]).toContain((await send(limit)).status);
});

test.concurrent('what is at its limit comes out whole, and an agent that says far too much is cut', async () => {
  const { api } = desk;
  const outcome = async (path) => (await api.get(`${path}?wait=60`)).body;

  const [args, prompt, text] = [{ j: bytes(64 * KIB - 8) }, bytes(256 * KIB), bytes(64 * KIB)];
  const action = await create(desk, 'actions', { arguments: args, metadata: json(32 * KIB) });
  await api.command(`${action}/confirm`, { by: 'kim', metadata: json(32 * KIB) });
  expect(await outcome(action)).toMatchObject({ status: 'succeeded', data: args });
  expect(await outcome(await create(desk, 'subagents', { agent: 'echo', prompt }))).toMatchObject({ text: prompt });

  const stream = await create(desk, 'streams');
  await api.command(`${stream}/finish`, { text: prompt });
  expect((await outcome(stream)).status).toBe('delivered');

  const flood = await outcome(await create(desk, 'subagents', { agent: 'flood' }));
  expect([flood.truncated, flood.text.length]).toEqual([true, 256 * KIB]);

  const room = await create(desk, 'rooms', { members: members('flood'), max_rounds: 1 });
  await api.post(`${room}/messages`, { by: 'kim', text });
  await eventually(async () => {
    const said = (await api.get(`${room}/events`)).body.items.filter(({ kind }) => kind.startsWith('message.'));
    expect(said.map(({ payload }) => payload)).toMatchObject([{ text }, { truncated: true }, { truncated: true }]);
  }, 90_000);
});

test.concurrent('a body of 1 MiB works, and one of 100,000 unknown fields gets a short refusal', async () => {
  const padded = JSON.stringify(BODIES.clarifications()).padEnd(KIB * KIB);
  expect((await desk.api.post('/v1/clarifications', padded)).status).toBe(201);
  const unknown = Object.fromEntries(times(100_000, (n) => [n.toString(36), 0]));
  const { status, body } = await desk.api.post('/v1/clarifications', unknown);
  expect(status).toBe(400);
  expect(JSON.stringify(body).length).toBeLessThan(64 * KIB);
});

test.concurrent.each([
  ['announced', { 'content-length': KIB ** 3 }],
  ['unannounced', {}],
])('a body of 1 GiB, %s, is refused long before its end', async (_, length) => {
  const headers = { ...length, 'content-type': 'application/json', authorization: `Bearer ${KEYS.service}` };
  const call = request(`${desk.url}/v1/clarifications`, { method: 'POST', headers }).on('error', () => {});
  const refused = once(call, 'response');
  // The rest is never sent, so a server that waited for it would never answer.
  call.write(Buffer.alloc(KIB * KIB + 1, ' '));
  const [response] = await refused;
  call.destroy();
  expect(response.statusCode).toBe(413);
});

test('both processes outlived all that, and no workflow was harmed', async () => {
  const path = await create(desk, 'subagents', { agent: 'echo', prompt: fresh() });
  expect((await desk.api.get(`${path}?wait=60`)).body.status).toBe('succeeded');
  expect(desk.server.output + desk.worker.output).not.toMatch(/"level":(50|60|"error"|"fatal")|Failing workflow task/);
});
