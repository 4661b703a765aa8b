import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { withinDeadline } from '../../config/deadline';
import { hash } from '../../temporal/hash';
import { IF_STARTED, rpc } from '../../temporal/rpc';
import type { ParleyConfig, Webhook } from '../../config';
import { EVENT_TYPES, matchesType } from '../../domain/journal/feed';
import {
  deliveryIdOf,
  describeBatch,
  EVENT_WORKFLOW,
  type EventBatch,
  type ParleyEvent,
} from '../../domain/shared/events';
import { causeOf } from '../../domain/shared/failures';
import { sessionKeywords } from '../../domain/shared/record';
import { backoffS, retryAfterMs } from '../../domain/shared/time';
import { describeResult, isSuccess, postSigned } from '../http';
import { ASSUMED_MS, DeliverySlots, LONGEST_BACKOFF_S } from './delivery-slots';

const DELIVERY_TIMEOUT_MS = 15_000;
/** A fifth of a worker's default activity slots, so that slow receivers leave room for the work that has an outcome. */
const MAX_IN_FLIGHT = 20;
/** How long the first try at a batch of events may take. */
const FIRST_TRY_MS = 3000;
/** A local activity holds its workflow task's slot, so it serves only very quick receivers, and few do so at once. */
const LOCAL = { meanMs: 100, atOnce: 8 };
/** A receiver that asks for longer by mistake is not cut off for days. */
const LONGEST_RETRY_AFTER_MS = 3_600_000;

export interface Receiver {
  /** Enters the history, so it holds nothing of a URL, which may hold a secret. */
  name: string;
  wants(type: string): boolean;
  deliver(event: ParleyEvent): Promise<unknown>;
}

type PacedReceiver = Receiver & { slots: DeliverySlots };

class WebhookError extends Error {
  constructor(
    message: string,
    readonly retryAfterMs: number,
  ) {
    super(message);
  }
}

/** Cards and chats have statuses too, which are no host's business. */
const isPublic = (type: string): boolean => EVENT_TYPES.includes(type);

function toReceiver({ url = '', secret, events = ['*'] }: Webhook): Receiver {
  return {
    name: `webhook-${hash(url).slice(0, 8)}`,
    wants: (type) => isPublic(type) && matchesType(events, type),
    async deliver(event) {
      const result = await postSigned({ url, secret, id: event.id, body: event, timeoutMs: DELIVERY_TIMEOUT_MS });
      if (isSuccess(result)) return;
      const header = result.kind === 'replied' ? result.retryAfter : undefined;
      const waitMs = Math.min(retryAfterMs(header, Date.now()), LONGEST_RETRY_AFTER_MS);
      throw new WebhookError(describeResult(result), waitMs);
    },
  };
}

function tryAgain(type: string, message: string, inMs: number, details?: string[]): ApplicationFailure {
  return ApplicationFailure.create({ type, message, details, nextRetryDelay: inMs, category: 'BENIGN' });
}

/** Starts the workflow that delivers a batch, unless it has been started before. */
export async function startDelivery(
  { temporal, taskQueue }: { temporal: Client; taskQueue: string },
  batch: EventBatch,
  sessionId: string | null,
  workflowId = deliveryIdOf(batch),
): Promise<void> {
  const start = (): Promise<unknown> =>
    temporal.workflow.start(EVENT_WORKFLOW, {
      workflowId,
      taskQueue,
      args: [batch],
      typedSearchAttributes: sessionId === null ? [] : sessionKeywords(sessionId),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      staticSummary: `Deliver ${describeBatch(batch)}`,
    });
  await rpc(temporal, start, IF_STARTED);
}

/** Where events go: `onEvent`, the webhooks, and any receivers of Parley's own. */
export class Receivers {
  private readonly all: PacedReceiver[];
  private localCalls = 0;

