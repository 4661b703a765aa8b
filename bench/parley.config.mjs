import { appendFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';

const nothing = () => {};
const webhook = process.env.BENCH_WEBHOOK;

export default {
  actions: [
    {
      code: 'refund',
      description: 'Does nothing, at once',
      input: { type: 'object' },
      preview: () => 'Refund?',
      execute: () => ({ message: 'Refunded' }),
    },
  ],
  webhooks: webhook ? [{ url: webhook, secret: 'a receiver on loopback' }] : [],
  agents: {
    echo: { run: ({ leadRouting }) => (leadRouting ? '{"assign": ["linus"]}' : 'Noted.') },
    slow: { run: () => pause(60_000, 'Noted.'), timeoutS: 120 },
  },
  channels: {
    chat: {
      refresh: ({ streamId }) => appendFileSync('refreshes.log', `${streamId} ${Date.now()}\n`),
      finish: nothing,
      send: nothing,
    },
  },
};
