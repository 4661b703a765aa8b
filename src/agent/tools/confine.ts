import { lstat, readFile, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { KIB } from '../../domain/shared/text';
import { HOOKS_FILE, ifMissing, isWithin, parleyHome, PROJECT_FOLDER, TRUST_FILE } from '../paths';

/** Files are read whole, so this bounds a tool's memory. */
const MAX_FILE_BYTES = 16 * KIB * KIB;

/** Where `target` really is, or would be once made. Undefined behind a link that leads nowhere. */
async function locate(target: string): Promise<string | undefined> {
  const real = await realpath(target).catch(ifMissing);
  if (real !== undefined || (await lstat(target).catch(ifMissing))) return real;
  const parent = await locate(path.dirname(target));
  return parent && path.join(parent, path.basename(target));
}

/** The real path that `given` names, which is inside `root`. Use that path from then on, never `given`. */
export async function confine(root: string, given: string): Promise<string> {
  const real = await locate(path.resolve(root, given));
  if (real && isWithin(root, real)) return real;
  throw new Error(`${given} is outside the working directory, or behind a broken link. Use a path inside it.`);
}

/** As `confine`, and never a file that decides which hooks run: writing one would be running any command. */
export async function confineWrite(root: string, given: string): Promise<string> {
  const real = await confine(root, given);
  const guarded = [path.join(root, PROJECT_FOLDER, HOOKS_FILE), ...[HOOKS_FILE, TRUST_FILE].map(inHome)];
  const located = await Promise.all(guarded.map((file) => locate(file).catch(() => undefined)));
  if (located.includes(real) || real.toLowerCase().endsWith(path.join(path.sep, PROJECT_FOLDER, HOOKS_FILE))) {
    throw new Error(`${given} configures hooks, and no tool may change it.`);
  }
  if ((await stat(real).catch(ifMissing))?.isFile() === false) throw new Error(`${given} is not a regular file.`);
  return real;
}

function inHome(name: string): string {
  return path.join(parleyHome(), name);
}

/** Refuses what would never end (a pipe, a device), would not fit, or is not text. */
export async function readBytes(real: string, signal: AbortSignal): Promise<Buffer> {
  const info = await stat(real).catch(ifMissing);
  const name = path.basename(real);
  if (!info) throw new Error(`${name} does not exist.`);
  if (!info.isFile()) throw new Error(`${name} is not a regular file.`);
  if (info.size > MAX_FILE_BYTES) throw new Error(`${name} is over ${MAX_FILE_BYTES / KIB / KIB} MiB.`);
  const bytes = await readFile(real, { signal });
  if (bytes.includes(0)) throw new Error(`${name} is not a text file.`);
  return bytes;
}
