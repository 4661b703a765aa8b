// Replaces dist/cli/envconfig.js with a copy of `@temporalio/envconfig`, so that users do not get the older
// `@temporalio/common` that it pins.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'vite';
import { licenceNotice, ROOT } from './prepare.mjs';

const installed = (path) => join(ROOT, 'node_modules', path);

/** It reaches into `common` for three pure functions, by paths that later versions do not keep. They are copied too. */
const HELPERS = [
  { find: '@temporalio/common/lib/encoding', replacement: installed('@temporalio/common/lib/encoding.js') },
  {
    find: /^@temporalio\/common\/lib\/internal-workflow.*/,
    replacement: installed('@temporalio/common/lib/internal-workflow/objects-helpers.js'),
  },
];

export async function inlineEnvconfig() {
  const { output } = await build({
    root: ROOT,
    configFile: false,
    logLevel: 'warn',
    resolve: { alias: HELPERS },
    ssr: { noExternal: true },
    build: { ssr: 'src/cli/envconfig.ts', write: false, rolldownOptions: { output: { format: 'cjs' } } },
  });
  const notices = ['@temporalio/envconfig', '@temporalio/common', 'smol-toml'].map(
    (name) => `/*! ${licenceNotice(name)}*/\n`,
  );
  writeFileSync(join(ROOT, 'dist/cli/envconfig.js'), [...notices, output[0].code].join('\n'));
}
