import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ask, pick } from '../clarifications/support';
import { eventually, unique } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith, startApi, startWorker } from '../support/processes';
import { restClient } from '../support/rest';

const SECRETS = { key: 'service-key-4711', tokenSecret: 'token-secret-4711' };

const CONFIG = `
import { appendFileSync } from 'node:fs';
export default {
  taskQueue: process.env.QUEUE,
  auth: { keys: [{ key: '${SECRETS.key}', role: 'service' }], tokenSecret: '${SECRETS.tokenSecret}' },
  agents: { echo: { run: ({ member }) => 'Hello from ' + member.handle } },
  actions: [{
    code: 'refund', description: 'Refund', input: { type: 'object' }, preview: () => 'Sure?',
    execute: (ctx) => (appendFileSync('ledger', ctx.idempotencyKey + '\\n'), { message: 'Done' }),
  }],
};`;

/** The ids of server-sent events, up to and including the first event of `kind`. */
async function idsUntil(kind, url, headers = {}) {
  const response = await fetch(url, { headers: { accept: 'text/event-stream', ...headers } });
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    const end = text.indexOf(`"kind":"${kind}"`);
    if (end >= 0) return [...text.slice(0, end).matchAll(/^id: ?(\d+)$/gm)].map(([, id]) => Number(id));
  }
  throw new Error(`The stream ended after: ${text}`);
}

async function exercise(database) {
  const cwd = folderWith({ 'parley.config.mjs': CONFIG });
  const options = {
    cwd,
    env: { QUEUE: unique('queue'), PARLEY_DATABASE_URL: database ?? `file:${join(cwd, 'rooms.db')}` },
  };
  const processes = await Promise.all([
    startApi([], options),
    startApi([], options),
    startWorker([], options),
    startWorker([], options),
  ]);
  const [one, two] = processes.slice(0, 2).map(({ url }) => ({ url, api: restClient(url).as(SECRETS.key) }));

  const question = await ask(one);
  const waiting = one.api.get(`${question.path}?wait=30`);
  const answered = await two.api.command(`${question.path}/answer`, pick('Small'));
  expect((await waiting).body).toEqual(answered.body);

  const proposal = { session_id: 's', code: 'refund', arguments: {}, customer: { id: 'c' } };
  const proposed = await Promise.all([one, two].map(({ api }) => api.post('/v1/actions', proposal)));
  const action = `/v1/actions/${proposed[0].body.id}`;
  expect(proposed[1].body.id).toBe(proposed[0].body.id);
  await eventually(async () => expect((await two.api.get(action)).body.status).toBe('awaiting_confirmation'));
  const confirms = await Promise.all(
    [one, two].map(({ api }, n) => api.command(`${action}/confirm?wait=30`, { by: 'c', metadata: { n } })),
  );
  expect(confirms.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect(readFileSync(join(cwd, 'ledger'), 'utf8')).toBe(`${proposed[0].body.idempotency_key}\n`);

  const members = ['ada', 'linus'].map((handle) => ({ handle, agent: 'echo' }));
  const room = (await one.api.post('/v1/rooms', { name: 'Desk', members })).body;
  const { token } = (await two.api.post('/v1/tokens', { subject: 'kim', room_ids: [room.id] })).body;
  const events = `/v1/rooms/${room.id}/events?access_token=${token}`;
  const reading = idsUntil('message.member', one.url + events);
  await two.api.as(token).post(`/v1/rooms/${room.id}/messages`, { text: 'Hi' });
  const first = await reading;
  const rest = await idsUntil('room.activity', two.url + events, { 'last-event-id': String(first.at(-1)) });
  expect(rest.length).toBeGreaterThan(2);
  expect([...first, ...rest]).toEqual([...first, ...rest].map((_id, index) => index + 1));

  const exits = await Promise.all(processes.map((child) => child.stop()));
  expect(exits.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  const log = processes.map(({ output }) => output).join('');
  expect(
    log
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toContainEqual(expect.objectContaining({ operation: 'clarifications.answer', resource: question.id }));
  for (const secret of [...Object.values(SECRETS), token]) expect(log).not.toContain(secret);
}

(POSTGRES_URL ? test : test.skip)(
  'two APIs and two workers behave as one on PostgreSQL, and log ids but no secret',
  () => withPostgres(exercise),
  120_000,
);
