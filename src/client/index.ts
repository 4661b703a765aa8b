export { ParleyError } from '../domain/shared/errors';
export { ParleyClient, type ParleyClientOptions } from './parley-client';
export { statusOf, type CallOptions, type Scope } from '../domain/calls';
export type { ListPage, ListQuery } from '../domain/journal/lists';
export type { Queued } from '../domain/calls/status';
export type { ParleyInterface } from '../domain/methods/interface';
export type { ActionType } from '../domain/calls/results';
export type { ReplyResult } from '../domain/calls/results';
