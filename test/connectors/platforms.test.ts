import { createServer } from 'node:net';
import { once } from 'node:events';
import { createTransport } from 'nodemailer';
import { TelegramServer } from 'telegram-test-api/lib/telegramServer';
import { steadyPort } from '../../chaos/topology/ports';
import { LoopbackMail } from '../../examples/chat-approvals/stand-ins/mail';
import { LoopbackSlack } from '../../examples/chat-approvals/stand-ins/slack';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { checkConfig } from '../../src/config';
import { connectorChannels } from '../../src/config/connectors';
import { loadConnector } from '../../src/connectors';
import { transporterFor } from '../../src/connectors/email/transport';
import { classify } from '../../src/domain/shared/failures';
import { gate } from '../streams/support';
import { eventually } from '../support/parley';
import { Process } from '../support/processes';
import { FAST } from './support';

/* Each connector by itself, with no workflow behind it. */

const CARD = { title: 'Confirmation', body: 'Refund 300?', status: [], buttons: [{ label: 'Confirm', value: 'v' }] };
const DONE = { ...CARD, status: ['Done.'], buttons: [] };
const options = { signal: new AbortController().signal };
const [telegram, slack, mail] = [new LoopbackTelegram(FAST), new LoopbackSlack(FAST), new LoopbackMail()];
const closing = [];

beforeAll(async () => {
  // These two come back on the same port after an outage.
  for (const platform of [telegram, slack]) await Object.assign(platform, { port: await steadyPort() }).listen();
  await mail.listen();
});
afterAll(async () => {
  for (const each of [...closing.reverse(), telegram, slack, mail]) await each.close?.();
});

async function load(channel, own = {}) {
  const seen = { messages: [], clicks: [], states: [] };
  const host = {
    channel: 'mine',
    log: { info() {}, warn() {}, error() {} },
    message: async (message) => void seen.messages.push(message),
    click: async (click) => void seen.clicks.push(click),
    connected: () => seen.states.push('connected'),
    disconnected: (reason) => seen.states.push(reason),
    ...own,
  };
  const [configured] = connectorChannels(channel.email ? channel : { channels: { mine: channel } });
  const client = await loadConnector(configured, host);
  closing.push(client);
  return { client, ...seen };
}

const mailOptions = (url) => ({ email: { url, from: 'a@example.test' } });

test.each([
  ['Telegram', 'listen', () => ({ telegram: { ...telegram.bot, botToken: '1:wrong-secret' } }), 'botToken'],
  ['Slack', 'check', () => ({ slack: { ...slack.app, botToken: 'wrong-secret' } }), 'botToken'],
  ['Socket Mode', 'listen', () => ({ slack: { ...slack.app, appToken: 'wrong-secret' } }), 'appToken'],
  ['e-mail', 'check', () => mailOptions(mail.url.replace('loopback', 'wrong-secret')), 'email.url'],
])(
  '%s refuses to start with wrong credentials, naming the channel and the option',
  async (_title, step, channel, option) => {
    const { client } = await load(channel());
    const error = await client[step]().catch((error) => error);
    await client.close();
    expect(error.message).toMatch(new RegExp(`"mine" was not let in.*${option}`));
    expect([
      error.message.includes('wrong-secret'),
      step === 'listen' || classify(error).outcome === 'refused',
    ]).toEqual([false, true]);
  },
);

test.each([
  ['Telegram', '1', (at) => ({ telegram: { botToken: '1:secret', apiUrl: `http://${at}` } })],
  ['Slack', 'U1', (at) => ({ slack: { botToken: 'secret', signingSecret: 's', apiUrl: `http://${at}` } })],
  ['e-mail', 'a@example.test', (at) => mailOptions(`smtp://${at}`)],
])('%s knows a connection that was never made from one that was cut', async (_title, chat, channelAt) => {
  // It goes along with a mail until the end of its data, and cuts anything else at once.
  const cutter = createServer((socket) => {
    socket.on('error', () => {});
    if (chat.includes('@')) socket.write('220 ready\r\n');
    socket.on('data', (data) =>
      /^(EHLO|MAIL|RCPT|DATA)/.test(data)
        ? socket.write(/^DATA/.test(data) ? '354 go\r\n' : '250 ok\r\n')
        : socket.destroy(),
    );
  });
  await once(cutter.listen(await steadyPort(), '127.0.0.1'), 'listening');
  const { client } = await load(channelAt(`127.0.0.1:${cutter.address().port}`));
  const cut = await client.show(chat, CARD, options).catch((error) => error);
  await once(cutter.close(), 'close');
  const refused = await client.show(chat, CARD, options).catch((error) => error);
  expect([cut.message, classify(cut), classify(refused)?.outcome]).toEqual([
    expect.stringContaining('did not answer'),
    undefined,
    'retryable_failed',
  ]);
  expect(cut.message + refused.message).not.toContain('secret');
});

