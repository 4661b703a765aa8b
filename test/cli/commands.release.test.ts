import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { folderWith, parley } from '../support/processes';
import { refusal } from './support';

test('--version and --help say what this is', async () => {
  expect((await parley(['--version']).exited).stdout).toBe(`${version}\n`);
  const { stdout } = await parley(['--help']).exited;
  expect(stdout.match(/^ {2}[a-z][\w-]+/gm).join('')).toBe(
    '  dev  worker  api  setup  check  init  mcp  gateway  subagent-rpc  trust  help',
  );
});

test.concurrent.each([
  [['serve'], /unknown command 'serve'/],
  [['dev', '--port', '80a'], /A port is a whole number/],
  [['api', '--port', '65536'], /A port is a whole number/],
  [['api', '--host', ''], /must not be empty/],
  [['dev', '--host', '0.0.0.0'], /would let anyone in/],
  [['api', '--host', '::'], /would let anyone in/],
  [['worker', '--config', 'gone.ts'], /no configuration at .*gone\.ts/],
  [['trust', 'gone'], /gone is not a directory/],
])('parley %j is refused in one line', async (args, reason) => {
  expect(await refusal(args, { cwd: folderWith() })).toMatch(reason);
});

test.concurrent.each([
  ['api', { keys: [{ key: 'k'.repeat(15), role: 'service' }] }, /auth\.keys\.0\.key has fewer than 16/],
  ['dev', { tokenSecret: ['s'.repeat(32), 's'.repeat(31)] }, /auth\.tokenSecret has fewer than 32/],
])('parley %s does not serve other machines with a short secret', async (command, auth, reason) => {
  const cwd = folderWith({ 'parley.config.ts': `export default ${JSON.stringify({ auth })}` });
  expect(await refusal([command, '--host', '0.0.0.0'], { cwd })).toMatch(reason);
});

test.concurrent.each([
  ['a syntax error', 'export default {\n  actions: [,\n', /parley\.config\.ts:\d/],
  ['a throw', 'throw new Error("No key.\\nSet one.")', /No key\. Set one\./],
  ['a missing import', 'import "./gone"; export default {}', /Cannot find module '\.\/gone'/],
  ['no default export', 'export const actions = []', /export default/],
  ['nothing in it', '', /export default/],
  ['a function for a configuration', 'export default () => ({})', /object/],
  ['a misspelt key', 'export default { action: [] }', /action/],
  ['a bad value', 'export default { agents: { ada: { run: 1 } } }', /agents\.ada\.run/],
])('a configuration with %s is one line that names the file', async (_, text, reason) => {
  const line = await refusal(['dev'], { cwd: folderWith({ 'parley.config.ts': text }) });
  expect(line).toMatch(/^parley: Cannot use .*parley\.config\.ts: /);
  expect(line).toMatch(reason);
});

test.concurrent.each([
  [
    'parley.config.ts',
    "\uFEFFimport { defineConfig } from 'temporal-parley';\r\nexport default defineConfig(CONFIG as const);\r\n",
  ],
  ['parley.config.mjs', "import { defineConfig } from 'temporal-parley'; export default defineConfig(await CONFIG);"],
  ['parley.config.js', 'export default CONFIG;'],
  ['parley.config.js', "module.exports = require('temporal-parley').defineConfig(CONFIG);"],
])('%s is found and read when it holds %j', async (name, text) => {
  const cwd = folderWith({ [name]: text.replace('CONFIG', "{ database: 'file:rooms.db' }") });
  expect(await parley(['setup'], { cwd }).exited).toMatchObject({ code: 0, stderr: '' });
  expect(readFileSync(join(cwd, 'rooms.db'), 'latin1')).toMatch(/^SQLite/);
});

test('an unknown LOG_LEVEL is one line', async () => {
  expect(await refusal(['api'], { cwd: folderWith(), env: { LOG_LEVEL: 'loud' } })).toMatch(/LOG_LEVEL is loud/);
});

test.each(['parley.config.ts', 'parley.config.mjs'])('init leaves an existing %s alone', async (name) => {
  const cwd = folderWith({ [name]: 'mine' });
  expect(await refusal(['init'], { cwd })).toContain(`${name} already exists`);
  expect(readFileSync(join(cwd, name), 'utf8')).toBe('mine');
});

test('trust records the real path of a folder', async () => {
  const cwd = folderWith();
  const { code, stdout } = await parley(['trust', '.'], { cwd, env: { PARLEY_HOME: join(cwd, 'home') } }).exited;
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining(`Trusted ${cwd}.`) });
});

test.each(['subagent-rpc', '--subagent-rpc'])('parley %s answers without loading any package', async (command) => {
  const cwd = folderWith({
    'spy.cjs': "process.on('exit', () => console.error(JSON.stringify(Object.keys(require.cache))))",
  });
  const env = { NODE_OPTIONS: '--require ./spy.cjs' };
  const { code, stdout, stderr } = await parley([command], { cwd, env, input: 'not JSON\n' }).exited;
  expect([code, JSON.parse(stdout).error.code]).toEqual([0, -32700]);
  expect(JSON.parse(stderr).filter((file) => file.includes('node_modules'))).toEqual([]);
});
