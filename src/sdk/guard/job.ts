import { hasOutcome, isUnbegun, wasPending, type Action } from '../../domain/actions/resource';
import { hasCuts, shownRunner } from '../../domain/actions/shown';
import { withEarlier } from '../../domain/calls/repeats';
import { canonicalJson, type JsonObject } from '../../domain/shared/json';
import { actionResult, asRecovered, asRepeated, bareResult, pendingResult } from '../../domain/tools/results';
import type { ToolResult } from '../../domain/tools/types';
import { inOneRound, type Run } from '../adapters/shared/run';
import { pause, within } from '../http/timing';
import {
  outcomeOfThrow,
  pendingReport,
  reportOf,
  storedEnding,
  withPending,
  type Ending,
  type Given,
  type Report,
} from './endings';
import { Lease, statusOfError, type GuardClient } from './lease';
import type { Arguments, Finding, GuardRule } from './rules';
import { storeArguments, storeResult } from './stored';
import { PARTIAL, termsOf, wasCovered, wasProposedOn, type Call } from './terms';

/** A tool in no framework's form. */
export interface GuardedTool {
  code: string;
  rule: GuardRule;
  /** A throw is classified by the rule. */
  run(args: Arguments): Promise<Ending>;
  /** True if whoever calls the tool has a Parley key, and so could propose it on other terms than its rule's. */
  checksTerms?: boolean;
  /** Is stored with the action. */
  metadata?: JsonObject;
  /** Is asked just before `run`, with the metadata that was stored. A reason, or a throw, refuses the action. */
  check?(action: Pick<Action, 'id' | 'metadata'>): string | undefined | Promise<string | undefined>;
}

export interface JobSetting {
  parley: GuardClient;
  run: Run;
  leaseS: number | undefined;
  /** Aborts when the guard closes. */
  closed: AbortSignal;
  /** Aborts then too, or when the caller gives up. No tool starts after it. */
  signal: AbortSignal;
  toolFor(code: string): GuardedTool | undefined;
}

type Permit = Pick<Action, 'id' | 'metadata' | 'idempotency_key' | 'arguments'>;

/** As an action's defaults: `timeoutS`, `settleS` and `maxAttempts`. */
const HOOK_MS = 30_000;
const SETTLE_MS = 30_000;
const MAX_ATTEMPTS = 3;
/** How long a tool's result is held back so that Parley can store it first. */
const REPORT_WAIT_MS = 5000;
const MIN_ROUND_MS = 1000;

const FINDINGS = ['applied', 'not_applied', 'refused', 'errored'];

const OTHER_TERMS = "This was not proposed as the tool's rule now says, so nothing was done.";

/**
 * Sees one action through: it waits for the approval, takes the lease, runs the tool and reports. If another runner has
 * the action, it waits for that one's outcome. It goes on after its call has said `pending`.
 */
export class Job {
  readonly given: Promise<Given>;
  /** Resolves once the action has been read, and shown if it waits for a person. */
  readonly shown: Promise<void>;
  isRunning = false;
  isOver = false;
  /** It was aborted, or met an error. That was one call's fate, and not the action's. */
  hasFailed = false;
  private markShown = (): void => {};
  private latest: Action | undefined;

  constructor(
    private readonly setting: JobSetting,
    readonly id: string,
    /** Absent when the action is fetched by its id. */
    private readonly start?: { call: Call; tool: GuardedTool; result: ToolResult; lease: Lease },
  ) {
    this.shown = new Promise((resolve) => (this.markShown = resolve));
    this.given = this.work()
      .catch((error: unknown) => this.unlessBegun(error))
      .finally(() => {
        this.isOver = true;
        this.markShown();
      });
    this.given.catch(() => (this.hasFailed = true));
  }

  get awaitsPerson(): boolean {
    return this.latest?.status === 'awaiting_confirmation';
  }

  /** Parley's usual result, for the action as it was last read. */
  usual(action = this.latest): ToolResult {
    const { recovered, repeated, earlier } = this.start?.result ?? {};
    if (!action || this.isRunning) return pendingResult(this.id, 'It is not yet known whether this went through.');
    const result = actionResult(action);
    if (recovered) return withEarlier(asRecovered(result, action), earlier);
    return withEarlier(repeated && hasOutcome(action) ? asRepeated(result) : result, earlier);
  }

