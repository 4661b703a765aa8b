import type { Client } from '@temporalio/client';
import { decode, describeRun, eventsOf } from '../../client/shared/history';
import { inChunks, mapInParallel } from '../../client/shared/parallel';
import { IF_MISSING, rpc } from '../../client/shared/rpc';
import { inSessions, isAnyOf, quote } from '../../client/visibility/query';
import type { IndexedRun, Visibility } from '../../client/visibility/visibility';
import { cardsFlow } from '../../domain/cards/flow';
import { chatFlow } from '../../domain/chats/flow';
import { LINK_WORKFLOW, type LinkGrant } from '../../domain/connectors/registers';
import { CLAIM_WORKFLOW, type Claim } from '../../domain/shared/claims';
import { EVENT_WORKFLOW, eventIdPrefix } from '../../domain/shared/events';
import type { Address } from '../../domain/shared/ids';
import { isRecord } from '../../domain/shared/json';
import { SUMMARY_MEMO, type StartOptions } from '../../domain/shared/record';
import { SWEEP_WORKFLOW, type Sweep } from '../../domain/shared/sweep';
import type { ResourceRow } from '../../store/journal-tables';

export type Run = Required<Address>;
type Owner = Pick<ResourceRow, 'id' | 'workflow_id' | 'first_run_id' | 'run_id' | 'session_id'>;

const READS_AT_ONCE = 4;
const TERMS_PER_QUERY = 50;

/** Finds the Temporal runs that hold somebody's data. */
export class RunFinder {
  constructor(
    private readonly temporal: Client,
    private readonly visibility: Visibility,
    private readonly taskQueue: string,
  ) {}

  /**
   * For each closed resource: its own runs, and those of its events, claims, cards and links. A resource is left out
   * while Temporal's index does not show its last run, since the index may then lack some of its other runs too.
   */
  async ofResources(owners: Owner[]): Promise<Map<string, Run[]>> {
    const indexed = await this.withIds(owners.map(({ workflow_id }) => workflow_id));
    const read = await mapInParallel(owners, READS_AT_ONCE, (owner) => this.readOwn(owner, indexed));
    const found = read.filter((each) => each !== undefined);
    const eventRuns = await this.withIds(found.flatMap(({ events }) => events));
    // An event that was retried for days outlives the history that named it.
    const forgotten = found.flatMap(({ owner, runs }) => (runs.length > 0 ? [] : eventIdPrefix(owner.first_run_id)));
    const orphans = await this.withPrefixes(forgotten);
    // A claim's handovers have ids that begin with its own.
    const claimIds = [...new Set(found.flatMap(({ claim }) => claim ?? []))];
    const claimRuns = await this.withPrefixes(claimIds);
    // The claim of an amendment, or of an action that an operator started, is not named in its owner's start.
    const sessionIds = [...new Set(found.flatMap(({ owner }) => owner.session_id ?? []))];
    const isClaim = isAnyOf('WorkflowType', [CLAIM_WORKFLOW]);
    const inTheirSessions = await this.search(sessionIds, (ids) => `${isClaim} AND ${inSessions(ids)}`);
    const candidates = [...claimRuns, ...inTheirSessions, ...(await this.latestRuns(claimIds))];
    const claims = await mapInParallel(
      [...new Map(candidates.map((run) => [run.runId, run])).values()],
      READS_AT_ONCE,
      async (run) => ({
        run,
        owner: ((await this.inputOf(run)) as Claim | undefined)?.owner,
      }),
    );
    const shown = await this.cardsAndLinks(sessionIds);

    const entries = await mapInParallel(found, READS_AT_ONCE, async ({ owner, runs, events }) => {
      const all = [
        ...claims.flatMap((claim) => (claim.owner === owner.workflow_id ? claim.run : [])),
        ...eventRuns.filter(({ workflowId }) => events.includes(workflowId)),
        ...(await this.latestRuns(events)),
        ...orphans.filter(({ workflowId }) => workflowId.startsWith(eventIdPrefix(owner.first_run_id))),
        ...shown.flatMap((each) => (each.resourceId === owner.id ? each.runs : [])),
        ...runs,
      ];
      return [owner.id, all] as const;
    });
    return new Map(entries);
  }

  /** What a session has in Temporal besides its resources: its cancels, its chat, and claims whose create never finished. */
  async ofSession(sessionId: string): Promise<Run[]> {
    const types = isAnyOf('WorkflowType', [SWEEP_WORKFLOW, CLAIM_WORKFLOW, chatFlow.workflowType]);
    const candidates = await this.search([sessionId], (ids) => `${types} AND ${inSessions(ids)}`);
    const runs = await mapInParallel(candidates, READS_AT_ONCE, async (run) => {
      if (run.workflowType === chatFlow.workflowType) {
        const summary = (await this.memoOf(run))?.[SUMMARY_MEMO];
        return isRecord(summary) && summary.session_id === sessionId ? [run] : [];
      }
      const input = await this.inputOf(run);
      if (run.workflowType === SWEEP_WORKFLOW)
        return (input as Sweep | undefined)?.sessionId === sessionId ? [run] : [];
      const { owner, input: [body] = [] } = (input ?? {}) as Claim;
      const isOurs = isRecord(body) && body.session_id === sessionId;
      return isOurs && !(await describeRun(this.temporal, { workflowId: owner })) ? [run] : [];
    });
    return runs.flat();
  }

