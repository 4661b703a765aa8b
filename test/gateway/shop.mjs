// An MCP server that misbehaves on request. Usage: shop.mjs FOLDER [stdio | modern | stubborn | PORT]
// Each write adds a line to FOLDER/ledger. FOLDER/changes.json is laid over its tools' definitions.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';
import { createMcpHandler, inputRequired, ProtocolError, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const [folder, mode = 'stdio'] = process.argv.slice(2);
const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '');
const say = (text, more) => ({ content: [{ type: 'text', text }], ...more });
const reads = { annotations: { readOnlyHint: true } };
const properties = { order: { type: 'string' }, then: { type: 'string' }, key: { type: 'string' } };
const TOOLS = {
  ledger: reads,
  whoami: reads,
  announce: reads,
  colour: reads,
  pay: { outputSchema: { type: 'object', properties: { paid: { type: 'string' } }, required: ['paid'] } },
  set: { annotations: { idempotentHint: true } },
};
const sockets = new Set();
let announce;

async function write({ order, then, key }, { mcpReq }) {
  appendFileSync(join(folder, 'ledger'), `${[order, key].filter(Boolean).join(' ')}\n`);
  if (then === 'die') process.exit(1);
  if (then === 'fail') return say('The card was declined.', { isError: true });
  if (then === 'throw') throw new ProtocolError(-32602, 'The output is wrong.', { field: 'paid' });
  if (then === 'hang up' || then === 'hang up later') {
    const { progressToken } = mcpReq._meta;
    if (then === 'hang up later')
      await mcpReq.notify({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
    await pause(50);
    for (const socket of sockets) socket.destroy();
  }
  if (then === 'hang') while (!existsSync(join(folder, 'go'))) await pause(20);
  return say(`Paid ${order}`, { structuredContent: { paid: order } });
}

function shop() {
  const server = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler('tools/list', () => {
    const changes = JSON.parse(read('changes.json') || '{}');
    const inputSchema = { type: 'object', properties };
    return { tools: Object.entries(TOOLS).map(([name, tool]) => ({ name, inputSchema, ...tool, ...changes[name] })) };
  });
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: args } }, context) => {
    if (name === 'ledger') return say(read('ledger'));
    if (name === 'whoami') {
      const authorization = context.http?.req?.headers.get('authorization');
      return say(JSON.stringify({ env: process.env, authorization }));
    }
    if (name === 'announce') return say(String(await (announce ?? (() => server.sendToolListChanged()))()));
    if (name !== 'colour') return write(args, context);
    const colour = context.mcpReq.inputResponses?.colour?.content.colour;
    const requestedSchema = { type: 'object', properties: { colour: { type: 'string' } } };
    const inputRequests = { colour: inputRequired.elicit({ message: 'Which colour?', requestedSchema }) };
    return colour ? say(colour) : inputRequired({ inputRequests });
  });
  return server;
}

const pids = [process.pid];
if (mode === 'stubborn') {
  // Neither it nor its child ends with its stdin, or at SIGTERM. Both give up after a minute.
  const linger = 'process.on("SIGTERM", () => {}); setTimeout(() => {}, 60_000)';
  pids.push(spawn(process.execPath, ['-e', linger], { stdio: 'ignore' }).pid);
  process.on('SIGTERM', () => {});
  setTimeout(() => process.exit(), 60_000);
}
writeFileSync(join(folder, 'pids'), JSON.stringify(pids));

if (/^\d+$/.test(mode)) {
  const handler = createMcpHandler(shop);
  announce = () => handler.notify.toolsChanged();
  const http = createServer(async (message, out) => {
    const { method, headers } = message;
    const body = method === 'POST' ? Buffer.concat(await message.toArray()) : undefined;
    const response = await handler.fetch(new Request('http://localhost/mcp', { method, headers, body }));
    out.writeHead(response.status, Object.fromEntries(response.headers));
    Readable.from(response.body ?? []).pipe(out);
  });
  http.on('connection', (socket) => sockets.add(socket));
  http.listen(Number(mode), '127.0.0.1', () => console.log(`at http://127.0.0.1:${http.address().port}/mcp`));
} else {
  console.log('A line that is not the protocol');
  serveStdio(shop, { legacy: mode === 'modern' ? 'reject' : 'serve' });
}
