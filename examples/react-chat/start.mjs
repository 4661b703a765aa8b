// `npm run chat`: Parley, and the chat's handler in a process that is started again when it dies. Flags go to `parley dev`.
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { prepare } from '../../scripts/prepare.mjs';

const self = fileURLToPath(import.meta.url);
const here = dirname(self);
const args = process.argv.slice(2);
const RESTART_MS = 3000;

async function serve() {
  process.once('disconnect', () => process.exit());
  const { createJiti } = await import('jiti');
  const { listening } = await createJiti(import.meta.url).import('./server.ts');
  console.log(`The chat is at ${await listening}, in process ${process.pid}`);
}

function startHandler() {
  fork(self, ['--handler']).once('exit', () => setTimeout(startHandler, RESTART_MS).unref());
}

async function onReady(url) {
  process.env.PARLEY_URL = url;
  const { build } = await import('vite');
  await build({
    root: here,
    logLevel: 'error',
    define: { PARLEY_URL: JSON.stringify(url) },
    build: { outDir: join(process.env.CHAT_DATA, 'page'), emptyOutDir: true },
  });
  const { Parley } = await import('temporal-parley/http');
  const { token } = await new Parley({ url, key: process.env.PARLEY_KEY }).tokens.create({ subject: 'mia' });
  console.log(`The manager approves at ${url}/#token=${token}`);
  startHandler();
}

async function start() {
  prepare();
  const options = { data: { type: 'string', default: join(here, '.parley') } };
  const data = resolve(String(parseArgs({ args, options, strict: false }).values.data));
  const secret = () => randomBytes(32).toString('base64');
  Object.assign(process.env, {
    CHAT_URL: `http://127.0.0.1:${process.env.CHAT_PORT ?? 7490}`,
    CHAT_DATA: data,
    PARLEY_KEY: secret(),
    TOKEN_SECRET: secret(),
    WEBHOOK_SECRET: secret(),
  });
  const { runCli } = await import('../../dist/cli/program.js');
  await runCli(['dev', '--config', here, '--data', data, ...args], { onReady });
}

await (args[0] === '--handler' ? serve() : start());
