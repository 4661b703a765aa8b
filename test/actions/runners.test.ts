import { createHash } from 'node:crypto';
import { ParleyClient } from '../../src/client';
import { governedMark } from '../../src/client/at-once';
import { Parley } from '../../src/sdk/http';
import { eventsOf } from '../support/history';
import { receiver } from '../support/host';
import { folderWith } from '../support/processes';
import { eventually, operator, sharedParley, unique, withParley } from '../support/parley';
import { BY, createShop, eventsIn } from './support';

const groups = { admins: ['ada'] };
const guards = {
  'prod.*': { approval: [{ by: 'group:admins' }] },
  'prod.touch': {
    approval: (ctx, { path }) => (`${ctx.code} ${path}` === 'prod.touch /tmp' ? [] : [{ by: 'customer' }]),
  },
};
const [AGENT, SERVICE] = ['an-agent-key-that-is-long', 'a-service-key-that-is-long'];
const shop = createShop();
const desk = sharedParley({ actions: shop.actions, groups, guards });

const bodyOf = (extra = {}) => ({
  session_id: unique(),
  code: 'files.delete',
  arguments: { path: unique() },
  customer: { id: BY.by },
  executor: 'caller',
  ...extra,
});

async function create(extra, { api } = desk) {
  const created = await api.post('/v1/actions', bodyOf(extra));
  expect([201, 202]).toContain(created.status);
  const path = `/v1/actions/${created.body.id}`;
  const read = async () => (await api.get(path)).body;
  const send = (name, body, headers) => api.command(`${path}/${name}`, body, headers);
  return {
    ...(await api.get(`${path}?wait=30&until=prepared`)).body,
    path,
    read,
    send,
    /** The new status, or the refusal's code. */
    tries: async (...args) => send(...args).then(({ status, body }) => (status === 200 ? body.status : body.code)),
    reaches: (status) => eventually(async () => expect((await read()).status).toBe(status)),
  };
}

test.concurrent('it is confirmed, begun by exactly one of many runners, and reported', async () => {
  const action = await create({ arguments: { path: '/a' } });
  expect(action).toMatchObject({
    status: 'awaiting_confirmation',
    prompt: 'Run files.delete?\n\npath: "/a"',
    runner: null,
  });
  expect(await action.tries('begin', { runner: 'early' })).toBe('not_active');
  expect(await action.tries('amend', { ...BY, arguments: {} })).toBe('forbidden');
  const waiter = desk.api.get(`${action.path}?wait=60`);
  expect(await action.tries('confirm?wait=60', BY)).toBe('approved');
  expect((await waiter).body.status).toBe('approved');
  const finished = new Parley({ url: desk.url }).actions.get(action.id, { waitS: 60, until: 'finished' });
  const finishedOverRest = desk.api.get(`${action.path}?wait=60&until=finished`);

  const runners = ['a', 'b', 'c', 'd'];
  const replies = await Promise.all(runners.map((runner) => action.tries('begin', { runner })));
  expect(replies.toSorted()).toEqual(['already_claimed', 'already_claimed', 'already_claimed', 'executing']);
  const runner = runners[replies.indexOf('executing')];
  const before = await action.read();
  const renewed = await action.send('begin', { runner, lease_s: 300 });
  expect(renewed.body.lease_expires_at > before.lease_expires_at).toBe(true);

  const report = { runner, outcome: 'succeeded', message: 'Gone', data: { bytes: 3 } };
  expect(await action.tries('report', { ...report, runner: 'early' })).toBe('already_claimed');
  expect(await action.tries('report', report)).toBe('succeeded');
  expect(await action.tries('report', report)).toBe('succeeded');
  expect(await action.tries('report', { runner, outcome: 'refused' })).toBe('not_active');
  expect(await action.tries('begin', { runner })).toBe('not_active');
  expect(await action.tries('begin', { runner: 'late' })).toBe('already_claimed');
  expect([(await finished).status, (await finishedOverRest).body.status]).toEqual(['succeeded', 'succeeded']);
  const ended = await action.read();
  expect(ended).toMatchObject({ message: 'Gone', data: { bytes: 3 }, attempts: 1, lease_expires_at: null });
  expect(eventsIn(ended)).toEqual(['preparing', 'awaiting_confirmation', 'approved', 'executing', 'succeeded']);
});

