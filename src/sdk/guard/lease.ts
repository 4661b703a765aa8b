import type { BeginAction, ReportAction, ResolveAction, RetryAction } from '../../domain/actions/bodies';
import type { ActionListQuery } from '../../domain/actions/lists';
import type { Action } from '../../domain/actions/resource';
import type { Queued } from '../../domain/calls/status';
import { inOneRound, type ToolClient } from '../adapters/shared/run';
import { pause } from '../http/timing';
import { NOT_KEPT, type Report } from './endings';

type Command<Body> = (
  id: string,
  body: Body,
  options: { waitS?: number; signal?: AbortSignal },
) => Promise<Action & Queued>;

/** What `guard` needs of a client. `Parley` from `temporal-parley/http` and `ParleyClient` both have it. */
export interface GuardClient extends ToolClient {
  actions: {
    get(id: string, options: { waitS?: number; until?: 'prepared' | 'outcome'; signal?: AbortSignal }): Promise<Action>;
    list(query: ActionListQuery, options: { signal?: AbortSignal }): Promise<{ items: { id: string }[] }>;
    begin: Command<BeginAction>;
    report: Command<ReportAction>;
    resolve: Command<ResolveAction>;
    retry: Command<RetryAction>;
  };
}

const RETRY_MS = 500;
/** After this, an outcome that could not be reported stays unknown. */
const REPORT_FOR_MS = 3_600_000;

export function statusOfError(error: unknown): unknown {
  return (error as { status?: unknown } | undefined)?.status;
}

/** The time since now, by whichever clock says more: one can be set back, and the other stops while a machine sleeps. */
function stopwatch(): () => number {
  const [wall, steady] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - steady);
}

/** One try's right to run an action. Its name is new, so no other try and no restarted process has it. */
export class Lease {
  readonly terms: { runner: string; lease_s: number };
  /** Measured from before the latest request that was granted, so it never understates the lease's age. */
  private ageMs = stopwatch();

  constructor(
    private readonly parley: GuardClient,
    leaseS = 30,
    /** True if whoever calls the tool has a Parley key, and must not learn the name. */
    isSecret = false,
  ) {
    this.terms = { runner: `${isSecret ? 'secret' : 'run'}_${crypto.randomUUID()}`, lease_s: leaseS };
  }

  /** Begins or renews. Gives undefined if the right is another's or has gone. It asks until Parley says which. */
  async take(id: string, signal: AbortSignal): Promise<Action | undefined> {
    for (;;) {
      const ageMs = stopwatch();
      try {
        const action = await inOneRound(Date.now() + 10_000, signal, (limited) =>
          this.parley.actions.begin(id, this.terms, { signal: limited }),
        );
        if (action && !action.queued) {
          this.ageMs = ageMs;
          return action.status === 'executing' ? action : undefined;
        }
      } catch (error) {
        if (statusOfError(error) === 409) return undefined;
        throw error;
      }
      await pause(RETRY_MS, signal);
    }
  }

  /** False if the lease may have run out, or soon could, as after a freeze. */
  get isFresh(): boolean {
    return this.ageMs() < this.terms.lease_s * 500;
  }

  /** Renews until `signal` aborts or the lease is lost. A tool that has started runs on, and reports late. */
  async keep(id: string, signal: AbortSignal): Promise<void> {
    try {
      do await pause(Math.max((this.terms.lease_s * 1000) / 3 - this.ageMs(), 100), signal);
      while (await this.take(id, signal));
    } catch {
      // The tool has ended, or the report will meet the same refusal.
    }
  }

  /** Tries through an outage. Gives the action if Parley has judged the report, which `waitS: 0` does not wait for. */
  async report(id: string, report: Report, signal: AbortSignal, waitS?: 0): Promise<Action | undefined> {
    const body = { runner: this.terms.runner, ...report };
    const giveUpAt = Date.now() + REPORT_FOR_MS;
    try {
      for (;;) {
        const action = await inOneRound(Date.now() + 10_000, undefined, (limited) =>
          this.parley.actions.report(id, body, { waitS, signal: limited }),
        );
        if (action || Date.now() > giveUpAt) return action?.queued ? undefined : action;
        await pause(RETRY_MS, signal);
      }
    } catch (error) {
      // The outcome matters more than a result that Parley will not take.
      const isBadData = 'data' in report && [400, 413].includes(statusOfError(error) as number);
      return isBadData
        ? this.report(id, { outcome: report.outcome, ref: report.ref, message: NOT_KEPT }, signal, waitS)
        : undefined;
    }
  }
}
