import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { LoopbackMail } from '../../examples/chat-approvals/stand-ins/mail';
import { LoopbackSlack } from '../../examples/chat-approvals/stand-ins/slack';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { Provider } from '../../src/api/sign-in/provider';
import { freePort } from '../../src/cli/ports';
import { notify } from '../../src/cli/check/notify';
import { inspectChannel } from '../../src/client/chats/inspection';
import { contextOf } from '../../src/client/parley-client';
import { connectorChannels } from '../../src/config/connectors';
import { prepareDatabase } from '../../src/store';
import { inspectDatabase } from '../../src/store/inspection';
import { FAST, mishapsIn, PUBLIC_URL } from '../connectors/support';
import { startProvider } from '../support/oidc-provider.mjs';
import { eventually, startParley } from '../support/parley';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith, parley } from '../support/processes';
import { SECRET, startWecom } from '../wecom/support';

const [telegram, slack, mail] = [new LoopbackTelegram(FAST), new LoopbackSlack(FAST), new LoopbackMail()];
let wecom, desk, provider;

const newDatabase = () => join(folderWith(), 'parley.db');
const bot = (botId, secret = SECRET) => ({ wecom: { botId, secret, wsUrl: wecom.url } });

beforeAll(async () => {
  [wecom, provider] = await Promise.all([
    startWecom(['owned', 'free']),
    startProvider(),
    telegram.listen(),
    slack.listen(),
    mail.listen(),
  ]);
  const config = {
    publicUrl: PUBLIC_URL,
    database: `file:${newDatabase()}`,
    people: {
      mia: { telegram: '501', slack: 'U501', email: 'mia@example.test' },
      max: { telegram: '502' },
      kim: { telegram: '503' },
    },
    email: { url: mail.url, from: 'approvals@example.test' },
    channels: {
      shop: { telegram: telegram.bot, rate: FAST },
      team: { slack: slack.app, rate: FAST },
      cn: bot('owned'),
    },
  };
  desk = await startParley(config, { plugin: { ownChannels: ['shop', 'cn'] } });
  slack.requestUrl = `${desk.url}/v1/channels/team/slack`;
  await eventually(async () => {
    for (const name of ['shop', 'cn']) expect((await desk.parley.channels.get(name)).connected).toBe(true);
  });
});

afterAll(async () => {
  await desk.close();
  await Promise.all([wecom, provider, telegram, slack, mail].map((each) => each.close()));
});

const check = (config, args = [], env = {}) =>
  parley(['check', ...args], {
    cwd: folderWith({ 'parley.config.mjs': `export default ${JSON.stringify(config)}` }),
    env,
  });

/** Each finding of one channel as `STATUS ABOUT: TEXT`. */
async function inspect(channel) {
  const config = channel.email ? channel : { channels: { mine: channel } };
  const context = { ...contextOf(desk.parley), config };
  const findings = await inspectChannel(connectorChannels(config)[0], context);
  return findings.map(({ status, about, text }) => `${status} ${about}: ${text}`).join('\n');
}

test('a sound deployment passes undisturbed, and --notify reports each channel’s own answer as it comes', async () => {
  const running = check(desk.config, ['--notify', 'mia']);
  const tapped = await telegram.until(() => telegram.seen('501')[0]);
  telegram.tap('501', tapped, 'Yes');
  await running.printed(/ok +shop question +mia answered "Yes"/);
  await slack.deliver(slack.press('U501', await slack.until(() => slack.seen('U501')[0]), 'No'));
  await running.printed(/ok +team question +mia answered "No"/);
  const link = await eventually(() => mail.seen('mia@example.test')[0].link);
  await fetch(link.replace(PUBLIC_URL, desk.url), {
    method: 'POST',
    body: new URLSearchParams({ decision: 'decline' }),
  });

  const { code, stdout, stderr } = await running.exited;
  expect({ code, stderr, stdout }).toEqual({
    code: 0,
    stderr: '',
    stdout: expect.stringMatching(/email question +mia declined/),
  });
  const passed = [
    'configuration',
    'Temporal',
    'search attributes',
    'workers',
    'database',
    'shop webhook',
    'team scopes',
    'cn owner',
    'email TLS',
  ];
  for (const about of passed) expect(stdout).toMatch(new RegExp(`^ok +${about}  `, 'm'));
  expect(stdout).toMatch(/^(ok|warn) +retention .*days/m);
  expect([telegram.seen('501').length, slack.seen('U501').length]).toEqual([1, 1]);
  expect(wecom.dials).toEqual(['owned']);
});

test('with everything away or wrong, each has its line and its way out, and no secret shows', async () => {
  const nowhere = `127.0.0.1:${await freePort()}`;
  const config = {
    ...desk.config,
    database: `postgres://parley:hunter2-database@${nowhere}/parley`,
    auth: { oidc: { issuer: `http://${nowhere}`, clientId: 'parley', clientSecret: 'hunter2-'.repeat(5) } },
    email: { url: mail.url.replace('loopback', 'hunter2-mail'), from: 'a@example.test' },
    channels: {
      shop: { telegram: { botToken: '1:hunter2-telegram', apiUrl: `http://${nowhere}` } },
      team: { slack: { ...slack.app, botToken: 'xoxb-hunter2' } },
      cn: bot('owned'),
    },
  };
  const { code, stdout, stderr } = await check(config, ['--notify', 'mia'], { TEMPORAL_ADDRESS: nowhere }).exited;
  expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
  expect(stdout.trimEnd().split('\n')).toEqual(
    [
      /^ok +configuration/,
      /^FAIL +Temporal .*Check TEMPORAL_ADDRESS/,
      /^FAIL +database .*PARLEY_DATABASE_URL/,
      /^FAIL +sign-in .*Check auth.oidc.issuer/,
      /^FAIL +shop credentials .*Check its address/,
      /^FAIL +team credentials .*Check its botToken/,
      /^warn +cn credentials +Not tried/,
      /^FAIL +email credentials .*email.url/,
      /^FAIL +notify +Nothing was sent. Mend "Temporal" first/,
    ].map((line) => expect.stringMatching(line)),
  );
  expect(stdout).not.toMatch(/hunter2|Resolution note:\)/);
  expect(wecom.dials).toEqual(['owned']);
});

