import type * as actions from '../actions/bodies';
import type { GrantPage, GrantQuery } from '../actions/grants';
import type { LimitsQuery, LimitUsage } from '../actions/limits';
import type { CreatePause, Pause } from '../actions/pauses';
import type { Action, ActionStatus } from '../actions/resource';
import type { TypedReply } from '../approvals/typed-reply';
import type { Queued } from '../calls/status';
import type * as questions from '../clarifications/bodies';
import type { Clarification, ClarificationStatus } from '../clarifications/resource';
import type { ChannelState, CreateLink, Link } from '../connectors/resources';
import type { AuditQuery, AuditRow } from '../journal/audit';
import type { CreateErasure, Erasure } from '../journal/erasure';
import type { FeedEvent, FeedPage, FeedQuery } from '../journal/feed';
import type { ActionListQuery } from '../actions/lists';
import type { ListItem, ListQuery } from '../journal/lists';
import type { AuditSummary, SummaryQuery } from '../journal/summary';
import type * as rooms from '../rooms/bodies';
import type { RoomEvent } from '../rooms/log';
import type { RoomStatus } from '../rooms/room';
import type { Room } from '../rooms/view';
import type { Infer } from '../shared/shape';
import type { CreateStream, FinishStream, ReportProgress } from '../streams/requests';
import type { Stream, StreamStatus } from '../streams/state';
import type { CancelSubagent, CreateSubagent } from '../subagents/bodies';
import type { Subagent, SubagentStatus, SubagentSummary } from '../subagents/resource';
import type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from '../tools/types';
import type {
  ActionType,
  ActionWaitOptions,
  DraftEvent,
  Page,
  PostResult,
  ReplyOutcome,
  ReplyResult,
  RequestOptions,
} from './types';

type Create<Body, Result> = (body: Body, options?: RequestOptions) => Promise<Result & Queued>;
type Get<Result> = (id: string, options?: RequestOptions) => Promise<Result>;
type List<Status extends string, Item = ListItem<Status>> = (
  query?: ListQuery<Status>,
  options?: RequestOptions,
) => Promise<Page<Item>>;
type Command<Body, Result> = (id: string, body: Body, options?: RequestOptions) => Promise<Result & Queued>;
/** A command whose body may be left out. */
type BareCommand<Body, Result> = (id: string, body?: Body, options?: RequestOptions) => Promise<Result & Queued>;
type CreateAndWait<Body, Result> = (body: Body, options?: Omit<RequestOptions, 'waitS'>) => Promise<Result>;

type ActionBody<Name extends keyof typeof actions.actionCommands> = Infer<(typeof actions.actionCommands)[Name]>;
type NoFields = Record<string, never>;

export interface ClarificationMethods {
  /** Asks a person. While the same session is being asked the same thing, it gives that clarification instead. */
  create: Create<questions.CreateClarification, Clarification>;
  get: Get<Clarification>;
  list: List<ClarificationStatus>;
  /** With `waitS`, it returns once delivery has settled. */
  answer: Command<questions.AnswerClarification, Clarification>;
  decline: BareCommand<questions.DeclineClarification, Clarification>;
  cancel: BareCommand<questions.CancelClarification, Clarification>;
  delivery: Command<questions.ReportDelivery, Clarification>;
  /** Creates a clarification and waits for its outcome, however long that takes. It confirms any delivery. */
  ask: CreateAndWait<questions.CreateClarification, Clarification>;
}

export interface ActionMethods {
  /** The actions that can be proposed. */
  types(query?: { customer_type?: string }, options?: RequestOptions): Promise<{ items: ActionType[] }>;
  /** The definition that an action was proposed under, with the schema of its arguments. */
  type(id: string, options?: RequestOptions): Promise<ActionType>;
  /** The actions that a text plainly asks for. */
  intents(body: actions.MatchIntent, options?: RequestOptions): Promise<{ matches: string[] }>;
  /** Proposes an action. It returns once the preview has run, or after 3 s with the action still `preparing`. */
  create: Create<actions.CreateAction, Action>;
  get(id: string, options?: ActionWaitOptions): Promise<Action>;
  list(query?: ActionListQuery, options?: RequestOptions): Promise<Page<ListItem<ActionStatus>>>;
  /** With `waitS`, it returns at the outcome. */
  confirm: Command<ActionBody<'confirm'>, Action>;
  decline: Command<ActionBody<'decline'>, Action>;
  /** Takes a person's own words as a confirm or a decline. Anything unclear changes nothing. */
  reply: Command<actions.ReplyToAction, ReplyResult>;
  /** Changes the arguments of an action that awaits confirmation. It never executes by itself. */
  amend: Command<ActionBody<'amend'>, Action>;
  cancel: BareCommand<ActionBody<'cancel'>, Action>;
  /** Asks for the right to run an action that its caller executes, or renews it. A `queued` result is no permission. */
  begin: Command<actions.BeginAction, Action>;
  report: Command<actions.ReportAction, Action>;
  retry: BareCommand<ActionBody<'retry'>, Action>;
  resolve: Command<actions.ResolveAction, Action>;
}

export interface PauseMethods {
  /** Once this has returned, no attempt at an action that it covers begins, in any process. */
  create(body: CreatePause, options?: RequestOptions): Promise<Pause>;
  /** Those in force, oldest first. */
  list(options?: RequestOptions): Promise<{ items: Pause[] }>;
  /** Ends a pause. The actions that it held go on by themselves. */
  delete(id: string, options?: RequestOptions): Promise<{ id: string }>;
}

export interface GrantMethods {
  /** Those in force, newest first. A person is given only their own. */
  list(query?: GrantQuery, options?: RequestOptions): Promise<GrantPage>;
  /** Ends a grant, so that its giver is asked again. */
  delete(id: string, options?: RequestOptions): Promise<{ id: string }>;
}

