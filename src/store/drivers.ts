import { mkdirSync } from 'node:fs';
import { Socket } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  CompiledQuery,
  Kysely,
  PostgresDialect,
  PostgresDriver,
  sql,
  SqliteDialect,
  type DatabaseConnection,
  type PostgresDialectConfig,
  type SqliteDatabase,
} from 'kysely';
import { isRecord } from '../domain/shared/json';
import type { Codec } from './codec';
import type { Db } from './schema';

/** What differs between the two databases. */
export interface Driver {
  db: Db;
  codec: Codec;
  /** Keeps other processes from migrating until the transaction ends. */
  lock: (transaction: Db) => Promise<unknown>;
  /** Runs `work`, which must be safe to repeat after a rollback. */
  run<T>(work: () => Promise<T>): Promise<T>;
}

/** How long to wait for a database before saying that it is away. */
const PATIENCE_MS = 10_000;
/** The letters of "parley", as a number that nothing else is likely to lock. */
const MIGRATION_LOCK = 0x7061726c6579;

/**
 * A process that freezes in mid-transaction must not keep its rows locked. The limit is set for each transaction,
 * because behind a pooler such as PgBouncer a session's setting would reach other clients.
 */
class TimeLimitedDriver extends PostgresDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    const begin = `begin; set local idle_in_transaction_session_timeout = ${PATIENCE_MS}`;
    await connection.executeQuery(CompiledQuery.raw(begin));
  }
}

function postgresDialect(config: PostgresDialectConfig): PostgresDialect {
  return Object.assign(new PostgresDialect(config), { createDriver: () => new TimeLimitedDriver(config) });
}

export async function openPostgres(url: string, codec: Codec): Promise<Driver> {
  const { Pool, TypeOverrides, types } = await import('pg');
  // Parley's bigints are times and counts, which a number holds exactly.
  const parsers = new TypeOverrides();
  parsers.setTypeParser(types.builtins.INT8, Number);
  const pool = new Pool({
    connectionString: url,
    types: parsers,
    connectionTimeoutMillis: PATIENCE_MS,
    // A silent server loses its connection. `query_timeout` would hand it back to the pool in mid-transaction.
    stream() {
      const socket: Socket = new Socket().setTimeout(2 * PATIENCE_MS, () => socket.destroy());
      return socket;
    },
    allowExitOnIdle: true,
  });
  // A broken connection fails its own query and leaves the pool. With no listener it would also end the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  return {
    db: new Kysely({ dialect: postgresDialect({ pool }) }),
    codec,
    lock: (transaction) => sql`select pg_advisory_xact_lock(${sql.lit(MIGRATION_LOCK)})`.execute(transaction),
    run: (work) => work(),
  };
}

/** SQLite's own wait for a lock blocks the whole process, which may be the one that holds it. So wait out here. */
async function whenUnlocked<T>(work: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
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

export async function openSqlite(url: string, codec: Codec): Promise<Driver> {
  const { default: Database } = await import('libsql');
  const path = url.startsWith('file://') ? fileURLToPath(url) : url.slice('file:'.length);
  mkdirSync(dirname(path), { recursive: true });
  const file = new Database(path, { timeout: 0 });
  // Without `secure_delete`, what an erasure deletes would stay in the file's free pages.
  await whenUnlocked(() =>
    file.exec('pragma journal_mode = wal; pragma synchronous = full; pragma secure_delete = on'),
  );
  // libsql leaves a write that found the file busy in progress, which blocks the connection's later commits. So every
  // write is in a transaction that has taken the write lock first, and only that taking can find the file busy.
  const locked = <T>(write: () => T): T => (file.inTransaction ? write() : file.transaction(write).immediate());
  const database: SqliteDatabase = {
    close: () => file.close(),
    prepare(text) {
      if (text === 'begin') {
        const run = () => (file.exec('begin immediate'), { changes: 0, lastInsertRowid: 0 });
        return { reader: false, run, all: () => [], iterate: () => [].values() };
      }
      const statement = file.prepare(text);
      if (!/^(insert|update|delete)\b/i.test(text)) return statement;
      return {
        reader: statement.reader,
        run: (values) => locked(() => statement.run(values)),
        all: (values) => locked(() => statement.all(values)),
        iterate: (values) => locked(() => statement.all(values)).values(),
      };
    },
  };
  return {
    db: new Kysely({ dialect: new SqliteDialect({ database }) }),
    codec,
    lock: async () => undefined,
    run: whenUnlocked,
  };
}
