import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { KIB } from '../domain/shared/text';
import { KEY_NAMES } from './provider';

/**
 * Runs "$1" beside a watcher that waits on descriptor 3. When that closes, because the time is up, the run is over or
 * this process was killed, the watcher kills the command's process group. Where there is a /proc, it first kills the
 * session's other groups, such as the one `timeout` makes.
 */
const LAUNCHER = `
{
  trap '' HUP INT TERM
  read -r _ <&3
  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    set -- \${stat##*) }
    [ "$4" = $$ ] && [ "$3" != $$ ] && kill -9 "-$3"
  done
  kill -9 0
} >/dev/null 2>&1 &
exec 3<&-
command -v bash >/dev/null && exec bash --norc -c "$1"
exec /bin/sh -c "$1"`;

/** Characters kept from each end of a stream: an error is usually at one end or the other. */
const KEPT_LENGTH = 6 * KIB;
/** How long to wait for the last output, when something in the background keeps the pipes open. */
const DRAIN_MS = 250;

export interface ShellResult {
  /** The exit code, or the name of the signal that ended it. */
  status: number | string;
  timedOut: boolean;
  stdout: string;
  stderr: string;
}

function collect(stream: Readable): () => string {
  let kept = '';
  let dropped = 0;
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    kept += chunk;
    const excess = kept.length - 2 * KEPT_LENGTH;
    if (excess <= 0) return;
    dropped += excess;
    kept = kept.slice(0, KEPT_LENGTH) + kept.slice(-KEPT_LENGTH);
  });
  const gap = (): string => (dropped > 0 ? `\n[${dropped} characters left out]\n` : '');
  return () => (kept.slice(0, KEPT_LENGTH) + gap() + kept.slice(KEPT_LENGTH)).toWellFormed();
}

/** Runs the commands of one run's tools and hooks. What they leave in the background lives until `close`. */
export class Shell {
  private readonly releases: (() => void)[] = [];

  constructor(private readonly cwd: string) {}

  async run(command: string, timeoutS: number, input = ''): Promise<ShellResult> {
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !KEY_NAMES.includes(name)));
    const child = spawn('/bin/sh', ['-c', LAUNCHER, 'sh', command], {
      cwd: this.cwd,
      env,
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    });
    await once(child, 'spawn');
    const release = (): void => child.stdio.forEach((stream) => stream?.destroy());
    this.releases.push(release);
    // A command need not read its input.
    child.stdin.on('error', () => {}).end(input);
    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    const drained = Promise.allSettled([once(child.stdout, 'close'), once(child.stderr, 'close')]);

    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      release();
      child.kill('SIGKILL');
    }, timeoutS * 1000);
    const [code, signal] = (await once(child, 'exit')) as [number | null, string];
    clearTimeout(timer);
    await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
    return { status: code ?? signal, timedOut, stdout: stdout(), stderr: stderr() };
  }

  close(): void {
    for (const release of this.releases.splice(0)) release();
  }
}
