// The refund scene of kills.release.test.ts. Customer 7 asks for the order `order-7`, and `manager-7` approves it.
import { appendFileSync } from 'node:fs';

const { env } = process;
const { telegram, slack, smtpUrl, rate } = JSON.parse(env.PLATFORMS);
/** The work that this worker begins and never ends, such as `execute order-7`. */
const stalls = JSON.parse(env.STALLS ?? '[]');

async function perform(work) {
  appendFileSync('work.log', `${work}\n`);
  if (stalls.includes(work)) await new Promise(() => {});
}

const agent = (name, reply) => ({
  actions: ['refund'],
  retrySafe: true,
  async run({ prompt, resumed }) {
    if (resumed) return `Billing says: ${resumed.outcome.status}`;
    const [order] = /order-\d+/.exec(prompt);
    await perform(`${name} ${order}`);
    return reply(order);
  },
});

/** Parley asks for a chat's rate while it prepares a card, which lets this worker die just before it sends one. */
const pager = {
  platform: 'pager',
  cards: { maxLength: 500, buttons: 0, links: true },
  rateOf: () => (env.STALLS ? process.kill(process.pid, 'SIGKILL') : rate),
  load: async () => ({ show: (to) => perform(`page ${to}`) }),
};

export default {
  taskQueue: env.TASK_QUEUE,
  database: 'file:parley.db',
  publicUrl: 'https://parley.example.test',
  people: {
    addressesOf(subject) {
      const [, number] = /^manager-(\d+)$/.exec(subject) ?? [];
      return number ? { slack: `U${number}`, email: `m${number}@example.test` } : subject === 'ops' && { pager: 'ops' };
    },
    subjectOf: ({ platform, user }) => (platform === 'slack' ? `manager-${user.slice(1)}` : undefined),
  },
  email: { url: smtpUrl, from: 'approvals@example.test' },
  actions: [
    {
      code: 'refund',
      description: 'Refund an order',
      input: { type: 'object' },
      timeoutS: 10,
      preview: (_ctx, { order }) => `Refund ${order}?`,
      approval: (_ctx, { order }) => [{ by: 'customer' }, { by: `user:${order.replace('order', 'manager')}` }],
      execute: (_ctx, { order }) => perform(`execute ${order}`).then(() => ({ message: 'Paid.' })),
    },
  ],
  agents: {
    lead: agent('lead', () => '{"assign":["billing"]}'),
    billing: agent('billing', (order) => ({ propose: { code: 'refund', arguments: { order } } })),
  },
  channels: {
    shop: {
      telegram,
      rate,
      room: {
        routing: 'lead',
        follow_ups: 'lead',
        lead_member_id: 'lead',
        members: ['lead', 'billing'].map((name) => ({ handle: name, agent: name })),
      },
    },
    team: { slack, rate },
    pager: { connector: pager, timeoutS: 1 },
  },
};
