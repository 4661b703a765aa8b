import type { Customer } from '../../domain/actions/resource';
import { isRepeatedAction } from '../../domain/calls/repeats';
import { canonicalJson } from '../../domain/shared/json';
import { pendingResult, refusalResult, WAIT_ADVICE } from '../../domain/tools/results';
import type { ToolResult } from '../../domain/tools/types';
import { inOneRound, Run, SUSPEND_WAIT_S, type RunOptions } from '../adapters/shared/run';
import { within } from '../http/timing';
import { messageOf, type Given } from './endings';
import { Job, type GuardedTool, type JobSetting } from './job';
import { Lease, statusOfError, type GuardClient } from './lease';
import type { Arguments } from './rules';
import { storeArguments, toJson } from './stored';
import { coveringActions, PARTIAL, termsOf, type Call } from './terms';

export type { Ending, Given } from './endings';
export type { GuardedTool } from './job';
export type { GuardClient } from './lease';

export interface GuardSetting extends RunOptions {
  customer: Customer;
  /** Seconds after which a runner that has died leaves its action unknown. Default 30. */
  leaseS?: number;
  /** The tool with which the model fetches a result by id. Without one, a tool that has begun is waited for. */
  waitTool?: string;
}

interface CallOptions {
  waitS?: number;
  /** Once it aborts, the tool is not started. */
  signal?: AbortSignal;
}

/** Even a call that waits for nobody gives Parley this long to take it. */
const START_MS = 10_000;
const SHOW_MS = 3000;
/** Outcomes that nobody has fetched. An older one is read from Parley instead. */
const MAX_UNCOLLECTED = 100;

const AWAY = 'Parley cannot be reached to approve this call, so the tool did not run. Try again later.';

const unlessFailed = (job: Job | undefined): Job | undefined => (job?.hasFailed ? undefined : job);

/** Runs tools as actions that their caller executes, for one customer in one session. */
export class Guard {
  private readonly run: Run;
  private readonly closing = new AbortController();
  /** By action, and by call: each job until somebody has been given its outcome. */
  private readonly jobs = new Map<string, Job>();
  private readonly calls = new Map<string, Job>();
  private readonly starting = new Map<string, Promise<Job | ToolResult>>();
  /** A proposal that got no reply may have been granted to its runner, which the same call can then still use. */
  private readonly unanswered = new Map<string, Lease>();
  /** Repeats of which the model has been told, so that the same call now waits for the person. */
  private readonly told = new WeakSet<Job>();

  constructor(
    private readonly parley: GuardClient,
    private readonly setting: GuardSetting,
  ) {
    const { leaseS = 30 } = setting;
    if (!(Number.isInteger(leaseS) && leaseS >= 1 && leaseS <= 300))
      throw new TypeError('`leaseS` must be a whole number from 1 to 300.');
    this.run = new Run(parley, setting);
  }

  /** Says `pending` after its wait. The tool still runs once it is approved, and the same call then gives the result. */
  async call(tool: GuardedTool, given: Arguments, options: CallOptions = {}): Promise<Given> {
    const deadline = this.deadlineOf(options);
    let call: Call;
    try {
      call = await callOf(tool, given);
    } catch (error) {
      return this.refusal('invalid_request', `The tool did not run, since in its arguments ${messageOf(error)}.`);
    }
    const key = canonicalJson([tool.code, call.stored.arguments, call.stored.isWhole]);
    const job = unlessFailed(this.calls.get(key)) ?? (await this.startOnce(key, tool, call, deadline, options.signal));
    if (!(job instanceof Job)) return { kind: 'parley', result: job };
    return this.collect(job, deadline);
  }

  /** The outcome of an action of this session, which is run here if it is approved and nobody has begun it. */
  async result(id: string, toolFor: JobSetting['toolFor'], options: CallOptions = {}): Promise<Given> {
    const deadline = this.deadlineOf(options);
    let job = unlessFailed(this.jobs.get(id));
    if (!job) {
      const action = await inOneRound(Date.now() + START_MS, options.signal, (signal) =>
        this.parley.actions.get(id, { signal }),
      ).catch((error: unknown) => {
        if (![400, 403, 404].includes(statusOfError(error) as number)) throw error;
        return null;
      });
      if (action === undefined) return this.refusal('unavailable', 'Parley cannot be reached. Ask again later.');
      const { sessionId, customer } = this.setting;
      if (action?.executor !== 'caller' || action.session_id !== sessionId || action.customer.id !== customer.id)
        return this.refusal('not_found', 'No call of this session has that id.');
      job = unlessFailed(this.jobs.get(id)) ?? new Job(this.settingOf(toolFor, options.signal), id);
      this.jobs.set(id, job);
    }
    return this.collect(job, deadline);
  }

  /** Stops all waiting. No tool starts after it, and one that is running still tries once to report. */
  close(): void {
    this.closing.abort(new Error('The guard was closed, and the tool did not run.'));
  }

  private deadlineOf({ waitS = this.setting.waitS }: CallOptions): number {
    return Date.now() + (waitS ?? (this.setting.suspend ? SUSPEND_WAIT_S : Infinity)) * 1000;
  }

