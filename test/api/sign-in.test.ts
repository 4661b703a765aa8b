import { join } from 'node:path';
import { createServer } from '../../src/api/server';
import { checkConfig } from '../../src/config';
import { weakSecrets } from '../../src/config/auth';
import { AUDIENCE, startProvider } from '../support/oidc-provider.mjs';
import { eventually, inTime, startParley, unique } from '../support/parley';
import { folderWith } from '../support/processes';
import { restClient } from '../support/rest';

const KEY = 'a service key of some length';
let provider, desk, service, second, otherTenant;
const servers = [];

/** Another API process, which shares nothing with the first but its configuration and Temporal. */
function startApi(changes = {}) {
  const server = createServer({ ...desk.config, ...changes, client: desk.temporal });
  servers.push(server);
  return server.listen({ port: 0, host: '127.0.0.1' });
}

beforeAll(async () => {
  provider = await startProvider();
  const isOperator = (claims) => {
    if (claims.sub.startsWith('broken')) throw new Error('The directory is away');
    return claims.groups?.includes('support-ops');
  };
  const oidc = { ...provider.options, subjectClaim: 'email', audience: AUDIENCE, isOperator };
  const auth = { keys: [{ key: KEY, role: 'service' }], oidc, corsOrigins: ['*'] };
  desk = await startParley({ auth, database: `file:${join(folderWith(), 'parley.db')}` });
  service = desk.api.as(KEY);
  [second, otherTenant] = await Promise.all([
    startApi(),
    startApi({ taskQueue: unique('queue'), database: undefined }),
  ]);
  provider.open([`${desk.url}/auth/callback`]);
});

afterEach(() => Object.assign(provider, { down: false, replies: {}, idTokenS: 3600 }));
afterAll(async () => {
  await Promise.all(servers.map((server) => server.close()));
  await desk.close();
  provider.close();
});

/** A browser in which `who` is known to the provider. */
function browserOf(who = unique('mia')) {
  const jar = new Map(who ? [['who', who]] : []);
  const cookie = () => [...jar].map((pair) => pair.join('=')).join('; ');
  async function visit(url) {
    const response = await fetch(url, { redirect: 'manual', headers: { cookie: cookie() } });
    const cookies = response.headers.getSetCookie();
    for (const [, name, value] of cookies.map((line) => /^([^=]+)=([^;]*)/.exec(line))) {
      if (value) jar.set(name, value);
      else jar.delete(name);
    }
    const location = response.headers.get('location');
    return { status: response.status, text: await response.text(), cookies, next: location && new URL(location, url) };
  }
  /** Goes through the provider, and gives the address that it sends the browser back to. */
  async function atProvider(page = '') {
    let next = new URL(`${desk.url}/auth/sign-in?return_to=${encodeURIComponent(page)}`);
    while (next.pathname !== '/auth/callback') ({ next } = await visit(next));
    return next;
  }
  const api = (url = desk.url) => restClient(url, { cookie: cookie() });
  const me = (url = desk.url) => api(url).get('/v1/me');
  return {
    subject: `${who}@example.test`,
    jar,
    cookie,
    visit,
    atProvider,
    api,
    me,
    signIn: async (page) => visit(await atProvider(page)),
  };
}

async function signedIn(who = undefined) {
  const browser = browserOf(who);
  expect(await browser.signIn()).toMatchObject({ status: 303 });
  return browser;
}

async function expectRefused(browser, url, status, words) {
  expect(await browser.visit(url)).toMatchObject({ status, text: expect.stringContaining(words) });
  expect((await browser.me()).status).toBe(401);
}

const ask = async (more = {}) =>
  (await service.post('/v1/clarifications', { session_id: unique(), questions: [{ prompt: 'Why?' }], ...more })).body;
const ANSWER = { answers: [{ question_id: 'q1', custom_text: 'Because' }] };

