import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pruneCache } from '../cache';
import { download, type Progress, PROGRESS_EVERY_MS, type Release } from './download';

export interface Installer {
  source: string;
  /** Fetches the program `name` into an empty folder, and gives its path. */
  fetch(folder: string, name: string, progress: Progress): Promise<string>;
}

/** The prefix of an install's working folder. A later install prunes any that a killed one left behind. */
const SCRATCH = 'install-';
/** The package is some hundred megabytes, and micromamba retries a dead network by itself. */
const COMMAND_TIMEOUT_MS = 15 * 60_000;

/** Moves the program to `target` only once it is complete and has run, so that installs may race or be killed. */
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

/** `mirror` is another address for this platform's archive. Nothing is unpacked unless it has the pinned hash. */
export function fromDownload({ version, hashes }: Release, mirror?: string): Installer {
  return {
    source: "Temporal's download",
    async fetch(folder, name, progress) {
      const platform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
      if (!hashes[platform]) throw new Error(`Parley has no hash by which to check one for ${platform}`);
      const file = `temporal_cli_${version}_${platform}.tar.gz`;
      const url = new URL(mirror || `https://github.com/temporalio/cli/releases/download/v${version}/${file}`);
      const archive = join(folder, file);
      const hash = await download(url, archive, progress);
      if (hash !== hashes[platform]) throw new Error(`what ${url.host} served is not ${file}: its SHA-256 is ${hash}`);
      await run('tar', ['-xf', archive, '-C', folder, name]);
      return join(folder, name);
    },
  };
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
