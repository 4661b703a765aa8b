import { readdir, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** A day is far longer than an entry takes to be made or read, so none is removed while in use. */
const KEEP_MS = 86_400_000;

/** The folder for the Temporal CLI and workflow bundles. Parley can always make its contents again. */
export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.XDG_CACHE_HOME || env.LOCALAPPDATA || join(env.HOME || homedir(), '.cache'), 'parley');
}

/** Removes the old entries of a folder whose names begin with `prefix`. */
export async function pruneCache(folder: string, prefix = ''): Promise<void> {
  for (const name of (await readdir(folder)).filter((name) => name.startsWith(prefix))) {
    const path = join(folder, name);
    const entry = await stat(path).catch(() => undefined);
    if (entry && Date.now() - entry.mtimeMs > KEEP_MS) await rm(path, { recursive: true, force: true });
  }
}
