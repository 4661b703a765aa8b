import { setTimeout as wait } from 'node:timers/promises';
import pMap from 'p-map';
import {
  createPauseBody,
  PAUSE_SETTLES_MS,
  PAUSE_WORKFLOW,
  slipIn,
  type ActivePause,
  type CreatePause,
  type Pause,
} from '../domain/actions/pauses';
import { withStatus, type CallOptions } from '../domain/calls';
import { badRequest, KEY_REUSED, notFound, ParleyError } from '../domain/shared/errors';
import { timestamp } from '../domain/shared/time';
import { hash, randomId } from '../temporal/hash';
import { readMark, setMark } from '../temporal/marks';
import { changePauses, readPauses } from '../temporal/pauses';
import { IF_MISSING, IF_STARTED, rpc } from '../temporal/rpc';
import type { BaseContext } from './context';
import { checkBody } from './resources/commands';

/** Every attempt reads them all. */
const MAX_PAUSES = 100;

function toPause({ id, codes, since }: ActivePause, said: CreatePause | undefined): Pause {
  return { id, codes, reason: said?.reason ?? null, by: said?.by ?? null, created_at: timestamp(since) };
}

/** Stops attempts at some actions, or at all. It needs no worker and no database. */
export class Pauses {
  constructor(private readonly context: BaseContext) {}

  /** Once this has returned, which takes 2 s, no attempt at an action that it covers begins, in any process. */
  async create(body: CreatePause, { idempotencyKey = randomId() }: CallOptions = {}): Promise<Pause> {
    const { temporal, taskQueue, config } = this.context;
    const said = checkBody(createPauseBody, body);
    const guarded = Object.keys(config.guards ?? {}).filter((code) => !code.includes('*'));
    const slip = slipIn(said.codes ?? [], [...(config.actions ?? []).map(({ code }) => code), ...guarded]);
    if (slip) {
      const message = `has "${slip.typed}", which would not pause "${slip.meant}". Correct it, or write "${slip.typed}*" if it is another tool`;
      throw badRequest('codes', message);
    }
    const id = `pau_${hash(taskQueue, idempotencyKey)}`;
    if ((await readPauses(this.context)).filter((other) => other.id !== id).length >= MAX_PAUSES) {
      const message = `${MAX_PAUSES} pauses are in force, which is the limit. End one, and cover more with a pattern.`;
      throw new ParleyError({ code: 'backlog_full', message });
    }
    const start = (): Promise<unknown> =>
      temporal.workflow.start(PAUSE_WORKFLOW, {
        workflowId: id,
        taskQueue,
        memo: { pause: said },
        startDelay: '3650 days',
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        staticSummary: `Parley: who made a pause, and why. End it with DELETE /v1/pauses/${id}`,
      });
    const isNew = await rpc(temporal, start, IF_STARTED);
    const stored = await this.describe(id);
    if (stored && hash(stored.said) !== hash(said)) throw new ParleyError(KEY_REUSED);
    const pause = { id, codes: said.codes ?? ['*'], since: stored?.since ?? Date.now() };
    await this.refuseIfEnded(id);
    await changePauses(this.context, 'pause', pause);
    // A slow repeat of this request may have been overtaken by the pause's end.
    await this.refuseIfEnded(id);
    await wait(PAUSE_SETTLES_MS);
    return withStatus(isNew ? 201 : 200, toPause(pause, said));
  }

  /** Those in force, oldest first. */
  async list(): Promise<{ items: Pause[] }> {
    const withDetails = async (pause: ActivePause): Promise<Pause> =>
      toPause(pause, (await this.describe(pause.id))?.said);
    return withStatus(200, { items: await pMap(await readPauses(this.context), withDetails, { concurrency: 8 }) });
  }

  /** Ends a pause. The actions that it held go on by themselves. A repeat is harmless. */
  async delete(id: string): Promise<{ id: string }> {
    const isListed = (await readPauses(this.context)).some((pause) => pause.id === id);
    if (!isListed && !(/^pau_[\da-f]{32}$/.test(id) && (await this.describe(id)))) throw notFound('pause');
    await setMark(this.context, 'end', id);
    await this.end(id);
    return withStatus(200, { id });
  }

  private async end(id: string): Promise<void> {
    const { temporal } = this.context;
    await changePauses(this.context, 'resume', { id });
    await rpc(temporal, () => temporal.workflow.getHandle(id).terminate('The pause was ended'), IF_MISSING);
  }

  /** Only a DELETE ends a pause. An operator who terminates its workflow does not. */
  private async refuseIfEnded(id: string): Promise<void> {
    if (!(await readMark(this.context, 'end', id))) return;
    await this.end(id);
    const message = 'The pause that this Idempotency-Key made has been ended. Use a new key for a new pause.';
    throw new ParleyError({ code: 'not_active', message });
  }

  private async describe(id: string): Promise<{ said: CreatePause; since: number } | undefined> {
    const { temporal, taskQueue } = this.context;
    const found = await rpc(temporal, () => temporal.workflow.getHandle(id).describe(), IF_MISSING);
    if (found?.taskQueue !== taskQueue) return undefined;
    return { said: found.memo?.pause as CreatePause, since: found.startTime.getTime() };
  }
}