test('Telegram’s offset moves only once Temporal has the update, and polling outlasts an outage', async () => {
  const { held, release } = gate();
  const taken = [];
  const message = async ({ text }) => {
    if (taken.push(text) === 1) throw new Error('Temporal is away');
    await held;
  };
  const { client, states } = await load({ telegram: telegram.bot }, { message });
  await client.listen();
  const update = telegram.say('1', 'hello');
  await eventually(() => expect(taken).toEqual(['hello', 'hello']));
  expect(telegram.isAcknowledged(update)).toBe(false);
  release();
  await telegram.until(() => telegram.isAcknowledged(update));

  await telegram.close();
  await eventually(() => expect(states.at(-1)).toContain('Telegram did not answer'));
  await telegram.listen();
  await eventually(() => expect(states.at(-1)).toBe('connected'));
  await client.close();
});

test('Socket Mode acknowledges what Temporal has, and dials again after an outage', async () => {
  const { client, messages, clicks, states } = await load({ slack: { ...slack.app, appToken: slack.appToken } });
  await client.listen();
  await slack.deliver(slack.message('U1', 'a &lt; b'));
  expect(messages).toMatchObject([{ chat: 'U1', user: 'U1', group: false, text: 'a < b' }]);

  await slack.close();
  await eventually(() => expect(states.at(-1)).toContain('Slack did not answer'));
  await slack.listen();
  const ref = await client.show('U1', CARD, options);
  await slack.deliver(slack.press('U1', slack.seen('U1')[0], 'Confirm'));
  expect([clicks, states.at(-1)]).toMatchObject([[{ chat: 'U1', user: 'U1', value: 'v', ref }], 'connected']);
});

test('the longest card fits Slack’s limits whole', async () => {
  const { client } = await load({ slack: slack.app });
  const body = `${'😀'.repeat(2000)} ${'word '.repeat(999)}`;
  const buttons = Array.from({ length: 25 }, (_, index) => ({ label: `${index}`.padEnd(90, '.'), value: `v${index}` }));
  await client.update(
    await client.show('U2', { ...CARD, body, buttons }, options),
    { ...CARD, body, buttons },
    options,
  );
  expect(slack.seen('U2')[0].text.replaceAll('\n', '')).toBe(CARD.title + body);
});

test('a mail goes to one address only', async () => {
  const { client } = await load(mailOptions(mail.url));
  await expect(client.show('a@example.test,eve@example.test', CARD, options)).rejects.toMatchObject({
    outcome: 'refused',
  });
  expect(mail.mails).toEqual([]);
});

test('mail needs TLS, except on loopback', async () => {
  // Making a transporter opens no connection.
  const requires = (options) => transporterFor(options).transporter.options.requireTLS;
  const far = { host: 'mail.example.test', port: 587 };
  expect([{ url: 'smtp://u:p@mail.example.test:587' }, { transport: far }].map(requires)).toEqual([true, true]);
  expect([{ url: mail.url }, { url: 'smtp://mail.example.test?requireTLS=false' }].map(requires)).toEqual([
    undefined,
    false,
  ]);
  expect(() => transporterFor({ transport: createTransport(far) })).toThrow('requireTLS');

  const { client } = await load(mailOptions(`${mail.url}?requireTLS=true`));
  await expect(client.show('tls@example.test', CARD, options)).rejects.toMatchObject({
    outcome: 'retryable_failed',
    message: expect.stringContaining('STARTTLS'),
  });
  expect(mail.seen('tls@example.test')).toEqual([]);
});

test.each([
  ['options', (settings) => settings],
  ['transporter', createTransport],
])('mail goes by OAuth with Nodemailer’s %s, and threads although its ids are replaced', async (kind, make) => {
  mail.replacesIds = true;
  const auth = { type: 'OAuth2', user: 'parley', accessToken: 'loopback' };
  const transport = make({ host: '127.0.0.1', port: new URL(mail.url).port, auth });
  const { client } = await load(
    checkConfig({ publicUrl: 'https://parley.example.test', email: { transport, from: 'a@example.test' } }),
  );
  await client.check();
  const to = `${kind}@example.test`;
  await client.show(to, DONE, { ...options, follows: await client.show(to, CARD, options) });
  const [first, second] = mail.seen(to).map(({ parsed }) => parsed);
  expect([second.references[0], second.subject]).toEqual([first.references, `Re: ${first.subject}`]);
});

