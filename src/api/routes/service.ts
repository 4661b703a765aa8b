import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import type { Client } from '@temporalio/client';
import type { FastifyInstance } from 'fastify';
import { contextOf, type ParleyClient } from '../../client/parley-client';
import { unavailable } from '../../temporal/rpc';
import type { Metrics } from '../metrics';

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

export function metricsRoutes(app: FastifyInstance, parley: ParleyClient): void {
  const context = contextOf(parley);
  let loading: Promise<Metrics> | undefined;

  app.get('/metrics', { config: { parleyRoles: ['service'] }, logLevel: 'warn' }, async (_request, reply) => {
    const metrics = await (loading ??= import('../metrics.js').then(({ Metrics }) => new Metrics(context)));
    const text = await metrics.text();
    return reply.type(metrics.contentType).send(text);
  });
}
