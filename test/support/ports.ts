import { checkPorts } from '../../src/cli/ports';

const BLOCK = 500;
const first = 10_000 + Number(process.env.JEST_WORKER_ID ?? 0) * BLOCK;
let next = process.pid;

/**
 * A port that stays free while nothing listens on it, for a restart or a refused connection. It lies below the range
 * from which the system gives ports to other sockets, in a block that is this Jest worker's own.
 */
export async function quietPort() {
  for (let tries = 1; ; tries++) {
    try {
      return (await checkPorts({ port: { port: first + (next++ % BLOCK), flag: '--port' } })).port;
    } catch (error) {
      if (tries === BLOCK) throw error;
    }
  }
}
