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

/** How long a child has to exit after its stdin closes, and again after SIGTERM. */
const GRACE_MS = 1000;

/**
 * The groups that are being stopped. Their slots are already free, so a new child waits for them to keep
 * `maxSubagents`.
 */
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
    // The group has no process left.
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
  // In an image with no shell, the watcher fails to start. There, the children end with the container.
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
      // Kill the rest of the group now, before the system can reuse its id.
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
