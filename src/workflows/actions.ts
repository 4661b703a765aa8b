import {
  ActivityFailure,
  ApplicationFailure,
  defineQuery,
  isCancellation,
  proxyActivities,
  setHandler,
  sleep,
  workflowInfo,
  type ActivityInterfaceFor,
} from '@temporalio/workflow';
import type { ActionActivities } from '../activities/actions';
import type { ClaimActivities } from '../activities/actions/claims';
import type { LargeActionActivities } from '../activities/actions/large';
import type { LaterActivities } from '../activities/actions/workflow';
import type { CreateAction } from '../domain/actions/bodies';
import { actionFlow } from '../domain/actions/flow';
import { grantedIn } from '../domain/actions/granting';
import { LACKED_ACTIVITY, readAttempt, withHistoriesOf01, withResolveOf02 } from '../domain/actions/histories-0.2';
import { whyAttemptNeeded } from '../domain/actions/recovery';
import type { Action } from '../domain/actions/resource';
import type { ActionState, ActionTypes } from '../domain/actions/state';
import {
  CALL_QUERY,
  DEFAULT_HAND_BACK_S,
  LARGE_BYTES,
  UNKNOWN_ACTION,
  type ActionReport,
  type ActionTask,
  type AttemptOutcome,
  type Execution,
  type HeldAttempt,
  type HookCall,
  type PassedCall,
} from '../domain/actions/work';
import { KEEP_CLAIM_EVERY_S } from '../domain/shared/claims';
import { refuse } from '../domain/shared/commands';
import type { EventBatch } from '../domain/shared/events';
import type { Flow, Input } from '../domain/shared/flow';
import type { StartOptions } from '../domain/shared/record';
import { jsonBytes } from '../domain/shared/text';
import { after, backoffS } from '../domain/shared/time';
import { releaseClaim } from './claims';
import { stateCharges } from './limits';
import { local } from './shell/local';
import { once } from './shell/once';
import { hasPatch, startedSince } from './shell/patches';
import { runFlow } from './shell/run-flow';
import { retryAfterReset } from './waits';

/** True while replaying what a 0.1.0 worker did. */
const replays01 = (): boolean => !hasPatch('action', '0.2');
const isPatched03 = (): boolean => hasPatch('action', '0.3');

/** An activity enforces its hook's deadline itself. Temporal's comes this much later, for a worker that is lost. */
const GRACE_MS = 2000;
const LONGEST_HAND_BACK_PAUSE_S = 10;

/** For how long to look for another worker after this failure. */
function handBackForS({ cause }: ActivityFailure): number {
  if (!(cause instanceof ApplicationFailure) || replays01()) return 0;
  if (cause.type !== UNKNOWN_ACTION && cause.type !== LACKED_ACTIVITY) return 0;
  const [seconds] = cause.details ?? [];
  return typeof seconds === 'number' ? seconds : DEFAULT_HAND_BACK_S;
}

/** Calls hooks that change nothing, so another worker may take over from a lost one. Gives `otherwise` in the end. */
async function consult<Result>(
  summary: string,
  timeoutS: number,
  call: (activities: ActivityInterfaceFor<ActionActivities>) => Promise<Result>,
  otherwise: NoInfer<Result>,
): Promise<Result> {
  const startToCloseTimeout = Math.ceil(timeoutS * 1000) + GRACE_MS;
  const options = {
    summary,
    startToCloseTimeout,
    cancellationType: 'TRY_CANCEL',
    retry: { maximumAttempts: 3 },
  } as const;
  let handedBackSince: number | undefined;
  for (let round = 1; ; round++) {
    try {
      // An eager activity would always come back to this same worker.
      return await call(proxyActivities({ ...options, allowEagerDispatch: round === 1 }));
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      handedBackSince ??= Date.now();
      if (Date.now() >= after(handedBackSince, handBackForS(error))) return otherwise;
    }
    await sleep(backoffS(round, 0.25, LONGEST_HAND_BACK_PAUSE_S) * 1000, {
      summary: 'Wait for a worker that has the action',
    });
  }
}

async function execute(execution: Execution): Promise<AttemptOutcome | HeldAttempt> {
  const timeout = Math.ceil(execution.settings.timeoutS * 1000);
  const attempt = await once<ActionActivities, AttemptOutcome | HeldAttempt>(
    {
      summary: `Execute, attempt ${execution.call.attempt}`,
      scheduleToStartTimeout: timeout,
      startToCloseTimeout: timeout + GRACE_MS,
      cancellationType: 'TRY_CANCEL',
      allowEagerDispatch: execution.call.attempt === 1,
    },
    (activities, originRunId) => activities.parleyExecuteAction(execution, originRunId),
  );
  if (attempt.kind === 'unreached') return { outcome: 'unreached' };
  if (attempt.kind === 'lost') return { outcome: 'unknown_outcome', cause: `The worker was lost: ${attempt.cause}` };
  return attempt.value.outcome === 'held' ? attempt.value : readAttempt(attempt.value);
}

