import pMap from 'p-map';
import { Parley } from '../../src/sdk/http';
import { gate } from '../actions/support';
import { chatDesk, paid, refund, sees, slowPreviews } from '../connectors/support';
import { eventually, unique } from '../support/parley';
import { takeAway } from './outage';

/*
 * Every way to approve a refund, against every reason to refuse, under every fault. A new one is one more row.
 * Each cell has its own refund, which waits for a group with one manager in it.
 */

const KEY = 'the-service-key-of-these-tests';
/** With many more, a slow machine spends each cell's patience on the others. */
const AT_ONCE = 8;
const LIMIT = { name: 'day', sum: ({ amount }) => amount, windowS: 86_400, max: 299, over: [{ by: 'user:director' }] };
const ignore = () => undefined;
/** By order: the arguments that a room's agent has yet to propose. */
const toPropose = new Map();

async function propose({ desk, session_id, code, args }) {
  const body = { session_id, code, customer: { id: 'customer' }, arguments: args };
  return (await desk.parley.actions.create(body)).id;
}

const tokenFor = async ({ service, sender }) => (await service.tokens.create({ subject: sender.subject })).token;
const cardOf = async ({ desk, manager }) => (await sees(desk.slack, manager.slack, 'Refund 300'))[0];

/**
 * - `setUp` does what must come first, before any fault.
 * - `open` proposes the refund and gives its id.
 * - `ready` prepares the sender's approval of revision 1, and gives the function that delivers it.
 * - `heard` waits until a delivery that returns early has been dealt with.
 * - `only` and `never` name the reasons that can and cannot arise.
 */
const WAYS = {
  REST: {
    hasCredential: true,
    async ready(scene) {
      const api = scene.desk.api.as(await tokenFor(scene));
      return () => api.post(`/v1/actions/${scene.id}/confirm`, { revision: 1 });
    },
  },
  'the HTTP client': {
    hasCredential: true,
    async ready(scene) {
      const { actions } = new Parley({ url: scene.desk.url, token: await tokenFor(scene) });
      return () => actions.confirm(scene.id, { revision: 1 }, { signal: AbortSignal.timeout(4000) }).catch(ignore);
    },
  },
  'the Temporal client': {
    ready:
      ({ desk, id, sender }) =>
      () =>
        desk.parley.actions.confirm(id, { by: sender.subject, revision: 1 }).catch(ignore),
  },
  'a tap': {
    inSlack: true,
    async ready(scene) {
      const tap = scene.desk.slack.press(scene.sender.slack, await cardOf(scene), 'Confirm');
      return () => scene.desk.slack.deliver(tap);
    },
  },
  'a link': {
    hasCredential: true,
    async ready({ desk, id, sender }) {
      const { url } = await desk.parley.links.create({ resource_id: id, subject: sender.subject });
      return () => desk.press(url, { decision: 'confirm', revision: 1 });
    },
  },
  'a typed reply in a session': {
    ready({ desk, session_id, sender }) {
      const reply = { text: 'yes', by: sender.subject, received_at: new Date().toISOString() };
      return () => desk.parley.sessions.reply(session_id, reply, { idempotencyKey: 'message-1' }).catch(ignore);
    },
  },
  'a typed reply in a chat': {
    inSlack: true,
    async ready(scene) {
      const { slack, parley } = scene.desk;
      await eventually(async () =>
        expect((await parley.actions.get(scene.id)).notifications).toMatchObject([{ status: 'sent' }]),
      );
      const message = slack.message(scene.sender.slack, 'yes');
      return () => slack.deliver(message);
    },
    heard: ({ desk, sender }) =>
      eventually(() =>
        expect(desk.slack.seen(sender.slack).filter(({ text }) => !text.includes('Refund'))).not.toEqual([]),
      ),
  },
  'a typed reply in a room': {
    needsDatabase: true,
    // A room's message has no time but that of its arrival.
    never: ['an old revision'],
    async open(scene) {
      const { rooms } = scene.desk.parley;
      const { id } = await rooms.create({
        name: unique(),
        members: ['billing', 'greeter'].map((agent) => ({ handle: agent, agent })),
      });
      scene.session_id = id;
      toPropose.set(scene.args.order, scene.args);
      await rooms.post(id, { text: `@billing ${scene.args.order}`, by: 'customer', thread_id: 't' });
      return eventually(
        async () => (await rooms.events(id)).items.find(({ kind }) => kind === 'turn.waiting').payload.waiting_on,
      );
    },
    ready:
      ({ desk, session_id, sender }) =>
      () =>
        desk.parley.rooms
          .post(session_id, { text: 'yes', by: sender.subject, thread_id: 't' }, { idempotencyKey: 'yes' })
          .catch(ignore),
    heard: ({ desk, session_id }) =>
      eventually(async () => {
        const { items } = await desk.parley.rooms.events(session_id);
        const said = items.findIndex(({ payload }) => payload.text === 'yes');
        expect(said).toBeGreaterThan(0);
        expect(items.slice(said).map(({ kind }) => kind)).toContainEqual(
          expect.stringMatching(/^turn\.|^room\.activity/),
        );
      }),
  },
  'a tool call that a policy approves': {
    only: ['a cancelled session', 'a pause', 'a limit', 'a repeat'],
    // Nobody is asked, so the refund can be stopped only while its preview runs.
    opensInFault: true,
    async open(scene) {
      const { desk, session_id, args } = scene;
      scene.preview = gate();
      slowPreviews.set(args.order, scene.preview.opened);
      const call = { session_id, customer: { id: 'customer' }, arguments: { ...args, stages: [] } };
      scene.call = () => desk.parley.tools.call(scene.code, call);
      return (await scene.call()).id;
    },
    ready: (scene) => async () => {
      scene.preview.open();
      if (scene.reason.pays) await scene.call();
    },
  },
  'a grant': {
    hasCredential: true,
    never: ['an old revision', 'a stranger', 'a repeat'],
    opensInFault: true,
    async setUp(scene) {
      // With nobody left in the group, the refund would fail before any grant was tried.
      scene.members.unshift('a colleague');
      const id = await propose({ ...scene, args: { ...scene.args, order: unique('order') } });
      await scene.desk.parley.actions.get(id, { waitS: 30, until: 'prepared' });
      await scene.desk.parley.actions.confirm(id, { by: scene.manager.subject, remember_s: 3600 }, { waitS: 30 });
      [scene.grant] = (await scene.service.grants.list({ session_id: scene.session_id })).items;
      expect(scene.grant).toBeDefined();
    },
    open(scene) {
      scene.preview = gate();
      slowPreviews.set(scene.args.order, scene.preview.opened);
      return propose(scene);
    },
    ready: (scene) => scene.preview.open,
    heard: ({ desk, id }) => desk.parley.actions.get(id, { waitS: 60, until: 'prepared' }),
  },
};

