import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import { decode, DecodeError, eventsOf, describeRun, inputOf } from '../../temporal/history';
import { inChunks } from '../tables';
import { inSessions, isAnyOf, quote } from '../../temporal/list-index/query';
import type { IndexedRun, Visibility } from '../../temporal/list-index/visibility';
import type { Address } from '../../domain/shared/ids';
import { SESSION_ATTRIBUTE, type StartOptions } from '../../domain/shared/record';
import type { ResourceRow } from '../../store/journal-tables';
import { holdersThatAre, WORKFLOWS, type PartHolder, type Whose } from './holders';

export type Run = Required<Address>;
type Owner = Pick<ResourceRow, 'id' | 'workflow_id' | 'first_run_id' | 'run_id'>;

/** `whose` is absent if this process cannot decode the run. */
export interface Part extends Run {
  holder: PartHolder;
  closed: boolean;
  whose?: Whose;
}

export const READS_AT_ONCE = 4;
const TERMS_PER_QUERY = 50;

function childPrefixes(firstRunId: string): string[] {
  return holdersThatAre('child').map(([, holder]) => holder.prefixOf(firstRunId));
}

/** Finds the Temporal runs that hold somebody's data. */
export class RunFinder {
  constructor(
    private readonly temporal: Client,
    private readonly visibility: Visibility,
    private readonly taskQueue: string,
  ) {}

  /**
   * For each closed resource: its own runs, its children, and the parts that its start names. A resource is left out
   * while Temporal's index does not show its last run, since the index may then lack some of its other runs too.
   */
  async ofResources(owners: Owner[]): Promise<Map<string, Run[]>> {
    const indexed = await this.search(owners, (some) =>
      isAnyOf(
        'WorkflowId',
        some.map(({ workflow_id }) => workflow_id),
      ),
    );
    const read = await pMap(owners, (owner) => this.readOwn(owner, indexed), { concurrency: READS_AT_ONCE });
    const found = read.filter((each) => each !== undefined);
    // A child that was retried for days outlives the history that named it.
    const related = await this.withPrefixes(
      found.flatMap(({ owner, named }) => [...childPrefixes(owner.first_run_id), ...named]),
    );
    const parts = await this.toParts(related.filter(({ workflowType }) => WORKFLOWS[workflowType]?.is === 'part'));

    const entries = await pMap(
      found,
      async ({ owner, runs, started }) => {
        const prefixes = childPrefixes(owner.first_run_id);
        const shown = related.filter(({ workflowId }) => prefixes.some((prefix) => workflowId.startsWith(prefix)));
        const unshown = started.filter((id) => !shown.some(({ workflowId }) => workflowId === id));
        const own = parts.filter(({ whose }) => whose?.ownerId === owner.workflow_id);
        return [owner.id, [...own, ...shown, ...(await this.latestRuns(unshown)), ...runs]] as [string, Run[]];
      },
      { concurrency: READS_AT_ONCE },
    );
    return new Map(entries);
  }

  /** The children of these workflows that have done their work. */
  async closedChildren(firstRunIds: string[]): Promise<Run[]> {
    return (await this.withPrefixes(firstRunIds.flatMap(childPrefixes))).filter(({ closed }) => closed);
  }

  /** The parts in these sessions. Also those that may be anywhere: any for a person, and else those that 0.1.0 gave no session. */
  async parts(sessionIds: string[], isForPerson: boolean, known: Map<string, Whose | undefined>): Promise<Part[]> {
    const holders = holdersThatAre('part');
    const types = holders.map(([type]) => type);
    const within = (ids: string[]): string => `${isAnyOf('WorkflowType', types)} AND ${inSessions(ids)}`;
    const anywhere = holders.flatMap(([type, { anywhere }]) => {
      const isOpen = anywhere === 'open' ? " AND ExecutionStatus = 'Running'" : '';
      return anywhere ? `(WorkflowType = ${quote(type)}${isOpen})` : [];
    });
    const elsewhere = `(${anywhere.join(' OR ')})${isForPerson ? '' : ` AND ${SESSION_ATTRIBUTE} IS NULL`}`;
    // Calls to the index are rationed, so the first sessions share this one.
    const first = sessionIds.slice(0, TERMS_PER_QUERY);
    const runs = await this.search(sessionIds.slice(TERMS_PER_QUERY), within);
    const query = first.length > 0 ? `(${within(first)}) OR (${elsewhere})` : elsewhere;
    for await (const page of this.pages(query)) runs.push(...page);
    return this.toParts(runs, known);
  }

