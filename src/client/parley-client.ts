import { Client } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { checkConfig, ConfigError, databaseUrl, DEFAULT_TASK_QUEUE, poolSizeOf, type ParleyConfig } from '../config';
import { checkConverter, mergeConverters } from '../config/converter';
import { whyNoLedger } from '../config/limits';
import type { ParleyInterface } from '../domain/methods/interface';
import { codecOf, Database } from '../store';
import { Actions } from './actions';
import { Audit } from './audit';
import { Clarifications } from './clarifications';
import { Erasures } from './erasures';
import { Events } from './events';
import { Grants } from './grants';
import { Limits } from './limits';
import { Links } from './links';
import { Pauses } from './pauses';
import { resourcesOf } from './resources';
import { Rooms } from './rooms';
import { Sessions } from './sessions';
import type { BaseContext, ClientContext } from './context';
import type { Log } from '../domain/shared/log';
import { OpenCalls } from '../temporal/rpc';
import { readSide } from './read-side';
import { Channels, Streams } from './streams';
import { Subagents } from './subagents';
import { Tools } from './tools';

/** The configuration that the workers have, and a Temporal client. */
export interface ParleyClientOptions extends ParleyConfig {
  client: Client;
  /** Told of trouble that fails no call, such as a row that cannot be decoded. Default: the console. */
  log?: Log;
}

function withConverter(client: Client, dataConverter: DataConverter | undefined): Client {
  if (!dataConverter) return client;
  const { namespace, identity, interceptors } = client.options;
  const merged = mergeConverters(client.options.dataConverter, dataConverter);
  return new Client({ connection: client.connection, namespace, identity, interceptors, dataConverter: merged });
}

const contexts = new WeakMap<ParleyClient, ClientContext>();

/** Gives Parley's own code the client's internals, which are no part of its public type. */
export function contextOf(parley: ParleyClient): ClientContext {
  return contexts.get(parley) as ClientContext;
}

/**
 * Parley for a process that can reach Temporal. It has a method for each REST route, with the same bodies and results,
 * and throws a refusal as a `ParleyError`.
 *
 * @example
 * const parley = new ParleyClient({ ...config, client: new Client({ connection }) });
 * const asked = await parley.clarifications.ask({ session_id: 'chat-1', questions: [{ prompt: 'Which order?' }] });
 */
export class ParleyClient implements ParleyInterface {
  readonly clarifications: Clarifications;
  readonly actions: Actions;
  readonly pauses: Pauses;
  readonly grants: Grants;
  readonly sessions: Sessions;
  readonly rooms: Rooms;
  readonly streams: Streams;
  readonly channels: Channels;
  readonly subagents: Subagents;
  readonly tools: Tools;
  readonly events: Events;
  readonly audit: Audit;
  readonly erasures: Erasures;
  readonly links: Links;
  readonly limits: Limits;
  private readonly openCalls: OpenCalls;

  constructor({ client, log = console, ...rest }: ParleyClientOptions) {
    if (!(client as Client | undefined)?.workflow)
      throw new ConfigError('Pass a Temporal Client beside the configuration: { ...config, client }.');
    const config = checkConfig(rest);
    const lack = whyNoLedger(config);
    if (lack) throw new ConfigError(lack);
    this.openCalls = new OpenCalls(withConverter(client, config.dataConverter));
    const { temporal } = this.openCalls;
    checkConverter(temporal.options.dataConverter);
    const cleanUps: (() => void | Promise<void>)[] = [];
    const base: BaseContext = {
      temporal,
      config,
      taskQueue: config.taskQueue ?? DEFAULT_TASK_QUEUE,
      log,
      onClose: (cleanUp) => cleanUps.push(cleanUp),
    };
    const database = new Database(databaseUrl(config), () => codecOf(temporal), { poolSize: poolSizeOf(config) });
    const context: ClientContext = {
      ...base,
      database,
      ...readSide(base),
      async cleanUp() {
        for (const cleanUp of cleanUps) await cleanUp();
        await database.close();
      },
    };
    contexts.set(this, context);
    const { clarifications, actions } = resourcesOf(context);
    this.clarifications = new Clarifications(clarifications);
    this.actions = new Actions(actions);
    this.pauses = new Pauses(context);
    this.grants = new Grants(context);
    this.sessions = new Sessions(context, this);
    this.rooms = new Rooms(context);
    this.streams = new Streams(context);
    this.channels = new Channels(context);
    this.subagents = new Subagents(context);
    this.events = new Events(context);
    this.audit = new Audit(context);
    this.erasures = new Erasures(context);
    this.links = new Links(context);
    this.limits = new Limits(context);
    this.tools = new Tools(this, { clarifications, actions });
  }

  /**
   * Ends every wait, each with the state that it has, and closes the database. The Temporal connection stays open, and
   * is safe to close once this resolves. While Temporal is away, that can take 20 s.
   */
  async close(): Promise<void> {
    await contextOf(this).cleanUp();
    await this.openCalls.ended();
  }
}
