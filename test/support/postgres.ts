import { randomUUID } from 'node:crypto';
import { Client } from 'pg';

/** A server on which tests may create databases. Without one, the tests that need it are skipped. */
export const POSTGRES_URL = process.env.PARLEY_TEST_POSTGRES_URL;

async function administer(statement: string) {
  const client = new Client({ connectionString: POSTGRES_URL });
  await client.connect();
  try {
    await client.query(statement);
  } finally {
    await client.end();
  }
}

export interface Outage {
  /** Cuts every connection to the database and refuses new ones. */
  begin(): Promise<void>;
  end(): Promise<void>;
}

/** Lends the URL of a new, empty database. */
export async function withPostgres<T>(use: (url: string, outage: Outage) => Promise<T>): Promise<T> {
  const name = `parley_test_${randomUUID().replaceAll('-', '')}`;
  const url = new URL(POSTGRES_URL!);
  url.pathname = `/${name}`;
  await administer(`create database ${name}`);
  try {
    return await use(url.href, {
      async begin() {
        await administer(`alter database ${name} allow_connections false`);
        await administer(`select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '${name}'`);
      },
      end: () => administer(`alter database ${name} allow_connections true`),
    });
  } finally {
    await administer(`drop database ${name} with (force)`);
  }
}
