import { once } from 'node:events';
import { Agent, createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/* Both ends of MCP over HTTP, with no SDK, so that they take little of the two cores from the gateway between them. */

const VERSION = '2025-11-25';
const inputSchema = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
const TOOLS = [
  { name: 'read', inputSchema, annotations: { readOnlyHint: true } },
  { name: 'write', inputSchema },
];

interface Message {
  id?: number;
  method: string;
  params: { name: string; arguments: { id: string } };
}

/** A server whose tools give back their `id`. `written` has the id of each write, once for each time that it ran. */
export async function startMcpServer(): Promise<{ url: string; written: string[] }> {
  const written: string[] = [];
  function resultOf({ method, params }: Message): object | undefined {
    if (method === 'initialize')
      return { protocolVersion: VERSION, capabilities: { tools: {} }, serverInfo: { name: 'shop', version: '1' } };
    if (method === 'tools/list') return { tools: TOOLS };
    if (method !== 'tools/call') return undefined;
    if (params.name === 'write') written.push(params.arguments.id);
    return { content: [{ type: 'text', text: params.arguments.id }] };
  }
  const server = createServer({ keepAliveTimeout: 0 }, async (incoming, reply) => {
    if (incoming.method !== 'POST') return void reply.writeHead(405).end();
    const message = JSON.parse(await text(incoming)) as Message;
    if (message.id === undefined) return void reply.writeHead(202).end();
    const result = resultOf(message);
    const said = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ jsonrpc: '2.0', id: message.id, ...said }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`, written };
}

export type CallTool = (name: 'read' | 'write', id: string) => Promise<void>;

/** Opens a session. A call throws unless it gets the tool's own result. */
export async function connectMcp(url: string): Promise<CallTool> {
  const agent = new Agent({ keepAlive: true, timeout: 60_000 });
  const headers: Record<string, string> = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'mcp-protocol-version': VERSION,
  };
  let count = 0;
  async function post(message: object): Promise<string> {
    const sent = request(url, { method: 'POST', agent, headers }).end(JSON.stringify({ jsonrpc: '2.0', ...message }));
    const [reply] = (await once(sent, 'response')) as [IncomingMessage];
    const session = reply.headers['mcp-session-id'];
    if (session) headers['mcp-session-id'] = String(session);
    return text(reply);
  }
  const params = { protocolVersion: VERSION, capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
  await post({ id: ++count, method: 'initialize', params });
  await post({ method: 'notifications/initialized' });
  return async (name, id) => {
    const reply = await post({ id: ++count, method: 'tools/call', params: { name, arguments: { id } } });
    if (!reply.includes(`"${id}"`) || !reply.includes('"content"')) throw new Error(`${name} failed: ${reply}`);
  };
}
