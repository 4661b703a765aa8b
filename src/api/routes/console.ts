import type { FastifyInstance } from 'fastify';
import type { ParleyConfig } from '../../config';

export async function consoleRoutes(_app: FastifyInstance, _config: ParleyConfig): Promise<void> {}
