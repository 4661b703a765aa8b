import type { Command, Verdict } from './commands';
import type { Flow, FlowTypes, Origin, Resource, Summary } from './flow';
import { resourceId } from './ids';
import type { Json } from './json';

/*
 * What a workflow writes to its history so that it can be read with no worker. A reader opens the flow from the
 * start event and applies each update in turn. These names and forms are stored, so they never change.
 */

export const FORMAT_VERSION = 1;
export const STATUS_ATTRIBUTE = 'ParleyStatus';
export const SESSION_ATTRIBUTE = 'ParleySession';
/** The memo field that holds the list row. */
export const SUMMARY_MEMO = 'parley';
/** The memo field that holds the latest small update. */
export const UPDATE_MEMO = 'parley_update';
/** The local activity whose result is an update too large for the memo. */
export const RECORD_ACTIVITY = 'parleyRecord';

/** A session's id as it is indexed. Temporal's SQL index can store `"` and `\` but never matches them. */
export function sessionKeyword(sessionId: string): string {
  return sessionId.replace(/["\\]/g, '_');
}

interface Keyword {
  key: { name: string; type: 'KEYWORD' };
  value: string;
}

export function keywordsFor(status: string, sessionId: string | null): Keyword[] {
  const keyword = (name: string, value: string): Keyword => ({ key: { name, type: 'KEYWORD' }, value });
  const session = sessionId === null ? [] : [keyword(SESSION_ATTRIBUTE, sessionKeyword(sessionId))];
  return [keyword(STATUS_ATTRIBUTE, status), ...session];
}

/** Only the session's attribute, for a workflow that must be found by it before a worker has run it. */
export function sessionKeywords(sessionId: string): Keyword[] {
  return keywordsFor('', sessionId).filter(({ key }) => key.name === SESSION_ATTRIBUTE);
}

/** The releases that changed a workflow, oldest first. */
export const RELEASES = ['0.2', '0.3'] as const;
export type Release = (typeof RELEASES)[number];
export const THIS_RELEASE = RELEASES.at(-1) as Release;

/** A workflow's optional second argument. The first is the REST body that creates it. */
export interface StartOptions extends Pick<Origin, 'settings' | 'claim'> {
  /** The creator's `FORMAT_VERSION`, by which a later release can recognise old start events. Absent means 1. */
  v?: number;
  /** When the request was received. Present exactly when the creator also set the memo and search attributes. */
  at?: number;
  /** The release that started the run, from 0.3 on. No earlier code has written to its history. */
  since?: Release;
  /** Whether anything receives events. When absent, the workers' configuration decides. */
  events?: boolean;
  /** A hash of the body, to tell a repeat from a reused `Idempotency-Key`. */
  digest?: string;
  /** What the previous run handed over when it continued as new. */
  carried?: Carried;
}

export interface Carried {
  state: unknown;
  /** The latest commands that were applied. */
  applied: Verdict[];
  /** The commands that were received but not yet decided. */
  queued?: Command[];
  /** How often each status has been reached, for event ids. */
  reached: Record<string, number>;
}

export interface Changes {
  /** Fields of the resource with new values. */
  set?: Record<string, unknown>;
  /** Lists of the resource, with the items added to their ends. */
  append?: Record<string, Json[]>;
}

/** An event that an update set off. Its data is `data`, or else the updated resource with these changes. */
export interface RecordedEvent extends Changes {
  type: string;
  key: string;
  data?: object;
  /** Lists of the updated resource, each with the length that it had at this event. */
  lengths?: Record<string, number>;
}

/** The result of an activity that tells readers how it changed the resource. See `Flow.isCoveredByResults`. */
export interface ResultWithChanges {
  changes?: Changes;
}

export interface Update extends Changes {
  verdicts?: Verdict[];
  /** Absent where there were none, and in what 0.1.0 recorded. */
  events?: RecordedEvent[];
  /** The time of the events. */
  at?: number;
}

export interface Run {
  workflowId: string;
  firstRunId: string;
  startedAt: number;
}

/** The state that a run begins with. The workflow and its readers both call this, so that they agree. */
export function firstState<T extends FlowTypes>(
  flow: Flow<T>,
  run: Run,
  body: unknown,
  start: StartOptions,
): T['state'] {
  if (start.carried) return start.carried.state;
  const { workflowId, firstRunId, startedAt } = run;
  const id = resourceId(flow, workflowId, firstRunId);
  const createdAt = typeof start.at === 'number' ? start.at : startedAt;
  const { settings, claim } = start;
  return flow.open(body, { id, workflowId, firstRunId, createdAt, startedAt, settings, claim });
}

/** A new resource as it looks at each status that its start announces. */
export function firstViews<T extends FlowTypes>(flow: Flow<T>, first: T['resource']): T['resource'][] {
  const skipped = flow.skipped?.(first);
  return skipped ? [skipped, first] : [first];
}

/** A list row as it is stored. It lacks `id` where the creator could not know it before the run began. */
export type StoredSummary = Omit<Summary, 'id' | 'workflow_id'> & { v: number; id?: string };

export function storedSummary<T extends FlowTypes>(flow: Flow<T>, resource: T['resource']): StoredSummary {
  const { id, status, created_at } = resource;
  return { v: FORMAT_VERSION, id, status, created_at, ...flow.summarise(resource) };
}

function same(a: unknown, b: unknown): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

/** What turns `before` into `after`. A resource keeps all its fields, with `null` where there is no value. */
export function changesBetween<R extends Resource>(before: R, after: R): Changes {
  const update: Changes = {};
  for (const [field, value] of Object.entries(after) as [keyof R & string, unknown][]) {
    const old: unknown = before[field];
    if (same(old, value)) continue;
    const grew = Array.isArray(old) && Array.isArray(value) && old.every((item, index) => same(item, value[index]));
    if (grew) (update.append ??= {})[field] = value.slice(old.length) as Json[];
    else (update.set ??= {})[field] = value;
  }
  return update;
}

export function applyChanges<R extends Resource>(resource: R, { set, append = {} }: Changes): R {
  const lists = resource as unknown as Record<string, Json[]>;
  const grown = Object.entries(append).map(([field, items]) => [field, [...(lists[field] ?? []), ...items]] as const);
  return { ...resource, ...set, ...Object.fromEntries(grown) };
}

/**
 * What a workflow tells its worker's journal, through a sink. `started`: it has begun, and has recorded nothing yet.
 * `events`: it has recorded a change that the feed must show. `quiet`: it has recorded some other change.
 */
export type Notice = 'started' | 'events' | 'quiet';

export type JournalSinks = { parleyJournal: { notify(notice: Notice): void } };

/**
 * The name of an activity that the plugin registers, and nobody calls, on a worker that uses Worker Versioning. A
 * workflow has no other way to tell, and Temporal refuses a versioning behaviour from any other worker.
 */
export const VERSIONED_MARKER = 'parleyWorkerIsVersioned';
/** The same, on a worker whose configuration has a receiver of events. */
export const RECEIVERS_MARKER = 'parleyWorkerHasReceivers';
