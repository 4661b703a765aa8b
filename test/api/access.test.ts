import { join } from 'node:path';
import { checkConfig } from '../../src/config';
import { Parley } from '../../src/sdk/http';
import { BY, createShop, proposal, propose } from '../actions/support';
import { ask, pick, question } from '../clarifications/support';
import { eventually, past, sharedParley, unique, withParley } from '../support/parley';
import { folderWith } from '../support/processes';

const roomSettings = { agents: { echo: { run: () => 'Hello' } } };
const shop = createShop();
const auth = {
  keys: [
    { key: ['new-service-key', 'old-service-key'], role: 'service' },
    { key: 'agent-key', role: 'agent' },
    { key: 'held-key', role: 'agent', sessionPrefix: 'shop-a:' },
  ],
  tokenSecret: ['new-secret', 'old-secret'],
  corsOrigins: ['https://app.example'],
  authenticate({ headers }) {
    if (headers.cookie === 'broken') throw new Error('session store password is wrong');
    return headers.cookie ? { role: 'person', subject: 'cus_1', sessionIds: [headers.cookie] } : undefined;
  },
};
const database = `file:${join(folderWith(), 'parley.db')}`;
const settings = { ...roomSettings, actions: shop.actions, auth, database, publicUrl: 'https://parley.example' };
const desk = sharedParley({ ...settings, rateLimits: { person: 40 } });
const service = () => ({ api: desk.api.as('new-service-key') });

async function person(claims) {
  const { status, body } = await service().api.post('/v1/tokens', { subject: unique('person'), ...claims });
  expect(status).toBe(201);
  return { ...body, api: desk.api.as(body.token) };
}

test.concurrent('a missing or wrong credential gets 401, and every listed key works', async () => {
  const { token } = await person();
  const callers = [desk.api, desk.api.as('wrong'), desk.api.as(`${token}x`), desk.api.as('old-service-key')];
  const replies = await Promise.all(callers.map((api) => api.get('/v1/me')));
  expect(replies.map(({ status }) => status)).toEqual([401, 401, 401, 200]);
  expect(replies[0].headers.get('www-authenticate')).toBe('Bearer');
  expect((await desk.api.get(`/v1/me?access_token=${token}`)).status).toBe(401);
  expect((await desk.api.get('/healthz')).status).toBe(200);
});

test.concurrent('each role reaches exactly the routes that are meant for it', async () => {
  const { paths } = (await desk.api.get('/openapi.json')).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { operationId }]) => ({
      operationId,
      method: method.toUpperCase(),
      path: path.replace(/\{\w+\}/, 'x'),
    })),
  );
  const reached = async (apiFor) => {
    const replies = await Promise.all(
      routes.map(async ({ method, path }) => (await apiFor()).call(method, `${path}?unknown=1`)),
    );
    return routes.filter((_route, index) => replies[index].status !== 403).map(({ operationId }) => operationId);
  };
  const inFlows = (names) =>
    names.filter((name) => /^(clarifications|actions|grants|pauses|sessions|tokens)\./.test(name)).sort();

  expect(await reached(() => service().api)).toHaveLength(routes.length);
  expect(inFlows(await reached(() => desk.api.as('agent-key')))).toEqual([
    ...['begin', 'cancel', 'create', 'get', 'intents', 'list', 'report', 'resolve', 'type', 'types'].map(
      (name) => `actions.${name}`,
    ),
    ...['cancel', 'create', 'delivery', 'get', 'list'].map((name) => `clarifications.${name}`),
    'sessions.cancel',
  ]);
  const personal = await reached(async () => (await person()).api);
  expect(inFlows(personal)).toEqual([
    ...['amend', 'confirm', 'decline', 'get', 'list', 'reply', 'type'].map((name) => `actions.${name}`),
    ...['answer', 'decline', 'get', 'list'].map((name) => `clarifications.${name}`),
    'grants.delete',
    'grants.list',
    'sessions.reply',
  ]);
  expect(personal.filter((name) => /^(streams|channels|subagents)\./.test(name))).toEqual([]);
});

test.concurrent("someone else's id looks exactly like a made-up one", async () => {
  const [mine, theirs] = await Promise.all([ask(service()), ask(service())]);
  const { api } = await person({ session_ids: [mine.session_id] });
  const madeUp = theirs.path.replace(/.{4}$/, '0000');
  for (const send of [
    (path) => api.get(path),
    (path) => api.get(`${path}?wait=5`),
    (path) => api.post(`${path}/answer`, pick('Medium')),
  ]) {
    const [real, fake] = await Promise.all([send(theirs.path), send(madeUp)]);
    expect([real.status, real.body]).toEqual([404, fake.body]);
  }
  await eventually(async () =>
    expect((await api.get('/v1/clarifications')).body.items).toMatchObject([{ id: mine.id }]),
  );
  expect((await api.get(`/v1/clarifications?session_id=${theirs.session_id}`)).body.items).toEqual([]);
  expect((await (await person()).api.get('/v1/clarifications')).body.items).toEqual([]);
});

