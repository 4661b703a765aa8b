import fc from 'fast-check';
import { channelSchema, channelSettings } from '../../src/config/channels';
import { streamFlow as flow } from '../../src/domain/streams/flow';

const T0 = 1_000_000;
const hooks = { refresh() {}, finish() {}, send() {}, invalidate() {} };
const BODY = { channel: 'chat', stream_id: 's', request_id: 'r', reply_to: 'u' };

/** Drives the rules as the workflow does, on a clock of its own. Times are seconds from the opening. */
class Run {
  state;
  now = T0;
  calls = [];
  verdicts = [];
  commands = 0;

  constructor(options = {}, body = {}, owned = false) {
    const settings = { channel: { ...channelSettings({ ...hooks, ...options }), owned } };
    const origin = { id: 'str_1', workflowId: 'str_1', firstRunId: 'run', createdAt: T0, settings };
    this.state = flow.open({ ...BODY, ...body }, origin);
  }

  get stream() {
    return flow.view(this.state);
  }

  get frame() {
    return flow.tasks(this.state).find(({ kind }) => kind === 'frame');
  }

  /** Each frame so far, as `SECONDS HOOK TEXT`. */
  get log() {
    return this.calls.map(({ at, hook, text }) => `${at} ${hook} ${text}`.trim());
  }

  decide(input) {
    const before = this.frame;
    const step = flow.decide(this.state, input, this.now);
    this.state = JSON.parse(JSON.stringify(step.state));
    this.verdicts.push(...(step.verdicts ?? []));
    if (this.frame && this.frame.key !== before?.key) {
      expect(before).toBeUndefined();
      this.calls.push({ ...this.frame.call, at: (this.now - T0) / 1000 });
    }
    return this;
  }

  command(name, body = {}, at = this.now) {
    return this.decide({ kind: 'command', name, body, id: `${name}-${++this.commands}`, at, stamped: true });
  }

  /** Moves the clock with no worker up. */
  jump(seconds) {
    this.now = T0 + seconds * 1000;
    return this;
  }

  wake() {
    for (let turns = 0; flow.alarm(this.state)?.at <= this.now; turns++) {
      expect(turns).toBeLessThan(3);
      this.decide({ kind: 'alarm' });
    }
    return this;
  }

  report(kind) {
    const called = !['unreached', 'severed', 'lost'].includes(kind);
    this.calls.at(-1).outcome = kind;
    return this.decide({ kind: 'frame', outcome: { kind, ...(called && { began: this.now, at: this.now }) } });
  }

  /** Lets time pass, with each frame taking `ms` and ending as `outcome` says. */
  until(seconds, outcome = (_call) => 'done', ms = 0) {
    const end = T0 + seconds * 1000;
    for (;;) {
      if (this.wake().frame) {
        const kind = outcome(this.frame.call);
        this.now = kind === 'unreached' ? Math.max(this.now, this.frame.call.startBy) : this.now + ms;
        this.report(kind);
      } else if (flow.alarm(this.state)?.at <= end) this.now = flow.alarm(this.state).at;
      else break;
    }
    this.now = Math.max(this.now, end);
    return this;
  }
}

const TEXTS = { placeholder: 'wait', ceilingText: 'later', apologyText: 'sorry' };
const open = (options = {}, body = {}, owned = false) => new Run({ ...TEXTS, ...options }, body, owned);

