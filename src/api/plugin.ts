import cors from '@fastify/cors';
import type { Client } from '@temporalio/client';
import type { FastifyInstance, RegisterOptions } from 'fastify';
import { contextOf, ParleyClient } from '../client/parley-client';
import { checkDatabase } from '../client/read-side';
import type { ParleyConfig } from '../config';
import { authWarnings, requiresCredentials, weakSecrets } from '../config/auth';
import { linkPageRoutes } from './links/routes';
import { mcpRoutes } from './mcp';
import { actionRoutes, sessionRoutes } from './routes/actions';
import { channelRoutes } from './routes/channels';
import { clarificationRoutes } from './routes/clarifications';
import { consoleRoutes } from './routes/console';
import { meRoutes, tokenRoutes } from './routes/credentials';
import { journalRoutes } from './routes/journal';
import { roomRoutes } from './routes/rooms';
import { metricsRoutes, serviceRoutes } from './routes/service';
import { standingRoutes } from './routes/standing';
import { streamRoutes } from './routes/streams';
import { subagentRoutes } from './routes/subagents';
import { toolRoutes } from './routes/tools';
import { enforceRoles } from './access/roles';
import { acceptJson } from './http/request';
import { limitStalledReplies } from './http/connections';
import { createAuthenticator } from './access/identify';
import { refuseOtherMachines, serveThisMachineOnly } from './access/loopback';
import { openApiDocument } from './http/openapi';
import { refuseOtherSites } from './access/origins';
import { refuseUnknownRoutes, sendProblem } from './http/problems';
import { limitRates } from './access/rate-limit';
import { Routes, type RouteSpec } from './http/routes';
import { checkMcpSession } from './access/session-prefix';
import { Logins } from './sign-in/logins';
import { signInRoutes } from './sign-in/routes';
import { webhookRoutes, type WebhookSpec } from './http/webhooks';

/** Every group of `/v1` routes, in the order that the OpenAPI document lists them. */
const ROUTES = [
  clarificationRoutes,
  actionRoutes,
  standingRoutes,
  sessionRoutes,
  roomRoutes,
  streamRoutes,
  channelRoutes,
  subagentRoutes,
  journalRoutes,
  toolRoutes,
  tokenRoutes,
  meRoutes,
];

/** The configuration, and the Temporal client through which the API reaches Parley's workflows. */
export interface ParleyApiOptions extends ParleyConfig {
  client: Client;
}

/**
 * Parley's REST API as a Fastify plugin. Its parsers, hooks and error handler touch none of the host's routes.
 *
 * @example
 * await app.register(parleyApi, { ...config, client, prefix: '/parley' });
 */
export async function parleyApi(app: FastifyInstance, options: ParleyApiOptions & RegisterOptions): Promise<void> {
  const { client, prefix: _prefix, logLevel: _level, logSerializers: _serializers, ...config } = options;
  const log = { warn: (message: string, fields: object = {}) => app.log.warn(fields, '%s', message) };
  const parley = new ParleyClient({ ...config, agents: config.agents ?? {}, client, log });
  const { temporal, cleanUp } = contextOf(parley);
  const closing = new AbortController();
  // Each open wait ends now with the resource's current state, so that its caller can wait again on another process.
  app.addHook('preClose', async () => {
    closing.abort();
    await cleanUp();
  });
  app.addHook('onClose', () => parley.close());
  await checkDatabase(config, temporal.options.namespace);

  // A host's Swagger would list these routes with no schemas. They have a document of their own.
  app.addHook('onRoute', (route) => void (route.schema = { ...route.schema, hide: true }));
  app.setErrorHandler(sendProblem);
  if (app.prefix) refuseUnknownRoutes(app);
  acceptJson(app);
  limitStalledReplies(app, closing.signal);

  for (const warning of authWarnings(config.auth)) app.log.warn(warning);
  const origins = config.auth?.corsOrigins ?? [];
  if (!requiresCredentials(config.auth)) serveThisMachineOnly(app, origins);
  if (origins.length > 0) {
    const methods = ['GET', 'POST', 'PATCH', 'DELETE'];
    await app.register(cors, {
      origin: origins.includes('*') ? '*' : [...origins],
      methods,
      exposedHeaders: ['retry-after', 'date'],
    });
  }

  const logins = config.auth?.oidc && new Logins(config.auth.oidc, contextOf(parley), app.prefix);
  let specs: RouteSpec[] = [];
  let webhooks: WebhookSpec[] = [];
  await app.register(async (guarded) => {
    const routes = new Routes(guarded, temporal, parley, config, closing.signal);
    if ([...weakSecrets(config.auth)].length > 0) refuseOtherMachines(guarded);
    enforceRoles(guarded, createAuthenticator(config.auth, routes.revocations, logins));
    await limitRates(guarded, config.rateLimits);
    for (const declare of ROUTES) declare(routes);
    await guarded.register(async (mcp) => {
      // MCP requires the origin to be checked on every request, whatever its credential.
      mcp.addHook('onRequest', async (request) => refuseOtherSites(request, origins));
      mcp.addHook('onRequest', async (request) => checkMcpSession(request));
      mcpRoutes(mcp, routes);
    });
    metricsRoutes(guarded, parley);
    ({ specs, webhooks } = routes);
  });
  await app.register(async (unguarded) => webhookRoutes(unguarded, webhooks));
  await app.register(async (pages) => linkPageRoutes(pages, parley));
  if (logins) await app.register(async (pages) => signInRoutes(pages, logins, origins));
  await serviceRoutes(app, temporal, openApiDocument(specs, app.prefix));
  if (config.console !== false) await consoleRoutes(app, config);
}
