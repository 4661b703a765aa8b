import { ledgerOf, settleByHistory } from '../../client/limits';
import { contextOf } from '../../client/parley-client';
import type { ClientContext } from '../../client/context';
import { rest } from '../../config/deadline';
import { allLimits } from '../../config/limits';
import { flowOfType, FLOWS, type AnyFlow } from '../../temporal/flows';
import { decodeSignal, DecodeError, eventsOf, millisOf, type HistoryEvent } from '../../temporal/history';
import { Reading } from '../../temporal/reading';
import { isAnyOf, quote } from '../../temporal/list-index/query';
import type { IndexedRun } from '../../temporal/list-index/visibility';
import { hasReceivers } from '../../config';
import { connectorChannel } from '../../config/connectors';
import { PHRASES } from '../../connectors/shared/phrases';
import { chatFlow, isOverheard, type ReceivedMessage } from '../../domain/chats/flow';
import { readStamp } from '../../domain/shared/commands';
import { deliveryIdOf, inBatches } from '../../domain/shared/events';
import { causeOf } from '../../domain/shared/failures';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import type { Address } from '../../domain/shared/ids';
import { check } from '../../domain/shared/shape';
import { DAY_S, timestamp } from '../../domain/shared/time';
import { Projection } from '../../journal/projection';
import { ChatStreams } from '../connectors/chat-streams';
import { startDelivery } from './receivers';
import type { Service, ServiceContext } from '../worker/service';

/*
 * A Terminate runs no code, so the workers look for terminated runs and say what those could not: a resource's last
 * events, and to each sender whom a chat had yet to get to, that they should write again. Both start workflows whose ids
 * follow from the history, so any number of workers may do so for one run. An action's charges are settled too.
 */

const LOOK_EVERY_S = 5;
/** A worker that starts looks back for as long as an event is retried. Later looks allow for an index that lags. */
const LOOK_BACK_MS = { first: 3 * DAY_S * 1000, later: 5 * 60_000 };
/** The reasons that an erasure and a deletion give. Nothing may be made of what such a run held. */
const BEING_DELETED = ['Erased', 'Delete workflow execution'];
/** Until one of these activities has ended, a workflow's events have not been handed over. */
const SENDS_EVENTS = ['parleyReceivers', 'parleyAwaitCommit'];

interface TerminatedRun<T extends FlowTypes> {
  /** Has read only the start event. */
  reading: Reading<T>;
  history: HistoryEvent[];
}

async function readRun<T extends FlowTypes>(
  { temporal }: ClientContext,
  flow: Flow<T>,
  address: Address,
): Promise<TerminatedRun<T> | undefined> {
  const events: HistoryEvent[] = [];
  for await (const event of eventsOf(temporal, address)) events.push(event);
  const [start, ...history] = events;
  const reason = history.at(-1)?.workflowExecutionTerminatedEventAttributes?.reason ?? '';
  const reading = start && !BEING_DELETED.includes(reason) && (await Reading.begin(temporal, flow, address, start));
  return reading ? { reading, history } : undefined;
}

/** The id of the event that scheduled the activity which `event` ends. */
function activityEndedBy(event: HistoryEvent): string | undefined {
  const ending =
    event.activityTaskCompletedEventAttributes ??
    event.activityTaskFailedEventAttributes ??
    event.activityTaskTimedOutEventAttributes;
  return ending?.scheduledEventId?.toString();
}

/** Gives the run's events from the last moment at which it had handed all that it knew of to their receivers. */
async function unsentEvents(flow: AnyFlow, { reading, history }: TerminatedRun<FlowTypes>): Promise<Projection> {
  const { firstRunId, digest, carried } = reading.start;
  const projection = new Projection(flow, reading.resource, firstRunId, digest).begin(
    reading.resource,
    carried?.reached,
  );
  projection.runId = reading.address.runId ?? firstRunId;
  projection.announced.status = reading.resource.status;
  /** The activities that offer events to receivers, until the workflow has acted on their results. */
  const offers = new Map<string, 'open' | 'ended'>();
  let hasJustRun = false;
  for (const event of history) {
    const ended = activityEndedBy(event);
    if (ended ?? event.workflowTaskScheduledEventAttributes ?? event.workflowExecutionTerminatedEventAttributes) {
      if (hasJustRun && offers.size === 0) projection.events.length = 0;
      hasJustRun = false;
    }
    if (ended && offers.has(ended)) offers.set(ended, 'ended');
    if (SENDS_EVENTS.includes(event.activityTaskScheduledEventAttributes?.activityType?.name ?? '')) {
      offers.set(String(event.eventId), 'open');
    }
    if (event.workflowTaskCompletedEventAttributes) {
      hasJustRun = true;
      for (const [id, offer] of offers) if (offer === 'ended') offers.delete(id);
    }
    const update = await reading.take(event);
    if (update) projection.apply(update, millisOf(event.eventTime));
    projection.historyLength = Number(event.eventId);
  }
  return projection.finish(reading.resource, true, millisOf(history.at(-1)?.eventTime));
}

