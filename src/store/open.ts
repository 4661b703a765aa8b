import type { Store } from './store';

/** Opens `file:PATH` with SQLite or `postgres://…` with PostgreSQL. No SQL library is loaded before this is called. */
export async function openStore(url: string): Promise<Store> {
  const isPostgres = /^postgres(ql)?:\/\//.test(url);
  // The message leaves the URL out, since it may hold a password.
  if (!isPostgres && !/^file:./.test(url)) throw new Error('The database URL must be postgres://… or file:PATH.');
  const [{ openPostgres, openSqlite }, { Store }] = await Promise.all([import('./drivers.js'), import('./store.js')]);
  return new Store(await (isPostgres ? openPostgres(url) : openSqlite(url)));
}
