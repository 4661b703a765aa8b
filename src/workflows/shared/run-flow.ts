import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  defineQuery,
  makeContinueAsNewFunc,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { SharedActivities } from '../../activities/shared';
import { ParleyError } from '../../domain/shared/errors';
import type { Announcement, Flow, FlowTypes, Input } from '../../domain/shared/flow';
import { firstState, storedSummary, SUMMARY_MEMO, type StartOptions } from '../../domain/shared/record';
import { KIB } from '../../domain/shared/text';
import { timestamp } from '../../domain/shared/time';
import { Announcer } from './announcer';
import { Clock } from './clock';
import { Inbox } from './inbox';
import { local } from './local';
import { Recorder } from './recorder';
import { Tasks } from './tasks';

/** How a flow reaches the outside world. */
export interface Effects<T extends FlowTypes> {
  /** Does one task. It is cancelled when the state stops listing it, and otherwise always ends in a report. */
  perform(task: T['task']): Promise<T['report']>;
  /** Looks at the inputs about to be decided, and may put a report before them. */
  foresee?(inputs: Input<T>[], state: T['state']): Promise<T['report'] | undefined>;
  /** Whether `resumable` tasks may be left to the next run. False while replaying a release that waited for them. */
  mayLeaveTasks?(): boolean;
}

/** A run this long continues as new at its next quiet moment. Short runs keep reads and replays quick. */
const LONG_RUN = { events: 500, bytes: 2 * KIB * KIB };
/** A run this long makes a quiet moment, by leaving new commands to the next run. */
const BUSY_RUN = { events: 1000, bytes: 2.5 * KIB * KIB };
/** A run this long starts no more slow tasks either. */
const OVERLONG_RUN = { events: 5000, bytes: 8 * KIB * KIB };
/** Inputs decided between two records, so that no update nears the size limit of a payload. */
const BATCH_SIZE = 100;

function runExceeds({ events, bytes }: typeof LONG_RUN): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength > events || historySize > bytes;
}

/** The durable shell around a flow's rules: signals in, the domain decides, timers and activities out. */
class Shell<T extends FlowTypes> {
  private readonly clock = new Clock();
  private readonly inbox: Inbox<T>;
  private readonly tasks: Tasks<T['task'], T['report']>;
  private readonly recorder: Recorder<T>;
  private readonly announcer: Announcer<T>;
  private resource: T['resource'];
  private events: Required<Announcement>[] = [];
  /** The event of the first status, until it has left. It follows from the start event, so it is not recorded. */
  private opening: Required<Announcement>[] = [];
  private interrupted = false;
  /** True once this run is so long that it will continue as new without waiting for `resumable` tasks. */
  private leavesTasks = false;

  constructor(
    private readonly flow: Flow<T>,
    private readonly effects: Effects<T>,
    private readonly start: StartOptions,
    private state: T['state'],
  ) {
    this.resource = flow.view(state);
    this.inbox = new Inbox(flow, start.carried);
    this.tasks = new Tasks(
      (task) => effects.perform(task),
      (report) => this.inbox.push(report),
    );
    this.recorder = new Recorder(flow, this.resource, start.at !== undefined);
    this.announcer = new Announcer(flow, start.carried?.reached ?? {});
    if (!start.carried) this.opening = [{ ...this.announcer.statusEvent(this.resource, state), data: this.resource }];
  }

  run(): Promise<T['resource']> {
    setHandler(defineQuery('state'), () => this.resource, { description: `The ${this.flow.name}, as REST gives it` });
    this.announcer.listen(() => this.resource);
    this.inbox.listen();
    // An operator's Cancel arrives as an input, so that the flow chooses how to end.
    return CancellationScope.nonCancellable(() => this.loop());
  }

  private async loop(): Promise<T['resource']> {
    const hasReceivers = this.start.events ?? (await local<SharedActivities>('Read settings').parleyHasReceivers());
    do {
      await this.decideAll();
      const at = this.clock.now();
      await this.recorder.record(this.resource, this.inbox.takeVerdicts(), { events: this.events, at });
      this.announce(at, hasReceivers);
      this.act();
      await condition(() => this.hasNews() || this.mayClose());
    } while (this.hasNews() || !this.mayClose());

    if (!this.flow.finished(this.state)) return this.handOver();
    if (this.interrupted) throw new CancelledFailure('Cancelled by an operator');
    return this.resource;
  }

  /** Commands come before the alarm: one that was received in time counts, however late a worker sees it. */
  private async decideAll(): Promise<void> {
    if (this.effects.foresee && this.hasNews()) {
      const alarm: Input<T>[] = this.alarmIsDue() ? [{ kind: 'alarm' }] : [];
      const report = await this.effects.foresee([...this.inbox.ready(this.holding()), ...alarm], this.state);
      if (report) this.decide(report);
    }
    for (let count = 0; count < BATCH_SIZE; count++) {
      const input = this.inbox.take(this.holding()) ?? (this.alarmIsDue() ? { kind: 'alarm' as const } : undefined);
      if (!input) return;
      this.decide(input);
    }
  }

