import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import manifest from '../../package.json';
import { Parley } from '../../src/sdk/http';
import { ANSWER, QUESTION, restClient } from '../cli/support';
import { sample, samplesOf } from '../manual/pages';
import { withModel } from '../support/model';
import { ANY_PORTS, devReady, folderWith, Process, ROOT } from '../support/processes';

// These install from the npm registry, as a user does.
jest.setTimeout(600_000);

const NPM_INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];
/** `/react` needs React, and is tried with the small package. */
const ENTRY_POINTS = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json' && !path.startsWith('./react'))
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

/** Gives `project` the packages of `other`, but for Parley, so that npm need not fetch and unpack them again. */
async function sharePackages(other, project) {
  await run(project, 'cp', '-al', join(other, 'node_modules'), '.');
  for (const name of [manifest.name, '.bin/parley', '.package-lock.json'])
    rmSync(join(project, 'node_modules', name), { recursive: true });
}

async function projectWith(spec, type, { packagesFrom } = {}) {
  const project = folderWith({ 'package.json': JSON.stringify({ private: true, type }) });
  if (packagesFrom) await sharePackages(packagesFrom, project);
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
  expect(copies).toEqual(
    expect.arrayContaining(Object.keys(manifest.peerDependencies).filter((name) => name.startsWith('@temporalio/'))),
  );
}

/**
 * A git repository of the source, with no dist/. npm installs every devDependency to build it, so it lists only those
 * that the source names. That leaves out the tests' tools, which are most of them.
 */
async function repositoryOfSource() {
  const repository = folderWith();
  for (const name of ['package-lock.json', 'tsconfig.json', '.gitignore', 'src', 'scripts', 'web']) {
    cpSync(join(ROOT, name), join(repository, name), { recursive: true });
  }
  const git = (...args) => run(repository, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args);
  await git('init');
  await git('add', '.');
  const imports = await git('grep', '-hE', "(from |import\\(|resolve\\()'[^.]", '--', ':!scripts/test.mjs');
  const isNeeded = ([name]) => ['@types/node', '@types/pg'].includes(name) || imports.includes(`'${name}`);
  const devDependencies = Object.fromEntries(Object.entries(manifest.devDependencies).filter(isNeeded));
  writeFileSync(join(repository, 'package.json'), JSON.stringify({ ...manifest, devDependencies }));
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--message', 'Parley');
  return repository;
}

const installedFromGit = memo(async () => {
  const [repository, packagesFrom] = await Promise.all([repositoryOfSource(), installed()]);
  return projectWith(`git+file://${repository}`, 'commonjs', { packagesFrom });
});

const INSTALLS = [
  ['the tarball into an ES module project', installed],
  ['a git URL into a CommonJS project', installedFromGit],
];

test.each(INSTALLS)('installed from %s, init and dev work', async (_source, project) => {
  expectOneCopyOfTemporal(await project());
  await expectWorkingDev(await project());
});

test.each(INSTALLS)(
  "from %s, the README's agent is killed while it waits, and refunds once",
  async (_source, project) => {
    const cwd = join(await project(), 'readme');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'tools.ts'), sample('docs/tutorial.md', 'ts', 'export const myTools'));
    const dev = await devReady(new Process(join(cwd, '../node_modules/.bin/parley'), ['dev', ...ANY_PORTS], { cwd }));
    const agent = sample('README.md', 'ts', 'guard(');
    expect(agent.trim().split('\n').length).toBeLessThanOrEqual(20);
    writeFileSync(join(cwd, 'agent.mts'), agent.replace('http://127.0.0.1:7470', dev.url));

    const script = ({ messages }) => {
      const [order, refunded] = messages
        .filter(({ role }) => role === 'tool')
        .map(({ content }) => JSON.parse(content));
      if (!order) return [['getOrder', { order: 'A-1001' }]];
      return refunded?.message ?? [['refund', order]];
    };
    await withModel(script, async ({ baseUrl }) => {
      const env = { ANTHROPIC_BASE_URL: baseUrl, ANTHROPIC_API_KEY: 'none' };
      const start = () => new Process(join(cwd, '../node_modules/.bin/jiti'), ['agent.mts'], { cwd, env });
      const parley = new Parley({ url: dev.url });

      const doomed = start();
      const { items } = await parley.events.list({ type: 'action.awaiting_confirmation' }, { waitS: 120 });
      await doomed.kill();
      const revived = start();
      await parley.actions.confirm(items[0].data.id, { by: 'cus_1' });

      expect(await revived.exited).toMatchObject({ code: 0, stdout: '300 is on its way back to you.\n' });
      expect((await parley.actions.list()).total).toBe(1);
      expect(readFileSync(join(cwd, 'payments.txt'), 'utf8')).toBe('A-1001 300\n');
    });
    await dev.kill();
  },
);

