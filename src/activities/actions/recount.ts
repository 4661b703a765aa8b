import { setTimeout as pause } from 'node:timers/promises';
import pMap from 'p-map';
import type { ClientContext } from '../../client/context';
import { budgetOf, ledgerOf } from '../../client/limits';
import { findAction } from '../../config/action-form';
import type { Limit } from '../../config/actions';
import { callHost, MAX_HOST_CALL_S } from '../../config/deadline';
import { allLimits, limitsOf } from '../../config/limits';
import { actionFlow } from '../../domain/actions/flow';
import { endingOf } from '../../domain/actions/limits';
import type { Action } from '../../domain/actions/resource';
import type { Charge, Request } from '../../domain/limits/ledger';
import { causeOf } from '../../domain/shared/failures';
import type { JsonObject } from '../../domain/shared/json';
import { timestamp } from '../../domain/shared/time';
import { NotRecounted, type Excesses } from '../../store/ledger';
import { hash } from '../../temporal/hash';
import { quote } from '../../temporal/list-index/query';
import { SKIPPED_RUN, type IndexRow } from '../../temporal/list-index/visibility';
import { awaitIndex, readMark, setMark } from '../../temporal/marks';
import { readNow } from '../../temporal/reading';
import { hooksOf } from './hooks';

/*
 * A database that is restored, or fails over to a replica, has lost its latest charges. So the ledger notes for each
 * limit in which copy of the database it was last known to be whole, and when. In any other copy it clears nothing,
 * until a worker has charged it again with the actions that Temporal has had open since.
 */

/** Far more than the clocks of Temporal and the database differ by. */
const OVERLAP_MS = 300_000;
const ROWS_AT_ONCE = 1000;
const READS_AT_ONCE = 8;
const AMENDMENT_WAIT = { looks: 30, gapMs: 500 };

export async function amountOf(limit: Limit, args: JsonObject): Promise<number> {
  const amount: unknown = limit.sum ? await Promise.resolve(limit.sum(structuredClone(args))) : 1;
  if (typeof amount === 'number' && Number.isFinite(amount) && amount >= 0) return amount;
  throw new TypeError(
    `it gave ${typeof amount === 'number' ? amount : typeof amount}, not a finite number of 0 or more`,
  );
}

/** A worker's way to the ledger, which sees to it that no request is judged by one that has lost charges. */
export class Recounter {
  private static readonly all = new WeakMap<ClientContext, Recounter>();
  /** Stands for each limit. A worker that lacks a limit cannot vouch for it. */
  private readonly ids: string[];
  private hasChecked = false;
  private checking?: Promise<void>;
  /** The requests that the database did not take, of actions that went on all the same. */
  private readonly unrecorded = new Set<Request>();
  private catchingUp?: Promise<void>;

  private constructor(private readonly context: ClientContext) {
    this.ids = allLimits(context.config).map(({ name }) => hash(context.taskQueue, name));
  }

  static of(context: ClientContext): Recounter {
    if (!this.all.has(context)) this.all.set(context, new Recounter(context));
    return this.all.get(context) as Recounter;
  }

  async request(request: Request, signal: AbortSignal): Promise<Excesses> {
    if (this.unrecorded.size > 0) await this.catchUp();
    return this.post(request, signal);
  }

  /** Has `request` recorded ahead of this worker's next. Its action does so too, but only after a backoff. */
  recordLater(request: Request): void {
    this.unrecorded.add(request);
  }

  private catchUp(): Promise<void> {
    return (this.catchingUp ??= this.postUnrecorded().finally(() => (this.catchingUp = undefined)));
  }

  private async postUnrecorded(): Promise<void> {
    const record = (request: Request) => this.post(request).then(() => this.unrecorded.delete(request));
    // One goes first, so that a try costs little while the database is away.
    const [first] = this.unrecorded;
    if (first) await record(first);
    await Promise.all([...this.unrecorded].map(record));
  }

  private async post(request: Request, signal?: AbortSignal): Promise<Excesses> {
    const post = (): Promise<Excesses> => ledgerOf(this.context).post(request, { signal, needsWhole: this.ids });
    if (!this.hasChecked) await this.check();
    return post().catch((error: unknown) => {
      if (!(error instanceof NotRecounted)) throw error;
      return this.check().then(post);
    });
  }

  /** Notes that the ledger is still whole, which keeps the next recount short, or makes it so. */
  async keepWhole(): Promise<void> {
    if (!this.hasChecked || !(await ledgerOf(this.context).stillWhole(this.ids))) await this.check();
    await this.catchUp();
  }

  private check(): Promise<void> {
    return (this.checking ??= this.recountIfNeeded().finally(() => (this.checking = undefined)));
  }

