import { type FSWatcher, watch } from 'node:fs';
import { Session } from 'node:inspector';
import { dirname, isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { reasonOf } from '../errors';

const PARLEY_CODE = join(__dirname, '..', '..') + sep;
const SOURCE_FILE = /\.([cm]?[jt]sx?|json)$/;
/** An editor saves in several steps, and a checkout changes several files. */
const QUIET_MS = 150;

/**
 * Gives a function, to be called once, that lists the user's own files that this process has loaded. The inspector
 * lists ES modules, and `require.cache` adds JSON. The slow part, going through what is already loaded, is done now.
 */
export function trackSources(): () => string[] {
  const files = new Set<string>();
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { url } }) => {
    files.add(url.startsWith('file:') ? fileURLToPath(url) : url);
  });
  session.post('Debugger.enable');
  session.post('Debugger.setSkipAllPauses', { skip: true });
  const isOwn = (file: string): boolean => !file.startsWith(PARLEY_CODE) && !file.split(sep).includes('node_modules');
  return () => {
    session.disconnect();
    return [...new Set([...Object.keys(require.cache), ...files])].filter((file) => isAbsolute(file) && isOwn(file));
  };
}

/** Calls back once a burst of changes to some files is over. */
export class SourceWatcher {
  private watchers: FSWatcher[] = [];
  private timer?: NodeJS.Timeout;
  private files = new Set<string>();
  private includesNeighbours = false;

  constructor(private readonly onChange: () => void) {}

  /** Watches these files from now on. It watches their folders, since editors replace a file to save it. */
  watch(files: string[]): void {
    this.files = new Set(files);
    this.includesNeighbours = false;
    const previous = this.watchers;
    this.watchers = [...new Set(files.map(dirname))].flatMap((folder) => this.watchFolder(folder) ?? []);
    for (const watcher of previous) watcher.close();
  }

  /** Until the next `watch`, any source file beside a watched one counts: a failed load may have named a new import. */
  watchNeighboursToo(): void {
    this.includesNeighbours = true;
  }

  close(): void {
    clearTimeout(this.timer);
    this.watch([]);
  }

  private watchFolder(folder: string): FSWatcher | undefined {
    const warn = (error: unknown): void => console.error(`Changes in ${folder} need a restart (${reasonOf(error)}).`);
    try {
      return watch(folder, (_event, name) => this.notice(join(folder, name ?? ''))).on('error', warn);
    } catch (error) {
      warn(error);
      return undefined;
    }
  }

  private notice(file: string): void {
    if (!this.files.has(file) && !(this.includesNeighbours && SOURCE_FILE.test(file))) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.onChange, QUIET_MS);
  }
}
