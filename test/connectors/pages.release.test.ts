import { LoopbackMail } from '../../examples/chat-approvals/stand-ins/mail';
import { LoopbackSlack } from '../../examples/chat-approvals/stand-ins/slack';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { textOf } from '../manual/pages';
import { folderWith, parley, startDev } from '../support/processes';
import { restClient } from '../support/rest';
import { sees } from './support';

/* A first approval on each connector, with its page's own configuration. */

const [telegram, slack, mail] = [new LoopbackTelegram(), new LoopbackSlack(), new LoopbackMail()];
beforeAll(() => Promise.all([telegram.listen(), slack.listen(), mail.listen()]));
afterAll(() => Promise.all([telegram.close(), slack.close(), mail.close()]));

const configOf = (page) => /```ts\n([^]*?)```/.exec(textOf(`docs/${page}.md`))[1];
const PROPOSAL = { code: 'greet', arguments: {}, customer: { id: 'me' } };

/** One `parley dev` serves the three pages together, with each platform's address changed to its stand-in's. */
const CONFIG = `
import email from './email';
import slack from './slack';
import telegram from './telegram';

export default {
  ...email,
  actions: [{ code: 'greet', description: 'Say hello', input: { type: 'object' }, preview: () => 'Say hello?', execute: () => ({ message: 'Hello!' }) }],
  people: { me: { ...email.people.me, ...slack.people.me, telegram: '5551234' } },
  channels: {
    shop: { telegram: { ...telegram.channels.shop.telegram, apiUrl: process.env.TELEGRAM_URL } },
    team: { slack: { ...slack.channels.team.slack, apiUrl: process.env.SLACK_URL } },
  },
};`;

test('a newcomer who follows the pages gets to a first approval on each platform', async () => {
  const pages = ['telegram', 'slack', 'email'];
  const files = Object.fromEntries(pages.map((page) => [`${page}.ts`, configOf(page)]));
  const env = {
    TELEGRAM_BOT_TOKEN: telegram.botToken,
    TELEGRAM_URL: telegram.url,
    SLACK_BOT_TOKEN: slack.botToken,
    SLACK_APP_TOKEN: slack.appToken,
    SLACK_URL: slack.app.apiUrl,
    SMTP_URL: mail.url,
  };
  const cwd = folderWith({ ...files, 'parley.config.ts': CONFIG });
  const { url, temporal } = await startDev([], { cwd, env });
  telegram.say('42', '/start');
  await sees(telegram, '42', 'Your id on this channel is 42');

  const api = restClient(url);
  const confirm = {
    telegram: (card) => telegram.tap('5551234', card, 'Confirm'),
    slack: (card) => slack.deliver(slack.press('U024BE7LH', card, 'Confirm')),
    email: ({ link }) =>
      fetch(url + new URL(link).pathname, { method: 'POST', body: new URLSearchParams({ decision: 'confirm' }) }),
  };
  const done = 'Confirmed by me.\n✅ Done. Hello!';
  for (const [index, page] of pages.entries()) {
    const { id } = (await api.post('/v1/actions', { ...PROPOSAL, session_id: page })).body;
    const earlier = Array(index).fill(done);
    const cards = {
      telegram: await sees(telegram, '5551234', ...earlier, 'Say hello?'),
      slack: await sees(slack, 'U024BE7LH', ...earlier, 'Say hello?'),
      email: await sees(mail, 'me@example.com', ...earlier.flatMap(() => ['Say hello?', done]), 'Say hello?'),
    };
    await confirm[page](cards[page].at(-1));
    expect((await api.get(`/v1/actions/${id}?wait=30`)).body.status).toBe('succeeded');
  }

  // The last step of each page, beside `parley dev`.
  const check = parley(['check', '--notify', 'me'], { cwd, env: { ...env, TEMPORAL_ADDRESS: temporal } });
  for (const channel of ['shop', 'team', 'email'])
    await check.printed(new RegExp(`ok +${channel} question +Sent to me`));
  const question = (platform, chat) => platform.seen(chat).at(-1);
  telegram.tap('5551234', question(telegram, '5551234'), 'Yes');
  await slack.deliver(slack.press('U024BE7LH', question(slack, 'U024BE7LH'), 'Yes'));
  const { pathname } = new URL(question(mail, 'me@example.com').link);
  await fetch(url + pathname, { method: 'POST', body: new URLSearchParams({ decision: 'decline' }) });
  expect(await check.exited).toMatchObject({ code: 0, stderr: '' });
}, 180_000);
