import fc from 'fast-check';
import { PauseGate } from '../../src/activities/actions/pauses';
import { actionFlow as flow } from '../../src/domain/actions/flow';
import { afterSignal, holdOn, slipIn } from '../../src/domain/actions/pauses';
import { DEFAULT_SETTINGS } from '../../src/domain/actions/state';
import { wasProposedOn } from '../../src/sdk/guard/terms';
import { policyOf, Run, workOf } from './simulation';

jest.mock('@temporalio/activity', () => ({ ...jest.requireActual('@temporalio/activity'), log: { warn() {} } }));

const PAUSE = { id: 'pau_1', since: 0 };
const DAY = 86_400_000;
const C = { by: 'c' };
const look = (run, pause) => run.take({ kind: 'worker_checked', mayAuthorize: false, reset: null, pause });
const typesOf = ({ events }) => events.map(({ type }) => type.replace('action.', ''));

function forCaller() {
  const run = new Run();
  run.state = { ...run.state, caller: {} };
  return run.prepare();
}

describe('a pause', () => {
  test('that just misses a known code is a slip, and any other code may be a tool', () => {
    const meant = (...codes) => slipIn(codes, ['payout', 'payouts', 'orders.refund', 'pay'])?.meant;
    for (const typed of ['Payout', 'payuot', 'payot', 'payoutt', 'paiout', 'pay out'])
      expect(meant(typed)).toBe('payout');
    expect(meant('payout', 'orders_refund')).toBe('orders.refund');
    for (const codes of [[], ['payout'], ['payuot*'], ['payuot', 'pay*'], ['say'], ['payroll'], ['退款']])
      expect(meant(...codes)).toBeUndefined();
  });

  test('covers codes by pattern, and a repeated or malformed signal changes nothing', () => {
    const first = { ...PAUSE, codes: ['files.*', 'refund'] };
    const signals = [
      ['pause', first],
      ['pause', { ...first, codes: ['*'] }],
      ['pause', { id: 'pau_2' }],
      ['resume', 'pau_1'],
      ['other', { id: 'pau_3', since: 0, codes: ['*'] }],
    ];
    const pauses = signals.reduce((all, [name, body]) => afterSignal(all, name, body), []);
    expect(pauses).toEqual([first]);
    expect(['files.write', 'refund', 'refunds'].map((code) => holdOn(pauses, code))).toEqual([PAUSE, PAUSE, undefined]);
    expect(afterSignal(pauses, 'resume', { id: 'pau_1' })).toEqual([]);
  });

  test('keeps an approval good for seven days, and no longer', () => {
    const held = () => {
      const run = new Run().prepare();
      look(run, PAUSE);
      expect(run.send('confirm', C)).toBe('ok');
      return run;
    };
    const [resumed, lapsed] = [held(), held()];
    expect(flow.alarm(lapsed.state).at).toBe(lapsed.now + 7 * DAY);
    expect(flow.explain(lapsed.state)).toMatch(/\*\*held\*\* by the pause `pau_1`/);
    expect(flow.interrupted(lapsed.action)).toMatchObject({ status: 'cancelled', paused: false });
    lapsed.now += 7 * DAY + 1;
    look(lapsed);
    lapsed.take({ kind: 'resumed' });
    lapsed.ringAlarm();
    expect(lapsed.action).toMatchObject({ status: 'expired', paused: false, attempts: 0 });

    resumed.now += 6 * DAY;
    look(resumed);
    resumed.take({ kind: 'resumed' });
    resumed.take({ kind: 'attempted', attempt: 1, outcome: 'unreached' });
    resumed.ringAlarm();
    expect(resumed.action).toMatchObject({ status: 'executing', paused: false, attempts: 2 });
    expect(typesOf(resumed)).toEqual(['paused', 'resumed']);
  });

  test("keeps an approval through the end of its agent's turn, but not through its session's cancel", () => {
    const run = new Run().prepare();
    look(run, PAUSE);
    run.send('confirm', C);
    expect([{ unless_held: true }, {}].map((body) => run.send('cancel_unconfirmed', body))).toEqual([
      'not_active',
      'ok',
    ]);
  });

  test('holds an action that awaits its runner past its usual expiry, unless that came first', () => {
    for (const [lateMs, status] of [
      [0, 'approved'],
      [1, 'expired'],
    ]) {
      const run = forCaller();
      run.send('confirm', C);
      run.now = flow.alarm(run.state).at + 5;
      look(run, { id: 'pau_1', since: flow.alarm(run.state).at + lateMs });
      if (flow.alarm(run.state).at <= run.now) run.ringAlarm();
      expect(run.action.status).toBe(status);
    }
  });

  test('in any order of events, begins no attempt, uses none up, and loses no approval', () => {
    const step = fc.constantFrom('pause', 'end', 'wake', 'fail', 'late pause', 'alarm', 'retry', 'begin');
    const property = fc.property(fc.boolean(), fc.array(step, { maxLength: 40 }), (isCallers, steps) => {
      const run = isCallers ? forCaller() : new Run().prepare();
      let pause;
      let failures = 0;
      const act = (name) => {
        if (name === 'pause' || name === 'end') return void (pause = name === 'pause' ? PAUSE : undefined);
        look(run, pause);
        const { attempts: attempt, status, paused } = run.action;
        const { kind } = workOf(run.state) ?? {};
        if (name === 'wake' && kind === 'await_resume') run.take({ kind: 'resumed' });
        if (name === 'late pause' && kind === 'execute')
          run.take({ kind: 'attempted', attempt, outcome: 'held', by: PAUSE });
        if (name === 'fail' && kind === 'execute') {
          failures++;
          run.take({ kind: 'attempted', attempt, outcome: 'retryable_failed' });
        }
        if (name === 'alarm' && status === 'executing' && !kind && !isCallers) run.ringAlarm();
        if (name === 'retry') run.send('retry', { attempt });
        if (name === 'begin') expect(run.send('begin', { runner: 'r' }) === 'ok').toBe(isCallers && !(paused && pause));
        if (pause) expect(run.action.attempts).toBeLessThanOrEqual(attempt);
        expect(run.action.paused === true).toBe(workOf(run.state)?.kind === 'await_resume');
        expect(['approved', 'executing', 'retryable_failed']).toContain(run.action.status);
        if (run.action.status === 'retryable_failed') expect(failures % DEFAULT_SETTINGS.maxAttempts).toBe(0);
      };
      run.send('confirm', C);
      [...steps, 'end', 'wake'].forEach(act);
      expect(run.action.paused).toBeFalsy();
      if (!isCallers) expect(run.action.attempts).toBe(failures + Number(workOf(run.state)?.kind === 'execute'));
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe("a worker's gate", () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());
  const ALL = [{ ...PAUSE, codes: ['*'] }];

  test('shares one read among attempts that come together, and never holds on an old one', async () => {
    const read = jest.fn().mockResolvedValueOnce([]).mockResolvedValueOnce(ALL).mockResolvedValue([]);
    const gate = new PauseGate(read);
    expect(await Promise.all([gate.check('a'), gate.check('b')])).toEqual([undefined, undefined]);
    jest.advanceTimersByTime(500);
    expect([await gate.check('a'), read.mock.calls.length]).toEqual([PAUSE, 2]);
    expect([await gate.check('a'), read.mock.calls.length]).toEqual([undefined, 3]);
  });

  test('does not act on a read so slow that a pause may have been answered since', async () => {
    const read = jest.fn(async () => ALL).mockImplementationOnce(async () => (jest.advanceTimersByTime(1500), []));
    expect(await new PauseGate(read).check('a')).toEqual(PAUSE);
  });

  test('holds when the read fails or hangs', async () => {
    expect(await new PauseGate(() => Promise.reject(new Error('Away'))).check('a')).toEqual({ id: null });
    const hung = new PauseGate(() => new Promise(() => {})).check('a');
    await jest.advanceTimersByTimeAsync(5000);
    expect(await hung).toEqual({ id: null });
  });

  test('lets a second of held actions queue, and sends the rest back to Temporal', async () => {
    const gate = new PauseGate(async () => []);
    const refusals = [];
    for (let count = 0; count < 30; count++) gate.awaitChange('a', PAUSE, 0).catch((error) => refusals.push(error));
    await jest.advanceTimersByTimeAsync(0);
    expect(refusals).toHaveLength(9);
  });
});

describe('a grant', () => {
  const vote = (by, stage = 0, checkedAt = 1000) => ({ grant_id: `grt_${by}`, by, stage, checkedAt });
  function granted(votes, stages, more = {}, run = new Run()) {
    const ready = { prompt: 'Sure?', binding: null, settings: DEFAULT_SETTINGS, amendable: true, granted: votes };
    run.take({ kind: 'prepared', outcome: 'ready', policy: stages && policyOf(stages), ...ready, ...more });
    return run;
  }
  const THEN_MANAGERS = [{ by: 'customer' }, { by: 'group:managers', escalate: { afterS: 60, to: 'user:dana' } }];

  test('announces no stage that it meets at once', () => {
    expect(granted([vote('c')], THEN_MANAGERS).events).toMatchObject([
      { type: 'action.stage_opened', data: { stage: 1 } },
    ]);
    const whole = granted([vote('c'), vote('mia', 1)], THEN_MANAGERS);
    expect([whole.action.status, whole.events]).toEqual(['executing', []]);
  });

  test.each([
    ['a repeat', () => granted([vote('c')], undefined, { repeats: { id: 'b', at: '2020-01-01T00:00:00Z' } })],
    ['a check that has gone stale', () => granted([vote('c', 0, -10_000)])],
    ['somebody whom the stage does not name', () => granted([vote('mia')], THEN_MANAGERS)],
    ['a second vote of one person', () => granted([vote('mia'), vote('mia')], [{ by: 'group:managers', count: 2 }])],
    [
      'an action over a limit',
      () => {
        const run = new Run();
        run.state.resource.over_limit = ['daily'];
        return granted([vote('c')], undefined, {}, run);
      },
    ],
  ])('never approves %s', (_title, open) => {
    const run = open();
    expect([run.action.status, workOf(run.state)]).toEqual(['awaiting_confirmation', undefined]);
  });

  test('is looked for once at each opening and escalation, and never after an amendment', () => {
    const run = granted([], THEN_MANAGERS);
    const answer = (votes) => run.take({ kind: 'grants_found', key: workOf(run.state).key, votes });
    run.send('confirm', C);
    answer([]);
    expect(workOf(run.state)).toBeUndefined();
    run.ringAlarm();
    const { key } = workOf(run.state);
    expect(run.send('amend', { by: 'mia', arguments: { amount: 1 } }, { stages: THEN_MANAGERS })).toBe('ok');
    run.take({ kind: 'grants_found', key, votes: [vote('dana', 1, run.now)] });
    expect([run.action.status, workOf(run.state)]).toEqual(['awaiting_confirmation', undefined]);
  });

  test('makes a gateway refuse a proposal that takes one against its rule', () => {
    const action = { code: 'pay', arguments: {}, prompt: 'Pay?', proposed_remember: true };
    const verdicts = [true, false, undefined].map((remember) => wasProposedOn({ prompt: 'Pay?', remember }, action));
    expect(verdicts).toEqual([true, false, false]);
  });
});
