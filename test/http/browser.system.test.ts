import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { steadyPort } from '../../chaos/topology/ports';
import { createServer } from '../../src/api/server';
import { question } from '../clarifications/support';
import { eventually, sharedParley } from '../support/parley';
import { folderWith, Process, ROOT } from '../support/processes';
import { FAULTS, startProxy } from './proxy';

const executablePath = process.env.PARLEY_TEST_CHROMIUM;
const cwd = folderWith({
  'entry.js': "import * as http from 'temporal-parley/http'; globalThis.http = http;",
  'vite.config.mjs':
    "export default { build: { lib: { entry: 'entry.js', name: 'x', formats: ['iife'], fileName: () => 'out.js' } } };",
});
const desk = sharedParley({
  agents: { echo: { run: () => 'Hello' } },
  database: `file:${join(folderWith(), 'parley.db')}`,
});
let bundle;

beforeAll(async () => {
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/temporal-parley'));
  const built = await new Process(process.execPath, [join(ROOT, 'node_modules/.bin/vite'), 'build'], { cwd }).exited;
  expect(built).toMatchObject({ code: 0, stderr: '' });
  bundle = readFileSync(join(cwd, 'dist/out.js'), 'utf8');
});

test('the client loads nothing of Node and one small package, and bundles to 10 KiB gzipped or less', async () => {
  const probe = `
    const Module = require('node:module');
    const [asked, load] = [[], Module._load];
    Module._load = (name, ...rest) => (asked.push(name), load(name, ...rest));
    require('temporal-parley/http');
    console.log(JSON.stringify(asked.filter((name) => !name.startsWith('.'))));`;
  const { stdout } = await new Process(process.execPath, ['-e', probe], { cwd }).exited;
  expect(JSON.parse(stdout)).toEqual(['temporal-parley/http', 'eventsource-parser']);
  expect(gzipSync(bundle).length).toBeLessThanOrEqual(10 * 1024);
});

(executablePath ? test : test.skip)(
  "on another origin's page it outlasts a lost reply, a 429 and a restart of the API (needs Chromium)",
  async () => {
    const port = await steadyPort();
    const site = await startProxy(() => desk.url);
    const proxy = await startProxy(() => `http://127.0.0.1:${port}`);
    const auth = { keys: [{ key: 'service-key', role: 'service' }], tokenSecret: 'secret', corsOrigins: [site.url] };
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
        headers: { authorization: 'Bearer service-key' },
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