test('a sign-in begun on one process ends on another, and holds on one that starts later, but not for another tenant', async () => {
  const mia = browserOf();
  const back = await mia.atProvider('#action=a1&q=lamp');
  const { next, cookies } = await mia.visit(second + back.pathname + back.search);
  expect(next.href).toBe(`${second}/#action=a1&q=lamp`);
  expect(cookies.at(-1)).toMatch(/login=.*; HttpOnly; SameSite=Lax$/);
  expect((await mia.me(await startApi())).body).toMatchObject({ role: 'person', subject: mia.subject });
  expect((await mia.me(otherTenant)).status).toBe(401);

  const [hers, others] = await Promise.all([ask({ to: [`user:${mia.subject}`] }), ask()]);
  expect((await mia.api().get(`/v1/clarifications/${others.id}`)).status).toBe(404);
  const answered = await mia.api().command(`/v1/clarifications/${hers.id}/answer`, { ...ANSWER, by: 'max' });
  expect(answered.body.response.by).toBe(mia.subject);
  // A token that has ended is not made good by the cookie.
  expect((await mia.api().as('ended').get('/v1/me')).status).toBe(401);
});

test.each([
  'https://elsewhere.test/',
  '//elsewhere.test',
  '/\\elsewhere.test',
  'javascript:alert(1)',
  '#token=theirs',
  `#q=${'x'.repeat(3000)}`,
])('a return to %.30s leads to the console', async (page) =>
  expect((await browserOf().signIn(page)).next.href).toBe(`${desk.url}/`),
);

test('over HTTPS the cookie is for that host alone, and abandoned attempts do not pile up', async () => {
  const url = await startApi({ publicUrl: 'https://parley.example.test/desk/' });
  const mia = browserOf();
  for (let tries = 0; tries < 6; tries++) await mia.visit(`${url}/auth/sign-in`);
  const { next, cookies } = await mia.visit(`${url}/auth/sign-in`);
  expect(next.searchParams.get('redirect_uri')).toBe('https://parley.example.test/desk/auth/callback');
  expect(cookies.at(-1)).toMatch(/^__Host-.*; Secure$/);
  expect([...mia.jar.keys()].filter((name) => name.includes('try-'))).toHaveLength(4);
});

test("a wrong state, or another browser's, lets nobody in and spoils nothing", async () => {
  const mia = browserOf();
  const back = await mia.atProvider();
  await expectRefused(mia, back.href.replace('state=', 'state=x'), 400, 'not begun in this browser');
  await expectRefused(browserOf(), back, 400, 'not begun in this browser');
  expect((await mia.visit(back)).status).toBe(303);
});

test('a code works once, even with a copy of its cookie', async () => {
  const [mia, copy] = [browserOf(), browserOf()];
  const back = await mia.atProvider();
  for (const [name, value] of mia.jar) copy.jar.set(name, value);
  expect((await mia.visit(back)).status).toBe(303);
  await expectRefused(copy, back, 400, 'This sign-in has been used already');
});

test('another issuer is refused, in the answer and in the metadata', async () => {
  const mia = browserOf();
  const back = await mia.atProvider();
  back.searchParams.set('iss', 'https://elsewhere.test');
  await expectRefused(mia, back, 401, 'another issuer');
  provider.replies['/.well-known/openid-configuration'] = { issuer: 'https://elsewhere.test' };
  await expectRefused(mia, `${desk.url}/auth/sign-in`, 401, 'another issuer');
});

test.each([
  ['unverified-1', 403, 'address is not verified'],
  ['broken-1', 503, 'isOperator failed'],
  [null, 403, 'was cancelled'],
])('the account %s is told why it is not let in', async (who, status, words) => {
  const browser = browserOf(who);
  await expectRefused(browser, await browser.atProvider(), status, words);
});