  private refusal(code: string, message: string): Given & { kind: 'parley' } {
    return { kind: 'parley', result: refusalResult({ code, message }, this.setting.sessionId) };
  }

  private settingOf(toolFor: JobSetting['toolFor'], given: AbortSignal | undefined): JobSetting {
    const closed = this.closing.signal;
    const signal = given ? AbortSignal.any([given, closed]) : closed;
    return { parley: this.parley, run: this.run, leaseS: this.setting.leaseS, closed, signal, toolFor };
  }

  /** Equal calls made in parallel are one call. */
  private startOnce(
    key: string,
    ...call: [GuardedTool, Call, number, AbortSignal | undefined]
  ): Promise<Job | ToolResult> {
    const started = this.starting.get(key) ?? this.start(key, ...call).finally(() => this.starting.delete(key));
    this.starting.set(key, started);
    return started;
  }

  private async start(
    key: string,
    tool: GuardedTool,
    call: Call,
    deadline: number,
    signal?: AbortSignal,
  ): Promise<Job | ToolResult> {
    const setting = this.settingOf((code) => (code === tool.code ? tool : undefined), signal);
    const whose = { session_id: this.setting.sessionId, customer_id: this.setting.customer.id };
    const covered_by = await coveringActions(this.parley, whose, tool, call);
    const terms = (call.terms = { ...(await termsOf(tool, call)), covered_by });
    const lease = this.unanswered.get(key) ?? new Lease(this.parley, this.setting.leaseS, tool.checksTerms);
    this.unanswered.set(key, lease);
    const metadata = call.stored.isWhole ? tool.metadata : { ...tool.metadata, [PARTIAL]: true };
    // A turn that may be suspended must not be granted a lease that it will not be there to use.
    const caller = { ...terms, metadata, ...(!this.setting.suspend && lease.terms) };
    const result = await inOneRound(Math.max(deadline, Date.now() + START_MS), setting.signal, (limited) =>
      this.run.start(tool.code, call.stored.arguments, limited, caller),
    );
    if (!result) return this.refusal('unavailable', AWAY).result;
    this.unanswered.delete(key);
    if (result.status === 'error' || result.id === undefined) return result;
    // Nothing goes on in this process: the run that `turn.ready` starts makes the call again, and runs the tool.
    if (result.suspended) return this.run.follow(result, deadline, setting.signal);

    // What was over before this call may have been undone by it, so the same call as that one is no longer a fetch.
    for (const [other, { isOver }] of this.calls) if (isOver) this.calls.delete(other);
    const uncollected = [...this.jobs.values()].filter(({ isOver }) => isOver);
    for (const old of uncollected.slice(0, -MAX_UNCOLLECTED)) this.jobs.delete(old.id);

    const known = this.jobs.get(result.id);
    const job = known?.isOver === false ? known : new Job(setting, result.id, { call, tool, result, lease });
    this.jobs.set(job.id, job);
    if (!result.recovered) this.calls.set(key, job);
    return job;
  }

  private async collect(job: Job, deadline: number): Promise<Given> {
    const { waitTool } = this.setting;
    try {
      await within(Math.max(deadline - Date.now(), 0) + SHOW_MS, job.shown);
      // A repeat says `pending` at once, since its caller may only have lost the earlier result.
      const isNews = isRepeatedAction(job.usual()) && job.awaitsPerson && !this.told.has(job);
      this.told.add(job);
      let given = await within(isNews ? 0 : Math.max(deadline - Date.now(), 0), job.given);
      if (!given && waitTool === undefined && job.isRunning) given = await job.given;
      // An outcome that has been read is not the last word while the job looks for its result, or reconciles it.
      const isSettling = (): boolean => job.usual().status !== 'pending';
      if (!given && isSettling()) given = await within(SHOW_MS, job.given);
      if (given && (given.kind !== 'parley' || given.result.status !== 'pending')) return given;

      if (this.setting.suspend && !given) {
        // Another process is running it, or it is being reconciled.
        const left = await this.run.start('wait', { id: job.id }, this.closing.signal);
        return left.suspended ? { kind: 'parley', result: left } : await job.given;
      }

      const latest = isSettling() ? pendingResult(job.id, 'The outcome is being checked.') : job.usual();
      const result = given?.kind === 'parley' ? given.result : latest;
      const advice = waitTool
        ? WAIT_ADVICE.replace('`wait`', `\`${waitTool}\``)
        : 'Make the same call again to go on waiting.';
      return { kind: 'parley', result: { ...result, instruction: result.instruction.replace(WAIT_ADVICE, advice) } };
    } finally {
      if (job.isOver)
        for (const kept of [this.jobs, this.calls])
          for (const [key, other] of kept) if (other === job) kept.delete(key);
    }
  }
}

/** Arguments that are JSON are copied, so that nothing can change them between the approval and the run. */
async function callOf({ rule }: GuardedTool, given: Arguments): Promise<Call> {
  const { keyArgument = '' } = rule;
  const { [keyArgument]: _key, ...rest } = given;
  const shown = rule.keyArgument === undefined ? given : rest;
  const args = toJson(shown).isExact ? structuredClone(shown) : shown;
  return { args, stored: await storeArguments(args, rule) };
}
