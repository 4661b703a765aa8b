import { hasReceivers } from '../../config';
import { admitted } from '../../config/sight';
import { sightOf } from '../../domain/approvals/sight';
import { withStatus, type CallOptions, type Receipt } from '../../domain/calls';
import { VERDICT_WAIT_S, type Verdict } from '../../domain/shared/commands';
import { KEY_REUSED, notActive, notFound, ParleyError } from '../../domain/shared/errors';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import { addressOf, type Address } from '../../domain/shared/ids';
import type { Json } from '../../domain/shared/json';
import { FORMAT_VERSION, THIS_RELEASE } from '../../domain/shared/record';
import { parse, type Infer } from '../../domain/shared/shape';
import type { ViewOptions } from '../../temporal/catalog';
import type { AnyFlow } from '../../temporal/flows';
import { hash, keyedWorkflowId, randomId, workflowIdFor } from '../../temporal/hash';
import { listQuery, type ListPage, type ListQuery } from '../../domain/journal/lists';
import { readMark } from '../../temporal/marks';
import { readNow, type Reading } from '../../temporal/reading';
import { Watches, type Watch } from '../../temporal/watch';
import type { ClientContext } from '../context';
import { reopen } from './reopen';
import { cancelTargets, refuseIfCancelled } from '../sessions/cancel';
import { Archive } from './archive';
import { checkBody, commandId, storeCommand, verdictOn, type CommandRules } from './commands';
import { addUnlisted, startResource, unlistedIn, type Start } from './start';

export interface CreateOptions extends Pick<CallOptions, 'idempotencyKey'> {
  /** Idempotency keys are unique within this session. */
  sessionId?: string | null;
  /** Reaches the flow as `origin.settings`. */
  settings?: Json;
}

export interface SendRules<Resource, Body> extends CommandRules<Resource, Body> {
  /** What `waitS` waits for once the command has been sent. Without it, `waitS` is ignored. */
  awaits?: (resource: Resource) => boolean;
  /** Replaces the command's id and time of receipt. */
  stamp?: Receipt;
  /** True where the sender is answered as soon as Temporal has the command. */
  needsNoVerdict?: (resource: Resource) => boolean;
}

export interface Sent<Resource> {
  /** Marked 200 or 202. */
  resource: Resource;
  /** The verdict's own `result`. */
  result?: Json;
  commandId: string;
}

/** What every flow's client does: create once per key, read, wait, send a command, and list. */
export class Resources<T extends FlowTypes> {
  private readonly watches: Watches<T>;
  private readonly archive: Archive<T>;

  constructor(
    readonly context: ClientContext,
    readonly flow: Flow<T>,
    /** For how many seconds a read still waits for a verdict that the command's sender may not have waited for. */
    private readonly verdictDueS?: (reading: Reading<T>) => number,
  ) {
    this.watches = new Watches(context.temporal, flow, context.polls, (message, fields) =>
      context.log?.warn(message, fields),
    );
    this.archive = new Archive(context.journal, flow);
    context.onClose(() => this.watches.close());
  }

  /** The workflow id for whatever `parts` name. Deployments on other task queues get other ids. */
  workflowIdFor(...parts: unknown[]): string {
    return workflowIdFor(this.flow, this.context.taskQueue, ...parts);
  }

  /** Plans the start of a checked `body`. The workflow id comes from the idempotency key, or is random if there is none. */
  plan(body: unknown, { idempotencyKey: key, sessionId = null, settings }: CreateOptions): Start {
    // The workers may have a receiver that this configuration lacks, so it is left to them unless one is known.
    const events = hasReceivers(this.context.config) || undefined;
    return {
      workflowId: keyedWorkflowId(this.flow, this.context.taskQueue, sessionId, key ?? randomId()),
      keyed: key !== undefined,
      body,
      options: { v: FORMAT_VERSION, since: THIS_RELEASE, at: Date.now(), events, digest: hash(body), settings },
    };
  }

  /** Gives the new resource (201), or the one that this workflow id already made from the same body (200). */
  async create(start: Start): Promise<T['resource']> {
    const created = await this.start(start);
    if (created) return withStatus(201, created);
    const existing = await this.repeatOf(start);
    if (!existing) throw new ParleyError({ code: 'unavailable', message: 'The key has just expired. Send it again.' });
    return existing;
  }

  /** Undefined if the workflow id is taken. Under a key it stays taken after Temporal has forgotten it, or is a 410. */
  async start(start: Start): Promise<T['resource'] | undefined> {
    if (typeof (await this.archive.findByKey(start)) === 'object') return undefined;
    const started = await startResource(this.context, this.flow, start);
    if (started && start.awaited) this.watches.openAhead(this.addressOf(started.resource.id), started.runId);
    return started?.resource;
  }