const holdsGrant = (payloads) => payloads.some(({ data }) => Buffer.from(data ?? []).includes('grantedAs'));

test.concurrent('a write that asks nobody is begun with its create, in at most two workflow tasks', async () => {
  const parley = new Parley({ url: desk.url });
  // A Temporal that is slow to answer leaves the grant to a worker, which may take more.
  const { body, idempotencyKey, action } = await eventually(async () => {
    const [body, idempotencyKey] = [bodyOf({ approval: [] }), unique()];
    const action = await parley.actions.create({ ...body, runner: 'a' }, { idempotencyKey });
    const [{ workflowExecutionStartedEventAttributes: started }] = await eventsOf(desk, action.workflow_id);
    expect(holdsGrant(started.input.payloads)).toBe(true);
    return { body, idempotencyKey, action };
  });
  expect(action).toMatchObject({ status: 'executing', runner: 'a' });
  expect(await parley.actions.create({ ...body, runner: 'b' }, { idempotencyKey })).toMatchObject({ runner: 'a' });
  await parley.actions.report(action.id, { runner: 'a', outcome: 'errored' });
  await desk.temporal.workflow.getHandle(action.workflow_id).result();
  const events = await eventsOf(desk, action.workflow_id);
  expect(events.filter((event) => event.workflowTaskCompletedEventAttributes).length).toBeLessThanOrEqual(2);

  // An error may have had its effect, so the same again needs a person.
  expect(await create({ ...body, runner: 'c' })).toMatchObject({
    status: 'awaiting_confirmation',
    runner: null,
    repeats: { id: action.id },
  });
});

/** Lends a Parley whose workers, one for each of these configurations, have polled and then died. */
const withDeadWorkers = (settings, configs, use) =>
  withParley(settings, { worker: false }, async (own) => {
    const { connection, workflowService } = own.temporal;
    const queue = { namespace: 'default', taskQueue: { name: own.taskQueue } };
    const death = new AbortController();
    const takeTask = (config) =>
      connection.withDeadline(Date.now() + 60_000, () =>
        workflowService.pollWorkflowTaskQueue({ ...queue, identity: `1@host${governedMark(config)}` }),
      );
    const polls = Promise.allSettled(
      configs.map((config) => connection.withAbortSignal(death.signal, () => takeTask(config))),
    );
    await eventually(async () =>
      expect((await workflowService.describeTaskQueue({ ...queue, taskQueueType: 1 })).pollers).toHaveLength(
        configs.length,
      ),
    );
    death.abort();
    await polls;
    const propose = async (extra) =>
      (await own.api.post('/v1/actions', bodyOf({ approval: [], runner: 'a', ...extra }))).body;
    // A Temporal that is slow to answer leaves the grant to a worker.
    const granted = (extra) =>
      eventually(async () => {
        const action = await propose(extra);
        expect(action).toMatchObject({ status: 'executing', runner: 'a', attempts: 1 });
        return action;
      });
    await use({ ...own, propose, granted, takeTask });
  });

