import {
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type CallToolRequest,
  type CallToolResult,
  type Result,
  type Server,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { isRecord, lookUp } from '../domain/shared/json';
import { DEFAULT_WAIT_S, TaskStore, type Address, type Progress } from '../domain/tools/mcp';
import { idOf, isPending, type Caller, type Outcome } from './caller';
import { WAIT_TOOL } from './catalog';
import type { Gateway } from './gateway';
import type { Listener, Peer, Send } from './relay';
import { NoAnswer } from './upstream';
import { failure } from './writes';

/** The requests that only read, by the capability that offers them. Any other might write, and is not passed on. */
const READS = {
  prompts: ['prompts/list', 'prompts/get'],
  resources: ['resources/list', 'resources/templates/list', 'resources/read'],
  completions: ['completion/complete'],
} as const;

const FROM_BEFORE =
  'This is the result of the same call from before the gateway restarted, and nothing ran now. ' +
  'To have it done once more, make the call again.';

/** Parley's own word is never the tool's result, so it is marked as an error, which no `outputSchema` applies to. */
function endOf(outcome: Outcome, tool?: Tool): Exclude<Progress, 'pending'> {
  if (outcome.kind === 'error')
    return { error: { code: ProtocolErrorCode.InternalError, message: String(outcome.error) } };
  const own = outcome.kind === 'value' && isRecord(outcome.value) ? outcome.value : undefined;
  if (isRecord(own?.rpc_error)) return { error: own.rpc_error as { code: number; message: string } };
  const said = outcome.kind === 'parley' ? outcome.result : { status: 'succeeded', id: outcome.id };
  const result: Result = own ?? {
    content: [{ type: 'text', text: JSON.stringify(said) }],
    // A 2025 client checks this against the schema even in an error.
    ...(!tool?.outputSchema && { structuredContent: said }),
    isError: said.status !== 'succeeded' || tool?.outputSchema !== undefined,
  };
  if (!outcome.isOld) return { result };
  return { result: { ...result, content: [result.content ?? [], { type: 'text', text: FROM_BEFORE }].flat() } };
}

function resultOf(outcome: Outcome, tool?: Tool): Result {
  const end = endOf(outcome, tool);
  if ('result' in end) return end.result;
  throw new ProtocolError(end.error.code, end.error.message, end.error.data);
}

/** A request that provably never arrived, as in a session that the upstream has forgotten, is sent once more. */
const patiently =
  (send: Send): Send =>
  (params, options) =>
    send(params, options).catch((error: Error) =>
      error instanceof NoAnswer && !error.sent ? send(params, options) : Promise.reject(error),
    );

/** What one client talks to. */
export class Front {
  readonly peer: Peer;
  private readonly tasks = new TaskStore({
    owns: ({ session_id, customer, code = '' }) =>
      session_id === this.address.sessionId &&
      customer?.id === this.address.customer?.id &&
      this.gateway.writes.nameIn(code) !== undefined,
    get: (id) => this.caller().parley.actions.get(id),
    cancel: (id) => this.caller().parley.actions.cancel(id),
    progress: async (id, { code }) => {
      const outcome = await this.caller().result(id, 0);
      if (outcome.kind === 'parley' && outcome.result.status === 'error') throw new Error(outcome.result.instruction);
      const { catalog, writes } = this.gateway;
      return isPending(outcome) ? 'pending' : endOf(outcome, catalog.get(writes.nameIn(code ?? '') ?? '')?.tool);
    },
  });

  constructor(
    private readonly gateway: Gateway,
    /** The Parley key that this client's writes are proposed with. */
    private readonly key: string | undefined,
    private readonly address: Address,
  ) {
    const { upstream, catalog, relay } = gateway;
    const { info, instructions, capabilities } = upstream.about;
    const { server } = new McpServer(info, { instructions, extensions: [new TasksExtension(this.tasks)] });
    this.peer = { server, name: JSON.stringify([key, address.sessionId, address.customer]), uris: new Set() };
    const { prompts, resources, completions, logging } = capabilities;
    server.registerCapabilities({ tools: { listChanged: true }, prompts, resources, completions, logging });

    server.setRequestHandler('tools/list', async () => {
      // While the upstream is away, the tools that it last had stay on offer.
      await upstream.refresh().catch(() => undefined);
      return { tools: catalog.offered(address.customer !== undefined) };
    });
    server.setRequestHandler(
      'tools/call',
      ({ params }, context) => this.call(params, context) as Promise<CallToolResult>,
    );
    for (const capability of Object.keys(READS).filter((name) => lookUp<unknown>(capabilities, name))) {
      for (const method of READS[capability as keyof typeof READS]) {
        server.setRequestHandler(method, ({ params }, context) => {
          const send: Send = (more, options) => upstream.request({ method, params: { ...params, ...more } }, options);
          return relay.pass(this.peer, context, patiently(send)) as Promise<never>;
        });
      }
    }
    if (!resources) return;
    server.setRequestHandler('resources/subscribe', ({ params }) => this.watch(params.uri, true));
    server.setRequestHandler('resources/unsubscribe', ({ params }) => this.watch(params.uri, false));
  }

  /** For a client that stays connected: tells it of changes until it leaves. */
  stay(): Server {
    const { peers } = this.gateway.relay;
    peers.add(this.peer);
    this.peer.server.onclose = () => peers.delete(this.peer);
    return this.peer.server;
  }

  private caller(): Caller {
    const caller = this.gateway.callerFor(this.key, this.address);
    if (caller) return caller;
    const message = 'A guarded tool needs a customer. Name one as customer_id, in the URL or as Parley-Customer-Id.';
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
  }

  private async watch(uri: string, isWanted: boolean): Promise<object> {
    const { relay, upstream } = this.gateway;
    const wants = ({ uris }: Peer): boolean => uris !== 'all' && uris.has(uri);
    const isShared = relay.listenedTo.has(uri) || [...relay.peers].some((peer) => peer !== this.peer && wants(peer));
    if (isWanted || !isShared) await upstream.watch(uri, isWanted);
    if (this.peer.uris !== 'all') this.peer.uris[isWanted ? 'add' : 'delete'](uri);
    return {};
  }

  private async call(params: CallToolRequest['params'], context: ServerContext): Promise<Result> {
    const { upstream, catalog, relay, writes } = this.gateway;
    const { name, arguments: args = {} } = params;
    // In a 2025 session over HTTP, a broken stream does not cancel its request.
    const hangUp = context.http?.authInfo?.extra?.signal as AbortSignal | undefined;
    const isAbandoned = (): boolean => context.mcpReq.signal.aborted || hangUp?.aborted === true;
    const { waitS = DEFAULT_WAIT_S } = this.address;
    if (name === WAIT_TOOL.name)
      return resultOf(await this.caller().result(String(args.id).trim(), waitS, isAbandoned));

    await (catalog.get(name) ? upstream.listed : upstream.refresh());
    const entry = catalog.get(name);
    if (!entry || entry.rule === 'deny') return failure(`There is no tool "${name}" here.`);
    if (entry.rule === 'allow') {
      const send: Send = async (more, options) => {
        // An upstream that has restarted may have made this a writing tool.
        await upstream.ready();
        if (catalog.get(name)?.rule !== 'allow')
          return failure(`The tool "${name}" has changed. List the tools again.`);
        return upstream.callTool(entry.tool, { name, arguments: params.arguments, ...more }, options);
      };
      return relay.pass(this.peer, context, patiently(send));
    }

    const listener: Listener = { peer: this.peer, context };
    const takesTask = declaresTasksExtension(context);
    const outcome = await this.caller().call(writes.toolFor(name, listener), args, takesTask ? 0 : waitS, isAbandoned);
    listener.isGone = true;
    const isPlain =
      outcome.kind === 'parley' && isPending(outcome) && !outcome.result.earlier && !outcome.result.recovered;
    return (takesTask && isPlain && (await this.tasks.handle(idOf(outcome)))) || resultOf(outcome, entry.tool);
  }
}
