/*
 * `temporal-parley/signals`: the signals and queries of Parley's workflows, with their types. These are kept out of
 * `temporal-parley/workflows`, because Temporal evaluates all that a bundle exports again for each open workflow.
 */
import { defineQuery, defineSignal, type SignalDefinition } from '@temporalio/workflow';
import type * as actions from '../domain/actions/bodies';
import type { Action } from '../domain/actions/resource';
import type * as clarifications from '../domain/clarifications/bodies';
import type { Clarification } from '../domain/clarifications/resource';
import type * as rooms from '../domain/rooms/bodies';
import type { Room } from '../domain/rooms/view';
import type { Stamp } from '../domain/shared/commands';
import type { FinishStream, ReportProgress } from '../domain/streams/requests';
import type { Stream } from '../domain/streams/state';
import type { Subagent } from '../domain/subagents/resource';
import type { SuspendTurn } from '../domain/shared/turns';

export type { Stamp };

/**
 * A command as a Temporal signal. Its first argument is the body of the command's REST route. Its optional second
 * argument gives an `id`, which makes a repeat harmless, and the time of receipt, by which deadlines judge it.
 */
export type CommandSignal<Body> = SignalDefinition<[body: Body, stamp?: Partial<Stamp>]>;

type NoFields = Record<string, never>;

const defineCommand = <Body>(name: string): CommandSignal<Body> => defineSignal(name);

/**
 * The commands of a `parleyClarification` workflow.
 *
 * @example
 * const answers = [{ question_id: 'q1', custom_text: 'A-1001' }];
 * await client.workflow.getHandle(question.workflow_id).signal(clarificationSignals.answer, { answers });
 */
export const clarificationSignals = {
  answer: defineCommand<clarifications.AnswerClarification>('answer'),
  decline: defineCommand<clarifications.DeclineClarification>('decline'),
  cancel: defineCommand<clarifications.CancelClarification>('cancel'),
  delivery: defineCommand<clarifications.ReportDelivery>('delivery'),
  suspend: defineCommand<SuspendTurn>('suspend'),
} as const;

/**
 * The commands of a `parleyAction` workflow.
 *
 * @example
 * // In a workflow of your own.
 * await getExternalWorkflowHandle(action.workflow_id).signal(actionSignals.cancel, { reason: 'The order shipped' });
 */
export const actionSignals = {
  confirm: defineCommand<actions.RespondToAction>('confirm'),
  decline: defineCommand<actions.DeclineAction>('decline'),
  reply: defineCommand<actions.ReplyToAction>('reply'),
  amend: defineCommand<actions.AmendAction>('amend'),
  cancel: defineCommand<actions.CancelAction>('cancel'),
  retry: defineCommand<actions.RetryAction>('retry'),
  resolve: defineCommand<actions.ResolveAction>('resolve'),
  begin: defineCommand<actions.BeginAction>('begin'),
  report: defineCommand<actions.ReportAction>('report'),
  suspend: defineCommand<SuspendTurn>('suspend'),
} as const;

/** The commands of a `parleyRoom` workflow. */
export const roomSignals = {
  post: defineCommand<rooms.PostToRoom>('post'),
  update: defineCommand<rooms.UpdateRoom>('update'),
  stop: defineCommand<rooms.StopRoom>('stop'),
  retry: defineCommand<rooms.ResolveTurn>('retry'),
  discard: defineCommand<rooms.ResolveTurn>('discard'),
  continue: defineCommand<rooms.ContinueRoom>('continue'),
  close: defineCommand<NoFields>('close'),
} as const;

/** The commands of a `parleyStream` workflow. */
export const streamSignals = {
  progress: defineCommand<ReportProgress>('progress'),
  finish: defineCommand<FinishStream>('finish'),
  stop: defineCommand<NoFields>('stop'),
} as const;

/** The commands of a `parleySubagent` workflow. */
export const subagentSignals = { cancel: defineCommand<NoFields>('cancel') } as const;

/** Reads a clarification from its workflow. */
export const clarificationStateQuery = defineQuery<Clarification>('state');

/** Reads an action from its workflow. */
export const actionStateQuery = defineQuery<Action>('state');

/** Reads a room from its workflow. */
export const roomStateQuery = defineQuery<Room>('state');

/** Reads a stream from its workflow. */
export const streamStateQuery = defineQuery<Stream>('state');

/** Reads a sub-agent run from its workflow. */
export const subagentStateQuery = defineQuery<Subagent>('state');
