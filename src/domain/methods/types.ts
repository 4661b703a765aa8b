import type { Token } from '../calls/results';
import type { ListPage } from '../journal/lists';

export type * from '../calls/results';

/** The last argument of every method. */
export interface RequestOptions {
  /** The same key with the same body is a repeat, even after a restart. Default: a new key for each call. */
  idempotencyKey?: string;
  /** Seconds to wait for an outcome, which may be `Infinity`. Default 0. */
  waitS?: number;
  /** Ends the call early, by rejecting with the signal's reason. It takes back nothing that was sent. */
  signal?: AbortSignal;
}

/** The options of `actions.get`. */
export interface ActionWaitOptions extends RequestOptions {
  /** What `waitS` waits for. Default: the prompt while the action is `preparing`, and otherwise the outcome. `finished` waits through `approved` and `submitted`. */
  until?: 'prepared' | 'outcome' | 'finished';
}

/** The options of the methods that follow a stream of events. */
export interface FollowOptions {
  /** Ends the iteration, by throwing the signal's reason. */
  signal?: AbortSignal;
  /** Called each time that the connection opens. */
  onOpen?(): void;
}

/** A page of a list whose items are `Item`. */
export interface Page<Item> extends Omit<ListPage, 'items'> {
  items: Item[];
}

/** Whom a new token stands for, and where it works. */
export interface CreateToken {
  subject: string;
  session_ids?: string[];
  room_ids?: string[];
  /** Default 3,600. */
  ttl_s?: number;
}

/** The methods of `parley.tokens`, which need a `service` key. */
export interface TokenMethods {
  /** Mints a token with which a person can respond in some sessions and rooms. */
  create(body: CreateToken, options?: RequestOptions): Promise<Token>;
  /** Ends every token and link that the subject has been given so far. It needs a database. */
  revoke(body: { subject: string }, options?: RequestOptions): Promise<{ subject: string; revoked_at: string }>;
}
