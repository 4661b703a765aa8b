import type { ParleyConfig } from '../config';
import { withinDeadline } from '../config/deadline';
import type { CreateAction } from '../domain/actions/bodies';
import { bestPatterns } from '../domain/actions/patterns';
import { holdOn, READ_IS_GOOD_MS } from '../domain/actions/pauses';
import type { BaseContext } from '../temporal/context';
import { hash } from '../temporal/hash';
import { pollersOf } from '../temporal/metrics';
import { Read, readPauses, SHARED_MS } from '../temporal/pauses';

/*
 * A caller's write that asks nobody can be granted by its own start event, so that its runner waits for no worker. That
 * is done only where a worker could add nothing: no guard names the code, no pause covers it, and it is no repeat. A
 * session's cancel covers only what started before it, and leaves alone what has begun. In any doubt, a worker decides.
 */

/** Ends a worker's identity, so that a client can tell whether the workers govern the same codes as it does. */
export function governedMark({ actions = [], guards = {} }: ParleyConfig): string {
  return `+${hash(actions.map(({ code }) => code).sort(), Object.keys(guards).sort()).slice(0, 12)}`;
}

/** What one client knows of the pauses and the workers. */
export class AtOnce {
  private latest?: Read<(code: string) => boolean>;

  constructor(private readonly context: BaseContext) {}

  /** Begins to look. Call what it gives just before the start, to hear whether that may grant the write. */
  ask({ code, executor, approval, suspend }: CreateAction): (() => Promise<boolean>) | undefined {
    const isGuarded = bestPatterns(Object.keys(this.context.config.guards ?? {}), code).length > 0;
    if (!executor || approval?.length !== 0 || suspend || isGuarded) return undefined;
    if (!this.latest || this.latest.ageMs >= SHARED_MS) this.latest = new Read(() => this.look());
    const read = this.latest;
    return async () => (await read.result)(code) && read.ageMs < READ_IS_GOOD_MS;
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
