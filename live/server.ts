import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../src/cli/ports';

const VENV = join(homedir(), '.cache/temporal-parley/live');
const START_LIMIT_S = 180;

function install(): string {
  const program = join(VENV, 'bin/transformers');
  if (existsSync(program)) return program;
  console.error(`Installing transformers and torch into ${VENV}. This happens once.`);
  execFileSync('python3', ['-m', 'venv', VENV], { stdio: 'inherit' });
  execFileSync(
    join(VENV, 'bin/pip'),
    ['install', '--quiet', 'transformers[serving]>=5,<6', 'torch', 'requests', 'pillow'],
    { stdio: 'inherit' },
  );
  return program;
}

/** Serves Hugging Face's models on loopback, over OpenAI's chat protocol. It loads the one that a request names. */
export async function serveModels(): Promise<{ baseUrl: string; stop: () => void }> {
  const port = await freePort();
  const server = spawn(install(), ['serve', '--host', '127.0.0.1', '--port', String(port)], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const stop = (): void => void server.kill('SIGKILL');
  process.on('exit', stop);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

  for (let waited = 0; waited < START_LIMIT_S && server.exitCode === null; waited++) {
    if (await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined))
      return { baseUrl: `http://127.0.0.1:${port}/v1`, stop };
    await sleep(1000);
  }
  throw new Error('`transformers serve` did not start. Its reason is above.');
}