  constructor(config: ParleyConfig, own: Receiver[] = []) {
    const hook: Receiver = { name: 'onEvent', wants: isPublic, deliver: async (event) => config.onEvent?.(event) };
    const hosts = [...(config.onEvent ? [hook] : []), ...(config.webhooks ?? []).map(toReceiver)];
    const share = Math.ceil(MAX_IN_FLIGHT / hosts.length);
    this.all = [
      ...hosts.map((receiver) => ({ ...receiver, slots: new DeliverySlots(share) })),
      ...own.map((receiver) => ({ ...receiver, slots: new DeliverySlots(MAX_IN_FLIGHT) })),
    ];
  }

  /**
   * Gives, for each event, the names of the receivers that have yet to get it. A receiver that has been quick gets its
   * events at once, which saves an activity and a workflow task for each.
   */
  async deliverToQuick(events: ParleyEvent[], isLocal: boolean): Promise<string[][]> {
    const remaining = events.map(
      ({ type }) => new Set(this.all.filter((each) => each.wants(type)).map(({ name }) => name)),
    );
    if (!isLocal || this.localCalls < LOCAL.atOnce) {
      const deadline = Date.now() + FIRST_TRY_MS;
      const serve = async (receiver: PacedReceiver): Promise<void> => {
        for (const [index, event] of events.entries()) {
          const isQuick = receiver.slots.isQuickerThan(isLocal ? LOCAL.meanMs : ASSUMED_MS);
          if (!isQuick || Date.now() > deadline - FIRST_TRY_MS / 2) return;
          if (remaining[index]?.has(receiver.name) && !(await send(receiver, event, deadline))) {
            remaining[index].delete(receiver.name);
          }
        }
      };
      if (isLocal) this.localCalls++;
      // Whatever fails here is left to its own activity, which reports the cause.
      await Promise.allSettled(this.all.filter((each) => this.hasOwnName(each)).map(serve));
      if (isLocal) this.localCalls--;
    }
    return remaining.map((names) => [...names]);
  }

  /** Two webhooks with one URL share a name, and that URL gets each event once. */
  private hasOwnName(receiver: Receiver): boolean {
    return this.all.every((other) => other === receiver || other.name !== receiver.name);
  }

  async deliver(event: ParleyEvent, name: string): Promise<void> {
    const receiver = this.all.find((candidate) => candidate.name === name && candidate.wants(event.type));
    if (!receiver) throw ApplicationFailure.retryable(`This worker has no receiver ${name}`, 'no_receiver');
    const busy = await send(receiver, event).catch((error: unknown) => {
      throw undelivered(event, name, error);
    });
    if (busy) throw tryAgain('busy', `${name} is busy`, busy.retryInMs);
  }
}

function askedWaitMs(error: unknown): number {
  return error instanceof WebhookError ? error.retryAfterMs : 0;
}

function send(receiver: PacedReceiver, event: ParleyEvent, deadline?: number): ReturnType<DeliverySlots['use']> {
  return receiver.slots.use(async () => {
    try {
      await withinDeadline(deadline ?? Date.now() + DELIVERY_TIMEOUT_MS, () => receiver.deliver(event));
    } catch (error) {
      receiver.slots.pause(askedWaitMs(error));
      throw error;
    }
  });
}

/** Temporal's own count of attempts includes those that found no slot, so real failures are counted in a heartbeat. */
function undelivered(event: ParleyEvent, receiver: string, error: unknown): ApplicationFailure {
  const context = Context.current();
  const failures = Number(context.info.heartbeatDetails ?? 0) + 1;
  context.heartbeat(failures);
  const cause = causeOf(error);
  context.log.warn('An event was not delivered', { event: event.id, receiver, failures, cause });
  const waitMs = Math.max(askedWaitMs(error), backoffS(failures, 1, LONGEST_BACKOFF_S) * 1000);
  // A codec encrypts a failure's details but not its message, and the cause may quote the event.
  return tryAgain('undelivered', `${receiver} did not take it`, waitMs, [cause]);
}
