import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { RateLimits } from '../../config';
import { ParleyError } from '../../domain/shared/errors';
import { callerOf } from './roles';

/** A person's page polls a few lists. An agent's key may serve a whole fleet. The host's own backend is trusted. */
const DEFAULTS: Required<RateLimits> = { person: 1200, agent: 30_000, service: Infinity };
/** How many of the most recent callers have their requests counted. */
const TRACKED_CALLERS = 100_000;

function callerKeyOf(request: FastifyRequest): string {
  const caller = callerOf(request);
  return `${caller.role}:${caller.subject ?? caller.keyName ?? request.ip}`;
}

/** Counts each caller's requests in this process. Call it after `enforceRoles`, whose hook identifies the caller. */
export async function limitRates(app: FastifyInstance, limits: RateLimits | undefined): Promise<void> {
  const perMinute = (request: FastifyRequest): number => {
    const { role } = callerOf(request);
    return limits?.[role] ?? DEFAULTS[role];
  };
  await app.register(rateLimit, { global: false, cache: TRACKED_CALLERS });
  const count = app.createRateLimit({ timeWindow: 60_000, max: perMinute, keyGenerator: callerKeyOf });

  app.addHook('onRequest', async (request, reply) => {
    if (perMinute(request) === Infinity) return;
    const usage = await count(request);
    if (usage.isAllowed || !usage.isExceeded) return;
    void reply.header('retry-after', usage.ttlInSeconds);
    throw new ParleyError({ code: 'rate_limited', message: `This caller may send ${usage.max} requests a minute.` });
  });
}
