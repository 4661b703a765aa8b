import type { Decision } from '../../domain/replies';
import type { Action } from '../../domain/actions/resource';
import type { Clarification } from '../../domain/clarifications/resource';
import type { ListPage } from '../../domain/journal/lists';
import type { RoomDraft } from '../../domain/rooms/log';
import type { JsonObject } from '../../domain/shared/json';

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
  /** What `waitS` waits for. Default: the prompt while the action is `preparing`, and otherwise the outcome. */
  until?: 'prepared' | 'outcome';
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

/** An action that can be proposed, with the JSON Schema of its arguments. */
export interface ActionType {
  code: string;
  description: string;
  input_schema: JsonObject;
}

/** What `actions.reply` made of a person's words, and the action afterwards. */
export interface ReplyResult {
  decision: Decision;
  action: Action;
}

/** What `sessions.reply` made of a person's message, and the question or action that it went to. */
export interface ReplyOutcome {
  /** `none` if nothing waits for the sender. */
  decision: Decision | 'answer' | 'none';
  resource: Action | Clarification | null;
  /** Present if several things wait for the sender, so that the message decided none. */
  waiting?: (Action | Clarification)[];
}

/** Where a posted message stands in its room. */
export interface PostResult {
  event_id: string;
  thread_id: string;
  /** Absent while no worker has taken the message. */
  seq?: number;
}

/** All that a room's member has written so far of its reply. */
export interface DraftEvent {
  kind: 'draft';
  payload: RoomDraft;
}

/** Who a credential stands for. */
export interface Me {
  role: 'service' | 'agent' | 'person';
  subject: string | null;
  /** For a person: `user:SUBJECT`, and `group:NAME` for each group that they are in now. */
  names: string[] | null;
  session_ids: string[] | null;
  room_ids: string[] | null;
  /** For `service`: add `/WORKFLOW_ID` to open a workflow in Temporal's UI. */
  workflows_url: string | null;
}

/** Whom a new token stands for, and where it works. */
export interface CreateToken {
  subject: string;
  session_ids?: string[];
  room_ids?: string[];
  /** Default 3,600. */
  ttl_s?: number;
}

/** A person's credential, for their browser. */
export interface Token {
  token: string;
  expires_at: string;
}

/** The methods of `parley.tokens`, which need a `service` key. */
export interface TokenMethods {
  /** Mints a token with which a person can respond in some sessions and rooms. */
  create(body: CreateToken, options?: RequestOptions): Promise<Token>;
  /** Ends every token and link that the subject has been given so far. It needs a database. */
  revoke(body: { subject: string }, options?: RequestOptions): Promise<{ subject: string; revoked_at: string }>;
}