test.each([
  ['refuse', 550, 'refused'],
  ['refuse', 452, 'retryable_failed'],
  ['refuse', 530, 'retryable_failed'],
  ['refuseSender', 553, 'retryable_failed'],
])('a mail is given up only if it is itself refused: %s with %i is %s', async (step, code, outcome) => {
  const { client } = await load(mailOptions(mail.url));
  mail[step] = () => code;
  const error = await client.show('no@example.test', CARD, options).catch((error) => error);
  mail[step] = () => undefined;
  expect([error.outcome, error.message]).toEqual([outcome, expect.stringContaining(`answered ${code}`)]);
});

test('each of Telegram’s updates is a person’s message, is ignored, or has its sender told', async () => {
  const told = [];
  const turnAway = async ({ chat }, why) => void told.push([chat, why]);
  const { client, messages } = await load({ telegram: telegram.bot }, { turnAway });
  const group = { chat: '-1005' };
  const sender_chat = { id: -1005 };
  for (const as of ['business_message', 'channel_post', 'guest_message']) telegram.say('5', 'yes', { as });
  telegram.say('5', { pinned_message: { text: 'yes' } });
  telegram.say('5', { write_access_allowed: {} });
  telegram.say('777000', { text: 'News', sender_chat, is_automatic_forward: true }, group);
  telegram.say('5', { text: 'yes', from: { id: 6, is_bot: true } }, group);
  telegram.say('5', { poll: {} }, group);
  telegram.say('5', { location: {} }, { as: 'edited_message' });
  telegram.say('5', 'yes', { as: 'edited_message' });
  telegram.say('5', { text: '@shop_bot yes', sender_chat, from: { id: 1087968824, is_bot: true } }, group);
  telegram.say('5', { text: 'yes', is_from_offline: true });
  telegram.say('5', { dice: {} });
  telegram.say('5', { hologram: {} });
  const last = telegram.say('5', { photo: [], caption: 'This one' });
  await client.listen();
  await telegram.until(() => telegram.isAcknowledged(last));
  await client.close();
  expect(messages.map(({ text }) => text)).toEqual(['[photo]\nThis one']);
  expect(told).toEqual([
    ['5', 'edited'],
    ['-1005', 'anonymous'],
    ['5', 'automatic'],
    ['5', 'unreadable'],
    ['5', 'unreadable'],
  ]);
});

test('telegram-test-api, which others wrote, takes a card, its click and its update', async () => {
  const server = new TelegramServer({ host: '127.0.0.1', port: await steadyPort() });
  await server.start();
  closing.push({ close: () => server.stop() });
  const person = server.getClient('1:token', { userId: 7, chatId: 7 });
  const { client, messages, clicks } = await load({ telegram: { botToken: '1:token', apiUrl: server.config.apiURL } });
  await client.listen();
  const ref = await client.show('7', CARD, options);
  const [{ message }] = (await person.getUpdates()).result;
  await person.sendMessage(person.makeMessage('hello'));
  await person.sendCallback(person.makeCallbackQuery(message.reply_markup.inline_keyboard[0][0].callback_data));
  await eventually(() =>
    expect([messages, clicks]).toMatchObject([[{ chat: '7', text: 'hello' }], [{ chat: '7', user: '7', value: 'v' }]]),
  );
  await client.update(ref, DONE, options);
  expect(server.storage.botMessages.map(({ message }) => message.text)).toEqual(['Confirmation\nRefund 300?\nDone.']);
});

test('emulate’s Slack, which others wrote, takes a card and its update', async () => {
  const port = await steadyPort();
  const seed = { tokens: { 'xoxb-test': { login: 'U000000001' } } };
  const script = `await (await import('emulate')).createEmulator(${JSON.stringify({ service: 'slack', port, seed })}); console.log('ready');`;
  await new Process(process.execPath, ['--input-type=module', '-e', script]).printed(/ready/);
  const apiUrl = `http://127.0.0.1:${port}/api`;
  const { client } = await load({ slack: { botToken: 'xoxb-test', signingSecret: 's', apiUrl } });
  await client.check();
  await client.update(await client.show('C000000001', CARD, options), DONE, options);
  const request = {
    method: 'POST',
    headers: { authorization: 'Bearer xoxb-test' },
    body: new URLSearchParams({ channel: 'C000000001' }),
  };
  const { messages } = await (await fetch(`${apiUrl}/conversations.history`, request)).json();
  expect(messages).toMatchObject([
    { text: 'Refund 300?\nDone.', blocks: [{ type: 'header' }, {}, { type: 'divider' }, { text: { text: 'Done.' } }] },
  ]);
});
