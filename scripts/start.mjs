// `npm start`: `parley dev` on the support desk, in this very process, with whatever flags follow `--`.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { EXAMPLE, importExample } from './example.mjs';

const { welcome } = await importExample('welcome.ts');
const args = process.argv.slice(2);
const { data } = parseArgs({ args, strict: false, options: { data: { type: 'string', default: '.parley' } } }).values;
process.env.SHOP_DB ??= join(String(data), 'shop.db');

const { runCli } = await import('../dist/cli/program.js');
await runCli(['dev', '--config', EXAMPLE, ...args], {
  // The desk is of use without its samples, so a failure here does not end it.
  onReady: (url) =>
    welcome(url, process.env.SHOP_DB).catch((error) => console.error(`No samples were made: ${error.message}`)),
});
