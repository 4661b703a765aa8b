import { readFileSync, statSync } from 'node:fs';
import { parse } from 'dotenv';
import { CliError, reasonOf } from './errors';

export interface EnvFileOptions {
  envFile?: string[];
}

/** What `parley dev` reads when no `--env-file` is given. */
export const DEFAULT_ENV_FILE = '.env';

/** The files that `parley dev` reads. */
export function devEnvFiles({ envFile }: EnvFileOptions): string[] {
  return envFile ?? [DEFAULT_ENV_FILE].filter(isFile);
}

/** Adds the files' variables to the environment. One that is already set wins, and then the last file that names it. */
export function loadEnvFiles(files: string[] = []): void {
  for (const file of files.toReversed()) {
    try {
      // Node 20's own parser loses the variable after an indented comment or a line of spaces.
      const variables = parse(readFileSync(file));
      for (const [name, value] of Object.entries(variables)) process.env[name] ??= value;
    } catch (error) {
      throw new CliError(`Cannot read ${file} (${reasonOf(error)}). Check --env-file.`, { cause: error });
    }
  }
}

/** Differs whenever one of the files has changed, come or gone. */
export function contentsOf(files: string[]): string {
  const read = (file: string): string | null => {
    try {
      return readFileSync(file, 'utf8');
    } catch {
      return null;
    }
  };
  return JSON.stringify(files.map(read));
}

/** `.env` is also a common name for the folder of a Python virtual environment. */
function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
}
