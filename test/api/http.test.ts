import { request } from 'node:http';
import { connect } from 'node:net';
import { Client, Connection } from '@temporalio/client';
import { pino } from 'pino';
import { steadyPort } from '../../chaos/topology/ports';
import { createServer } from '../../src/api/server';
import { ask, pick, question } from '../clarifications/support';
import { eventually, sharedParley, withParley } from '../support/parley';
import { restClient } from '../support/rest';

const desk = sharedParley();
const create = (body, headers) => desk.api.post('/v1/clarifications', body, headers);
const nested = (levels) => JSON.parse(`${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`);

/** `fetch` will not send a Host of our choosing. */
const statusWith = (headers) =>
  new Promise((resolve, reject) =>
    request(`${desk.url}/v1/me`, { headers }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end(),
  );

test.concurrent('an error is a problem that names each mistake, unknown fields too', async () => {
  const { status, headers, body } = await create({ session_id: 's', questions: [{ prompt: 5 }], timeout: 1 });
  expect([status, headers.get('content-type')]).toEqual([400, 'application/problem+json; charset=utf-8']);
  expect(body).toEqual({
    type: 'about:blank',
    title: 'Bad Request',
    status: 400,
    code: 'invalid_request',
    detail: 'questions.0.prompt must be a string; timeout is not a known field.',
    errors: [
      { path: 'questions.0.prompt', message: 'must be a string' },
      { path: 'timeout', message: 'is not a known field' },
    ],
  });
});

test.concurrent.each([
  ['a byte-order mark', (text) => [`\uFEFF${text}`]],
  ['a charset', (text) => [text, { 'content-type': 'Application/JSON; charset=UTF-8' }]],
  ['UTF-16, as PowerShell writes it', (text) => [Buffer.from(`\uFEFF${text}`, 'utf16le')]],
])('a body with %s is read', async (_name, encode) => {
  const body = {
    session_id: Math.floor(Math.random() * 1e15),
    questions: [{ prompt: '哪个?', title: null }],
    context: null,
  };
  const created = await create(...encode(JSON.stringify(body)));
  expect(created).toMatchObject({
    status: 201,
    body: { session_id: String(body.session_id), questions: [{ prompt: '哪个?' }] },
  });
});

test.concurrent('an empty body is fine where no field is required, whatever its type', async () => {
  const { path } = await ask(desk);
  expect((await desk.api.command(`${path}/cancel`, '')).status).toBe(200);
  expect(
    (await desk.api.post(`${path}/cancel`, '', { 'content-type': 'application/x-www-form-urlencoded' })).status,
  ).toBe(200);
});

test.concurrent('the limits on ids, depth and size hold exactly', async () => {
  const statuses = await Promise.all(
    [
      question({ session_id: '😀'.repeat(200), context: String(Math.random()) }),
      question({ session_id: '😀'.repeat(201) }),
      question({ session_id: 'a\0b' }),
      question({ metadata: nested(31) }),
      question({ metadata: nested(32) }),
      JSON.stringify(question()).padEnd(2 ** 20),
      JSON.stringify(question()).padEnd(2 ** 20 + 1),
      '['.repeat(500_000) + ']'.repeat(500_000),
      question({ timeout_s: 90 * 86_400 }),
      question({ timeout_s: 90 * 86_400 + 1 }),
    ].map(async (body) => (await create(body)).status),
  );
  expect(statuses).toEqual([201, 400, 400, 201, 400, 201, 413, 400, 201, 400]);
});

test.concurrent('what cannot be read gets 400, and what does not exist 404', async () => {
  const { id, path } = await ask(desk);
  const replies = await Promise.all([
    create('{"session_id":'),
    create(Buffer.from([0x22, 0xc3, 0x28, 0x22])),
    create(question(), { 'content-type': 'text/plain' }),
    create(question(), { 'content-type': 'not a type' }),
    create(question(), { 'idempotency-key': 'k'.repeat(201) }),
    ...['wait=61', 'wait=soon', 'wait=1&wait=2', 'wiat=1'].map((query) => desk.api.get(`${path}?${query}`)),
    ...['limit=0', 'limit=201', 'status=done', 'cursor=abc'].map((query) =>
      desk.api.get(`/v1/clarifications?${query}`),
    ),
    desk.api.get('/v1/clarifications/%E0%A4%A'),
  ]);
  expect(replies.map(({ body }) => body.code)).toEqual(Array(replies.length).fill('invalid_request'));

  const missing = await Promise.all([
    ...['nope', '%00', 'x'.repeat(5000), id.replace(/.{4}$/, '0000')].map((each) =>
      desk.api.get(`/v1/clarifications/${each}?wait=5`),
    ),
    desk.api.get(`/v1/actions/${id}`),
    desk.api.post(`/v1/actions/act~${id.split('.')[0]}/cancel`),
    desk.api.get('/v2/anything'),
    ...['', '{', '{}'].map((body) => desk.api.post('/v1/nothing', body)),
    desk.api.post('/v1/nothing', 'a', { 'content-type': 'image/png' }),
  ]);
  expect(missing.map(({ body }) => body.code)).toEqual(Array(missing.length).fill('not_found'));
  expect((await desk.api.get(path)).body.status).toBe('pending');
});

test.concurrent('hanging up on a wait changes nothing', async () => {
  const { path } = await ask(desk);
  await expect(fetch(`${desk.url}${path}?wait=30`, { signal: AbortSignal.timeout(200) })).rejects.toThrow();
  expect((await desk.api.command(`${path}/answer`, pick('Small'))).status).toBe(200);
});

test.concurrent('with no auth, a foreign Host, Origin or forwarded client is refused', async () => {
  const own = new URL(desk.url);
  const statuses = await Promise.all(
    [
      { origin: own.origin },
      { host: `localhost:${own.port}` },
      { host: 'evil.example' },
      { host: '127.0.0.1.evil.example' },
      { origin: 'https://evil.example' },
      { origin: 'null' },
      { 'x-forwarded-for': '203.0.113.9' },
      { 'x-forwarded-for': '127.0.0.1' },
    ].map(statusWith),
  );
  expect(statuses).toEqual([200, 200, 403, 403, 403, 403, 403, 200]);
});

test.concurrent('with no auth, a request as a plain nginx proxy forwards it is refused', async () => {
  const { host, hostname, port } = new URL(desk.url);
  const socket = connect(Number(port), hostname);
  socket.write(`GET /v1/me HTTP/1.0\r\nHost: ${host}\r\nConnection: close\r\n\r\n`);
  expect((await socket.toArray()).join('')).toMatch(/^HTTP\/1.1 403/);
});

test.concurrent('health, readiness and the reference are served', async () => {
  await eventually(async () => expect((await desk.api.get('/readyz')).status).toBe(200));
  const replies = await Promise.all(
    ['/healthz', '/docs', '/docs/json', '/openapi.json'].map((path) => desk.api.get(path)),
  );
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect(replies[3].body.paths['/v1/actions/{id}/confirm'].post.operationId).toBe('actions.confirm');
});

test.concurrent('while Temporal is away, the API is healthy but not ready, and answers 503 with no cause', async () => {
  const connection = Connection.lazy({ address: `127.0.0.1:${await steadyPort()}` });
  const server = createServer({ client: new Client({ connection }) });
  const api = restClient(await server.listen({ port: 0, host: '127.0.0.1' }));
  const [health, ...others] = await Promise.all([
    api.get('/healthz'),
    api.get('/readyz'),
    api.post('/v1/clarifications', question()),
  ]);
  await server.close();
  await connection.close();

  expect(health.status).toBe(200);
  for (const { status, headers, body } of others) {
    expect([status, body.code, headers.get('retry-after')]).toEqual([503, 'unavailable', '1']);
    expect(body.detail).not.toContain('127.0.0.1');
  }
});

test.concurrent('a server that closes answers its waiters with the state that they have', async () => {
  let waiting;
  await withParley({}, { worker: false }, async (own) => {
    const { path } = await ask(own);
    waiting = own.api.get(`${path}?wait=60`);
    await own.api.get(`${path}?wait=0.5`);
  });
  expect(await waiting).toMatchObject({ status: 200, body: { status: 'pending' } });
});

test.concurrent('a number that would be rounded is refused by its path, over REST and MCP', async () => {
  const withId = (body) => JSON.stringify(body).replace('"ID"', '9007199254740993');
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'refund', arguments: { order_id: 'ID' } },
  };
  const replies = await Promise.all([
    create(withId(question({ metadata: { order_id: 'ID' } }))),
    desk.api.post('/v1/actions', withId({ session_id: 's', code: 'refund', arguments: { order_id: 'ID' } })),
    desk.api.post('/mcp?session_id=s', withId(call)),
  ]);
  expect(replies.map(({ status, body }) => [status, body.errors])).toEqual(
    ['metadata', 'arguments', 'params.arguments'].map((holder) => [
      400,
      [{ path: `${holder}.order_id`, message: expect.stringContaining('send it as a string') }],
    ]),
  );
});

