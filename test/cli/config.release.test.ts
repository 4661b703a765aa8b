import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, Process, ROOT } from '../support/processes';

const LOAD = `require(${JSON.stringify(join(ROOT, 'dist/cli/config.js'))}).loadConfig({}).then(
  ({ config }) => console.log(config.taskQueue), (error) => console.log(error.message))`;

/** The task queue that the one file in `files` configures, or the error. */
async function load(files) {
  const cwd = folderWith(files);
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  return (await new Process(process.execPath, ['-e', LOAD], { cwd }).exited).stdout.trim();
}

test.concurrent.each([
  ['parley.config.ts', "import Database from 'libsql'; export default { taskQueue: typeof Database as string };"],
  ['parley.config.mjs', "import Database from 'libsql'; export default { taskQueue: typeof Database };"],
  ['parley.config.js', "module.exports = { taskQueue: typeof require('libsql') };"],
])('%s is read, with its imports of CommonJS: %s', async (name, text) => {
  expect(await load({ [name]: text })).toBe('function');
});

test.concurrent.each([
  ['parley.config.ts', "export const config = { taskQueue: 'q' as string };"],
  ['parley.config.mjs', "export const taskQueue = 'q';"],
  ['parley.config.ts', ''],
])('%s with no default export is refused: %s', async (name, text) => {
  expect(await load({ [name]: text })).toContain('exports no configuration');
});
