import { getClient } from '@temporalio/activity';
import { ParleyClient } from '../../client';
import type { ServiceContext } from '../shared/service';

/** A client for a service's activities, made when the first of them needs it. */
export class LazyClient {
  private client?: ParleyClient;

  constructor(private readonly context: ServiceContext) {}

  /** No `dataConverter` is passed on, because the worker's Temporal client already applies it. */
  readonly get = (): ParleyClient => {
    const { config, taskQueue } = this.context;
    return (this.client ??= new ParleyClient({ ...config, taskQueue, dataConverter: undefined, client: getClient() }));
  };

  async close(): Promise<void> {
    await this.client?.close();
  }
}