test.concurrent('a person speaks only as themselves, and neither sees nor sends metadata', async () => {
  const action = await propose(service(), 'refund', shop.order(), { metadata: { risk: 'high' } });
  const session_ids = [action.session_id];
  const [stranger, customer] = await Promise.all([person({ session_ids }), person({ subject: 'cus_1', session_ids })]);

  const posing = await stranger.api.command(`${action.path}/confirm`, BY);
  expect(posing.body.code).toBe('not_authorized');
  expect((await customer.api.post(`${action.path}/confirm`, { metadata: { verified: true } })).status).toBe(403);
  const confirmed = await customer.api.command(`${action.path}/reply`, { text: 'yes' });

  expect(confirmed.body.action.timeline).toContainEqual(expect.objectContaining({ event: 'executing', by: 'cus_1' }));
  expect(JSON.stringify([posing.body, confirmed.body, (await customer.api.get(action.path)).body])).not.toContain(
    'metadata',
  );
  expect((await action.read()).metadata).toEqual({ risk: 'high' });
});

test.concurrent('a token ends when it expires, and outlives the rotation of its secret', async () => {
  const brief = await person({ ttl_s: 0.3 });
  await past(brief.expires_at);
  expect((await brief.api.get('/v1/me')).status).toBe(401);

  for (const [tokenSecret, status] of [
    ['old-secret', 200],
    ['other-secret', 401],
  ]) {
    const { token } = await withParley(
      { auth: { keys: auth.keys, tokenSecret } },
      { worker: false },
      async ({ api }) => (await api.as('new-service-key').post('/v1/tokens', { subject: unique() })).body,
    );
    expect((await desk.api.as(token).get('/v1/me')).status).toBe(status);
  }
});

test.concurrent("the host's own login maps to a caller, and its failure is a 503 with no cause", async () => {
  const { path, session_id } = await ask(service());
  expect((await desk.api.command(`${path}/decline`, undefined, { cookie: session_id })).body.response.by).toBe('cus_1');
  expect((await desk.api.post('/v1/clarifications', question(), { cookie: session_id })).status).toBe(403);
  const broken = await desk.api.get(path, { cookie: 'broken' });
  expect([broken.status, JSON.stringify(broken.body).includes('password')]).toEqual([503, false]);
});

test.concurrent('only a listed origin is allowed by CORS, and a preflight needs no credential', async () => {
  const preflight = (origin) =>
    desk.api.call('OPTIONS', '/v1/actions', undefined, { origin, 'access-control-request-method': 'POST' });
  const replies = await Promise.all(['https://app.example', 'https://evil.example'].map(preflight));
  expect(replies.map(({ headers }) => headers.get('access-control-allow-origin'))).toEqual([
    'https://app.example',
    null,
  ]);
});

test.concurrent('a caller over its rate gets 429, and other callers do not', async () => {
  const [greedy, other] = await Promise.all([person(), person()]);
  const replies = await Promise.all(Array.from({ length: 41 }, () => greedy.api.get('/v1/me')));
  const refused = replies.filter(({ status }) => status !== 200);
  expect(refused).toMatchObject([{ status: 429, body: { code: 'rate_limited' } }]);
  expect(Number(refused[0].headers.get('retry-after'))).toBeGreaterThan(1);
  expect((await other.api.get('/v1/me')).status).toBe(200);
});

test.concurrent("under cookie login, another site's page can write nothing", async () => {
  const order = shop.order();
  const action = await propose(service(), 'refund', order);
  const cookie = action.session_id;
  for (const from of [{ origin: 'https://other.example' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }]) {
    const { status, body } = await desk.api.post(`${action.path}/confirm`, undefined, { cookie, ...from });
    expect([status, body.detail]).toEqual([403, expect.stringContaining('corsOrigins')]);
    expect((await desk.api.get(action.path, { cookie, ...from })).body.status).toBe('awaiting_confirmation');
  }
  const listed = { cookie, origin: 'https://app.example', 'sec-fetch-site': 'cross-site' };
  expect((await desk.api.command(`${action.path}/confirm?wait=30`, undefined, listed)).body.status).toBe('succeeded');
  expect(order.ledger).toHaveLength(1);
});

test.concurrent('/mcp refuses a page of another site, whatever its credential', async () => {
  const statusFrom = async (origin) => (await desk.api.as('agent-key').post('/mcp', {}, { origin })).status;
  // The 400 is for the missing session, and so comes from behind the guard.
  expect(await Promise.all(['https://other.example', 'https://app.example'].map(statusFrom))).toEqual([403, 400]);
});

