import { eventually, unique } from '../support/parley';

export const TEXTS = { placeholder: 'wait', ceilingText: 'later', apologyText: 'sorry' };

/** A platform whose channels record every call. A test scripts its own stream through `open`. */
export function platform() {
  const streams = new Map();
  const streamOf = (id) => streams.get(id) ?? streams.set(id, { calls: [], script: {}, overlaps: 0 }).get(id);

  const hook = (name) => async (ctx, text) => {
    const stream = streamOf(ctx.streamId);
    const call = { hook: name, text, ctx, at: Date.now(), ended: false };
    if (stream.calls.some(({ ended }) => !ended)) stream.overlaps++;
    stream.calls.push(call);
    try {
      await stream.script[name]?.(call, stream.calls.filter((each) => each.hook === name).length);
    } finally {
      call.ended = true;
    }
  };

  /** Unless a test is about them, the slot's limits are far beyond anything a loaded machine can reach. */
  const channel = (options = {}) => ({
    ...Object.fromEntries(['refresh', 'finish', 'send', 'invalidate'].map((name) => [name, hook(name)])),
    ...TEXTS,
    refreshS: 300,
    idleS: 600,
    ceilingS: 900,
    timeoutS: 40,
    ...options,
  });

  /** What the platform saw of one stream. `log` has a `HOOK TEXT` line per call. */
  function watch(streamId, script = {}) {
    const stream = Object.assign(streamOf(streamId), { script });
    const of = (name) => stream.calls.filter((call) => call.hook === name);
    return {
      of,
      overlaps: () => stream.overlaps,
      log: () => stream.calls.map(({ hook, text }) => `${hook} ${text ?? ''}`.trim()),
      called: (name, count = 1) => eventually(() => expect(of(name).length).toBeGreaterThanOrEqual(count)),
    };
  }

  async function open(desk, channelName, script = {}, fields = {}) {
    const body = bodyFor(channelName, fields);
    const seen = watch(body.stream_id, script);
    return { ...(await openStream(desk, body)), ...seen };
  }

  return { channel, watch, open };
}

export const bodyFor = (channel, fields = {}) => ({
  channel,
  stream_id: unique('slot'),
  request_id: 'req',
  reply_to: 'ann',
  ...fields,
});

export async function openStream({ api }, body) {
  const created = await api.post('/v1/streams', body);
  expect(created.status).toBe(201);
  const path = `/v1/streams/${created.body.id}`;
  const read = async (query = '') => (await api.get(path + query)).body;
  return {
    ...created.body,
    body,
    path,
    read,
    openedAt: Date.parse(created.body.created_at),
    ended: () => read('?wait=50'),
    reaches: (status) => eventually(async () => expect((await read()).status).toBe(status)),
    progress: (text) => api.command(`${path}/progress`, { text }, { 'idempotency-key': unique() }),
    finish: (text) => api.command(`${path}/finish`, { text }),
    stop: () => api.command(`${path}/stop`, {}),
  };
}

/** A promise that the test resolves, to hold a frame in flight. */
export function gate() {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  return { held, release, hold: () => held };
}

export const fail = (outcome, message = 'no') => {
  throw Object.assign(new Error(message), { outcome });
};

/** Lengthens a run's history by `count` events that change nothing. */
export async function pad({ temporal }, workflowId, count) {
  const handle = temporal.workflow.getHandle(workflowId);
  for (let sent = 0; sent < count; sent += 50) {
    await Promise.all(
      Array.from({ length: Math.min(50, count - sent) }, () => handle.signal('progress', { text: '' })),
    );
  }
}
