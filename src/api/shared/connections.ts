import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';

const SWEEP_EVERY_MS = 100;

/**
 * Lets a closing server end as soon as its requests have. Node closes idle connections only once, and never one that has
 * sent nothing, such as a browser's spare connection. Either kind would hold the process for as long as its client liked.
 */
export function closeUnusedConnections(app: FastifyInstance): void {
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  app.addHook('preClose', async () => {
    const sweep = setInterval(() => {
      app.server.closeIdleConnections();
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    }, SWEEP_EVERY_MS).unref();
    app.server.once('close', () => clearInterval(sweep));
  });
}