test.concurrent(
  "revoking ends a subject's tokens on every API process, open streams too, and no later token",
  async () => {
    const members = ['ann', 'bob'].map((id) => ({ id, handle: id, agent: 'echo' }));
    const room = (await service().api.post('/v1/rooms', { name: 'Desk', members })).body;
    const subject = unique('person');
    const [old, other] = await Promise.all([person({ subject, room_ids: [room.id] }), person()]);
    const onOpen = jest.fn();
    const following = (async () => {
      for await (const event of new Parley({ url: desk.url, token: old.token }).rooms.follow(room.id, {}, { onOpen }))
        void event;
    })().catch((error) => error);
    await eventually(() => expect(onOpen).toHaveBeenCalled());

    await withParley({ auth, taskQueue: desk.taskQueue }, { worker: false }, async ({ api }) =>
      expect((await api.as('new-service-key').post('/v1/tokens/revoke', { subject })).status).toBe(200),
    );

    await expect(following).resolves.toMatchObject({ status: 401, message: expect.stringContaining('revoked') });
    const statuses = [old, other, await person({ subject })].map(async ({ api }) => (await api.get('/v1/me')).status);
    expect(await Promise.all(statuses)).toEqual([401, 200, 200]);
  },
);

test.concurrent("revoking ends a subject's links, and neither a later link nor anybody else's", async () => {
  const { api } = service();
  const body = { session_id: unique(), questions: [{ prompt: 'Which?' }] };
  const resource_id = (await api.post('/v1/clarifications', body)).body.id;
  const linkFor = async (subject) => new URL((await api.post('/v1/links', { resource_id, subject })).body.url).pathname;
  const opens = async (path) => (await fetch(desk.url + path)).ok;
  const subject = unique('person');
  const [old, other] = await Promise.all([linkFor(subject), linkFor(unique('person'))]);
  expect(await opens(old)).toBe(true);

  await api.post('/v1/tokens/revoke', { subject });
  expect(await Promise.all([old, other, await linkFor(subject)].map(opens))).toEqual([false, true, true]);
});

test.concurrent('while the database is away, a token still works, and can be revoked', () =>
  withParley({ auth, database: `file:${folderWith()}` }, { worker: false }, async ({ api }) => {
    const { token } = (await api.as('new-service-key').post('/v1/tokens', { subject: 'kim' })).body;
    expect((await api.as(token).get('/v1/me')).status).toBe(200);
    expect((await api.as('new-service-key').post('/v1/tokens/revoke', { subject: 'kim' })).status).toBe(200);
    expect((await api.as(token).get('/v1/me')).status).toBe(401);
  }),
);

test.concurrent('a key with a session prefix reaches its own sessions, and nothing else', async () => {
  const api = desk.api.as('held-key');
  const session_id = unique('shop-a:');
  const [mine, theirs] = await Promise.all([ask({ api }, { session_id }), ask(service())]);
  const statuses = (replies) => Promise.all(replies.map(async (reply) => (await reply).status));

  const own = [mine.path, `/v1/clarifications?session_id=${session_id}`, '/v1/action-types', '/v1/me'];
  expect(await statuses(own.map((path) => api.get(path)))).toEqual([200, 200, 200, 200]);
  const { events } = new Parley({ url: desk.url, key: 'held-key' });
  expect(await events.list({ session_id, after: 'now' }, { waitS: 0.1 })).toHaveProperty('next_cursor');
  const refused = [
    api.post('/v1/clarifications', question({ session_id: `x${session_id}` })),
    api.get('/v1/clarifications'),
    api.get(`/v1/actions?session_id=${theirs.session_id}`),
    api.post(`/v1/sessions/${theirs.session_id}/cancel`),
    api.post('/v1/tools/wait', { session_id: theirs.session_id, arguments: { id: theirs.id } }),
    api.post(`/mcp?session_id=${theirs.session_id}`, {}),
    api.post('/mcp', {}, { 'parley-session-id': theirs.session_id }),
    api.get('/v1/rooms'),
  ];
  expect(await statuses(refused)).toEqual(refused.map(() => 403));
  const madeUp = await api.get(theirs.path.replace(/.{4}$/, '0000'));
  for (const { body } of [await api.get(theirs.path), await api.post(`${theirs.path}/cancel`)])
    expect(body).toEqual(madeUp.body);

  const order = shop.order();
  await propose(service(), 'refund', order);
  const twin = await api.post('/v1/actions', proposal('refund', order, { session_id }));
  expect([twin.body.code, twin.body.resource]).toEqual(['duplicate_action', undefined]);
});

test('a session prefix that is unset, or on a service key, is refused at start', () => {
  for (const key of [
    { role: 'agent', sessionPrefix: undefined },
    { role: 'service', sessionPrefix: 'a' },
  ])
    expect(() => checkConfig({ auth: { keys: [{ key: 'k', ...key }] } })).toThrow('auth.keys.0.sessionPrefix');
});
