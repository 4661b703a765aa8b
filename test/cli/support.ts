import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { parley } from '../support/processes';

export { restClient } from '../../examples/support-desk/rest';
export { until } from '../../examples/support-desk/until';

/** Runs a command that must fail, and gives the one line it prints. */
export async function refusal(args, options) {
  const { code, stdout, stderr } = await parley(args, options).exited;
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^[^\n]+\n$/) });
  return stderr;
}

export async function withBusyPort(use) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    await use(String(server.address().port));
  } finally {
    server.close();
  }
}

/** The live processes whose command line names the folder's Temporal database. */
export function serversOn(folder) {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { encoding: 'utf8' }).split('\n');
  const mine = lines.filter((line) => line.includes(`--db-filename ${folder}/`));
  const pidOf = (isKeeper) =>
    mine.filter((line) => line.includes('keeper.cjs') === isKeeper).map((line) => parseInt(line));
  return { keepers: pidOf(true), servers: pidOf(false) };
}

/** A configuration whose hooks note what they do in `effects`, and that waits where told to for a file named `go`. */
export function deskConfig(extra = '') {
  return `
    import { appendFileSync, existsSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    const note = (effect: string) => appendFileSync('effects', effect + '\\n');
    const go = async () => { while (!existsSync('go')) await sleep(20); };
    export default {
      actions: [{
        code: 'pay', description: 'Pay', input: { type: 'object' },
        preview: () => 'Pay?',
        async execute() { note('paying'); await go(); note('paid'); return { message: 'Paid.' }; },
      }],
      agents: {
        quick: { run: async () => { note('quick'); return 'First.'; } },
        slow: { retrySafe: true, run: async () => { note('slow'); await go(); return 'Second.'; } },
      },
      channels: {
        chat: {
          refreshS: 0.3, idleS: 600,
          refresh: () => note('refresh'), finish: (_, text) => note('finish ' + text), send: (_, text) => note('send ' + text),
        },
      },
      ${extra}
    };`;
}

export function effectsIn(folder) {
  const file = join(folder, 'effects');
  return existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : [];
}

export const QUESTION = { session_id: 's', questions: [{ prompt: 'Which colour?', options: ['Red', 'Blue'] }] };
export const ANSWER = { answers: [{ question_id: 'q1', selected_options: ['Blue'] }] };
export const PAYMENT = { session_id: 's', code: 'pay', arguments: {}, customer: { id: 'c' } };
