import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where Parley keeps what it can always make again. */
export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.XDG_CACHE_HOME || env.LOCALAPPDATA || join(env.HOME || homedir(), '.cache'), 'parley');
}
