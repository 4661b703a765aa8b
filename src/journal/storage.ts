import { sql, type Expression, type RawBuilder, type SqlBool } from 'kysely';
import { poolSizeOf } from '../config';
import type { BaseContext } from '../temporal/context';
import { causeOf } from '../domain/shared/failures';
import { DAY_S } from '../domain/shared/time';
import { codecOf, Database, type Codec, type Db } from '../store';

const DEFAULT_SWEEP_S = 5;
/** How long a create or a command waits for the database, and how long once the database is known to be away. */
const TIMEOUT_MS = { usually: 2000, whileAway: 100 };
/** Nothing is put off for more sweeps than this. */
const FURTHEST_SWEEPS = 13;
const LOG_EVERY_MS = 60_000;

/** The journal's way into the database, and the settings that its parts share. */
export class Storage {
  /** Names this deployment's rows. */
  readonly queue: string;
  readonly codec: Codec;
  readonly sweepMs: number;
  readonly isPostgres: boolean;
  /** Aborts when the client closes. */
  readonly closing = new AbortController();
  readonly database: Database;
  private isAway = false;
  /** How far the database's clock is ahead of this process's. */
  private skewMs = 0;
  private readonly loggedAt = new Map<string, number>();

  constructor(
    readonly context: BaseContext,
    url: string,
  ) {
    this.queue = `${context.temporal.options.namespace}/${context.taskQueue}`;
    this.codec = codecOf(context.temporal);
    this.sweepMs = (context.config.journalSweepS ?? DEFAULT_SWEEP_S) * 1000;
    this.isPostgres = url.startsWith('postgres');
    // Rows that a power cut loses are copied from Temporal again, so most writes need not wait for the disk.
    this.database = new Database(url, () => this.codec, { deferFlush: true, poolSize: poolSizeOf(context.config) });
  }

  get closed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Whether a row's `queue` is of this deployment's namespace, within which alone ids are unique. */
  isInNamespace(queue: string): boolean {
    return queue.startsWith(`${this.context.temporal.options.namespace}/`);
  }

  /** The time by the database's clock, so that one process whose own is wrong misleads no other. */
  now(): number {
    return Date.now() + this.skewMs;
  }

  inSweeps(count: number): number {
    return Math.round(this.now() + count * this.sweepMs);
  }

  /**
   * Matches the rows whose time in `column` came `graceMs` ago. A time further off than any that is ever set counts too:
   * a clock that was wrong has written it.
   */
  isDue(column: 'due_at' | 'check_at', graceMs = 0): Expression<SqlBool> {
    const time = sql.ref(column);
    return sql`(${time} <= ${Math.round(this.now() - graceMs)} or ${time} > ${this.inSweeps(FURTHEST_SWEEPS)})`;
  }

  /** The database's own time, as SQL. */
  get clock(): RawBuilder<number> {
    return this.isPostgres
      ? sql`cast(extract(epoch from statement_timestamp()) * 1000 as bigint)`
      : sql`cast((julianday('now') - 2440587.5) * 86400000 as bigint)`;
  }

  async readClock(): Promise<void> {
    const { now } = await this.query((db) => db.selectNoFrom(this.clock.as('now')).executeTakeFirstOrThrow());
    this.skewMs = Math.round(Number(now) - Date.now());
  }

  /** Resources that ended before this time are not kept. */
  get keptSince(): number {
    return this.now() - (this.context.config.journalDays ?? Infinity) * DAY_S * 1000;
  }

  async query<T>(work: (db: Db) => Promise<T>): Promise<T> {
    const result = await this.database.query(work);
    this.isAway = false;
    return result;
  }

  transaction<T>(work: (transaction: Db) => Promise<T>): Promise<T> {
    return this.query((db) => db.transaction().execute(work));
  }

  /** For work that a request can do without. Gives undefined if the work fails or is slow, and does not cancel it. */
  async ifAvailable<T>(work: Promise<T>, timeoutMs = TIMEOUT_MS.usually): Promise<T | undefined> {
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<never>((_resolve, reject) => {
      const ms = this.isAway ? TIMEOUT_MS.whileAway : timeoutMs;
      timer = setTimeout(() => reject(new Error(`No answer within ${ms} ms`)), ms);
    });
    try {
      return await Promise.race([work, timeout]);
    } catch (error) {
      this.isAway = true;
      this.warn('The database did not answer, so a request went on without the journal', error);
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Undefined, with a warning, for a value that this process's codec cannot read. */
  async decode<T>(text: string, workflowId: string): Promise<T | undefined> {
    try {
      return await this.codec.decode<T>(text, workflowId);
    } catch (error) {
      this.warn('A row of the journal cannot be decoded. Check the payload codec and its keys', error, { workflowId });
      return undefined;
    }
  }

  /** Logs each message at most once a minute, since an outage would repeat it many times a second. */
  warn(message: string, error: unknown, fields: object = {}): void {
    if (this.closed || Date.now() < (this.loggedAt.get(message) ?? 0) + LOG_EVERY_MS) return;
    this.loggedAt.set(message, Date.now());
    // A wrapper's first sentence says whether Temporal or the database failed. The rest is advice for a caller.
    const isWrapper = error instanceof Error && error.cause;
    const cause = isWrapper ? `${error.message.split(/\.(?: |$)/)[0]}: ${causeOf(error.cause)}` : causeOf(error);
    this.context.log?.warn(message, { ...fields, cause });
  }
}