test('ticks keep to the opening time however long each frame takes', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 0, max: 999 }), (refreshS, ms) => {
      const { calls } = open({ refreshS }).until(170, undefined, ms);
      expect(calls.map(({ at }) => at)).toEqual(Array.from({ length: 170 / refreshS }, (_, i) => (i + 1) * refreshS));
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('progress goes out at once, then at most every half second, and moves no tick', () => {
  const run = open().until(1).command('progress', { text: 'a' }).until(1.1);
  run.command('progress', { text: 'b' }).command('progress', { text: 'c' }).until(21);
  run.command('progress', { text: 'c' }).until(22).command('progress', { text: ' ' }).until(23);
  expect(run.log).toEqual(['1 refresh a', '1.5 refresh c', '20 refresh c', '22 refresh wait']);
});

test('ticking goes on through failures, but the answer is not trusted to a slot that they left quiet', () => {
  const run = open()
    .until(85, () => 'unknown_outcome')
    .until(105);
  expect(run.stream).toMatchObject({ status: 'open', refreshes: 1 });
  run.command('finish', { text: 'yes' }).until(106);
  expect(run.log.slice(4)).toEqual(['100 refresh wait', '105 finish later', '105 invalidate', '105 send yes']);
});

test('a short outage skips its ticks, and a long one ends the slot', () => {
  expect(open().until(21).jump(75).until(81).log).toEqual(['20 refresh wait', '75 refresh wait', '80 refresh wait']);
  const run = open().until(21).jump(81).until(170);
  expect(run.log).toEqual(['20 refresh wait', '81 finish later', '81 invalidate']);
  expect(run.stream.status).toBe('detached');
});

test('lateness is that of the latest scheduled refresh, and progress does not count', () => {
  const run = open().jump(21.5).until(22).command('progress', { text: 'a' }).until(23);
  expect(run.stream).toMatchObject({ refreshes: 2, refresh_late_s: 1.5 });
});

test('a refresh that ended before an outage does not vouch for the slot after it', () => {
  const run = open().jump(20).wake().jump(100);
  run.decide({ kind: 'frame', outcome: { kind: 'done', began: T0 + 20_000, at: T0 + 20_100 } });
  expect(run.command('finish', { text: 'yes' }).until(101).stream.via).toBe('message');
});

test('an answer is judged by when it was received, and routed by when it is sent', () => {
  const early = open()
    .jump(4000)
    .command('finish', { text: 'yes' }, T0 + 1000)
    .until(4001);
  expect(early.stream).toMatchObject({ status: 'delivered', via: 'message' });
  const late = open()
    .jump(4000)
    .command('finish', { text: 'yes' }, T0 + 3_600_000)
    .until(4001);
  expect(late.verdicts[0].refusal.code).toBe('not_active');
  expect(late.stream).toMatchObject({ status: 'abandoned', text: 'sorry' });
});

test('a retryable answer is tried with backoff under one key, then fails', () => {
  const run = open()
    .command('finish', { text: 'yes' })
    .until(60, () => 'retryable_failed');
  expect(run.calls.map(({ at }) => at)).toEqual([0, 0.5, 1.5, 3.5, 7.5]);
  expect(new Set(run.calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  expect(run.stream).toMatchObject({ status: 'failed', via: null, text: 'yes' });
});

test('an answer that no worker takes up fails after reply_timeout_s, and not before', () => {
  const run = open()
    .command('finish', { text: 'yes' })
    .until(4000, () => 'unreached');
  expect(run.stream).toMatchObject({ status: 'failed', reason: expect.stringContaining('no worker') });
  expect(run.calls.at(-1).at).toBeGreaterThan(3580);
});

test('an answer received in time is still sent after an outage longer than reply_timeout_s', () => {
  const run = open().jump(8000).command('finish', { text: 'yes' }, T0).until(8001);
  expect(run.stream).toMatchObject({ status: 'delivered', via: 'message', text: 'yes' });
});

test('an answer that waits for a worker pauses between tries, where its run can continue as new', () => {
  const run = open().command('detach').command('finish', { text: 'yes' }).wake();
  expect(run.jump(15).report('unreached').wake().frame).toBeUndefined();
  expect(run.jump(16).wake().log).toEqual(['0 send yes', '16 send yes']);
});

test('a slot that could not be closed for want of a worker is closed before its answer', () => {
  const run = open({}, {}, true).until(500, () => 'unreached');
  expect(run.stream.status).toBe('detached');
  expect(run.command('finish', { text: 'yes' }).until(501).log.slice(-3)).toEqual([
    '500 finish later',
    '500 invalidate',
    '500 send yes',
  ]);
});

test('a long answer goes in whole characters, in order, each part once', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 80 }), fc.integer({ min: 16, max: 40 }), (text, frameBytes) => {
      const { calls, stream } = open({ frameBytes }).command('finish', { text }).until(1);
      expect(calls.map((call) => call.text).join('')).toBe(text);
      expect(calls.every((call) => call.text.isWellFormed() && Buffer.byteLength(call.text) <= frameBytes)).toBe(true);
      expect(calls.map(({ hook }) => hook)).toEqual(['finish', ...Array(calls.length - 1).fill('send')]);
      expect(stream).toMatchObject({ status: 'delivered', via: 'stream' });
    }),
    { seed: 2 },
  );
});

