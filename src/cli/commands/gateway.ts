import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, resolve } from 'node:path';
import { Writable } from 'node:stream';
import { setFlagsFromString } from 'node:v8';
import { isRecord } from '../../domain/shared/json';
import { addressIn } from '../../domain/tools/mcp';
import { AUTO } from '../../gateway/catalog';
import type { Target } from '../../gateway/transports';
import type { Rule, Rules } from '../../sdk/guard/rules';
import { CliError, reasonOf } from '../errors';
import { stopSignal } from '../lifecycle';

export interface GatewayFlags {
  name: string;
  url: string;
  upstream?: string;
  header?: string[];
  session?: string;
  customer?: string;
  allow?: string[];
  deny?: string[];
  auto?: string[];
  rules?: string;
  wait: number;
  port?: number;
  host: string;
}

function httpUrl(flag: string, text: string): URL {
  if (/^https?:\/\/[^/@]+(\/|$)/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new CliError(`${flag} must be an http:// or https:// address, with no password in it.`);
}

function targetOf([command, ...args]: string[], { upstream, header = [] }: GatewayFlags): Target {
  if ((command === undefined) === (upstream === undefined))
    throw new CliError("Give either the server's command, after `--`, or its address as --upstream.");
  if (command !== undefined && header.length > 0)
    throw new CliError('--header goes with --upstream, not with a command.');
  if (command !== undefined) return { command, args };
  const headers = new Headers();
  for (const line of header) {
    // `Headers` would refuse it too, but with the credential in its message.
    const [, name, value = ''] = /^([\w!#$%&'*+.^`|~-]+):([\t -~]*)$/.exec(line) ?? [];
    if (name === undefined) throw new CliError("--header must be like 'name: value', in printable ASCII.");
    headers.append(name, value);
  }
  return { url: httpUrl('--upstream', upstream ?? ''), headers };
}

async function importRules(file: string): Promise<Rules> {
  if (!existsSync(file)) throw new CliError(`There is no file at ${file}. Check --rules.`);
  try {
    const { createJiti } = await import('jiti');
    const { rules } = await createJiti(file).import<{ rules?: unknown }>(file);
    if (!isRecord(rules)) throw new Error('it exports no rules. Write `export const rules = { … }`.');
    return rules as Rules;
  } catch (error) {
    throw new CliError(`Cannot use ${file}: ${reasonOf(error)}`, { cause: error });
  }
}

async function rulesOf(flags: GatewayFlags): Promise<Rules> {
  const rules = new Map(Object.entries(flags.rules === undefined ? {} : await importRules(resolve(flags.rules))));
  for (const flag of ['allow', 'deny', 'auto'] as const) {
    const rule: Rule = flag === 'auto' ? AUTO : flag;
    for (const pattern of flags[flag] ?? []) {
      if ((rules.get(pattern) ?? rule) !== rule)
        throw new CliError(`"${pattern}" has a rule besides --${flag}. Give it only one.`);
      rules.set(pattern, rule);
    }
  }
  return Object.fromEntries(rules);
}

function defaultSession(name: string): string {
  const folder = process.cwd();
  const readable = basename(folder)
    .replace(/[^\w.-]+/g, '-')
    .slice(0, 40);
  return `${name}-${readable}-${createHash('sha256').update(folder).digest('hex').slice(0, 8)}`;
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    throw new CliError('This user has no login name. Say who confirms with --customer.');
  }
}

/** Gives the real stdout, and sends whatever else is printed, as by a rules file, to stderr. */
function takeStdout(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  const output = new Writable({ decodeStrings: false, write: (text: string, _encoding, done) => write(text, done) });
  stdout.on('error', () => {});
  return output;
}

/** Guards an MCP server's tools, for one client on stdio or for many on a port. It logs to stderr. */
export async function gateway(command: string[], flags: GatewayFlags): Promise<void> {
  const { name, session, customer, wait: waitS, host, port } = flags;
  if (!/^[\w-]{1,64}$/.test(name)) throw new CliError('--name must be 1 to 64 letters, digits, dashes or underscores.');
  // Optimising the WebAssembly parser inside `fetch` would take a quarter of this process's memory.
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
  const output = takeStdout();
  const options = {
    name,
    target: targetOf(command, flags),
    url: httpUrl('--url', flags.url).href.replace(/\/(mcp\/?)?$/, ''),
    rules: await rulesOf(flags),
    log: (line: string) => console.error(`parley: ${line.replace(/\s*\p{Cc}[\s\p{Cc}]*/gu, ' ')}`),
  };
  if (port !== undefined) {
    const defaults = { sessionId: session, customer: customer === undefined ? undefined : { id: customer }, waitS };
    const { serveOnPort } = await import('../../gateway/http.js');
    return serveOnPort(options, { host, port, defaults }, stopSignal());
  }
  const named = { session_id: session ?? defaultSession(name), customer_id: customer ?? loginName() };
  const address = addressIn(named, () => undefined, { waitS });
  const { serveOnStdio } = await import('../../gateway/stdio.js');
  await serveOnStdio(options, { key: process.env.PARLEY_KEY, address, output }, stopSignal());
}
