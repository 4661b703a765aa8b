import type { Decision } from '../../domain/replies';
import type { Action } from '../../domain/actions/resource';
import type { Clarification } from '../../domain/clarifications/resource';
import type { ListPage } from '../../domain/journal/lists';
import type { RoomDraft } from '../../domain/rooms/log';
import type { JsonObject } from '../../domain/shared/json';

/**
 * The last argument of every method.
 *
 * @example
 * await parley.actions.confirm(id, { by: 'cus_1' }, { waitS: 30, idempotencyKey: 'click-7' });
 */
export interface RequestOptions {
  /** The same key with the same body is a repeat, even after a restart. Default: a new key for each call. */
  idempotencyKey?: string;
  /** Seconds to wait for an outcome, which may be `Infinity`. Default 0. */
  waitS?: number;
  /** Ends the call early, by rejecting with the signal's reason. It takes back nothing that was sent. */
  signal?: AbortSignal;
}

/**
 * The options of `actions.get`.
 *
 * @example
 * const action = await parley.actions.get(id, { waitS: 600, until: 'outcome' });
 */
export interface ActionWaitOptions extends RequestOptions {
  /** What `waitS` waits for. Default: the prompt while the action is `preparing`, and otherwise the outcome. */
  until?: 'prepared' | 'outcome';
}

/**
 * The options of the methods that follow a stream of events.
 *
 * @example
 * for await (const event of parley.events.follow({ after: 'now' }, { signal })) console.log(event.type);
 */
export interface FollowOptions {
  /** Ends the iteration, by throwing the signal's reason. */
  signal?: AbortSignal;
  /** Called each time that the connection opens. */
  onOpen?(): void;
}

/**
 * A page of a list whose items are `Item`.
 *
 * @example
 * const { items, next_cursor } = await parley.actions.list({ status: 'unknown_outcome' });
 */
export interface Page<Item> extends Omit<ListPage, 'items'> {
  items: Item[];
}

/**
 * An action that can be proposed, with the JSON Schema of its arguments.
 *
 * @example
 * const { items } = await parley.actions.types({ customer_type: 'member' });
 */
export interface ActionType {
  code: string;
  description: string;
  input_schema: JsonObject;
}

/**
 * What `actions.reply` made of a person's words, and the action afterwards.
 *
 * @example
 * const { decision, action } = await parley.actions.reply(id, { by: 'cus_1', text: 'Yes please' });
 */
export interface ReplyResult {
  decision: Decision;
  action: Action;
}

/**
 * What `sessions.reply` made of a person's message, and the question or action that it went to.
 *
 * @example
 * const { decision } = await parley.sessions.reply('chat-7', { by: 'cus_1', text }, { idempotencyKey: messageId });
 * if (decision === 'none') await agent.answer(text);
 */
export interface ReplyOutcome {
  /** `none` if nothing waits for the sender. */
  decision: Decision | 'answer' | 'none';
  resource: Action | Clarification | null;
  /** Present if several things wait for the sender, so that the message decided none. */
  waiting?: (Action | Clarification)[];
}

/**
 * Where a posted message stands in its room.
 *
 * @example
 * const { thread_id } = await parley.rooms.post(id, { by: 'kim', text: 'The disk is full' });
 */
export interface PostResult {
  event_id: string;
  thread_id: string;
  /** Absent while no worker has taken the message. */
  seq?: number;
}

/**
 * All that a room's member has written so far of its reply.
 *
 * @example
 * for await (const event of parley.rooms.followWithDrafts(id)) if (event.kind === 'draft') show(event.payload);
 */
export interface DraftEvent {
  kind: 'draft';
  payload: RoomDraft;
}

/**
 * Who a credential stands for.
 *
 * @example
 * const { role, subject } = await parley.me.get();
 */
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

/**
 * Whom a new token stands for, and where it works.
 *
 * @example
 * const body: CreateToken = { subject: 'cus_1', session_ids: ['chat-7'], ttl_s: 600 };
 */
export interface CreateToken {
  subject: string;
  session_ids?: string[];
  room_ids?: string[];
  /** Default 3,600. */
  ttl_s?: number;
}

/**
 * A person's credential, for their browser.
 *
 * @example
 * const { token, expires_at } = await parley.tokens.create({ subject: 'cus_1', session_ids: ['chat-7'] });
 */
export interface Token {
  token: string;
  expires_at: string;
}

/**
 * The methods of `parley.tokens`, which need a `service` key.
 *
 * @example
 * await parley.tokens.revoke({ subject: 'cus_1' });
 */
export interface TokenMethods {
  /** Mints a token with which a person can respond in some sessions and rooms. */
  create(body: CreateToken, options?: RequestOptions): Promise<Token>;
  /** Ends every token and link that the subject has been given so far. It needs a database. */
  revoke(body: { subject: string }, options?: RequestOptions): Promise<{ subject: string; revoked_at: string }>;
}
