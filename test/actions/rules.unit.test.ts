import fc from 'fast-check';
import { actionFlow as flow } from '../../src/domain/actions/flow';
import { DEFAULT_SETTINGS } from '../../src/domain/actions/state';
import { readListedReply as readReply } from '../../src/domain/replies';
import replies from '../fixtures/replies.json';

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

const move = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({
      command: fc.constantFrom('confirm', 'confirm', 'confirm', 'retry', 'retry', ...Object.keys(BODIES)),
      age: fc.nat(3000),
    }),
  },
  { weight: 8, arbitrary: fc.record({ report: fc.nat(100) }) },
  { weight: 4, arbitrary: fc.constant({ ring: true }) },
  { weight: 1, arbitrary: fc.constant({ reset: true }) },
);

/** The reports that each kind of task can end in. */
function reportFor(task, choice, settings) {
  const among = (...reports) => reports[choice % reports.length];
  const outcomes = (kind, extra, ...names) => among(...names.map((outcome) => ({ kind, outcome, ...extra })));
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

test('an attempt begins only after a confirmation, with no earlier one in doubt, and never after a Reset', () => {
  let repeats = 0;
  fc.assert(
    fc.property(
      fc.array(move, { minLength: 20, maxLength: 80 }),
      fc.boolean(),
      fc.boolean(),
      (moves, authorizes, reconciles) => {
        const settings = { ...DEFAULT_SETTINGS, timeoutS: 1, settleS: 1, reconcileForS: 5, authorizes, reconciles };
        const body = { session_id: 's', code: 'refund', arguments: {}, customer: { id: 'c' } };
        let state = flow.open(body, { id: 'a', workflowId: 'a', firstRunId: 'r', createdAt: 0, claim: 'claim' });
        const seen = {
          now: 5000,
          attempts: 0,
          confirmed: false,
          doubtUntil: undefined,
          reset: false,
          undecided: new Set(),
        };

        for (const [index, next] of moves.entries()) {
          if (flow.finished(state)) break;
          const task = flow.tasks(state).find(({ kind }) => kind !== 'keep_claim');
          const alarm = flow.alarm(state);
          seen.now += 10;
          let input;
          if (next.command && !flow.holds(state)) {
            const id = `${next.command}-${index}`;
            input = {
              kind: 'command',
              name: next.command,
              body: BODIES[next.command],
              id,
              at: seen.now - next.age,
              stamped: true,
            };
            seen.undecided.add(id);
          } else if (next.report !== undefined && task) input = reportFor(task, next.report, settings);
          else if (next.ring && alarm && state.phase.name !== 'waiting')
            [input, seen.now] = [{ kind: 'alarm' }, Math.max(alarm.at, seen.now)];
          else if (next.reset)
            [input, seen.reset] = [{ kind: 'reset', at: seen.now, firstTaskAt: null, earlier: null }, true];
          else continue;

          const step = flow.decide(JSON.parse(JSON.stringify(state)), input, seen.now);
          for (const { id, refusal } of step.verdicts ?? []) {
            expect(seen.undecided.delete(id)).toBe(true);
            if (!refusal && id.startsWith('confirm')) seen.confirmed = true;
            if (!refusal && id.startsWith('resolve')) seen.doubtUntil = undefined;
          }
          if (input.kind === 'attempted' && ['retryable_failed', 'unreached'].includes(input.outcome))
            seen.doubtUntil = undefined;
          if (input.outcome === 'not_applied' && seen.now >= seen.doubtUntil) seen.doubtUntil = undefined;
          state = step.state;

          const begun = flow.tasks(state).find(({ execution }) => execution?.call.attempt > seen.attempts);
          if (begun) {
            expect(seen).toMatchObject({ confirmed: true, doubtUntil: undefined, reset: false });
            if (seen.attempts++ > 0) repeats++;
            seen.doubtUntil = begun.execution.deadline + 1000;
          }
          const { status, message } = flow.view(state);
          if (['failed', 'cancelled', 'declined', 'expired', 'retryable_failed'].includes(status))
            expect(seen.doubtUntil).toBeUndefined();
          if (flow.settled(flow.view(state))) expect(message).toEqual(expect.any(String));
          // Only an operator can be waited for without a timer or a task.
          if (!flow.finished(state) && status !== 'unknown_outcome')
            expect(flow.alarm(state) ?? flow.tasks(state)[0]).toBeDefined();
        }
      },
    ),
    { seed: 1, numRuns: 500 },
  );
  expect(repeats).toBeGreaterThan(20);
});