  /**
   * The resource that an earlier create under the same workflow id made, if there was one. If the create
   * `isLikelyNew`, the journal's word that there was none is enough. Should it be wrong, Temporal refuses the start.
   */
  async repeatOf(start: Start, { isLikelyNew = false } = {}): Promise<T['resource'] | undefined> {
    if (isLikelyNew && this.context.journal && !(await this.archive.findByKey(start))) return undefined;
    const [reading, remembered] = await Promise.all([
      this.find({ workflowId: start.workflowId }),
      this.archive.findByKey(start, { mustBeSure: true }),
    ]);
    const earlier = reading ? { resource: reading.current, digest: reading.start.digest } : remembered;
    if (earlier === 'away' && (await readMark(this.context, 'key', start.workflowId))) {
      const message =
        'This Idempotency-Key has been used, and only the database, which is away, knows to what end. Send it again later.';
      throw new ParleyError({ code: 'unavailable', message });
    }
    if (!earlier || earlier === 'away') return undefined;
    if (earlier.digest !== start.options.digest) throw new ParleyError(KEY_REUSED, { resource: earlier.resource });
    return this.existing(earlier.resource);
  }

  /** Marks 200 what a create has found and not started. Its starter may have died before listing it, so this does. */
  async existing(resource: T['resource']): Promise<T['resource']> {
    const { context } = this;
    const { session_id: sessionId } = this.flow.summarise(resource);
    const target = cancelTargets({}).find(({ workflowType }) => workflowType === this.flow.workflowType);
    if (sessionId && target?.statuses.includes(resource.status)) {
      const hasRow = await context.journal?.storage.ifAvailable(this.archive.find(resource.id).then(Boolean));
      if (!hasRow && !(await unlistedIn(context, sessionId)).includes(resource.id))
        await addUnlisted(context, sessionId, resource.id);
    }
    return withStatus(200, resource);
  }

  async find(address: Address): Promise<Reading<T> | undefined> {
    const read = (): Promise<Reading<T> | undefined> => readNow(this.context.temporal, this.flow, address);
    const dueS = (reading: Reading<T>): number => this.verdictDueS?.(reading) ?? 0;
    const found = await read();
    if (!found || dueS(found) <= 0) return found;
    // A shared watch may be behind what was just read.
    const isJudged = ({ reading }: Watch<T>): boolean => reading.load.events >= found.load.events && dueS(reading) <= 0;
    await this.watches.withWatch(address, async (watch) => watch?.until(() => isJudged(watch), dueS(found)));
    return read();
  }

  /** With `waitS`, waits until the flow has settled. `awaits` can name another goal, from the resource as first seen. */
  async get(
    id: string,
    options: CallOptions = {},
    awaits?: (first: T['resource']) => (resource: T['resource']) => boolean,
  ): Promise<T['resource']> {
    const { waitS, signal } = options;
    if (!waitS) {
      const reading = await this.find(this.addressOf(id));
      const found = reading ? { resource: reading.current } : await this.archive.find(id);
      return withStatus(200, this.requireInScope(found, options).resource);
    }
    const wait = async (watch: Watch<T>): Promise<T['resource']> => {
      const reached = awaits?.(watch.resource) ?? ((resource: T['resource']) => this.flow.settled(resource));
      await watch.until(reached, waitS, signal);
      if (!reached(watch.resource)) await this.context.polls.lastLook(watch);
      return watch.resource;
    };
    return withStatus(200, await this.withWatch(id, options, wait, (archived) => archived, { onlyWaits: true }));
  }

  /** Waits until the flow has settled, however long that takes. */
  async outcome(id: string, options: CallOptions): Promise<T['resource']> {
    const settled = (resource: T['resource']): boolean => this.flow.settled(resource);
    const wait = async (watch: Watch<T>): Promise<T['resource']> => {
      while (!settled(watch.resource) && !watch.closed) {
        if (watch.stopped) throw new ParleyError({ code: 'unavailable', message: 'The client was closed.' });
        await watch.until(settled, Infinity, options.signal);
      }
      return watch.resource;
    };
    return withStatus(200, await this.withWatch(id, options, wait, (archived) => archived, { onlyWaits: true }));
  }

  /** Calls `use` with the resource's shared watch. Throws a 409 for a resource that only the journal still has. */
  watch<R>(
    id: string,
    options: CallOptions,
    use: (watch: Watch<T>) => Promise<R>,
    how?: { onlyWaits: boolean },
  ): Promise<R> {
    const refuse = (resource: T['resource']): never => {
      throw new ParleyError(notActive(`This ${this.flow.name} has ended as ${resource.status}.`), { resource });
    };
    return this.withWatch(id, options, use, refuse, how);
  }

