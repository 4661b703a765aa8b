import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { ApiOptions } from './commands/api';
import type { CheckOptions } from './commands/check';
import type { DevHooks } from './commands/dev';
import type { GatewayFlags } from './commands/gateway';
import type { McpOptions } from './commands/mcp';
import type { SetupOptions } from './commands/setup';
import type { WorkerOptions } from './commands/worker';
import type { DevOptions } from './dev/protocol';
import { type EnvFileOptions, loadEnvFiles } from './env-files';
import { reasonOf } from './errors';
import { exitWhenFlushed } from './lifecycle';
import { LOOPBACK } from './ports';

const TEMPORAL_SETTINGS = `
Temporal is found by its standard settings: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY,
TEMPORAL_TLS_* and TEMPORAL_PROFILE. Rooms and the journal need \`database\` in the configuration, or PARLEY_DATABASE_URL.`;

function port(value: string): number {
  if (/^\d+$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError('A port is a whole number up to 65535; 0 picks a free one.');
}

function seconds(value: string): number {
  if (/^\d*\.?\d+$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It must be a number of seconds, 0 or more.');
}

/** An unset shell variable arrives as an empty argument, and an empty host would mean every interface. */
function nonEmpty(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It must not be empty.');
  return value;
}

const text = (flags: string, help: string): Option => new Option(flags, help).argParser(nonEmpty);
const config = (): Option => text('--config <file>', 'configuration file (default: parley.config.ts, .js or .mjs)');
const taskQueue = (): Option =>
  text('--task-queue <name>', 'task queue (default: that of the configuration, or "parley")');
const repeatable = (flags: string, help: string): Option =>
  new Option(flags, `${help} (repeatable)`).argParser((value, earlier: string[] = []) => [...earlier, nonEmpty(value)]);
const envFile = (help = 'read environment variables from this file'): Option => repeatable('--env-file <file>', help);
const host = (): Option => text('--host <address>', 'address of the API').default(LOOPBACK);
const apiPort = (): Option => new Option('--port <port>', 'port of the API').argParser(port).default(7470);

function readEnvFiles(command: Command): void {
  loadEnvFiles(command.opts<EnvFileOptions>().envFile);
}

/** Each command is imported when it runs, so that it loads only what it needs. */
function createProgram(hooks: DevHooks): Command {
  const { version } = JSON.parse(readFileSync(join(__dirname, '../../package.json'), 'utf8')) as { version: string };
  const program = new Command('parley')
    .description('Durable questions, confirmed actions, chat rooms, reply streams and sub-agents, on Temporal.')
    .version(version);

  program
    .command('dev')
    .description('run Temporal with its UI, a worker and the API')
    .addOption(config())
    .addOption(envFile('read this file in place of .env'))
    .addOption(text('--data <folder>', 'where everything is kept').default('.parley'))
    .addOption(apiPort())
    .addOption(host())
    .option('--temporal-port <port>', 'port of Temporal', port, 7233)
    .option('--ui-port <port>', 'port of the Temporal UI', port, 8233)
    .action(async (options: DevOptions) => (await import('./commands/dev.js')).dev(options, hooks));

  program
    .command('worker')
    .description('run a worker on an existing Temporal')
    .addOption(config())
    .addOption(taskQueue())
    .addOption(repeatable('--channel <name>', "own this channel's one connection"))
    .option('--health-port <port>', 'serve /healthz, /readyz and /metrics on this port', port)
    .addOption(text('--health-host <address>', 'address of the health port').default(LOOPBACK))
    .addOption(envFile())
    .hook('preAction', readEnvFiles)
    .addHelpText('after', TEMPORAL_SETTINGS)
    .action(async (options: WorkerOptions) => (await import('./commands/worker.js')).worker(options));

  program
    .command('api')
    .description('run the stateless API on an existing Temporal')
    .addOption(config())
    .addOption(taskQueue())
    .addOption(apiPort())
    .addOption(host())
    .addOption(envFile())
    .hook('preAction', readEnvFiles)
    .addHelpText('after', TEMPORAL_SETTINGS)
    .action(async (options: ApiOptions) => (await import('./commands/api.js')).api(options));

  program
    .command('setup')
    .description('register the search attributes and migrate the database')
    .addOption(config())
    .addOption(envFile())
    .hook('preAction', readEnvFiles)
    .addHelpText('after', TEMPORAL_SETTINGS)
    .action(async (options: SetupOptions) => (await import('./commands/setup.js')).setup(options));

  program
    .command('check')
    .description('test the configuration, Temporal, the database and each channel, and change nothing')
    .addOption(config())
    .addOption(taskQueue())
    .addOption(text('--notify <subject>', 'also send this person a test question on each of their channels'))
    .option('--wait <seconds>', 'how long --notify waits for the answers', seconds, 300)
    .addOption(envFile())
    .hook('preAction', readEnvFiles)
    .addHelpText('after', TEMPORAL_SETTINGS)
    .action(async (options: CheckOptions) => (await import('./commands/check.js')).check(options));

  program
    .command('init')
    .description('write a small parley.config.ts')
    .action(async () => (await import('./commands/init.js')).init());

  program
    .command('mcp')
    .description("serve a running API's tools over MCP on stdin and stdout")
    .addOption(text('--url <url>', 'address of the API').makeOptionMandatory())
    .addOption(text('--session <id>', 'session of every question and action').makeOptionMandatory())
    .addOption(text('--customer <id>', 'who has to confirm; without it, no action is offered'))
    .addOption(text('--customer-type <type>', "the customer's type"))
    .addOption(text('--turn <id>', 'name of one user message, within which a repeated call starts nothing'))
    .addOption(envFile())
    .hook('preAction', readEnvFiles)
    .addHelpText('after', '\nThe key is read from PARLEY_KEY.')
    .action(async (options: McpOptions) => (await import('./commands/mcp.js')).mcp(options));

  program
    .command('gateway')
    .description("stand in front of an MCP server, and have people confirm its tools' writes")
    .usage('--name <name> [options] -- <command...>')
    .argument('[command...]', "the server's command, unless --upstream gives its address")
    .addOption(text('--name <name>', "an action's code is NAME.TOOL").makeOptionMandatory())
    .addOption(text('--upstream <url>', "the server's address"))
    .addOption(repeatable('--header <line>', "'name: value', sent to --upstream"))
    .addOption(text('--url <url>', 'address of the API').default(`http://${LOOPBACK}:7470`))
    .addOption(text('--session <id>', 'session of every action (default: from the name and the folder)'))
    .addOption(text('--customer <id>', 'who has to confirm (default: your login name)'))
    .addOption(repeatable('--allow <pattern>', 'tools that pass through'))
    .addOption(repeatable('--deny <pattern>', 'tools that are not offered'))
    .addOption(repeatable('--auto <pattern>', 'tools that run at most once, with nobody asked'))
    .addOption(text('--rules <file>', 'a module that exports `rules`'))
    .option('--wait <seconds>', 'how long a call waits before it says "pending"', seconds, 45)
    .option('--port <port>', 'serve /mcp on this port, in place of stdio', port)
    .addOption(text('--host <address>', 'address of that port').default(LOOPBACK))
    .addOption(envFile())
    .hook('preAction', readEnvFiles)
    .addHelpText('after', '\nOn stdio the key is read from PARLEY_KEY. With --port, each caller brings its own.')
    .action(async (command: string[], flags: GatewayFlags) =>
      (await import('./commands/gateway.js')).gateway(command, flags),
    );

  program
    .command('subagent-rpc')
    .description('serve sub-agent runs as JSON-RPC on stdin and stdout')
    .action(async () => (await import('../agent/index.js')).serveRpc());

  program
    .command('trust')
    .description('let sub-agents that work under a folder load its .parley/hooks.json')
    .argument('<folder>', 'the folder to trust', nonEmpty)
    .action(async (folder: string) => (await import('./commands/trust.js')).trust(folder));

  return program;
}

/** Runs a command, and then ends the process. */
export async function runCli(args: string[], hooks: DevHooks = {}): Promise<never> {
  try {
    await createProgram(hooks).parseAsync(args, { from: 'user' });
  } catch (error) {
    console.error(`parley: ${reasonOf(error)}`);
    if (/^(debug|trace)$/i.test(process.env.LOG_LEVEL ?? '')) console.error(error);
    process.exitCode = 1;
  }
  return exitWhenFlushed();
}
