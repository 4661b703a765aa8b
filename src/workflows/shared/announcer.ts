import {
  getExternalWorkflowHandle,
  log,
  setHandler,
  defineSignal,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { EVENT_WORKFLOW, eventId, inBatches } from '../../domain/shared/events';
import { causeOf } from '../../domain/shared/failures';
import type { Announcement, Flow, FlowTypes } from '../../domain/shared/flow';
import { SESSION_ATTRIBUTE } from '../../domain/shared/record';
import { check } from '../../domain/shared/shape';
import { SETTLED_SIGNAL, WATCH_SIGNAL, watchBody, type Watcher } from '../../domain/shared/watchers';

/** Tells the world what a workflow did: events to the host, and the outcome to other workflows that await it. */
export class Announcer<T extends FlowTypes> {
  private watchers: Watcher[] = [];
  private sending = 0;

  constructor(
    private readonly flow: Flow<T>,
    /** How often each status has been reached. */
    readonly reached: Record<string, number>,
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

  /** Events leave through child workflows that are left to themselves, so a dead receiver holds nothing open. */
  emit(announcements: (Required<Announcement> & { timestamp: string })[]): void {
    const events = announcements.map(({ type, key, timestamp, data }) => {
      const id = eventId(workflowInfo().firstExecutionRunId, type, key);
      return { id, type, timestamp, data };
    });
    // An event holds its resource's data, so whoever deletes a session's workflows must find it too.
    const session = workflowInfo()
      .typedSearchAttributes.getAll()
      .filter(({ key }) => key.name === SESSION_ATTRIBUTE);
    for (const batch of inBatches(events)) {
      const [first, ...rest] = batch;
      void this.send(
        startChild(EVENT_WORKFLOW, {
          workflowId: rest.length === 0 ? first.id : `${first.id}+${rest.length}`,
          args: [batch],
          typedSearchAttributes: session,
          parentClosePolicy: 'ABANDON',
          cancellationType: 'ABANDON',
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
          staticSummary: `Deliver ${first.type}${rest.length === 0 ? '' : ` and ${rest.length} more`}`,
        }),
      );
    }
  }

  wakeWatchers(resource: T['resource']): void {
    if (this.watchers.length === 0 || !this.flow.settled(resource)) return;
    for (const { workflow_id } of this.watchers) {
      void this.send(getExternalWorkflowHandle(workflow_id).signal(SETTLED_SIGNAL, resource.id));
    }
    this.watchers = [];
  }

  /** An event that already left, or a watcher that has gone, is no fault of this workflow. */
  private async send(sent: Promise<unknown>): Promise<void> {
    this.sending++;
    await sent.catch((error: unknown) => log.debug('An announcement was not needed', { cause: causeOf(error) }));
    this.sending--;
  }
}
