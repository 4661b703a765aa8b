import Ajv from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import fc from 'fast-check';
import { dereferenced } from '../api/openapi';
import { eventually } from '../support/parley';
import { fitting, junk, mangled } from './generate';
import { BODIES, cappedParley, create, fresh, KEYS, members } from './support';

jest.setTimeout(300_000);

/** Set PARLEY_TEST_SEED to explore further. */
const SEED = Number(process.env.PARLEY_TEST_SEED ?? 1);
const RUNS = { fitting: 6, mangled: 14 };
const ROUTES_AT_ONCE = 4;

const desk = cappedParley();
const ajv = addFormats(new Ajv({ strict: false }));

/** Values that the configuration and the resources know, by the name of their field. */
const REAL = {
  ...{ session_id: 'chat', by: 'kim', customer: { id: 'kim' }, code: 'refund', agent: 'echo', channel: 'chat' },
  ...{ question_id: 'q1', members: members('quiet'), lead_member_id: 'm0', text: 'yes', subject: 'kim' },
  ...{ outcome: 'applied', state: 'confirmed', waiter: 'w', answers: [{ question_id: 'q1', custom_text: 'Soon' }] },
};

const after = (flow, extra, command, body) => async () => {
  const path = await create(desk, flow, extra);
  await desk.api.command(`${path}/${command}`, body);
  return { path };
};

/** A room whose log has an event of this kind. Its payload names a real task and thread. */
const discussed = (extra, kind) => async () => {
  const path = await create(desk, 'rooms', extra);
  await desk.api.post(`${path}/messages`, { by: 'kim', text: '@m0 hello' });
  const log = async () => (await desk.api.get(`${path}/events`)).body.items;
  const { task_id, thread_id } = await eventually(async () => (await log()).find((each) => each.kind === kind).payload);
  return { path, real: JSON.parse(JSON.stringify({ task_id, thread_id })) };
};

const deferred = discussed({ members: members('stuck'), turn_timeout_s: 0.2 }, 'turn.deferred');

const callersOwn = (extra, real) => async () => {
  const path = await create(desk, 'actions', { code: 'own', executor: 'caller', approval: [], ...extra });
  await desk.api.get(`${path}?wait=60&until=prepared`);
  return { path, real };
};

/** The operations that a new resource would refuse, with how to make one that does not. */
const READY_FOR = {
  'actions.amend': async () => ({
    path: await create(desk, 'actions', { code: 'amendable' }),
    real: { arguments: { order: fresh() } },
  }),
  'clarifications.delivery': after('clarifications', { require_ack: true }, 'decline', {}),
  'actions.retry': after('actions', { code: 'busy' }, 'confirm?wait=60', { by: 'kim' }),
  'actions.resolve': after('actions', { code: 'lost' }, 'confirm?wait=60', { by: 'kim' }),
  'actions.begin': callersOwn({}, { runner: 'r' }),
  'actions.report': callersOwn({ runner: 'r' }, { runner: 'r', outcome: 'succeeded' }),
  'rooms.retry': deferred,
  'rooms.discard': deferred,
  'rooms.continue': discussed({ members: members('chatty'), max_rounds: 1 }, 'room.activity'),
};

const PAUSE = { codes: ['idle'], reason: 'A drill', by: 'kim' };

/** The routes outside the flows that need values of their own. Those that revoke or erase must spare the others' data. */
const TARGETS = {
  'sessions.reply': async () => ({ id: 'elsewhere', real: { received_at: new Date().toISOString() } }),
  'tools.call': async () => ({ id: 'ask_user' }),
  'links.create': async () => ({ id: '', real: { resource_id: (await create(desk, 'actions')).split('/').at(-1) } }),
  'erasures.create': async () => ({ id: '', real: { subject: 'nobody', session_id: 'nowhere' } }),
  'erasures.get': async () => ({ id: (await desk.api.post('/v1/erasures', { subject: 'nobody' })).body.id }),
  'pauses.create': async () => ({ id: '', real: PAUSE }),
  'pauses.delete': async () => ({ id: (await desk.api.post('/v1/pauses', PAUSE)).body.id }),
  async 'grants.delete'() {
    const session_id = `grant-${fresh()}`;
    const { path } = await callersOwn({ session_id, approval: undefined, remember: true })();
    await desk.api.command(`${path}/confirm`, { by: 'kim', remember_s: 600 });
    return { id: (await desk.api.get(`/v1/grants?session_id=${session_id}`)).body.items[0].id };
  },
  'tokens.revoke': async () => ({ id: '', real: { subject: 'nobody' } }),
};

/** The field to send where one of several is required. */
const ONE_OF = { 'rooms.post': ['text'], 'erasures.create': ['subject'], 'sessions.reply': ['received_at'] };

/** Every resource's id so far, of whatever flow. */
const ids = ['nothing'];

