import type { Client } from '@temporalio/client';
import { CLAIM_WORKFLOW, type Claim } from '../../domain/shared/claims';
import { ParleyError } from '../../domain/shared/errors';
import type { FlowTypes } from '../../domain/shared/flow';
import type { Address } from '../../domain/shared/ids';
import { sessionKeywords } from '../../domain/shared/record';
import { quote } from '../../temporal/list-index/query';
import type { ClientContext } from '../context';
import { hash, randomId } from '../../temporal/hash';
import { decode, eventsOf, millisOf } from '../../temporal/history';
import type { Reading } from '../../temporal/reading';
import type { Resources } from './resources';
import { IF_MISSING, IF_STARTED, rpc } from '../../temporal/rpc';

/*
 * The first claimant of an id wins it by starting its workflow, which Temporal allows only once. After that, anybody can
 * end that workflow, so starting it again proves nothing. A later claimant therefore reads the latest run, checks that
 * its owner is done, and must then win a handover: a workflow whose id names that one taking of the claim, and which
 * can be started only once too. The winner then starts the claim's own id again, as a shortcut to the latest handover.
 * If it dies first, the next claimant follows the handovers from the older run, and comes to the same owner.
 */

/** If a claim this young has no owner, its create is unfinished. An older claim's owner has passed out of retention. */
const UNFINISHED_CREATE_MS = 60 * 60 * 1000;
/** Each try that fails does so because someone else's succeeded. */
const MAX_TRIES = 10;
/** A workflow that waits to start holds its id and costs no worker anything. Most owners are done long before this. */
const START_DELAY = '7 days';
const RELEASED_BY = 'Released by';

/** One run of a claim's or a handover's workflow. */
interface ClaimRun {
  workflowId: string;
  firstRunId: string;
  claim: Claim & { token: string };
  startedAt: number;
  open: boolean;
  released: boolean;
}

async function readRun(temporal: Client, workflowId: string, runId?: string): Promise<ClaimRun | undefined> {
  let run: ClaimRun | undefined;
  for await (const event of eventsOf(temporal, { workflowId, runId })) {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started) {
      const [claim] = await decode(temporal, started.input?.payloads, { workflowId });
      const firstRunId = started.firstExecutionRunId ?? '';
      const taken = { claim: { token: firstRunId, ...(claim as Claim) }, startedAt: millisOf(event.eventTime) };
      run = { workflowId, firstRunId, ...taken, open: true, released: false };
    }
    const terminated = event.workflowExecutionTerminatedEventAttributes;
    const released = event.workflowExecutionCompletedEventAttributes ?? terminated?.reason?.startsWith(RELEASED_BY);
    if (run && (released || terminated || event.workflowExecutionCanceledEventAttributes)) {
      run = { ...run, open: false, released: Boolean(released) };
    }
  }
  return run;
}

/** Naming the run makes this safe against others who have started the same id again. */
async function terminate(
  temporal: Client,
  { workflowId, firstRunId }: Pick<ClaimRun, 'workflowId' | 'firstRunId'>,
  reason: string,
): Promise<void> {
  const handle = temporal.workflow.getHandle(workflowId, undefined, { firstExecutionRunId: firstRunId });
  await rpc(temporal, () => handle.terminate(reason), IF_MISSING);
}

/** Gives the new run's id, or undefined if the workflow id is taken. */
async function startRun(
  { temporal, taskQueue }: ClientContext,
  workflowId: string,
  claim: Claim,
  sessionId: string,
  workflowIdReusePolicy: 'REJECT_DUPLICATE' | 'ALLOW_DUPLICATE',
): Promise<string | undefined> {
  const options = {
    workflowId,
    taskQueue,
    workflowIdReusePolicy,
    startDelay: START_DELAY,
    typedSearchAttributes: sessionKeywords(sessionId),
    staticSummary: `Parley claim held by ${claim.owner}`,
    staticDetails: 'Keeps a duplicate from starting. Ending this frees nothing: end the workflow that holds it.',
  } as const;
  const handle = await rpc(
    temporal,
    () => temporal.workflow.start(CLAIM_WORKFLOW, { ...options, args: [claim] }),
    IF_STARTED,
  );
  return handle?.firstExecutionRunId;
}

function handoverId(claimId: string, { claim }: ClaimRun): string {
  return `${claimId}_after_${hash(claim.token)}`;
}

async function latestHandover(temporal: Client, claimId: string, run: ClaimRun): Promise<ClaimRun> {
  const next = await readRun(temporal, handoverId(claimId, run));
  return next ? latestHandover(temporal, claimId, next) : run;
}

/**
 * Starts the claim's own id again for `claim`, in place of the run `first`, so that later claimants need not follow the
 * handovers. False if somebody else started it first.
 */
async function restart(context: ClientContext, first: ClaimRun, claim: Claim, sessionId: string): Promise<boolean> {
  if (first.open && first.claim.token === claim.token) return true;
  if (first.open) await terminate(context.temporal, first, `${first.claim.owner} no longer needs this claim`);
  return (await startRun(context, first.workflowId, claim, sessionId, 'ALLOW_DUPLICATE')) !== undefined;
}

