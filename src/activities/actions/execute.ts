import { setTimeout as pause } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { DeadlineError, withinDeadline } from '../../config/deadline';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import type { LateResult } from '../../domain/actions/bodies';
import type { AttemptOutcome, Execution } from '../../domain/actions/work';
import { causeOf } from '../../domain/shared/failures';
import { argumentsFor, type Hooks } from './hooks';
import { thrownOutcome, toOutcome } from './results';

/** An attempt with less than this share of its time left is not begun, since it would probably time out. */
const LEAST_TIME_SHARE = 0.25;
/** For how long after its deadline a hook's result is still returned by the activity. */
const GRACE_MS = 500;
const LATE_RESULT_PAUSES_MS = [0, 1000, 5000, 30_000];

async function attempt(
  hooks: Pick<Hooks, 'execute'>,
  { call, deadline, settings }: Execution,
): Promise<AttemptOutcome> {
  const aborter = new AbortController();
  const args = argumentsFor(call, deadline, aborter.signal);
  // Nothing may be awaited between this look at the clock and the hook.
  const leftMs = deadline - Date.now();
  if (leftMs < settings.timeoutS * 1000 * LEAST_TIME_SHARE)
    return { outcome: 'unreached', cause: 'A worker came too late' };
  const timer = setTimeout(() => aborter.abort(new DeadlineError("The attempt's deadline has passed")), leftMs);
  try {
    return toOutcome(await hooks.execute(...args));
  } catch (error) {
    return thrownOutcome(error);
  } finally {
    clearTimeout(timer);
  }
}

/** Temporal drops the result of an activity that has timed out, so this sends it as a signal. */
async function reportLate({ client, info, log }: Context, { call }: Execution, result: AttemptOutcome): Promise<void> {
  const { outcome, message, data, ref } = result;
  if (outcome === 'unknown_outcome') return;
  const body: LateResult = {
    attempt: call.attempt,
    outcome: outcome === 'unreached' ? 'retryable_failed' : outcome,
    message,
    data,
    ref,
  };
  const handle = client.workflow.getHandle(info.workflowExecution?.workflowId ?? '');
  const about = { action: call.actionId, attempt: call.attempt, outcome };
  for (const pauseMs of LATE_RESULT_PAUSES_MS) {
    await pause(pauseMs, undefined, { ref: false });
    const sent = await rpc(client, () => handle.signal('late_result', body).then(() => true), IF_MISSING).catch(
      () => false,
    );
    if (sent) return;
    if (sent === undefined) {
      log.warn('An attempt finished after its action had ended', about);
      return;
    }
  }
  log.error('The late result of an attempt could not be reported', about);
}

/** Makes one attempt. It never throws, and returns soon after the deadline whatever the hook does. */
export async function execute(hooks: Pick<Hooks, 'execute'>, execution: Execution): Promise<AttemptOutcome> {
  const context = Context.current();
  const { call, deadline } = execution;
  const running = attempt(hooks, execution);
  // Lateness is judged by the clock: a frozen worker wakes with both the result and the timeout due, in either order.
  void running.then((result) => (Date.now() > deadline ? reportLate(context, execution, result) : undefined));

  const result = await withinDeadline(deadline + GRACE_MS, () => running).catch((error: unknown): AttemptOutcome => ({
    outcome: 'unknown_outcome',
    cause: causeOf(error),
  }));
  if (result.outcome === 'pending' && result.cause)
    context.log.warn('Part of a pending result was left out', { action: call.actionId, cause: result.cause });
  if (!['succeeded', 'pending', 'refused'].includes(result.outcome)) {
    const { outcome, cause } = result;
    context.log.warn('An attempt did not succeed', {
      action: call.actionId,
      code: call.code,
      attempt: call.attempt,
      outcome,
      cause,
    });
  }
  const isUnexplained = ['refused', 'retryable_failed'].includes(result.outcome) && !result.message;
  return isUnexplained ? { ...result, why: result.cause } : result;
}
