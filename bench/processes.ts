import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface, type Interface } from 'node:readline';

const MS_A_TICK = 10;
/** Each with its folder. */
const running = new Map<Child, string>();

/** A process of the benchmark's own. */
export class Child {
  readonly pid: number;
  private readonly process: ChildProcessWithoutNullStreams;
  private readonly lines: Interface;
  private readonly exited: Promise<unknown>;

  constructor(command: string, args: string[], cwd: string, env: Record<string, string> = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL_(?!CLI$)|PARLEY_)/.test(name));
    this.process = spawn(command, args, { cwd, env: { ...Object.fromEntries(inherited), LOG_LEVEL: 'warn', ...env } });
    this.pid = this.process.pid ?? 0;
    this.process.stderr.pipe(process.stderr);
    this.lines = createInterface(this.process.stdout);
    this.exited = once(this.process, 'exit');
    running.set(this, cwd);
  }

  /** The next line of its output that matches. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const look = (line: string): void => {
        const match = pattern.exec(line);
        if (!match) return;
        this.lines.off('line', look);
        resolve(match);
      };
      this.lines.on('line', look);
      void this.exited.then(() => reject(new Error(`A process ended without printing ${pattern}`)));
    });
  }

  ask(pattern: RegExp): Promise<RegExpExecArray> {
    this.process.stdin.write('\n');
    return this.printed(pattern);
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    running.delete(this);
    this.process.kill(signal);
    await this.exited;
  }
}

/** Stops those that run in `folder`, or all. */
export async function stopAll(folder = ''): Promise<void> {
  await Promise.all([...running].flatMap(([child, cwd]) => (cwd.startsWith(folder) ? child.stop() : [])));
}

/** A configuration whose process answers `countsOf`. */
export const COUNTING = join(__dirname, 'counting.config.mjs');

export interface Counts {
  statements: number;
  calls: number;
  heapMiB: number;
}

export async function countsOf(api: Child): Promise<Counts> {
  return JSON.parse((await api.ask(/^counts (.*)/))[1] ?? '') as Counts;
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

/** The CPU time of these processes and of their descendants, dead or alive. It needs Linux. One that has gone has none. */
export function cpuMs(...pids: number[]): number {
  const each = pids.map((pid) => {
    const ticks = readProc(`${pid}/stat`).split(') ').at(-1)?.split(' ').slice(11, 15) ?? [];
    const children = readProc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? [];
    return ticks.reduce((sum, count) => sum + Number(count) * MS_A_TICK, cpuMs(...children.map(Number)));
  });
  return each.reduce((sum, ms) => sum + ms, 0);
}
