export { ParleyError } from '../domain/shared/errors';
export type { ActionType, ReplyResult } from './actions';
export { ParleyClient, type ParleyClientOptions } from './parley-client';
export { statusOf, type CallOptions, type Scope } from './shared/call';
export type { ListPage, ListQuery } from './shared/list';
export type { Queued } from '../domain/calls/status';
export type { ParleyInterface } from '../http/interface';
