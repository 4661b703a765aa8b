import { once } from 'node:events';
import { type AddressInfo, connect, createServer, isIPv6 } from 'node:net';
import { CliError, codeOf, reasonOf } from './errors';

export const LOOPBACK = '127.0.0.1';

export interface PortRequest {
  /** 0 asks for any free port. */
  port: number;
  host?: string;
  /** The flag that chooses another port, for the error message. */
  flag: string;
}

/** Proves that the ports can be listened on, all at once so that no two are the same, and gives their numbers. */
export async function checkPorts<K extends string>(requests: Record<K, PortRequest>): Promise<Record<K, number>> {
  const probes = [];
  const ports = {} as Record<K, number>;
  try {
    for (const [name, request] of Object.entries(requests) as [K, PortRequest][]) {
      const probe = createServer((socket) => socket.destroy()).listen(request.port, request.host ?? LOOPBACK);
      probes.push(probe);
      await once(probe, 'listening').catch((error: unknown) => {
        throw cannotListen(error, request);
      });
      ports[name] = (probe.address() as AddressInfo).port;
    }
    return ports;
  } finally {
    await Promise.all(probes.map((probe) => new Promise((closed) => probe.close(closed))));
  }
}

export async function freePort(): Promise<number> {
  return (await checkPorts({ any: { port: 0, flag: '--port' } })).any;
}

export function httpUrl(host: string, port: number): string {
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function cannotListen(error: unknown, { port, host = LOOPBACK, flag }: PortRequest): CliError {
  switch (codeOf(error)) {
    case 'EADDRINUSE':
      return new CliError(
        `Port ${port} is already in use on ${host}. Stop what uses it, or choose another with ${flag}.`,
      );
    case 'EACCES':
      return new CliError(`This user may not listen on port ${port}. Choose one above 1023 with ${flag}.`);
    default:
      return new CliError(`Cannot listen on ${host}:${port} (${reasonOf(error)}). Check the address and ${flag}.`);
  }
}

export async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
