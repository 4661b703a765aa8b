import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LoopbackMail } from '../../examples/chat-approvals/stand-ins/mail';
import { LoopbackSlack } from '../../examples/chat-approvals/stand-ins/slack';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { eventually, unique } from '../support/parley';
import { folderWith, startApi, startWorker } from '../support/processes';
import { FAST, PUBLIC_URL } from './support';

/*
 * One refund for each step of the scene. Each is brought to its own step and held there, so that one kill of the worker
 * and the API strikes them all. A refund has three acts: the customer writes, the customer confirms, the manager approves.
 */

const STEPS = [
  { when: 'before the message is read', act: 'write', afterKill: true },
  { when: 'the placeholder is being sent', act: 'write', hangs: /^sendMessage Thinking/ },
  { when: 'the lead is routing', act: 'write', stalls: 'lead' },
  { when: 'billing is working', act: 'write', stalls: 'billing' },
  { when: 'the customer’s card is being sent', act: 'write', hangs: /^sendMessage Confirmation/ },
  { when: 'before the tap is read', act: 'confirm', afterKill: true },
  { when: 'the tap is being answered', act: 'confirm', hangs: /^editMessageText [^]*Waiting for approval/ },
  { when: 'the Slack card is being sent', act: 'confirm', hangs: /^chat.postMessage/ },
  { when: 'Slack’s click is acknowledged with no worker up', act: 'approve', afterKill: true },
  { when: 'the link is pressed with no worker up', act: 'approve', afterKill: true, byLink: true },
  { when: 'the refund is being paid', act: 'approve', stalls: 'execute', outcome: '❓ Outcome unknown.' },
  { when: 'the outcome is being put on the Slack card', act: 'approve', hangs: /^chat.update [^]*Done/ },
  { when: 'the outcome is being mailed', act: 'approve', hangs: /^mail [^]*Done/ },
].map((step, index) => ({ outcome: '✅ Done.', ...step, number: String(100 + index) }));

const PATIENCE_MS = 90_000;
const [telegram, slack, mail] = [new LoopbackTelegram(FAST), new LoopbackSlack(FAST), new LoopbackMail()];
const cwd = folderWith({ 'work.log': '' });
const timesBegun = (work) =>
  readFileSync(join(cwd, 'work.log'), 'utf8')
    .split('\n')
    .filter((line) => line === work).length;
const until = (check) => eventually(() => check() || Promise.reject(new Error(`Never true: ${check}`)), PATIENCE_MS);
let api;

/** The numbers of the refunds whose call has hung. Each hangs once, and has been carried out. */
const hung = new Set();
function hangs(chat, call) {
  const step = STEPS.find(({ number, hangs }) => chat.includes(number) && hangs?.test(call));
  return step !== undefined && !hung.has(step.number) && Boolean(hung.add(step.number));
}

function refundAt({ number, byLink }) {
  const cardsIn = (messages) => messages.filter(({ text }) => text.includes(`Refund order-${number}?`));
  const cards = () =>
    [telegram.seen(number), slack.seen(`U${number}`), mail.seen(`m${number}@example.test`)].map(cardsIn);
  async function pressLink({ link }) {
    const body = new URLSearchParams({ decision: 'confirm', revision: '1' });
    return (await fetch(link.replace(PUBLIC_URL, api.url), { method: 'POST', body })).status;
  }
  /** Each act waits for the cards that it needs, and gives the deed. */
  const acts = {
    write: async () => () => telegram.say(number, `Please refund order-${number}`),
    async confirm() {
      const card = await until(() => cards()[0][0]);
      return () => telegram.tap(number, card, 'Confirm');
    },
    async approve() {
      const [, [card], [letter]] = await until(() => cards().every((each) => each.length > 0) && cards());
      return async () =>
        expect(await (byLink ? pressLink(letter) : slack.deliver(slack.press(`U${number}`, card, 'Confirm')))).toBe(
          200,
        );
    },
  };
  return { cards, acts: Object.entries(acts) };
}

async function play(acts) {
  for (const [, prepare] of acts) await (await prepare())();
}

beforeAll(() => Promise.all([telegram.listen(), slack.listen(), mail.listen()]));
afterAll(() => Promise.all([telegram.close(), slack.close(), mail.close()]));

test('killed at each step, a refund loses no tap, sends no card twice, is paid once and ends on its outcome', async () => {
  telegram.mishap = slack.mishap = ({ chat, method, text }) => (hangs(chat, `${method} ${text}`) ? 'hang' : undefined);
  mail.hangsOn = ({ to: [address], text }) => hangs(address, `mail ${text}`);
  const platforms = { telegram: telegram.bot, slack: slack.app, smtpUrl: mail.url, rate: FAST };
  const env = { PLATFORMS: JSON.stringify(platforms), TASK_QUEUE: unique('queue') };
  const config = ['--config', join(__dirname, 'kills.config.mjs')];
  async function start(workerEnv = {}) {
    const worker = startWorker([...config, '--channel', 'shop'], { cwd, env: { ...env, ...workerEnv } });
    const [started] = await Promise.all([worker, startApi(config, { cwd, env }).then((child) => (api = child))]);
    slack.requestUrl = `${api.url}/v1/channels/team/slack`;
    return started;
  }
  const stalledWork = ({ stalls, number }) => `${stalls} order-${number}`;
  const worker = await start({ STALLS: JSON.stringify(STEPS.filter(({ stalls }) => stalls).map(stalledWork)) });

  const refunds = await Promise.all(
    STEPS.map(async (step) => {
      const { cards, acts } = refundAt(step);
      const index = acts.findIndex(([name]) => name === step.act);
      await play(acts.slice(0, index));
      return { ...step, cards, deed: await acts[index][1](), rest: acts.slice(index + 1) };
    }),
  );
  await Promise.all(
    refunds
      .filter(({ afterKill }) => !afterKill)
      .map(async (refund) => {
        await refund.deed();
        const isHeld = () => (refund.stalls ? timesBegun(stalledWork(refund)) > 0 : hung.has(refund.number));
        await eventually(() => expect([refund.when, isHeld()]).toEqual([refund.when, true]), PATIENCE_MS);
      }),
  );
  // The worker kills itself as it prepares this question's card.
  const question = { session_id: 'ops', to: ['user:ops'], questions: [{ prompt: 'Is anybody there?' }] };
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(question) };
  expect((await fetch(`${api.url}/v1/clarifications`, request)).ok).toBe(true);
  expect((await worker.exited).signal).toBe('SIGKILL');
  await Promise.all(refunds.filter(({ afterKill }) => afterKill).map(({ deed }) => deed()));
  await api.kill();

  await start();
  await Promise.all(
    refunds.map(async ({ when, number, outcome, cards, rest }) => {
      await play(rest);
      const ending = expect.stringContaining(`Confirmed by shop:${number}, manager-${number}.\n${outcome}`);
      // A mail cannot be rewritten, so its outcome is a second one.
      const wanted = [[ending], [ending], [expect.stringContaining('/v1/links/'), ending]];
      await eventually(() => {
        const texts = cards().map((each) => each.map(({ text }) => text));
        expect({ when, texts, paid: timesBegun(`execute order-${number}`) }).toEqual({ when, texts: wanted, paid: 1 });
      }, PATIENCE_MS);
    }),
  );
  await until(() => timesBegun('page ops') > 0);
  expect(timesBegun('page ops')).toBe(1);
  expect(refunds.filter(({ cards }) => String(cards().map((each) => each.length)) !== '1,1,2')).toEqual([]);
}, 300_000);
