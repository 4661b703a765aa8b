import { appendFile, mkdir, readFile, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { ifMissing, isWithin, parleyHome, TRUST_FILE } from './paths';

/** The file has one directory a line, so trust is added by appending and removed by deleting a line. */
async function trustedDirectories(): Promise<string[]> {
  const text = await readFile(path.join(parleyHome(), TRUST_FILE), 'utf8').catch(ifMissing);
  return (text ?? '').split(/\r?\n/).filter((line) => path.isAbsolute(line));
}

/** Lets the hooks of `dir`, and of every directory under it, run. Gives its real path. */
export async function trustDirectory(dir: string): Promise<string> {
  const real = await realpath(dir).catch(ifMissing);
  if (!real || !(await stat(real)).isDirectory()) throw new Error(`${dir} is not a directory. Name one that exists.`);
  if (/[\r\n]/.test(real)) throw new Error('A directory with a line break in its path cannot be trusted. Rename it.');
  if ((await trustedDirectories()).includes(real)) return real;
  await mkdir(parleyHome(), { recursive: true, mode: 0o700 });
  // The first newline ends a last line that an editor left open.
  await appendFile(path.join(parleyHome(), TRUST_FILE), `\n${real}\n`, { mode: 0o600 });
  return real;
}

/** `realDir` must hold no symbolic link. */
export async function isTrusted(realDir: string): Promise<boolean> {
  return (await trustedDirectories()).some((trusted) => isWithin(trusted, realDir));
}
