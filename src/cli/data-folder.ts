import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import Database from 'libsql';
import { CliError, codeOf, reasonOf } from './errors';
import { isListening } from './ports';
import { killServer } from './temporal/server';

/** Long enough for a process that was just killed to be gone, and short enough to refuse a second one promptly. */
const EXIT_WAIT_MS = 2_000;
const POLL_MS = 25;
/** Named one by one, since the folder may also hold files that belong in git, such as `hooks.json`. */
const GITIGNORE = '/dev.lock\n/parley.db*\n/temporal.db*\n/temporal.pid\n';

/** The `--data` of one `parley dev`. */
export interface DataFolder {
  path: string;
  temporalFile: string;
  databaseUrl: string;
  /** Records which Temporal server uses the folder, so that the next start can kill it if it was left running. */
  recordServer(pid: number, port: number): void;
  release(): void;
}

/** Takes the folder for this process alone, and ends any server that an earlier one left on it. */
export async function lockDataFolder(named: string): Promise<DataFolder> {
  let path: string;
  let lock: Database.Database;
  try {
    mkdirSync(named, { recursive: true, mode: 0o700 });
    path = await realpath(named);
    if (!existsSync(join(path, '.gitignore'))) writeFileSync(join(path, '.gitignore'), GITIGNORE);
    // Node has no file lock of its own. SQLite's is released by the kernel when its holder dies, even by `kill -9`.
    lock = new Database(join(path, 'dev.lock'));
    lock.exec(`PRAGMA busy_timeout = ${EXIT_WAIT_MS}; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE`);
  } catch (error) {
    if (codeOf(error) === 'SQLITE_BUSY') {
      throw new CliError(`Another \`parley dev\` is using ${named}. Stop it, or choose another folder with --data.`);
    }
    throw new CliError(`Cannot keep data in ${named} (${reasonOf(error)}). Choose another folder with --data.`);
  }
  const temporalFile = join(path, 'temporal.db');
  const record = join(path, 'temporal.pid');
  await killOrphanedServer(record, temporalFile);
  return {
    path,
    temporalFile,
    databaseUrl: pathToFileURL(join(path, 'parley.db')).href,
    recordServer: (pid, port) => writeFileSync(record, `${pid}\n${port}\n`),
    release: () => void lock.close(),
  };
}

async function killOrphanedServer(record: string, temporalFile: string): Promise<void> {
  const [pid, port] = orEmpty(() => readFileSync(record, 'utf8'))
    .split('\n')
    .map(Number);
  // Process ids are reused, so the command line must show that this is the folder's own server.
  if (!pid || !port || !commandLineOf(pid).includes(`--db-filename ${temporalFile} `)) return;
  killServer(pid);
  const deadline = Date.now() + EXIT_WAIT_MS;
  while (Date.now() < deadline && (await isListening(port))) await sleep(POLL_MS);
}

function commandLineOf(pid: number): string {
  return orEmpty(() =>
    process.platform === 'linux'
      ? readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ')
      : execFileSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8', stdio: 'pipe' }),
  );
}

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}
