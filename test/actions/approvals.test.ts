import { ActionRefusedError } from '../../src';
import { ask, pick, question } from '../clarifications/support';
import { withHost } from '../support/host';
import { eventually, loggedWith, operator, unique, withParley } from '../support/parley';
import { CUSTOMER, MANAGER, staffedDesk } from './staff';
import { BY, createShop, eventsIn, proposal, propose } from './support';

const { desk, shop, directors, service, person, refund, heard } = staffedDesk();
const MIA = { by: 'mia' };
const codeOf = ({ status, body }) => (status === 200 ? 'ok' : `${status} ${body.code}`);
const lowered = ({ order }, amount, extra) => ({
  arguments: { order_id: order.id, amount },
  revision: 1,
  ...MIA,
  ...extra,
});
const announced = (action, type) =>
  eventually(() => {
    const found = heard.about(action.id, type);
    expect(found).not.toEqual([]);
    return found;
  });

async function awaitingManager(script) {
  const action = await refund(300, script);
  expect((await action.send('confirm?wait=30', BY)).body.approval.stage).toBe(1);
  return action;
}

describe('stages', () => {
  test.concurrent('a small refund is approved by policy, and never awaits confirmation', async () => {
    const action = await refund(10);
    const done = await action.reaches('succeeded');
    expect(done.timeline).toMatchObject([{}, { event: 'executing', via: 'policy' }, { event: 'succeeded' }]);
    expect(action.order.callsTo('execute')).toMatchObject([{ confirmedBy: null, approvals: [] }]);
  });

  test.concurrent('a manager lowers a large refund, and one action pays the lower amount once', async () => {
    const action = await refund(300);
    expect(codeOf(await action.send('confirm?wait=60', MIA))).toBe('403 not_authorized');
    await action.send('confirm', { ...BY, operator: 'agent-7', channel: 'phone' });

    const amended = await action.send('amend', lowered(action, 150));
    expect(amended.body).toMatchObject({ status: 'awaiting_confirmation', approval: { revision: 2, stage: 1 } });
    const again = await service().post(
      '/v1/actions',
      proposal('tiered', action.order, { arguments: action.arguments }),
    );
    expect(again).toMatchObject({ status: 200, body: { id: action.id } });
    expect(codeOf(await action.send('confirm', MIA))).toBe('409 stale');
    const racing = await Promise.all(['mia', 'max'].map((by) => action.send('confirm?wait=30', { by, revision: 2 })));

    expect(racing.map(codeOf).sort()).toEqual(['409 not_active', 'ok']);
    const done = await action.reaches('succeeded');
    expect(done).toMatchObject({ arguments: { amount: 150 }, proposed_arguments: { amount: 300 } });
    expect(eventsIn(done).slice(2)).toEqual(['denied', 'voted', 'amended', 'voted', 'executing', 'succeeded']);
    expect(done.timeline[3]).toMatchObject({ ...BY, operator: 'agent-7', channel: 'phone' });
    const [executed, ...others] = action.order.calls.filter(({ name }) => name === 'execute');
    expect([executed.args.amount, others]).toEqual([150, []]);
    expect(executed.ctx.approvals).toMatchObject([
      { by: 'cus_1', operator: 'agent-7', stage: 0, revision: 1 },
      { by: executed.ctx.confirmedBy, stage: 1, revision: 2 },
    ]);
    await announced(action, 'action.amended');
    await eventually(async () =>
      expect((await announced(action, 'action.stage_opened')).map(({ data }) => data.stage).sort()).toEqual([0, 1]),
    );
  });

  test.concurrent.each([
    ['a group', MANAGER],
    ['their own name', { by: ['user:mia', 'user:max'] }],
  ])('somebody whom a later stage needs cannot spend their vote in one that has them by %s', async (_title, first) => {
    const action = await refund(300, { approval: () => [first, { by: 'user:mia' }] });
    const early = await action.send('confirm?wait=30', MIA);
    expect([codeOf(early), early.body.detail]).toEqual(['403 not_authorized', expect.stringContaining('later stage')]);
    expect(codeOf(await action.send('confirm?wait=30', { by: 'max' }))).toBe('ok');
    expect((await action.send('confirm?wait=30', MIA)).body.status).toBe('succeeded');
  });

  test.concurrent('a vote that was cleared is stale when it comes again, in words too', async () => {
    const action = await refund(300, { review: () => 'reconfirm', approval: () => [{ ...MANAGER, count: 2 }] });
    const votes = () => Promise.all([action.send('confirm', MIA), action.send('reply', { ...MIA, text: 'yes' })]);
    expect((await votes()).map(codeOf)).toEqual(['ok', 'ok']);
    await action.send('amend', lowered(action, 400, { by: 'max' }));
    expect((await votes()).map(codeOf)).toEqual(['409 stale', '409 stale']);
    expect((await action.read()).approval.stages[0].votes).toEqual([]);
  });

  test.concurrent('with no dedupeKey, amended arguments keep their own twins away too', async () => {
    const action = await awaitingManager({ code: 'tiered_by_arguments' });
    const proposeAmount = (amount) =>
      service().post(
        '/v1/actions',
        proposal('tiered_by_arguments', action.order, { arguments: { ...action.arguments, amount } }),
      );
    await proposeAmount(100);
    expect(codeOf(await action.send('amend', lowered(action, 100)))).toBe('409 duplicate_action');
    await action.send('amend', lowered(action, 15));
    for (const amount of [15, 300])
      expect(await proposeAmount(amount)).toMatchObject({ status: 200, body: { id: action.id } });

    await action.send('decline', MIA);
    await desk.temporal.workflow.getHandle(action.workflow_id).result();
    expect((await proposeAmount(15)).body.id).not.toBe(action.id);
  });

  test.concurrent('a number that has been rounded is refused by the client and in a signal too', async () => {
    const action = await awaitingManager({ review: () => 'keep' });
    const rounded = { ...action.arguments, amount: 2 ** 53 + 2 };
    const refusal = { code: 'invalid_request', errors: [{ path: 'arguments.amount' }] };
    await expect(
      desk.parley.actions.create(proposal('tiered', action.order, { arguments: rounded })),
    ).rejects.toMatchObject(refusal);
    await expect(
      desk.parley.actions.amend(action.id, { arguments: rounded, ...MIA }, { waitS: 30 }),
    ).rejects.toMatchObject(refusal);
  });

  test.concurrent('an amendment that is refused in any way changes nothing', async () => {
    const action = await awaitingManager({
      review: (_before, { amount }) => ({ 400: 'refuse', 500: true })[amount] ?? 'keep',
      preview: (_ctx, { calls }) =>
        calls.at(-1).args.amount === 7 ? Promise.reject(new ActionRefusedError('Odd')) : 'Sure?',
      approval: ({ amount }) => (amount === 8 ? null : [CUSTOMER, MANAGER]),
    });
    const otherOrder = lowered({ order: shop.order() }, 100);
    const bodies = [400, 500, -1, 7, 8].map((amount) => lowered(action, amount));
    const codes = [];
    for (const body of [...bodies, otherOrder, lowered(action, 100, BY)])
      codes.push(codeOf(await action.send('amend', body)));
    expect(codes.join(', ')).toBe(
      '403 forbidden, 403 forbidden, 400 invalid_request, 403 forbidden, 503 unavailable, 403 forbidden, 403 not_authorized',
    );
    expect(await action.read()).toMatchObject({ arguments: { amount: 300 }, approval: { revision: 1, stage: 1 } });

    const plain = await propose({ api: service() }, 'refund', shop.order());
    expect(codeOf(await plain.send('amend', { arguments: {}, ...BY }))).toBe('403 forbidden');
  });

  test.concurrent.each([
    ['no value', () => undefined, /must be a list/],
    ['an unknown group', () => [{ by: 'group:manager' }], /not one of the configured groups/],
    ['a group that fails', () => [{ by: 'group:broken' }], /Down/],
    ['too few people', () => [MANAGER, { ...MANAGER, count: 2 }], /approval\.1 could be met by too few/],
  ])('a policy with %s fails the action, and the log says why', async (_name, approval, cause) => {
    const action = await refund(10, { approval });
    expect([action.status, action.order.ledger]).toEqual(['failed', []]);
    expect((await loggedWith({ action: action.id })).cause).toMatch(cause);
  });

  test.concurrent('a policy may refuse', async () => {
    const approval = () => Promise.reject(new ActionRefusedError('Too much'));
    expect(await refund(10, { approval })).toMatchObject({ status: 'refused', message: 'Too much' });
  });

  test.concurrent('a stage reminds and escalates, and a group is asked again at each vote', async () => {
    const [leaver, newcomer] = [unique('director'), unique('director')];
    directors.add(leaver);
    const stage = { ...MANAGER, remindAfterS: [0.1], escalate: { afterS: 0.2, to: 'group:directors' } };
    const action = await refund(300, { approval: () => [stage] });
    await Promise.all([announced(action, 'action.reminder'), announced(action, 'action.escalated')]);

    directors.delete(leaver);
    for (const by of [leaver, newcomer])
      expect(codeOf(await action.send('confirm', { by }))).toBe('403 not_authorized');
    directors.add(newcomer);
    expect((await action.send('confirm?wait=30', { by: newcomer })).body.status).toBe('succeeded');
  });

  test.concurrent('authorizeConfirmation must allow each vote too, and cannot let a stranger in', async () => {
    const authorize = ({ confirmedBy }) => confirmedBy !== 'mia';
    const action = await awaitingManager({ code: 'tiered_and_guarded', authorize });
    for (const by of ['mia', 'stranger'])
      expect(codeOf(await action.send('confirm', { by }))).toBe('403 not_authorized');
    expect(codeOf(await action.send('amend', lowered(action, 100)))).toBe('403 not_authorized');
    expect((await action.send('confirm?wait=30', { by: 'max' })).body.status).toBe('succeeded');
  });

  test.concurrent('plain signals vote and amend, and a Reset afterwards executes nothing', async () => {
    const action = await refund(300);
    const workflow = operator(action.workflow_id);
    await workflow.signal('confirm', BY);
    await workflow.signal('amend', lowered(action, 250));
    await eventually(async () => expect(await workflow.run('metadata')).toMatch(/group:managers[^]*"revision":2/));
    await workflow.signal('confirm', { ...MIA, revision: 2 });
    await action.reaches('succeeded');

    await workflow.reset();
    expect(await action.reaches('unknown_outcome')).toMatchObject({
      arguments: { amount: 250 },
      approval: { revision: 2 },
    });
    expect(action.order.ledger).toHaveLength(1);
  });

  test.concurrent('with no worker, an early vote that is sent again after its turn has come counts', () => {
    const own = createShop();
    const settings = { actions: [{ ...own.actions[0], approval: [CUSTOMER, MANAGER] }], groups: { managers: ['mia'] } };
    return withParley(settings, {}, async (parley) => {
      const action = await propose(parley, 'refund', own.order());
      await parley.stopWorker();
      const handle = parley.temporal.workflow.getHandle(action.workflow_id);
      for (const vote of [MIA, BY, MIA])
        await handle.signal('confirm', vote, { id: vote.by, at: new Date().toISOString() });
      expect((await action.read()).processing).toMatchObject([{ command: 'confirm', ...MIA }, BY, MIA]);
      await parley.startWorker();
      expect(await action.reaches('succeeded')).not.toHaveProperty('processing');
    });
  });

  test.concurrent('a URL host serves approval and amend', () => {
    const replies = {
      preview: ({ arguments: { amount } }) => ({ prompt: `Refund ${amount}?` }),
      approval: () => ({ stages: [CUSTOMER, { by: ['user:mia'], timeout_s: 600, remind_after_s: [300] }] }),
      amend: ({ before, after }) => ({ decision: after.amount < before.amount ? 'keep' : 'refuse' }),
      execute: () => ({ message: 'Paid' }),
    };
    const serve = ({ body }) => replies[body.hook](body);
    return withHost(serve, ({ url, secret, calls }) => {
      const remote = { code: 'remote', description: 'Refund', input: {}, url, secret, hooks: ['approval', 'amend'] };
      return withParley({ actions: [remote] }, {}, async (own) => {
        const action = await propose(own, 'remote', { id: 'A' }, { arguments: { amount: 300 } });
        const { body } = await action.send('confirm', BY);
        expect(Date.parse(body.expires_at) - Date.parse(body.approval.stages[1].opened_at)).toBe(600_000);
        expect((await action.send('amend', { arguments: { amount: 400 }, ...MIA })).status).toBe(403);
        expect((await action.send('amend', { arguments: { amount: 150 }, ...MIA })).body.prompt).toBe('Refund 150?');
        await action.send('confirm?wait=30', { ...MIA, revision: 2 });
        expect(calls.at(-1).body).toMatchObject({ hook: 'execute', arguments: { amount: 150 }, approvals: [BY, MIA] });
      });
    });
  });
});