test.concurrent('such a write waits for no worker, and still runs once through a Terminate, a Reset and a lapse', () =>
  withDeadWorkers({}, [{}], async ({ api, granted, startWorker }) => {
    const [reported, terminated, lapsed] = [await granted(), await granted(), await granted({ lease_s: 1 })];
    const send = async ({ id }, name, body) => (await api.command(`/v1/actions/${id}/${name}`, body)).body;
    const reaches = ({ id }, status) =>
      eventually(async () => expect((await api.get(`/v1/actions/${id}`)).body.status).toBe(status));
    const done = { runner: 'a', outcome: 'succeeded' };
    expect(reported.prompt).toBe(`Run files.delete?\n\npath: "${reported.arguments.path}"`);
    const twin = await api.post('/v1/actions', bodyOf({ approval: [], runner: 'b', arguments: reported.arguments }));
    expect(twin.body.code).toBe('duplicate_action');
    const report = ({ id }, body) => api.post(`/v1/actions/${id}/report?wait=0`, body);
    expect(await report(reported, done)).toMatchObject({ status: 202, body: { processing: [{ command: 'report' }] } });
    await operator(terminated.workflow_id).terminate();
    await reaches(terminated, 'unknown_outcome');

    await startWorker();
    expect(eventsIn(await operator(reported.workflow_id).result())).toEqual([
      'preparing',
      'approved',
      'executing',
      'succeeded',
    ]);
    await report(terminated, done);
    await reaches(terminated, 'succeeded');
    await reaches(lapsed, 'unknown_outcome');
    await operator(lapsed.workflow_id).reset();
    expect((await send(lapsed, 'begin', { runner: 'b' })).code).toBe('already_claimed');
    expect((await send(lapsed, 'begin', { runner: 'a' })).code).toBe('not_active');
  }),
);

test.concurrent('such a write has the events of any other, in the feed and for a receiver', () => {
  const heard = receiver();
  const settings = { database: `file:${folderWith()}/parley.db`, onEvent: heard.onEvent };
  return withDeadWorkers(settings, [{}], async ({ api, granted, startWorker }) => {
    const { id, session_id } = await granted({ lease_s: 300 });
    await startWorker();
    await eventually(() => expect(heard.typesOf(id)).toEqual(['action.executing', 'action.preparing']));
    const [executing, preparing] = heard.about(id);
    expect(preparing.data).toMatchObject({ status: 'preparing', attempts: 0, runner: null, prompt: null });
    expect(executing.data).toMatchObject({ status: 'executing', attempts: 1, runner: 'a' });
    const gist = ({ id, type, data }) => ({ id, type, data });
    await eventually(async () => {
      const { items } = (await api.get(`/v1/events?after=0&session_id=${session_id}`)).body;
      expect(items.map(gist)).toEqual([preparing, executing].map(gist));
    });
  });
});

test.concurrent('a report that an open workflow task hides is not taken for a tool that still runs', () =>
  withDeadWorkers({}, [{}], async ({ api, granted, propose, takeTask }) => {
    const { id, session_id, arguments: args } = await granted();
    const isOurs = ({ workflowExecution }) => expect(workflowExecution.workflowId).toBe(id);
    await eventually(() => takeTask({}).then(isOurs));
    expect((await api.post(`/v1/actions/${id}/report?wait=0`, { runner: 'a', outcome: 'succeeded' })).status).toBe(202);
    expect(await propose({ session_id, arguments: args, runner: 'b' })).toMatchObject({ code: 'unavailable' });
  }),
);

test.concurrent('but it waits for one under a pause, a guard, or a worker that governs other codes', async () => {
  const limits = [{ name: 'none', windowS: 60, max: 0, over: 'refuse' }];
  const settings = { guards: { 'mail.*': { limits } }, database: `file:${folderWith()}/parley.db` };
  const waits = { status: 'preparing', runner: null };
  await Promise.all([
    withDeadWorkers(settings, [settings], async ({ api, granted, propose }) => {
      await granted();
      expect((await api.post('/v1/pauses', { codes: ['files.*'], reason: 'An incident', by: 'ada' })).status).toBe(201);
      expect(await Promise.all([propose(), propose({ code: 'mail.send' })])).toMatchObject([waits, waits]);
    }),
    withDeadWorkers({}, [{}, settings], async ({ propose }) => expect(await propose()).toMatchObject(waits)),
  ]);
});

