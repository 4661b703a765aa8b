import assert from 'node:assert/strict';
import { msToTs } from '@temporalio/common';
import fc from 'fast-check';
import { toOutcome } from '../../src/activities/actions/results';
import { whyStuck } from '../../src/activities/actions/workflow';
import { actionFlow as flow } from '../../src/domain/actions/flow';
import { command, Run, workOf } from './simulation';

const WORKFLOW = { type: 'close', taskQueue: 'billing' };
const NOTHING_HAPPENED = ['refused', 'failed', 'retryable_failed', 'cancelled', 'declined', 'expired'];
const ref = fc.constantFrom(undefined, 'a', 'b');
const said = (...outcomes) => fc.record({ outcome: fc.constantFrom(...outcomes), ref, safeToRetry: fc.boolean() });

function confirmed(settings) {
  const run = new Run().prepare(undefined, { timeoutS: 1, settleS: 1, reconcileForS: 20, ...settings });
  run.send('confirm', { by: 'c' });
  return run;
}

const move = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.record({
      execute: said('pending', 'pending', 'pending', 'unknown_outcome', 'retryable_failed', 'errored'),
      look: said('pending', 'pending', 'unknown', 'unknown', 'not_applied', 'not_applied', 'applied', 'refused'),
    }),
  },
  { weight: 5, arbitrary: fc.constant('alarm') },
  { weight: 2, arbitrary: fc.record({ resolve: said('not_applied', 'not_applied', 'applied', 'refused', 'errored') }) },
  { weight: 2, arbitrary: fc.record({ name: fc.constantFrom('retry', 'retry', 'cancel', 'cancel_unconfirmed') }) },
  fc.record({ resetTo: fc.nat() }),
);

function inputFor(run, next) {
  const task = workOf(run.state);
  const id = `c${run.now}`;
  if (next.name) return command(next.name, {}, run.now, id);
  if (next.resolve) return command('resolve', { ...next.resolve, by: 'bank' }, run.now, id);
  if (task?.kind === 'execute') return { kind: 'attempted', attempt: run.action.attempts, ...next.execute };
  if (task?.kind === 'reconcile') return { kind: 'found', key: task.key, ...next.look };
  if (task?.kind !== 'follow') return undefined;
  // A workflow that is known to have started can only end.
  const isPossible = task.mayCallOffUntil !== null || !['pending', 'not_applied'].includes(next.look.outcome);
  return isPossible ? { kind: 'followed', key: task.key, ...next.look, safeToRetry: true } : undefined;
}

