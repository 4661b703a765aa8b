import { join, resolve } from 'node:path';
import which from 'which';
import { cacheDirectory } from '../cache';
import { CliError, reasonOf } from '../errors';
import { PINNED, type Progress } from './download';
import { fromConda, fromDownload, install } from './install';

const EXE = process.platform === 'win32' ? '.exe' : '';
const HOW_TO_INSTALL =
  'Install it (`brew install temporal`, or see https://docs.temporal.io/cli), then put it on the PATH or name it in TEMPORAL_CLI.';

/** Gives the path of the Temporal CLI, and installs it in Parley's cache if this machine has none. */
export async function locateTemporalCli(
  progress: Progress,
  env: NodeJS.ProcessEnv = process.env,
  release = PINNED,
): Promise<string> {
  const find = (name: string): string | null => which.sync(name, { path: env.PATH ?? '', nothrow: true });
  if (env.TEMPORAL_CLI) {
    const named = find(env.TEMPORAL_CLI);
    if (named) return resolve(named);
    throw new CliError(`TEMPORAL_CLI is ${env.TEMPORAL_CLI}, which is not an executable file. Correct it or unset it.`);
  }
  const cached = join(cacheDirectory(env), `temporal${EXE}`);
  const found = find('temporal') ?? find(cached);
  if (found) return resolve(found);

  const micromamba = find('micromamba');
  const download = fromDownload(release, env.PARLEY_TEMPORAL_DOWNLOAD_URL);
  const failures = [];
  for (const installer of micromamba ? [fromConda(micromamba), download] : [download]) {
    progress(`Installing the Temporal CLI from ${installer.source}. This happens once.`);
    try {
      await install(installer, cached, progress);
      progress(`Installed the Temporal CLI as ${cached}`);
      return cached;
    } catch (error) {
      failures.push(`${installer.source}: ${reasonOf(error)}`);
    }
  }
  throw new CliError(
    `The Temporal CLI is missing and could not be installed (${failures.join('; ')}). ${HOW_TO_INSTALL}`,
  );
}
