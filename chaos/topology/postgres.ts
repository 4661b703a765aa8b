import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Client } from 'pg';
import which from 'which';
import type { Life } from './member';
import { launch } from './program';

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql';

export const NO_POSTGRES =
  "PostgreSQL's server programs (initdb and postgres) were not found. Install them (`apt-get install postgresql`, " +
  '`brew install postgresql`), then put their folder on the PATH or name it in PARLEY_POSTGRES_BIN.';

/** The folder of `initdb` and `postgres`, if this machine has them. */
export function findPostgres(env = process.env): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const places = env.PARLEY_POSTGRES_BIN
    ? [join(env.PARLEY_POSTGRES_BIN, 'initdb')]
    : ['initdb', ...versions.map((version) => join(DEBIAN, version, 'bin/initdb'))];
  const folders = places
    .flatMap((place) => which.sync(place, { path: env.PATH ?? '', nothrow: true }) ?? [])
    .map((path) => dirname(realpathSync(path)));
  return folders.find((folder) => which.sync(join(folder, 'postgres'), { nothrow: true }));
}

/** PostgreSQL refuses to run as root. */
function owner(): { uid: number; gid: number } | undefined {
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return process.getuid?.() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
}

/** Each connection is a process of its own, outside the server's process group. */
async function backendsOf(url: string): Promise<number[]> {
  const client = new Client({ connectionString: url });
  await client.connect();
  const others = 'select pid from pg_stat_activity where pid <> pg_backend_pid()';
  const { rows } = await client.query<{ pid: number }>(others).finally(() => client.end());
  return rows.map(({ pid }) => pid);
}

/** Does nothing if the process has gone. */
function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

/** Makes a cluster in `folder`, and gives its URL and the way to start it. */
export function createCluster(bin: string, folder: string, port: number): { url: string; launch: () => Life } {
  const data = join(folder, 'postgres');
  const user = owner();
  const options = { ...user, cwd: data, env: { LC_ALL: 'C' } };
  mkdirSync(data);
  if (user) chownSync(data, user.uid, user.gid);
  const flags = ['--username=parley', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync'];
  execFileSync(join(bin, 'initdb'), ['-D', data, ...flags], { ...options, stdio: 'pipe' });
  const url = `postgres://parley@127.0.0.1:${port}/postgres`;
  // Only processes crash here, never the machine, so what the kernel has been given is safe.
  const settings = [`port=${port}`, 'listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off'];

  function launchServer(): Life {
    const server = launch({
      ...options,
      argv: [join(bin, 'postgres'), '-D', data, ...settings.flatMap((setting) => ['-c', setting])],
      log: join(folder, 'database.log'),
      readyLine: /ready to accept connections/,
    });
    let frozen: number[] = [];
    function thaw(): void {
      for (const pid of frozen.splice(0)) signalProcess(pid, 'SIGCONT');
      server.send('SIGCONT');
    }
    async function freeze(): Promise<void> {
      frozen = await backendsOf(url);
      server.send('SIGSTOP');
      for (const pid of frozen) signalProcess(pid, 'SIGSTOP');
    }
    return {
      ...server,
      signal: (signal) => (signal === 'SIGSTOP' ? freeze() : signal === 'SIGCONT' ? thaw() : server.send(signal)),
      // PostgreSQL's own crash: every process quits at once, and the next start recovers from the write-ahead log.
      kill() {
        server.send('SIGQUIT');
        thaw();
      },
    };
  }
  return { url, launch: launchServer };
}
