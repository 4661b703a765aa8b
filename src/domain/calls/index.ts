import type { Reader } from '../approvals/sight';

export { statusOf, withStatus } from './status';

/** What a caller may see. Anything else looks as if it did not exist. */
export type Scope = Reader & { subject?: string };

/** What REST takes in headers and the query, for one call. */
export interface CallOptions {
  /** The `Idempotency-Key` header. */
  idempotencyKey?: string;
  /** The `wait` parameter: how long to wait for an outcome, in seconds. Default 0. */
  waitS?: number;
  /** What a wait on an action is for. Default: `prepared` while the action is `preparing`, otherwise `outcome`. `finished` waits through `approved` and `submitted`. */
  until?: 'outcome' | 'prepared' | 'finished';
  /** Ends a wait early, by rejecting with the signal's reason. It takes back nothing that was sent. */
  signal?: AbortSignal;
  /** Default: everything. */
  scope?: Scope;
  /** @internal Stores the command under this receipt and returns. Its sender can ask for the verdict later. */
  storeAs?: Receipt;
}

/** A command's id, which makes a repeat harmless, and when it was received. */
export interface Receipt {
  id: string;
  at: number;
}
