import {
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type CallToolResult,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { oneLine } from '../../domain/shared/text';
import type { Conversation } from './conversation';
import { BROKEN, refusalReport, type Report } from './reports';
import { toolsFor } from './tools';
import { MAX_WAIT_S } from './waiting';

/** Often enough for a client that restarts a short timeout at each notification. */
const PROGRESS_EVERY_S = 5;

const INSTRUCTIONS =
  'These tools wait for a person. A result whose status is "pending" is neither an answer nor consent: ' +
  'call `wait` with its id until the status changes, and follow the `instruction` in each result.';

function resultOf(report: Report): CallToolResult {
  const content = [{ type: 'text' as const, text: JSON.stringify(report) }];
  return { content, structuredContent: report, isError: report.status === 'error' };
}

/** Gives the function that stops it. */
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

function explain(error: unknown, { log, signal, sessionId }: Conversation): Report {
  if (!(error instanceof ParleyError)) {
    if (!signal.aborted) log.error({ err: error }, 'An MCP tool failed');
    return BROKEN;
  }
  if (error.cause) log.warn({ cause: causeOf(error.cause) }, error.message);
  return refusalReport(error, sessionId);
}

/** The low-level server, since `McpServer` would check arguments itself and show a thrown error to the model. */
function serverFor(conversation: Conversation): Server {
  const server = new Server(
    { name: 'parley', version: '1' },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  const tools = toolsFor(conversation);

  server.setRequestHandler('tools/list', () => ({ tools: tools.map(({ definition }) => definition) }));
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const tool = tools.find(({ definition }) => definition.name === params.name);
    if (!tool) {
      const known = tools.map(({ definition }) => definition.name).join(', ');
      const message = `There is no tool "${oneLine(params.name, 64)}" here. The tools are: ${known}.`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    const stopProgress = sendProgress(context);
    try {
      return resultOf(await tool.call(params.arguments ?? {}, Date.now() + MAX_WAIT_S * 1000));
    } catch (error) {
      return resultOf(explain(error, conversation));
    } finally {
      stopProgress();
    }
  });
  return server;
}

/** Answers one request, from a current client or a 2025 one. */
export function serve(conversation: Conversation, request: Request, parsedBody: unknown): Promise<Response> {
  const handler = createMcpHandler(() => serverFor(conversation), {
    // The tools never change, so there is nothing to subscribe to.
    maxSubscriptions: 0,
    onerror: (error) => conversation.log.debug({ cause: causeOf(error) }, 'An MCP request was not served'),
  });
  return handler.fetch(request, { parsedBody });
}
