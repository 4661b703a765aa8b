import type { Action, Customer } from '../../../domain/actions/resource';
import { isActionId, isRepeatedAction } from '../../../domain/calls/repeats';
import type { Clarification } from '../../../domain/clarifications/resource';
import { canonicalJson, isRecord, type JsonObject } from '../../../domain/shared/json';
import type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from '../../../domain/tools/types';

interface WaitOptions {
  waitS?: number;
  signal?: AbortSignal;
}

/** What the adapters need of a client. `Parley` from `temporal-parley/http` and `ParleyClient` both have it. */
export interface ToolClient {
  tools: {
    list(query: ToolQuery): Promise<{ items: ToolDefinition[] }>;
    call(name: string, body: ToolCall, options: WaitOptions): Promise<ToolResult>;
  };
  clarifications: { get(id: string, options: WaitOptions): Promise<Clarification> };
  actions: { get(id: string, options: WaitOptions): Promise<Action> };
}

/** What `parleyTools` takes, in every adapter. */
export interface ParleyToolsOptions {
  sessionId: string;
  /** Your name for the user message that the agent is answering. It must be the same after a restart. */
  turnId: string;
  /** Who has to confirm. Without a customer, no action is offered. */
  customer?: Customer;
  /** Seconds after which a call stops waiting and says `pending`. Default: it waits until the outcome. */
  waitS?: number;
  /**
   * A call that must wait for a person says `pending` at once, and the model is told to end its turn. Run the turn again
   * on the event `turn.ready`. `waitS`, then 20 by default, is for actions that need nobody.
   */
  suspend?: boolean;
  /** Goes on everything that the turn creates, and in `turn.ready`. */
  metadata?: JsonObject;
  /** The ids of the results that the saved messages hold, so that a new call is not taken for a rewording of those. */
  seen?: string[];
  /** Called once for each question or action that waits for a person, so that you can show it. It is awaited. */
  onPending?(resource: Clarification | Action): unknown;
}

/** Without a turn, nothing is recovered after a restart but what is still open. */
export type RunOptions = Omit<ParleyToolsOptions, 'turnId'> & { turnId?: string };

export interface RunTool extends ToolDefinition {
  /** `args` is what the model wrote, as a value or as JSON text. */
  call(args: unknown, signal?: AbortSignal): Promise<ToolResult>;
}

/** The longest wait of one request. */
const ROUND_S = 30;
/** Well within the life of a serverless function. */
export const SUSPEND_WAIT_S = 20;
/** An API that is down or closing answers at once, so it is asked no more often than this. */
const MIN_ROUND_MS = 1000;
/** How long a reply may take after its round's wait has ended. */
const REPLY_GRACE_MS = 3000;

/** One run of an agent. The server keeps the turn's rules; it only needs to be told which results this run has had. */
export class Run {
  private readonly seen: Set<string>;
  private readonly shown = new Set<string>();
  private readonly inFlight = new Map<string, Promise<ToolResult>>();
  private lastStart: Promise<unknown> = Promise.resolve();

  private readonly options: RunOptions;

  constructor(
    private readonly parley: ToolClient,
    { customer, ...options }: RunOptions,
  ) {
    // An application may hand in its whole user record, of which Parley takes only these two fields.
    this.options = { ...options, customer: customer && { id: customer.id, type: customer.type } };
    this.seen = new Set(options.seen);
  }

