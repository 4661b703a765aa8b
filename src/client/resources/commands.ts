import { VERDICT_WAIT_S, type Stamp, type Verdict } from '../../domain/shared/commands';
import { KEY_REUSED, notActive, ParleyError, type Refusal } from '../../domain/shared/errors';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import type { Address } from '../../domain/shared/ids';
import { isRecord } from '../../domain/shared/json';
import { parse, type Shape } from '../../domain/shared/shape';
import { jsonBytes, KIB } from '../../domain/shared/text';
import { timestamp } from '../../domain/shared/time';
import type { BaseContext } from '../../temporal/context';
import type { Receipt } from '../../domain/calls';
import { hash, randomId } from '../../temporal/hash';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import type { Watch } from '../../temporal/watch';
import type { ClientContext } from '../context';

/** A run holds 51,200 events, 10,000 signals and 50 MiB, and what a command sets off adds several times its own size. */
const BACKLOG_LIMIT = { events: 25_000, signals: 8000, unjudged: 1000, bytes: 12 * KIB * KIB };
const ENDING_LIMIT = { events: 48_000, signals: 9000, unjudged: 9000, bytes: 30 * KIB * KIB };

const EVENTS_PER_COMMAND = 10;
/** With no verdict for this long, the workers are down or behind, and so is the journal. */
const NUDGE_AFTER_S = 1;

/** How one command is sent. */
export interface CommandRules<Resource, Body> {
  /** The same body can be meant twice, as with a post. Only the same `Idempotency-Key` then makes it a repeat. */
  repeatable?: boolean;
  /** The command ends the resource, so it is taken even when the backlog is too full for others. */
  ends?: boolean | ((resource: Resource, body: Body, context: BaseContext) => boolean | Promise<boolean>);
  /** The bytes that judging it may add to the history, besides its own. Default 0. */
  weight?: (resource: Resource) => number;
  /** Gives a refusal that no later state could lift. No signal is then sent, so the caller needs no worker to hear it. */
  objection?: (resource: Resource, body: Body) => Refusal | undefined;
}

export interface Outgoing<Body> extends Receipt {
  name: string;
  body: Body;
}

const checkedBy = new WeakMap<object, Shape<unknown>>();

/** Parses a body, unless it is what this gave before. So a route, a client's method and `send` check it once between them. */
export function checkBody<Body>(shape: Shape<Body>, given: unknown): Body {
  if (isRecord(given) && checkedBy.get(given) === shape) return given as Body;
  const body = parse(shape, given);
  if (isRecord(body)) checkedBy.set(body, shape);
  return body;
}

/**
 * A command's id: equal for two sends exactly when the second repeats the first. Under a key it is `KEY.BODY`, so that
 * the key's use with another body shows. Two senders can use the same key.
 */
export function commandId(name: string, body: unknown, repeatable: boolean, key: string | undefined): string {
  if (!repeatable) return hash(name, body);
  return key === undefined ? randomId() : `${hash(name, key, isRecord(body) ? body.by : null)}.${hash(body)}`;
}

/** Each command that has no verdict yet is counted with what judging it will add: some events, and `weight` bytes. */
function isOverloaded<T extends FlowTypes>(
  { reading: { load }, sending }: Watch<T>,
  bytes: number,
  weight: number,
  limit: typeof BACKLOG_LIMIT,
): boolean {
  const signals = load.signals + sending.signals;
  const unjudged = Math.max(signals - load.verdicts, 0);
  return (
    signals >= limit.signals ||
    unjudged >= limit.unjudged ||
    load.events + unjudged * EVENTS_PER_COMMAND >= limit.events ||
    load.bytes + sending.bytes + bytes + unjudged * weight > limit.bytes
  );
}

function appliedOn<T extends FlowTypes>({ reading }: Watch<T>, id: string): Verdict | undefined {
  return reading.applied.findLast((verdict) => verdict.id === id);
}

function whyClosed<T extends FlowTypes>(flow: Flow<T>, { closed, resource }: Watch<T>): Refusal | undefined {
  return closed ? notActive(`This ${flow.name} has ended as ${resource.status}.`) : undefined;
}

