import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { cacheDirectory } from '../cache';
import { CliError, reasonOf } from '../errors';
import type { Progress } from './download';
import { fromConda, fromDownload, install, type Installer } from './install';

const EXE = process.platform === 'win32' ? '.exe' : '';
/** Answers with the address of the latest release's archive, as the CLI's own update check reads it. */
const OFFICIAL_DOWNLOAD = 'https://temporal.download/cli/latest';
const HOW_TO_INSTALL =
  'Install it (`brew install temporal`, or see https://docs.temporal.io/cli), then put it on the PATH or name it in TEMPORAL_CLI.';

/** Gives the path of the Temporal CLI, and installs it in Parley's cache if this machine has none. */
export async function locateTemporalCli(progress: Progress, env: NodeJS.ProcessEnv = process.env): Promise<string> {
  if (env.TEMPORAL_CLI) {
    const named = findProgram(env.TEMPORAL_CLI, env);
    if (named) return named;
    throw new CliError(`TEMPORAL_CLI is ${env.TEMPORAL_CLI}, which is not an executable file. Correct it or unset it.`);
  }
  const cached = join(cacheDirectory(env), `temporal${EXE}`);
  const found = findProgram('temporal', env) ?? findProgram(cached, env);
  if (found) return found;

  const failures = [];
  for (const installer of installers(env)) {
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

function installers(env: NodeJS.ProcessEnv): Installer[] {
  const micromamba = findProgram('micromamba', env);
  const download = fromDownload(env.PARLEY_TEMPORAL_DOWNLOAD_URL || OFFICIAL_DOWNLOAD);
  return micromamba ? [fromConda(micromamba), download] : [download];
}

/** Looks a program up as a shell would: a bare name on the PATH, anything else as a path. */
export function findProgram(name: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  const candidates = /[\\/]/.test(name) ? [resolve(name)] : folders.map((folder) => resolve(folder, name + EXE));
  return candidates.find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
