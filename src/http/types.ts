import type { Decision } from '../domain/actions/replies';
import type { Action } from '../domain/actions/resource';
import type { Summary } from '../domain/shared/flow';
import type { JsonObject } from '../domain/shared/json';

/** The last argument of every method. */
export interface RequestOptions {
  /** The same key with the same body is a repeat, even after a restart. Default: a new key for each call. */
  idempotencyKey?: string;
  /** Seconds to wait for an outcome, which may be `Infinity`. Default 0. */
  waitS?: number;
  /** Ends the call early, by rejecting with the signal's reason. It takes back nothing that was sent. */
  signal?: AbortSignal;
}

export interface ActionWaitOptions extends RequestOptions {
  /** What `waitS` waits for. Default: the prompt while the action is `preparing`, and otherwise the outcome. */
  until?: 'prepared' | 'outcome';
}

export interface FollowOptions {
  /** Ends the iteration, by throwing the signal's reason. */
  signal?: AbortSignal;
  /** Called each time that the connection opens. */
  onOpen?(): void;
}

export interface ListQuery<Status extends string = string> {
  session_id?: string;
  status?: Status;
  /** Default 50, at most 200. */
  limit?: number;
  /** The `next_cursor` of the page before. */
  cursor?: string;
}

export interface Page<Item = Summary> {
  items: Item[];
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface ActionType {
  code: string;
  description: string;
  input_schema: JsonObject;
}

export interface ReplyResult {
  decision: Decision;
  action: Action;
}

export interface PostResult {
  event_id: string;
  thread_id: string;
  /** Absent while no worker has taken the message. */
  seq?: number;
}

/** Who a credential stands for. */
export interface Me {
  role: 'service' | 'agent' | 'person';
  subject: string | null;
  session_ids: string[] | null;
  room_ids: string[] | null;
  /** For `service`: add `/WORKFLOW_ID` to open a workflow in Temporal's UI. */
  workflows_url: string | null;
}

export interface CreateToken {
  subject: string;
  session_ids?: string[];
  room_ids?: string[];
  /** Default 3,600. */
  ttl_s?: number;
}

export interface Token {
  token: string;
  expires_at: string;
}
