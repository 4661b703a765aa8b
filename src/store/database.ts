import { ParleyError } from '../domain/shared/errors';
import { codecOf, type Codec } from './codec';
import type { Driver, DriverOptions } from './drivers';
import { claimFor, OtherNamespaceError } from './namespace';
import type { Db } from './schema';
import type { Store } from './store';

/** Opens `file:PATH` with SQLite or `postgres://…` with PostgreSQL. No SQL library is loaded before this is called. */
export async function openDriver(url: string, codec: Codec = codecOf(), options: DriverOptions = {}): Promise<Driver> {
  const isPostgres = /^postgres(ql)?:\/\//.test(url);
  // The message leaves the URL out, since it may hold a password.
  if (!isPostgres && !/^file:./.test(url)) throw new Error('The database URL must be postgres://… or file:PATH.');
  const { openPostgres, openSqlite } = await import('./drivers.js');
  return isPostgres ? openPostgres(url, codec, options) : openSqlite(url, codec, options);
}

async function storeOn(driver: Driver): Promise<Store> {
  const { Store } = await import('./store.js');
  return new Store(driver);
}

export async function openStore(url: string, codec?: Codec): Promise<Store> {
  return storeOn(await openDriver(url, codec));
}

interface Opened {
  driver: Driver;
  store: Store;
  claimed?: Promise<void>;
}

/** A way into the database, which is opened when it is first needed. */
export class Database {
  private opening?: Promise<Opened>;

  constructor(
    private readonly url: string | undefined,
    /** Called at first use. Default: values are stored as plain JSON. */
    private readonly codec?: () => Codec,
    private readonly options?: DriverOptions,
  ) {}

  get configured(): boolean {
    return this.url !== undefined;
  }

  /** Throws unless there is a URL. */
  require(): string {
    if (this.url !== undefined) return this.url;
    const message = 'Rooms need a database. Set `database` in the configuration, or PARLEY_DATABASE_URL.';
    throw new ParleyError({ code: 'unavailable', message });
  }

  /** Runs `work` on the rooms' store. Any failure is a `ParleyError`, with the driver's own as its cause. */
  use<T>(work: (store: Store) => Promise<T>): Promise<T> {
    return this.withConnection(({ store }) => work(store));
  }

  /** Like `use`, for queries on other tables. `work` is called again if it finds SQLite busy. */
  query<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.withConnection(({ driver }) => driver.run(() => work(driver.db)));
  }

  /** Resolves once every commit so far is on disk. Needed only with `deferFlush`. */
  flush(): Promise<void> {
    return this.withConnection(({ driver }) => driver.flush());
  }

  async close(): Promise<void> {
    const { opening } = this;
    this.opening = undefined;
    // A failure to open has already been thrown to whoever asked.
    await (await opening?.catch(() => undefined))?.store.close();
  }

  private async withConnection<T>(work: (opened: Opened) => Promise<T>): Promise<T> {
    this.opening ??= this.open(this.require()).catch((error: unknown) => {
      this.opening = undefined;
      throw error;
    });
    try {
      const opened = await this.opening;
      await this.claim(opened);
      return await work(opened);
    } catch (cause) {
      if (cause instanceof OtherNamespaceError) throw cause;
      throw new ParleyError({ code: 'unavailable', message: 'The database did not answer. Try again.' }, { cause });
    }
  }

  /** Nothing is read or written before the database is known to be this namespace's. */
  private claim(opened: Opened): Promise<void> {
    const { driver, store } = opened;
    return (opened.claimed ??= store
      .migrate()
      .then(() => driver.run(() => claimFor(driver.db, driver.codec.namespace)))
      .catch((error: unknown) => {
        opened.claimed = undefined;
        throw error;
      }));
  }

  private async open(url: string): Promise<Opened> {
    const driver = await openDriver(url, this.codec?.(), this.options);
    return { driver, store: await storeOn(driver) };
  }
}

/** Migrates a database, and makes it `namespace`'s. Throws if it is another's, or does not answer. */
export async function prepareDatabase(url: string, namespace: string, options?: DriverOptions): Promise<void> {
  const database = new Database(url, () => ({ ...codecOf(), namespace }), options);
  await database.query(async () => undefined).finally(() => database.close());
}
