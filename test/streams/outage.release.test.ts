import { eventsOf, runIdOf, signalled } from '../support/history';
import { withHost } from '../support/host';
import { eventually, inTime, operator, past, unique, withParley } from '../support/parley';
import { folderWith, startWorker } from '../support/processes';
import { bodyFor, fail, gate, openStream, pad, platform, TEXTS } from './support';

const { channel, open } = platform();
const channels = {
  calm: channel({ pickupS: 2 }),
  patient: channel({ pickupS: 60 }),
  ticking: channel({ refreshS: 0.3 }),
  fragile: channel({ refreshS: 0.3, idleS: 0.6 }),
  brief: channel({ ceilingS: 0.5 }),
};
const msAfter = (stream, ms) => past(new Date(stream.openedAt + ms).toISOString());

test.concurrent('a worker killed with frames in flight repeats no answer, and the refreshes carry on', () => {
  const { held, release } = gate();
  const handle = ({ body }) => (body.reply_to === 'held' ? held : undefined);
  return withHost(handle, ({ url, secret, calls, received }) => {
    // The lost frames are found only after `timeoutS`, but the later ones must be answered within it on a busy machine.
    const web = { ...TEXTS, url, secret, refreshS: 300, timeoutS: 12, pickupS: 2 };
    const settings = { taskQueue: unique('queue'), channels: { web } };
    const cwd = folderWith({ 'parley.config.mjs': `export default ${JSON.stringify(settings)}` });
    return withParley(settings, { worker: false }, async (desk) => {
      const worker = await startWorker([], { cwd });
      const open = () => openStream(desk, bodyFor('web', { reply_to: 'held' }));
      const [answering, refreshing] = await Promise.all([open(), open()]);
      const sent = Promise.all([answering.finish('Here.'), refreshing.progress('Half.')]);
      await received(2);
      await worker.kill();
      release();
      await desk.startWorker();
      await sent;

      await refreshing.progress('Nearly.');
      await received(3);
      await refreshing.finish('Here.');
      expect(await answering.ended()).toMatchObject({ status: 'unknown_delivery', text: 'Here.' });
      expect(await refreshing.ended()).toMatchObject({ status: 'delivered', via: 'stream', refreshes: 1 });
      const textsOf = ({ stream_id }) =>
        calls.filter(({ body }) => body.stream_id === stream_id).map(({ body }) => body.text);
      expect([textsOf(answering), textsOf(refreshing)]).toEqual([['Here.'], ['Half.', 'Nearly.', 'Here.']]);
    });
  });
});

test.concurrent(
  'after an outage no tick is replayed, a dead slot is closed, and an answer counts as of its receipt',
  () =>
    withParley({ channels }, { worker: false }, async (desk) => {
      const [alive, quiet, old] = await Promise.all(['ticking', 'fragile', 'brief'].map((name) => open(desk, name)));
      const answered = await open(desk, 'patient', {}, { reply_timeout_s: 15 });
      const silent = await open(desk, 'calm', {}, { reply_timeout_s: 0.01 });
      await msAfter(silent, 10);
      const stored = await Promise.all(
        [answered, quiet, old, silent].map(({ path }) => desk.api.post(`${path}/finish`, { text: 'Here.' })),
      );
      expect(stored.map(({ status }) => status)).toEqual([202, 202, 202, 202]);
      await msAfter(answered, 20_000);
      const backAt = Date.now();
      await desk.startWorker();

      for (const stream of [quiet, old]) {
        expect(await stream.ended()).toMatchObject({ status: 'delivered', via: 'message' });
        expect(stream.log()).toEqual(['finish later', 'invalidate', 'send Here.']);
      }
      expect(await answered.ended()).toMatchObject({ status: 'delivered', text: 'Here.' });
      expect((await silent.ended()).status).toBe('abandoned');
      await alive.called('refresh', 3);
      await alive.stop();
      expect(alive.of('refresh').length).toBeLessThanOrEqual((Date.now() - backAt) / 300 + 2);
    }),
);

test.concurrent('a stream runs to its end with the workflow cache off', () =>
  withParley({ channels }, { worker: { maxCachedWorkflows: 0 } }, async (desk) => {
    const script = { finish: (_call, n) => fail(n === 1 ? 'retryable_failed' : 'refused') };
    const stream = await open(desk, 'ticking', script);
    await stream.progress('Half.');
    await stream.called('refresh', 2);
    await stream.finish('Here.');
    expect(await stream.ended()).toMatchObject({ status: 'delivered', via: 'message' });
    expect(stream.log().slice(-4)).toEqual(['refresh Half.', 'finish Here.', 'finish Here.', 'send Here.']);
  }),
);

