import { mkdirSync, realpathSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { Socket } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  CompiledQuery,
  Kysely,
  PostgresAdapter,
  PostgresDialect,
  PostgresDriver,
  sql,
  SqliteDialect,
  type DatabaseConnection,
  type PostgresDialectConfig,
  type PostgresPool,
  type SqliteDatabase,
  type SqliteStatement,
} from 'kysely';
import type { Pool } from 'pg';
import { isRecord } from '../domain/shared/json';
import type { Codec } from './codec';
import type { Db } from './schema';

/** What differs between the two databases. */
export interface Driver {
  db: Db;
  codec: Codec;
  /** Keeps other processes from migrating until the transaction ends. On PostgreSQL it gives the schema's name. */
  lockSchema(transaction: Db): Promise<string | undefined>;
  /** Runs `work`, which must be safe to repeat after a rollback. */
  run<T>(work: () => Promise<T>): Promise<T>;
  /** Resolves once every commit so far, by any process, would survive a power cut. */
  flush(): Promise<void>;
}

export interface DriverOptions {
  /**
   * Lets a commit on SQLite return before it is on disk, since the process is blocked while it waits for that. The
   * commit still survives a killed process. Call `flush` before anything depends on it surviving a power cut.
   */
  deferFlush?: boolean;
  /** The most connections to PostgreSQL. */
  poolSize?: number;
  /** Opens a SQLite file that exists, and leaves it as it is. */
  readOnly?: boolean;
}

/** How long to wait for a database before saying that it is away. */
const TIMEOUT_MS = 10_000;
/** The letters of "parley", as a number that nothing else is likely to lock. */
const MIGRATION_LOCK = 0x7061726c6579;
const MAX_PREPARED_STATEMENTS = 200;

/**
 * A process that freezes in mid-transaction must not keep its rows locked. The limit is set for each transaction,
 * because behind a pooler such as PgBouncer a session's setting would reach other clients.
 */
const LIMIT_IDLE_TIME = `set local idle_in_transaction_session_timeout = ${TIMEOUT_MS}`;

class TimeLimitedDriver extends PostgresDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw(`begin; ${LIMIT_IDLE_TIME}`));
  }
}

/** Kysely's migration lock belongs to a session, so behind a pooler it may never be released. `lockSchema` replaces it. */
class AdapterWithoutLock extends PostgresAdapter {
  override async acquireMigrationLock(): Promise<void> {}
  override async releaseMigrationLock(): Promise<void> {}
}

function postgresDialect(config: PostgresDialectConfig): PostgresDialect {
  return Object.assign(new PostgresDialect(config), {
    createDriver: () => new TimeLimitedDriver(config),
    createAdapter: () => new AdapterWithoutLock(),
  });
}

async function lockPostgresSchema(transaction: Db): Promise<string | undefined> {
  await sql.raw(LIMIT_IDLE_TIME).execute(transaction);
  const lock = sql<{
    name: string;
  }>`select pg_advisory_xact_lock(${sql.lit(MIGRATION_LOCK)}), current_schema() as name`;
  return (await lock.execute(transaction)).rows[0]?.name;
}

type Pg = typeof import('pg');

function newPool({ Pool, TypeOverrides, types }: Pg, url: string, max?: number): Pool {
  // Parley's bigints are times and counts, which a number holds exactly.
  const parsers = new TypeOverrides();
  parsers.setTypeParser(types.builtins.INT8, Number);
  const pool = new Pool({
    connectionString: url,
    max,
    types: parsers,
    connectionTimeoutMillis: TIMEOUT_MS,
    // A silent server loses its connection. `query_timeout` would hand it back to the pool in mid-transaction.
    stream() {
      const socket: Socket = new Socket().setTimeout(2 * TIMEOUT_MS, () => socket.destroy());
      return socket;
    },
    allowExitOnIdle: true,
  });
  // A broken connection fails its own query and leaves the pool. With no listener it would also end the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  return pool;
}

const pools = new Map<string, { pool: Pool; users: number }>();

/**
 * A process has one pool for a database, even if it runs a worker, an API and the host's own client. The last of them to
 * close ends it. A pool may have a single connection, so whoever holds one must never wait for a second.
 */