function reject<T extends FlowTypes>({ resource }: Watch<T>, refusal: Refusal | undefined): void {
  if (refusal) throw new ParleyError(refusal, { resource });
}

/** True once Temporal has the command. Undefined if the run has closed. */
export function signalCommand(
  { temporal }: BaseContext,
  { workflowId, runId }: Address,
  { name, body, id, at }: Outgoing<unknown>,
): Promise<true | undefined> {
  const stamp: Stamp = { id, at: timestamp(at) };
  const handle = temporal.workflow.getHandle(workflowId, runId);
  return rpc(temporal, () => handle.signal(name, body, stamp).then(() => true), IF_MISSING);
}

/** Resolves once Temporal has the command, or has applied it before. It needs no worker. Throws a refusal. */
export async function storeCommand<T extends FlowTypes, Body>(
  context: BaseContext,
  flow: Flow<T>,
  watch: Watch<T>,
  { name, body, id, at }: Outgoing<Body>,
  rules: CommandRules<T['resource'], Body>,
): Promise<void> {
  const tooLate = (): Refusal | undefined => rules.objection?.(watch.reading.resource, body) ?? whyClosed(flow, watch);
  if (appliedOn(watch, id)) return;
  const keyPart = id.slice(0, id.indexOf('.') + 1);
  if (keyPart && watch.reading.applied.some((verdict) => verdict.id.startsWith(keyPart))) reject(watch, KEY_REUSED);
  reject(watch, tooLate());

  const bytes = jsonBytes(body);
  const weight = rules.weight?.(watch.resource) ?? 0;
  if (isOverloaded(watch, bytes, weight, BACKLOG_LIMIT)) {
    const ends = typeof rules.ends === 'function' ? await rules.ends(watch.resource, body, context) : rules.ends;
    if (!ends || isOverloaded(watch, bytes, weight, ENDING_LIMIT)) {
      const message = `This ${flow.name} has more commands than it can take for now. Check that a worker is running.`;
      reject(watch, { code: 'backlog_full', message });
    }
  }

  const { workflowId, runId } = watch.reading.address;
  const address = { workflowId, runId: flow.idNamesRun ? runId : undefined };
  watch.sending.signals++;
  watch.sending.bytes += bytes;
  const stored = await signalCommand(context, address, { name, body, id, at }).finally(() => {
    watch.sending.signals--;
    watch.sending.bytes -= bytes;
  });
  if (stored) return;

  await watch.until(() => appliedOn(watch, id) !== undefined, VERDICT_WAIT_S);
  if (appliedOn(watch, id)) return;
  const message = `This ${flow.name} was changing runs. Send the request again.`;
  reject(watch, watch.closed ? tooLate() : { code: 'unavailable', message });
}

/** The verdict that applied a stored command, or undefined if none comes within `waitS`. Throws a refusal. */
export async function verdictOn<T extends FlowTypes>(
  { journal }: ClientContext,
  flow: Flow<T>,
  watch: Watch<T>,
  { id, at }: Receipt,
  waitS: number,
  { signal, objection }: { signal?: AbortSignal; objection?: () => Refusal | undefined } = {},
): Promise<Verdict | undefined> {
  const refused = (): Refusal | undefined =>
    watch.reading.refused.findLast((verdict) => verdict.id === id && verdict.at === at)?.refusal;
  const isJudged = (): boolean => Boolean(appliedOn(watch, id) ?? refused());
  const firstS = journal && flow.settlesBy && waitS >= NUDGE_AFTER_S ? NUDGE_AFTER_S : 0;
  if (firstS > 0) {
    // This goes on if the caller hangs up, since the command counts all the same.
    await watch.until(isJudged, firstS);
    if (!isJudged()) void journal?.nudges.send([watch.id]);
  }
  await watch.until(isJudged, waitS - firstS, signal);
  const applied = appliedOn(watch, id);
  if (!applied) reject(watch, refused() ?? (watch.closed ? (objection?.() ?? whyClosed(flow, watch)) : undefined));
  return applied;
}