test.concurrent('a start that a pause overtakes on its way to Temporal grants nothing', () => {
  let overtake;
  async function encode(payloads) {
    if (holdsGrant(payloads)) await overtake();
    return payloads;
  }
  const dataConverter = { payloadCodecs: [{ encode, decode: async (payloads) => payloads }] };
  return withDeadWorkers({ dataConverter }, [{}], async ({ api, propose }) => {
    let pause;
    overtake = async () => (pause = await api.post('/v1/pauses', { reason: 'An incident', by: 'ada' }));
    const action = await eventually(async () => {
      const proposed = await propose();
      expect(pause?.status).toBe(201);
      return proposed;
    });
    expect(action).toMatchObject({ status: 'preparing', runner: null });
  });
});

test.concurrent("a retry that the journal does not know gets its own action, not a later twin's", async () => {
  const [body, retry] = [bodyOf({ approval: [], runner: 'a' }), { idempotencyKey: `parley-retry-${unique()}` }];
  const { id } = await desk.parley.actions.create(body, retry);
  await eventually(async () => expect((await desk.parley.actions.get(id)).status).toBe('executing'));
  await desk.api.command(`/v1/actions/${id}/report`, { runner: 'a', outcome: 'succeeded' });
  const twin = await create({ ...body, runner: 'b' });
  expect(twin.repeats.id).toBe(id);
  const behind = new ParleyClient({
    ...desk.config,
    database: `file:${folderWith()}/parley.db`,
    client: desk.temporal,
  });
  try {
    expect(await behind.actions.create(body, retry)).toMatchObject({ id, status: 'succeeded' });
    await desk.api.command(`/v1/actions/${twin.id}/decline`, BY);
    await desk.parley.actions.create({ ...body, session_id: unique() });
    expect(await behind.actions.create(body, retry)).toMatchObject({ id, status: 'succeeded' });
  } finally {
    await behind.close();
  }
});

test.concurrent('a lapsed lease holds off twins, retries and runners, until a late report', async () => {
  const same = { approval: [], arguments: { path: unique() } };
  const action = await create(same);
  const key = { 'idempotency-key': unique() };
  expect((await action.send('begin', { runner: 'a', lease_s: 1 }, key)).status).not.toBe(202);
  await action.reaches('unknown_outcome');
  expect(await action.tries('begin', { runner: 'a', lease_s: 1 }, key)).toBe('not_active');
  expect(await action.tries('retry', {})).toBe('not_active');
  expect(await action.tries('begin', { runner: 'b' })).toBe('already_claimed');
  expect((await desk.api.post('/v1/actions', bodyOf(same))).body.code).toBe('duplicate_action');
  expect(await action.tries('report', { runner: 'a', outcome: 'refused' })).toBe('refused');
});

test.concurrent("a cancel, a session's cancel and a Terminate each stop an approved action", async () => {
  const stops = [
    (action) => action.send('cancel', {}),
    ({ session_id }) => desk.api.command(`/v1/sessions/${session_id}/cancel`, {}),
    ({ workflow_id }) => operator(workflow_id).terminate(),
  ];
  for (const stop of stops) {
    const action = await create({ approval: [] });
    await stop(action);
    expect(await action.tries('begin', { runner: 'a' })).toBe('not_active');
    expect((await action.read()).status).toBe('cancelled');
  }
});

test.concurrent.each([[[]], [['--reapply-exclude', 'All']]])(
  'a Reset lets no second runner begin %j',
  async (flags) => {
    const action = await create({ approval: [] });
    expect(await action.tries('begin', { runner: 'a', lease_s: 300 })).toBe('executing');
    await operator(action.workflow_id).reset('--type', 'FirstWorkflowTask', ...flags);
    await action.reaches('unknown_outcome');
    expect(await action.tries('begin', { runner: 'b' })).toBe('already_claimed');
    expect(await action.tries('report', { runner: 'a', outcome: 'succeeded' })).toBe('succeeded');
  },
);