export interface SessionMethods {
  /** Cancels the session's pending clarifications and unconfirmed actions. */
  cancel: BareCommand<questions.CancelClarification, { cancelled: string[] }>;
  /** Gives a chat's message to the one question or action that waits for its sender. */
  reply: {
    /** `idempotencyKey` is the message's id on its platform, so that a second delivery decides nothing more. */
    (
      id: string,
      body: TypedReply,
      options: RequestOptions & { idempotencyKey: string },
    ): Promise<ReplyOutcome & Queued>;
    /** Without an id, the time at which the platform says that it was sent. */
    (id: string, body: TypedReply & { received_at: string }, options?: RequestOptions): Promise<ReplyOutcome & Queued>;
  };
}

export interface RoomMethods {
  create: Create<rooms.CreateRoom, Room>;
  /** With `waitS`, it returns when the room closes. */
  get: Get<Room>;
  list: List<RoomStatus>;
  update: Command<rooms.UpdateRoom, Room>;
  close(id: string, options?: RequestOptions): Promise<Room & Queued>;
  post: Command<rooms.PostToRoom, PostResult>;
  /** A page of the log. With `waitS`, it waits for an event if there is none after `after`. */
  events(
    id: string,
    query?: { after?: number; limit?: number },
    options?: RequestOptions,
  ): Promise<{ items: RoomEvent[] }>;
  /** Each event after `after` as it comes, until the room closes. */
  follow(id: string, query?: { after?: number }, options?: Pick<RequestOptions, 'signal'>): AsyncGenerator<RoomEvent>;
  /** Like `follow`, with the text that members are still writing. Drafts may be dropped. */
  followWithDrafts(
    id: string,
    query?: { after?: number },
    options?: Pick<RequestOptions, 'signal'>,
  ): AsyncGenerator<RoomEvent | DraftEvent>;
  stop: BareCommand<rooms.StopRoom, Room>;
  retry: Command<rooms.ResolveTurn, Room>;
  discard: Command<rooms.ResolveTurn, Room>;
  continue: Command<rooms.ContinueRoom, Room>;
}

export interface StreamMethods {
  create: Create<CreateStream, Stream>;
  get: Get<Stream>;
  list: List<StreamStatus>;
  progress: Command<ReportProgress, Stream>;
  /** With `waitS`, it returns once the answer's delivery has settled. */
  finish: Command<FinishStream, Stream>;
  stop: BareCommand<NoFields, Stream>;
}

export interface LinkMethods {
  /** Makes the address of a page on which one person can decide one question or action. */
  create(body: CreateLink, options?: RequestOptions): Promise<Link>;
}

export interface ChannelMethods {
  /** Whether each channel can reach its platform. */
  list(options?: RequestOptions): Promise<{ items: ChannelState[] }>;
  get: Get<ChannelState>;
  /** Says that a channel's connection was lost, so that its open streams' answers go as messages. */
  detach: BareCommand<NoFields, { detached: string[] }>;
}

export interface SubagentMethods {
  /** The configured agents. */
  agents(options?: RequestOptions): Promise<{ items: { name: string }[] }>;
  create: Create<CreateSubagent, Subagent>;
  get: Get<Subagent>;
  list: List<SubagentStatus, SubagentSummary>;
  cancel: BareCommand<CancelSubagent, Subagent>;
  /** Creates a run and waits for its outcome, however long that takes. */
  run: CreateAndWait<CreateSubagent, Subagent>;
}

export interface EventMethods {
  /** A page of the journal's feed, oldest first. With `waitS`, it waits for an event if there is none. */
  list(query?: FeedQuery, options?: RequestOptions): Promise<FeedPage>;
  /** Each event after `after` as it comes. */
  follow(query?: Omit<FeedQuery, 'limit'>, options?: Pick<RequestOptions, 'signal'>): AsyncGenerator<FeedEvent>;
}

export interface AuditMethods {
  /** One row for each action that matches. */
  rows(query?: AuditQuery): AsyncGenerator<AuditRow>;
  /** How many of the actions that match there were each day, and how people decided them. */
  summary(query?: SummaryQuery, options?: RequestOptions): Promise<AuditSummary>;
}

export interface ErasureMethods {
  /** Starts to erase a person's or a session's data. */
  create: Create<CreateErasure, Erasure>;
  /** With `waitS`, it returns once the erasure is done. */
  get: Get<Erasure>;
}

export interface LimitMethods {
  /** The budgets that everybody shares, and those of the customer and the session that `query` names. */
  list(query?: LimitsQuery, options?: RequestOptions): Promise<{ items: LimitUsage[] }>;
}

export interface ToolMethods {
  /** The tools that a model may be offered for this customer. */
  list(query?: ToolQuery, options?: RequestOptions): Promise<{ items: ToolDefinition[] }>;
  /** Runs a model's call. Wrong arguments give a result that the model can correct, and no throw. */
  call(name: string, body: ToolCall, options?: RequestOptions): Promise<ToolResult>;
}

/** What `Parley`, which calls the API, and `ParleyClient`, which calls Temporal, have in common. */
export interface ParleyInterface {
  readonly clarifications: ClarificationMethods;
  readonly actions: ActionMethods;
  readonly pauses: PauseMethods;
  readonly grants: GrantMethods;
  readonly sessions: SessionMethods;
  readonly rooms: RoomMethods;
  readonly streams: StreamMethods;
  readonly channels: ChannelMethods;
  readonly subagents: SubagentMethods;
  readonly events: EventMethods;
  readonly audit: AuditMethods;
  readonly erasures: ErasureMethods;
  readonly links: LinkMethods;
  readonly limits: LimitMethods;
  readonly tools: ToolMethods;
}