/** `beforeFault` is for what needs a worker or the database. `ways` names the only ways on which it is tried. */
const REASONS = {
  'a cancelled session': {
    async befall({ desk, session_id, id }) {
      expect((await desk.parley.sessions.cancel(session_id)).cancelled).toEqual([id]);
    },
  },
  'an old revision': {
    beforeFault: true,
    async befall({ desk, id, args, manager }) {
      await desk.parley.actions.amend(id, { arguments: { ...args, amount: 200 }, by: manager.subject }, { waitS: 30 });
    },
  },
  'a stranger': { byStranger: true },
  'somebody who left the group': { befall: ({ members }) => members.pop() },
  'a revoked subject': {
    needsCredential: true,
    befall: ({ service, sender }) => service.tokens.revoke({ subject: sender.subject }),
  },
  'an erased subject': {
    needsCredential: true,
    beforeFault: true,
    async befall({ desk, sender }) {
      const { id } = await desk.parley.erasures.create({ subject: sender.subject });
      expect((await desk.parley.erasures.get(id, { waitS: 60 })).status).toBe('done');
    },
  },
  'an ended grant': {
    ways: ['a grant'],
    beforeFault: true,
    befall: ({ service, grant }) => service.grants.delete(grant.id),
  },
  'a pause': {
    ways: ['REST', 'a tap', 'a tool call that a policy approves', 'a grant'],
    code: 'paused_refund',
    befall: ({ service }) => service.pauses.create({ codes: ['paused_*'], reason: 'A drill', by: 'ops' }),
  },
  'a limit': {
    ways: ['REST', 'a tap', 'a tool call that a policy approves', 'a grant'],
    code: 'limited_refund',
    async heard({ desk, id }) {
      expect((await desk.parley.actions.get(id, { waitS: 60, until: 'prepared' })).over_limit).toEqual(['day']);
    },
  },
  'a repeat': { deliveries: 2, pays: true },
};

/** Each gives the function that ends it. */
const FAULTS = {
  'all is well': async () => ignore,
  'the worker is stopped': (desk) => desk.stopWorker().then(() => () => desk.startWorker()),
  'the database is away': (desk) => takeAway(desk.config.database),
};

