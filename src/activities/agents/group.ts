import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * A killed worker cannot clean up, so each group has a watcher outside it. The watcher reads the group's id, then waits
 * on the same pipe, which the kernel closes when the worker dies. "$1" is the run's temporary directory, if it has one.
 */
const WATCHER = 'read -r group && { read -r _; kill -9 "-$group"; }; [ -z "$1" ] || rm -rf -- "$1"';

/** Given to exit after stdin closes, and again after SIGTERM. With the heartbeat's delay, all is over within 5 s. */
const GRACE_MS = 1000;

/** Groups on their way out. Their runs have given up their slots, and a new child waits so as to keep within the cap. */
const stopping = new Set<Promise<void>>();

export interface Launch {
  argv: readonly string[];
  env: Record<string, string>;
  /** Default: a new empty directory, removed afterwards. */
  cwd?: string;
}

export interface Exit {
  code: number | null;
  signal: string | null;
}

export interface ProcessGroup {
  child: ChildProcessWithoutNullStreams;
  exited: Promise<Exit>;
  /** Ends every process of the group, in the background. With `patient`, the child may first exit by itself. */
  stop(patient: boolean): void;
}

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // Nobody is left in it.
  }
}

/** Resolves once every group that was told to stop is gone. */
export async function groupsStopped(): Promise<void> {
  await Promise.all(stopping);
}

/** Starts a program, with no shell, as the leader of a new process group. Throws if it cannot be started. */
export async function startGroup({ argv: [program = '', ...args], env, cwd }: Launch): Promise<ProcessGroup> {
  // `spawn` would blame the program for a missing directory.
  if (cwd !== undefined && !(await stat(cwd)).isDirectory()) throw new Error(`${cwd} is not a directory`);
  const scratch = cwd === undefined ? await mkdtemp(path.join(tmpdir(), 'parley-run-')) : '';
  const watcher = spawn('/bin/sh', ['-c', WATCHER, 'parley-watcher', scratch], {
    env: { PATH: env.PATH },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // An image with no shell has no watcher. There the container's own end takes the children with it.
  watcher.on('error', () => {}).stdin?.on('error', () => {});
  const cleanUp = async (): Promise<void> => {
    if (scratch) await rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
    watcher.kill('SIGKILL');
  };

  let child: ChildProcessWithoutNullStreams;
  try {
    child = spawn(program, args, { cwd: cwd ?? scratch, env, detached: true });
    if (child.pid === undefined) await once(child, 'spawn');
  } catch (error) {
    await cleanUp();
    throw error;
  }
  const pid = Number(child.pid);
  watcher.stdin?.write(`${pid}\n`);
  // A child need not read its input.
  child.stdin.on('error', () => {});

  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => {
      // At once, while the id cannot yet belong to another group.
      signalGroup(pid, 'SIGKILL');
      resolve({ code, signal });
    });
  });
  const exitsInTime = (): Promise<unknown> => Promise.race([exited, sleep(GRACE_MS, false, { ref: false })]);

  async function end(patient: boolean): Promise<void> {
    child.stdin.destroy();
    if (patient) await exitsInTime();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (child.exitCode === null && child.signalCode === null) signalGroup(pid, signal);
      await exitsInTime();
    }
    child.stdout.destroy();
    child.stderr.destroy();
    await cleanUp();
  }

  function stop(patient: boolean): void {
    const ended = end(patient).finally(() => stopping.delete(ended));
    stopping.add(ended);
  }

  return { child, exited, stop };
}