const OUTCOMES = ['done', 'done', 'refused', 'retryable_failed', 'unknown_outcome', 'unreached', 'lost'];
const happening = fc.oneof(
  { weight: 6, arbitrary: fc.record({ outcome: fc.constantFrom(...OUTCOMES, 'severed') }) },
  { weight: 6, arbitrary: fc.record({ seconds: fc.constantFrom(0, 0.3, 1, 19, 20, 70) }) },
  {
    weight: 4,
    arbitrary: fc.record({ name: fc.constantFrom('progress', 'progress', 'finish', 'finish', 'detach', 'stop') }),
  },
  { weight: 1, arbitrary: fc.constant({ interrupt: true }) },
);

test('whatever happens, nothing is said twice, the status is true, and every command gets one verdict', () => {
  const endings = new Set();
  const property = fc.property(fc.array(happening, { maxLength: 40, size: 'max' }), fc.boolean(), (script, owned) => {
    const run = open({ frameBytes: 16, maxAttempts: 2 }, { reply_timeout_s: 300 }, owned);
    let quietFrom = Infinity;
    for (const [index, step] of script.entries()) {
      const verdicts = run.verdicts.length;
      if (step.outcome && run.frame) {
        const { hook, purpose } = run.frame.call;
        const severable = hook === 'refresh' || (hook === 'finish' && purpose === 'reply');
        run.report(step.outcome === 'severed' && !severable ? 'done' : step.outcome);
      }
      if (step.seconds !== undefined) run.jump((run.now - T0) / 1000 + step.seconds).wake();
      if (step.interrupt) run.decide({ kind: 'interrupt' });
      if (step.name) run.command(step.name, { text: `${index} is more than one frame long` });
      const applied = run.verdicts.slice(verdicts).filter(({ refusal }) => !refusal);
      if (applied.some(({ id }) => id.startsWith('stop'))) expect(run.frame).toBeUndefined();
      if (applied.some(({ id }) => /^(stop|finish)/.test(id))) quietFrom = Math.min(quietFrom, run.calls.length);
    }
    const { calls, stream, verdicts, commands, state } = run.until(10_000);
    endings.add(stream.status);

    expect(flow.finished(state)).toBe(true);
    expect(new Set(verdicts.map(({ id }) => id)).size).toBe(commands);
    expect(verdicts).toHaveLength(commands);
    expect(calls.slice(quietFrom).filter(({ hook }) => hook === 'refresh')).toEqual([]);

    const landed = calls.filter(({ outcome }) => ['done', 'unknown_outcome', 'lost'].includes(outcome));
    const final = landed.findIndex(({ hook }) => hook === 'finish');
    if (final >= 0) expect(landed.slice(final + 1).filter(({ hook }) => /refresh|finish/.test(hook))).toEqual([]);
    const parts = landed.filter(({ purpose }) => purpose === 'reply');
    const said = parts.map(({ text }) => text).join('');
    const doubted = parts.some(({ outcome }) => outcome !== 'done');
    expect((state.reply?.text ?? '').startsWith(said)).toBe(true);
    if (state.reply?.kind !== 'answer') return;
    expect(stream.status === 'delivered').toBe(said === stream.text && !doubted);
    expect(stream.status === 'unknown_delivery').toBe(doubted);
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
  expect([...endings].sort()).toEqual(['abandoned', 'delivered', 'failed', 'stopped', 'unknown_delivery']);
});

test.each([
  [{ ...hooks, send: undefined }, 'send', 'must be a function'],
  [{ ...hooks, refreshS: 0 }, 'refreshS', 'above 0'],
  [{ ...hooks, idleS: 20 }, 'idleS', 'more than refreshS'],
  [{ ...hooks, agent: 'ada' }, '', 'agent'],
  [{ url: 'ftp://127.0.0.1', secret: 's' }, 'url', 'http://'],
  [{ wecom: { secret: 's', wsUrl: 'ws://127.0.0.1:1' } }, 'wecom.botId', 'environment variable'],
  [{ wecom: { botId: 'b', secret: 's', wsUrl: 'http://127.0.0.1:1' } }, 'wecom.wsUrl', 'ws://'],
  ['chat', '', 'must be an object'],
])('a mistake in a channel is named: %j', (channel, path, message) => {
  const issues = channelSchema.safeParse(channel).error.issues;
  expect(issues.map((issue) => [issue.path.join('.'), issue.message])).toEqual([
    [path, expect.stringContaining(message)],
  ]);
});
