import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { STREAM_PAGE_BYTES } from '../../domain/shared/pages';
import { KIB } from '../../domain/shared/text';

const CHECK_EVERY_MS = 100;
/** How long a closing server lets requests finish. Docker kills a container after 10 s. */
const GRACE_MS = 5000;
/** The most that one process holds for readers who are not taking it. */
const MAX_STALLED_BYTES = 64 * KIB * KIB;
/** A reply that has waited for less than this may only be large. */
const STALLED_AFTER_MS = 1000;

/**
 * Keeps readers who have stopped reading from filling the memory, or from holding up a server that is closing. A reply
 * is cut by closing its connection, so it never looks whole, and a stream resumes where it was.
 */
export function limitStalledReplies(app: FastifyInstance, closing: AbortSignal): void {
  const open = new Set<ServerResponse>();
  /** Since when each has had bytes that its reader has not taken, oldest first. */
  const stalled = new Map<ServerResponse, number>();
  app.addHook('onRequest', async (_request, { raw }) => {
    if (raw.destroyed) return;
    open.add(raw);
    raw.once('close', () => [open, stalled].forEach((replies) => replies.delete(raw)));
  });

  // Text would stay on the heap until its reader had taken it all, beside a larger copy that the socket makes.
  app.addHook('onSend', (_request, _reply, body, done) =>
    done(null, typeof body === 'string' && body.length > STREAM_PAGE_BYTES ? Buffer.from(body) : body),
  );

  const timer = setInterval(() => {
    const now = performance.now();
    for (const reply of open) {
      if (reply.writableLength === 0) stalled.delete(reply);
      else if (!stalled.has(reply)) stalled.set(reply, now);
    }
    let held = 0;
    for (const [reply, since] of [...stalled].reverse()) {
      if (held > MAX_STALLED_BYTES && now - since > STALLED_AFTER_MS) reply.destroy();
      held += reply.writableLength + (reply.writableEnded ? 0 : STREAM_PAGE_BYTES);
    }
  }, CHECK_EVERY_MS).unref();
  closing.addEventListener('abort', () => {
    clearInterval(timer);
    setTimeout(() => open.forEach((reply) => reply.destroy()), GRACE_MS).unref();
  });
}

/**
 * Lets a closing server end as soon as its requests have. Node closes idle connections only once, and never one that has
 * sent nothing, such as a browser's spare connection, or half a request. Each would hold the process for as long as its client liked.
 */
export function closeUnusedConnections(app: FastifyInstance): void {
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  app.addHook('preClose', async () => {
    const giveUpAt = performance.now() + GRACE_MS;
    const timer = setInterval(() => {
      app.server.closeIdleConnections();
      for (const socket of sockets) if (socket.bytesRead === 0 || performance.now() > giveUpAt) socket.destroy();
    }, CHECK_EVERY_MS).unref();
    app.server.once('close', () => clearInterval(timer));
  });
}
