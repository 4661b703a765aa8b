import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  proxyActivities,
  setHandler,
  sleep,
  workflowInfo,
  type ActivityInterfaceFor,
} from '@temporalio/workflow';
import { SETTLED_SIGNAL, WATCH_SIGNAL, type Watcher } from '../../domain/shared/commands';
import {
  fingerprintOf,
  type StepActivities,
  type StepKey,
  type StepKind,
  type Steps,
  type StepTarget,
} from '../../domain/steps';

/*
 * A step runs inside the user's own workflow. An activity creates the resource. The step then signals the resource's
 * workflow to watch it, and sleeps until that workflow sends a notice of an outcome. A second activity reads the outcome.
 *
 * These activities, signals and timers go into users' histories. Changing their order or kind breaks every open workflow.
 */

/** The second argument of `ask`, `propose` and `delegate`. */
export interface StepOptions {
  /** Makes steps in different runs or workflows the same step. Default: one that holds for this run and its Resets. */
  idempotencyKey?: string;
  /** The task queue of the worker that has `ParleyPlugin`. Default: the calling workflow's. */
  taskQueue?: string;
  /** For `propose`: `finished` waits through `submitted`. Default `outcome`. */
  until?: 'outcome' | 'finished';
}

/** A terminated workflow sends no notice, so a step also polls: seven times on its first day, then twice a day. */
const POLL = { firstMs: 15_000, factor: 4, longestMs: 12 * 60 * 60 * 1000 };

const KINDS = {
  ask: { noun: 'clarification', cancel: 'cancel' },
  propose: { noun: 'action', cancel: 'cancel_unconfirmed' },
  delegate: { noun: 'sub-agent run', cancel: 'cancel' },
} satisfies Record<StepKind, object>;

// Each workflow has its own copy of a module's state, which replay builds again.
const stepsByFingerprint = new Map<string, number>();
const noticesById = new Map<string, number>();

function count(counts: Map<string, number>, name: string): number {
  const total = (counts.get(name) ?? 0) + 1;
  counts.set(name, total);
  return total;
}

function keyFor(kind: StepKind, body: unknown): StepKey {
  return { run: workflowInfo().originalExecutionRunId, nth: count(stepsByFingerprint, fingerprintOf(kind, body)) };
}

/** The activity is never cancelled, so that a cancelled caller still learns what was created, and can cancel that. */
async function runActivity<Result>(
  summary: string,
  { taskQueue }: StepOptions,
  use: (activities: ActivityInterfaceFor<StepActivities>) => Promise<Result>,
): Promise<Result> {
  const retry = { maximumInterval: '30s' } as const;
  const activities = proxyActivities<StepActivities>({ summary, taskQueue, startToCloseTimeout: '20s', retry });
  try {
    return await CancellationScope.nonCancellable(() => use(activities));
  } catch (error) {
    throw error instanceof ActivityFailure && error.cause instanceof ApplicationFailure ? error.cause : error;
  }
}

/** False if the resource's workflow has closed. */
async function sendSignal({ workflowId }: StepTarget, signal: string, body: object): Promise<boolean> {
  try {
    await getExternalWorkflowHandle(workflowId).signal(signal, body);
    return true;
  } catch (error) {
    if (isCancellation(error)) throw error;
    return false;
  }
}

async function waitForOutcome(kind: StepKind, target: StepTarget, options: StepOptions): Promise<unknown> {
  const { id } = target;
  const { noun } = KINDS[kind];
  const past = options.until === 'finished' ? 'submitted' : undefined;
  const watcher: Watcher = { workflow_id: workflowInfo().workflowId, past };
  setHandler(defineSignal<[string]>(SETTLED_SIGNAL), (settled) => void count(noticesById, settled));

  let watching = false;
  let noticesBefore = 0;
  const wasNotified = (): boolean => (noticesById.get(id) ?? 0) > noticesBefore;
  for (let waitMs = POLL.firstMs; ; waitMs = Math.min(waitMs * POLL.factor, POLL.longestMs)) {
    if (!watching) {
      noticesBefore = noticesById.get(id) ?? 0;
      watching = await sendSignal(target, WATCH_SIGNAL, watcher);
    }
    const timer = { summary: `Wait for the ${noun}` };
    if (watching) await condition(wasNotified, waitMs, timer);
    // Each watch gives one notice. An action can be retried before it is read here, and must then be watched again.
    const watchUsedUp = wasNotified();
    const resource = await runActivity(`Read the ${noun}`, options, (parley) => parley.parleyFinishStep(kind, id));
    if (resource && resource.status !== past) return resource;
    if (!watching) await sleep(waitMs, timer);
    if (watchUsedUp) watching = false;
  }
}

/** Creates a resource, waits for its workflow's notice without holding an activity, and reads the outcome. */
export async function runStep<Kind extends StepKind>(
  kind: Kind,
  body: Steps[Kind]['body'],
  options: StepOptions = {},
): Promise<Steps[Kind]['resource']> {
  const scope = CancellationScope.current();
  if (scope.consideredCancelled) await scope.cancelRequested;

  const { noun, cancel } = KINDS[kind];
  const key = options.idempotencyKey ?? keyFor(kind, body);
  const target = await runActivity(`Create the ${noun}`, options, (parley) => parley.parleyBeginStep(kind, body, key));
  try {
    if (scope.consideredCancelled) await scope.cancelRequested;
    return (await waitForOutcome(kind, target, options)) as Steps[Kind]['resource'];
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => sendSignal(target, cancel, {}));
    throw error;
  }
}
