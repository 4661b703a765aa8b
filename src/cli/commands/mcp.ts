import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createMcpServer } from '../../api/mcp/server';
import { causeOf } from '../../domain/shared/failures';
import { Parley } from '../../sdk/http';
import { CliError } from '../errors';
import { stopSignal } from '../lifecycle';
import { readableLogger } from '../logger';

export interface McpOptions {
  url: string;
  session: string;
  customer?: string;
  customerType?: string;
  turn?: string;
}

/** Long enough for the API to restart, and short enough that the MCP client hears of a failure before its own timeout. */
const RETRY_FOR_S = 10;

/** Serves a running API's tools over MCP on stdin and stdout, until the client closes stdin. It logs to stderr. */
export async function mcp({ url, session, customer, customerType, turn }: McpOptions): Promise<void> {
  if (customerType !== undefined && customer === undefined) throw new CliError('--customer-type needs --customer.');
  const log = readableLogger();
  const conversation = {
    // People often paste the address of the MCP endpoint.
    parley: new Parley({ url: url.replace(/\/mcp\/?$/, ''), key: process.env.PARLEY_KEY, retryForS: RETRY_FOR_S }),
    sessionId: session,
    customer: customer === undefined ? undefined : { id: customer, type: customerType },
    turnId: turn,
    log,
  };
  const server = serveStdio(() => createMcpServer(conversation), {
    maxSubscriptions: 0,
    onerror: (error) => log.warn({ cause: causeOf(error) }, 'An MCP message was not served'),
  });
  await Promise.race([once(process.stdin, 'end'), stopSignal()]);
  await server.close();
}
