import type { FastifyInstance } from 'fastify';
import { contextOf, type ParleyClient } from '../../client/parley-client';
import type { Metrics } from '../shared/metrics';

export function metricsRoutes(app: FastifyInstance, parley: ParleyClient): void {
  const context = contextOf(parley);
  let loading: Promise<Metrics> | undefined;

  app.get('/metrics', { config: { parleyRoles: ['service'] }, logLevel: 'warn' }, async (_request, reply) => {
    const metrics = await (loading ??= import('../shared/metrics.js').then(({ Metrics }) => new Metrics(context)));
    const text = await metrics.text();
    return reply.type(metrics.contentType).send(text);
  });
}
