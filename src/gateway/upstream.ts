import {
  Client,
  ProtocolError,
  SdkHttpError,
  type ClientCapabilities,
  type Implementation,
  type McpSubscription,
  type Notification,
  type Request,
  type RequestOptions,
  type Result,
  type ServerCapabilities,
  type StandardSchemaV1,
  type Tool,
} from '@modelcontextprotocol/client';
import { causeOf } from '../domain/shared/failures';
import { canonicalJson, isRecord } from '../domain/shared/json';
import { LONGEST_TIMER_MS } from '../domain/shared/time';
import { HUNG_UP, transportTo, type Target } from './transports';

/** Takes a result as it is, so that nothing which this release does not know is lost on the way. */
export const AS_IT_IS: StandardSchemaV1<Result> = {
  '~standard': { version: 1, vendor: 'parley', validate: (value) => ({ value: value as Result }) },
};

/** Whoever made the request decides when to give up. */
export const NO_TIMEOUT_MS = LONGEST_TIMER_MS;
/** `npx` may have to download the server first. */
const START_TIMEOUT_MS = 60_000;
const LIST_TIMEOUT_MS = 10_000;

/** The upstream gave no answer. `sent` is false only if the request provably did not reach its handler. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly sent: boolean,
  ) {
    super(message);
  }
}

export interface UpstreamEvents {
  /** What the upstream is told that its client can do. */
  capabilities: ClientCapabilities;
  onTools(tools: Tool[]): void;
  onNotification(notification: Notification): void;
  /** A 2025 upstream asks its client for something. */
  onRequest(request: Request, signal: AbortSignal): Promise<Result>;
  log(line: string): void;
}

interface Connection {
  client: Client;
  requests: number;
  subscriptions: Map<string, McpSubscription>;
}

/** Statuses by which HTTP turns a request away unread. */
const TURNED_AWAY = [401, 403, 404, 405, 413, 429];

function neverArrived(error: unknown): boolean {
  // A server that has forgotten a session should answer 404, but many answer 400.
  if (error instanceof SdkHttpError)
    return TURNED_AWAY.includes(error.status) || (error.status === 400 && /session/i.test(error.message));
  const cause = error instanceof Error && isRecord(error.cause) ? error.cause : {};
  return cause.syscall === 'connect' || cause.syscall === 'getaddrinfo' || cause.code === 'ECONNREFUSED';
}

/** The one MCP server behind the gateway. When it is lost, the next request starts it or connects to it again. */
export class Upstream {
  /** What it said of itself when it last connected. */
  about!: { info: Implementation; capabilities: ServerCapabilities; instructions?: string };
  /** Settles when the tools that it last announced have been read. */
  listed: Promise<unknown> = Promise.resolve();
  private connecting?: Promise<Connection>;
  private current?: Connection;
  private isClosed = false;
  private lastTools?: string;
  private readonly subscribed = new Set<string>();

  constructor(
    private readonly target: Target,
    private readonly events: UpstreamEvents,
  ) {}

  /** True if it speaks the 2026 protocol, which has no sessions and no requests from server to client. */
  get isModern(): boolean {
    return this.current?.client.getProtocolEra() === 'modern';
  }

  /** Resolves once it is connected, and the tools that the gateway knows are the ones that it last announced. */
  async ready(): Promise<void> {
    await this.connection();
    await this.listed;
  }

  /** Throws the upstream's own error, or `NoAnswer`. Nothing that may have arrived is sent again. */
  async request(request: Request, options: RequestOptions = {}): Promise<Result> {
    const send = ({ client }: Connection): Promise<Result> =>
      client.request(request, AS_IT_IS, { timeout: NO_TIMEOUT_MS, allowInputRequired: true, ...options });
    return this.use(send, options.signal);
  }

  /** As `request`, but with the tool's arguments mirrored in headers where its definition asks for that. */
  callTool(tool: Tool, params: Request['params'], options: RequestOptions): Promise<Result> {
    if (!this.isModern) return this.request({ method: 'tools/call', params }, options);
    // The result is the client's to check against the schema.
    const toolDefinition = { ...tool, outputSchema: undefined };
    const all = { timeout: NO_TIMEOUT_MS, allowInputRequired: true, ...options, toolDefinition };
    return this.use(({ client }) => client.callTool({ ...params, name: tool.name }, all), options.signal);
  }

  /** Reads the tools anew, since not every server announces a change. */
  async refresh(): Promise<void> {
    const list = (): Promise<void> => this.use(({ client }) => this.list(client));
    await list().catch((error: unknown) => (error instanceof NoAnswer ? list() : Promise.reject(error as Error)));
  }

  notify(notification: Notification): void {
    this.current?.client.notification(notification).catch(() => undefined);
  }

  /** Starts or stops the updates of a resource. They go on after the upstream has restarted. */
  async watch(uri: string, isWanted: boolean): Promise<void> {
    await this.use((connection) => this.setWatch(connection, uri, isWanted));
    this.subscribed[isWanted ? 'add' : 'delete'](uri);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.current?.client.close();
  }

