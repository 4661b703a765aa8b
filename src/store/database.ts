import { ParleyError } from '../domain/shared/errors';
import type { Codec } from './codec';
import type { Driver } from './drivers';
import { openDriver, storeOn } from './open';
import type { Db } from './schema';
import type { Store } from './store';

interface Opened {
  driver: Driver;
  store: Store;
}

/** A pool of connections that is opened when it is first needed. */
export class Database {
  private opening?: Promise<Opened>;

  constructor(
    private readonly url: string | undefined,
    /** Called at first use. Default: values are stored as plain JSON. */
    private readonly codec?: () => Codec,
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

  /** Lends the rooms' store. Any failure is a `ParleyError`, with the driver's own as its cause. */
  use<T>(work: (store: Store) => Promise<T>): Promise<T> {
    return this.lend(({ store }) => work(store));
  }

  /** Like `use`, for queries on other tables. `work` is called again if it finds SQLite busy. */
  query<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.lend(async ({ driver, store }) => {
      await store.migrate();
      return driver.run(() => work(driver.db));
    });
  }

  async close(): Promise<void> {
    const { opening } = this;
    this.opening = undefined;
    // One that failed to open has told its users so.
    await (await opening?.catch(() => undefined))?.store.close();
  }

  private async lend<T>(work: (opened: Opened) => Promise<T>): Promise<T> {
    this.opening ??= this.open(this.require()).catch((error: unknown) => {
      this.opening = undefined;
      throw error;
    });
    try {
      return await work(await this.opening);
    } catch (cause) {
      throw new ParleyError({ code: 'unavailable', message: 'The database did not answer. Try again.' }, { cause });
    }
  }

  private async open(url: string): Promise<Opened> {
    const driver = await openDriver(url, this.codec?.());
    return { driver, store: await storeOn(driver) };
  }
}
