import { execFileSync } from 'node:child_process';

/** A SQLite file and its log. Another process reads them, since closing the file here would release SQLite's locks. */
export function bytesOf(url: string): string {
  const path = url.slice('file:'.length);
  return execFileSync('cat', [path, `${path}-wal`], { encoding: 'latin1', maxBuffer: Infinity });
}
