import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { steadyPort } from '../../chaos/topology/ports';
import { createServer } from '../../src/api/server';
import { question } from '../clarifications/support';
import { eventually, sharedParley } from '../support/parley';
import { folderWith, Process, ROOT } from '../support/processes';
import { FAULTS, startProxy } from '../http/proxy';

const executablePath = process.env.PARLEY_TEST_CHROMIUM;
const cwd = folderWith({
  'package.json': '{ "private": true }',
  'entry.js':
    "import { Parley, ParleyError } from 'temporal-parley-client'; globalThis.http = { Parley, ParleyError };",
  'vite.config.mjs':
    "export default { build: { lib: { entry: 'entry.js', name: 'x', formats: ['iife'], fileName: () => 'out.js' } } };",
});
const ENTRY_POINTS = ['', '/ai-sdk', '/openai-agents', '/langchain'].map((path) => `temporal-parley-client${path}`);
const desk = sharedParley({
  agents: { echo: { run: () => 'Hello' } },
  database: `file:${join(folderWith(), 'parley.db')}`,
});
let bundle, packed;

async function run(command, ...args) {
  const { code, stdout, stderr } = await new Process(command, args, { cwd }).exited;
  if (code !== 0) throw new Error(`${command} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}
const tool = (name, ...args) => run(join(ROOT, 'node_modules/.bin', name), ...args);
const node = async (script) =>
  JSON.parse(
    await run(process.execPath, '-e', `(async () => { ${script} })().then((it) => console.log(JSON.stringify(it)))`),
  );

beforeAll(async () => {
  [packed] = JSON.parse(
    await run('npm', '--prefix', ROOT, 'run', '--silent', 'pack:client', '--', '--json', '--pack-destination', cwd),
  );
  await run('npm', 'install', '--offline', '--no-audit', '--no-fund', packed.filename);
  await tool('vite', 'build');
  bundle = readFileSync(join(cwd, 'dist/out.js'), 'utf8');
}, 300_000);

test('it installs alone, in under 2 MiB, and its client bundles to 10 KiB gzipped or less', async () => {
  expect(readdirSync(join(cwd, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual([
    'temporal-parley-client',
  ]);
  expect(parseInt(await run('du', '-sk', 'node_modules/temporal-parley-client'))).toBeLessThan(2048);
  expect(gzipSync(bundle).length).toBeLessThanOrEqual(10 * 1024);
});

test('import and require give the names that temporal-parley gives', async () => {
  const names = await node(`
    const full = require('node:module').createRequire(${JSON.stringify(join(ROOT, 'package.json'))});
    return Promise.all(${JSON.stringify(ENTRY_POINTS)}.map(async (entry) => {
      const same = full(entry.replace(/-client$/, '/http').replace('-client', ''));
      return [same, require(entry), await import(entry)].map((module) => Object.keys(module).sort());
    }));`);
  expect(names).toEqual(names.map(([same]) => [same, same, same]));
  expect(names[0][0]).toContain('Parley');
});

test('its cards bundle to 25 KiB gzipped or less without React, and render on a server', async () => {
  writeFileSync(
    join(cwd, 'cards.js'),
    "import * as cards from 'temporal-parley-client/react'; import 'temporal-parley-client/react/styles.css'; globalThis.cards = cards;",
  );
  const build = { outDir: 'cards', rolldownOptions: { input: 'cards.js', external: ['react', 'react/jsx-runtime'] } };
  writeFileSync(join(cwd, 'cards.config.mjs'), `export default ${JSON.stringify({ build })}`);
  await tool('vite', 'build', '--config', 'cards.config.mjs');
  const files = readdirSync(join(cwd, 'cards/assets'));
  const sizeOf = (kind) =>
    gzipSync(
      readFileSync(
        join(
          cwd,
          'cards/assets',
          files.find((name) => name.endsWith(kind)),
        ),
      ),
    ).length;
  expect(files).toHaveLength(2);
  expect(sizeOf('.js')).toBeLessThanOrEqual(25 * 1024);
  expect(sizeOf('.css')).toBeLessThanOrEqual(4 * 1024);
  // Rewritten by the bundler, the colours would be lost on a page that sets no `color-scheme`.
  const css = readFileSync(
    join(
      cwd,
      'cards/assets',
      files.find((name) => name.endsWith('.css')),
    ),
    'utf8',
  );
  expect(css).toContain('light-dark(');
  expect(css).not.toContain('--lightningcss');
  for (const name of ['react.mjs', 'react.cjs'])
    expect(readFileSync(join(cwd, 'node_modules/temporal-parley-client', name), 'utf8')).toMatch(
      /^(.use strict.;\s*)?.use client/,
    );
  const html = await node(`
    process.env.NODE_PATH = ${JSON.stringify(join(ROOT, 'node_modules'))};
    require('node:module')._initPaths();
    const { createElement: h } = require('react');
    const { ParleyProvider, ParleyCard } = require('temporal-parley-client/react');
    return require('react-dom/server').renderToString(h(ParleyProvider, { url: '/parley' }, h(ParleyCard, { id: 'act_1' })));`);
  expect(html).toContain('Loading…');
});

test("an agent's tool asks through it, and an adapter names the framework that it misses", async () => {
  const results = await node(`
    const results = [];
    for (const load of [require, (name) => import(name)]) {
      const [{ Parley }, ...adapters] = await Promise.all(${JSON.stringify(ENTRY_POINTS)}.map(load));
      const parley = new Parley({ url: '${desk.url}' });
      const onPending = ({ id }) => parley.clarifications.decline(id);
      for (const { parleyTools } of adapters) {
        const asking = parleyTools(parley, { sessionId: 's' + results.length, turnId: 't', onPending });
        results.push(await asking.then(async ({ ask_user }) => (await ask_user.execute({ question: 'Why?' })).status, String));
      }
    }
    return results;`);
  const each = [
    'declined',
    expect.stringMatching(/npm install @openai\/agents$/),
    expect.stringMatching(/npm install @langchain\/core$/),
  ];
  expect(results).toEqual([...each, ...each]);
});

test('an agent with nothing else is killed while its guarded tool waits, and asks once and refunds once', async () => {
  const source = `
    import { appendFileSync } from 'node:fs';
    import { guard, Parley } from 'temporal-parley-client';
    const parley = new Parley({ url: '${desk.url}' });
    const questions = [{ prompt: 'Which order?' }];
    const { response } = await parley.clarifications.ask({ session_id: 'alone', questions }, { idempotencyKey: 'm1' });
    const refund = ({ order }) => (appendFileSync('payments.txt', order + '\\n'), 'Refunded');
    const tools = await guard(parley, { refund }, { sessionId: 'alone', turnId: 'm1', customer: { id: 'kim' } });
    console.log(await tools.refund({ order: response.answers[0].custom_text }));`;
  writeFileSync(join(cwd, 'agent.mjs'), source);
  const start = () => new Process(process.execPath, ['agent.mjs'], { cwd });
  const { clarifications, actions } = desk.parley;
  const waiting = (flow, status) =>
    eventually(async () => (await flow.list({ session_id: 'alone', status })).items[0].id);

  const doomed = start();
  const answers = [{ question_id: 'q1', custom_text: 'A-1001' }];
  await clarifications.answer(await waiting(clarifications, 'pending'), { answers, by: 'kim' });
  const id = await waiting(actions, 'awaiting_confirmation');
  await doomed.kill();
  const revived = start();
  await actions.confirm(id, { by: 'kim' });

  expect(await revived.exited).toMatchObject({ code: 0, stdout: 'Refunded\n' });
  expect(await start().exited).toMatchObject({ code: 0, stdout: 'Refunded\n' });
  expect(readFileSync(join(cwd, 'payments.txt'), 'utf8')).toBe('A-1001\n');
  for (const flow of [clarifications, actions]) expect((await flow.list({ session_id: 'alone' })).total).toBe(1);
});

test('its types need no other package, from ES modules and from CommonJS', async () => {
  const source = `
    import { Parley, type Action } from 'temporal-parley-client';
    import { parleyTools } from 'temporal-parley-client/ai-sdk';
    const parley = new Parley({ url: 'http://127.0.0.1:7470' });
    export const action: Promise<Action> = parley.actions.get('act_1');
    // @ts-expect-error A turn must be named.
    export const tools = parleyTools(parley, { sessionId: 's' });`;
  for (const name of ['use.mts', 'use.cts']) writeFileSync(join(cwd, name), source);
  expect(await tool('tsc', '--noEmit', '--strict', '--module', 'nodenext', 'use.mts', 'use.cts')).toBe('');
  expect(await tool('publint', 'run', '--strict', packed.filename)).not.toMatch(/Errors|Warnings/);
});

(executablePath ? test : test.skip)(
  "on another origin's page it outlasts a lost reply, a 429 and a restart of the API (needs Chromium)",
  async () => {
    const port = await steadyPort();
    const site = await startProxy(() => desk.url);
    const proxy = await startProxy(() => `http://127.0.0.1:${port}`);
    const auth = {
      keys: [{ key: 'a-service-key-for-tests', role: 'service' }],
      tokenSecret: 'secret',
      corsOrigins: [site.url],
    };
    const serve = async () => {
      const server = createServer({ ...desk.config, auth, client: desk.temporal });
      await server.listen({ port, host: '127.0.0.1' });
      return server;
    };
    let server = await serve();
    const browser = await chromium.launch({ executablePath });
    try {
      const asked = await desk.parley.clarifications.create(question());
      const room = await desk.parley.rooms.create({
        name: 'Desk',
        members: ['ann', 'bob'].map((id) => ({ id, handle: id, agent: 'echo' })),
      });
      const payload = { subject: 'kim', session_ids: [asked.session_id], room_ids: [room.id] };
      const minted = await server.inject({
        method: 'POST',
        url: '/v1/tokens',
        payload,
        headers: { authorization: 'Bearer a-service-key-for-tests' },
      });
      const page = await browser.newPage();
      await page.goto(`${site.url}/healthz`);
      await page.addScriptTag({ content: bundle });
      await page.evaluate(
        `globalThis.parley = new http.Parley(${JSON.stringify({ url: proxy.url, token: minted.json().token })}); 0`,
      );

      const cors = { 'access-control-allow-origin': site.url, 'access-control-expose-headers': 'retry-after' };
      proxy.faults.push(FAULTS.loseReply, FAULTS.cutReply, FAULTS.answer(429, { ...cors, 'retry-after': '1' }));
      await page.evaluate(`parley.rooms.post('${room.id}', { text: 'Before' })`);
      expect([proxy.requests.length, proxy.requests[3].at - proxy.requests[2].at >= 990]).toEqual([4, true]);

      await page.evaluate(`
      globalThis.seen = [];
      globalThis.following = (async () => { for await (const event of parley.rooms.follow('${room.id}')) seen.push(event); })();
      globalThis.waiting = parley.clarifications.get('${asked.id}', { waitS: 120 }); 0`);
      await eventually(async () =>
        expect((await page.evaluate('seen')).map(({ kind }) => kind)).toContain('message.member'),
      );
      await server.close();
      await desk.parley.clarifications.decline(asked.id);
      await desk.parley.rooms.post(room.id, { by: 'lee', text: 'During' });
      await desk.parley.rooms.close(room.id);
      server = await serve();

      expect((await page.evaluate('waiting')).status).toBe('declined');
      const seen = await page.evaluate('following.then(() => seen)');
      expect(seen.map(({ seq }) => seq)).toEqual(seen.map((_, index) => index + 1));
      expect(seen.filter(({ kind }) => kind === 'message.user').map(({ payload }) => payload.text)).toEqual([
        'Before',
        'During',
      ]);
      const refusal = `parley.actions.get('nothing').catch((error) => [error instanceof http.ParleyError, error.code])`;
      expect(await page.evaluate(refusal)).toEqual([true, 'not_found']);
    } finally {
      await browser.close();
      site.close();
      proxy.close();
      await server.close();
    }
  },
);
