import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const ASK = JSON.stringify({ id: 1, result: { ask: { questions: [{ prompt: 'Which order?' }] } } });

export default {
  agents: {
    // A child process, so that the benchmark can see whether any is left.
    asks: { command: ['sh', '-c', `read -r request; echo '${ASK}'`] },
    passes: { run: () => 'pass' },
    endless: { run: ({ signal }) => once(signal, 'abort').then(() => 'pass'), timeoutS: 3600 },
    /** Its first piece is the time at which it was given. */
    stamps: {
      async *run() {
        yield String(Date.now());
        yield await sleep(600, '.');
      },
    },
    /** Gives as many pieces as the message says, over about the same time. */
    counts: {
      async *run({ messages }) {
        const count = Number(/\d+/.exec(messages.at(-1).text)[0]);
        for (let piece = 0; piece < count; piece++) yield await sleep(2000 / count, 'word ');
      },
    },
  },
};
