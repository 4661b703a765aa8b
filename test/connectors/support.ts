import { join } from 'node:path';
import { LoopbackMail } from '../../examples/chat-approvals/stand-ins/mail';
import { LoopbackSlack } from '../../examples/chat-approvals/stand-ins/slack';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { eventually, startParley, unique } from '../support/parley';
import { folderWith } from '../support/processes';

/** Far above any platform's, so that only the tests about rates wait for one. */
export const FAST = { messages: 1000, perS: 1 };
export const PUBLIC_URL = 'https://parley.example.test';

/** What has been paid, by order. An order that begins with `unknown` is paid without saying so. */
export const paid = new Map();
/** By order: what its preview waits for. */
export const slowPreviews = new Map();

export const refund = {
  code: 'refund',
  description: 'Refund an order',
  input: { type: 'object' },
  async preview(_ctx, { order, amount, prompt }) {
    await slowPreviews.get(order);
    return prompt ?? `Refund ${amount} for ${order}?`;
  },
  approval: (_ctx, { stages = [{ by: 'customer' }] }) => stages,
  reviewAmendment: () => 'reconfirm',
  execute(_ctx, { order, amount }) {
    paid.set(order, [...(paid.get(order) ?? []), amount]);
    if (order.startsWith('unknown')) throw new Error('The bank hung up');
    return { message: `${amount} is on its way.` };
  },
};

/** One Parley for a file, with Telegram as `shop`, Slack as `team`, and e-mail. `channels` adds to their options. */
export function chatDesk({ channels = {}, ...settings } = {}) {
  const table = new Map();
  const desk = {
    telegram: new LoopbackTelegram(FAST),
    slack: new LoopbackSlack(FAST),
    mail: new LoopbackMail(),
    /** What `people` gives for each subject, and the subjects and users for whom it throws. */
    addresses: table,
    failingLookups: new Set(),

    /** A new person, with an address on each platform that is named. With none, `people` does not know them. */
    person(...platforms) {
      const number = String(100_000 + table.size);
      const all = { telegram: number, slack: `U${number}`, email: `p${number}@example.test` };
      table.set(`person-${number}`, Object.fromEntries(platforms.map((platform) => [platform, all[platform]])));
      return { ...all, subject: `person-${number}`, name: `user:person-${number}` };
    },

    async propose(customer, args = {}, session_id = unique()) {
      const body = {
        session_id,
        code: 'refund',
        customer: { id: customer },
        arguments: { order: unique('order'), amount: 300, ...args },
      };
      const { id, workflow_id } = await desk.parley.actions.create(body);
      return {
        id,
        workflow_id,
        paid: () => paid.get(body.arguments.order) ?? [],
        read: async () => (await desk.api.get(`/v1/actions/${id}`)).body,
      };
    },

    /** The address on the test's server of a link that begins with the public one. */
    local: (link) => link.replace(PUBLIC_URL, desk.url),
    press: (link, fields) => fetch(desk.local(link), { method: 'POST', body: new URLSearchParams(fields) }),
  };

  beforeAll(async () => {
    const { telegram, slack, mail } = desk;
    await Promise.all([telegram.listen(), slack.listen(), mail.listen()]);
    const config = {
      actions: [refund],
      publicUrl: PUBLIC_URL,
      database: `file:${join(folderWith(), 'parley.db')}`,
      people: {
        addressesOf: (subject) =>
          desk.failingLookups.has(subject) ? Promise.reject(new Error('Away')) : table.get(subject),
        subjectOf({ platform, user }) {
          if (desk.failingLookups.has(user)) throw new Error('Away');
          return [...table].find(([, addresses]) => addresses[platform] === user)?.[0];
        },
      },
      email: { url: mail.url, from: 'approvals@example.test' },
      channels: {
        shop: { telegram: telegram.bot, rate: FAST, ...channels.shop },
        team: { slack: slack.app, rate: FAST, ...channels.team },
      },
      ...settings,
    };
    Object.assign(desk, await startParley(config, { plugin: { ownChannels: ['shop'] } }));
    slack.requestUrl = `${desk.url}/v1/channels/team/slack`;
  });

  afterAll(async () => {
    await desk.close?.();
    await Promise.all([desk.telegram.close(), desk.slack.close(), desk.mail.close()]);
  });
  return desk;
}

/** Waits until a chat holds exactly these messages, each given by what it contains or matches. Gives the messages. */
export function sees(platform, chat, ...texts) {
  const matchers = texts.map((text) =>
    typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text),
  );
  return eventually(() => {
    const seen = platform.seen(chat);
    expect(seen.map(({ text }) => text)).toEqual(matchers);
    return seen;
  });
}

/** Scripts what befalls the calls to one chat. `script` also gets how many calls of that method the chat has had. */
export function mishapsIn(platform, chat, script) {
  const others = platform.mishap;
  const earlier = (call) => platform.calls.filter(({ method, chat }) => method === call.method && chat === call.chat);
  platform.mishap = (call) =>
    call.chat === chat.replace(/^U/, 'D') ? script(call, earlier(call).length) : others(call);
}

export const noticeOf = (telegram, tap) => telegram.until(() => telegram.notices.get(tap));
