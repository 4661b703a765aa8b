import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { steadyPort } from '../../chaos/topology/ports';
import { createCluster, findPostgres, NO_POSTGRES } from '../../chaos/topology/postgres';
import which from 'which';
import { locateTemporalCli } from '../../src/cli/temporal/locate';
import { startDevServer } from '../../src/cli/temporal/server';
import { ROOT } from './processes';

/** Holds the one workflow bundle that the build made. */
const BUNDLES = join(ROOT, 'dist/cli/bundles');

/** The stock server deletes a workflow only some seconds after its close, which each erasure would wait for. */
const SETTINGS = ['history.transferProcessorEnsureCloseBeforeDelete=false'];

const say = (line: string) => process.stderr.write(`${line}\n`);

/** The headless shell runs the same pages on half the CPU time. */
function findChromium() {
  const named = process.env.PARLEY_TEST_CHROMIUM;
  const names = named ? [named] : ['chromium-headless-shell', 'chromium'];
  return names.map((name) => which.sync(name, { nothrow: true })).find(Boolean) ?? undefined;
}

async function startPostgres() {
  const programs = findPostgres();
  if (!programs) throw new Error(NO_POSTGRES);
  const folder = mkdtempSync(join(tmpdir(), 'parley-postgres-'));
  chmodSync(folder, 0o711);
  const { url, launch } = createCluster(programs, folder, await steadyPort());
  const server = launch();
  globalThis.stopParleyTestPostgres = async () => {
    server.kill();
    await server.ended;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  await server.ready;
  return url;
}

/** Gives every test one in-memory Temporal server and one workflow bundle, through the environment. */
export default async function globalSetup() {
  // Some tests run dist/ as real processes.
  execFileSync(process.execPath, ['scripts/build.mjs', '--if-stale'], { cwd: ROOT, stdio: 'inherit' });
  const cli = await locateTemporalCli(say);
  process.env.TEMPORAL_CLI = cli;
  process.env.PARLEY_TEST_BUNDLE = join(BUNDLES, readdirSync(BUNDLES)[0]);
  // Naming a running `parley dev` server in PARLEY_TEST_TEMPORAL saves starting one.
  if (!process.env.PARLEY_TEST_TEMPORAL) {
    globalThis.parleyTestServer = await startDevServer({ cli, port: await steadyPort(), settings: SETTINGS });
    process.env.PARLEY_TEST_TEMPORAL = globalThis.parleyTestServer.address;
  }

  // The release tests skip nothing.
  if (process.env.PARLEY_TEST_TOOLS) process.env.PARLEY_TEST_POSTGRES_URL ||= await startPostgres();
  if (!process.env.PARLEY_TEST_POSTGRES_URL) {
    say('PostgreSQL tests are skipped: set PARLEY_TEST_POSTGRES_URL to run them.');
  }
  const chromium = findChromium();
  if (chromium) process.env.PARLEY_TEST_CHROMIUM = chromium;
  else {
    delete process.env.PARLEY_TEST_CHROMIUM;
    say('Browser tests are skipped: put `chromium` on the PATH, or name it in PARLEY_TEST_CHROMIUM, to run them.');
  }
}
