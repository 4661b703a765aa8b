import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pruneCache } from '../cache';
import { reasonOf } from '../errors';

export type Progress = (line: string) => void;

export interface Installer {
  source: string;
  /** Fetches the program `name` into an empty folder, and gives its path. */
  fetch(folder: string, name: string, progress: Progress): Promise<string>;
}

/** Begins the name of an install's working folder, which one that was killed leaves behind. */
const SCRATCH = 'install-';
/** Often enough to show that a slow install is alive, and seldom enough for a CI log. */
const PROGRESS_EVERY_MS = 3_000;
/** A slow download may take as long as it needs. Only a silent one is given up. */
const STALL_MS = 30_000;
/** The package is some hundred megabytes, and micromamba retries a dead network by itself. */
const COMMAND_TIMEOUT_MS = 15 * 60_000;

/** The program appears at `target` whole and proven to run, or not at all, so that installs may race or be killed. */
export async function install(installer: Installer, target: string, progress: Progress): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  await pruneCache(dirname(target), SCRATCH);
  const folder = await mkdtemp(join(dirname(target), SCRATCH));
  try {
    const program = await installer.fetch(folder, basename(target), progress);
    await run(program, ['--version']);
    await rename(program, target);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function fromConda(micromamba: string): Installer {
  return {
    source: 'conda-forge',
    async fetch(folder, name, progress) {
      const prefix = join(folder, 'env');
      const began = Date.now();
      const ticker = setInterval(() => progress(`  ${Math.round((Date.now() - began) / 1000)} s`), PROGRESS_EVERY_MS);
      const channel = ['--override-channels', '--channel', 'conda-forge'];
      try {
        await run(micromamba, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, 'temporalio-cli']);
      } finally {
        clearInterval(ticker);
      }
      return join(prefix, 'bin', name);
    },
  };
}

export function fromDownload(base: string): Installer {
  return {
    source: "Temporal's download",
    async fetch(folder, name, progress) {
      const url = new URL(base);
      url.searchParams.set('platform', process.platform === 'win32' ? 'windows' : process.platform);
      url.searchParams.set('arch', process.arch === 'x64' ? 'amd64' : process.arch);
      const archive = join(folder, 'archive');
      await download(url, archive, progress);
      // The tar that ships with Windows also reads the zip file served for it.
      await run('tar', ['-xf', archive, '-C', folder, name]);
      return join(folder, name);
    },
  };
}

async function download(url: URL, file: string, progress: Progress): Promise<void> {
  const abort = new AbortController();
  const stall = setTimeout(() => abort.abort(new Error(`${url.host} stopped answering`)), STALL_MS);
  try {
    const response = await fetch(url, { signal: abort.signal }).catch((error: Error) => {
      throw new Error(`cannot reach ${url.host}: ${reasonOf(error.cause ?? error)}`);
    });
    if (!response.ok || !response.body) throw new Error(`${url.host} answered ${response.status}`);
    const total = Number(response.headers.get('content-length'));
    let received = 0;
    let reportedAt = 0;
    async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        stall.refresh();
        received += chunk.length;
        if (Date.now() - reportedAt >= PROGRESS_EVERY_MS) {
          reportedAt = Date.now();
          progress(`  ${megabytes(received)}${total ? ` of ${megabytes(total)}` : ''} MB`);
        }
        yield chunk;
      }
    }
    await pipeline(counted(response.body), createWriteStream(file));
  } finally {
    clearTimeout(stall);
  }
}

function megabytes(bytes: number): string {
  return (bytes / 1e6).toFixed(1);
}

/** Fails with the last thing the program said, which is where it gives its reason. */
function run(program: string, args: string[]): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { timeout: COMMAND_TIMEOUT_MS }, (error, _stdout, stderr) => {
      if (error) reject(new Error(stderr.trim().split('\n').at(-1) || error.message));
      else resolve();
    });
  });
}