test.concurrent(
  'the OpenAPI document names every schema, and does not promise that a 503 changed nothing',
  async () => {
    const { paths, components } = (await desk.api.get('/openapi.json')).body;
    const json = Object.values(paths)
      .flatMap(Object.values)
      .flatMap(({ requestBody, responses }) => [requestBody, ...Object.values(responses)])
      .flatMap((each) => each?.content?.['application/json']?.schema ?? []);
    expect(json.length).toBeGreaterThan(80);
    expect(json.filter(({ $ref = '' }) => !components.schemas[$ref.split('/').at(-1)])).toEqual([]);
    const action = { $ref: '#/components/schemas/Action' };
    expect(paths['/v1/actions/{id}'].get.responses[200].content['application/json'].schema).toEqual(action);
    expect(components.schemas.ActionsReplyResult.properties.action).toEqual(action);
    expect(components.responses.Problem.description).toMatch(/5xx the request may have arrived/);
  },
);

test.each([
  [30, /clock is about [23]\d s ahead of Temporal's/],
  [-30, /clock is about [23]\d s behind Temporal's/],
  [0, undefined],
])("an API whose clock is %i s from Temporal's says so", async (offS, warning) => {
  const lines = [];
  const logger = pino({ level: 'warn' }, { write: (line) => lines.push(JSON.parse(line).msg) });
  // Temporal's side is moved, since this process's clock also times the tests.
  const described = [];
  const describe = async (input, next) => {
    const workflow = await next(input);
    const { startTime } = workflow.workflowExecutionInfo;
    startTime.seconds = startTime.seconds.subtract(offS);
    described.push(input);
    return workflow;
  };
  const client = new Client({ connection: desk.temporal.connection, interceptors: { workflow: [{ describe }] } });
  const server = createServer({ taskQueue: desk.taskQueue, client, logger });
  const payloads = [question(), question()];
  for (const payload of payloads) await server.inject({ method: 'POST', url: '/v1/clarifications', payload });
  await eventually(() => expect(described).toHaveLength(1));
  await server.close();
  expect(lines).toEqual(warning ? [expect.stringMatching(warning)] : []);
});
