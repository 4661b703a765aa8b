import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { steadyPort } from '../../chaos/topology/ports';
import which from 'which';
import { POSTGRES_URL } from '../support/postgres';
import { folderWith, Process } from '../support/processes';

const PGBOUNCER = which.sync('pgbouncer', { nothrow: true });
export const hasPgBouncer = Boolean(POSTGRES_URL && PGBOUNCER);

/** A loopback relay to PostgreSQL. Stopping it looks, from PgBouncer, like PostgreSQL stopping. */
async function startRelay({ hostname, port }: URL) {
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(Number(port || 5432), hostname);
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => (near.destroy(), far.destroy(), sockets.delete(socket)));
    }
    near.pipe(far).pipe(near);
  });
  const relayPort = await steadyPort();
  const start = () => once(server.listen(relayPort, '127.0.0.1'), 'listening');
  await start();
  return { port: relayPort, start, stop: () => (server.close(), sockets.forEach((socket) => socket.destroy())) };
}

/** Lends a URL that reaches the database at `url` through PgBouncer in transaction mode, and a way to stop the server. */
export async function withPgBouncer(url, use, { poolSize = 5, waitS = 0.3 } = {}) {
  const target = new URL(url);
  const [relay, port] = [await startRelay(target), await steadyPort()];
  const folder = folderWith({
    'users.txt': `"${target.username}" "${decodeURIComponent(target.password)}"\n`,
    'pgbouncer.ini': `[databases]
* = host=127.0.0.1 port=${relay.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = ${poolSize}
server_login_retry = 0.2
query_wait_timeout = ${waitS}
`,
  });
  // PgBouncer refuses to run as root.
  chmodSync(folder, 0o755);
  const user = process.getuid() === 0 ? ['-u', 'nobody'] : [];
  const bouncer = new Process(PGBOUNCER, [...user, join(folder, 'pgbouncer.ini')], { cwd: folder });
  try {
    await bouncer.printed(/process up/);
    const pooled = Object.assign(new URL(url), { hostname: '127.0.0.1', port });
    return await use(pooled.href, { begin: relay.stop, end: relay.start });
  } finally {
    await bouncer.kill();
    relay.stop();
  }
}