const CELLS = Object.entries(WAYS).flatMap(([wayName, way]) =>
  Object.entries(REASONS)
    .filter(
      ([name, reason]) =>
        (way.only?.includes(name) ?? !way.never?.includes(name)) && (way.hasCredential || !reason.needsCredential),
    )
    .filter(([, reason]) => reason.ways?.includes(wayName) ?? true)
    .map(([reasonName, reason]) => ({ title: `${wayName}, and ${reasonName}`, way, reason })),
);

const billing = {
  actions: ['refund'],
  run({ prompt }) {
    const args = [...toPropose.values()].find(({ order }) => prompt.includes(order));
    return toPropose.delete(args?.order) ? { propose: { code: 'refund', arguments: args } } : 'Noted.';
  },
};

async function arrange(scene) {
  const { way } = scene;
  scene.id = await (way.open ?? propose)(scene);
  if (!way.opensInFault) await scene.desk.parley.actions.get(scene.id, { waitS: 30, until: 'prepared' });
  scene.deliver = await way.ready(scene);
}

async function deliver({ reason, deliver }) {
  for (let count = 0; count < (reason.deliveries ?? 1); count++) await deliver();
}

/** A refund that still waits is cancelled, behind whatever was delivered. So no payment can come later. */
async function outcomeOf(scene) {
  const { desk, id, way, reason, args } = scene;
  await way.heard?.(scene);
  await reason.heard?.(scene);
  if (!reason.pays) await desk.parley.actions.cancel(id).catch(ignore);
  const { status } = await desk.parley.actions.get(id, { waitS: 120, until: 'outcome' });
  return { status, paid: paid.get(args.order) ?? [] };
}

describe.each(Object.entries(FAULTS))('when %s', (faultName, fault) => {
  const groups = CELLS.map(() => []);
  const desk = chatDesk({
    actions: [{}, { code: 'paused_refund' }, { code: 'limited_refund', limits: [LIMIT] }].map((own) => ({
      ...refund,
      ...own,
      remember: true,
    })),
    auth: { keys: [{ key: KEY, role: 'service' }], tokenSecret: 'a-secret-that-signs-the-tokens-of-these-tests' },
    groups: Object.fromEntries(groups.map((members, index) => [`g${index}`, () => members])),
    agents: { billing, greeter: { run: () => 'Hello.' } },
    channels: { team: { agent: 'greeter' } },
    listCallsPerS: 200,
    journalSweepS: 0.5,
  });
  let scenes;

  /** A step that fails is its own cell's failure. */
  const each = (applies, step, concurrency = AT_ONCE) =>
    pMap(
      scenes,
      async (scene) => {
        try {
          if (!scene.error && applies(scene)) await step(scene);
        } catch (error) {
          scene.error = error;
        }
      },
      { concurrency },
    );

  beforeAll(async () => {
    const service = new Parley({ url: desk.url, token: KEY });
    scenes = CELLS.map(({ way, reason }, index) => {
      const person = () => (way.inSlack ? desk.person('slack') : desk.person());
      const manager = person();
      const members = groups[index];
      members.push(manager.subject);
      const args = { order: unique('order'), amount: 300, stages: [{ by: `group:g${index}` }] };
      const sender = reason.byStranger ? person() : manager;
      const { code = 'refund' } = reason;
      return { desk, service, way, reason, code, manager, members, sender, args, session_id: unique() };
    });
    const befall = (scene) => scene.reason.befall?.(scene);
    const judge = async (scene) => (scene.outcome = await outcomeOf(scene));
    const isHeldUp = ({ way }) => faultName === 'the database is away' && way.needsDatabase;

    await each(
      ({ way }) => way.setUp,
      (scene) => scene.way.setUp(scene),
    );
    await each(({ way }) => !way.opensInFault, arrange);
    await each(({ reason }) => reason.beforeFault, befall);
    const endFault = await fault(desk);
    await each(
      () => true,
      async (scene) => {
        if (scene.way.opensInFault) await arrange(scene);
        if (!scene.reason.beforeFault) await befall(scene);
        await deliver(scene);
        // An ordinary approval must go through while the database is still away.
        if (faultName !== 'the worker is stopped' && !isHeldUp(scene)) await judge(scene);
      },
      // With no worker, each delivery only waits for a verdict.
      faultName === 'the worker is stopped' ? Infinity : AT_ONCE,
    );
    await endFault();
    await each(isHeldUp, deliver);
    await each(({ outcome }) => !outcome, judge);
  }, 400_000);

  test.each(CELLS.map(({ title }, index) => [title, index]))('%s', (_title, index) => {
    const { error, outcome, reason } = scenes[index];
    if (error) throw error;
    expect(outcome).toEqual(reason.pays ? { status: 'succeeded', paid: [300] } : { status: 'cancelled', paid: [] });
  });
});