  /** The one way in for a command, whoever sends it and from wherever. */
  async send<Name extends keyof T['commands'] & string>(
    id: string,
    name: Name,
    rawBody: unknown,
    options: CallOptions = {},
    rules: SendRules<T['resource'], Infer<T['commands'][Name]>> = {},
  ): Promise<Sent<T['resource']>> {
    const { context, flow } = this;
    const { storeAs, signal } = options;
    const body = checkBody(flow.commands[name] as T['commands'][Name], rawBody) as Infer<T['commands'][Name]>;
    const receipt = storeAs ??
      rules.stamp ?? { id: commandId(name, body, rules.repeatable ?? false, options.idempotencyKey), at: Date.now() };
    const waitS = rules.awaits ? (options.waitS ?? 0) : 0;
    return this.watch(id, options, async (watch) => {
      // A receipt names one act, such as a tap. If that was refused, delivering it again must not make it count.
      const { refusal } = (storeAs && watch.reading.refused.find(({ id }) => id === storeAs.id)) ?? {};
      if (refusal) throw new ParleyError(refusal, { resource: watch.resource });
      await refuseIfCancelled(context, flow, watch, { name, at: receipt.at });
      await storeCommand(context, flow, watch, { name, body, ...receipt }, rules);
      const onlyStores = storeAs !== undefined || rules.needsNoVerdict?.(watch.resource);
      const verdictWaitS = onlyStores ? 0 : Math.max(VERDICT_WAIT_S, waitS);
      const verdict = await verdictOn(context, flow, watch, receipt, verdictWaitS, {
        signal,
        objection: () => rules.objection?.(watch.reading.resource, body),
      });
      const leftS = waitS - (Date.now() - receipt.at) / 1000;
      if (verdict && rules.awaits) await watch.until(rules.awaits, leftS, signal);
      const resource = withStatus(verdict ? 200 : 202, watch.resource);
      return { resource, result: verdict?.result, commandId: receipt.id };
    });
  }

  /** Brings back a workflow that an operator ended. Gives the time, by Temporal's clock, at which the open run began. */
  async reopen(workflowId: string, reason: string): Promise<number> {
    const reopenedAt = await reopen(this.context.temporal, workflowId, reason);
    // A watch that was reading the old run's end may yet take it for the last.
    this.watches.retire({ workflowId });
    return reopenedAt;
  }

  /** The verdict that applied a command sent with `storeAs`, or undefined if none comes within `waitS`. Throws a refusal. */
  verdict(id: string, receipt: Receipt, waitS: number): Promise<Verdict | undefined> {
    return this.watch(id, {}, (watch) => verdictOn(this.context, this.flow, watch, receipt, waitS));
  }

  async list(query?: ListQuery, options: ViewOptions = {}): Promise<ListPage<T['resource']['status']>> {
    return this.context.catalog.list(
      this.flow as unknown as AnyFlow,
      parse(listQuery(this.flow.statuses), query),
      options,
    );
  }

  /** Calls `use` with the resource's watch. If Temporal has forgotten the resource, gives the journal's copy to `otherwise`. */
  private async withWatch<R>(
    id: string,
    options: CallOptions,
    use: (watch: Watch<T>) => Promise<R>,
    otherwise: (archived: T['resource']) => R,
    how?: { onlyWaits: boolean },
  ): Promise<R> {
    const useIfSeen = async (watch: Watch<T> | undefined): Promise<R> =>
      watch
        ? use(this.requireInScope(watch, options))
        : otherwise(this.requireInScope(await this.archive.find(id), options).resource);
    return this.watches.withWatch(this.addressOf(id), useIfSeen, how);
  }

  private addressOf(id: string): Address {
    const address = typeof id === 'string' ? addressOf(this.flow, id) : undefined;
    if (!address) throw notFound(this.flow.name);
    return address;
  }

  private requireInScope<Found extends { resource: T['resource'] }>(
    found: Found | undefined,
    { scope }: CallOptions,
  ): Found {
    if (!found || (scope && sightOf(scope, found.resource).kind !== 'allowed')) throw notFound(this.flow.name);
    return found;
  }
}

export function isNotFound(error: unknown): boolean {
  return error instanceof ParleyError && error.code === 'not_found';
}

/**
 * Makes a call on one resource, which a person may also reach through a group that it is addressed to. Groups are
 * asked only when the person's sessions do not cover the resource, so that customers never wait for a staff directory.
 */
export async function throughGroups<T extends FlowTypes, Result>(
  resources: Resources<T>,
  id: string,
  options: CallOptions,
  call: (options: CallOptions) => Promise<Result>,
): Promise<Result> {
  const { scope } = options;
  const { config } = resources.context;
  try {
    return await call(options);
  } catch (error) {
    if (!isNotFound(error) || !scope?.subject || scope.names || !config.groups) throw error;
    const member = await admitted(config, scope, await resources.get(id));
    if (!member?.names) throw error;
    return call({ ...options, scope: { ...scope, names: member.names } });
  }
}