describe('access', () => {
  const ROUTES = ['GET', 'GET /type', 'POST /confirm', 'POST /decline', 'POST /reply', 'POST /amend'];
  const BODIES = { '/reply': { text: 'hm' }, '/amend': { arguments: {} } };
  const statusesFor = (api, { path }) =>
    Promise.all(
      ROUTES.map(async (route) => {
        const [method, verb = ''] = route.split(' ');
        return (await api.call(method, path + verb, method === 'POST' ? (BODIES[verb] ?? {}) : undefined)).status;
      }),
    );
  const idsIn = async (api, path) => (await api.get(path)).body.items.map((item) => item.data?.id ?? item.id);

  test.concurrent("a manager's token reaches what is addressed to them, and nothing else of its session", async () => {
    const session_id = unique();
    const [mia, outsider] = await Promise.all([person('mia'), person('zoe')]);
    const [addressed, notYet, small] = await Promise.all([
      awaitingManager({ session_id }),
      refund(300, { session_id }),
      refund(100, { session_id }),
    ]);
    const [forAnyone, forManagers] = await Promise.all(
      [undefined, ['group:managers']].map((to) => ask({ api: service() }, { session_id, to })),
    );

    expect(await statusesFor(outsider, addressed)).toEqual([404, 404, 404, 404, 404, 404]);
    expect(await statusesFor(mia, small)).toEqual([404, 404, 404, 404, 404, 404]);
    expect(await statusesFor(mia, notYet)).toEqual([404, 404, 403, 403, 403, 403]);
    expect((await mia.post(`${notYet.path}/confirm`)).body).not.toHaveProperty('resource');
    for (const verb of ['cancel', 'retry', 'resolve'])
      expect((await mia.post(`${addressed.path}/${verb}`)).status).toBe(403);
    expect((await mia.post(`/v1/sessions/${session_id}/cancel`)).status).toBe(403);
    expect((await mia.get(forAnyone.path)).status).toBe(404);
    expect((await mia.post(`${forAnyone.path}/answer`, pick('Small'))).status).toBe(404);
    expect(
      (await outsider.post(`/v1/sessions/${session_id}/reply`, { text: 'yes' }, { 'idempotency-key': 'm1' })).status,
    ).toBe(404);

    const inSession = `?session_id=${session_id}`;
    await eventually(async () => {
      for (const filter of ['', '&awaiting=me']) {
        expect(await idsIn(mia, `/v1/actions${inSession}${filter}`)).toEqual([addressed.id]);
        expect(await idsIn(mia, `/v1/clarifications${inSession}${filter}`)).toEqual([forManagers.id]);
      }
      expect(await idsIn(service(), `/v1/actions${inSession}&awaiting=mia`)).toEqual([addressed.id]);
      expect(new Set(await idsIn(mia, `/v1/events${inSession}`))).toEqual(new Set([addressed.id, forManagers.id]));
    });
    for (const list of ['actions', 'clarifications', 'events'])
      expect(await idsIn(outsider, `/v1/${list}${inSession}`)).toEqual([]);

    expect((await mia.get(`${addressed.path}/type`)).body.input_schema.required).toContain('amount');
    expect((await mia.command(`${addressed.path}/amend`, lowered(addressed, 250))).status).toBe(200);
    const done = await mia.command(`${addressed.path}/confirm?wait=30`, { revision: 2, by: 'max' });
    expect(done.body).toMatchObject({ status: 'succeeded', approval: { stages: [{}, { votes: [MIA] }] } });
    expect((await mia.get(addressed.path)).body).not.toHaveProperty('metadata');
  });

  test.concurrent(
    "staff's notes reach neither the customer nor an agent, and only service names an operator",
    async () => {
      const action = await awaitingManager({ execute: () => Promise.reject(new Error('SECRET cause')) });
      const [customer, mia, max] = await Promise.all([
        person('cus_1', action.session_id),
        person('mia'),
        person('max'),
      ]);
      const agent = desk.api.as('agent-key');
      expect((await mia.post(`${action.path}/confirm`, { operator: 'root' })).body.code).toBe('forbidden');
      expect((await agent.post(`${action.path}/cancel`, { operator: 'root' })).body.code).toBe('forbidden');
      await mia.command(`${action.path}/amend`, lowered(action, 250, { reason: 'SECRET reason' }));
      await mia.command(`${action.path}/confirm?wait=30`, { revision: 2, text: 'SECRET text' });
      await action.send(
        'resolve',
        { outcome: 'applied', by: 'ops', note: 'SECRET note' },
        { 'idempotency-key': unique() },
      );

      const secretsIn = (value) => [...new Set(JSON.stringify(value).match(/(?<=SECRET )\w+/g))].sort();
      const inSession = `?session_id=${action.session_id}`;
      const seenBy = (api) =>
        eventually(async () => {
          const paths = [action.path, `/v1/actions${inSession}&expand=true`, `/v1/events${inSession}`];
          const bodies = await Promise.all(paths.map(async (path) => (await api.get(path)).body));
          for (const body of bodies) expect(JSON.stringify(body)).toContain('succeeded');
          return secretsIn(bodies);
        });
      expect(await Promise.all([service(), max, customer, agent].map(seenBy))).toEqual([
        ['cause', 'note', 'reason', 'text'],
        ['reason', 'text'],
        [],
        [],
      ]);
      const conflict = await customer.post(`${action.path}/decline`);
      expect([conflict.body.resource.id, secretsIn(conflict.body)]).toEqual([action.id, []]);
    },
  );

  test.concurrent('only those whom a question is addressed to may respond, by any way', async () => {
    const api = service();
    const asked = await ask({ api }, { to: ['user:zoe', 'group:managers'] });
    const customer = await person('cus_1', asked.session_id);
    expect(codeOf(await customer.command(`${asked.path}/answer`, pick('Small')))).toBe('404 not_found');
    expect(codeOf(await api.command(`${asked.path}/decline`, {}))).toBe('403 not_authorized');
    await desk.temporal.workflow.getHandle(asked.workflow_id).signal('answer', pick('Small', 'stranger'));
    const { body } = await api.command(`${asked.path}/answer`, { ...pick('Large', 'max'), operator: 'agent-7' });
    expect(body.response).toMatchObject({ by: 'max', operator: 'agent-7', answers: [{ selected_labels: ['Large'] }] });

    const session_id = unique();
    const twins = await Promise.all([['user:a'], ['user:b']].map((to) => ask({ api }, { session_id, to })));
    expect(twins[0].id).not.toBe(twins[1].id);
    for (const to of [['group:manager'], ['mia'], []]) {
      expect((await api.post('/v1/clarifications', question({ to }))).body.errors[0].path).toMatch(/^to/);
    }
    // On a busy machine the check can begin so late that it is retried, and the answer gets 202.
    await eventually(async () => {
      const unreachable = await ask({ api }, { to: ['group:broken'] });
      expect(codeOf(await api.post(`${unreachable.path}/answer`, pick('Small')))).toBe('503 unavailable');
    });
  });
});