  private async setWatch({ client, subscriptions }: Connection, uri: string, isWanted: boolean): Promise<void> {
    if (client.getProtocolEra() !== 'modern') {
      await (isWanted ? client.subscribeResource({ uri }) : client.unsubscribeResource({ uri }));
    } else if (!isWanted) {
      await subscriptions.get(uri)?.close();
      subscriptions.delete(uri);
    } else if (!subscriptions.has(uri)) {
      subscriptions.set(uri, await client.listen({ resourceSubscriptions: [uri] }));
    }
  }

  private async use<T>(work: (connection: Connection) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const connection = await this.connection();
    connection.requests++;
    try {
      return await work(connection);
    } catch (error) {
      if (signal?.aborted || (error instanceof ProtocolError && error.data !== HUNG_UP)) throw error;
      if ('url' in this.target) this.retire(connection);
      throw new NoAnswer(`The upstream gave no answer: ${causeOf(error)}.`, !neverArrived(error));
    } finally {
      // Closing it any sooner would cut off other callers' writes.
      if (--connection.requests === 0 && connection !== this.current) void connection.client.close();
    }
  }

  private retire(connection: Connection): void {
    if (this.current !== connection) return;
    this.current = this.connecting = undefined;
    if (!this.isClosed) this.events.log('The upstream was lost. The next request brings it back.');
  }

  private connection(): Promise<Connection> {
    if (this.isClosed) return Promise.reject(new NoAnswer('The gateway is stopping.', false));
    // Some 2025 commands exit at a 2026 greeting, so a command gets one only if it has refused the older.
    const greeted = (): Promise<Connection> =>
      'url' in this.target
        ? this.connect('auto')
        : this.connect('legacy').catch((error: Error) =>
            error instanceof ProtocolError ? this.connect('auto') : Promise.reject(error),
          );
    return (this.connecting ??= greeted().catch((error: unknown) => {
      this.connecting = undefined;
      const { target } = this;
      const what = 'url' in target ? `at ${target.url.origin} cannot be reached` : `"${target.command}" cannot start`;
      throw new NoAnswer(`The upstream ${what}: ${causeOf(error).slice(0, 300)}.`, false);
    }));
  }

  private async connect(mode: 'auto' | 'legacy'): Promise<Connection> {
    const { events } = this;
    const client = new Client(
      { name: 'parley-gateway', version: '1' },
      { capabilities: events.capabilities, versionNegotiation: { mode }, inputRequired: { autoFulfill: false } },
    );
    const connection = { client, requests: 0, subscriptions: new Map<string, McpSubscription>() };
    client.onclose = () => this.retire(connection);
    client.fallbackRequestHandler = ({ method, params }, { mcpReq }) =>
      events.onRequest({ method, params }, mcpReq.signal);
    client.fallbackNotificationHandler = async ({ method, params }) => {
      if (method !== 'notifications/tools/list_changed') events.onNotification({ method, params });
      else this.listed = this.list(client).catch(() => this.setTools([]));
    };

    const transport = transportTo(this.target);
    try {
      await client.connect(transport, { timeout: START_TIMEOUT_MS });
      const capabilities = client.getServerCapabilities() ?? {};
      const info = client.getServerVersion() ?? { name: 'upstream', version: '0' };
      this.about = { info, capabilities, instructions: client.getInstructions() };
      await Promise.all([this.list(client), this.listenForChanges(connection)]);
    } catch (error) {
      const { ending } = transport;
      await client.close();
      throw ending && !(error instanceof ProtocolError) ? new Error(ending) : error;
    }
    // Each client's own level is applied on the way back.
    if (this.about.capabilities.logging && client.getProtocolEra() !== 'modern')
      client.setLoggingLevel('debug').catch(() => undefined);
    for (const uri of this.subscribed) this.setWatch(connection, uri, true).catch(() => undefined);
    return (this.current = connection);
  }

  /** A 2026 server announces changes only to those who listen. */
  private async listenForChanges(connection: Connection): Promise<void> {
    const { client } = connection;
    const { tools, prompts, resources } = this.about.capabilities;
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (client.getProtocolEra() !== 'modern' || !Object.values(filter).includes(true)) return;
    const subscription = await client.listen(filter).catch(() => undefined);
    void subscription?.closed.then(() => {
      this.retire(connection);
      if (connection.requests === 0) void client.close();
    });
  }

  private async list(client: Client): Promise<void> {
    if (!client.getServerCapabilities()?.tools) return this.setTools([]);
    this.setTools((await client.listTools(undefined, { cacheMode: 'bypass', timeout: LIST_TIMEOUT_MS })).tools);
  }

  private setTools(tools: Tool[]): void {
    const text = canonicalJson(tools);
    if (text !== this.lastTools) this.events.onTools(tools);
    this.lastTools = text;
  }
}