test.concurrent('a report settles an action whose workflow was terminated under its runner', async () => {
  const action = await create({ approval: [] });
  await action.send('begin', { runner: 'a', lease_s: 300 });
  await operator(action.workflow_id).terminate();
  await action.reaches('unknown_outcome');
  expect(await action.tries('report', { runner: 'a', outcome: 'errored' })).toBe('errored');
});

test.concurrent("the workers' guards outrank the caller, even through an API that lacks them", async () => {
  await withParley({ taskQueue: desk.taskQueue }, { worker: false }, async (api) => {
    const lax = { approval: [], runner: 'a' };
    const action = await create({ ...lax, code: 'prod.drop' }, api);
    expect(action).toMatchObject({ status: 'awaiting_confirmation', approval: { stages: [{ by: ['group:admins'] }] } });
    expect(await action.tries('confirm', BY)).toBe('not_authorized');
    expect(await action.tries('confirm', { by: 'ada' })).toBe('approved');
    expect(await create({ code: 'prod.touch', arguments: { path: '/tmp' } }, api)).toMatchObject({
      status: 'approved',
    });
    expect(await create({ ...lax, code: 'refund' }, api)).toMatchObject({ status: 'refused', runner: null });
  });
});

test.concurrent('an agent may resolve only what its caller executes, and a retry then takes a new runner', async () => {
  const keys = [
    { key: AGENT, role: 'agent' },
    { key: SERVICE, role: 'service' },
  ];
  await withParley({ taskQueue: desk.taskQueue, auth: { keys } }, { worker: false }, async ({ api }) => {
    const action = await create({ approval: [] }, { api: api.as(AGENT) });
    await action.send('begin', { runner: 'a' });
    expect(await action.tries('report', { runner: 'a', outcome: 'unknown_outcome' })).toBe('unknown_outcome');
    expect(await action.tries('resolve', { outcome: 'not_applied', by: 'agent' })).toBe('retryable_failed');
    expect((await api.as(SERVICE).command(`${action.path}/retry?wait=60`, {})).body.status).toBe('approved');
    expect(await action.tries('begin', { runner: 'a' })).toBe('not_active');
    expect(await action.tries('begin', { runner: 'b' })).toBe('executing');

    const { body } = await desk.api.post(
      '/v1/actions',
      bodyOf({ code: 'refund', executor: null, arguments: { order_id: shop.order().id } }),
    );
    const refused = await api.as(AGENT).post(`/v1/actions/${body.id}/resolve`, { outcome: 'applied', by: 'agent' });
    expect(refused.status).toBe(403);
    expect((await desk.api.command(`/v1/actions/${body.id}/begin`, { runner: 'a' })).status).toBe(409);
  });
});

test.concurrent("neither a person nor another session's key can begin, report or resolve", async () => {
  const keys = [
    { key: AGENT, role: 'agent', sessionPrefix: 'other-' },
    { key: SERVICE, role: 'service' },
  ];
  const auth = { keys, tokenSecret: 'a-secret' };
  await withParley({ taskQueue: desk.taskQueue, auth }, { worker: false }, async ({ api }) => {
    const action = await create({ approval: [], runner: 'a' }, { api: api.as(SERVICE) });
    const { token } = (await api.as(SERVICE).post('/v1/tokens', { subject: BY.by })).body;
    for (const [name, body] of Object.entries({
      begin: { runner: 'a' },
      report: { runner: 'a', outcome: 'refused' },
      resolve: { outcome: 'not_applied', by: BY.by },
    })) {
      const statusAs = async (key) => (await api.as(key).post(`${action.path}/${name}`, body)).status;
      expect([await statusAs(token), await statusAs(AGENT)]).toEqual([403, 404]);
    }
  });
});

