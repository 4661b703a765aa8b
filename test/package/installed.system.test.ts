import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json';
import { ANSWER, QUESTION, restClient } from '../cli/support';
import { ANY_PORTS, devReady, folderWith, Process, ROOT } from '../support/processes';

// These install from the npm registry, as a user does.
jest.setTimeout(420_000);

const NPM_INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];
const ENTRY_POINTS = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => manifest.name + path.slice(1));

async function run(cwd, command, ...args) {
  const { code, stdout, stderr } = await new Process(command, args, { cwd }).exited;
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

const tool = (cwd, name, ...args) => run(cwd, join(ROOT, 'node_modules/.bin', name), ...args);

function memo(make) {
  let made;
  return () => (made ??= make());
}

const tarball = memo(async () => {
  const folder = folderWith();
  await run(ROOT, 'npm', 'pack', '--pack-destination', folder);
  return join(folder, readdirSync(folder)[0]);
});

async function projectWith(spec, type) {
  const project = folderWith({ 'package.json': JSON.stringify({ private: true, type }) });
  await run(project, 'npm', ...NPM_INSTALL, spec);
  await run(project, 'npx', '--no-install', 'parley', 'init');
  return project;
}

const installed = memo(async () => projectWith(await tarball(), 'module'));

async function expectWorkingDev(cwd) {
  const dev = await devReady(new Process('npx', ['--no-install', 'parley', 'dev', ...ANY_PORTS], { cwd }));
  const api = restClient(dev.url);
  expect(await (await fetch(dev.url)).text()).toMatch(/<script/);
  const question = await api.post('/clarifications', QUESTION);
  await api.post(`/clarifications/${question.id}/answer`, ANSWER);
  expect(await api.get(`/clarifications/${question.id}?wait=60`)).toMatchObject({ status: 'answered' });

  const greeting = { session_id: 's', code: 'send_greeting', arguments: { name: 'Ada' }, customer: { id: 'c' } };
  const action = await api.propose(greeting);
  await api.post(`/actions/${action.id}/confirm`, { by: 'c' });
  await dev.printed(/Hello, Ada!/);
  await dev.kill();
}

function expectOneCopyOfTemporal(project) {
  const { packages } = JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8'));
  const copies = Object.keys(packages).flatMap((path) => /@temporalio\/[^/]+$/.exec(path) ?? []);
  expect(copies).toEqual([...new Set(copies)]);
  expect(copies).toEqual(expect.arrayContaining(Object.keys(manifest.peerDependencies)));
}

test.concurrent('installed from a git URL into a CommonJS project, init and dev work', async () => {
  const repository = folderWith();
  for (const name of ['package.json', 'package-lock.json', 'tsconfig.json', '.gitignore', 'src', 'scripts', 'web']) {
    if (existsSync(join(ROOT, name))) cpSync(join(ROOT, name), join(repository, name), { recursive: true });
  }
  const git = (...args) => run(repository, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--message', 'Parley');
  const project = await projectWith(`git+file://${repository}`, 'commonjs');
  expectOneCopyOfTemporal(project);
  await expectWorkingDev(project);
});

test.concurrent('installed from the tarball into an ES module project, init and dev work', async () => {
  expectOneCopyOfTemporal(await installed());
  await expectWorkingDev(await installed());
});

test.concurrent("the installed command reads Temporal's settings with no package for it", async () => {
  const project = await installed();
  expect(existsSync(join(project, 'node_modules/@temporalio/envconfig'))).toBe(false);
  expect(await run(project, 'npx', '--no-install', 'parley', 'setup')).toMatch(/already registered in default/);
});

test.concurrent("import and require give the same names, and none loads the worker's native module", async () => {
  const project = await installed();
  for (const entry of ENTRY_POINTS) {
    const probe = `
      import(${JSON.stringify(entry)}).then((esm) => {
        const names = Object.keys(require(${JSON.stringify(entry)}));
        const native = Object.keys(require.cache).some((file) => file.includes('core-bridge'));
        console.log(JSON.stringify({ count: names.length, missing: names.filter((name) => !(name in esm)), native }));
      })`;
    const { count, ...rest } = JSON.parse(await run(project, process.execPath, '--input-type=commonjs', '-e', probe));
    expect(count).toBeGreaterThan(0);
    expect({ entry, ...rest }).toEqual({ entry, missing: [], native: false });
  }
});

test.concurrent('the types hold from ES modules and from CommonJS, and args come from the zod schema', async () => {
  const project = await installed();
  const source = `
    ${ENTRY_POINTS.map((entry, index) => `export * as entry${index} from '${entry}';`).join('\n')}
    import { defineAction, ParleyPlugin } from 'temporal-parley';
    import { z } from 'zod';
    const action = defineAction({
      code: 'pay', description: 'Pay', input: z.object({ cents: z.number() }),
      preview: (_ctx, args) => args.cents.toFixed(),
      // @ts-expect-error There is no such argument.
      execute: (_ctx, args) => ({ message: args.dollars }),
    });
    export const plugin = new ParleyPlugin({ actions: [action] });`;
  for (const name of ['use.mts', 'use.cts']) writeFileSync(join(project, name), source);
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  expect(await tool(project, 'tsc', ...flags, 'use.mts', 'use.cts', 'parley.config.ts')).toBe('');
});

test.concurrent('publint and attw pass on the tarball', async () => {
  expect(await tool(ROOT, 'publint', 'run', '--strict', await tarball())).not.toMatch(/Errors|Warnings/);
  expect(await tool(ROOT, 'attw', await tarball())).toMatch(/No problems found/);
});
