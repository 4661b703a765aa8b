// `npm run test:release`: the slow trials of the whole product. Arguments after `--` choose among them, as in Jest.
// It needs git, Python with venv, Chromium and PostgreSQL's server programs, and installs the rest once.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { prepare, ROOT, runNode } from './prepare.mjs';

/** The commit of each release, oldest first. */
const RELEASES = { '0.1.0': '0501b0c', '0.2.0': '0630cc8' };
const TOOLS = join(ROOT, 'node_modules/.cache/parley-tests');

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, stdio: ['ignore', 2, 2] });

/** Fills a folder of `TOOLS`, unless an earlier run got to the end of that. */
function provide(name, fill) {
  const folder = join(TOOLS, name);
  if (existsSync(`${folder}.done`)) return;
  console.error(`Preparing ${name}…`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  fill(folder);
  writeFileSync(`${folder}.done`, '');
}

prepare();

// Two major versions of the AI SDK cannot both be dependencies.
provide('ai-sdk-7', (folder) =>
  run(folder, 'npm', 'install', '--prefix', '.', '--no-audit', '--no-fund', '--fetch-timeout=60000', 'ai@7.1', 'zod@4'),
);

provide('python', (folder) => {
  run(folder, 'python3', '-m', 'venv', '.');
  run(ROOT, join(folder, 'bin/pip'), 'install', '--quiet', '-r', 'examples/python-agent/requirements.txt');
});

// Each release makes a data folder for today's code to open. It is built on today's dependencies.
for (const [version, commit] of Object.entries(RELEASES)) {
  provide(`releases/${version}`, (folder) => {
    run(ROOT, 'git', 'archive', '--output', join(folder, 'source.tar'), commit, ':!test', ':!web');
    run(folder, 'tar', '-xf', 'source.tar');
    symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
    run(folder, process.execPath, 'scripts/build.mjs');
  });
}

const jest = createRequire(import.meta.url).resolve('jest/bin/jest');
const chosen = process.argv.slice(2);
process.env.PARLEY_TEST_TOOLS = TOOLS;
runNode(jest, ...chosen, '--selectProjects', 'release');

if (chosen.length === 0) {
  const last = Object.keys(RELEASES).at(-1);
  console.error(`The samples of the manual of ${last}, on today's code:`);
  process.env.PARLEY_TEST_MANUAL = join(TOOLS, 'releases', last);
  runNode(jest, 'test/manual/(samples|readme|tutorial)', 'test/connectors/pages');
}
