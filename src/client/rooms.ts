import type { ParleyConfig } from '../config';
import { settingsOf } from '../config/action-form';
import { isRetryKey } from '../domain/calls/repeats';
import { readReply } from '../domain/replies';
import { digestOf } from '../domain/rooms/batch';
import {
  createRoomBody,
  roomCommands as commands,
  type ContinueRoom,
  type CreateRoom,
  type PostToRoom,
  type ResolveTurn,
  type StopRoom,
  type UpdateRoom,
} from '../domain/rooms/bodies';
import { CLOSED, FULL } from '../domain/rooms/commands';
import type { RoomTypes } from '../domain/rooms/flow';
import type { Posted } from '../domain/rooms/ledger';
import type { RoomEvent } from '../domain/rooms/log';
import { postIds, receiptKey } from '../domain/rooms/ids';
import { withoutMention, type Named } from '../domain/rooms/mentions';
import type { RoomStatus } from '../domain/rooms/room';
import { withChanges, DEFAULTS, issuesOf } from '../domain/rooms/settings';
import type { Room } from '../domain/rooms/view';
import {
  badRequest,
  invalid,
  isRefusal,
  KEY_REUSED,
  ParleyError,
  type Issue,
  type Refusal,
} from '../domain/shared/errors';
import { lookUp } from '../domain/shared/json';
import { integer, object, optional, parse, type Infer, type Shape } from '../domain/shared/shape';
import { resourcesOf } from './resources';
import { Drafts } from './rooms/drafts';
import { Transcripts } from './rooms/transcripts';
import { withStatus, type CallOptions } from '../domain/calls';
import { checkBody, commandId } from './resources/commands';
import type { ClientContext } from './context';
import type { ListPage, ListQuery } from '../domain/journal/lists';
import type { Resources, Sent } from './resources/resources';
import type { DraftEvent, PostResult } from '../domain/calls/results';

export const eventsFields = {
  /** A `seq`. Default 0: from the beginning. */
  after: optional(integer(0, Number.MAX_SAFE_INTEGER)),
  /** Default 200. */
  limit: optional(integer(1, 1000)),
};
const eventsQuery = object(eventsFields);
/** Which page of a room's log to read. */
export type EventsQuery = Infer<typeof eventsQuery>;

type Name = keyof typeof commands;

const DEFAULT_LIMIT = 200;
/** Well below the room's own limit, so that a post that gets 202 here is not refused by the workflow later. */
const MAX_OPEN_DISCUSSIONS = 1000;

function objection(room: Room, body: object): Refusal | undefined {
  if (room.status === 'closed') return CLOSED;
  const opensThread = ('text' in body || 'attachments' in body) && !('thread_id' in body);
  return opensThread && room.open_discussions >= MAX_OPEN_DISCUSSIONS ? FULL : undefined;
}

/** Whether some action could read the text as consent. */
function mayConfirm(config: ParleyConfig, text: string): boolean {
  return (config.actions ?? []).some(
    (action) =>
      (action.interpretReply ?? config.interpretReply) !== undefined ||
      readReply(text, settingsOf(config, action)) === 'confirm',
  );
}

/** Chats that people share with agents. */
export class Rooms {
  private readonly resources: Resources<RoomTypes>;
  private readonly transcripts: Transcripts;
  private readonly drafts: Drafts;

  constructor(private readonly context: ClientContext) {
    this.resources = resourcesOf(context).rooms;
    this.drafts = new Drafts(context.database);
    this.transcripts = new Transcripts(this.resources, context.database);
  }

  async create(body: CreateRoom, { idempotencyKey }: CallOptions = {}): Promise<Room> {
    const request = checkBody(createRoomBody, body);
    this.context.database.require();
    this.checkSettings(request, issuesOf(request, withChanges(DEFAULTS, request)));
    return this.resources.create(this.resources.plan(request, { idempotencyKey }));
  }

  /** With `waitS`, waits for the room to close. */
  async get(id: string, options: CallOptions = {}): Promise<Room> {
    try {
      return await this.resources.get(id, options);
    } catch (error) {
      if (!isRefusal(error, 'not_found')) throw error;
      return this.transcripts.archived(id, options);
    }
  }

  list(query?: ListQuery<RoomStatus>, options?: CallOptions): Promise<ListPage<RoomStatus>> {
    return this.resources.list(query, options);
  }

  async update(id: string, body: UpdateRoom, options?: CallOptions): Promise<Room> {
    this.checkSettings(checkBody(commands.update, body));
    return (await this.send(id, 'update', body, options)).resource;
  }

  async close(id: string, options?: CallOptions): Promise<Room> {
    return (await this.send(id, 'close', {}, options)).resource;
  }

  /**
   * `statusOf` the result is 201, or 200 for a repeat of an `idempotencyKey`, or 202 if no worker has taken the post
   * yet.
   */
  async post(id: string, body: PostToRoom, options?: CallOptions): Promise<PostResult> {
    const checked = checkBody(commands.post, body);
    const { thread_id } = checked;
    await this.refuseUnnamedEcho(id, checked, options);
    const { result, commandId, seqBefore } = await this.send(id, 'post', body, options);
    const posted = result as Posted | undefined;
    if (!posted) return withStatus(202, postIds(id, receiptKey(commandId), thread_id));
    return withStatus(posted.seq > seqBefore ? 201 : 200, posted);
  }

