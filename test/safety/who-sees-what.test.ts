import { setTimeout as pause } from 'node:timers/promises';
import { namesOf } from '../../src/config/sight';
import { cardsId, cardsKey } from '../../src/temporal/chat-ids';
import { chatDesk, FAST, sees } from '../connectors/support';
import { openStream } from '../journal/support';
import { eventually, startParley, unique } from '../support/parley';

const KEYS = Object.fromEntries(['service', 'agent', 'shop', 'other'].map((name) => [name, `${name}-`.repeat(8)]));
const managers = new Set();
/** What the function of the group `flaky` does, and what `authenticate` gives for each login. */
let flaky = () => ['fay'];
const logins = new Map();

const asksStaff = {
  run: ({ resumed }) =>
    resumed ? 'All is well.' : { ask: { to: ['group:managers'], questions: [{ prompt: 'Is this a fraud?' }] } },
};
const members = [
  { handle: 'clerk', agent: 'asksStaff' },
  { handle: 'quiet', agent: 'quiet' },
];
const desk = chatDesk({
  groups: { managers: () => [...managers], flaky: () => flaky() },
  agents: { asksStaff, quiet: { run: () => 'pass' } },
  channels: { shop: { rate: FAST, room: { members, routing: 'everyone' } } },
  auth: {
    keys: [
      { key: KEYS.service, role: 'service' },
      { key: KEYS.agent, role: 'agent' },
      { key: KEYS.shop, role: 'agent', sessionPrefix: 'shop:1' },
      { key: KEYS.other, role: 'agent', sessionPrefix: 'other:' },
    ],
    tokenSecret: 'secret-'.repeat(8),
    authenticate: ({ headers }) => logins.get(headers['x-login']),
  },
});
const { telegram, person } = desk;
const service = () => desk.api.as(KEYS.service);
const tokenOf = async (subject, ...session_ids) =>
  (await service().post('/v1/tokens', { subject, session_ids })).body.token;
const ask = (session_id, prompt, to) =>
  desk.parley.clarifications.create({ session_id, to, questions: [{ prompt, options: ['Yes', 'No'] }] });

