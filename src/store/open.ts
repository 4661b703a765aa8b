import { codecOf, type Codec } from './codec';
import type { Driver, DriverOptions } from './drivers';
import type { Store } from './store';

/** Opens `file:PATH` with SQLite or `postgres://…` with PostgreSQL. No SQL library is loaded before this is called. */
export async function openDriver(url: string, codec: Codec = codecOf(), options: DriverOptions = {}): Promise<Driver> {
  const isPostgres = /^postgres(ql)?:\/\//.test(url);
  // The message leaves the URL out, since it may hold a password.
  if (!isPostgres && !/^file:./.test(url)) throw new Error('The database URL must be postgres://… or file:PATH.');
  const { openPostgres, openSqlite } = await import('./drivers.js');
  return isPostgres ? openPostgres(url, codec) : openSqlite(url, codec, options);
}

export async function storeOn(driver: Driver): Promise<Store> {
  const { Store } = await import('./store.js');
  return new Store(driver);
}

export async function openStore(url: string, codec?: Codec): Promise<Store> {
  return storeOn(await openDriver(url, codec));
}
