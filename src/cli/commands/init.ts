import { existsSync, writeFileSync } from 'node:fs';
import { CONFIG_NAMES } from '../config-names';
import { CliError } from '../errors';

const FILE = 'parley.config.ts';

const STARTER = `import { defineAction, defineConfig } from 'temporal-parley';

// Clarifications need no configuration, and every key below is optional.
export default defineConfig({
  // What an agent may propose. It runs at most once, and only after the customer has confirmed the prompt.
  actions: [
    defineAction({
      code: 'send_greeting',
      description: 'Send the customer a greeting',
      // A JSON Schema. With a zod schema instead, \`args\` is typed.
      input: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
      preview: (_ctx, args) => \`Send a greeting to \${args.name}?\`,
      execute: (_ctx, args) => {
        console.log(\`Hello, \${args.name}!\`);
        return { message: 'The greeting was sent.' };
      },
    }),
  ],

  // Who can sit in a room or run as a sub-agent: a function, a { url, secret } or a { model }.
  agents: {
    echo: { run: async (ctx) => \`You said: \${ctx.messages?.at(-1)?.text ?? ctx.prompt}\` },
  },

  // Where replies go. This one prints them.
  channels: {
    terminal: {
      refresh: async (_ctx, text) => console.log(\`… \${text}\`),
      finish: async (_ctx, text) => console.log(text),
      send: async (_ctx, text) => console.log(text),
    },
  },
});
`;

export function init(): void {
  const existing = CONFIG_NAMES.find(existsSync);
  if (existing) throw new CliError(`${existing} already exists, and was left as it is. Run \`parley dev\` to use it.`);
  writeFileSync(FILE, STARTER, { flag: 'wx' });
  console.log(`Wrote ${FILE}. Now run: npx parley dev`);
}