test('a provider that is down lets nobody in at either step, and ends no login', async () => {
  const [mia, max] = [browserOf(), await signedIn()];
  const [back, token] = [await mia.atProvider(), await provider.accessToken('max')];
  provider.down = true;
  await expectRefused(mia, back, 503, 'provider is not answering');
  await expectRefused(mia, `${desk.url}/auth/sign-in`, 503, 'provider is not answering');
  expect((await restClient(second).as(token).get('/v1/me')).status).toBe(503);
  expect((await max.me()).status).toBe(200);
  provider.down = false;
  expect((await restClient(second).as(token).get('/v1/me')).status).toBe(200);
});

test('after a rotation the new key works at once, and one that is not published does not', async () => {
  const oldKeys = await (await fetch(`${provider.options.issuer}/jwks`)).json();
  const oldToken = await provider.accessToken('mia');
  expect((await desk.api.as(oldToken).get('/v1/me')).status).toBe(200);
  provider.open();
  await signedIn();
  expect((await desk.api.as(await provider.accessToken('mia')).get('/v1/me')).status).toBe(200);
  const refused = await desk.api.as(oldToken).get('/v1/me');
  expect(refused).toMatchObject({ status: 401, body: { detail: expect.stringContaining('not signed with a key') } });

  provider.replies['/jwks'] = oldKeys;
  const max = browserOf();
  await expectRefused(max, await max.atProvider(), 401, 'not signed with a key');
});

test('an access token counts only for its audience, with a verified address, until its subject is revoked', async () => {
  const me = async (...token) => (await desk.api.as(await provider.accessToken(...token)).get('/v1/me')).body;
  expect(await me('ops-2')).toMatchObject({ role: 'service', subject: 'ops-2@example.test' });
  expect(await me('text-2')).toMatchObject({ role: 'person' });
  expect(await me('mia', 'https://other.example.test')).toMatchObject({
    status: 401,
    detail: expect.stringContaining('audience'),
  });
  expect(await me('unverified-2')).toMatchObject({ status: 401, detail: expect.stringContaining('not verified') });
  const token = await provider.accessToken('ops-2');
  await service.post('/v1/tokens/revoke', { subject: 'ops-2@example.test' });
  expect((await desk.api.as(token).get('/v1/me')).body.detail).toMatch('revoked');
});

test('a tab that shows one person does not act as the next to sign in on that browser', async () => {
  const [mia, max] = await Promise.all([signedIn(), signedIn()]);
  const { id } = await ask({ to: [`user:${mia.subject}`, `user:${max.subject}`] });
  const answer = ({ subject }) =>
    max.api().post(`/v1/clarifications/${id}/answer`, ANSWER, { 'parley-subject': encodeURIComponent(subject) });
  expect((await answer(mia)).status).toBe(401);
  expect((await answer(max)).status).toBeLessThan(300);
});

test('an operator is service, and cannot act under another name', async () => {
  const sam = await signedIn(unique('ops'));
  expect((await sam.me()).body).toMatchObject({ role: 'service', subject: sam.subject });
  for (const named of [{}, { operator: 'somebody else' }]) {
    const { id } = await ask();
    const { body } = await sam.api().command(`/v1/clarifications/${id}/answer`, { ...ANSWER, by: 'cus_1', ...named });
    expect(body.response).toMatchObject({ by: 'cus_1', operator: sam.subject });
  }
  const minted = await sam.api().post('/v1/tokens', { subject: 'mia' });
  const linked = await sam.api().post('/v1/links', { subject: 'mia', resource_id: 'any' });
  for (const { body } of [minted, linked])
    expect(body).toMatchObject({ status: 403, detail: expect.stringContaining('service key') });
});

