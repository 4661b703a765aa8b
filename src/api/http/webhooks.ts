import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { MAX_BODY_BYTES } from './request';

/** A route that takes no credential of Parley's, and any type of body. */
export interface WebhookSpec {
  route: `POST /${string}`;
  /** `id` is the path's last parameter, and `body` the bytes as they were signed. Undefined gives an empty 200. */
  handle(call: { id: string; body: Buffer; request: FastifyRequest; reply: FastifyReply }): Promise<object | undefined>;
}

export function webhookRoutes(app: FastifyInstance, specs: WebhookSpec[]): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));
  for (const spec of specs) {
    const options = { bodyLimit: MAX_BODY_BYTES, config: { checksOwnSignature: true } };
    app.post(spec.route.replace('POST ', ''), options, async (request, reply) => {
      const id = Object.values(request.params as Record<string, string>).at(-1) ?? '';
      const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
      const result = await spec.handle({ id, body, request, reply });
      return reply.sent ? reply : reply.send(result);
    });
  }
}
