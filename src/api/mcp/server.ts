import {
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  McpServer,
  type Server,
  type CallToolRequest,
  type CallToolResult,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { ToolCallOptions } from '../../client/tools';
import { isActionId } from '../../domain/calls/repeats';
import { ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { DEFAULT_WAIT_S, TaskStore, type Address, type TaskSource } from '../../domain/tools/mcp';
import { refusalResult } from '../../domain/tools/results';
import type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from '../../domain/tools/types';

/** Often enough for a client that restarts a short timeout at each notification. */
const PROGRESS_EVERY_S = 5;

const INSTRUCTIONS =
  'These tools wait for a person. A result whose status is "pending" is neither an answer nor consent: ' +
  'call `wait` with its id until the status changes, and follow the `instruction` in each result.';

const INTERNAL_ERROR: ToolResult = {
  status: 'error',
  code: 'internal',
  instruction: 'Something went wrong on the server. Make the same call again. This is neither an answer nor consent.',
};

type Log = (details: object, message: string) => void;

type Flow = Pick<TaskSource, 'get' | 'cancel'>;

/** What an MCP client is served with. */
export interface Conversation extends Address {
  /** A `ParleyClient`, or the HTTP client. */
  parley: {
    tools: {
      list(query: ToolQuery): Promise<{ items: ToolDefinition[] }>;
      call(name: string, body: ToolCall, options: ToolCallOptions): Promise<ToolResult>;
    };
    actions: Flow;
    clarifications: Flow;
  };
  /** Aborts when the client hangs up. Default: when it cancels the call. */
  signal?: AbortSignal;
  log: { debug: Log; warn: Log; error: Log };
}

/** A client takes a tool with no annotations for destructive, which is right only for an action. */
const ANNOTATIONS = new Map<string, Tool['annotations']>([
  ['ask_user', { destructiveHint: false, openWorldHint: false }],
  ['wait', { readOnlyHint: true }],
]);

function toMcpTool({ name, description, input_schema }: ToolDefinition): Tool {
  const annotations = ANNOTATIONS.get(name);
  return { name, description, inputSchema: { ...input_schema, type: 'object' }, annotations };
}

function toMcpResult(result: ToolResult): CallToolResult {
  const content = [{ type: 'text' as const, text: JSON.stringify(result) }];
  return { content, structuredContent: { ...result }, isError: result.status === 'error' };
}

/** Starts the progress notifications, and returns the function that stops them. */
function sendProgress({ mcpReq }: ServerContext): () => void {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return () => {};
  let ticks = 0;
  const send = (): void => {
    const params = { progressToken, progress: ticks++ * PROGRESS_EVERY_S, message: 'Waiting for an outcome' };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => undefined); // The client has gone.
  };
  send();
  const timer = setInterval(send, PROGRESS_EVERY_S * 1000);
  return () => clearInterval(timer);
}

async function callTool(
  conversation: Conversation,
  { name, arguments: args, _meta: meta }: CallToolRequest['params'],
  signal: AbortSignal,
): Promise<ToolResult> {
  const { parley, sessionId, customer, turnId, waitS = DEFAULT_WAIT_S, log } = conversation;
  const onError = (error: ParleyError): void => {
    if (error.cause) log.warn({ cause: causeOf(error.cause) }, error.message);
  };
  try {
    // The application sets `_meta`, not the model. `tools.call` checks it.
    const seen = meta?.['parley/seen'] as string[] | undefined;
    const recovered = meta?.['parley/recovered'] as boolean | undefined;
    const body = { session_id: sessionId, customer, turn_id: turnId, arguments: args, seen, recovered };
    return await parley.tools.call(name, body, { waitS, signal, onError });
  } catch (error) {
    if (!(error instanceof ParleyError)) {
      if (!signal.aborted) log.error({ err: error }, 'An MCP tool failed');
      return INTERNAL_ERROR;
    }
    if (error.code === 'not_found') throw new ProtocolError(ProtocolErrorCode.InvalidParams, error.message);
    onError(error);
    return refusalResult(error, sessionId);
  }
}

function tasksOf({ parley, sessionId }: Conversation): TaskStore {
  const flowOf = (id: string): Flow => (isActionId(id) ? parley.actions : parley.clarifications);
  return new TaskStore({
    owns: (resource) => resource.session_id === sessionId,
    get: (id) => flowOf(id).get(id),
    cancel: (id) => flowOf(id).cancel(id),
    async progress(id) {
      const result = await parley.tools.call('wait', { session_id: sessionId, arguments: { id } }, {});
      return result.status === 'pending' ? 'pending' : { result: toMcpResult(result) };
    },
  });
}

/** This is the SDK's low-level server, since `McpServer` would check arguments itself and show a thrown error to the model. */
export function createMcpServer(conversation: Conversation): Server {
  const { parley, customer } = conversation;
  const tasks = tasksOf(conversation);
  const { server } = new McpServer(
    { name: 'parley', version: '1' },
    { instructions: INSTRUCTIONS, extensions: [new TasksExtension(tasks)] },
  );
  server.registerCapabilities({ tools: {} });

  server.setRequestHandler('tools/list', async () => {
    const { items } = await parley.tools.list({ customer_id: customer?.id, customer_type: customer?.type });
    return { tools: items.map(toMcpTool) };
  });
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const signal = conversation.signal ?? context.mcpReq.signal;
    if (declaresTasksExtension(context) && params.name !== 'wait') {
      const result = await callTool({ ...conversation, waitS: 0 }, params, signal);
      // A task could not say that it is an earlier call's, or a repeat.
      const isPlain = result.status === 'pending' && !result.recovered && !result.earlier;
      return (isPlain && (await tasks.handle(result.id))) || toMcpResult(result);
    }
    const stopProgress = sendProgress(context);
    try {
      return toMcpResult(await callTool(conversation, params, signal));
    } finally {
      stopProgress();
    }
  });
  return server;
}

/** Answers one HTTP request, from a current client or a 2025 one. */
export function serve(conversation: Conversation, request: Request, parsedBody: unknown): Promise<Response> {
  const handler = createMcpHandler(() => createMcpServer(conversation), {
    // The tools never change, so there is nothing to subscribe to.
    maxSubscriptions: 0,
    onerror: (error) => conversation.log.debug({ cause: causeOf(error) }, 'An MCP request was not served'),
  });
  return handler.fetch(request, { parsedBody });
}
