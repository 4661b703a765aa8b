import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  defineQuery,
  makeContinueAsNewFunc,
  patched,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { SharedActivities } from '../../activities/shell';
import { ParleyError } from '../../domain/shared/errors';
import type { Announcement, Flow, FlowTypes, Input } from '../../domain/shared/flow';
import {
  firstState,
  firstViews,
  RECEIVERS_MARKER,
  THIS_RELEASE,
  storedSummary,
  SUMMARY_MEMO,
  type StartOptions,
} from '../../domain/shared/record';
import { KIB } from '../../domain/shared/text';
import { timestamp } from '../../domain/shared/time';
import { Announcer, type DeliveryEffects } from './announcer';
import { Clock } from './clock';
import { workerHas } from './define';
import { Inbox } from './inbox';
import { local } from './local';
import { startedSince } from './patches';
import { Recorder } from './recorder';
import { Tasks } from './tasks';

/** How a flow reaches the outside world. */
export interface Effects<T extends FlowTypes> extends DeliveryEffects {
  /** Does one task. The task is cancelled when the state stops listing it, and otherwise always ends in a report. */
  perform(task: T['task']): Promise<T['report']>;
  /** May do a new resource's first task within the first workflow task. Not called if a command is already waiting. */
  headStart?(state: T['state']): Promise<T['report'] | undefined>;
  /** Called before each batch of inputs is decided. A report that it gives is decided first. */
  beforeDeciding?(inputs: Input<T>[], state: T['state']): Promise<T['report'] | undefined>;
  /** Called before the resource is recorded, for what must be in place once a reader sees it. */
  beforeRecording?(resource: T['resource']): Promise<void> | undefined;
  /** Whether `resumable` tasks may be left to the next run. False while replaying a release that waited for them. */
  mayLeaveTasks?(): boolean;
}

