import { defineConfig } from 'temporal-parley';
import { billing, lead, shipping } from './agents';
import { refund } from './refund';

const { env } = process;

export default defineConfig({
  publicUrl: env.PUBLIC_URL,
  actions: [refund],
  agents: { lead, billing, shipping },
  groups: { managers: ['mia'] },
  // Customers need no entry: a sender whom this does not know is `shop:USER_ID`.
  people: { mia: { slack: env.MANAGER_SLACK_ID, email: env.MANAGER_EMAIL } },
  email: { url: env.SMTP_URL, from: env.MAIL_FROM ?? 'approvals@example.com' },
  channels: {
    shop: {
      // Without `apiUrl`, each connector calls the platform itself.
      telegram: { botToken: env.TELEGRAM_BOT_TOKEN, apiUrl: env.TELEGRAM_API_URL },
      room: {
        routing: 'lead',
        follow_ups: 'lead',
        lead_member_id: 'lead',
        members: ['lead', 'billing', 'shipping'].map((name) => ({ handle: name, agent: name })),
      },
    },
    team: {
      slack: { botToken: env.SLACK_BOT_TOKEN, signingSecret: env.SLACK_SIGNING_SECRET, apiUrl: env.SLACK_API_URL },
    },
  },
});