async function sendLastEvents(context: ClientContext, flow: AnyFlow, address: Address): Promise<void> {
  const run = await readRun(context, flow, address);
  if (!run) return;
  const { events, resource } = await unsentEvents(flow, run);
  // A Reset terminates a run too, and its successor speaks for itself.
  if (await run.reading.successor()) return;
  const { session_id } = flow.summarise(resource);
  const whole = events.flatMap(({ id, type, at, data }) => (data ? { id, type, timestamp: timestamp(at), data } : []));
  // Across a Reset, another run may send as many events, with the same first one and another ending.
  for (const batch of inBatches(whole))
    await startDelivery(context, batch, session_id, `${deliveryIdOf(batch)}_${address.runId}`);
}

/** The messages are not routed after all: the chat no longer knows which cards their senders had seen. */
async function tellUnroutedSenders(context: ClientContext, address: Address): Promise<void> {
  const run = await readRun(context, chatFlow, address);
  const channel = run && connectorChannel(context.config, run.reading.resource.channel);
  if (!run || !channel) return;
  const { reading, history } = run;

  const received = new Map<string, ReceivedMessage>();
  const receive = (name: string, body: unknown, id: string, receivedAt: number): void => {
    const message = check(chatFlow.commands.message, body);
    if (name === 'message' && message.ok && !received.has(id)) received.set(id, { ...message.value, receivedAt });
  };
  for (const { name, body, id, at } of reading.start.carried?.queued ?? []) receive(name, body, id, at);
  const routings = new Set<string | undefined>();
  /** How many commands the chat had taken when it last routed a message. */
  let done = reading.applied.length;
  for (const event of history) {
    await reading.take(event);
    if (event.activityTaskScheduledEventAttributes?.activityType?.name === 'parleyRouteMessage') {
      routings.add(String(event.eventId));
    }
    if (event.activityTaskCompletedEventAttributes && routings.has(activityEndedBy(event)))
      done = reading.applied.length;
    const signal = event.workflowExecutionSignaledEventAttributes;
    if (!signal) continue;
    const [body, stamp] = await decodeSignal(context.temporal, signal.input?.payloads, address);
    const { id, at = millisOf(event.eventTime) } = readStamp(stamp);
    if (id !== undefined) receive(signal.signalName ?? '', body, id, at);
  }
  if (await reading.successor()) return;

  for (const { id } of reading.applied.slice(0, done)) received.delete(id);
  const streams = new ChatStreams(context, reading.resource);
  const unrouted = [...received.values()].filter((message) => !isOverheard(message));
  for (const message of unrouted) await streams.answer(message, PHRASES[channel.language].unavailable);
}

/** False if the run is to be tried again. */
async function speakFor(context: ClientContext, { workflowType, workflowId, runId }: IndexedRun): Promise<boolean> {
  const flow = flowOfType(workflowType);
  try {
    if (flow?.name === 'action' && allLimits(context.config).length > 0) {
      // The ledger's own sweep comes to it in the end.
      await ledgerOf(context)
        .heldBy(runId)
        .then((lines) => settleByHistory(context, lines))
        .catch(() => undefined);
    }
    if (!hasReceivers(context.config)) return true;
    await (flow
      ? sendLastEvents(context, flow, { workflowId, runId })
      : tellUnroutedSenders(context, { workflowId, runId }));
    return true;
  } catch (error) {
    context.log?.warn("A terminated workflow's last messages were not sent", { workflowId, cause: causeOf(error) });
    return error instanceof DecodeError;
  }
}

async function watchTerminations(context: ClientContext, signal: AbortSignal): Promise<void> {
  const types = [...FLOWS, chatFlow].map(({ workflowType }) => workflowType);
  const query = `TaskQueue = ${quote(context.taskQueue)} AND ${isAnyOf('WorkflowType', types)} AND ExecutionStatus = 'Terminated'`;
  let since = Date.now() - LOOK_BACK_MS.first;
  let spokenFor = new Set<string>();

  async function look(): Promise<void> {
    const next = { since: Date.now() - LOOK_BACK_MS.later, spokenFor: new Set<string>() };
    for await (const runs of context.visibility.runs(`${query} AND CloseTime >= ${quote(timestamp(since))}`)) {
      for (const run of runs) {
        signal.throwIfAborted();
        if (spokenFor.has(run.runId) || (await speakFor(context, run))) next.spokenFor.add(run.runId);
        else next.since = since;
      }
    }
    ({ since, spokenFor } = next);
  }

  const everyMs = (context.config.journalSweepS ?? LOOK_EVERY_S) * 1000;
  while (await rest(everyMs, signal, { ref: false })) {
    await look().catch((error: unknown) => {
      if (!signal.aborted) context.log?.warn('Could not look for terminated workflows', { cause: causeOf(error) });
    });
  }
}

export function terminationService({ config }: ServiceContext): Service {
  const stopping = new AbortController();
  return {
    activities: {},
    async start({ parley }) {
      if (hasReceivers(config) || allLimits(config).length > 0)
        void watchTerminations(contextOf(parley), stopping.signal);
    },
    stop: async () => stopping.abort(),
  };
}
