import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import type { Client } from '@temporalio/client';
import fastify, { type FastifyError, type FastifyInstance, type FastifyRequest } from 'fastify';
import parleyApi from 'temporal-parley/api';
import { signedIn } from './login';
import config from './parley.config';
import type { handleLeaving, handleReturn } from './workflows';

function customerOf(request: FastifyRequest): string {
  const customer = signedIn(request.headers);
  if (!customer) throw Object.assign(new Error('Please sign in.'), { statusCode: 401 });
  return customer;
}

export async function createApp(client: Client, taskQueue: string): Promise<FastifyInstance> {
  const app = fastify();
  app.addHook('onSend', async (_request, reply) => void reply.header('x-served-by', 'shop'));
  app.setErrorHandler<FastifyError>((error, _request, reply) =>
    reply.code(error.statusCode ?? 500).send({ sorry: error.statusCode ? error.message : 'Something went wrong.' }),
  );
  await app.register(swagger, { openapi: { info: { title: 'Shop', version: '1' } } });
  await app.register(swaggerUi, { routePrefix: '/docs' });

  app.post<{ Params: { order: string } }>('/returns/:order', async (request, reply) => {
    const customer = customerOf(request);
    const { order } = request.params;
    await client.workflow.start<typeof handleReturn>('handleReturn', {
      taskQueue,
      workflowId: `return/${customer}/${order}`,
      workflowIdConflictPolicy: 'USE_EXISTING',
      args: [customer, order],
    });
    return reply.code(202).send({ order });
  });

  app.post<{ Params: { iban: string } }>('/leave/:iban', async (request, reply) => {
    const customer = customerOf(request);
    await client.workflow.start<typeof handleLeaving>('handleLeaving', {
      taskQueue,
      workflowId: `leave/${customer}`,
      workflowIdConflictPolicy: 'USE_EXISTING',
      args: [customer, request.params.iban],
    });
    return reply.code(202).send({});
  });

  await app.register(parleyApi, { ...config, client, prefix: '/parley' }); // Added for Parley
  return app;
}
