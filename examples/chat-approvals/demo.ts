import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../src/cli/ports';
import { locateTemporalCli } from '../../src/cli/temporal/locate';
import { startDevServer } from '../../src/cli/temporal/server';
import { Deployment } from './deployment';
import { LoopbackMail } from './stand-ins/mail';
import { LoopbackSlack } from './stand-ins/slack';
import { LoopbackTelegram } from './stand-ins/telegram';

const MIA = { slack: 'U024BE7LH', email: 'mia@example.com' };
const PATIENCE_MS = 90_000;

interface Stage {
  telegram: LoopbackTelegram;
  slack: LoopbackSlack;
  mail: LoopbackMail;
  parley: Deployment;
  url: string;
  ledger: string;
  print(line: string): void;
}

async function until<T>(what: string, find: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const giveUpAt = Date.now() + PATIENCE_MS; Date.now() < giveUpAt; await sleep(100)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`${what} never came`);
}

/** Prints each message whenever it is new or has changed. */
function narrate({ telegram, slack, mail, print }: Stage): void {
  const shown = new WeakMap<object, string>();
  const show = (where: string, message: { text: string; buttons?: object }): void => {
    const buttons = Object.keys(message.buttons ?? {}).map((label) => ` [${label}]`);
    const line = message.text.trim().replace(/\n+/g, ' | ') + buttons.join('');
    if (shown.get(message) !== line) print(`  ${where.padEnd(9)} ${shown.has(message) ? 'edited' : 'new   '}  ${line}`);
    shown.set(message, line);
  };
  telegram.on('change', () => telegram.messages.forEach((message) => show('Telegram', message)));
  slack.on('change', () => slack.messages.forEach((message) => show('Slack', message)));
  mail.on('change', () => mail.mails.forEach((message) => show('E-mail', message)));
}

/** Waits until Parley has recorded that `count` cards of the waiting action were sent, and has no reply on its way. */
async function cardsRecorded({ url }: Stage, count: number): Promise<void> {
  type Reply = { items: { id: string }[]; notifications: { status: string }[] };
  const get = async (path: string): Promise<Reply> => (await (await fetch(`${url}/v1/${path}`)).json()) as Reply;
  await until('the record of the cards', async () => {
    const [action] = (await get('actions?status=awaiting_confirmation')).items;
    const sent = action && (await get(`actions/${action.id}`)).notifications.filter(({ status }) => status === 'sent');
    return sent?.length === count && (await get('streams?status=open')).items.length === 0;
  });
}

