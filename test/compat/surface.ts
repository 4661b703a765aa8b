import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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

export function promised(name) {
  const path = join(FOLDER, name);
  return existsSync(path) ? readFileSync(path, 'utf8').trim().split(/\r?\n/) : [];
}

export function without(facts, others) {
  const known = new Set(others);
  return facts.filter((fact) => !known.has(fact));
}

/** Adds today's facts, and removes none. */
export async function accept(name) {
  const facts = new Set([...promised(name), ...(await SURFACES[name]())]);
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, name), `${[...facts].sort().join('\n')}\n`);
}
