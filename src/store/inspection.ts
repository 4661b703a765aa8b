import { accessSync, constants, existsSync } from 'node:fs';
import { sql } from 'kysely';
import { isRecord } from '../domain/shared/json';
import { codecOf } from './codec';
import { openDriver } from './database';
import { sqlitePath } from './drivers';
import { missingMigrations } from './migrations';
import { checkOwner } from './namespace';
import type { Db } from './schema';

export type DatabaseState = 'ready' | 'empty' | 'behind' | 'read_only';

function isMissingTable(error: unknown): boolean {
  return isRecord(error) && (error.code === '42P01' || /no such table/.test(String(error.message)));
}

async function mayWrite(db: Db, file: string | undefined): Promise<boolean> {
  if (file === undefined) {
    const may = sql<{ may: boolean }>`select current_setting('transaction_read_only') = 'off'
      and has_table_privilege('parley_journal_heads', 'update') as may`;
    return (await may.execute(db)).rows[0]?.may === true;
  }
  try {
    accessSync(file, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Only reads, and creates no file. Throws if the database does not answer, or is another namespace's. */
export async function inspectDatabase(url: string, namespace: string): Promise<DatabaseState> {
  const file = url.startsWith('file:') ? sqlitePath(url) : undefined;
  if (file !== undefined && !existsSync(file)) return 'empty';
  const driver = await openDriver(url, codecOf(), { readOnly: true, poolSize: 1 });
  try {
    if ((await driver.run(() => missingMigrations(driver))).length > 0) return 'behind';
    await driver.run(() => checkOwner(driver.db, namespace));
    return (await mayWrite(driver.db, file)) ? 'ready' : 'read_only';
  } catch (error) {
    if (isMissingTable(error)) return 'empty';
    throw error;
  } finally {
    await driver.db.destroy();
  }
}