describe('every reader, by every way of reading', () => {
  const people = Object.fromEntries(
    ['customer', 'companion', 'named', 'manager', 'leaver', 'director', 'stranger'].map((name) => [
      name,
      person('telegram', 'email'),
    ]),
  );
  const { customer, named, manager, leaver, director } = people;
  const session = `shop:${customer.telegram}`;
  const ALL = ['open', 'personal', 'staff', 'own', 'managed'];
  const SHARED = ['open', 'own', 'managed'];

  /*
   * `sees` is what `GET`, lists and the feed give. With no database, a list holds only what is in the reader's sessions.
   * A link is made for the reader's subject: the host picks who answers `open`, and a link names no session.
   */
  const READERS = [
    { reader: 'service', key: KEYS.service, sees: ALL },
    { reader: 'an agent', key: KEYS.agent, sees: ALL },
    { reader: 'an agent held to this session', key: KEYS.shop, sees: ALL },
    { reader: 'an agent held to others', key: KEYS.other, sees: [] },
    { reader: 'the customer', who: customer, sessions: [session], sees: SHARED, cards: SHARED, links: SHARED },
    { reader: "another shop's customer with the same id", who: customer, sessions: ['other:1'], sees: [] },
    {
      reader: 'somebody else in the session',
      who: people.companion,
      sessions: [session],
      sees: SHARED,
      cards: [],
      links: ['open'],
    },
    {
      reader: 'somebody who is named',
      who: named,
      sees: ['personal'],
      cards: ['personal'],
      links: ['open', 'personal'],
    },
    {
      reader: 'a manager',
      who: manager,
      sees: ['staff', 'managed'],
      cards: ['staff', 'managed'],
      links: ['open', 'staff', 'managed'],
    },
    {
      reader: 'a manager who has the session',
      who: manager,
      sessions: [session],
      sees: ['open', 'staff', 'own', 'managed'],
    },
    { reader: 'a manager who has left', who: leaver, sees: [], cards: [], links: ['open'] },
    { reader: 'the approver of a later stage', who: director, sees: [], cards: [], links: ['open'] },
    { reader: 'a stranger', who: people.stranger, sees: [], cards: [], links: ['open'] },
  ];

  const ids = {};
  let plain;
  const pathOf = (name) => `/v1/${ids[name].startsWith('act') ? 'actions' : 'clarifications'}/${ids[name]}`;
  const marksIn = (shown) => ALL.filter((name) => JSON.stringify(shown).includes(`mark-${name}`));
  const inOrder = (names) => ALL.filter((name) => names.includes(name));

  beforeAll(async () => {
    managers.add(manager.subject).add(leaver.subject);
    const stages = [{ by: 'group:managers' }, { by: director.name }];
    const made = {
      open: await ask(session, 'mark-open'),
      personal: await ask(session, 'mark-personal', [named.name]),
      staff: await ask(session, 'mark-staff', ['group:managers']),
      own: await desk.propose(customer.subject, { prompt: 'mark-own' }, session),
      managed: await desk.propose(customer.subject, { prompt: 'mark-managed', stages }, session),
    };
    for (const name of ALL) ids[name] = made[name].id;
    await eventually(() => expect(marksIn(telegram.seen(leaver.telegram))).toEqual(['staff', 'managed']));

    await eventually(() => expect(desk.mail.seen(leaver.email)).toHaveLength(2));

    managers.delete(leaver.subject);
    const answers = [{ question_id: 'q1', custom_text: 'mark-staff' }];
    await service().command(`${pathOf('staff')}/answer`, { by: manager.subject, answers });
    const amended = { order: unique(), prompt: 'mark-managed, amended', stages };
    await service().command(`${pathOf('managed')}/amend`, { by: manager.subject, revision: 1, arguments: amended });
    await sees(telegram, leaver.telegram, 'no longer yours', 'no longer yours');

    plain = await startParley({ ...desk.config, database: undefined }, { worker: false });
    await eventually(async () => expect(await listed(plain.api.as(KEYS.service))).toEqual(ALL));
  });
  afterAll(() => plain?.close());

  async function listed(api, query = `session_id=${session}`) {
    const pages = await Promise.all(['actions', 'clarifications'].map((flow) => api.get(`/v1/${flow}?${query}`)));
    return marksIn(pages.map(({ body }) => body));
  }

  test.each(READERS)('$reader', async ({ key, who, sessions = [], sees, cards, links }) => {
    const credential = key ?? (await tokenOf(who.subject, ...sessions));
    const api = desk.api.as(credential);
    const expected = inOrder(sees);
    const bodies = async (calls) => marksIn((await Promise.all(calls)).map(({ body }) => body));

    expect(await bodies(ALL.map((name) => api.get(pathOf(name))))).toEqual(expected);
    expect(await listed(api)).toEqual(expected);
    expect(await bodies([api.get(`/v1/events?session_id=${session}`)])).toEqual(expected);
    expect(await listed(plain.api.as(credential))).toEqual(key || sessions.includes(session) ? expected : []);
    if (key) return;

    expect(await listed(api, 'expand=true')).toEqual(expected);
    expect(await listed(api, 'q=mark-')).toEqual(expected);
    expect(await bodies([api.get('/v1/events')])).toEqual(expected);
    // The question has been answered, so this is refused with the resource, or as if there were none.
    const late = await api.post(`${pathOf('staff')}/decline`, {});
    expect([late.status, marksIn(late.body)]).toEqual(sees.includes('staff') ? [409, ['staff']] : [404, []]);
    if (!cards) return;

    await eventually(() => expect(marksIn(telegram.seen(who.telegram))).toEqual(inOrder(cards)));
    const pages = ALL.map(async (name) => {
      const { url } = await desk.parley.links.create({ resource_id: ids[name], subject: who.subject });
      return (await fetch(desk.local(url))).text();
    });
    expect(marksIn(await Promise.all(pages))).toEqual(inOrder(links));
  });

  test('a typed reply is told only of what its sender may see', async () => {
    const api = desk.api.as(await tokenOf(customer.subject, session));
    const { body } = await api.post(`/v1/sessions/${session}/reply`, { text: 'yes' }, { 'idempotency-key': unique() });
    expect([body.decision, marksIn(body)]).toEqual(['unclear', ['open', 'own']]);
  });

  test('an outcome is mailed to a manager, but not to one who has left', async () => {
    const outcomesOf = ({ email }) => desk.mail.seen(email).filter(({ text }) => text.includes('Answered'));
    await eventually(() => expect(outcomesOf(manager)).toHaveLength(1));
    await desk.temporal.workflow.getHandle(cardsId(cardsKey(desk.taskQueue, ids.staff))).result();
    expect(outcomesOf(leaver)).toEqual([]);
  });

  test("another shop's customer with the same id can decide nothing", async () => {
    const api = desk.api.as(await tokenOf(customer.subject, 'other:1'));
    const replies = await Promise.all([
      api.post(`${pathOf('own')}/confirm`, {}),
      api.post(`${pathOf('own')}/decline`, {}),
      api.post(`${pathOf('own')}/reply`, { text: 'yes' }),
      api.post(`${pathOf('own')}/amend`, { revision: 1, arguments: {} }),
      api.post(`/v1/sessions/${session}/reply`, { text: 'yes' }, { 'idempotency-key': unique() }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([404, 404, 404, 404, 404]);
    expect(await listed(api, 'awaiting=me')).toEqual([]);
  });
});

test("a room's question to the staff stays out of the customer's chat, which is told to wait", async () => {
  const [customer, manager] = [person('telegram'), person('telegram')];
  managers.add(manager.subject);
  telegram.say(customer.telegram, 'Where is my refund?');
  const [card] = await sees(telegram, manager.telegram, 'Is this a fraud?');
  await sees(telegram, customer.telegram, 'Waiting for an answer');
  telegram.say(manager.telegram, 'Not at all', { replyTo: card });
  await sees(telegram, customer.telegram, 'Waiting for an answer', 'All is well.');
});

test('a wait gives nothing to somebody who has left the group meanwhile', async () => {
  let asked = 0;
  flaky = () => (asked++, ['fay']);
  const question = await ask(unique(), 'Ship it?', ['group:flaky']);
  const api = desk.api.as(await tokenOf('fay'));
  // Its cards have been planned, so the next lookup is the wait's own.
  await eventually(() => expect(asked).toBeGreaterThan(0));
  const before = asked;
  const waited = api.get(`/v1/clarifications/${question.id}?wait=30`);
  await eventually(() => expect(asked).toBeGreaterThan(before));
  flaky = () => [];
  await desk.parley.clarifications.cancel(question.id);
  expect((await waited).status).toBe(404);
});

test("a group that hangs or fails holds up only its own people's lists and feeds", async () => {
  flaky = () => ['fay'];
  const session = unique();
  const [own, staff] = [await ask(session, 'Which order?'), await ask(unique(), 'Ship it?', ['group:flaky'])];
  const [customer, fay] = [desk.api.as(await tokenOf('cy', session)), desk.api.as(await tokenOf('fay', 'hers'))];
  const readAll = (api, query = '') =>
    Promise.all([api.get(`/v1/clarifications?${query}`), api.get(`/v1/events?${query}`)]);
  const holding = (id) => Array(2).fill(expect.stringContaining(id));
  const texts = (replies) => replies.map(({ body }) => JSON.stringify(body));
  expect(texts(await readAll(fay))).toEqual(holding(staff.id));

  const hung = [];
  flaky = () => new Promise((_resolve, reject) => hung.push(reject));
  const hers = readAll(fay);
  const first = await Promise.race([readAll(customer), hers.then(() => [])]);
  expect(texts(first)).toEqual(holding(own.id));
  expect((await readAll(fay, 'session_id=hers')).map(({ status }) => status)).toEqual([200, 200]);

  for (const reject of hung) reject(new Error('Away'));
  expect((await hers).map(({ status, body }) => [status, body.detail])).toEqual(
    Array(2).fill([503, expect.stringContaining('"flaky"')]),
  );
  flaky = () => ['fay'];
  expect(texts(await readAll(fay))).toEqual(holding(staff.id));
});

test('a member whom a failing group was not known to have is told what may be missing', async () => {
  flaky = () => Promise.reject(new Error('Away'));
  const session = unique();
  const [member, customer] = [desk.api.as(await tokenOf('new', 'hers')), desk.api.as(await tokenOf('cy', session))];
  const { next_cursor: start } = await desk.parley.events.list({ after: 'now' });
  const [staff, own] = [await ask(unique(), 'Ship it?', ['group:flaky']), await ask(session, 'Which order?')];
  const read = (api, after) => api.get(`/v1/events?after=${after}`);
  const his = await eventually(async () => {
    const { body } = await read(customer, start);
    expect(body.items).toMatchObject([{ data: { id: own.id } }]);
    return body.items[0].cursor;
  });
  const hers = (await read(member, (await read(member, start)).body.next_cursor)).body.next_cursor;
  const listed = (await member.get('/v1/clarifications')).body;

  flaky = () => ['fay', 'new'];
  expect((await read(member, hers)).body.code).toBe('cursor_lost');
  expect(listed).toMatchObject({ items: [], incomplete: true });
  expect((await read(member, start)).body.items).toMatchObject([{ data: { id: staff.id } }]);
  expect((await read(customer, his)).body).toEqual({ items: [], next_cursor: expect.stringMatching(/^[\d.]+$/) });
  expect((await member.get('/v1/clarifications')).body).not.toHaveProperty('incomplete');
});

test('a group that has never answered refuses those with no session, and is named once in the log', async () => {
  const warn = jest.fn();
  const context = { config: { groups: { away: () => Promise.reject(new Error('Away')) } }, log: { warn } };
  const namesWith = (sessionIds) => namesOf(context, { subject: 'cy', sessionIds }, { matters: async () => true });
  await expect(namesWith([])).rejects.toMatchObject({ status: 503 });
  expect(await namesWith(['chat-7'])).toEqual(['user:cy']);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('"away"'), { cause: expect.stringContaining('Away') }]]);
});