  /** The cancels of these sessions that name `subject` as their author. Their input also holds the reason given. */
  async cancelsBy(subject: string, sessionIds: string[]): Promise<Run[]> {
    const type = isAnyOf('WorkflowType', [SWEEP_WORKFLOW]);
    const cancels = await this.search(sessionIds, (ids) => `${type} AND ${inSessions(ids)}`);
    const theirs = await mapInParallel(cancels, READS_AT_ONCE, async (run) => {
      const { targets = [] } = ((await this.inputOf(run)) ?? {}) as Partial<Sweep>;
      return targets.some(({ body }) => isRecord(body) && body.by === subject) ? [run] : [];
    });
    return theirs.flat();
  }

  private async cardsAndLinks(sessionIds: string[]): Promise<{ resourceId?: string; runs: Run[] }[]> {
    const types = isAnyOf('WorkflowType', [cardsFlow.workflowType, LINK_WORKFLOW]);
    const all = await this.search(sessionIds, (ids) => `${types} AND ${inSessions(ids)}`);
    return mapInParallel(all, READS_AT_ONCE, async (run) => {
      const resourceId =
        run.workflowType === LINK_WORKFLOW
          ? ((await this.memoOf(run))?.link as LinkGrant | undefined)?.resourceId
          : ((await this.inputOf(run)) as { resource_id?: string } | undefined)?.resource_id;
      // Only a workflow's first run has its input.
      return { resourceId, runs: all.filter(({ workflowId }) => workflowId === run.workflowId) };
    });
  }

  private async memoOf({ workflowId, runId }: Run): Promise<Record<string, unknown> | undefined> {
    const handle = this.temporal.workflow.getHandle(workflowId, runId);
    return (await rpc(this.temporal, () => handle.describe(), IF_MISSING))?.memo;
  }

  private async readOwn(
    owner: Owner,
    indexed: IndexedRun[],
  ): Promise<{ owner: Owner; runs: Run[]; events: string[]; claim?: string } | undefined> {
    const { workflow_id: workflowId, first_run_id: firstRunId, run_id: lastRunId } = owner;
    const shown = indexed.filter((run) => run.workflowId === workflowId).map(({ runId }) => runId);
    const [runs, events] = [[] as Run[], new Set<string>()];
    let claim: string | undefined;
    for (const runId of new Set([firstRunId, lastRunId, ...shown])) {
      for await (const event of eventsOf(this.temporal, { workflowId, runId })) {
        const started = event.workflowExecutionStartedEventAttributes;
        // The same question asked again has the same workflow id, and perhaps another responder.
        if (started && started.firstExecutionRunId !== firstRunId) break;
        if (started) {
          runs.push({ workflowId, runId });
          const [, options] = await decode(this.temporal, started.input?.payloads, { workflowId });
          claim ??= (options as StartOptions | undefined)?.claim;
        }
        const child = event.startChildWorkflowExecutionInitiatedEventAttributes;
        if (child?.workflowType?.name === EVENT_WORKFLOW && child.workflowId) events.add(child.workflowId);
      }
    }
    const indexLags = runs.some(({ runId }) => runId === lastRunId) && !shown.includes(lastRunId);
    return indexLags ? undefined : { owner, runs, events: [...events], claim };
  }

  private async inputOf(run: Run): Promise<unknown> {
    for await (const event of eventsOf(this.temporal, { workflowId: run.workflowId, runId: run.runId })) {
      return (await decode(this.temporal, event.workflowExecutionStartedEventAttributes?.input?.payloads, run))[0];
    }
    return undefined;
  }

  /** Asks for each workflow by its id, because the index may not show it yet. */
  private async latestRuns(workflowIds: string[]): Promise<Run[]> {
    const runs = await mapInParallel(workflowIds, READS_AT_ONCE, async (workflowId) => {
      const run = await describeRun(this.temporal, { workflowId });
      return run ? [{ workflowId, runId: run.runId }] : [];
    });
    return runs.flat();
  }

  private withIds(workflowIds: string[]): Promise<IndexedRun[]> {
    return this.search([...new Set(workflowIds)], (ids) => isAnyOf('WorkflowId', ids));
  }

  private withPrefixes(prefixes: string[]): Promise<IndexedRun[]> {
    return this.search(prefixes, (ids) => ids.map((id) => `WorkflowId STARTS_WITH ${quote(id)}`).join(' OR '));
  }

  private async search(values: string[], term: (values: string[]) => string): Promise<IndexedRun[]> {
    const runs: IndexedRun[] = [];
    for (const chunk of inChunks(values, TERMS_PER_QUERY)) {
      const query = `TaskQueue = ${quote(this.taskQueue)} AND (${term(chunk)})`;
      for await (const page of this.visibility.runs(query)) runs.push(...page);
    }
    return runs;
  }
}