test("the installed command reads Temporal's settings with no package for it", async () => {
  const project = await installed();
  expect(existsSync(join(project, 'node_modules/@temporalio/envconfig'))).toBe(false);
  expect(await run(project, 'npx', '--no-install', 'parley', 'setup')).toMatch(/already registered in default/);
});

test("import and require give the same names, and none loads the worker's native module", async () => {
  const probe = `(async () => {
    for (const entry of ${JSON.stringify(ENTRY_POINTS)}) {
      const esm = await import(entry);
      const names = Object.keys(require(entry));
      const native = Object.keys(require.cache).some((file) => file.includes('core-bridge'));
      console.log(JSON.stringify({ entry, empty: names.length === 0, missing: names.filter((name) => !(name in esm)), native }));
    }
  })()`;
  const printed = await run(await installed(), process.execPath, '--input-type=commonjs', '-e', probe);
  const results = printed
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(results).toEqual(ENTRY_POINTS.map((entry) => ({ entry, empty: false, missing: [], native: false })));
});

test('the types hold from ES modules and from CommonJS, and args come from the zod schema', async () => {
  const project = await installed();
  const source = `
    ${ENTRY_POINTS.map((entry, index) => `export * as entry${index} from '${entry}';`).join('\n')}
    import { defineAction, defineConfig, ParleyPlugin } from 'temporal-parley';
    import { Parley, type ParleyInterface } from 'temporal-parley/http';
    import { actionContext, checkAction } from 'temporal-parley/testing';
    import { z } from 'zod';
    const action = defineAction({
      code: 'pay', description: 'Pay', input: z.object({ cents: z.number() }),
      preview: (_ctx, args) => args.cents.toFixed(),
      // @ts-expect-error There is no such argument.
      execute: (_ctx, args) => ({ message: args.dollars }),
    });
    export const plugin = new ParleyPlugin({ actions: [action] });

    // Whatever is read from the environment may be written as it is.
    const { URL: url, SECRET: secret } = process.env;
    export const config = defineConfig({
      auth: { keys: [{ key: secret, role: 'service' }], tokenSecret: [secret, secret] },
      actions: [{ code: 'far', description: 'Far', input: {}, url, secret }],
      agents: { far: { url: process.env.AGENT_URL, secret } },
      channels: { far: { url, secret }, bot: { wecom: { botId: 'b', secret } } },
      webhooks: [{ url, secret }],
    });
    export const parley: ParleyInterface = new Parley({ url, key: secret });
    export const checked = checkAction(action, { arguments: { cents: 1 }, countEffects: () => 0 });
    export const prompt = action.preview(actionContext(), { cents: 1 });`;
  const guides = [
    ...samplesOf('docs/testing.md', 'ts'),
    ...samplesOf('docs/http.md', 'ts').filter((code) => code.includes('parley/http')),
    ...samplesOf('docs/embedding.md', 'ts').filter((code) => code.includes('parley/signals')),
  ];
  const guideFiles = guides.map(
    (code, index) => (writeFileSync(join(project, `typed${index}.mts`), code), `typed${index}.mts`),
  );
  for (const name of ['use.mts', 'use.cts']) writeFileSync(join(project, name), source);
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  expect(await tool(project, 'tsc', ...flags, 'use.mts', 'use.cts', 'parley.config.ts', ...guideFiles)).toBe('');
});

test.each([
  ['openai-agents', '@openai/agents'],
  ['langchain', '@langchain/core'],
])('without its framework, the %s adapter names the package to install', async (adapter, peer) => {
  const probe = `
    import { parleyTools } from 'temporal-parley/${adapter}';
    const parley = { tools: { list: async () => ({ items: [] }) } };
    await parleyTools(parley, { sessionId: 's', turnId: 't' }).catch((error) => console.log(error.message));`;
  expect(await run(await installed(), process.execPath, '--input-type=module', '-e', probe)).toContain(
    `npm install ${peer}`,
  );
});

test("the testing guide's samples pass against the installed package", async () => {
  const project = await installed();
  const source = samplesOf('docs/testing.md', 'ts').map((code) =>
    ts.transpile(code, { module: 'esnext', target: 'es2022' }),
  );
  // One process runs them all, so that Parley is loaded once.
  source.forEach((code, index) => writeFileSync(join(project, `guide${index}.mjs`), code));
  const imports = source.map((_, index) => `import './guide${index}.mjs';`).join('');
  expect(await run(project, process.execPath, '--test-reporter=tap', '--input-type=module', '-e', imports)).toMatch(
    /# pass 3\n# fail 0/,
  );
});

test('publint and attw pass on the tarball', async () => {
  expect(await tool(ROOT, 'publint', 'run', '--strict', await tarball())).not.toMatch(/Errors|Warnings/);
  expect(await tool(ROOT, 'attw', await tarball(), '--exclude-entrypoints', './react/styles.css')).toMatch(
    /No problems found/,
  );
});
