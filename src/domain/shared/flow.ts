import type { Command, CommandOf, CommandShapes, Verdict } from './commands';
import type { Json } from './json';
import type { Resource, Summary } from './resource';

export type { Resource, Summary };

/** What a flow is given, besides the create body, to make its first state. */
export interface Origin {
  id: string;
  workflowId: string;
  /** The id of the first run. It is the same after a Reset or continue-as-new, and no other workflow has it. */
  firstRunId: string;
  createdAt: number;
  /** When Temporal stored the start, by its own clock. The creator can only guess it, so no view may depend on it. */
  startedAt?: number;
  /** The snapshot of configuration that the creator passed. Absent when started from the Temporal CLI. */
  settings?: Json;
  /** The claim workflow that the creator took for it. */
  claim?: string;
}

/** Work for the outside world. It runs for as long as its key is in `Flow.tasks`, and ends in a report. */
export interface Task {
  key: string;
  /** Work that can take minutes. A run that must continue as new leaves it for the next run to start. */
  slow?: boolean;
  /** The next run can take it over while it is under way, so it never holds up continue-as-new. */
  resumable?: boolean;
}

export interface Alarm {
  at: number;
  /** Shown on the timer in the Temporal UI. */
  label: string;
}

/** An event that a step emits. Each change of status emits a `FLOW.STATUS` event by itself. */
export interface Announcement {
  type: string;
  /** Unique among the resource's events of this type. */
  key: string;
  /** Defaults to the resource. */
  data?: object;
}

export interface Step<State> {
  state: State;
  verdicts?: Verdict[];
  events?: Announcement[];
}

export interface FlowTypes {
  /** Plain JSON, never changed in place. */
  state: unknown;
  resource: Resource;
  commands: CommandShapes;
  task: Task;
  /** What a task ends in. Its `kind` is not `command`, `alarm` or `interrupt`. */
  report: { kind: string };
}

export type Input<T extends FlowTypes> =
  | CommandOf<T['commands']>
  | T['report']
  /** The time that `Flow.alarm` named has come. Every command stored by then has been decided first. */
  | { kind: 'alarm' }
  /** An operator cancelled the workflow. The flow must come to `finished` without waiting for anyone. */
  | { kind: 'interrupt' };

/**
 * The rules of one flow, as pure functions. The rules never start a timer or an activity. After each change, the
 * workflow asks `alarm` and `tasks` what should be running, and makes it so. The state is thus all that a new run needs.
 */
export interface Flow<T extends FlowTypes> {
  /** The noun in messages, and the first part of event types. */
  name: string;
  workflowType: string;
  /** The prefix of its resources' ids. */
  prefix: string;
  /** True where one workflow id serves many resources, so that an id must name the run too. */
  idNamesRun?: boolean;
  /** True where a history could grow without bound. */
  continuesAsNew?: boolean;
  statuses: readonly T['resource']['status'][];
  commands: T['commands'];

  /** The first state. Throws a `ParleyError` for a bad body. Readers call it too, on the stored start event. */
  open(body: unknown, origin: Origin): T['state'];
  /** Never throws. Every command gets exactly one verdict, in this step or a later one. */
  decide(state: T['state'], input: Input<T>, now: number): Step<T['state']>;
  alarm(state: T['state']): Alarm | undefined;
  tasks(state: T['state']): T['task'][];
  /** True while commands and alarms must wait, in order, for a task's report. */
  holds?(state: T['state']): boolean;
  /** True while a refused command may fare differently a moment later, so that a queued repeat is judged too. */
  judgesRepeats?(state: T['state']): boolean;
  /** A number that changes when the flow starts over, as after a Reset. A status reached again is then a new event. */
  epoch?(state: T['state']): number | undefined;
  /** True once the workflow may close. */
  finished(state: T['state']): boolean;

  view(state: T['state']): T['resource'];
  /** For a resource that opens past the flow's first status: how it would have looked there. That is announced too. */
  skipped?(first: T['resource']): T['resource'] | undefined;
  /** Shows a reader the commands that Temporal has stored and no worker has judged yet. */
  withUnjudged?(resource: T['resource'], commands: Command[]): T['resource'];
  /**
   * Only for a flow whose first accepted command settles it, unless a deadline passes first. Gives that deadline. A
   * reader can then judge a command that was stored in time, without waiting for a worker.
   */
  settlesBy?(first: T['state']): number;
  /**
   * Set where an activity's result may hold `changes`, which readers then apply. True if those already show the fields
   * in `set`, so that the workflow need not record them yet.
   */
  isCoveredByResults?(changes: { set?: Record<string, unknown> }, resource: T['resource']): boolean;
  /** The flow's part of a list row, which may have more fields. Keep it small: it lives in the memo. */
  summarise(resource: T['resource']): Pick<Summary, 'session_id' | 'text'>;
  /** Markdown for the Temporal UI: what the workflow waits for, and what to send. */
  explain(state: T['state']): string;
  /** True once the resource has an outcome, which ends a wait. */
  settled(resource: T['resource']): boolean;
  /** How the resource reads once its workflow has been cancelled or terminated. */
  interrupted(resource: T['resource']): T['resource'];
}
