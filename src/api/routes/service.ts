import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import type { Client } from '@temporalio/client';
import type { FastifyInstance } from 'fastify';
import { unavailable } from '../../temporal/rpc';

/** Shorter than a probe's own timeout, so that the probe gets "not ready" for an answer. */
const READY_TIMEOUT_MS = 2000;

/** The routes beside `/v1` that need no credential. */
export async function serviceRoutes(app: FastifyInstance, temporal: Client, document: object): Promise<void> {
  app.get('/healthz', { logLevel: 'warn' }, async () => ({ status: 'ok' }));

  app.get('/readyz', { logLevel: 'warn' }, async () => {
    const { namespace } = temporal.options;
    await temporal
      .withDeadline(Date.now() + READY_TIMEOUT_MS, () => temporal.workflowService.describeNamespace({ namespace }))
      .catch((error: unknown) => Promise.reject(unavailable(error)));
    return { status: 'ok' };
  });

  app.get('/openapi.json', async () => document);
  await app.register(swagger, { mode: 'static', specification: { document: document as never } });
  await app.register(swaggerUi, { routePrefix: '/docs', indexPrefix: app.prefix, theme: { title: 'Parley API' } });
}