function sharedPool(pg: Pg, url: string, size?: number): PostgresPool {
  const key = `${size} ${url}`;
  const shared = pools.get(key) ?? { pool: newPool(pg, url, size), users: 0 };
  pools.set(key, shared);
  shared.users++;
  return {
    connect: () => shared.pool.connect(),
    async end() {
      if (--shared.users > 0) return;
      pools.delete(key);
      await shared.pool.end();
    },
  };
}

export async function openPostgres(url: string, codec: Codec, { poolSize }: DriverOptions): Promise<Driver> {
  const pg = await import('pg');
  return {
    db: new Kysely({ dialect: postgresDialect({ pool: async () => sharedPool(pg, url, poolSize) }) }),
    codec,
    lockSchema: lockPostgresSchema,
    run: (work) => work(),
    flush: async () => undefined,
  };
}

/** Retries while the file is busy. SQLite's own wait would block the whole process, which may itself hold the lock. */
async function whenUnlocked<T>(work: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const busy = isRecord(error) && String(error.code).startsWith('SQLITE_BUSY');
      if (!busy || Date.now() > deadline) throw error;
      await delay(1 + Math.random() * 10);
    }
  }
}

type SqliteFile = InstanceType<typeof import('libsql')>;

/** The statements that take the write lock. */
const LOCKING = new Map([
  ['begin', 'begin immediate'],
  // libsql would keep its copy of the whole file in memory.
  ['vacuum', 'pragma temp_store = file; vacuum; pragma temp_store = default'],
]);

/**
 * libsql leaves a write that found the file busy in progress, which blocks the connection's later commits. So every
 * write runs in a transaction that has taken the write lock first, and only taking that lock can find the file busy.
 */
function prepareLocked(file: SqliteFile, text: string): SqliteStatement {
  const script = LOCKING.get(text);
  if (script) {
    const run = () => (file.exec(script), { changes: 0, lastInsertRowid: 0 });
    return { reader: false, run, all: () => [], iterate: () => [].values() };
  }
  const statement = file.prepare(text);
  if (!/^(insert|update|delete)\b/i.test(text)) return statement;
  const locked = <T>(write: () => T): T => (file.inTransaction ? write() : file.transaction(write).immediate());
  return {
    reader: statement.reader,
    run: (values) => locked(() => statement.run(values)),
    all: (values) => locked(() => statement.all(values)),
    iterate: (values) => locked(() => statement.all(values)).values(),
  };
}

/** Kysely prepares a statement for each query, which can cost more than running it. So statements are reused. */
function withStatementCache(file: SqliteFile): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    prepare(text) {
      if (statements.size >= MAX_PREPARED_STATEMENTS) statements.clear();
      const statement = statements.get(text) ?? prepareLocked(file, text);
      statements.set(text, statement);
      return statement;
    },
    close() {
      statements.clear();
      file.close();
    },
  };
}

export function sqlitePath(url: string): string {
  return url.startsWith('file://') ? fileURLToPath(url) : url.slice('file:'.length);
}

export async function openSqlite(url: string, codec: Codec, { deferFlush, readOnly }: DriverOptions): Promise<Driver> {
  const { default: Database } = await import('libsql');
  const path = sqlitePath(url);
  mkdirSync(dirname(path), { recursive: true });
  const file = new Database(readOnly ? `${pathToFileURL(path).href}?mode=ro` : path, { timeout: 0 });
  // Without `secure_delete`, what an erasure deletes would stay in the file's free pages. `scrub` does the rest.
  const pragmas = ['journal_mode = wal', `synchronous = ${deferFlush ? 'normal' : 'full'}`, 'secure_delete = on'];
  if (!readOnly) await whenUnlocked(() => file.exec(pragmas.map((pragma) => `pragma ${pragma}`).join('; ')));
  return {
    db: new Kysely({ dialect: new SqliteDialect({ database: withStatementCache(file) }) }),
    codec,
    // Every transaction has already locked the whole file.
    lockSchema: async () => undefined,
    run: whenUnlocked,
    async flush() {
      // Commits that are not on disk yet are all in the write-ahead log. SQLite holds no lock on that file, so closing
      // it here releases none.
      const log = await open(`${realpathSync(path)}-wal`, 'r+');
      await log.datasync().finally(() => log.close());
    },
  };
}