/** Temporal retries the activity for as long as the pause lasts. */
async function awaitResume({
  code,
  by,
  sessionId,
}: Extract<ActionTask, { kind: 'await_resume' }>): Promise<ActionReport> {
  const { parleyAwaitResume } = proxyActivities<ActionActivities>({
    summary: 'Wait for the pause to end',
    startToCloseTimeout: '15s',
    cancellationType: 'TRY_CANCEL',
    retry: { maximumInterval: '10s' },
  });
  await retryAfterReset(() => parleyAwaitResume(code, by, sessionId ?? null));
  return { kind: 'resumed' };
}

async function keepClaim({ claim, sessionId, others }: Extract<ActionTask, { kind: 'keep_claim' }>): Promise<never> {
  const { parleyKeepClaim } = proxyActivities<ClaimActivities>({
    summary: 'Check the claim',
    startToCloseTimeout: '1m',
    cancellationType: 'ABANDON',
  });
  for (;;) {
    await sleep(KEEP_CLAIM_EVERY_S * 1000, { summary: 'Check the claim' });
    await parleyKeepClaim(claim, sessionId, others);
  }
}

/** Temporal retries the activity until the workflow has ended. Only a Reset, or an operator, fails it for good. */
async function follow({
  key,
  workflowId,
  mayCallOffUntil,
}: Extract<ActionTask, { kind: 'follow' }>): Promise<ActionReport> {
  const { parleyFollowWorkflow } = proxyActivities<LaterActivities>({
    summary: 'Wait for its workflow',
    startToCloseTimeout: '15s',
    cancellationType: 'TRY_CANCEL',
    retry: { maximumInterval: '10s' },
  });
  for (;;) {
    try {
      return { kind: 'followed', key, ...(await parleyFollowWorkflow(workflowId, mayCallOffUntil)) };
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    }
  }
}

let markedRef: string | undefined;

/** So that whoever has seen a ref can find the action by it. */
function markRef({ id, ref }: Action): Promise<void> | undefined {
  if (!ref || ref === markedRef) return undefined;
  markedRef = ref;
  return local<LaterActivities>('Note its ref').parleyMarkRef(ref, id);
}

/** A quick preview runs as a local activity, which saves an activity and a workflow task. */
async function previewQuickly(state: ActionState): Promise<ActionReport | undefined> {
  const [task] = actionFlow.tasks(state);
  if (task?.kind !== 'prepare' || !task.admitted || replays01()) return undefined;
  const { originalExecutionRunId } = workflowInfo();
  const { parleyPreviewQuickly } = local<ActionActivities>('Preview');
  const preparation = await parleyPreviewQuickly(
    originalExecutionRunId,
    task.call,
    task.timeoutS,
    task.promised,
    task.charging,
  );
  return preparation ? { kind: 'prepared', ...preparation } : undefined;
}

/** An action calls one hook at a time, so only the latest call is held. */
function pass({ key, call }: { key: string; call: HookCall }): PassedCall {
  if (jsonBytes(call) <= LARGE_BYTES) return call;
  const query = defineQuery<HookCall | null, [string]>(CALL_QUERY);
  setHandler(query, (asked) => (asked === key ? call : null), { description: "For Parley's own activities" });
  return { held: key };
}

/** A local activity runs before its workflow task commits, so an ordinary one goes first. */
async function startEvents(batch: EventBatch, sessionId: string): Promise<boolean> {
  const summary = 'Send large events';
  await proxyActivities<LargeActionActivities>({ summary, startToCloseTimeout: '5s' }).parleyAwaitCommit();
  await local<LargeActionActivities>(summary).parleyStartEvents(batch, sessionId);
  return true;
}

const FAILED = { outcome: 'failed' } as const;