  private decide(input: Input<T>): void {
    const { status } = this.resource;
    const { state, verdicts = [], events = [] } = this.flow.decide(this.state, input, this.clock.now());
    this.state = state;
    this.resource = this.flow.view(state);
    this.interrupted ||= input.kind === 'interrupt';
    for (const verdict of verdicts) this.inbox.settle(verdict, this.flow.judgesRepeats?.(state) ?? false);
    if (this.resource.status !== status) this.note(this.announcer.statusEvent(this.resource, state));
    for (const event of events) this.note(event);
  }

  private note(event: Announcement): void {
    this.events.push({ data: this.resource, ...event });
  }

  private announce(at: number, hasReceivers: boolean): void {
    const opening = this.opening.map((event) => ({ ...event, timestamp: this.resource.created_at }));
    const changes = this.events.map((event) => ({ ...event, timestamp: timestamp(at) }));
    if (hasReceivers) this.announcer.emit([...opening, ...changes]);
    this.opening = [];
    this.events = [];
    this.announcer.wakeWatchers(this.resource);
  }

  /** Makes the running tasks and the timer match the state. */
  private act(): void {
    const { flow, state } = this;
    setCurrentDetails(flow.explain(state));
    this.leavesTasks = this.mayContinue(BUSY_RUN) && this.effects.mayLeaveTasks?.() === true;
    this.tasks.match(flow.tasks(state), this.mayContinue(OVERLONG_RUN));
    if (!flow.finished(state)) this.clock.set(flow.alarm(state));
  }

  private holding(): boolean {
    return (this.flow.holds?.(this.state) ?? false) || this.handingOver();
  }

  /** Nobody's command waits for a slow task, and a backlog too large to carry is worked off first. */
  private handingOver(): boolean {
    if (!this.mayContinue(BUSY_RUN) || this.awaitedTasks().some(({ slow }) => slow)) return false;
    return this.inbox.canBeCarried && !this.stalled();
  }

  /** The tasks under way that must end before this run can. */
  private awaitedTasks(): T['task'][] {
    const leaves = this.leavesTasks && this.mayContinue(BUSY_RUN);
    return this.tasks.underWay.filter(({ resumable }) => !(leaves && resumable));
  }

  /** True where only a further command or an alarm could bring a verdict that is owed. */
  private stalled(): boolean {
    return this.inbox.awaitsVerdicts && this.flow.tasks(this.state).length === 0;
  }

  private mayContinue(after: typeof LONG_RUN): boolean {
    const { flow, state } = this;
    return flow.continuesAsNew === true && !this.interrupted && runExceeds(after) && !flow.finished(state);
  }

  private alarmIsDue(): boolean {
    return !this.holding() && this.clock.isDue(this.flow.alarm(this.state));
  }

  private hasNews(): boolean {
    return this.inbox.hasNews(this.holding()) || this.alarmIsDue();
  }

  private mayClose(): boolean {
    if (this.awaitedTasks().length > 0 || !this.announcer.idle) return false;
    if (this.flow.finished(this.state)) return true;
    return this.mayContinue(LONG_RUN) && !this.inbox.awaitsVerdicts && !this.hasNews();
  }

  /** Temporal refuses this while a signal is unhandled, so no command falls between two runs. */
  private handOver(): Promise<never> {
    const carried = { state: this.state, ...this.inbox.handOver(), reached: this.announcer.reached };
    const continueAsNew = makeContinueAsNewFunc({
      memo: { [SUMMARY_MEMO]: storedSummary(this.flow, this.resource) },
      typedSearchAttributes: workflowInfo().typedSearchAttributes,
    });
    return continueAsNew(null, { at: this.clock.now(), digest: this.start.digest, carried } satisfies StartOptions);
  }
}

/** Runs `flow` as the current workflow. `body` is the REST body that creates its resource. */
export async function runFlow<T extends FlowTypes>(
  flow: Flow<T>,
  body: unknown,
  options: StartOptions | undefined,
  effects: Effects<T>,
): Promise<T['resource']> {
  const { workflowId, firstExecutionRunId: firstRunId, startTime } = workflowInfo();
  const start = options ?? {};
  let state: T['state'];
  try {
    state = firstState(flow, { workflowId, firstRunId, startedAt: startTime.getTime() }, body, start);
  } catch (error) {
    throw error instanceof ParleyError ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
  }
  return new Shell(flow, effects, start, state).run();
}
