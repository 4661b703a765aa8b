import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LoopbackWecom } from './loopback';

const PARLEY = join(__dirname, '../../dist/cli/main.js');
const BOT = { id: 'rehearsal', secret: 'not-a-real-secret' };

/** `slowS` outlasts a quiet slot, and `slowestS` the ceiling. */
const REAL_TIME = { refreshS: 20, ceilingS: 180, quietS: 60, slowS: 90, slowestS: 200 };
const HURRIED = { refreshS: 1, ceilingS: 8, quietS: 4, slowS: 5, slowestS: 9 };
/** Allowed on top of the slowest answer, and for `parley dev` to install and start Temporal. */
const PATIENCE_S = 240;

/** Three people write to the bot at once. Prints what each sees, and throws unless each gets their answer. */
async function converse(wecom: LoopbackWecom, { slowS, slowestS }: typeof HURRIED): Promise<void> {
  await wecom.until(() => wecom.isConnected(BOT.id));
  const began = Date.now();
  const print = (line: string) => console.log(`${((Date.now() - began) / 1000).toFixed(1).padStart(6)} s  ${line}`);
  wecom.on('bubble', (chat, { kind, state, text }) => {
    print(`${chat} sees  [${kind === 'message' ? 'new message' : state}] ${text}`);
  });
  const people = [
    { name: 'quick  ', says: 'hello', answer: 'You said: hello' },
    { name: 'slow   ', says: `wait ${slowS}`, answer: `I waited ${slowS} s.` },
    { name: 'slowest', says: `wait ${slowestS}`, answer: `I waited ${slowestS} s.` },
  ];
  for (const { name, says } of people) {
    print(`${name} says  ${says}`);
    wecom.say(BOT.id, name, says);
  }
  await wecom.until(() => people.every(({ name, answer }) => wecom.seen(name).some(({ text }) => text === answer)));
  const hanging = people.find(({ name }) => wecom.seen(name).some(({ state }) => state !== 'done'));
  if (hanging) throw new Error(`a bubble was left hanging for "${hanging.name.trim()}"`);
  console.log('\nEveryone has their answer, and no bubble is left hanging.');
}

export async function rehearse(realTime: boolean): Promise<void> {
  const pace = realTime ? REAL_TIME : HURRIED;
  const wecom = await LoopbackWecom.start({ bots: { [BOT.id]: BOT.secret }, quietS: pace.quietS });
  const data = mkdtempSync(join(tmpdir(), 'parley-wecom-'));
  console.log(`A loopback WeCom at ${wecom.url} drops any bubble that is quiet for ${pace.quietS} s.`);
  console.log(`The bot refreshes every ${pace.refreshS} s, and closes a bubble at ${pace.ceilingS} s.\n`);

  const ports = ['--port', '0', '--temporal-port', '0', '--ui-port', '0'];
  const dev = spawn(process.execPath, [PARLEY, 'dev', '--config', __dirname, '--data', data, ...ports], {
    stdio: ['ignore', 'ignore', 'inherit'],
    env: {
      LOG_LEVEL: 'warn',
      ...process.env,
      PARLEY_DATABASE_URL: '',
      WECOM_BOT_ID: BOT.id,
      WECOM_BOT_SECRET: BOT.secret,
      WECOM_WS_URL: wecom.url,
      WECOM_REFRESH_S: String(pace.refreshS),
      WECOM_CEILING_S: String(pace.ceilingS),
    },
  });
  const exited = once(dev, 'exit');
  const failure = (reason: string) => () => Promise.reject(new Error(reason));
  try {
    await Promise.race([
      converse(wecom, pace),
      exited.then(failure('parley dev ended. Its reason is above.')),
      sleep((pace.slowestS + PATIENCE_S) * 1000, undefined, { ref: false }).then(failure('an answer never came')),
    ]);
  } finally {
    dev.kill('SIGTERM');
    await exited;
    await wecom.close();
    rmSync(data, { recursive: true, force: true });
  }
}
