import type { Client } from '@temporalio/client';
import type { ParleyConfig } from '../config';
import type { Log } from '../domain/shared/log';

/** What a process brings to a `ParleyClient`. */
export interface BaseContext {
  temporal: Client;
  config: ParleyConfig;
  taskQueue: string;
  log?: Log;
  /** Registers work for `ParleyClient.close`. */
  onClose(cleanUp: () => void | Promise<void>): void;
}
