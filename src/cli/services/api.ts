import { type AddressInfo, isIPv6 } from 'node:net';
import { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { createServer } from '../../api/server';
import type { ParleyConfig } from '../../config';
import type { Service } from '../lifecycle';
import { cannotListen } from '../ports';
import { connect, type Target } from '../temporal/target';

export interface ApiSetup {
  config: ParleyConfig;
  target: Target;
  host: string;
  port: number;
  logger: Logger;
}

/** Resolves once the API is listening. */
export async function startApi({ config, target, host, port, logger }: ApiSetup): Promise<Service & { url: string }> {
  const client = new Client({ connection: connect(target), namespace: target.namespace });
  const server = createServer({ ...config, client, logger });
  await server.ready();
  await server.listen({ host, port }).catch((error: unknown) => {
    throw cannotListen(error, { host, port, flag: '--port' });
  });
  const bound = server.server.address() as AddressInfo;
  return { url: `http://${isIPv6(host) ? `[${host}]` : host}:${bound.port}`, stop: () => server.close() };
}