/** A run this long continues as new as soon as it is idle. Short runs keep reads and replays quick. */
const LONG_RUN = { events: 500, bytes: 2 * KIB * KIB };
/** A run this long stops deciding new commands, and carries them to the next run, so that it becomes idle. */
const BUSY_RUN = { events: 1000, bytes: 2.5 * KIB * KIB };
/** A run this long starts no more slow tasks either. */
const OVERLONG_RUN = { events: 5000, bytes: 8 * KIB * KIB };
/** The most inputs that are decided before the changes are recorded, so that no update nears a payload's size limit. */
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
  /** The first status's event, until it has been sent. Readers derive it from the start event, so it is not recorded. */
  private opening: Required<Announcement>[];
  private hasReceivers: boolean;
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
    this.hasReceivers = start.events ?? false;
    this.inbox = new Inbox(flow, start.carried);
    this.tasks = new Tasks(
      (task) => effects.perform(task),
      (report) => this.inbox.push(report),
    );
    this.recorder = new Recorder(flow, this.resource, start.at !== undefined);
    this.announcer = new Announcer(flow, start.carried?.reached ?? {}, effects);
    const views = start.carried ? [] : firstViews(flow, this.resource);
    this.opening = views.map((data) => ({ ...this.announcer.statusEvent(data, state), data }));
  }

  run(): Promise<T['resource']> {
    setHandler(defineQuery('state'), () => this.resource, { description: `The ${this.flow.name}, as REST gives it` });
    this.announcer.listen(() => this.resource);
    this.inbox.listen();
    // An operator's Cancel arrives as an input, so that the flow chooses how to end.
    return CancellationScope.nonCancellable(() => this.loop());
  }

  private async loop(): Promise<T['resource']> {
    if (this.start.events === undefined && !startedSince('0.3')) {
      this.hasReceivers = await local<SharedActivities>('Read settings').parleyHasReceivers();
    }
    if (this.effects.headStart && !this.hasInput()) {
      const report = await this.effects.headStart(this.state);
      if (report) this.decide(report);
    }
    do {
      await this.decideAll();
      const preparing = this.effects.beforeRecording?.(this.resource);
      // Awaiting nothing would reorder the commands of a released history.
      if (preparing) await preparing;
      const at = this.clock.now();
      await this.recorder.record(this.resource, this.inbox.takeVerdicts(), { events: this.events, at });
      this.announce(at);
      this.syncEffects();
      await condition(() => this.hasInput() || this.mayClose());
    } while (this.hasInput() || !this.mayClose());

    if (!this.flow.finished(this.state)) return this.continueAsNew();
    if (this.interrupted) throw new CancelledFailure('Cancelled by an operator');
    return this.resource;
  }

  /** Commands are decided before the alarm, so a command received in time counts however late a worker sees it. */
  private async decideAll(): Promise<void> {
    if (this.effects.beforeDeciding && this.hasInput()) {
      const alarm: Input<T>[] = this.alarmIsDue() ? [{ kind: 'alarm' }] : [];
      const report = await this.effects.beforeDeciding(
        [...this.inbox.ready(this.holdsCommands()), ...alarm],
        this.state,
      );
      if (report) this.decide(report);
    }
    for (let count = 0; count < BATCH_SIZE; count++) {
      const input =
        this.inbox.take(this.holdsCommands()) ?? (this.alarmIsDue() ? { kind: 'alarm' as const } : undefined);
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
    if (this.resource.status !== status) this.addEvent(this.announcer.statusEvent(this.resource, state));
    for (const event of events) this.addEvent(event);
  }

  private addEvent(event: Announcement): void {
    this.events.push({ data: this.resource, ...event });
  }

  /**
   * Unless the creator said, the first worker that has a receiver turns events on for the rest of the run. A patch's
   * marker records that for replays, so a deployment with no receivers pays nothing to find out.
   */
  private sendsEvents(): boolean {
    const mayTurnOn =
      this.start.events === undefined && (workflowInfo().unsafe.isReplaying || workerHas(RECEIVERS_MARKER));
    return (this.hasReceivers ||= mayTurnOn && patched('parley-receivers'));
  }

  private announce(at: number): void {
    const opening = this.opening.map((event) => ({ ...event, timestamp: this.resource.created_at }));
    const changes = this.events.map((event) => ({ ...event, timestamp: timestamp(at) }));
    const events = [...opening, ...changes];
    if (events.length > 0 && this.sendsEvents()) this.announcer.emit(events);
    this.opening = [];
    this.events = [];
    this.announcer.wakeWatchers(this.resource);
  }

  /** Makes the running tasks and the timer match the state. */
  private syncEffects(): void {
    const { flow, state } = this;
    setCurrentDetails(flow.explain(state));
    this.leavesTasks = this.shouldContinueAsNew(BUSY_RUN) && this.effects.mayLeaveTasks?.() === true;
    this.tasks.match(flow.tasks(state), this.shouldContinueAsNew(OVERLONG_RUN));
    if (!flow.finished(state)) this.clock.set(flow.alarm(state));
  }

  private holdsCommands(): boolean {
    return (this.flow.holds?.(this.state) ?? false) || this.keepsCommandsForNextRun();
  }

  /**
   * True while new commands are being kept for the next run. They are not kept while a slow task would make their
   * senders wait, nor while there are too many to carry.
   */
  private keepsCommandsForNextRun(): boolean {
    if (!this.shouldContinueAsNew(BUSY_RUN) || this.awaitedTasks().some(({ slow }) => slow)) return false;
    return this.inbox.canBeCarried && !this.isStalled();
  }

  /** The tasks under way that must end before this run can. */
  private awaitedTasks(): T['task'][] {
    const leaves = this.leavesTasks && this.shouldContinueAsNew(BUSY_RUN);
    return this.tasks.underWay.filter(({ resumable }) => !(leaves && resumable));
  }

  /** True if a command awaits its verdict, and only a further command or an alarm could bring it. */
  private isStalled(): boolean {
    return this.inbox.awaitsVerdicts && this.flow.tasks(this.state).length === 0;
  }

  private shouldContinueAsNew(after: typeof LONG_RUN): boolean {
    const { flow, state } = this;
    return flow.continuesAsNew === true && !this.interrupted && runExceeds(after) && !flow.finished(state);
  }

  private alarmIsDue(): boolean {
    return !this.holdsCommands() && this.clock.isDue(this.flow.alarm(this.state));
  }

  private hasInput(): boolean {
    return this.inbox.hasInput(this.holdsCommands()) || this.alarmIsDue();
  }

  private mayClose(): boolean {
    if (this.awaitedTasks().length > 0 || !this.announcer.idle) return false;
    if (this.flow.finished(this.state)) return true;
    return this.shouldContinueAsNew(LONG_RUN) && !this.inbox.awaitsVerdicts && !this.hasInput();
  }

  /** Temporal refuses to continue as new while a signal is unhandled, so no command is lost between two runs. */
  private continueAsNew(): Promise<never> {
    const carried = { state: this.state, ...this.inbox.toCarry(), reached: this.announcer.reached };
    const startNextRun = makeContinueAsNewFunc({
      memo: { [SUMMARY_MEMO]: storedSummary(this.flow, this.resource) },
      typedSearchAttributes: workflowInfo().typedSearchAttributes,
    });
    const options: StartOptions = { since: THIS_RELEASE, at: this.clock.now(), digest: this.start.digest, carried };
    return startNextRun(null, options);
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
