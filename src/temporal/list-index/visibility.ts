import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { temporal as proto } from '@temporalio/proto';
import { ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type { Log } from '../../domain/shared/log';
import { STATUS_ATTRIBUTE, SUMMARY_MEMO, type StoredSummary } from '../../domain/shared/record';
import { decode, millisOf } from '../history';
import { BAD_CURSOR } from '../catalog';
import { hasCode, rpc } from '../rpc';
import { inSessions, isAnyOf } from './query';

/** Temporal allows a namespace 10 list calls a second. This leaves room for a second process and for operators. */
const DEFAULT_LIST_CALLS_PER_S = 4;
/** Calls that may go out at once after a quiet spell. */
const BURST = 2;
const MAX_QUEUE_MS = 5000;

/** Spaces calls out to a steady rate. */
class RateLimiter {
  /** When the calls made so far would have ended, had they gone out at the steady rate. */
  private busyUntil = 0;

  constructor(private readonly callsPerS: number) {}

  /** Waits until the next call may go out. Throws a 429 if that would take long. */
  async acquire(): Promise<void> {
    const now = performance.now();
    const gap = 1000 / this.callsPerS;
    const wait = this.busyUntil - (BURST - 1) * gap - now;
    if (wait > MAX_QUEUE_MS)
      throw new ParleyError({ code: 'rate_limited', message: 'Too many lists. Ask less often.' });
    this.busyUntil = Math.max(this.busyUntil, now) + gap;
    if (wait > 0) await pause(wait);
  }
}

/** One run in Temporal's list index. */
export interface IndexRow {
  workflowType: string;
  workflowId: string;
  runId: string;
  startedAt: number;
  /** True if the run did not come to its own end, so that its summary may be out of date, or a Reset may follow it. */
  endedAbnormally: boolean;
  /** Absent for a workflow that an operator started and no worker has seen yet. */
  summary?: StoredSummary;
  /** True if this process cannot decode the run's memo. */
  unreadable: boolean;
}

/** A run as the index shows it which no codec is needed for. */
export interface IndexedRun extends Pick<IndexRow, 'workflowType' | 'workflowId' | 'runId'> {
  closed: boolean;
  /** Its `ParleyStatus`. */
  status?: string;
  /** Still encoded. */
  memo?: Record<string, proto.api.common.v1.IPayload>;
}

type RunInfo = proto.api.workflow.v1.IWorkflowExecutionInfo;

function toIndexedRun({ type, execution, closeTime, searchAttributes, memo }: RunInfo): IndexedRun {
  const status = searchAttributes?.indexedFields?.[STATUS_ATTRIBUTE]?.data;
  return {
    workflowType: type?.name ?? '',
    workflowId: execution?.workflowId ?? '',
    runId: execution?.runId ?? '',
    closed: millisOf(closeTime) > 0,
    memo: memo?.fields ?? undefined,
    status: status ? String(JSON.parse(Buffer.from(status).toString())) : undefined,
  };
}

/** A run that began this much later than its resource is not its first, whatever the clocks' skew. */
const LATER_RUN_MS = 1000;

/** True for a run made by continue-as-new or by a Reset. */
export function isLaterRun({ startedAt, summary }: IndexRow): boolean {
  return startedAt - Date.parse(summary?.created_at ?? '') > LATER_RUN_MS;
}

export interface IndexPage {
  rows: IndexRow[];
  next?: string;
}

/** The most rows that Temporal gives in one call. */
const MAX_PAGE_SIZE = 1000;
/** The most sessions or ids in one merged query: few enough that their rows usually fit in one page. */
const MAX_POOLED = 200;
const GRPC_INVALID_ARGUMENT = 3;
/** Failed, Canceled, Terminated and TimedOut, in Temporal's `WorkflowExecutionStatus`. */
const ABNORMAL_ENDINGS = [3, 4, 5, 7];

export const SKIPPED_RUN = 'Skipped a workflow that cannot be decoded. Check the payload codec and its keys.';

/** A query's rows in some sessions, or with some workflow ids. */
export interface NarrowedQuery {
  query: string;
  by: 'session' | 'workflow';
  values: string[];
}

export function queryOf({ query, by, values }: NarrowedQuery): string {
  const term = by === 'session' ? inSessions(values) : isAnyOf('WorkflowId', values);
  return `${query} AND ${term}`;
}

/** Temporal's list index, asked at a pace that it allows, in as few calls as will serve everyone. */
export class Visibility {
  private readonly limiter: RateLimiter;
  private readonly calls = new Map<string, Promise<IndexPage>>();
  /** For each query, the call that is waiting for its turn and can still take on more values. */
  private readonly pools = new Map<string, { values: Set<string>; rows: Promise<IndexPage> }>();

  constructor(
    private readonly temporal: Client,
    callsPerS = DEFAULT_LIST_CALLS_PER_S,
    private readonly log?: Log,
  ) {
    this.limiter = new RateLimiter(callsPerS);
  }

  /** Callers who want the same page share one call. */
  page(query: string, size: number, token?: string): Promise<IndexPage> {
    const key = JSON.stringify([query, size, token]);
    const call =
      this.calls.get(key) ??
      this.limiter
        .acquire()
        .then(() => this.fetch(query, size, token))
        .finally(() => this.calls.delete(key));
    this.calls.set(key, call);
    return call;
  }

  /** Serves many people who each poll their own few rows. Their queries are merged while they wait for the limiter. */
  async firstPage(selection: NarrowedQuery, size: number): Promise<IndexPage> {
    const { by, values } = selection;
    const pooled = await this.pooled(selection, size);
    const rows = pooled.rows.filter((row) =>
      values.includes(by === 'session' ? (row.summary?.session_id ?? '') : row.workflowId),
    );
    return pooled.next === undefined && rows.length <= size ? { rows } : this.page(queryOf(selection), size);
  }

  /** Every row of `query`, a page at a time. */
  async *all(query: string): AsyncGenerator<IndexRow> {
    let token: string | undefined;
    do {
      const page = await this.page(query, MAX_PAGE_SIZE, token);
      yield* page.rows;
      token = page.next;
    } while (token !== undefined);
  }

  /** Every run of `query`, a page at a time, without decoding anything. */
  async *runs(query: string): AsyncGenerator<IndexedRun[]> {
    let token: string | undefined;
    do {
      await this.limiter.acquire();
      const { executions, next } = await this.list(query, MAX_PAGE_SIZE, token);
      yield executions.map(toIndexedRun);
      token = next;
    } while (token !== undefined);
  }

  async count(query: string): Promise<number> {
    await this.limiter.acquire();
    const request = { namespace: this.temporal.options.namespace, query };
    return Number(
      (await rpc(this.temporal, () => this.temporal.workflowService.countWorkflowExecutions(request))).count,
    );
  }

  private pooled(selection: NarrowedQuery, size: number): Promise<IndexPage> {
    const key = `${selection.by} ${selection.query}`;
    const waiting = this.pools.get(key);
    if (waiting && waiting.values.size < MAX_POOLED) {
      for (const value of selection.values) waiting.values.add(value);
      return waiting.rows;
    }
    const values = new Set(selection.values);
    const rows = this.limiter
      .acquire()
      .finally(() => this.pools.get(key)?.values === values && this.pools.delete(key))
      .then(() =>
        this.fetch(queryOf({ ...selection, values: [...values] }), Math.min((size + 1) * values.size, MAX_PAGE_SIZE)),
      );
    this.pools.set(key, { values, rows });
    return rows;
  }

  private async fetch(query: string, pageSize: number, token?: string): Promise<IndexPage> {
    const { executions, next } = await this.list(query, pageSize, token);
    return { rows: await Promise.all(executions.map((info) => this.toRow(info))), next };
  }

  private async list(
    query: string,
    pageSize: number,
    token?: string,
  ): Promise<{ executions: RunInfo[]; next?: string }> {
    const { temporal } = this;
    const nextPageToken = token === undefined ? undefined : Buffer.from(token, 'base64url');
    const request = { namespace: temporal.options.namespace, query, pageSize, nextPageToken };
    const reply = await rpc(temporal, () => temporal.workflowService.listWorkflowExecutions(request), {
      when: (error) => token !== undefined && hasCode(error, GRPC_INVALID_ARGUMENT),
      give: undefined,
    });
    if (!reply) throw new ParleyError(BAD_CURSOR);
    return {
      executions: reply.executions,
      next: reply.nextPageToken?.length ? Buffer.from(reply.nextPageToken).toString('base64url') : undefined,
    };
  }

  private async toRow(info: RunInfo): Promise<IndexRow> {
    const workflowId = info.execution?.workflowId ?? '';
    const stored = info.memo?.fields?.[SUMMARY_MEMO];
    const decoded = await decode(this.temporal, stored ? [stored] : [], { workflowId }).catch((error: unknown) =>
      this.log?.warn(SKIPPED_RUN, { workflowId, cause: causeOf(error) }),
    );
    const summary = decoded?.[0];
    return {
      workflowType: info.type?.name ?? '',
      workflowId,
      runId: info.execution?.runId ?? '',
      startedAt: millisOf(info.startTime),
      endedAbnormally: ABNORMAL_ENDINGS.includes(Number(info.status)),
      summary: isRecord(summary) ? (summary as StoredSummary) : undefined,
      unreadable: !decoded,
    };
  }
}