async function targetOf({ operationId, template }) {
  const flow = template.split('/')[2];
  if (operationId in TARGETS) return TARGETS[operationId]();
  if (!template.includes('{')) return { id: '' };
  if (!(flow in BODIES)) return { id: 'elsewhere' };
  const { path, real } = await (READY_FOR[operationId]?.() ?? { path: await create(desk, flow) });
  ids.push(path.split('/').at(-1));
  return { id: ids.at(-1), real };
}

const bodySchemaOf = ({ requestBody }) => requestBody?.content['application/json'].schema;
const escaped = (value) =>
  encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed());

/** Sends a request, and adds to `faults` whatever in its reply the document does not allow. */
async function call(operation, { id, query = {}, body, key, credential = KEYS.service }, faults) {
  // A wait that is allowed would only make the test slow.
  const shortened = ([name, value]) => [name, name === 'wait' && value > 0 && value <= 60 ? 0.01 : value];
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = pairs.map((pair) => shortened(pair).map(escaped).join('=')).join('&');
  const path = `${operation.template.replace(/{\w+}/, () => escaped(id).replace(/^\.*$/, 'none'))}?${search}`;
  const headers = { authorization: `Bearer ${credential}`, ...(key && { 'idempotency-key': key }) };
  // A pause of everything would hold the other routes' actions.
  if (operation.operationId === 'pauses.create' && body?.reason) body = { ...body, codes: body.codes ?? PAUSE.codes };
  const text = operation.method === 'GET' ? undefined : JSON.stringify(body);
  const reply = await desk.api.call(operation.method, path, text, headers);

  const { content } = reply.status >= 400 ? operation.problem : (operation.responses[reply.status] ?? {});
  const schema = content?.[reply.headers.get('content-type')?.split(';')[0]]?.schema;
  const fits = schema !== undefined && ajv.validate(schema, reply.body);
  if (reply.status === 500 || !fits) {
    faults.push(
      `${operation.method} ${path} ${text}: ${reply.status} ${schema ? ajv.errorsText() : 'is not described'}`,
    );
  }
  return reply;
}

async function drive(operation, index, faults) {
  const schema = bodySchemaOf(operation) ?? { properties: {} };
  const flow = operation.template.split('/')[2];
  let target = await targetOf(operation);
  const real = { ...REAL, ...target.real };

  const needed = [...(schema.required ?? []), ...(ONE_OF[operation.operationId] ?? [])];
  const isCreate = operation.template === `/v1/${flow}` && flow in BODIES;
  const plainly = () =>
    isCreate ? BODIES[flow]() : Object.fromEntries(needed.map((name) => [name, { ...REAL, ...target.real }[name]]));

  const inQuery = operation.parameters.filter((each) => each.in === 'query');
  const queries = fitting({ properties: Object.fromEntries(inQuery.map((each) => [each.name, each.schema])) }, real);
  const bodies = fitting(schema, real);
  const key = fc.option(fc.stringMatching(/^[!-~]{1,8}$/), { freq: 2 });
  const sound = fc.record({ query: queries, body: bodies, key, caller: fc.constantFrom(0, 0, 0, 0, 1, 2) });
  const damage = fc.oneof(
    { weight: 4, arbitrary: fc.record({ body: fc.oneof(mangled(bodies), mangled(fc.constant(plainly())), junk) }) },
    fc.record({ query: mangled(queries) }),
    fc.record({
      id: fc.oneof(
        junk,
        fc.nat().map((n) => ids[n % ids.length]),
      ),
    }),
  );
  const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: SEED * 1000 + index, numRuns });
  const damaged = sample(fc.tuple(sound, damage), RUNS.mangled).map(([request, harm]) => ({ ...request, ...harm }));

  const person = { subject: 'kim', session_ids: ['chat'], room_ids: ids.slice(-50) };
  const credentials = [KEYS.service, KEYS.agent, (await desk.api.post('/v1/tokens', person)).body.token];
  for (const request of [...damaged, ...sample(sound, RUNS.fitting)]) {
    await call(operation, { id: target.id, ...request, credential: credentials[request.caller] }, faults);
  }

  // So that no route passes by refusing everything.
  if (operation.method !== 'GET') target = await targetOf(operation);
  const { status, body } = await call(operation, { id: target.id, body: plainly() }, faults);
  if (status >= 300) faults.push(`${operation.operationId} refused a plain request: ${JSON.stringify(body)}`);
}

test('no generated request gets a 500, and every reply matches its schema', async () => {
  const { paths, components } = dereferenced((await desk.api.get('/openapi.json')).body);
  const problem = components.responses.Problem;
  const operations = Object.entries(paths).flatMap(([template, methods]) =>
    Object.entries(methods).map(([method, spec]) => ({ ...spec, template, problem, method: method.toUpperCase() })),
  );
  expect(operations.length).toBeGreaterThanOrEqual(40);

  const faults = [];
  const queue = operations.entries();
  const driver = async () => {
    for (const [index, operation] of queue) await drive(operation, index, faults);
  };
  await Promise.all(Array.from({ length: ROUTES_AT_ONCE }, driver));
  expect(faults).toEqual([]);
  expect(desk.worker.output).not.toMatch(/Failing workflow task/);
});
