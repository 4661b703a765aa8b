import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import vm from 'node:vm';
import { z } from 'zod';
import { isRecord } from '../../domain/shared/json';
import { cutToBytes } from '../../domain/shared/text';
import { confine, readBytes } from './confine';
import { defineTool } from './tool';

/** They would drown every other result. Naming one as `path` searches it. */
const SKIPPED_FOLDERS = ['.git', 'node_modules'];
const MAX_RESULTS = 500;
/** A minified file is one long line. */
const MAX_LINE_BYTES = 400;
const MATCH_TIMEOUT_MS = 2000;

const watchdog = { script: new vm.Script('work()'), context: vm.createContext() };

/** A pattern can backtrack for ever, and only V8's own timeout can stop that. */
function bounded<T>(work: () => T): T {
  try {
    watchdog.context.work = work;
    return watchdog.script.runInContext(watchdog.context, { timeout: MATCH_TIMEOUT_MS }) as T;
  } catch (error) {
    if (!isRecord(error) || error.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new Error('The pattern takes too long to match. Use a simpler one.', { cause: error });
  }
}

/** The regular files at or under `start` that match `glob`, in order. It follows no link, so it cannot leave. */
async function* filesUnder(
  start: string,
  glob: string | null | undefined,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const matches = (file: string): boolean =>
    !glob || path.matchesGlob(glob.includes('/') ? path.relative(start, file) : path.basename(file), path.join(glob));
  if ((await stat(start)).isFile()) yield start;
  const folders = [start];
  for (const folder of folders) {
    if (signal.aborted) throw new Error('The search took too long. Give a narrower path.');
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    const paths = (kept: typeof entries): string[] => kept.map(({ name }) => path.join(folder, name)).sort();
    yield* bounded(() => paths(entries.filter((entry) => entry.isFile())).filter(matches));
    folders.push(...paths(entries.filter((entry) => entry.isDirectory() && !SKIPPED_FOLDERS.includes(entry.name))));
  }
}

function report(results: string[]): string {
  const more = results.length > MAX_RESULTS ? [`[Only the first ${MAX_RESULTS}. Narrow the search.]`] : [];
  return [...results.slice(0, MAX_RESULTS), ...more].join('\n') || 'No matches.';
}

const where = z.string().nullish().describe('Where to look. Default: the whole working directory');
const GLOB = 'A glob. One with no slash, as *.ts, matches names at any depth';

export const find = defineTool({
  description: 'Lists the files whose path matches a glob.',
  input: z.object({ pattern: z.string().min(1).describe(GLOB), path: where }),
  async run(input, { root }, signal) {
    const results: string[] = [];
    for await (const file of filesUnder(await confine(root, input.path ?? '.'), input.pattern, signal)) {
      if (results.push(path.relative(root, file)) > MAX_RESULTS) break;
    }
    return report(results);
  },
});

export const grep = defineTool({
  description: 'Finds the lines of text files that match a regular expression. Gives file:line:text.',
  input: z.object({
    pattern: z.string().min(1).describe('A JavaScript regular expression'),
    path: where,
    glob: z.string().nullish().describe(GLOB),
    ignore_case: z.boolean().nullish(),
  }),
  async run(input, { root }, signal) {
    const pattern = new RegExp(input.pattern, input.ignore_case ? 'i' : '');
    const results: string[] = [];
    for await (const file of filesUnder(await confine(root, input.path ?? '.'), input.glob, signal)) {
      const bytes = await readBytes(file, signal).catch(() => signal.throwIfAborted());
      if (!bytes) continue;
      const lines = String(bytes).split(/\r?\n/);
      const hits = bounded(() => [...lines.entries()].filter(([, line]) => pattern.test(line)));
      for (const [index, line] of hits.slice(0, MAX_RESULTS + 1)) {
        results.push(`${path.relative(root, file)}:${index + 1}:${cutToBytes(line, MAX_LINE_BYTES)}`);
      }
      if (results.length > MAX_RESULTS) break;
    }
    return report(results);
  },
});