test('an operator counts once in an action, whatever names they enter, and however', async () => {
  const [sam, kim] = await Promise.all([signedIn(unique('ops')), signedIn(unique('ops'))]);
  const approval = [{ by: ['user:mia', 'user:max', `user:${sam.subject}`], count: 2 }];
  const proposal = { executor: 'caller', code: 'pay', customer: { id: 'c' }, approval, remember: true };
  const session_id = unique();
  const { id } = (await service.post('/v1/actions', { ...proposal, session_id, arguments: {} })).body;
  await service.get(`/v1/actions/${id}?wait=60&until=prepared`);
  const send = (api, name, body) => api.command(`/v1/actions/${id}/${name}`, body);

  expect((await send(sam.api(), 'confirm', { by: 'mia', remember_s: 60 })).status).toBe(403);
  const both = await Promise.all(['mia', 'max'].map((by) => send(sam.api(), 'confirm', { by, signed_in: false })));
  expect(both.map(({ status }) => status).sort()).toEqual([200, 403]);
  const by = both[0].status === 200 ? 'max' : 'mia';
  for (const refused of [
    await send(sam.api(), 'reply', { by, text: 'yes' }),
    await send(sam.api(), 'confirm', { by: sam.subject }),
    await send(service, 'confirm', { by: sam.subject }),
  ])
    expect(refused.body).toMatchObject({ status: 403, detail: expect.stringContaining('counts once') });
  await sam.api().command(`/v1/sessions/${session_id}/reply`, { by, text: 'yes', received_at: new Date() });
  expect((await service.get(`/v1/actions/${id}`)).body.status).toBe('awaiting_confirmation');
  expect((await send(kim.api(), 'confirm', { by })).body.status).toBe('approved');
});

test.each([{ origin: 'https://elsewhere.test' }, { 'sec-fetch-site': 'same-site' }, { origin: 'null' }])(
  'a write with the cookie from %j is refused, and so is a sign-out',
  async (headers) => {
    const sam = await signedIn(unique('ops'));
    const { id } = await ask();
    expect((await sam.api().post(`/v1/clarifications/${id}/answer`, ANSWER, headers)).status).toBe(403);
    expect((await sam.api().post('/auth/sign-out', undefined, headers)).status).toBe(403);
    expect((await sam.api().get(`/v1/clarifications/${id}`)).body.status).toBe('pending');
  },
);

test('sign-out, revoking, erasure and expiry each end the login and its stream, on another process too', async () => {
  async function withStream(who) {
    const browser = await signedIn(unique(who));
    const headers = { cookie: browser.cookie(), accept: 'text/event-stream' };
    const response = await fetch(`${second}/v1/events`, { headers });
    expect(response.status).toBe(200);
    // It keeps the cookie as it is now, whatever the browser is told to forget.
    return { ...browser, copy: browser.api(second), ended: response.text().catch(() => undefined) };
  }
  const [leaver, revoked, erased, stayer] = await Promise.all(['mia', 'ops', 'mia', 'mia'].map(withStream));
  expect((await leaver.api().post('/auth/sign-out')).status).toBe(204);
  await service.post('/v1/tokens/revoke', { subject: revoked.subject });
  expect((await service.post('/v1/erasures', { subject: erased.subject })).status).toBeLessThan(300);
  const expired = await inTime((seconds) => {
    provider.idTokenS = seconds + 1;
    return withStream('mia');
  });

  for (const { ended, copy } of [leaver, revoked, erased, expired]) {
    await ended;
    await eventually(async () => expect((await copy.get('/v1/me')).status).toBe(401));
  }
  expect((await stayer.me()).status).toBe(200);
  provider.idTokenS = 3600;
  await revoked.signIn();
  expect((await revoked.me()).status).toBe(200);
});

test('the configuration refuses an issuer in the clear or an unset secret, and knows a guessable one', () => {
  const auth = (changes) => ({ oidc: { ...provider.options, ...changes } });
  expect(() => checkConfig({ auth: auth({ issuer: 'http://login.example.test' }) })).toThrow('auth.oidc.issuer');
  expect(() => checkConfig({ auth: auth({ clientSecret: undefined }) })).toThrow('environment variable');
  expect([...weakSecrets(auth({ clientSecret: 'short' }))]).toEqual([expect.stringContaining('Set auth.tokenSecret')]);
});