  /** This deployment's runs that match `query`. */
  pages(query: string): AsyncGenerator<IndexedRun[]> {
    return this.visibility.runs(`TaskQueue = ${quote(this.taskQueue)} AND (${query})`);
  }

  async search<Value>(values: Value[], term: (values: Value[]) => string): Promise<IndexedRun[]> {
    const runs: IndexedRun[] = [];
    for (const chunk of inChunks([...new Set(values)], TERMS_PER_QUERY)) {
      for await (const page of this.pages(term(chunk))) runs.push(...page);
    }
    return runs;
  }

  /** `known` remembers whose each run is, so that none is read twice. */
  private toParts(runs: IndexedRun[], known = new Map<string, Whose | undefined>()): Promise<Part[]> {
    const distinct = [...new Map(runs.map((run) => [run.runId, run])).values()];
    return pMap(
      distinct,
      async (run) => {
        const { workflowId, runId, closed } = run;
        const holder = WORKFLOWS[run.workflowType] as PartHolder;
        if (!known.has(runId)) known.set(runId, await this.whose(holder, run));
        return { workflowId, runId, closed, holder, whose: known.get(runId) };
      },
      { concurrency: READS_AT_ONCE },
    );
  }

  private whose(holder: PartHolder, run: IndexedRun): Promise<Whose | undefined> {
    const memo = async (name: string): Promise<unknown> => {
      const payload = run.memo?.[name];
      return payload && (await decode(this.temporal, [payload], run))[0];
    };
    return holder.whose({ input: () => inputOf(this.temporal, run), memo }).catch((error: unknown) => {
      if (!(error instanceof DecodeError)) throw error;
      return undefined;
    });
  }

  private async readOwn(
    owner: Owner,
    indexed: IndexedRun[],
  ): Promise<{ owner: Owner; runs: Run[]; started: string[]; named: string[] } | undefined> {
    const { workflow_id: workflowId, first_run_id: firstRunId, run_id: lastRunId } = owner;
    const shown = indexed.filter((run) => run.workflowId === workflowId).map(({ runId }) => runId);
    const [runs, started, named] = [[] as Run[], new Set<string>(), [] as string[]];
    for (const runId of new Set([firstRunId, lastRunId, ...shown])) {
      for await (const event of eventsOf(this.temporal, { workflowId, runId })) {
        const start = event.workflowExecutionStartedEventAttributes;
        // The same question asked again has the same workflow id, and perhaps another responder.
        if (start && start.firstExecutionRunId !== firstRunId) break;
        if (start) {
          runs.push({ workflowId, runId });
          const [, options = {}] = await decode(this.temporal, start.input?.payloads, { workflowId });
          named.push(...holdersThatAre('part').flatMap(([, part]) => part.prefixIn?.(options as StartOptions) ?? []));
        }
        const child = event.startChildWorkflowExecutionInitiatedEventAttributes;
        if (child?.workflowId && WORKFLOWS[child.workflowType?.name ?? '']?.is === 'child')
          started.add(child.workflowId);
      }
    }
    const indexLags = runs.some(({ runId }) => runId === lastRunId) && !shown.includes(lastRunId);
    return indexLags ? undefined : { owner, runs, started: [...started], named };
  }

  /** Asks for each workflow by its id, because the index may not show it yet. */
  private async latestRuns(workflowIds: string[]): Promise<Run[]> {
    const runs = await pMap(
      workflowIds,
      async (workflowId) => {
        const run = await describeRun(this.temporal, { workflowId });
        return run ? [{ workflowId, runId: run.runId }] : [];
      },
      { concurrency: READS_AT_ONCE },
    );
    return runs.flat();
  }

  private withPrefixes(prefixes: string[]): Promise<IndexedRun[]> {
    return this.search(prefixes, (ids) => ids.map((id) => `WorkflowId STARTS_WITH ${quote(id)}`).join(' OR '));
  }
}
