import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { WebAPIPlatformError } from '@slack/web-api';
import { LoopbackSlack, SCOPES } from '../../examples/chat-approvals/stand-ins/slack';
import { BOT_SCOPES } from '../../src/config/platforms/slack';
import { PHRASES } from '../../src/connectors/shared/phrases';
import { SlackClient } from '../../src/connectors/slack/client';
import { toConnectorError } from '../../src/connectors/slack/failures';
import { readEdit, readMessage, readWarning } from '../../src/connectors/slack/payloads';
import { classify } from '../../src/domain/shared/failures';

const sourceIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.ts'))
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('');
const matches = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, found]) => found))].sort();
const typed = { type: 'message', channel: 'D1', user: 'U1', ts: '1.1', text: 'yes' };

test('the manifest has the scopes of the methods that are called and the events that are heard, and no others', () => {
  const manifest = readFileSync(join(__dirname, '../../examples/chat-approvals/slack-manifest.json'), 'utf8');
  const { oauth_config, settings } = JSON.parse(manifest);
  const source = sourceIn(join(__dirname, '../../src/connectors/slack')).replace(/\s+\./g, '.');
  const used = [...matches(source, /\bweb\.([\w.]+)\(/g), ...settings.event_subscriptions.bot_events].sort();
  expect(used).toEqual(Object.keys(SCOPES).sort());
  const needed = [...new Set(used.flatMap((name) => SCOPES[name] ?? []))].sort();
  expect([oauth_config.scopes.bot, BOT_SCOPES, new LoopbackSlack().scopes]).toEqual([needed, needed, needed]);
});

test('of all the events in the SDK’s types, only what a person writes is a message', () => {
  const declared = sourceIn(join(dirname(require.resolve('@slack/types')), 'events'));
  const [types, subtypes] = [matches(declared, / type: '(\w+)'/g), matches(declared, / subtype: '(\w+)'/g)];
  expect(types.length).toBeGreaterThan(80);
  const isMessage = (more) => readMessage({ event: { ...typed, ...more } }) !== undefined;
  expect(types.filter((type) => isMessage({ type }))).toEqual(['app_mention', 'message']);
  expect([...subtypes, 'constructor'].filter((subtype) => isMessage({ subtype }))).toEqual([
    'file_share',
    'me_message',
    'thread_broadcast',
  ]);
  expect(types.filter((type) => readWarning({ type: 'event_callback', event: { type } }))).toEqual([
    'app_rate_limited',
    'app_uninstalled',
    'tokens_revoked',
  ]);
});

test.each([
  { user: 'USLACK' },
  { user: 'USLACKBOT' },
  { user: 'USLACKSECURITY' },
  { user: 'UBOT' },
  { bot_profile: {} },
  { user: undefined },
])('a message with %j is nobody’s', (more) => {
  expect(readMessage({ authorizations: [{ user_id: 'UBOT' }], event: { ...typed, ...more } })).toBeUndefined();
});

test.each([
  ['channel_not_found', 'refused', 'Check the id'],
  ['not_in_channel', 'refused', 'Invite the app'],
  ['message_limit_exceeded', 'retryable_failed', 'limit'],
  ['missing_scope', 'retryable_failed', 'chat:write'],
  ['internal_error', undefined, 'internal_error'],
  ['<html>Gateway</html>', undefined, 'unreadable'],
])('the error %s is %s', (error, outcome, words) => {
  const thrown = toConnectorError(new WebAPIPlatformError({ ok: false, error }));
  expect([classify(thrown)?.outcome, String(thrown)]).toEqual([outcome, expect.stringContaining(words)]);
});

describe('over Socket Mode', () => {
  const slack = new LoopbackSlack({ messages: 1000, perS: 1 });
  const [texts, states] = [[], []];
  const host = {
    log: { warn() {} },
    message: async ({ text }) => void texts.push(text),
    connected: () => states.push('connected'),
    disconnected: (reason) => states.push(reason),
  };
  let client;
  beforeAll(async () => {
    await slack.listen();
    client = new SlackClient({ ...slack.app, appToken: slack.appToken }, host, PHRASES.en);
    await client.listen();
  });
  afterAll(async () => {
    client.close();
    await slack.close();
  });

  const slow = new Map();
  host.click = (click) => new Promise((resolve, reject) => slow.set(click.user, { ...click, resolve, reject }));
  const press = (user) =>
    slack.deliver(slack.press(user, { channel: user.replace('U', 'D'), ts: '1.1', buttons: { Yes: 'v' } }, 'Yes'));

  test.concurrent.each([
    ['U2', PHRASES.en.unavailable, ({ reject }) => reject(new Error('Temporal is away'))],
    ['U5', PHRASES.en.counted, ({ resolve, tell }) => resolve(tell(PHRASES.en.counted, true))],
  ])('%s is warned before a slow click is acknowledged, and then hears %j', async (user, words, end) => {
    const told = () => slack.notices.filter((notice) => notice.user === user).map(({ text }) => text);
    await press(user);
    expect(told()).toEqual([PHRASES.en.notYetCounted]);
    end(slow.get(user));
    expect(await slack.until(() => told()[1])).toBe(words);
  });

  test.concurrent('whoever edits their words is told, by a message if Slack refuses a notice', async () => {
    const edit = (message) => ({
      event: { type: 'message', subtype: 'message_changed', channel: 'D3', message, previous_message: { text: 'no' } },
    });
    const edited = { ...typed, user: 'U3', edited: {} };
    expect([{ text: 'no' }, { bot_id: 'B1' }].map((more) => readEdit(edit({ ...edited, ...more })))).toEqual([
      undefined,
      undefined,
    ]);
    slack.mishap = ({ method, chat }) =>
      method === 'chat.postEphemeral' && chat === 'D3' ? { error: 'no' } : undefined;
    await slack.deliver(edit(edited));
    expect((await slack.until(() => slack.seen('U3')[0])).text).toBe(PHRASES.en.editNotRead);
  });

  test('a refresh leaves no gap', async () => {
    const old = slack.refresh('warning');
    await slack.until(() => slack.sockets.clients.size === 2);
    await slack.deliver(slack.message('U1', 'during'));
    old.close();
    await slack.until(() => slack.sockets.clients.size === 1);
    await slack.deliver(slack.message('U1', 'after'));
    expect([texts, states, slack.gaps]).toEqual([['during', 'after'], ['connected', 'connected'], 0]);
  });

  test('a card whose every character must be escaped can be rewritten, and none of it is folded', async () => {
    const card = { title: 'Confirmation', body: '&'.repeat(9000), status: ['&'.repeat(2000)], buttons: [] };
    await client.update(await client.show('U4', card), card);
    expect(slack.seen('U4')[0].text.replaceAll('\n', '')).toBe(card.title + '&'.repeat(11_000));
  });
});

test('requests with a wrong signature are logged with the way out, and cannot fill the log', async () => {
  const warn = jest.fn();
  const client = new SlackClient(new LoopbackSlack().app, { channel: 'team', log: { warn } }, PHRASES.en);
  for (let sent = 0; sent < 3; sent++)
    await expect(client.handle({ headers: {}, body: Buffer.from('{}') })).rejects.toThrow('signature');
  expect(warn.mock.calls).toEqual([
    [expect.stringContaining('"team"'), { cause: expect.stringContaining('signingSecret') }],
  ]);
});
