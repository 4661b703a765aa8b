import type { AddressInfo } from 'node:net';
import { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { createServer } from '../../api/server';
import type { ParleyConfig } from '../../config';
import type { Service } from '../lifecycle';
import { cannotListen, httpUrl } from '../ports';
import { connect, type TemporalTarget } from '../temporal/target';

export interface ApiSetup {
  config: ParleyConfig;
  target: TemporalTarget;
  logger: Logger;
}

export interface Address {
  url: string;
  port: number;
}

export interface ApiService extends Service {
  listen(host: string, port: number): Promise<Address>;
}

/** Resolves once the API lacks only a port. */
export async function createApi({ config, target, logger }: ApiSetup): Promise<ApiService> {
  const client = new Client({
    connection: connect(target),
    namespace: target.namespace,
    plugins: [...(config.plugins ?? [])],
    interceptors: config.interceptors?.client,
  });
  const server = createServer({ ...config, client, logger });
  await server.ready();
  return {
    async listen(host, port) {
      await server.listen({ host, port }).catch((error: unknown) => {
        throw cannotListen(error, { host, port, flag: '--port' });
      });
      const bound = (server.server.address() as AddressInfo).port;
      return { url: httpUrl(host, bound), port: bound };
    },
    stop: () => server.close(),
  };
}
