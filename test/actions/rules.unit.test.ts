import fc from 'fast-check';
import { actionFlow as flow } from '../../src/domain/actions/flow';
import { DEFAULT_SETTINGS } from '../../src/domain/actions/state';
import { readListedReply as readReply } from '../../src/domain/replies';
import replies from '../fixtures/replies.json';
import { command, opened, Run, workOf } from './simulation';

test.each(Object.entries(replies).flatMap(([decision, texts]) => texts.map((text) => [text, decision])))(
  'the reply "%s" is read as %s',
  (text, decision) => expect(readReply(text)).toBe(decision),
);

test('a confirming word with anything said before or after it is unclear', () => {
  const more = fc.stringMatching(/^[a-z?,可吗]{5,12}$/);
  fc.assert(
    fc.property(fc.constantFrom(...replies.confirm), more, (word, rest) => {
      expect([readReply(`${word} ${rest}`), readReply(`${rest} ${word}`)]).toEqual(['unclear', 'unclear']);
    }),
    { seed: 1 },
  );
});

test('an ellipsis hesitates, and is no consent', () => {
  expect(['ok…', 'ok...', '好……', 'ok!!'].map((text) => readReply(text))).toEqual([
    'unclear',
    'unclear',
    'unclear',
    'confirm',
  ]);
});

test('a word that the host put on both lists is unclear', () => {
  expect(readReply('fine', { confirmWords: ['Fine'], declineWords: ['fine.'] })).toBe('unclear');
});

const BODIES = {
  confirm: { by: 'c' },
  decline: { by: 'c' },
  cancel: {},
  cancel_unconfirmed: {},
  retry: {},
  resolve: { outcome: 'not_applied', by: 'ops' },
};
const NOTHING_HAPPENED = ['failed', 'cancelled', 'declined', 'expired', 'retryable_failed'];

const move = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({
      command: fc.constantFrom('confirm', 'confirm', 'confirm', 'retry', 'retry', ...Object.keys(BODIES)),
      age: fc.nat(3000),
    }),
  },
  { weight: 8, arbitrary: fc.record({ report: fc.nat(100) }) },
  { weight: 4, arbitrary: fc.constant({ alarm: true }) },
);
const moves = fc.array(move, { minLength: 20, maxLength: 80 });

/** The reports that each kind of task can end in. */
function reportFor(task, choice, settings) {
  const outcomes = (kind, extra, ...names) => ({ kind, outcome: names[choice % names.length], ...extra });
  return {
    prepare: () => ({ kind: 'prepared', outcome: 'ready', prompt: 'Sure?', binding: null, settings }),
    check_person: () => outcomes('authorized', {}, 'allowed', 'allowed', 'denied', 'failed'),
    execute: () =>
      outcomes(
        'attempted',
        { attempt: task.execution.call.attempt },
        'succeeded',
        'retryable_failed',
        'unreached',
        'unknown_outcome',
        'unknown_outcome',
      ),
    reconcile: () =>
      outcomes(
        'found',
        { key: task.key, safeToRetry: choice > 50 },
        'not_applied',
        'not_applied',
        'unknown',
        'applied',
      ),
    release: () => ({ kind: 'released' }),
  }[task.kind]();
}

const settingsWith = (hooks) => ({ ...DEFAULT_SETTINGS, timeoutS: 1, settleS: 1, reconcileForS: 5, ...hooks });
const hooks = fc.record({ authorizes: fc.boolean(), reconciles: fc.boolean() });
const executionIn = (state) => flow.tasks(state).find(({ kind }) => kind === 'execute')?.execution;

/** Makes the moves that are possible, and yields each step. */
function* play(state, now, moves, settings) {
  for (const [index, next] of moves.entries()) {
    if (flow.finished(state)) return;
    const task = workOf(state);
    const alarm = flow.alarm(state);
    now += 10;
    let input;
    if (next.command && !flow.holds(state)) {
      input = command(next.command, BODIES[next.command], now - next.age, `${next.command}-${index}`);
    } else if (next.report !== undefined && task) input = reportFor(task, next.report, settings);
    else if (next.alarm && alarm && state.phase.name !== 'waiting') {
      [input, now] = [{ kind: 'alarm' }, Math.max(alarm.at, now)];
    } else continue;
    const step = flow.decide(JSON.parse(JSON.stringify(state)), input, now);
    state = step.state;
    yield { ...step, input, now };
  }
}