  /** Equal calls made in parallel are one call. */
  call(name: string, args: unknown, signal: AbortSignal | undefined): Promise<ToolResult> {
    // As text, even arguments that the API would refuse in a body come back as a result for the model.
    const text = typeof args === 'string' ? args : JSON.stringify(args ?? {});
    const key = canonicalJson([name, args]);
    const deadline = Date.now() + (this.options.waitS ?? Infinity) * 1000;
    const result =
      this.inFlight.get(key) ??
      this.start(name, text, signal)
        .then((started) => this.follow(started, deadline, signal))
        .finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, result);
    return result;
  }

  /** Calls start one at a time, so that two reworded calls never recover the same earlier one. They wait in parallel. */
  start(
    name: string,
    args: unknown,
    signal: AbortSignal | undefined,
    caller?: ToolCall['caller'],
  ): Promise<ToolResult> {
    const { sessionId, turnId, customer, suspend, metadata } = this.options;
    const call = { session_id: sessionId, customer, arguments: args, metadata, ...(caller && { caller }) };
    const waitS = suspend && !caller && name !== 'wait' ? Math.min(this.options.waitS ?? SUSPEND_WAIT_S, ROUND_S) : 0;
    if (turnId === undefined) return this.parley.tools.call(name, call, { signal });
    const started = this.lastStart.then(async () => {
      signal?.throwIfAborted();
      const body = { ...call, turn_id: turnId, seen: [...this.seen], suspend };
      const result = await this.parley.tools.call(name, body, { signal, ...(waitS > 0 && { waitS }) });
      if (result.id === undefined) return result;
      // `seen` is in the order of the latest calls, by which the server tells what came between two equal ones.
      if (name !== 'wait' || caller) this.seen.delete(result.id);
      this.seen.add(result.id);
      return result;
    });
    this.lastStart = started.catch(() => undefined);
    return started;
  }

  /** Waits for the outcome of a call that has started, unless it is suspended. */
  async follow(started: ToolResult, deadline: number, signal: AbortSignal | undefined): Promise<ToolResult> {
    const { id, recovered } = started;
    const body = { session_id: this.options.sessionId, arguments: { id }, recovered };
    const wait = (limited: AbortSignal): Promise<ToolResult> =>
      this.parley.tools.call('wait', body, { waitS: secondsOfRound(deadline), signal: limited });
    let result = started;
    while (result.status === 'pending' && id !== undefined) {
      const began = Date.now();
      const isShown = await this.show(id, started.suspended ? 0 : deadline, signal);
      if (started.suspended || Date.now() >= deadline || (isShown && isRepeatedAction(started))) break;
      if (isShown) result = (await inOneRound(deadline, signal, wait)) ?? result;
      const restMs = Math.min(began + MIN_ROUND_MS, deadline) - Date.now();
      if (result.status === 'pending' && restMs > 0) await new Promise((resolve) => setTimeout(resolve, restMs));
    }
    return result;
  }

  /** Calls `onPending` if it is due. Returns false if there is nothing to show yet, so that it must be tried again. */
  private async show(id: string, deadline: number, signal: AbortSignal | undefined): Promise<boolean> {
    if (!this.options.onPending || this.shown.has(id)) return true;
    const flow = isActionId(id) ? this.parley.actions : this.parley.clarifications;
    const resource = await inOneRound<Action | Clarification>(deadline, signal, (limited) =>
      flow.get(id, { signal: limited }),
    );
    if (!resource || resource.status === 'preparing') return false;
    await this.announce(resource);
    this.shown.add(id);
    return true;
  }

  /** Calls `onPending`, once, if the resource waits for a person. */
  async announce(resource: Action | Clarification): Promise<void> {
    const waitsForPerson = resource.status === 'pending' || resource.status === 'awaiting_confirmation';
    if (!this.options.onPending || !waitsForPerson || this.shown.has(resource.id)) return;
    await this.options.onPending(resource);
    this.shown.add(resource.id);
  }
}

function secondsOfRound(deadline: number): number {
  return Math.min(Math.max((deadline - Date.now()) / 1000, 0), ROUND_S);
}

/**
 * Makes a request that may not outlast its round, however long the client would retry it. Gives undefined if the API
 * is away: the question or action is safe in Temporal, so a call that has begun waits through any outage.
 */
export async function inOneRound<T>(
  deadline: number,
  signal: AbortSignal | undefined,
  request: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(), secondsOfRound(deadline) * 1000 + REPLY_GRACE_MS);
  try {
    return await request(signal ? AbortSignal.any([signal, overdue.signal]) : overdue.signal);
  } catch (error) {
    signal?.throwIfAborted();
    const code = error instanceof Error && 'code' in error ? error.code : undefined;
    if (overdue.signal.aborted || code === 'unavailable' || code === 'rate_limited') return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export function checkOptions(caller: string, options: ParleyToolsOptions): void {
  const { sessionId, turnId, customer, waitS = 0, seen = [], metadata } = options;
  // Without this, a missing `turnId` would quietly turn off the protection against asking twice.
  for (const [name, value] of Object.entries({ sessionId, turnId, ...(customer && { 'customer.id': customer.id }) })) {
    if (String(value ?? '').trim() === '')
      throw new TypeError(`${caller} needs \`${name}\`, and it is missing or blank.`);
  }
  if (!(waitS >= 0)) throw new TypeError('`waitS` must be a number of seconds, 0 or more.');
  if (!Array.isArray(seen) || !seen.every((id) => typeof id === 'string'))
    throw new TypeError("`seen` must be a list of results' ids, such as ['clr_…'].");
  if (!isRecord(metadata ?? {})) throw new TypeError('`metadata` must be a JSON object.');
}

/** The tools for one run of an agent, in no framework's form yet. */
export async function toolsForRun(parley: ToolClient, options: ParleyToolsOptions): Promise<RunTool[]> {
  checkOptions('parleyTools', options);
  const { customer, suspend } = options;
  const run = new Run(parley, options);
  const { items } = await parley.tools.list({ customer_id: customer?.id, customer_type: customer?.type, suspend });
  return items.map((tool) => ({ ...tool, call: (args, signal) => run.call(tool.name, args, signal) }));
}