  private async recountIfNeeded(): Promise<void> {
    const { context, ids } = this;
    const ledger = ledgerOf(context);
    // A mark follows its limit's first row, so a mark with no row means that the row has been lost.
    const marks = await Promise.all(ids.map((id) => readMark(context, 'ledger', id)));
    const { copy, now, rows } = await ledger.wholeness();
    const known = ids.flatMap((id, index) => {
      const mark = marks[index];
      return rows.find((row) => row.id === id) ?? (mark ? { id, copy: null, whole_at: mark.at } : []);
    });
    const hasChanged = known.some((row) => row.copy !== copy);
    const longestMs = Math.max(...allLimits(context.config).map(({ windowS }) => windowS * 1000));
    const since = Math.max(Math.min(now, ...known.map(({ whole_at }) => whole_at)), now - longestMs);
    // Nothing shows that a file was replaced while no process had it open.
    if (hasChanged || (known.length > 0 && ledger.isFile && !this.hasChecked)) {
      if (hasChanged)
        context.log?.warn("The database has restarted or been restored, so the limits' charges are recounted");
      await this.recount(Math.max(since - OVERLAP_MS, 0), hasChanged);
    }
    await ledger.setWhole(ids, copy, Math.floor(since));
    for (const [index, id] of ids.entries()) if (!marks[index]) await setMark(context, 'ledger', id);
    this.hasChecked = true;
  }

  /** `isLive`: other workers may just have been cleared by the lost ledger, and not have told Temporal yet. */
  private async recount(since: number, isLive: boolean): Promise<void> {
    const { context } = this;
    if (isLive) await awaitIndex(context, context.visibility);
    const query = [
      `TaskQueue = ${quote(context.taskQueue)}`,
      `WorkflowType = ${quote(actionFlow.workflowType)}`,
      `(ExecutionStatus = 'Running' OR CloseTime >= ${quote(timestamp(since))})`,
    ].join(' AND ');
    const recharge = async (row: IndexRow): Promise<void> => {
      const action = (await this.mayLackCharges(row)) ? await this.read(row, isLive) : undefined;
      if (action && (isLive || action.status !== 'preparing')) await this.charge(action);
    };
    const rows: IndexRow[] = [];
    for await (const row of context.visibility.all(query))
      if (rows.push(row) === ROWS_AT_ONCE) await pMap(rows.splice(0), recharge, { concurrency: READS_AT_ONCE });
    await pMap(rows, recharge, { concurrency: READS_AT_ONCE });
  }

  private async mayLackCharges({ summary, unreadable, runId }: IndexRow): Promise<boolean> {
    if (unreadable) throw new Error(SKIPPED_RUN);
    const { config } = this.context;
    const { code, status } = (summary ?? {}) as Partial<Action>;
    if (!code || !status || limitsOf(config, code).length === 0 || endingOf({ status }) === 'returned') return false;
    const lines = await ledgerOf(this.context).linesOf(runId);
    const action = findAction(config, code);
    const isAmendable = action !== undefined && hooksOf(action).reviewAmendment !== undefined;
    return lines.length === 0 || (isAmendable && lines.some(({ state }) => state === 'held'));
  }

  /** Only its verdict shows what an amendment that is under review comes to. */
  private async read({ workflowId, runId }: IndexRow, isLive: boolean): Promise<Action | undefined> {
    for (let look = 1; ; look++) {
      const reading = await readNow(this.context.temporal, actionFlow, { workflowId, runId });
      const isReviewing = isLive && !reading?.ending && reading?.unjudgedCommands.includes('amend');
      if (!isReviewing || look === AMENDMENT_WAIT.looks) return reading?.resource;
      await pause(AMENDMENT_WAIT.gapMs, undefined, { ref: false });
    }
  }

  private async charge(action: Action): Promise<void> {
    const { context } = this;
    const { idempotency_key: runId, workflow_id: workflowId } = action;
    const ending = endingOf(action);
    if (ending === 'returned') return;
    const charges: Charge[] = [];
    for (const limit of limitsOf(context.config, action.code)) {
      const budget = budgetOf(context, limit, { customer: action.customer.id, session: action.session_id });
      try {
        if (budget)
          charges.push({ ...budget, amount: await callHost(MAX_HOST_CALL_S, () => amountOf(limit, action.arguments)) });
      } catch (error) {
        // A sum that fails makes its action fail, so this one was never charged by it.
        context.log?.warn("A limit's sum failed in a recount", { action: action.id, cause: causeOf(error) });
      }
    }
    await ledgerOf(context).post({ kind: 'statement', runId, workflowId, step: -1, charges, ending, isRecount: true });
  }
}
