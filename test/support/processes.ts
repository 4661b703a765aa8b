import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export const ROOT = join(__dirname, '../..');
export const PARLEY = join(ROOT, 'dist/cli/main.js');
/** Lets `parley dev` choose all three of its ports. */
export const ANY_PORTS = ['--port', '0', '--temporal-port', '0', '--ui-port', '0'];

/** Settings of the developer's own that would send a process under test to a real cluster, database or model. */
const AMBIENT = /^(TEMPORAL_(?!CLI$)|PARLEY_(?!TEST_)|OPENAI_|ANTHROPIC_|LOG_LEVEL$|npm_(lifecycle|package|command))/;

/** The SDK prints this whenever the machine is busy enough, so it says nothing about Parley. */
const SLOW_TASK_WARNING = /^.*\[TMPRL1104\].*\n/gm;

const running = new Set<Process>();
const folders = new Set<string>();

// Whatever a test file started ends with it, even if a test failed or timed out.
globalThis.afterAll?.(cleanUp);

export async function cleanUp() {
  await Promise.all([...running].map((child) => child.kill()));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

/** A temporary folder that holds `files`, given as `{ name: text }`. */
export function folderWith(files: Record<string, string> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'parley-')));
  folders.add(folder);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export interface ProcessOptions {
  cwd?: string;
  /** Added to a clean environment in which TEMPORAL_ADDRESS is the tests' server. */
  env?: Record<string, string | undefined>;
  /** Written to stdin, which is then closed. */
  input?: string;
}

/** A real process, in a group of its own. */
export class Process {
  stdout = '';
  stderr = '';
  readonly pid: number;
  readonly exited: Promise<{ code: number | null; signal: string | null; stdout: string; stderr: string }>;
  readonly #listeners = new Set<() => void>();

  constructor(command: string, args: string[], { cwd = ROOT, env, input }: ProcessOptions = {}) {
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !AMBIENT.test(name)));
    const temporal = {
      TEMPORAL_ADDRESS: process.env.PARLEY_TEST_TEMPORAL,
      TEMPORAL_CONFIG_FILE: join(cwd, 'none.toml'),
    };
    // Node spends a fifth of a second on these certificates as it starts, and only a package manager needs them.
    if (!/^np[mx]$/.test(command)) delete inherited.NODE_EXTRA_CA_CERTS;
    const child = spawn(command, args, { cwd, detached: true, env: { ...inherited, ...temporal, ...env } });
    this.pid = child.pid;
    running.add(this);
    child.stdin.on('error', () => {}).end(input);
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        this[stream] = (this[stream] + text).replace(SLOW_TASK_WARNING, '');
        for (const listener of this.#listeners) listener();
      });
    }
    this.exited = new Promise((resolve, reject) => {
      child.on('error', reject);
      child.on('close', (code, signal) => {
        running.delete(this);
        resolve({ code, signal, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  get output() {
    return this.stdout + this.stderr;
  }

  /** Resolves with the match once the process has printed it, and rejects if it ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const check = () => {
        const match = pattern.exec(this.output);
        if (match) this.#listeners.delete(check);
        if (match) resolve(match);
      };
      this.#listeners.add(check);
      check();
      this.exited.then(() => reject(new Error(`It ended without printing ${pattern}:\n${this.output}`)), reject);
    });
  }

  signal(signal: NodeJS.Signals, { group = false } = {}) {
    try {
      if (running.has(this)) process.kill(group ? -this.pid : this.pid, signal);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
    return this.exited;
  }

  /** `kill -9`, of wrappers such as npm and what they started alike. */
  kill() {
    return this.signal('SIGKILL', { group: true });
  }

  /** SIGTERM. Resolves when it has drained. */
  stop() {
    return this.signal('SIGTERM');
  }

  freeze() {
    void this.signal('SIGSTOP');
  }

  thaw() {
    void this.signal('SIGCONT');
  }
}

/** Starts the built `parley` command. */
export function parley(args: string[], options?: ProcessOptions) {
  return new Process(process.execPath, [PARLEY, ...args], options);
}

/** Waits for `parley dev`, however it was started, and adds its addresses. */
export async function devReady(child: Process) {
  const [, url, ui, temporal] = await child.printed(/API +(http\S+)[^]*Temporal UI +(\S+)\s+Temporal +(\S+)\n/);
  return Object.assign(child, { url, ui, temporal });
}

/** `parley dev` on free ports, unless `args` names others. Give it a `cwd` or a `--data` of its own. */
export function startDev(args: string[] = [], options?: ProcessOptions) {
  return devReady(parley(['dev', ...ANY_PORTS, ...args], options));
}

export async function startWorker(args: string[] = [], options?: ProcessOptions) {
  const child = parley(['worker', ...args], options);
  await child.printed(/Parley worker is ready/);
  return child;
}

export async function startApi(args: string[] = [], options?: ProcessOptions) {
  const child = parley(['api', '--port', '0', ...args], options);
  const [, url] = await child.printed(/Parley API is ready at ([^"]+)"/);
  return Object.assign(child, { url });
}
