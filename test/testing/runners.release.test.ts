import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checkAction } from '../../src/testing';
import { newSecret } from '../support/host';
import { folderWith, Process, ROOT } from '../support/processes';

jest.setTimeout(180_000);

/** A user's test, which needs a token (`jose`, an ES module) and a room (the database), both loaded lazily. */
const BODY = `
  test('a refund is paid once', async () => {
    const ledger = new Set();
    const refund = defineAction({
      code: 'refund', description: 'Refund', input: { type: 'object' },
      preview: (ctx) => 'Refund ' + ctx.customer.id + '?',
      execute: (ctx) => (ledger.add(ctx.idempotencyKey), { message: 'Refunded' }),
    });
    assert.equal(refund.preview(actionContext(), {}), 'Refund cus_1?');
    await checkAction(refund, { arguments: {}, countEffects: () => ledger.size });

    const config = { actions: [refund], agents: { echo: { run: () => 'Hello' } }, auth: { tokenSecret: 'x'.repeat(32) } };
    const { url, parley, stop } = await startParley(config);
    try {
      const { id } = await parley.actions.create({ session_id: 's', code: 'refund', arguments: {}, customer: { id: 'kim' } });
      await parley.actions.get(id, { waitS: 60, until: 'prepared' });
      const { token } = await parley.tokens.create({ subject: 'kim', session_ids: ['s'] });
      assert.equal((await new Parley({ url, token }).actions.confirm(id, {}, { waitS: 60 })).status, 'succeeded');
      assert.equal(ledger.size, 2);
      await assert.rejects(parley.actions.get('nothing'), ParleyError);

      const room = await parley.rooms.create({ name: 'Desk', members: ['ann', 'bob'].map((id) => ({ id, handle: id, agent: 'echo' })) });
      await parley.rooms.post(room.id, { by: 'kim', text: 'Hi' });
      for await (const event of parley.rooms.follow(room.id)) if (event.payload.text === 'Hello') break;
    } finally {
      await stop();
    }
    await assert.rejects(fetch(url));
    process.stdout.write('ALL HELD');
  }, 150_000);`;

const IMPORTS = [
  ['assert', 'node:assert/strict'],
  ['{ defineAction, ParleyError }', 'temporal-parley'],
  ['{ Parley }', 'temporal-parley/http'],
  ['{ actionContext, checkAction, startParley }', 'temporal-parley/testing'],
];
const esm = (runner) =>
  [['{ test }', runner], ...IMPORTS].map(([names, from]) => `import ${names} from '${from}';`).join('\n') + BODY;
const commonJs = IMPORTS.map(([names, from]) => `const ${names} = require('${from}');`).join('\n') + BODY;
const bin = (name) => join(ROOT, 'node_modules/.bin', name);

test.concurrent.each([
  ['Jest', { 'a.test.js': commonJs, 'jest.config.json': '{"transform": {}}' }, [bin('jest')]],
  [
    'Vitest',
    // The package is linked, and Vitest would otherwise compile it as if it were the project's own code.
    {
      'a.test.mjs': esm('vitest'),
      'vitest.config.mjs': 'export default { test: { server: { deps: { external: [/dist/] } } } }',
    },
    [bin('vitest'), 'run'],
  ],
  ['node:test', { 'a.test.mjs': esm('node:test') }, ['--test']],
])(
  'under %s the kit runs the real Parley, leaves nothing behind and lets the runner exit',
  async (_name, files, args) => {
    const cwd = folderWith({ ...files, 'package.json': '{}' });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(ROOT, join(cwd, 'node_modules/temporal-parley'));
    symlinkSync(join(ROOT, 'node_modules/vitest'), join(cwd, 'node_modules/vitest'));
    const env = { TMPDIR: folderWith(), PARLEY_DATABASE_URL: `file:${join(cwd, 'real.db')}` };
    const { code, stdout, stderr } = await new Process(process.execPath, args, { cwd, env }).exited;
    expect({ code, output: stdout + stderr }).toEqual({ code: 0, output: expect.stringContaining('ALL HELD') });
    expect(stdout + stderr).not.toMatch(/WARN|ERROR|did not exit/);
    expect([...readdirSync(env.TMPDIR), ...readdirSync(cwd)].filter((name) => /^parley-|real\.db/.test(name))).toEqual(
      [],
    );
  },
);

test.concurrent('checkAction passes the Python host, whose hooks are behind a URL', async () => {
  const [cwd, secret] = [folderWith(), newSecret()];
  const host = new Process('python3', [join(ROOT, 'examples/python-host/host.py'), '--port', '0'], {
    cwd,
    env: { REFUND_SECRET: secret },
  });
  const [, url] = await host.printed(/ready at (\S+)\n/);
  const { default: config } = await import('../../examples/python-host/parley.config.mjs');
  const count =
    "import sqlite3; print(sqlite3.connect('shop.db').execute('select count(*) from refunds').fetchone()[0])";
  const countEffects = async () => Number((await new Process('python3', ['-c', count], { cwd }).exited).stdout);
  await checkAction({ ...config.actions[0], url, secret }, { arguments: { order_id: 'A-1001' }, countEffects });
  expect(await countEffects()).toBe(1);
});