test('what may take effect is never tried again, called harmless or let go of, until its host has said so', () => {
  const seen = new Set();
  const settings = fc.record({ reconciles: fc.boolean(), workflow: fc.constantFrom(undefined, WORKFLOW) });
  const property = fc.property(settings, fc.array(move, { maxLength: 40, size: 'max' }), (settings, moves) => {
    const run = confirmed(settings);
    const history = [run.state];
    let [mayTakeEffect, attempts] = [true, 1];
    for (const next of moves) {
      run.now += 10;
      const wasSubmitted = run.action.status === 'submitted';
      if (next.resetTo !== undefined) {
        run.state = history[next.resetTo % history.length];
        const earlier = run.executions.get(attempts);
        mayTakeEffect = run.state.phase.name === 'attempting' || run.action.attempts < attempts;
        run.take({ kind: 'worker_checked', mayAuthorize: false, reset: { at: run.now, firstTaskAt: null, earlier } });
      } else if (run.state.phase.name === 'ended') continue;
      else if (next === 'alarm') {
        if (flow.alarm(run.state)) run.ringAlarm();
      } else {
        const input = inputFor(run, next);
        const [verdict] = input ? run.take(input) : [];
        const { outcome, safeToRetry } = verdict?.refusal ? {} : (input?.body ?? input ?? {});
        const isVouched = outcome === 'not_applied' && (verdict || safeToRetry || !wasSubmitted);
        if (isVouched || outcome === 'refused' || outcome === 'retryable_failed') mayTakeEffect = false;
      }
      const { status, message } = run.action;
      if (run.action.attempts > attempts) {
        assert(!mayTakeEffect && !run.state.reset && !run.action.ref);
        [mayTakeEffect, attempts] = [true, run.action.attempts];
      }
      if (status === 'submitted') mayTakeEffect = true;
      if (mayTakeEffect) assert(!NOTHING_HAPPENED.includes(status) && !/nothing was/i.test(message ?? ''), status);
      if (status === 'submitted') {
        assert(message && flow.settled(run.action) && flow.interrupted(run.action).status === 'unknown_outcome');
        assert(flow.alarm(run.state) ?? workOf(run.state));
        assert(flow.tasks(run.state).some(({ kind }) => kind === 'keep_claim'));
        assert(!flow.tasks(run.state).some(({ kind }) => kind === 'release' || kind === 'execute'));
      }
      if (wasSubmitted) seen.add(status);
      if (!run.state.reset && run.state.phase.name !== 'ended') history.push(run.state);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
  const after = ['succeeded', 'refused', 'errored', 'unknown_outcome', 'retryable_failed', 'executing'];
  expect([...seen]).toEqual(expect.arrayContaining(after));
});

test.each([
  [{ outcome: 'pending', ref: 'a' }, 'refused'],
  [{ outcome: 'unknown_outcome' }, 'refused'],
  [{ outcome: 'pending', ref: 'b' }, 'submitted'],
  [{ outcome: 'succeeded' }, 'succeeded'],
])('a refusal that overtakes an attempt waits for it, and after %j the action is %s', (result, status) => {
  const run = confirmed();
  expect(run.send('resolve', { outcome: 'refused', ref: 'a', by: 'bank' })).toBe('ok');
  expect(run.action.status).toBe('executing');
  run.take({ kind: 'attempted', attempt: 1, ...result });
  expect(run.action.status).toBe(status);
});

test('a late word that the attempt is pending outweighs the belief that it had no effect', () => {
  const run = confirmed();
  run.take({ kind: 'attempted', attempt: 1, outcome: 'unknown_outcome' });
  run.send('resolve', { outcome: 'not_applied', by: 'ops' });
  run.send('late_result', { attempt: 1, outcome: 'pending' });
  expect([run.action.status, run.send('retry', {})]).toEqual(['submitted', 'not_active']);
});

test('an old attempt that turns out to be pending is not forgotten when the next one fails', () => {
  const run = confirmed({ maxAttempts: 1 });
  run.take({ kind: 'attempted', attempt: 1, outcome: 'unknown_outcome' });
  run.send('resolve', { outcome: 'not_applied', by: 'ops' });
  run.send('retry', {});
  run.send('late_result', { attempt: 1, outcome: 'pending', ref: 'a' });
  run.send('late_result', { attempt: 2, outcome: 'refused' });
  expect(run.action).toMatchObject({ status: 'submitted', ref: 'a', attempts: 2 });
});

test('the history of an action that is pending for a month stays short', () => {
  const run = confirmed({ reconciles: true, reconcileForS: 30 * 86_400 });
  run.take({ kind: 'attempted', attempt: 1, outcome: 'pending', message: 'Sent' });
  let asked = 0;
  for (; run.action.status === 'submitted'; asked++) {
    expect(run.action.message).toBe('Sent');
    run.ringAlarm();
    run.take({ kind: 'found', key: workOf(run.state).key, outcome: 'pending' });
  }
  expect([run.action.status, asked < 130, run.now >= 30 * 86_400_000]).toEqual(['unknown_outcome', true, true]);
});

test('a result that says it is pending in other words is no success', () => {
  const told = { message: 'On its way', ref: 'po_1' };
  expect(toOutcome({ ...told, status: 'pending' })).toMatchObject({ ...told, outcome: 'pending' });
  const outcomeWith = (more) => toOutcome({ message: 'Said', ...more }).outcome;
  for (const status of ['pending', 'PENDING', 'queued', 'in_progress', 'requires_action'])
    expect(outcomeWith({ status })).toBe('pending');
  const failed = ['failed', 'refused', 'declined', 'DENIED', 'Rejected'].map((status) => ({ status }));
  for (const more of [...failed, { ok: false }, { success: false }, { error: 'No' }])
    expect(outcomeWith(more)).toBe('unknown_outcome');
  const envelopes = [
    { statusCode: 500 },
    { code: '402' },
    { status: false },
    { success: 'false' },
    { Success: 0 },
    { state: 'FAILED' },
    { result: 'error' },
    { errors: [{}] },
    { errcode: 40001 },
    { isError: true },
  ];
  for (const more of envelopes) expect([more, outcomeWith(more)]).toEqual([more, 'unknown_outcome']);
  const fine = {
    code: 200,
    status: true,
    success: 1,
    state: 'done',
    result: {},
    errors: [],
    errcode: 0,
    error_code: '0',
    isError: false,
  };
  expect(outcomeWith(fine)).toBe('succeeded');
  const done = [{ status: 'paid' }, { status: 'cancelled' }, { error: null }, { data: { status: 'pending' } }];
  for (const more of [
    ...done,
    { outcome: 'succeeded', status: 'pending' },
    { outcome: 'succeeded', status: 'rejected' },
  ])
    expect(outcomeWith(more)).toBe('succeeded');
  expect(toOutcome({ ...told, outcome: 'submitted' })).toMatchObject({
    outcome: 'unknown_outcome',
    cause: expect.stringContaining("say 'pending'"),
  });
});

test('a workflow is stuck if its task keeps failing, or waits long for a worker', () => {
  const why = (pendingWorkflowTask, now) => whyStuck({ ...WORKFLOW, raw: { pendingWorkflowTask } }, now);
  const task = { attempt: 1, scheduledTime: msToTs(1000) };
  expect(why({ ...task, attempt: 2 }, 1000)).toContain('have "close"');
  expect(why(task, 9000)).toContain('poll "billing"');
  expect([why(null, 9000), why(task, 2000), why({ ...task, startedTime: msToTs(1001) }, 9000)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
