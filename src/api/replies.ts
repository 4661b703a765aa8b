import type { GrantPage } from '../domain/actions/grants';
import type { LimitUsage } from '../domain/actions/limits';
import type { Pause } from '../domain/actions/pauses';
import type { Action, ActionStatus } from '../domain/actions/resource';
import type { ActionType, Me, PostResult, ReplyOutcome, ReplyResult, Token } from '../domain/calls/results';
import type { Clarification, ClarificationStatus } from '../domain/clarifications/resource';
import type { ChannelState, Link } from '../domain/connectors/resources';
import type { Erasure } from '../domain/journal/erasure';
import type { FeedEvent, FeedPage } from '../domain/journal/feed';
import type { ListPage } from '../domain/journal/lists';
import type { AuditSummary } from '../domain/journal/summary';
import type { RoomEvent } from '../domain/rooms/log';
import type { RoomStatus } from '../domain/rooms/room';
import type { Room } from '../domain/rooms/view';
import type { Issue } from '../domain/shared/errors';
import type { Stream, StreamStatus } from '../domain/streams/state';
import type { Subagent, SubagentStatus } from '../domain/subagents/resource';
import type { ToolDefinition, ToolResult } from '../domain/tools/types';

/** The body of every error, after RFC 9457. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  /** Stable, for programs. */
  code: string;
  /** The cause and the way out, for people. */
  detail: string;
  errors?: Issue[];
  /** The current state, in a conflict. */
  resource?: object;
}

/** A generated client must be able to read the kinds of event that a later release adds. */
interface AnyRoomEvent extends Omit<RoomEvent, 'kind' | 'payload'> {
  /** Such as `message.user`, `message.member` or `room.activity`. Expect new ones. */
  kind: string;
  payload: object;
}

/**
 * The type of each reply, by its name in the OpenAPI document. `npm run schemas` writes them to `schemas.json`, with their
 * fields' comments.
 */
export interface Replies {
  Clarification: Clarification;
  ClarificationsListResult: ListPage<ClarificationStatus>;
  Action: Action;
  ActionsListResult: ListPage<ActionStatus>;
  ActionsTypeResult: ActionType;
  ActionsTypesResult: { items: ActionType[] };
  ActionsIntentsResult: { matches: string[] };
  ActionsReplyResult: ReplyResult;
  Pause: Pause;
  PausesListResult: { items: Pause[] };
  GrantsListResult: GrantPage;
  Deleted: { id: string };
  LimitsListResult: { items: LimitUsage[] };
  SessionsReplyResult: ReplyOutcome;
  SessionsCancelResult: { cancelled: string[] };
  Room: Room;
  RoomsListResult: ListPage<RoomStatus>;
  RoomsPostResult: PostResult;
  RoomsEventsResult: { items: AnyRoomEvent[] };
  Stream: Stream;
  StreamsListResult: ListPage<StreamStatus>;
  ChannelState: ChannelState;
  ChannelsListResult: { items: ChannelState[] };
  ChannelsDetachResult: { detached: string[] };
  Link: Link;
  Subagent: Subagent;
  SubagentsListResult: ListPage<SubagentStatus>;
  SubagentsAgentsResult: { items: { name: string }[] };
  FeedEvent: FeedEvent;
  EventsListResult: FeedPage;
  AuditSummary: AuditSummary;
  Erasure: Erasure;
  ToolsListResult: { items: ToolDefinition[] };
  ToolsCallResult: ToolResult;
  TokensCreateResult: Token;
  TokensRevokeResult: { subject: string; revoked_at: string };
  MeGetResult: Me;
  Problem: Problem;
}
