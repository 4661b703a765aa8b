import { spawn, type SpawnOptions } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import type { Life } from './member';

export interface Program extends Pick<SpawnOptions, 'env' | 'cwd' | 'uid' | 'gid'> {
  argv: [string, ...string[]];
  /** The file that its output is added to. */
  log: string;
  /** What it prints once it serves. */
  readyLine: RegExp;
}

/** Starts a program in this process's group, so that whatever kills the group leaves nothing behind. */
export function launch({
  argv: [command, ...args],
  log,
  readyLine,
  ...options
}: Program): Life & { send(signal: NodeJS.Signals): void } {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  const ready = new Promise<void>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        appendFileSync(log, text);
        if (readyLine.test(text)) resolve();
      });
    }
    void ended.then(() => reject(new Error(`see ${log}`)));
  });
  const send = (signal: NodeJS.Signals): void => void child.kill(signal);
  return { ready, ended, send, signal: send, kill: () => send('SIGKILL') };
}
