import { join } from 'node:path';
import { SEARCH_ATTRIBUTES } from '../../src/cli/temporal/search-attributes';
import type { Life } from './member';
import { launch } from './program';

/** Only processes crash here, never the machine, so what the kernel has been given is safe. */
const PRAGMAS = ['journal_mode=WAL', 'synchronous=NORMAL'];
/** Unlike a cluster, the development server reads these from its database at each use, which is two queries in five. */
const CACHE_SEARCH_ATTRIBUTES = 'system.forceSearchAttributesCacheRefreshOnRead=false';

/** Temporal's development server on a file. Its timers are as coarse as a production cluster's. */
export function launchTemporal(cli: string, port: number, folder: string): Life {
  return launch({
    argv: [
      cli,
      ...['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error'],
      ...['--db-filename', join(folder, 'temporal.db'), '--dynamic-config-value', CACHE_SEARCH_ATTRIBUTES],
      ...PRAGMAS.flatMap((pragma) => ['--sqlite-pragma', pragma]),
      ...SEARCH_ATTRIBUTES.flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
    ],
    env: { HOME: folder, GOGC: '400' },
    log: join(folder, 'temporal.log'),
    readyLine: /Server: /,
  });
}
