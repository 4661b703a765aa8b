import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as current from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { folderWith, parley, PARLEY, Process, ROOT } from '../support/processes';
import { unique } from '../support/unique';

const INFO = { name: 'test', version: '1' };
export const ME = { by: 'kim' };

/** A subclass is asked for its version itself, where the SDK's own class would start a second process for that. */
class Stdio extends StdioClientTransport {}

const open = [];
afterAll(() => Promise.all(open.map((client) => client.close())));

/** An official client, of the `2025` or the `current` line. `to` is a command or a URL. It has listed the tools. */
export async function connect(line, to, { options, prepare, env, headers, cwd } = {}) {
  const isOld = line === '2025';
  const pinned = { versionNegotiation: { mode: { pin: '2026-07-28' } }, ...options };
  const client = isOld ? new Client(INFO, options) : new current.Client(INFO, pinned);
  const Http = isOld ? StreamableHTTPClientTransport : current.StreamableHTTPClientTransport;
  const transport = Array.isArray(to)
    ? new (isOld ? OldStdio : Stdio)({ command: to[0], args: to.slice(1), env, cwd, stderr: 'pipe' })
    : new Http(new URL(to), { requestInit: { headers } });
  const model = { client, stderr: '', errors: [] };
  transport.stderr?.on('data', (text) => (model.stderr += text));
  client.onerror = (error) => model.errors.push(error);
  prepare?.(client);
  open.push(client);
  await client.connect(transport);
  const call = (name, args = {}, more = undefined) =>
    isOld
      ? client.callTool({ name, arguments: args }, undefined, more)
      : client.callTool({ name, arguments: args }, more);
  return Object.assign(model, {
    pid: transport.pid,
    tools: (await client.listTools()).tools,
    call,
    text: async (name, args) => (await call(name, args)).content[0].text,
    /** What Parley said, in place of the tool. */
    said: async (name, args) => JSON.parse(await model.text(name, args)),
    /** The tool's result, however long it takes. */
    async outcome(id) {
      for (;;) {
        const result = await call('parley_wait', { id });
        if (result.structuredContent?.status !== 'pending') return result;
      }
    },
  });
}

export const official = (name, ...args) => [
  process.execPath,
  join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
  ...args,
];

/** A name of its own keeps one test's calls from being the twins of another's. */
const flagsFor = (url, flags, upstream) => [
  ...['gateway', '--name', unique('shop'), '--url', url, ...flags],
  ...(Array.isArray(upstream) ? ['--', ...upstream] : ['--upstream', upstream]),
];

/** The command of a gateway on stdio. */
export const gateway = (url, session, upstream, flags = []) => [
  ...[process.execPath, PARLEY],
  ...flagsFor(url, ['--session', session, '--customer', ME.by, '--wait', '0.2', ...flags], upstream),
];

export async function gatewayOnPort(url, upstream, flags = [], options = {}) {
  const child = parley(flagsFor(url, ['--port', '0', '--wait', '0.2', ...flags], upstream), options);
  const [, address] = await child.printed(/ready at (\S+)\n/);
  return Object.assign(child, { address, at: (session) => `${address}?session_id=${session}&customer_id=${ME.by}` });
}

/** The state of one `shop.mjs`, which outlives its processes. */
export function createShop(mode = 'stdio') {
  const folder = folderWith();
  const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '');
  const script = [join(__dirname, 'shop.mjs'), folder];
  return {
    command: [process.execPath, ...script, mode],
    ledger: () => read('ledger').split('\n').slice(0, -1),
    pids: () => JSON.parse(read('pids')),
    change: (changes) => writeFileSync(join(folder, 'changes.json'), JSON.stringify(changes)),
    release: () => writeFileSync(join(folder, 'go'), ''),
    async listen(port = 0) {
      const child = new Process(process.execPath, [...script, String(port)]);
      return Object.assign(child, { url: (await child.printed(/at (\S+)\n/))[1] });
    },
  };
}

/** False for a process that has ended, even if nobody has reaped it. */
export async function isRunning(pid) {
  const stat = `/proc/${pid}/stat`;
  if (existsSync('/proc/self')) return existsSync(stat) && !/\) Z /.test(readFileSync(stat, 'utf8'));
  return (await new Process('ps', ['-p', String(pid)]).exited).code === 0;
}
