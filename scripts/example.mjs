import { join } from 'node:path';
import { prepare, ROOT } from './prepare.mjs';

export const EXAMPLE = join(ROOT, 'examples/support-desk');

/** Imports one of the example's TypeScript files, after installing and building whatever is missing. */
export async function importExample(name) {
  prepare();
  const { createJiti } = await import('jiti');
  return createJiti(import.meta.url).import(join(EXAMPLE, name));
}
