import { hasOutcome, tookEffect, type Action, type Customer } from '../domain/actions/resource';
import { isRefusal, ParleyError } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';
import { canonicalJson } from '../domain/shared/json';
import type { Address } from '../domain/tools/mcp';
import { refusalResult } from '../domain/tools/results';
import { Guard, type Given, type GuardedTool } from '../sdk/guard/guard';
import type { Arguments } from '../sdk/guard/rules';
import { storeArguments } from '../sdk/guard/stored';
import { PARTIAL } from '../sdk/guard/terms';
import type { Parley } from '../sdk/http';
import { WAIT_TOOL } from './catalog';
import type { Writes } from './writes';

/** How long before a restart a write may have ended, for the same call to get its result. */
const RECOVER_FOR_MS = 3_600_000;
const RECOVER_LATEST = 10;
const MAX_OPEN = 100;
/** How long a gateway that is stopping waits for its running writes. */
const DRAIN_S = 10;

/** `isOld` if the call ended before this process started, so that its caller may have had the result already. */
export type Outcome = Given & { isOld?: boolean };

/** An action whose outcome no client is known to have. The same call again fetches it, and proposes nothing. */
interface Unfetched {
  id: string;
  outcome?: Outcome;
}

export const idOf = (given: Given): string | undefined => (given.kind === 'parley' ? given.result.id : given.id);
export const isPending = (given: Given): boolean => given.kind === 'parley' && given.result.status === 'pending';
const keyOf = (code: string, stored: object): string => canonicalJson([code, stored]);

/** The guarded calls of one customer in one session. `Guard` runs them; this bridges broken streams and restarts. */
export class Caller {
  private readonly guard: Guard;
  private readonly unfetched = new Map<string, Unfetched>();
  /** The actions that this process has begun and may not have reported yet. */
  private readonly begun = new Set<string>();
  /** The actions whose outcomes were given last. A call that was abandoned may end after the one that replaced it. */
  private handedOver: string[] = [];
  private recovery?: Promise<void>;

  constructor(
    readonly parley: Parley,
    private readonly address: Address & { customer: Customer },
    private readonly writes: Writes,
    private readonly log: (line: string) => void,
  ) {
    this.guard = new Guard(parley, { ...address, waitTool: WAIT_TOOL.name });
  }

  /** If the client has gone by the end, the outcome is kept for the same call again. */
  call(tool: GuardedTool, args: Arguments, waitS: number, isAbandoned: () => boolean): Promise<Outcome> {
    return this.answer(async () => {
      await this.recover();
      const key = keyOf(tool.code, (await storeArguments(args, tool.rule)).arguments);
      const known = this.unfetched.get(key);
      // This write may undo one that has ended, so the same call as that one is no longer a fetch.
      if (!known) for (const [other, { outcome }] of this.unfetched) if (outcome) this.unfetched.delete(other);
      const outcome = await (known
        ? this.fetch(known.id, waitS)
        : this.guard.call(this.watched(tool), args, { waitS }));
      const id = idOf(outcome);
      if (!isAbandoned()) this.handOver(outcome);
      else if (id !== undefined && !isPending(outcome) && !this.handedOver.includes(id))
        this.unfetched.set(key, { id, outcome });
      return outcome;
    });
  }

  result(id: string, waitS: number, isAbandoned?: () => boolean): Promise<Outcome> {
    return this.answer(async () => {
      const outcome = await this.fetch(id, waitS);
      if (!isAbandoned?.()) this.handOver(outcome);
      return { ...outcome, isOld: false };
    });
  }

  /** Takes up what an earlier gateway left in this session. It is done once, unless it fails. */
  recover(): Promise<void> {
    return (this.recovery ??= this.readSession().catch((error: unknown) => {
      this.recovery = undefined;
      throw error;
    }));
  }

  /** Starts no more writes, and waits for those that are running. */
  async close(): Promise<void> {
    this.guard.close();
    await Promise.allSettled([...this.begun].map((id) => this.guard.result(id, this.toolFor, { waitS: DRAIN_S })));
  }

