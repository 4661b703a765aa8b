import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../../src/cli/ports';
import { findProgram, locateTemporalCli } from '../../src/cli/temporal/locate';
import { startDevServer } from '../../src/cli/temporal/server';

const ROOT = join(__dirname, '../..');
const say = (line: string) => process.stderr.write(`${line}\n`);

/** Gives every test one in-memory Temporal server and one workflow bundle, through the environment. */
export default async function globalSetup() {
  const cli = await locateTemporalCli(say);
  const [server, bundle] = await Promise.all([startDevServer({ cli, port: await freePort() }), bundleWorkflows()]);
  globalThis.parleyTestServer = server;
  process.env.TEMPORAL_CLI = cli;
  process.env.PARLEY_TEST_TEMPORAL = server.address;
  if (bundle) process.env.PARLEY_TEST_BUNDLE = bundle;

  if (!process.env.PARLEY_TEST_POSTGRES_URL) {
    say('PostgreSQL tests are skipped: set PARLEY_TEST_POSTGRES_URL to run them.');
  }
  const chromium = findProgram(process.env.PARLEY_TEST_CHROMIUM || 'chromium');
  if (chromium) process.env.PARLEY_TEST_CHROMIUM = chromium;
  else {
    delete process.env.PARLEY_TEST_CHROMIUM;
    say('Browser tests are skipped: put `chromium` on the PATH, or name it in PARLEY_TEST_CHROMIUM, to run them.');
  }
}

/** Bundling takes seconds, so a bundle is kept under a hash of everything that goes into it. */
async function bundleWorkflows() {
  const workflowsPath = join(ROOT, 'src/workflows/index.ts');
  if (!existsSync(workflowsPath)) return undefined;
  const hash = createHash('sha256')
    .update(ROOT)
    .update(readFileSync(require.resolve('@temporalio/worker/package.json')));
  for (const folder of ['src/domain', 'src/workflows']) {
    const names = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => name.endsWith('.ts'));
    for (const name of names.sort()) hash.update(name).update(readFileSync(join(ROOT, folder, name)));
  }
  const folder = join(tmpdir(), `parley-test-bundles-${userInfo().uid}`);
  const file = join(folder, `${hash.digest('hex').slice(0, 24)}.js`);
  if (existsSync(file)) return file;

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, code);
  renameSync(`${file}.${process.pid}`, file);
  return file;
}