test('--notify fails for silence, for a card that is refused and for a stranger, and leaves no question open', async () => {
  mishapsIn(telegram, '503', () => ({ error: 'Forbidden: bot was blocked by the user' }));
  async function lastLine(subject) {
    const [findings, stopping] = [[], new AbortController()];
    const report = (finding) => findings.push(finding) && stopping.abort();
    await notify(desk.parley, { subject, waitS: 60, stopped: stopping.signal, report });
    return `${findings.at(-1).status} ${findings.at(-1).text}`;
  }
  expect(await Promise.all(['max', 'kim', 'nobody'].map(lastLine))).toEqual(
    [/^fail No answer came.*signing secret/, /^fail Not shown.*unblock/, /^fail .*no address/].map((line) =>
      expect.stringMatching(line),
    ),
  );
  await eventually(() => expect(telegram.seen('502')[0].buttons).toEqual({}));
});

test('sign-in fails for a client or a secret that the provider refuses', async () => {
  const callback = `${PUBLIC_URL}/auth/callback`;
  provider.open([callback]);
  async function takes(changes) {
    const client = new Provider({ ...provider.options, ...changes });
    return client.takesClient(await client.discover(), callback);
  }
  const oidc = { ...provider.options, clientSecret: 'hunter2-'.repeat(5) };
  const { stdout } = await check({ publicUrl: PUBLIC_URL, auth: { oidc } }).exited;
  expect(stdout).toMatch(/^FAIL +sign-in .*clientId and clientSecret/m);
  expect([await takes({}), await takes({ clientId: 'other' })]).toEqual([true, false]);
  provider.replies['/token'] = {};
  expect(await takes({})).toBeUndefined();
});

test("Slack's scopes and app token are tested with no socket opened", async () => {
  const granted = slack.scopes;
  slack.scopes = ['chat:write'];
  const found = await inspect({ slack: { ...slack.app, appToken: slack.botToken } }).finally(
    () => (slack.scopes = granted),
  );
  expect(found).toMatch(/^fail scopes: It lacks app_mentions:read, im:history\./m);
  expect(found).toMatch(/^fail events: .*appToken/m);
  expect(await inspect({ slack: { ...slack.app, appToken: slack.appToken } })).toMatch(/^ok events/m);
  expect(slack.gaps + slack.sockets.clients.size).toBe(0);
});

test("Telegram's webhook and privacy mode are found with no poll", async () => {
  const other = await new LoopbackTelegram().listen();
  Object.assign(other, { privacyMode: true, webhook: 'https://hooks.example.test/hunter2' });
  const found = await inspect({ telegram: other.bot });
  const refused = await inspect({ telegram: { ...other.bot, botToken: '1:wrong' } }).finally(() => other.close());
  expect(found).toMatch(/^fail webhook: One at hooks.example.test takes .*deleteWebhook/m);
  expect(found).toMatch(/^warn privacy mode: .*setprivacy/m);
  expect(found).toMatch(/^warn owner: .*--channel mine/m);
  expect(refused).toMatch(/^fail credentials: .*botToken/);
  expect(other.polls).toBe(0);
});

test('a WeCom bot with no owner is dialled, and hung up on', async () => {
  expect(await inspect(bot('free'))).toMatch(/^ok credentials/);
  await wecom.until(() => !wecom.isConnected('free'));
  expect(await inspect(bot('free', 'wrong'))).toMatch(/^fail credentials: .*botId and secret/);
});

test('a mail server that lacks the TLS that is required fails', async () => {
  const email = { url: `${mail.url}?requireTLS=true`, from: 'a@example.test' };
  expect(await inspect({ email })).toMatch(/^fail .*does not offer STARTTLS/);
});

test('the database is judged and left as it was', async () => {
  const file = newDatabase();
  const judge = (namespace = 'default') => inspectDatabase(`file:${file}`, namespace);
  expect(await judge()).toBe('empty');
  expect(existsSync(file)).toBe(false);
  await prepareDatabase(`file:${file}`, 'default');
  expect(await judge()).toBe('ready');
  await expect(judge('other')).rejects.toThrow('belongs to');

  new Sqlite(file).exec(`delete from parley_schema_migrations where name like '007%'; pragma wal_checkpoint(truncate)`);
  const bytes = () => Buffer.concat([file, `${file}-wal`].map((each) => readFileSync(each)));
  const before = bytes();
  expect(await judge()).toBe('behind');
  expect(bytes().equals(before)).toBe(true);
});

(POSTGRES_URL ? test : test.skip)('on PostgreSQL too, where a connection that may only read fails', () =>
  withPostgres(async (database) => {
    for (let tries = 0; tries < 2; tries++) expect(await inspectDatabase(database, 'default')).toBe('empty');
    await prepareDatabase(database, 'default');
    expect(await inspectDatabase(database, 'default')).toBe('ready');
    const replica = `${database}?options=${encodeURIComponent('-c default_transaction_read_only=on')}`;
    expect(await inspectDatabase(replica, 'default')).toBe('read_only');
  }),
);
