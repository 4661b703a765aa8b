import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { createJiti } from 'jiti';
import { checkConfig, databaseUrl, type ParleyConfig } from '../config';
import { requiresCredentials, weakSecrets } from '../config/auth';
import { isLoopback } from '../config/shared';
import { CONFIG_NAMES } from './config-names';
import { CliError, reasonOf } from './errors';

export interface ConfigOptions {
  /** A file, or the folder that holds it. Default: the working directory, where there need not be one. */
  config?: string;
  taskQueue?: string;
}

export interface LoadedConfig {
  config: ParleyConfig;
  file?: string;
}

/** The configuration file, checked, with what the command line and the environment add to it. */
export async function loadConfig(options: ConfigOptions): Promise<LoadedConfig> {
  const file = findConfig(options.config);
  const config = file === undefined ? {} : await readConfig(file);
  const taskQueue = options.taskQueue ?? config.taskQueue;
  const database = databaseUrl(config);
  return { file, config: checkConfig({ ...config, taskQueue, database }) };
}

function findConfig(named: string | undefined): string | undefined {
  const path = resolve(named ?? '.');
  if (existsSync(path) && !statSync(path).isDirectory()) return path;
  const file = CONFIG_NAMES.map((name) => join(path, name)).find(existsSync);
  if (file !== undefined || named === undefined) return file;
  throw new CliError(`There is no configuration at ${path}. Check --config, or write one with \`parley init\`.`);
}

async function readConfig(file: string): Promise<ParleyConfig> {
  try {
    return withPathsResolved(checkConfig(await importDefault(file)), dirname(file));
  } catch (error) {
    throw new CliError(`Cannot use ${file}: ${reasonOf(error)}`, { cause: error });
  }
}

/** Each entry point of this package, so that a configuration can import it from a folder where it is not installed. */
function entryPoints(): Record<string, string> {
  const manifest = readFileSync(join(__dirname, '../../package.json'), 'utf8');
  const { name, exports } = JSON.parse(manifest) as { name: string; exports: object };
  // A configuration has no use for what runs in a page.
  const entries = Object.keys(exports)
    .filter((path) => !path.startsWith('./react'))
    .map((path) => posix.join(name, path));
  return Object.fromEntries(entries.map((entry) => [entry, require.resolve(entry)]));
}

async function importDefault(file: string): Promise<unknown> {
  const jiti = createJiti(file, { alias: entryPoints() });
  const exported = await jiti.import<{ default?: unknown } | null | undefined>(file);
  // jiti invents a default export where there is none. That cannot be turned off, since a configuration's own imports
  // of CommonJS rely on it, so only a `default` that is the module's own property counts.
  const own = Object.hasOwn(exported ?? {}, 'default') ? exported?.default : undefined;
  if (own !== undefined) return own;
  const isModule =
    Object.hasOwn(exported ?? {}, '__esModule') || Object.prototype.toString.call(exported) === '[object Module]';
  if (!isModule && Object.keys(exported ?? {}).length > 0) return { ...exported };
  throw new Error('it exports no configuration. Write `export default { … }`.');
}

/** Makes module paths absolute, from the configuration's folder. Temporal would resolve them against its own package. */
function withPathsResolved(config: ParleyConfig, folder: string): ParleyConfig {
  const absolute = (path: string): string => (path.startsWith('.') ? resolve(folder, path) : path);
  const resolved = { ...config };
  for (const key of ['payloadConverterPath', 'failureConverterPath'] as const) {
    const path = config.dataConverter?.[key];
    if (path) resolved.dataConverter = { ...resolved.dataConverter, [key]: absolute(path) };
  }
  const modules = config.interceptors?.workflowModules;
  if (modules) resolved.interceptors = { ...config.interceptors, workflowModules: modules.map(absolute) };
  return resolved;
}

/** Refuses a host other than loopback if there is no `auth`, or a secret in it could be guessed. */
export function checkHost(host: string, { auth }: ParleyConfig): void {
  if (isLoopback(host)) return;
  if (!requiresCredentials(auth)) {
    throw new CliError(`--host ${host} would let anyone in. Add \`auth\` to the configuration, or stay on loopback.`);
  }
  const [weak] = weakSecrets(auth);
  if (weak) throw new CliError(`--host ${host} serves other machines, and ${weak}`);
}
