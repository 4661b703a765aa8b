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
import { SETTLED_SIGNAL, WATCH_SIGNAL, type Watcher } from '../domain/shared/watchers';
import {
  subjectOf,
  type StepActivities,
  type StepKey,
  type StepKind,
  type Steps,
  type StepTarget,
} from '../domain/steps';

/* The commands below go into users' histories. Changing their order or their kind breaks every open workflow. */

export interface StepOptions {
  /** Makes steps in different runs or workflows the same step. Default: one that holds for this run and its Resets. */
  idempotencyKey?: string;
  /** The task queue of the worker that has `ParleyPlugin`. Default: the calling workflow's. */
  taskQueue?: string;
}

/** A terminated workflow tells nobody, so a step also looks for itself: seven times on its first day, then twice a day. */
const LOOK = { firstMs: 15_000, factor: 4, longestMs: 12 * 60 * 60 * 1000 };

const KINDS = {
  ask: { noun: 'clarification', cancel: 'cancel' },
  propose: { noun: 'action', cancel: 'cancel_unconfirmed' },
  delegate: { noun: 'sub-agent run', cancel: 'cancel' },
} satisfies Record<StepKind, object>;

// Each workflow has its own copy of a module's state, which replay builds again.
const stepsBySubject = new Map<string, number>();
const noticesById = new Map<string, number>();

function count(counts: Map<string, number>, name: string): number {
  const total = (counts.get(name) ?? 0) + 1;
  counts.set(name, total);
  return total;
}

function keyFor(kind: StepKind, body: unknown): StepKey {
  return { run: workflowInfo().originalExecutionRunId, nth: count(stepsBySubject, subjectOf(kind, body)) };
}

/** An activity is left to finish, so that nothing is created or claimed behind a cancelled caller's back. */
async function call<Result>(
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

/** False if the workflow takes no more signals. */
async function tell({ workflowId }: StepTarget, signal: string, body: object): Promise<boolean> {
  try {
    await getExternalWorkflowHandle(workflowId).signal(signal, body);
    return true;
  } catch (error) {
    if (isCancellation(error)) throw error;
    return false;
  }
}

async function outcomeOf(kind: StepKind, target: StepTarget, options: StepOptions): Promise<unknown> {
  const { id } = target;
  const { noun } = KINDS[kind];
  const watcher: Watcher = { workflow_id: workflowInfo().workflowId };
  setHandler(defineSignal<[string]>(SETTLED_SIGNAL), (settled) => void count(noticesById, settled));

  let watching = false;
  let seen = 0;
  const noticed = (): boolean => (noticesById.get(id) ?? 0) > seen;
  for (let waitMs = LOOK.firstMs; ; waitMs = Math.min(waitMs * LOOK.factor, LOOK.longestMs)) {
    if (!watching) {
      seen = noticesById.get(id) ?? 0;
      watching = await tell(target, WATCH_SIGNAL, watcher);
    }
    const timer = { summary: `Wait for the ${noun}` };
    if (watching) await condition(noticed, waitMs, timer);
    // A notice uses up the watch, and an action can leave its outcome again before it is read.
    const spent = noticed();
    const resource = await call(`Read the ${noun}`, options, (parley) => parley.parleyFinishStep(kind, id));
    if (resource) return resource;
    if (!watching) await sleep(waitMs, timer);
    if (spent) watching = false;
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
  const target = await call(`Create the ${noun}`, options, (parley) => parley.parleyBeginStep(kind, body, key));
  try {
    if (scope.consideredCancelled) await scope.cancelRequested;
    return (await outcomeOf(kind, target, options)) as Steps[Kind]['resource'];
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => tell(target, cancel, {}));
    throw error;
  }
}
