/* `temporal-parley/http`. Nothing here may load Temporal, Fastify or Node, since it runs in browsers too. */

export { statusOf, type Queued } from '../../domain/calls/status';
export { ParleyError, type ErrorCode, type Issue } from '../../domain/shared/errors';
export type { ParleyInterface } from '../../domain/methods/interface';
export { Parley } from './parley';
export type { ParleyOptions } from './transport';
export type * from '../../domain/methods/types';

export type { Grant, GrantQuery } from '../../domain/actions/grants';
export type { CreatePause, Pause } from '../../domain/actions/pauses';
export type { Action, ActionStatus, Customer } from '../../domain/actions/resource';
export type { Answer, Clarification, ClarificationStatus, Question } from '../../domain/clarifications/resource';
export type { Value, ValueSchema } from '../../domain/clarifications/values';
export type { ChannelState, Link } from '../../domain/connectors/resources';
export type { AuditRow } from '../../domain/journal/audit';
export type { Erasure } from '../../domain/journal/erasure';
export type { FeedEvent, FeedPage, FeedQuery } from '../../domain/journal/feed';
export type { ActionListQuery } from '../../domain/actions/lists';
export type { ListItem, ListQuery } from '../../domain/journal/lists';
export type { RoomEvent } from '../../domain/rooms/log';
export type { Room } from '../../domain/rooms/view';
export type { ParleyEvent } from '../../domain/shared/events';
export type { Resource, Summary } from '../../domain/shared/flow';
export type { TurnReady } from '../../domain/shared/turns';
export type { Stream } from '../../domain/streams/state';
export type { Subagent } from '../../domain/subagents/resource';
export type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from '../../domain/tools/types';

export type { GuardRule, Rule, Rules } from '../guard/rules';
export { guard, type Guarded, type GuardOptions } from '../guard/tools';