  private readonly toolFor = (code: string): GuardedTool | undefined => {
    const name = this.writes.nameIn(code);
    return name === undefined ? undefined : this.watched(this.writes.toolFor(name));
  };

  private watched(tool: GuardedTool): GuardedTool {
    const check: GuardedTool['check'] = (action) => {
      this.begun.add(action.id);
      return tool.check?.(action);
    };
    return { ...tool, check };
  }

  private async fetch(id: string, waitS: number): Promise<Outcome> {
    const kept = [...this.unfetched.values()].find((each) => each.id === id)?.outcome;
    return kept ?? this.guard.result(id, this.toolFor, { waitS });
  }

  private handOver(outcome: Given): void {
    const id = idOf(outcome);
    if (id === undefined || isPending(outcome)) return;
    this.begun.delete(id);
    this.handedOver = [...this.handedOver.slice(-MAX_OPEN), id];
    for (const [key, each] of this.unfetched) if (each.id === id) this.unfetched.delete(key);
  }

  private async answer(work: () => Promise<Outcome>): Promise<Outcome> {
    const outcome = await work().catch((error: unknown): Outcome => {
      const refusal =
        error instanceof ParleyError
          ? { code: error.code, message: faultOf(error) }
          : { code: 'internal', message: `The tool did not run: ${causeOf(error)}.` };
      return { kind: 'parley', result: refusalResult(refusal, this.address.sessionId) };
    });
    if (outcome.kind === 'parley' && outcome.result.status === 'error') this.log(outcome.result.instruction);
    return outcome;
  }

  private async readSession(): Promise<void> {
    const { actions } = this.parley;
    const { sessionId: session_id, customer, turnId } = this.address;
    const { items: latest } = await actions.list({ session_id, limit: RECOVER_LATEST });
    const waiting = latest.length < RECOVER_LATEST ? [] : (['awaiting_confirmation', 'approved'] as const);
    const pages = await Promise.all(waiting.map((status) => actions.list({ session_id, status, limit: MAX_OPEN })));
    const older = pages.flatMap(({ items }) => items);

    // An agent that has proposed something since a write ended has moved on from it. A turn has its own rules for this.
    const since = turnId
      ? Infinity
      : Math.max(Date.now() - RECOVER_FOR_MS, ...latest.map(({ created_at }) => Date.parse(created_at)));
    const read = (id: string): Promise<Action | undefined> =>
      actions.get(id).catch((error: Error) => (isRefusal(error, 'not_found') ? undefined : Promise.reject(error)));
    const found = await Promise.all([...new Set([...latest, ...older].map(({ id }) => id))].map(read));
    for (const action of found.toReversed()) {
      if (!action || !this.writes.isOwn(action) || action.customer.id !== customer.id) continue;
      const endedAt = Date.parse(action.timeline.at(-1)?.at ?? action.created_at);
      if (!hasOutcome(action) || (tookEffect(action) && endedAt >= since)) await this.adopt(action);
    }
  }

  private async adopt(action: Action): Promise<void> {
    const isOld = hasOutcome(action);
    const [key, entry] = [keyOf(action.code, action.arguments), { id: action.id } as Unfetched];
    this.unfetched.set(key, entry);
    const followed = this.guard.result(action.id, this.toolFor, { waitS: Infinity }).then(
      // It is still pending only if its arguments were not stored whole, so that the call itself must bring them.
      (given) => (isPending(given) ? this.unfetched.delete(key) : (entry.outcome = { ...given, isOld })),
      () => this.unfetched.delete(key),
    );
    if (isOld || (action.metadata?.[PARTIAL] && action.status !== 'executing')) await followed;
  }
}

/** Why Parley would not take a call, in one line. */
export function faultOf(error: ParleyError): string {
  if (error.code === 'unauthenticated') return `${error.message} The gateway reads its key from PARLEY_KEY.`;
  return error.code === 'unavailable' && error.cause
    ? `Parley cannot be reached, so no guarded tool runs. ${error.message.replace(/ The request may.*/, '')}`
    : error.message;
}
