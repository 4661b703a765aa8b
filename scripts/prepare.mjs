// What a fresh clone lacks. This file needs nothing but Node.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** Holds the fingerprint of what dist/ was built from. It is written last, so a broken-off build has none. */
export const STAMP = join(ROOT, 'dist/.built');
const BUILD_INPUTS = [
  'src',
  'web',
  'scripts/build.mjs',
  'scripts/inline-envconfig.mjs',
  'tsconfig.json',
  'package-lock.json',
];

const readJson = (path) => JSON.parse(readFileSync(join(ROOT, path), 'utf8'));

/** What must go with a copy of an installed package. */
export function licenceNotice(name) {
  const licence = readFileSync(join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8');
  return `${name} ${readJson(`node_modules/${name}/package.json`).version}\n\n${licence.trim()}\n`;
}

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Runs a Node script with its output on stderr, which leaves stdout to commands such as `npm pack --json`. */
export function runNode(script, ...args) {
  const { status } = spawnSync(process.execPath, [script, ...args], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

export function fingerprint() {
  const hash = createHash('sha256');
  for (const input of BUILD_INPUTS.map((name) => join(ROOT, name)).filter(existsSync)) {
    const names = statSync(input).isDirectory() ? readdirSync(input, { recursive: true }).sort() : [''];
    for (const name of names.filter((name) => statSync(join(input, name)).isFile())) {
      hash.update(name).update(readFileSync(join(input, name)));
    }
  }
  return hash.digest('hex');
}

export function isBuilt() {
  return existsSync(STAMP) && readFileSync(STAMP, 'utf8') === fingerprint();
}

function checkNode() {
  const wanted = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(wanted, 'en', { numeric: true }) < 0) {
    fail(`Parley needs Node ${wanted} or later, and this is ${process.versions.node}.`);
  }
}

function isInstalled() {
  const { dependencies, devDependencies } = readJson('package.json');
  const { packages } = readJson('package-lock.json');
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    return existsSync(join(ROOT, manifest)) && readJson(manifest).version === packages[`node_modules/${name}`]?.version;
  });
}

function install() {
  if (lstatSync(join(ROOT, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) {
    fail('node_modules is out of date, and is a link. Run `npm ci` where it leads.');
  }
  console.error('Installing the dependencies…');
  const command = 'npm ci --include=dev --no-audit --no-fund';
  const { status } = spawnSync(command, { cwd: ROOT, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`\`${command}\` failed. Its reason is above.`);
}

/** Installs and builds whatever is missing or out of date. */
export function prepare() {
  checkNode();
  if (!isInstalled()) install();
  if (!isBuilt()) runNode('scripts/build.mjs');
}