/** Reads a claim's owner, and first starts it if its creator died halfway. */
async function readOwner<T extends FlowTypes>(resources: Resources<T>, run: ClaimRun): Promise<Reading<T> | undefined> {
  const { owner: workflowId, run: runId, input } = run.claim;
  const owner = await resources.find({ workflowId });
  if (owner && runId && owner.start.firstRunId !== runId) return resources.find({ workflowId, runId });
  if (owner || !input || run.released || Date.now() - run.startedAt > UNFINISHED_CREATE_MS) return owner;
  await resources.start({ workflowId, body: input[0], options: input[1] });
  return resources.find({ workflowId });
}

export type Claimant = Claim & { sessionId: string };
type InSession = FlowTypes & { resource: { session_id: string } };

/** The taking of a claim that another replaces, with its owner if that can still be read. */
export interface Predecessor<T extends FlowTypes> {
  claim: Claim;
  owner?: Reading<T>;
}

function isSameOwner(a: Claim, b: Claim): boolean {
  return a.owner === b.owner && (a.run === undefined || b.run === undefined || a.run === b.run);
}

/**
 * Takes the claim `claimId` for the claimant, or gives the resource that holds it. The holder's own history decides
 * whether it still does. So a release that never comes blocks nobody, and a claim that an operator ended frees nothing.
 * What `inherit` gives is stored with the claim.
 */
export async function contestClaim<T extends InSession>(
  resources: Resources<T>,
  claimId: string,
  { sessionId, ...wanted }: Claimant,
  stillHolds: (holder: Reading<T>) => boolean,
  inherit?: (predecessor?: Predecessor<T>) => Promise<Partial<Claim>>,
): Promise<{ kind: 'taken'; claim: Claim } | { kind: 'held'; by: Reading<T> }> {
  const { context } = resources;
  const token = randomId();
  const fresh = { ...wanted, ...(await inherit?.()), token };

  for (let tries = 0; tries < MAX_TRIES; tries++) {
    if (await startRun(context, claimId, fresh, sessionId, 'REJECT_DUPLICATE')) return { kind: 'taken', claim: fresh };
    const first = await readRun(context.temporal, claimId);
    if (!first) continue;
    const latest = await latestHandover(context.temporal, claimId, first);
    if (isSameOwner(latest.claim, wanted)) {
      await restart(context, first, latest.claim, sessionId);
      return { kind: 'taken', claim: latest.claim };
    }

    const found = await readOwner(resources, latest);
    // An operator may have used the owner's workflow id again, for something else.
    const owner = (latest.claim.amended ?? (found?.start.claim ?? claimId) === claimId) ? found : undefined;
    if (owner && stillHolds(owner)) {
      await restart(context, first, latest.claim, owner.resource.session_id);
      return { kind: 'held', by: owner };
    }

    const claim = { ...wanted, ...(await inherit?.({ claim: latest.claim, owner })), token };
    const workflowId = handoverId(claimId, latest);
    const firstRunId = await startRun(context, workflowId, claim, sessionId, 'REJECT_DUPLICATE');
    if (firstRunId === undefined) continue;
    const restarted = await restart(context, first, claim, sessionId);
    await terminate(context.temporal, { workflowId, firstRunId }, `Handed over to ${claim.owner}`);
    // If somebody else started the claim's id first, the next try finds out for whom.
    if (restarted) return { kind: 'taken', claim };
  }
  throw new ParleyError({ code: 'unavailable', message: 'Many requests are competing for this. Send it again.' });
}

/** Takes a claim that inherits nothing, or gives the resource that holds it. */
export async function takeClaim<T extends InSession>(
  ...args: Parameters<typeof contestClaim<T>>
): Promise<Reading<T> | undefined> {
  const result = await contestClaim(...args);
  return result.kind === 'held' ? result.by : undefined;
}

/** Every run of every workflow that has held the claim, as far as Temporal's list index knows. */
export async function runsOfOwners({ temporal, visibility }: ClientContext, claimId: string): Promise<Address[]> {
  const runsOf = async (workflowId: string): Promise<Address[]> => {
    const runs: Address[] = [];
    for await (const page of visibility.runs(`WorkflowId = ${quote(workflowId)}`)) {
      runs.push(...page.map(({ runId }) => ({ workflowId, runId })));
    }
    return runs;
  };
  const takings = await Promise.all((await runsOf(claimId)).map(({ runId }) => readRun(temporal, claimId, runId)));
  const owners = new Set(takings.flatMap((taking) => taking?.claim.owner ?? []));
  return (await Promise.all([...owners].map(runsOf))).flat();
}

/** Ends the claim's workflow if it is still this owner's. That only tidies up, so it is safe to do early or twice. */
export async function releaseClaim(temporal: Client, claimId: string, owner: string): Promise<void> {
  const run = await readRun(temporal, claimId);
  if (run?.open && run.claim.owner === owner) await terminate(temporal, run, `${RELEASED_BY} ${owner}`);
}
