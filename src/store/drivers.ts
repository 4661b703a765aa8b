import { mkdirSync } from 'node:fs';
import { Socket } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  CompiledQuery,
  Kysely,
  PostgresDialect,
  sql,
  SqliteDialect,
  type DatabaseConnection,
  type SqliteDatabase,
} from 'kysely';
import { isRecord } from '../domain/shared/json';
import type { Db } from './schema';

/** What differs between the two databases. */
export interface Driver {
  db: Db;
  /** Keeps other processes from migrating until the transaction ends. */
  lock: (transaction: Db) => Promise<unknown>;
  /** Runs `work`, which must be safe to repeat after a rollback. */
  run<T>(work: () => Promise<T>): Promise<T>;
}

/** How long to wait for a database before saying that it is away. */
const PATIENCE_MS = 10_000;
/** The letters of "parley", as a number that nothing else is likely to lock. */
const MIGRATION_LOCK = 0x7061726c6579;

export async function openPostgres(url: string): Promise<Driver> {
  const { Pool } = await import('pg');
  const pool = new Pool({
    connectionString: url,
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
  // A worker frozen in mid-transaction must not keep its room's row locked.
  const limit = CompiledQuery.raw(`set idle_in_transaction_session_timeout = ${PATIENCE_MS}`);
  const onCreateConnection = async (connection: DatabaseConnection) => void (await connection.executeQuery(limit));
  return {
    db: new Kysely({ dialect: new PostgresDialect({ pool, onCreateConnection }) }),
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

export async function openSqlite(url: string): Promise<Driver> {
  const { default: Database } = await import('libsql');
  const path = url.startsWith('file://') ? fileURLToPath(url) : url.slice('file:'.length);
  mkdirSync(dirname(path), { recursive: true });
  const file = new Database(path, { timeout: 0 });
  await whenUnlocked(() => file.exec('pragma journal_mode = wal; pragma synchronous = full'));
  const database: SqliteDatabase = {
    close: () => file.close(),
    prepare(text) {
      if (text !== 'begin') return file.prepare(text);
      // With the write lock taken at once, no later statement of the transaction can find the file busy.
      const run = () => (file.exec('begin immediate'), { changes: 0, lastInsertRowid: 0 });
      return { reader: false, run, all: () => [], iterate: () => [].values() };
    },
  };
  return {
    db: new Kysely({ dialect: new SqliteDialect({ database }) }),
    lock: async () => undefined,
    run: whenUnlocked,
  };
}
