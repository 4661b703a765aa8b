import { startDevServer } from '../../src/cli/temporal/server';
import { signalProcess, type Life } from './member';

/** The server that `parley dev` runs, on a file. A keeper process kills it if this one goes first. */
export function launchTemporal(cli: string, port: number, file: string): Life {
  let pid: number | undefined;
  const ready = startDevServer({ cli, port, file, onSpawn: (spawned) => (pid = spawned) });
  const forget = (): void => (pid = undefined);
  return {
    ready,
    ended: ready.then((server) => server.ended).then(forget, forget),
    kill: () => signalProcess(pid, 'SIGKILL'),
    signal: (signal) => signalProcess(pid, signal),
  };
}