test.concurrent("a key with a prefix is shown a twin's id only if the twin is in its sessions", async () => {
  const auth = {
    keys: [
      { key: AGENT, role: 'agent', sessionPrefix: 'ours-' },
      { key: SERVICE, role: 'service' },
    ],
  };
  await withParley({ auth, database: `file:${folderWith()}/parley.db` }, {}, async ({ api }) => {
    const agent = api.as(AGENT);
    for (const prefix of ['ours-', 'theirs-']) {
      const same = { approval: [], arguments: { path: unique() } };
      const twin = await create({ ...same, session_id: prefix + unique() }, { api: api.as(SERVICE) });
      await twin.send('begin', { runner: 'a' });
      await twin.send('report', { runner: 'a', outcome: 'succeeded' });
      const repeats = { id: prefix === 'ours-' ? twin.id : null, at: expect.any(String) };

      const body = bodyOf({ ...same, session_id: `ours-${unique()}` });
      const created = await agent.post('/v1/actions', body);
      expect([201, 202]).toContain(created.status);
      const path = `/v1/actions/${created.body.id}`;
      const refused = await agent.command(`${path}/begin`, { runner: 'b' });
      expect(refused).toMatchObject({ status: 409, body: { code: 'not_active' } });
      const { items } = (await agent.get(`/v1/events?session_id=${body.session_id}&wait=30`)).body;
      for (const action of [created.body, (await agent.get(path)).body, refused.body.resource, items[0].data])
        expect(action.repeats).toEqual(repeats);
    }
  });
});

test.concurrent('a report with `wait=0` needs no worker, and nobody takes its action for one that runs', async () => {
  await withParley({}, {}, async ({ api, startWorker, stopWorker }) => {
    const body = bodyOf({ approval: [] });
    const { path } = await create(body, { api });
    await api.command(`${path}/begin`, { runner: 'a', lease_s: 300 });
    await stopWorker();
    const began = Date.now();
    const reported = await api.post(`${path}/report?wait=0`, { runner: 'a', outcome: 'succeeded', data: 7 });
    expect([reported.status, Date.now() - began < 3000]).toEqual([202, true]);
    expect((await api.post('/v1/actions', body)).status).toBe(503);
    await startWorker();
    expect((await api.get(`${path}?wait=30`)).body).toMatchObject({ status: 'succeeded', data: 7 });
  });
});

test.concurrent('long arguments are stored cut, by the API and by the HTTP client alike', async () => {
  const content = 'é'.repeat(200_000);
  const note = `400000 bytes in all, SHA-256 ${createHash('sha256').update(content).digest('hex')}`;
  const action = await create({ arguments: { content, path: '/last' } });
  expect(action.arguments.content).toContain(note);
  expect(action.prompt).toMatch(/path: "\/last"\n\nThe arguments are over 64 KiB/);
  const huge = await new Parley({ url: desk.url }).actions.create(
    bodyOf({ arguments: { content: content.repeat(10) } }),
  );
  expect(huge.arguments.content).toContain('4000000 bytes in all');
});

test.concurrent.each([
  [{ code: 'refund' }, /code is that of a configured action/],
  [{ executor: null, code: 'refund', approval: [] }, /approval only with executor/],
  [{ approval: [{ by: 'group:nobody' }] }, /not one of the configured groups/],
  [
    { approval: [{ by: 'customer', timeout_s: 5, remind_after_s: [9] }] },
    /remind_after_s must be less than the stage's timeout_s/,
  ],
  ...['PROD.drop', ' prod.drop', 'pr\u200bod.drop', 'prod．drop', 'prod.Touch'].map((code) => [
    { code },
    /only in spelling/,
  ]),
  [{ lease_s: 301 }, /lease_s must be/],
  [{ arguments: { rows: Array(40_000).fill(12) } }, /at most 65536 bytes/],
])('a bad proposal is refused (%#)', async (extra, detail) => {
  const { status, body } = await desk.api.post('/v1/actions', bodyOf(extra));
  expect([status, body.detail]).toEqual([400, expect.stringMatching(detail)]);
});
