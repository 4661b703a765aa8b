import { homedir } from 'node:os';
import path from 'node:path';
import { isRecord } from '../domain/shared/json';

export const PROJECT_FOLDER = '.parley';
export const HOOKS_FILE = 'hooks.json';
export const TRUST_FILE = 'trusted';

export function parleyHome(): string {
  return path.resolve(process.env.PARLEY_HOME || path.join(homedir(), PROJECT_FOLDER));
}

/** True if `inner` is `outer` or lies under it. Neither may hold a symbolic link. */
export function isWithin(outer: string, inner: string): boolean {
  const relative = path.relative(outer, inner);
  return relative.split(path.sep)[0] !== '..' && !path.isAbsolute(relative);
}

/** For a `catch`: gives undefined where there is no such file, and throws any other error again. */
export function ifMissing(error: unknown): undefined {
  if (isRecord(error) && (error.code === 'ENOENT' || error.code === 'ENOTDIR')) return undefined;
  throw error;
}
