import type { ParleyConfig } from '../config';
import { channelSettings } from '../config/channels';
import type { ChannelState } from '../domain/connectors/resources';
import { NOTE_WORKFLOW, RELEASE_SIGNAL, type Claim } from '../domain/shared/claims';
import { badRequest, KEY_REUSED, notFound, ParleyError } from '../domain/shared/errors';
import { lookUp } from '../domain/shared/json';
import { literal } from '../domain/shared/markdown';
import { identifier, object, parse } from '../domain/shared/shape';
import type { StreamTypes } from '../domain/streams/decide';
import { streamFlow } from '../domain/streams/flow';
import {
  createStreamBody,
  type CreateStream,
  type FinishStream,
  type ReportProgress,
} from '../domain/streams/requests';
import type { StreamSettings } from '../domain/streams/settings';
import type { Stream, StreamStatus } from '../domain/streams/state';
import { readChannelState, readChannelStates } from './chats/channel-state';
import { withStatus, type CallOptions } from '../domain/calls';
import type { ClientContext } from './context';
import { hash } from '../temporal/hash';
import type { ListPage, ListQuery } from '../domain/journal/lists';
import { resourcesOf } from './resources';
import type { Resources } from './resources/resources';
import { IF_STARTED, rpc } from '../temporal/rpc';
import { broadcast } from './resources/broadcast';
import { checkBody } from './resources/commands';

/** Undefined for a client with no `channels` in its configuration. The workflow then asks its worker. */
function settingsOf({ channels }: ParleyConfig, name: string): StreamSettings | undefined {
  const channel = lookUp(channels, name);
  if (channel) return { channel: channelSettings(channel) };
  if (channels) throw unknownChannel();
  return undefined;
}

export function unknownChannel(): ParleyError {
  return badRequest('channel', 'is not one of the configured channels');
}

/** Reply slots on a chat platform, each kept alive until its answer comes. */
export class Streams {
  private readonly resources: Resources<StreamTypes>;

  constructor(context: ClientContext) {
    this.resources = resourcesOf(context).streams;
  }

  /** The same `stream_id` on the same channel gives the same stream. */
  async create(body: CreateStream, { idempotencyKey }: CallOptions = {}): Promise<Stream> {
    const request = checkBody(createStreamBody, body);
    const settings = settingsOf(this.resources.context.config, request.channel);
    if (idempotencyKey !== undefined) await this.bindKey(idempotencyKey, request);
    const workflowId = this.workflowIdOf(request);
    const plan = this.resources.plan(request, { settings, idempotencyKey });
    const created = await this.resources.start({ ...plan, workflowId });
    return created ? withStatus(201, created) : this.resources.get(workflowId);
  }

  get(id: string, options?: CallOptions): Promise<Stream> {
    return this.resources.get(id, options);
  }

  list(query?: ListQuery<StreamStatus>, options?: CallOptions): Promise<ListPage<StreamStatus>> {
    return this.resources.list(query, options);
  }

  async progress(id: string, body: ReportProgress, options?: CallOptions): Promise<Stream> {
    return (await this.resources.send(id, 'progress', body, options, { repeatable: true })).resource;
  }

  /** Gives the stream once the answer is accepted. With `waitS`, once its delivery has settled. */
  async finish(id: string, body: FinishStream, options?: CallOptions): Promise<Stream> {
    const rules = { ends: true, awaits: (stream: Stream) => streamFlow.settled(stream) };
    return (await this.resources.send(id, 'finish', body, options, rules)).resource;
  }

  /** Once the stream is `stopped`, no frame is in flight and the slot is the caller's. */
  async stop(id: string, body: Record<string, never> = {}, options?: CallOptions): Promise<Stream> {
    return (await this.resources.send(id, 'stop', body, options, { ends: true })).resource;
  }

  private workflowIdOf({ channel, stream_id }: CreateStream): string {
    return this.resources.workflowIdFor('slot', channel, stream_id);
  }

  /**
   * Remembers the request that an `Idempotency-Key` was first used with, and refuses any other. A stream's workflow id
   * comes from its slot and not from the key, so a note holds the key. Its workflow ends at once, and its id
   * stays taken for the namespace's retention.
   */
  private async bindKey(key: string, request: CreateStream): Promise<void> {
    const { temporal, taskQueue } = this.resources.context;
    const workflowId = `claim_${this.resources.workflowIdFor('key', request.session_id ?? null, key)}`;
    const digest = hash(request);
    const note = (): Promise<unknown> =>
      temporal.workflow.signalWithStart(NOTE_WORKFLOW, {
        workflowId,
        taskQueue,
        args: [{ owner: digest } satisfies Claim],
        signal: RELEASE_SIGNAL,
        signalArgs: [digest],
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        memo: { digest, stream: this.workflowIdOf(request) },
        staticSummary: "Parley: a stream's Idempotency-Key",
      });
    await rpc(temporal, note, IF_STARTED);
    const { memo } = await rpc(temporal, () => temporal.workflow.getHandle(workflowId).describe());
    if (memo?.digest === digest) return;
    // A key that release 0.1.0 bound names no stream, and the stream that a key names may never have been started.
    const resource = typeof memo?.stream === 'string' ? await this.get(memo.stream).catch(() => undefined) : undefined;
    throw new ParleyError(KEY_REUSED, { resource });
  }
}

/** The configured channels and their connections. */
export class Channels {
  private readonly streams: Resources<StreamTypes>;

  constructor(context: ClientContext) {
    this.streams = resourcesOf(context).streams;
  }

  /** Whether a channel can reach its platform, since when, and if not, why. */
  async get(name: string): Promise<ChannelState> {
    const state = await readChannelState(this.streams.context, name);
    if (!state) throw notFound('channel');
    return state;
  }

  async list(): Promise<{ items: ChannelState[] }> {
    return { items: await readChannelStates(this.streams.context) };
  }

  /** Says that a channel's connection was lost: its open streams stop refreshing, and their answers go by `send`. */
  async detach(name: string, body: Record<string, never> = {}): Promise<{ detached: string[] }> {
    const { channel } = parse(object({ channel: identifier }), { channel: name });
    const { ids, status } = await broadcast(this.streams.context, {
      label: `Detach channel ${literal(channel, 100)}`,
      where: { channel },
      outcome: 'detached',
      targets: [
        { workflowType: streamFlow.workflowType, statuses: ['open'], signal: 'detach', body: parse(object({}), body) },
      ],
    });
    return withStatus(status, { detached: ids });
  }
}
