import { once } from 'node:events';
import { connect, createServer as createTcpServer } from 'node:net';
import { Client, Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';
import { createServer } from '../../src/api/server';
import { ParleyClient } from '../../src/client';
import { eventually, sharedParley, unique } from '../support/parley';

const desk = sharedParley();
const question = () => ({ session_id: unique(), questions: [{ prompt: 'Which order?' }] });

/** A connection to Temporal through a relay that can be cut. It counts its retries and its unfinished history reads. */
async function cuttableConnection() {
  const [host, port] = process.env.PARLEY_TEST_TEMPORAL.split(':');
  const sockets = [];
  const relay = createTcpServer((near) => {
    const far = connect(Number(port), host);
    sockets.push(near, far);
    for (const socket of [near, far]) socket.on('error', () => undefined);
    near.pipe(far).pipe(near);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');

  const counts = { retries: 0, reads: 0, polls: 0 };
  const usual = defaultGrpcRetryOptions({ maxAttempts: 5 });
  const delayFunction = (...args) => (counts.retries++, usual.delayFunction(...args));
  const connection = await Connection.connect({
    address: `127.0.0.1:${relay.address().port}`,
    interceptors: [makeGrpcRetryInterceptor({ ...usual, delayFunction })],
  });
  const read = connection.workflowService.getWorkflowExecutionHistory;
  connection.workflowService.getWorkflowExecutionHistory = (request) => {
    counts.reads++;
    if (request.nextPageToken) counts.polls++;
    return read(request).finally(() => counts.reads--);
  };
  const cut = async () => {
    relay.close();
    for (const socket of sockets) socket.destroy();
    await eventually(() => expect(counts.retries).toBeGreaterThan(0));
  };
  return { connection, counts, cut };
}

const USERS = {
  'a client': (options) => {
    const parley = new ParleyClient(options);
    return {
      wait: async (id) => (await parley.clarifications.get(id, { waitS: 60 })).status,
      close: () => parley.close(),
    };
  },
  'the API': (options) => {
    const server = createServer(options);
    return {
      wait: async (id) => (await server.inject(`/v1/clarifications/${id}?wait=60`)).json().status,
      close: () => server.close(),
    };
  },
};

test.concurrent.each(Object.keys(USERS))(
  '%s that closes during an outage leaves no call behind, whose retry would crash on the closed connection',
  async (kind) => {
    const { id } = await desk.parley.clarifications.create(question());
    const { connection, counts, cut } = await cuttableConnection();
    const user = USERS[kind]({ ...desk.config, client: new Client({ connection }) });
    const waiting = user.wait(id);
    await eventually(() => expect(counts.polls).toBeGreaterThan(0));
    await cut();

    await user.close();
    expect(counts.reads).toBe(0);
    await connection.close();
    expect(await waiting).toBe('pending');
  },
);
