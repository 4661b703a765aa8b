import {
  getExternalWorkflowHandle,
  log,
  proxyActivities,
  setHandler,
  defineSignal,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { SharedActivities } from '../../activities/shell';
import {
  deliveryIdOf,
  describeBatch,
  EVENT_WORKFLOW,
  eventId,
  inBatches,
  type EventBatch,
} from '../../domain/shared/events';
import { causeOf } from '../../domain/shared/failures';
import type { Announcement, Flow, FlowTypes } from '../../domain/shared/flow';
import { SESSION_ATTRIBUTE } from '../../domain/shared/record';
import { check } from '../../domain/shared/shape';
import { SETTLED_SIGNAL, WATCH_SIGNAL, watchBody, type Watcher } from '../../domain/shared/commands';

/** Gives the names of the receivers that have yet to get each event, or undefined if that is not known. */
function offerToReceivers(batch: EventBatch): Promise<string[][] | undefined> {
  const { parleyReceivers } = proxyActivities<SharedActivities>({
    summary: `Deliver ${describeBatch(batch)}`,
    scheduleToCloseTimeout: '5s',
    retry: { maximumAttempts: 1 },
  });
  return parleyReceivers(batch).catch(() => undefined);
}

/** The child outlives this workflow, so a receiver that is down holds no resource open. */
function startDelivery(batch: EventBatch, remaining: string[][] | undefined): Promise<unknown> {
  // An event holds its resource's data, so whoever deletes a session's workflows must find it too.
  const session = workflowInfo()
    .typedSearchAttributes.getAll()
    .filter(({ key }) => key.name === SESSION_ATTRIBUTE);
  return startChild(EVENT_WORKFLOW, {
    workflowId: deliveryIdOf(batch),
    args: remaining ? [batch, remaining] : [batch],
    typedSearchAttributes: session,
    parentClosePolicy: 'ABANDON',
    cancellationType: 'ABANDON',
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    staticSummary: `Deliver ${describeBatch(batch)}`,
  });
}

/** The cheaper ways in which a flow may have its events delivered. Without them, each batch starts a child workflow. */
export interface DeliveryEffects {
  /** Whether events are first offered to their receivers in one activity, which costs less than a child workflow. */
  deliversDirectly?(): boolean;
  /** Starts a batch's delivery in the flow's own way. If it gives nothing, or comes to false, a child is started. */
  startDelivery?(batch: EventBatch): Promise<boolean> | undefined;
}

/** Tells the world what a workflow did: events to the host, and the outcome to other workflows that await it. */
export class Announcer<T extends FlowTypes> {
  private watchers: Watcher[] = [];
  private sending = 0;

  constructor(
    private readonly flow: Flow<T>,
    /** How often each status has been reached. */
    readonly reached: Record<string, number>,
    private readonly effects: DeliveryEffects,
  ) {}

  get idle(): boolean {
    return this.sending === 0;
  }

  listen(current: () => T['resource']): void {
    setHandler(defineSignal<[unknown]>(WATCH_SIGNAL), (body) => {
      const watcher = check(watchBody, body);
      if (watcher.ok) this.watchers.push(watcher.value);
      this.wakeWatchers(current());
    });
  }

  /** The event for a status just reached. */
  statusEvent({ status }: T['resource'], state: T['state']): Announcement {
    const count = (this.reached[status] ?? 0) + 1;
    this.reached[status] = count;
    const epoch = this.flow.epoch?.(state);
    return { type: `${this.flow.name}.${status}`, key: epoch === undefined ? String(count) : `${count}_${epoch}` };
  }

  emit(announcements: (Required<Announcement> & { timestamp: string })[]): void {
    const events = announcements.map(({ type, key, timestamp, data }) => {
      const id = eventId(workflowInfo().firstExecutionRunId, type, key);
      return { id, type, timestamp, data };
    });
    for (const batch of inBatches(events)) void this.send(this.deliver(batch));
  }

  wakeWatchers(resource: T['resource']): void {
    if (this.watchers.length === 0 || !this.flow.settled(resource)) return;
    for (const { workflow_id } of this.watchers.filter(({ past }) => past !== resource.status)) {
      void this.send(getExternalWorkflowHandle(workflow_id).signal(SETTLED_SIGNAL, resource.id));
    }
    this.watchers = this.watchers.filter(({ past }) => past === resource.status);
  }

  private async deliver(batch: EventBatch): Promise<void> {
    const starting = this.effects.startDelivery?.(batch);
    // Awaiting nothing would reorder the commands of a released history.
    if (starting && (await starting)) return;
    const remaining = this.effects.deliversDirectly?.() ? await offerToReceivers(batch) : undefined;
    if (!remaining || remaining.flat().length > 0) await startDelivery(batch, remaining);
  }

  /** Keeps the workflow open until `sent` settles. It fails if the event was sent before a Reset, or the watcher has gone. */
  private async send(sent: Promise<unknown>): Promise<void> {
    this.sending++;
    await sent.catch((error: unknown) => log.debug('An announcement was not needed', { cause: causeOf(error) }));
    this.sending--;
  }
}
