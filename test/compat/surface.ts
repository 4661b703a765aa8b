import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { version } from '../../package.json';
import { dereferenced } from '../api/openapi';
import { withParley } from '../support/parley';
import { parley } from '../support/processes';
import { openApiFacts } from './openapi-facts';
import { typeFacts } from './type-facts';

const FOLDER = join(__dirname, '../fixtures/surface');

/** What users build on, as facts of one line each. A line that is lost is a break. */
export const SURFACES = {
  'openapi.txt': () =>
    withParley({}, { worker: false }, async ({ api }) =>
      openApiFacts(dereferenced((await api.get('/openapi.json')).body)),
    ),
  async 'types.txt'() {
    await parley(['--version']).exited; // Builds the package, if it is stale.
    return typeFacts();
  },
};

const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split(/\r?\n/).filter(Boolean) : []);

/** The lines of every release's file of this name. Those of the first release are at the top of the folder. */
const everyRelease = (name) =>
  readdirSync(FOLDER, { recursive: true })
    .filter((path) => basename(path) === name)
    .flatMap((path) => linesOf(join(FOLDER, path)));

/** All that any release has promised, less the lines that a later one replaced with something that takes more. */
export const promised = (name) => without(everyRelease(name), everyRelease('widened.txt'));

export function without(facts, others) {
  const known = new Set(others);
  return facts.filter((fact) => !known.has(fact));
}

/** Adds today's new facts to this release's own file, and removes none. */
export async function accept(name) {
  const path = join(FOLDER, version, name);
  const facts = [...linesOf(path), ...without(await SURFACES[name](), everyRelease(name))];
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${facts.sort().join('\n')}\n`);
}
