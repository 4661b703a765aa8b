export type {
  ActionContext,
  ActionDefinition,
  ActionHooks,
  ActionResult,
  ActionWorkflowInput,
  FunctionAction,
  OtherResult,
  Reconciliation,
  UrlAction,
  WorkflowAction,
} from './config/actions';
export type {
  AgentContext,
  AgentDefinition,
  AgentMessage,
  AgentRoom,
  ChildAgent,
  FunctionAgent,
  UrlAgent,
} from './config/agents';
export type { ApiKey, AuthConfig, Caller, OidcClaims, OidcConfig } from './config/auth';
export type {
  ChannelContext,
  ChannelDefinition,
  ChannelHooks,
  CustomChannel,
  FunctionChannel,
  UrlChannel,
  WecomChannel,
} from './config/channels';
export type { Secret } from './config/shared';
export type { CreateAction, MatchIntent, ReplyToAction, ResolveAction, RespondToAction } from './domain/actions/bodies';
export type { Grant, GrantQuery } from './domain/actions/grants';
export type { CreatePause, Pause } from './domain/actions/pauses';
export type { Decision } from './domain/replies';
export type { Action, ActionStatus, Customer, TimelineEntry } from './domain/actions/resource';
export type {
  AnswerClarification,
  CancelClarification,
  CreateClarification,
  DeclineClarification,
  ReportDelivery,
} from './domain/clarifications/bodies';
export type { Answer, Clarification, ClarificationStatus, Delivery, Question } from './domain/clarifications/resource';
export type { Value, ValueSchema } from './domain/clarifications/values';
export type { ParleyEvent } from './domain/shared/events';
export type { Resource, Summary } from './domain/shared/flow';
export type { SuspendTurn, TurnReady } from './domain/shared/turns';
export type { Json, JsonObject } from './domain/shared/json';
export type { AgentError } from './domain/subagents/agents';
export type { CancelSubagent, CreateSubagent } from './domain/subagents/bodies';
export type { Subagent, SubagentStatus, SubagentSummary } from './domain/subagents/resource';
export type { EventsQuery } from './client/rooms';
export type { ContinueRoom, CreateRoom, PostToRoom, ResolveTurn, StopRoom, UpdateRoom } from './domain/rooms/bodies';
export type { Attachment, RoomEvent } from './domain/rooms/log';
export type { RoomStatus } from './domain/rooms/room';
export type { Member } from './domain/rooms/settings';
export type { Room } from './domain/rooms/view';
export type { CreateStream, FinishStream, ReportProgress } from './domain/streams/requests';
export type { ChannelMessage, Stream, StreamStatus } from './domain/streams/state';
export type { TemporalPlugin } from './config/temporal';
export type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from './domain/tools/types';
export type { FeedEvent, FeedPage, FeedQuery } from './domain/journal/feed';
export type { ListFilters, ListItem } from './domain/journal/lists';
export type { FollowOptions } from './client/events';
export type { Group } from './config/approvals';
export type { InterpretReply, Stage } from './config/actions';
export type { Approval, ApprovalStage, Vote } from './domain/approvals/stages';
export type { AmendAction, CancelAction, DeclineAction, RetryAction } from './domain/actions/bodies';
export type { TypedReply } from './domain/approvals/typed-reply';
export type { AuditQuery, AuditRow } from './domain/journal/audit';
export type { AuditSummary, SummaryQuery } from './domain/journal/summary';
export type { Rate } from './config/channel-options';
export type { Addresses, People, PeopleLookup } from './config/connectors';
export type {
  Card,
  CardButton,
  ChatMessage,
  Click,
  Connector,
  ConnectorClient,
  ConnectorHost,
  Finding,
  Unusable,
} from './config/platforms/connector';
export type { EmailOptions } from './config/platforms/email';
export type { SlackChannel } from './config/platforms/slack';
export type { TelegramChannel } from './config/platforms/telegram';
export type { CardNotification, ChannelState, CreateLink, Link } from './domain/connectors/resources';
export type { CreateErasure, Erasure, Kept } from './domain/journal/erasure';
export type { AgentPause, AgentReply, Resumed } from './config/agents';
export type { RoomDraft } from './domain/rooms/log';
export type { DraftEvent as DraftItem, PostResult, ReplyOutcome } from './domain/calls/results';
export type { Limit } from './config/actions';
export type { LimitsQuery, LimitUsage } from './domain/actions/limits';
export type { Overage } from './domain/actions/resource';
