import { createServer, constants } from 'node:http2';
import { once } from 'node:events';
import { Client, Connection } from '@temporalio/client';
import { eventsOf } from '../../src/temporal/history';

test('a history is asked for again when Temporal cancels the call, as it does at a deadline', async () => {
  let calls = 0;
  const server = createServer().on('stream', (stream, headers) => {
    stream.resume();
    if (headers[':path'].endsWith('History') && ++calls === 1) return stream.close(constants.NGHTTP2_CANCEL);
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
    // The frame of an empty reply.
    stream.end(Buffer.alloc(5));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = Connection.lazy({ address: `127.0.0.1:${server.address().port}` });
  try {
    const events = eventsOf(new Client({ connection }), { workflowId: 'slow' });
    expect([(await events.next()).done, calls]).toEqual([true, 2]);
  } finally {
    await connection.close();
    server.close();
  }
});
