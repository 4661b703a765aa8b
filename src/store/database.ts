import { ParleyError } from '../domain/shared/errors';
import { openStore } from './open';
import type { Store } from './store';

/** A store that is opened when it is first needed, so that a deployment without rooms opens none. */
export class Database {
  private opening?: Promise<Store>;

  constructor(private readonly url: string | undefined) {}

  get configured(): boolean {
    return this.url !== undefined;
  }

  /** Throws unless there is a URL. */
  require(): string {
    if (this.url !== undefined) return this.url;
    const message = 'Rooms need a database. Set `database` in the configuration, or PARLEY_DATABASE_URL.';
    throw new ParleyError({ code: 'unavailable', message });
  }

  /** Lends the store. Any failure is a `ParleyError`, with the driver's own as its cause. */
  async use<T>(work: (store: Store) => Promise<T>): Promise<T> {
    this.opening ??= openStore(this.require()).catch((error: unknown) => {
      this.opening = undefined;
      throw error;
    });
    try {
      return await work(await this.opening);
    } catch (cause) {
      throw new ParleyError(
        { code: 'unavailable', message: "The rooms' database did not answer. Try again." },
        { cause },
      );
    }
  }

  async close(): Promise<void> {
    const { opening } = this;
    this.opening = undefined;
    // One that failed to open has told its users so.
    await (await opening?.catch(() => undefined))?.close();
  }
}
