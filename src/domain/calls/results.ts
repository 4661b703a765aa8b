import type { Action } from '../actions/resource';
import type { Clarification } from '../clarifications/resource';
import type { Decision } from '../replies';
import type { RoomDraft } from '../rooms/log';
import type { JsonObject } from '../shared/json';

/* What the API and both clients give, besides resources. */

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
  /** Present if it was a try at a question's typed value. Send it to the sender, who can then answer again. */
  reason?: string;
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

/** A person's credential, for their browser. */
export interface Token {
  token: string;
  expires_at: string;
}