  private async work(): Promise<Given> {
    const { start, id } = this;
    let action: Action | undefined;
    // The proposal's own runner may be granted the action without asking again.
    let unused = start?.lease;
    if (start?.result.status === 'executing') {
      unused = undefined;
      const { tool, call, result, lease } = start;
      const permit = { id, idempotency_key: result.idempotency_key ?? '', arguments: call.stored.arguments };
      const given = await this.runUnder(lease, { ...permit, metadata: tool.metadata ?? null }, tool, call);
      if (given) return given;
    }
    for (;;) {
      action = await this.read(action);
      const tool = this.setting.toolFor(action.code);
      const call = tool && (await this.callFor(action, tool));
      if (unused && action.runner === (await shownRunner(unused.terms.runner)) && tool && call) {
        const given = await this.runUnder(unused, undefined, tool, call);
        if (given) return given;
        unused = undefined;
        continue;
      }
      if ((action.status === 'unknown_outcome' || action.status === 'submitted') && tool && call) {
        if (await this.reconcile(action, tool.rule, call)) continue;
      }
      if (hasOutcome(action)) return (this.isOwn() && storedEnding(action)) || { kind: 'parley', result: this.usual() };
      if (!call && action.status !== 'executing') {
        const situation =
          'It has not run, and will run only if you make that call again with exactly the same arguments.';
        const result = { ...this.usual(), instruction: `${situation} Do not assume an outcome.` };
        return { kind: 'parley', result };
      }
      if (action.status !== 'approved' || action.paused || !tool || !call) continue;
      const lease = new Lease(this.setting.parley, this.setting.leaseS, tool.checksTerms);
      const given = await this.runUnder(lease, undefined, tool, call);
      if (given) return given;
    }
  }

  /** The error of a guard that closes says that the tool did not run, so an action that has begun is given as it stands. */
  private unlessBegun(error: unknown): Given {
    if (error !== this.setting.closed.reason || !this.latest || isUnbegun(this.latest)) throw error;
    return { kind: 'parley', result: this.usual() };
  }

  /** False where the model must be told that the result belongs to another call than this one. */
  private isOwn(): boolean {
    return !this.start?.result.recovered && !this.start?.result.repeated;
  }

  /** Gives the action, once it may have moved on from `before`. It waits through any outage. */
  private async read(before: Action | undefined): Promise<Action> {
    const { parley, run, signal } = this.setting;
    // While it is being prepared, the wait ends as soon as there is something to show.
    const wait = before && ({ waitS: 30, until: before.status === 'preparing' ? 'prepared' : 'outcome' } as const);
    for (;;) {
      const began = Date.now();
      const action = await inOneRound(Infinity, signal, (limited) =>
        parley.actions.get(this.id, { ...wait, signal: limited }),
      );
      if (action) {
        this.latest = action;
        await run.announce(action);
        if (action.status !== 'preparing') this.markShown();
      }
      if (!action || action.status === before?.status)
        await pause(Math.max(began + MIN_ROUND_MS - Date.now(), 0), signal);
      if (action) return action;
    }
  }

  /** This call's own arguments if they are the action's, or else the stored ones if nothing of them was left out. */
  private async callFor(action: Action, { rule }: GuardedTool): Promise<Call | undefined> {
    const own = this.start?.call;
    const isPartial = action.metadata?.[PARTIAL] === true || hasCuts(action.arguments);
    // A model that was shown cut text may copy it, and that copy is not what was approved.
    const isCopy = own?.stored.isWhole && action.metadata?.[PARTIAL] === true;
    if (own && !isCopy && canonicalJson(own.stored.arguments) === canonicalJson(action.arguments)) return own;
    if (action.executor !== 'caller' || isPartial) return undefined;
    const stored = await storeArguments(action.arguments, rule);
    return stored.isWhole ? { args: structuredClone(action.arguments), stored } : undefined;
  }

  /** Gives undefined if the action itself must say what became of it. With no `granted`, it asks for the lease first. */
  private async runUnder(
    lease: Lease,
    granted: Permit | undefined,
    tool: GuardedTool,
    call: Call,
  ): Promise<Given | undefined> {
    const { id } = this;
    const { signal, closed } = this.setting;
    const report = (what: Report, waitS?: 0): Promise<Action | undefined> =>
      within(REPORT_WAIT_MS, lease.report(id, what, closed, waitS));
    const notStarted: Report = { outcome: 'refused', message: 'This was not started, and nothing was changed.' };
    const ended = new AbortController();
    let ending: Ending;
    try {
      const permit = granted ?? (await lease.take(id, signal));
      if (permit) void lease.keep(id, ended.signal);
      const reason = permit && (await this.reasonToRefuse(permit, tool, call));
      let mayStart = permit !== undefined && reason === undefined;
      while (mayStart && !lease.isFresh) mayStart = (await lease.take(id, signal)) !== undefined;
      if (!permit || !mayStart) {
        // A begin whose reply was lost may have been granted. If it was not, Parley ignores this.
        await report({ ...notStarted, ...(reason && { message: reason }) });
        return undefined;
      }
      signal.throwIfAborted();
      ending = await this.runTool(tool, call.args, permit.idempotency_key);
    } catch (error) {
      await report(notStarted);
      throw error;
    } finally {
      ended.abort();
    }

    // The tool's own result can be given once the report is stored. Any other is read from the action.
    const givesOwn = ending.outcome !== 'unknown_outcome' && this.isOwn();
    const reported = await report(reportOf(ending, call.stored.secrets), givesOwn ? 0 : undefined);
    this.isRunning = false;
    this.latest = reported ?? this.latest;
    if (givesOwn)
      return 'value' in ending
        ? { kind: 'value', id, value: ending.value }
        : { kind: 'error', id, error: ending.error };
    return reported
      ? undefined
      : { kind: 'parley', result: bareResult(id, 'pending' in ending ? 'submitted' : ending.outcome) };
  }