async function refund(
  stage: Stage,
  {
    customer,
    order,
    approvesIn,
    kills,
    outcome,
  }: { customer: string; order: string; approvesIn: 'Slack' | 'e-mail'; kills: boolean; outcome: string },
): Promise<void> {
  const { telegram, slack, mail, parley, print } = stage;
  const about = <T extends { text: string }>(messages: T[]): T[] => messages.filter(({ text }) => text.includes(order));

  print(`\nA customer writes to the bot: "Please refund 300 for order ${order}"`);
  telegram.say(customer, `Please refund 300 for order ${order}`);
  const card = await until("the customer's card", () => about(telegram.seen(customer))[0]);
  await cardsRecorded(stage, 1);
  if (kills) await parley.kill('api', 'worker');

  print(`${kills ? 'kill -9 of the API and the worker. ' : ''}The customer taps Confirm.`);
  telegram.tap(customer, card, 'Confirm');
  if (kills) await parley.start('api', 'worker');
  const slackCard = await until("the manager's Slack card", () => about(slack.seen(MIA.slack))[0]);
  const { link = '' } = await until("the manager's e-mail", () => about(mail.seen(MIA.email))[0]);
  await cardsRecorded(stage, 3);
  await until("the customer's confirmation", () =>
    about(telegram.seen(customer))[0]?.text.includes('Waiting for approval'),
  );
  if (kills) await parley.kill('worker');

  print(`${kills ? 'kill -9 of the worker. ' : ''}The manager approves in ${approvesIn}.`);
  const status =
    approvesIn === 'Slack'
      ? await slack.deliver(slack.press(MIA.slack, slackCard, 'Confirm'))
      : (await fetch(link, { method: 'POST', body: new URLSearchParams({ decision: 'confirm', revision: '1' }) }))
          .status;
  if (status !== 200) throw new Error(`the approval got ${status}`);
  if (kills) {
    print('It is acknowledged with no worker up. kill -9 of the API, and both start again.');
    await parley.kill('api');
    await parley.start('api', 'worker');
  }

  const cards = (): { text: string }[][] => [
    about(telegram.seen(customer)),
    about(slack.seen(MIA.slack)),
    about(mail.seen(MIA.email)),
  ];
  await until('the outcome on every card', () =>
    cards().every((each) => each.at(-1)?.text.includes(`, mia.\n${outcome}`)),
  );
  await until(
    "billing's reply",
    () => !telegram.seen(customer).at(-1)?.text.includes(order) && telegram.seen(customer).length >= 3,
  );
  const payments = readFileSync(stage.ledger, 'utf8')
    .split('\n')
    .filter((line) => line.startsWith(order));
  // An e-mail cannot be edited, so its outcome is a second one.
  if (String(cards().map((each) => each.length)) !== '1,1,2') throw new Error('a card was sent twice');
  if (payments.length !== 1) throw new Error(`order ${order} was paid ${payments.length} times`);
  print(`Order ${order} was paid once, and every card says: ${outcome}`);
}

/** Plays two refunds against the Temporal server at `address`, and throws unless each ends as it should. */
export async function demo(address: string, print: (line: string) => void): Promise<void> {
  const [telegram, slack, mail] = await Promise.all([
    new LoopbackTelegram().listen(),
    new LoopbackSlack().listen(),
    new LoopbackMail().listen(),
  ]);
  const folder = mkdtempSync(join(tmpdir(), 'parley-chat-'));
  const [port, ledger] = [await freePort(), join(folder, 'refunds.log')];
  const url = `http://127.0.0.1:${port}`;
  writeFileSync(ledger, '');
  slack.requestUrl = `${url}/v1/channels/team/slack`;
  const parley = new Deployment(port, `chat-demo-${randomUUID()}`, {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_CONFIG_FILE: join(folder, 'none.toml'),
    PARLEY_DATABASE_URL: `file:${join(folder, 'parley.db')}`,
    PUBLIC_URL: url,
    LEDGER: ledger,
    MANAGER_SLACK_ID: MIA.slack,
    MANAGER_EMAIL: MIA.email,
    SMTP_URL: mail.url,
    TELEGRAM_BOT_TOKEN: telegram.botToken,
    TELEGRAM_API_URL: telegram.url,
    SLACK_BOT_TOKEN: slack.botToken,
    SLACK_SIGNING_SECRET: slack.signingSecret,
    SLACK_API_URL: slack.app.apiUrl,
  });
  const stage = { telegram, slack, mail, parley, url, ledger, print };
  try {
    narrate(stage);
    await parley.start('api', 'worker');
    await refund(stage, { customer: '5551234', order: 'A-17', approvesIn: 'Slack', kills: true, outcome: '✅ Done.' });
    print('\nThis time the bank pays, and hangs up before it says so.');
    await refund(stage, {
      customer: '5555678',
      order: 'X-99',
      approvesIn: 'e-mail',
      kills: false,
      outcome: '❓ Outcome unknown.',
    });
  } finally {
    await parley.kill('api', 'worker');
    await Promise.all([telegram.close(), slack.close(), mail.close()]);
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function demoOnOwnServer(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'parley-chat-'));
  const server = await startDevServer({
    cli: await locateTemporalCli(console.error),
    port: await freePort(),
    file: join(folder, 'temporal.db'),
  });
  try {
    await demo(server.address, console.log);
  } finally {
    await server.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
