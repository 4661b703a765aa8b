import type { ParleyConfig } from '../config';
import { withinDeadline } from '../config/deadline';
import type { CreateAction, ReportAction } from '../domain/actions/bodies';
import { actionFlow } from '../domain/actions/flow';
import { bestPatterns } from '../domain/actions/patterns';
import { holdOn, READ_IS_GOOD_MS } from '../domain/actions/pauses';
import type { Action } from '../domain/actions/resource';
import { withStatus } from '../domain/calls';
import type { BaseContext } from '../temporal/context';
import { hash } from '../temporal/hash';
import { pollersOf } from '../temporal/metrics';
import { Read, readPauses, SHARED_MS } from '../temporal/pauses';
import { commandId, signalCommand } from './resources/commands';

/*
 * A caller's write that asks nobody can be granted by its own start event, so that its runner waits for no worker. That
 * is done only where a worker could add nothing: no guard names the code, no pause covers it, and it is no repeat. A
 * session's cancel covers only what started before it, and leaves alone what has begun. In any doubt, a worker decides.
 */

/** Ends a worker's identity, so that a client can tell whether the workers govern the same codes as it does. */
export function governedMark({ actions = [], guards = {} }: ParleyConfig): string {
  return `+${hash(actions.map(({ code }) => code).sort(), Object.keys(guards).sort()).slice(0, 12)}`;
}

/** A tool that takes longer than this loses little by a read before its report. */
const QUICK_TOOL_MS = 5000;

/** What one client knows of the pauses, the workers and its own latest grants. */
export class AtOnce {
  private latest?: Read<(code: string) => boolean>;
  private readonly granted = new Map<string, Action>();

  constructor(private readonly context: BaseContext) {}

  /** Begins to look. Call what it gives just before the start, to hear until when that may grant the write. */
  ask({ code, executor, approval, suspend }: CreateAction): (() => Promise<number | undefined>) | undefined {
    const isGuarded = bestPatterns(Object.keys(this.context.config.guards ?? {}), code).length > 0;
    if (!executor || approval?.length !== 0 || suspend || isGuarded) return undefined;
    if (!this.latest || this.latest.ageMs >= SHARED_MS) this.latest = new Read(() => this.look());
    const read = this.latest;
    return async () => {
      const leftMs = (await read.result)(code) ? Math.floor(READ_IS_GOOD_MS - read.ageMs) : 0;
      return leftMs > 0 ? Date.now() + leftMs : undefined;
    };
  }

  expectReport(action: Action): void {
    this.granted.set(action.id, action);
    setTimeout(() => this.granted.delete(action.id), QUICK_TOOL_MS).unref();
  }

  /** Stores, with no read, the first report of a runner that this client has just granted. Undefined if it did not. */
  async report(id: string, body: ReportAction): Promise<Action | undefined> {
    const action = this.granted.get(id);
    if (action?.runner !== body.runner) return undefined;
    this.granted.delete(id);
    const command = { name: 'report', body, id: commandId('report', body, false, undefined), at: Date.now() } as const;
    if (!(await signalCommand(this.context, { workflowId: action.workflow_id }, command))) return undefined;
    return withStatus(
      202,
      actionFlow.withUnjudged?.(action, [{ ...command, kind: 'command', stamped: true }]) ?? action,
    );
  }

  private async look(): Promise<(code: string) => boolean> {
    const { temporal, taskQueue, config } = this.context;
    try {
      const [pauses, workers] = await withinDeadline(Date.now() + SHARED_MS, () =>
        Promise.all([readPauses(this.context), pollersOf(temporal, taskQueue)]),
      );
      const mark = governedMark(config);
      const agree = workers.length > 0 && workers.every(({ identity }) => identity.endsWith(mark));
      return (code) => agree && !holdOn(pauses, code);
    } catch {
      return () => false;
    }
  }
}