  private async reasonToRefuse(permit: Permit | Action, tool: GuardedTool, call: Call): Promise<string | undefined> {
    const { args, stored } = call;
    try {
      const reason = await tool.check?.(permit);
      // A bare permit comes only with this process's own proposal.
      if (!reason && tool.checksTerms && 'status' in permit) {
        if (!wasProposedOn(call.terms ?? (await termsOf(tool, call)), permit)) return OTHER_TERMS;
        if (!(await wasCovered(this.setting.parley, tool, call, permit))) return OTHER_TERMS;
      }
      // Arguments that are JSON were copied. Any others may have been changed since.
      const now = stored.isWhole ? stored : await storeArguments(args, tool.rule);
      const isApproved = canonicalJson(now.arguments) === canonicalJson(permit.arguments);
      return isApproved ? reason : 'The arguments changed after they were approved, so nothing was done.';
    } catch {
      return 'A check failed just before this would have run, so nothing was done.';
    }
  }

  private async runTool(tool: GuardedTool, args: Arguments, key: string): Promise<Ending> {
    const { keyArgument } = tool.rule;
    this.isRunning = true;
    this.markShown();
    try {
      return await withPending(
        await tool.run(keyArgument === undefined ? args : { ...args, [keyArgument]: key }),
        tool.rule,
      );
    } catch (error) {
      return { outcome: await outcomeOfThrow(error, tool.rule), error };
    }
  }

  /** Asks the rule what became of a submitted action or an unknown outcome. True if the action should be read again. */
  private async reconcile(action: Action, rule: GuardRule, { args, stored }: Call): Promise<boolean> {
    const { parley, signal } = this.setting;
    const { id, attempts: attempt } = action;
    const ask = async (): Promise<Finding | undefined> => {
      const limit = { deadline: new Date(Date.now() + HOOK_MS), signal: AbortSignal.timeout(HOOK_MS) };
      const about = { actionId: id, idempotencyKey: action.idempotency_key, attempt };
      return rule.reconcile?.({ ...about, sessionId: action.session_id, customer: action.customer, ...limit }, args);
    };
    // What was pending can commit at any time, so only the word that it no longer can is believed.
    const isPending = wasPending(action);
    const find = async (): Promise<Finding | undefined> => {
      const said = await within(HOOK_MS, ask()).catch(() => undefined);
      return isPending && said?.outcome === 'not_applied' && said.safeToRetry !== true ? undefined : said;
    };

    // The attempt may still be on its way, so "not applied" is believed only once it has had time to land.
    const unknownAt = action.timeline.findLast(({ event }) => event === 'unknown_outcome')?.at ?? action.created_at;
    const unsettledMs = Math.min(Date.parse(unknownAt) + SETTLE_MS - Date.now(), SETTLE_MS);
    let found = await find();
    if (found?.outcome === 'not_applied' && unsettledMs > 0) {
      await pause(unsettledMs, signal);
      found = await find();
    }
    if (found?.outcome === 'pending' && !isPending) {
      const body = { runner: action.runner ?? '', ...pendingReport(found, stored.secrets) };
      const report = inOneRound(Infinity, signal, (limited) => parley.actions.report(id, body, { signal: limited }));
      return (await report.catch(() => undefined))?.status === 'submitted';
    }
    if (!found || found.outcome === 'pending' || found.outcome === 'unknown' || !FINDINGS.includes(found.outcome))
      return false;

    const by = 'reconcile';
    const told =
      found.outcome !== 'not_applied' && storeResult({ message: found.message, data: found.data }, stored.secrets);
    const body = { ...(told as object), outcome: found.outcome, by, attempt };
    try {
      const resolved = await inOneRound(Infinity, signal, (limited) =>
        parley.actions.resolve(id, body, { signal: limited }),
      );
      if (found.outcome === 'not_applied' && found.safeToRetry === true && resolved && attempt < MAX_ATTEMPTS)
        await inOneRound(Infinity, signal, (limited) => parley.actions.retry(id, { by, attempt }, { signal: limited }));
      return resolved !== undefined && !resolved.queued;
    } catch (error) {
      signal.throwIfAborted();
      this.latest = (await inOneRound(0, signal, (limited) => parley.actions.get(id, { signal: limited }))) ?? action;
      // A late report or an operator was first, or only the retry was refused.
      return statusOfError(error) !== undefined && this.latest.status !== action.status;
    }
  }
}
