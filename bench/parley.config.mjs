import { appendFileSync } from 'node:fs';

const nothing = () => {};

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
  agents: { echo: { run: () => 'Noted.' } },
  channels: {
    chat: {
      refresh: ({ streamId }) => appendFileSync('refreshes.log', `${streamId} ${Date.now()}\n`),
      finish: nothing,
      send: nothing,
    },
  },
};
