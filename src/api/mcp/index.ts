import type { FastifyInstance } from 'fastify';
import type { Routes } from '../shared/routes';

export function mcpRoutes(_app: FastifyInstance, _routes: Routes): void {}