test('a key that is held to some sessions opens streams only to their chats', async () => {
  const open = (reply_to) =>
    desk.api
      .as(KEYS.shop)
      .post('/v1/streams', { channel: 'shop', stream_id: unique(), request_id: 'r', reply_to, session_id: 'shop:19' });
  expect([(await open('29')).status, (await open('19')).status]).toEqual([403, 201]);
});

test("a stream that was opened by the host's login ends with that login", async () => {
  const ENDINGS = {
    expiry: () => undefined,
    logout: (subject) => logins.delete(subject),
    'fewer sessions': (subject) => logins.set(subject, { role: 'person', subject, sessionIds: [] }),
    revocation: (subject) => service().post('/v1/tokens/revoke', { subject }),
  };
  const room = await desk.parley.rooms.create({ name: 'Desk', members });
  async function open(subject, path, expiresAt) {
    logins.set(subject, { role: 'person', subject, sessionIds: ['signed-in'], roomIds: [room.id], expiresAt });
    const stream = await openStream(desk.url + path, { 'x-login': subject });
    expect(stream.status).toBe(200);
    return stream;
  }
  const lasting = await open(unique(), '/v1/events?after=now&session_id=signed-in');
  const ended = Object.entries(ENDINGS).flatMap(([ending, end]) =>
    ['/v1/events?after=now', `/v1/rooms/${room.id}/events`].map(async (path) => {
      const subject = unique();
      const stream = await open(subject, path, ending === 'expiry' ? new Date(Date.now() + 4000) : undefined);
      await end(subject);
      const over = stream.take(Infinity).catch(() => undefined);
      const late = pause(20_000, `${path} outlasts ${ending}`, { ref: false });
      return Promise.race([over.then(() => 'ended'), late]);
    }),
  );
  expect(new Set(await Promise.all(ended))).toEqual(new Set(['ended']));

  const { id } = await ask('signed-in', 'Still there?');
  expect(await lasting.take(1)).toMatchObject([{ data: { id } }]);
  lasting.close();
  logins.set('expired', { role: 'service', expiresAt: Date.now() / 1000 - 1 });
  expect((await desk.api.get('/v1/me', { 'x-login': 'expired' })).status).toBe(401);
});