  /** With `waitS`, waits for an event if there is none after `after`. It needs no worker. */
  async events(id: string, query: EventsQuery = {}, options: CallOptions = {}): Promise<{ items: RoomEvent[] }> {
    const { after = 0, limit = DEFAULT_LIMIT } = parse(eventsQuery, query);
    return withStatus(200, { items: (await this.transcripts.page(id, after, limit, options)).items });
  }

  /** Each event after `after` as it comes, until the room closes. Followers share these objects: do not change them. */
  async *follow(
    id: string,
    query: Pick<EventsQuery, 'after'> = {},
    options: CallOptions = {},
  ): AsyncGenerator<RoomEvent> {
    const { after = 0 } = parse(eventsQuery, query);
    for await (const events of this.transcripts.follow(id, after, options)) yield* events;
  }

  /** The same, with what members are writing meanwhile. Drafts may be dropped, and only the final message counts. */
  async *followWithDrafts(
    id: string,
    query: Pick<EventsQuery, 'after'> = {},
    options: CallOptions = {},
  ): AsyncGenerator<RoomEvent | DraftEvent> {
    // A caller who may not see the room must be refused before any draft is read.
    await this.endsBy(id, 0, options);
    const left = new AbortController();
    const signal = AbortSignal.any([left.signal, ...(options.signal ? [options.signal] : [])]);
    try {
      yield* this.drafts.mergeWith(id, this.follow(id, query, { ...options, signal }));
    } finally {
      left.abort();
    }
  }

  /** True if the room has closed and has no event after `seq`, so that there is nothing to follow. */
  async endsBy(id: string, seq: number, { scope }: CallOptions = {}): Promise<boolean> {
    const { items, last } = await this.transcripts.page(id, seq, 1, { scope });
    return last && items.length === 0;
  }

  async stop(id: string, body: StopRoom = {}, options?: CallOptions): Promise<Room> {
    return (await this.send(id, 'stop', body, options)).resource;
  }

  async retry(id: string, body: ResolveTurn, options?: CallOptions): Promise<Room> {
    return (await this.send(id, 'retry', body, options)).resource;
  }

  async discard(id: string, body: ResolveTurn, options?: CallOptions): Promise<Room> {
    return (await this.send(id, 'discard', body, options)).resource;
  }

  async continue(id: string, body: ContinueRoom, options?: CallOptions): Promise<Room> {
    return (await this.send(id, 'continue', body, options)).resource;
  }

  /** A client that was given no `agents` cannot tell which there are, and leaves that to the worker. */
  private checkSettings({ members = [] }: UpdateRoom, faults: Issue[] = []): void {
    const { agents } = this.context.config;
    const unknown = members.flatMap(({ agent }, index) =>
      agents && !lookUp(agents, agent) ? { path: `members.${index}.agent`, message: 'is not a configured agent' } : [],
    );
    if (unknown.length + faults.length > 0) throw new ParleyError(invalid([...unknown, ...faults]));
  }

  /** `seqBefore` is how long the log was known to be before the command was sent. */
  /** @internal */
  askerOf(id: string, resourceId: string): Promise<Named | undefined> {
    return this.transcripts.askerOf(id, resourceId);
  }

  /** With no id of its own, a second "yes" cannot be told from the first one delivered again. */
  private async refuseUnnamedEcho(id: string, post: PostToRoom, options: CallOptions = {}): Promise<void> {
    const key = options.idempotencyKey;
    const { text = '', thread_id, scheduled } = post;
    const isNamed = key !== undefined && !isRetryKey(key);
    if (isNamed || scheduled || thread_id === undefined) return;
    const members: Named[] = /[@＠]/.test(text) ? (await this.get(id, { scope: options.scope })).members : [];
    if (!mayConfirm(this.resources.context.config, members.reduce(withoutMention, text))) return;
    if (!(await this.transcripts.echoes(id, thread_id, post, options))) return;
    if (key !== undefined && (await this.transcripts.receipt(id, receiptKey(commandId('post', post, true, key)))))
      return;
    const message =
      "repeats its author's last message while an action waits, so it may be a second delivery. Send each message's id as Idempotency-Key";
    throw badRequest('text', message);
  }

  private async send(
    id: string,
    name: Name,
    rawBody: unknown,
    options: CallOptions = {},
  ): Promise<Sent<Room> & { seqBefore: number }> {
    const body = checkBody(commands[name] as Shape<object>, rawBody);
    const repeatable = name !== 'close' && name !== 'discard';
    const stamp = { id: commandId(name, body, repeatable, options.idempotencyKey), at: Date.now() };
    const rules = { stamp, objection, ends: name === 'close' || name === 'stop' };
    try {
      return await this.resources.watch(id, options, async ({ resource: { last_seq: seqBefore } }) => ({
        ...(await this.resources.send(id, name, body, options, rules)),
        seqBefore,
      }));
    } catch (error) {
      // An open room answers a repeated command from its receipt. A closed room cannot, so look the receipt up here.
      const ended =
        isRefusal(error, 'not_found') || (isRefusal(error, 'not_active') && error.resource?.status === 'closed');
      if (!ended) throw error;
      const resource = (error.resource as Room | undefined) ?? (await this.transcripts.archived(id, options));
      const receipt = await this.transcripts.receipt(id, receiptKey(stamp.id));
      if (receipt?.digest !== digestOf({ name, body }))
        throw new ParleyError(receipt ? KEY_REUSED : CLOSED, { resource });
      return { resource: withStatus(200, resource), result: receipt.result, commandId: stamp.id, seqBefore: Infinity };
    }
  }
}
