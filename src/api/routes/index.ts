import { actionRoutes } from './actions';
import { clarificationRoutes } from './clarifications';
import { journalRoutes } from './journal';
import { meRoutes, tokenRoutes } from './credentials';
import { roomRoutes } from './rooms';
import { sessionRoutes } from './sessions';
import { streamRoutes } from './streams';
import { subagentRoutes } from './subagents';
import { toolRoutes } from './tools';

/** Every group of `/v1` routes, in the order that the OpenAPI document lists them. */
export const ROUTES = [
  clarificationRoutes,
  actionRoutes,
  sessionRoutes,
  roomRoutes,
  streamRoutes,
  subagentRoutes,
  journalRoutes,
  toolRoutes,
  tokenRoutes,
  meRoutes,
];