test('an attempt begins only after a confirmation, and with no earlier one in doubt', () => {
  let repeats = 0;
  fc.assert(
    fc.property(moves, hooks, (moves, hooks) => {
      const undecided = new Set();
      let [attempts, confirmed, doubtUntil] = [0, false, undefined];
      for (const { state, verdicts = [], input, now } of play(opened(), 5000, moves, settingsWith(hooks))) {
        if (input.kind === 'command') undecided.add(input.id);
        for (const { id, refusal } of verdicts) {
          expect(undecided.delete(id)).toBe(true);
          if (!refusal && id.startsWith('confirm')) confirmed = true;
          if (!refusal && id.startsWith('resolve')) doubtUntil = undefined;
        }
        if (input.kind === 'attempted' && ['retryable_failed', 'unreached'].includes(input.outcome))
          doubtUntil = undefined;
        if (input.outcome === 'not_applied' && now >= doubtUntil) doubtUntil = undefined;

        const execution = executionIn(state);
        if (execution?.call.attempt > attempts) {
          expect({ confirmed, doubtUntil }).toEqual({ confirmed: true, doubtUntil: undefined });
          if (attempts++ > 0) repeats++;
          doubtUntil = execution.deadline + 1000;
        }
        const { status, message } = flow.view(state);
        if (NOTHING_HAPPENED.includes(status)) expect(doubtUntil).toBeUndefined();
        if (flow.settled(flow.view(state))) expect(message).toEqual(expect.any(String));
        // Only an operator can be waited for without a timer or a task.
        if (!flow.finished(state) && status !== 'unknown_outcome')
          expect(flow.alarm(state) ?? workOf(state)).toBeDefined();
      }
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(repeats).toBeGreaterThan(20);
});

test('a run made by a Reset never executes, and never says that nothing happened before it has been told so', () => {
  const reached = { behindAnAttempt: 0, confirmedAfresh: 0 };
  fc.assert(
    fc.property(moves, moves, fc.nat(), hooks, (before, afterwards, point, hooks) => {
      const settings = settingsWith(hooks);
      const original = [{ state: opened(), now: 5000 }, ...play(opened(), 5000, before, settings)];
      const earlier = original.map(({ state }) => executionIn(state)).findLast(Boolean) ?? null;
      const open = original.filter(({ state }) => state.phase.name !== 'ended');
      const cut = point % 2 === 0 ? point % Math.min(open.length, 3) : point % open.length;
      const at = original.at(-1).now + 10;
      const resetTo = open[cut].state;
      const learnt = { kind: 'worker_checked', mayAuthorize: false, reset: { at, firstTaskAt: null, earlier } };
      const { state: first } = flow.decide(resetTo, learnt, at);

      let inDoubt = earlier?.call.attempt > resetTo.resource.attempts || resetTo.phase.name === 'attempting';
      if (inDoubt) reached.behindAnAttempt++;
      // Temporal sends the signals that came after the reset point again, with their old stamps.
      const resent = original.slice(cut + 1).filter(({ input }) => input.kind === 'command');
      const again = resent.map(({ input }) => ({ command: input.name, age: at + 1000 - input.at }));
      expect(executionIn(first)).toBeUndefined();
      for (const { state, verdicts = [], input } of play(first, at, [...again, ...afterwards], settings)) {
        expect(executionIn(state)).toBeUndefined();
        const accepted = (name) => verdicts.some(({ id, refusal }) => id.startsWith(name) && !refusal);
        if (accepted('confirm')) reached.confirmedAfresh++;
        if (accepted('resolve')) expect(input.at).toBeGreaterThan(at);
        if (accepted('resolve') || input.outcome === 'not_applied') inDoubt = false;
        if (inDoubt) expect(NOTHING_HAPPENED).not.toContain(state.resource.status);
      }
    }),
    { seed: 1, numRuns: 400 },
  );
  expect(reached.behindAnAttempt).toBeGreaterThan(50);
  expect(reached.confirmedAfresh).toBeGreaterThan(10);
});

describe('an action with no policy', () => {
  const attemptEnds = (outcome, extra) => (run) =>
    run.take({ kind: 'attempted', attempt: run.action.attempts, outcome, ...extra });
  function confirmed(settings) {
    const run = new Run().prepare(undefined, settings);
    run.send('confirm', { by: 'c' });
    return run;
  }

  test('refuses a resolve, a retry or a cancel that was meant for another attempt', () => {
    const run = confirmed();
    const resolution = { outcome: 'not_applied', by: 'ops', attempt: 1 };
    attemptEnds('unknown_outcome')(run);
    expect([run.send('resolve', resolution), run.send('retry', { attempt: 1 })]).toEqual(['ok', 'ok']);
    attemptEnds('unknown_outcome')(run);
    expect(run.send('resolve', resolution)).toBe('stale');
    expect(run.send('resolve', { ...resolution, attempt: 2 })).toBe('ok');
    expect([run.send('retry', { attempt: 1 }), run.send('cancel', { attempt: 1 })]).toEqual(['stale', 'stale']);
    expect(run.action).toMatchObject({ status: 'retryable_failed', attempts: 2 });
  });

  test('tells giving up from running out of time', () => {
    const [givenUp, timedOut] = [confirmed({ maxAttempts: 1 }), confirmed({ maxAttempts: 1 })];
    [givenUp, timedOut].forEach(attemptEnds('retryable_failed'));
    givenUp.send('cancel', { by: 'ops', reason: 'Paid by hand' });
    timedOut.ringAlarm();
    expect(givenUp.action.timeline.at(-1)).toMatchObject({ event: 'failed', via: 'cancel', reason: 'Paid by hand' });
    expect(timedOut.action.timeline.at(-1)).toMatchObject({ event: 'failed', via: 'timeout' });
    expect(givenUp.action.message).not.toBe(timedOut.action.message);
  });

  test('spends no attempts on a worker that lacks it, until the wait for another is over', () => {
    const run = confirmed({ maxAttempts: 1 });
    const began = run.now;
    while (run.action.status === 'executing') {
      attemptEnds('unreached', { handBackForS: 20 })(run);
      if (run.action.status === 'executing') run.ringAlarm();
    }
    expect(run.action.status).toBe('retryable_failed');
    expect(run.now - began).toBeGreaterThanOrEqual(20_000);
  });

  test('checks its claim only if it may stay open for half a day', () => {
    const keepsClaim = ({ state }) => flow.tasks(state).some(({ kind }) => kind === 'keep_claim');
    const unknown = confirmed();
    attemptEnds('unknown_outcome')(unknown);
    const runs = [new Run().prepare(), confirmed(), new Run().prepare(undefined, { confirmTtlS: 86_400 }), unknown];
    expect(runs.map(keepsClaim)).toEqual([false, false, true, true]);
  });
});