async function perform(task: ActionTask): Promise<ActionReport> {
  switch (task.kind) {
    case 'prepare': {
      const { call, timeoutS, admitted, promised, charging } = task;
      const name = replays01() ? 'parleyPrepareAction' : 'parleyPreviewAction';
      const prepare = (host: ActionActivities) => host[name](call, timeoutS, admitted, promised, charging);
      return { kind: 'prepared', ...(await consult('Preview', timeoutS, prepare, FAILED)) };
    }
    case 'authorize': {
      const { call, timeoutS } = task;
      const authorize = (host: ActionActivities) => host.parleyAuthorizeAction(call, timeoutS);
      return { kind: 'authorized', ...(await consult('Check who responds', timeoutS, authorize, FAILED)) };
    }
    case 'check_person': {
      const { timeoutS, check } = task;
      const call = pass(task);
      const checkPerson = (host: ActionActivities) => host.parleyCheckPerson(call, timeoutS, check);
      return { kind: 'authorized', ...(await consult('Check who responds', timeoutS, checkPerson, FAILED)) };
    }
    case 'review': {
      const { timeoutS, check, amended, promised, charging } = task;
      const call = pass(task);
      const review = (host: ActionActivities) =>
        host.parleyReviewAmendment(call, timeoutS, check, amended, promised, charging);
      return { kind: 'reviewed', ...(await consult('Review an amendment', timeoutS, review, FAILED)) };
    }
    case 'find_grants': {
      const { key, timeoutS, search } = task;
      const call = pass(task);
      const find = (host: ActionActivities) => host.parleyFindGrants(call, timeoutS, search);
      return { kind: 'grants_found', key, votes: await consult('Look for grants', timeoutS, find, []) };
    }
    case 'await_resume':
      return awaitResume(task);
    case 'execute':
      return { kind: 'attempted', attempt: task.execution.call.attempt, ...(await execute(task.execution)) };
    case 'reconcile': {
      const { key, timeoutS } = task;
      const call = pass(task);
      const reconcile = (host: ActionActivities) => host.parleyReconcileAction(call, timeoutS);
      const finding = await consult('Ask whether it happened', timeoutS, reconcile, { outcome: 'unknown' });
      return { kind: 'found', key, ...finding };
    }
    case 'follow':
      return follow(task);
    case 'keep_claim':
      return keepClaim(task);
    case 'state_charges':
      return stateCharges(task);
    case 'release':
      return releaseClaim(task, startedSince('0.3') ? 'sink' : replays01() ? 'signal' : 'activity');
  }
}

/**
 * Only an activity can tell whether this run was made by a Reset, whether there is a pause, whether a grant has
 * ended, and whether the action has an `authorizeConfirmation` by now. A success is true in any run, so it needs no check.
 */
async function checkWorker(inputs: Input<ActionTypes>[], { resource }: ActionState): Promise<ActionReport | undefined> {
  const needsNoCheck = (input: Input<ActionTypes>): boolean => {
    if (input.kind === 'attempted') return input.outcome === 'succeeded';
    if (input.kind !== 'command' || input.name !== 'report')
      return input.kind === 'released' || input.kind === 'charges_stated';
    return input.body.outcome === 'succeeded' && input.body.runner === resource.runner;
  };
  if (inputs.every(needsNoCheck)) return undefined;
  const worker = local<ActionActivities>('Check for a Reset');
  const { originalExecutionRunId } = workflowInfo();
  const { code, executor = null } = resource;
  if (!replays01()) {
    const checked = await worker.parleyCheckWorker(originalExecutionRunId, code, executor, grantedIn(inputs));
    return { kind: 'worker_checked', ...checked };
  }
  const reset = await worker.parleyFindReset(originalExecutionRunId);
  return reset ? { kind: 'reset', ...reset } : undefined;
}

const resolve = withResolveOf02(actionFlow.commands.resolve, () => !isPatched03());
const replayable = withHistoriesOf01({ ...actionFlow, commands: { ...actionFlow.commands, resolve } }, replays01);

const flow: Flow<ActionTypes> = {
  ...replayable,
  decide(state, input, now) {
    const recovers = input.kind === 'command' && (input.name === 'resolve' || input.name === 'retry');
    const refusal = recovers && whyAttemptNeeded(state.resource, input.body);
    if (refusal && isPatched03()) return { state, verdicts: [refuse(input, refusal)] };
    return replayable.decide(state, input, now);
  },
};

/** A narrow write that people confirm, and that then happens at most once. */
export function parleyAction(body: CreateAction, options?: StartOptions): Promise<Action> {
  return runFlow(flow, body, options, {
    perform,
    headStart: previewQuickly,
    beforeDeciding: checkWorker,
    beforeRecording: markRef,
    deliversDirectly: () => !replays01(),
    startDelivery: (batch) =>
      jsonBytes(batch) > LARGE_BYTES && isPatched03() ? startEvents(batch, body.session_id) : undefined,
  });
}
