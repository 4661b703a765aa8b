import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { reasonOf } from '../errors';
import { cannotListen, httpUrl, type PortRequest } from '../ports';

export interface HealthSetup {
  listenOn: Required<PortRequest>;
  /** Rejects, with the reason, while the worker cannot take work. */
  checkReady(): Promise<void>;
  /** Where the Temporal SDK serves this process's metrics, on loopback. */
  metricsAddress: string;
}

interface Reply {
  status: number;
  type: string;
  body: string;
}

const json = (status: number, body: object): Reply => ({
  status,
  type: 'application/json',
  body: JSON.stringify(body),
});

/** Serves a worker's probes and metrics until the process ends, so that a draining worker still counts as alive. */
export async function startHealthServer(setup: HealthSetup): Promise<string> {
  const server = createServer((request, response) => {
    void answer(request.url?.split('?', 1)[0], setup)
      .catch((error: unknown) => json(503, { status: 'unavailable', detail: reasonOf(error) }))
      .then(({ status, type, body }) => response.writeHead(status, { 'content-type': type }).end(body));
  });
  const { host, port } = setup.listenOn;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw cannotListen(error, setup.listenOn);
  });
  return httpUrl(host, (server.address() as AddressInfo).port);
}

async function answer(path: string | undefined, setup: HealthSetup): Promise<Reply> {
  switch (path) {
    case '/healthz':
      return json(200, { status: 'ok' });
    case '/readyz':
      await setup.checkReady();
      return json(200, { status: 'ok' });
    case '/metrics': {
      const metrics = await fetch(`http://${setup.metricsAddress}/metrics`);
      return { status: metrics.status, type: 'text/plain; version=0.0.4; charset=utf-8', body: await metrics.text() };
    }
    default:
      return json(404, { status: 'not_found', detail: 'A worker serves /healthz, /readyz and /metrics.' });
  }
}
