// Makes dist/. With --if-stale, only when the source has changed since the last build.
import { chmodSync, cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fingerprint, isBuilt, ROOT, runNode, STAMP } from './prepare.mjs';

if (process.argv.includes('--if-stale') && isBuilt()) process.exit(0);

const require = createRequire(import.meta.url);
const builtFrom = fingerprint();
console.error('Building Parley…');
rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
// Checking is left to `npm run typecheck`, since an install from a git URL waits for this build.
runNode(require.resolve('typescript/bin/tsc'), '--noCheck');
runNode(require.resolve('typescript/bin/tsc'), '--noCheck', '-p', 'src/sdk/react');
cpSync(join(ROOT, 'src/sdk/react/styles.css'), join(ROOT, 'dist/sdk/react/styles.css'));
chmodSync(join(ROOT, 'dist/cli/main.js'), 0o755);

const { inlineEnvconfig } = await import('./inline-envconfig.mjs');
await inlineEnvconfig();

const { cachedBundle, PREBUILT } = require('../dist/cli/bundle.js');
await cachedBundle(PREBUILT);

if (existsSync(join(ROOT, 'web'))) {
  // Under Jest it is `test`, for which Vite would make a development build.
  process.env.NODE_ENV = 'production';
  const { build } = await import('vite');
  await build({ root: join(ROOT, 'web'), logLevel: 'warn', build: { outDir: join(ROOT, 'dist/console') } });
}

writeFileSync(STAMP, builtFrom);
