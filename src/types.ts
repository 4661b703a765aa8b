export type {
  ActionContext,
  ActionDefinition,
  ActionHooks,
  ActionResult,
  Customer,
  FunctionAction,
  Reconciliation,
  UrlAction,
} from './config/actions';
export type { AgentContext, AgentDefinition } from './config/agents';
export type { ApiKey, AuthConfig, Caller } from './config/auth';
export type { ChannelContext, ChannelDefinition } from './config/channels';
export type { Secret } from './config/shared';
export type {
  AnswerClarification,
  CancelClarification,
  CreateClarification,
  DeclineClarification,
  ReportDelivery,
} from './domain/clarifications/bodies';
export type { Answer, Clarification, ClarificationStatus, Delivery, Question } from './domain/clarifications/resource';
export type { ParleyEvent } from './domain/shared/events';
export type { Resource, Summary } from './domain/shared/flow';
export type { Json, JsonObject } from './domain/shared/json';