test.concurrent('an answer that no worker for the channel takes up is failed', () => {
  const bot = { wecom: { botId: 'bot', secret: 'unused', wsUrl: 'ws://127.0.0.1:1' }, pickupS: 1 };
  return withParley({ channels: { bot } }, {}, async (desk) => {
    const { id } = await inTime(async (reply_timeout_s) => {
      const slot = { channel: 'bot', stream_id: unique(), request_id: 'r', reply_to: 'ann', reply_timeout_s };
      return desk.parley.streams.finish((await desk.parley.streams.create(slot)).id, { text: 'Here.' });
    });
    const ended = await desk.parley.streams.get(id, { waitS: 60 });
    expect(ended).toMatchObject({ status: 'failed', text: 'Here.', reason: expect.stringContaining('no worker') });
  });
});

test.concurrent('a stream continues as new with its progress and its commands, and a later Reset sees every run', () =>
  withParley({ channels }, {}, async (desk) => {
    const { hold, release } = gate();
    const stream = await open(desk, 'calm', { refresh: (_call, n) => n === 1 && hold() });
    const { workflow_id } = stream;
    const firstRunId = await runIdOf(desk, workflow_id);
    const waiting = stream.ended();
    await stream.progress('Half.');
    await stream.called('refresh');
    // The frame in flight holds the run open, so it hands over just as these commands arrive.
    await pad(desk, workflow_id, 500);
    release();
    const replies = await Promise.all(Array.from({ length: 10 }, () => stream.progress('Nearly.')));
    expect(replies.map(({ status }) => status)).toEqual(Array(10).fill(200));
    await eventually(async () => expect(await runIdOf(desk, workflow_id)).not.toBe(firstRunId));
    await eventually(() => expect(stream.log().at(-1)).toBe('refresh Nearly.'));
    await stream.finish('Here.');
    expect(await waiting).toMatchObject({
      id: stream.id,
      created_at: stream.created_at,
      status: 'delivered',
      via: 'stream',
    });

    // The reset run is overlong at once, so it too is due to continue as new.
    const before = stream.log();
    const last = (await eventsOf(desk, workflow_id, firstRunId)).findLast(
      (e) => e.workflowTaskCompletedEventAttributes,
    );
    await operator(workflow_id).reset('--run-id', firstRunId, '--event-id', String(last.eventId));
    await eventually(async () => expect((await stream.read()).status).toBe('unknown_delivery'));
    expect(stream.log()).toEqual(before);
  }),
);

test.concurrent('an answer stored while a run is due to continue as new is delivered once', () =>
  withParley({ channels }, { worker: false }, async (desk) => {
    const stream = await open(desk, 'calm', { finish: (_call, n) => n === 1 && fail('retryable_failed') });
    const firstRunId = await runIdOf(desk, stream.workflow_id);
    await pad(desk, stream.workflow_id, 500);
    const finishing = stream.finish('Here.');
    await signalled(desk, stream.workflow_id, 'finish');
    await desk.startWorker();

    expect((await finishing).status).toBe(200);
    expect((await stream.ended()).status).toBe('delivered');
    expect(await runIdOf(desk, stream.workflow_id)).not.toBe(firstRunId);
    expect((await stream.finish('Here.')).status).toBe(200);
    const [refused, sent, ...more] = stream.of('finish');
    expect([sent.ctx.idempotencyKey, more]).toEqual([refused.ctx.idempotencyKey, []]);
  }),
);

test.concurrent('a Reset is found out before its run continues as new, although no worker takes its frame', () =>
  withParley({ channels }, { worker: false }, async (desk) => {
    const stream = await open(desk, 'calm');
    await pad(desk, stream.workflow_id, 500);
    const finishing = stream.finish('Here.');
    await signalled(desk, stream.workflow_id, 'finish');
    await desk.startWorker();
    await Promise.all([finishing, stream.ended()]);
    await desk.stopWorker();

    await operator(stream.workflow_id).reset();
    await desk.startWorker({ enableNonLocalActivities: false });
    expect((await stream.ended()).status).toBe('unknown_delivery');
    expect(stream.log()).toEqual(['finish Here.']);
  }),
);
