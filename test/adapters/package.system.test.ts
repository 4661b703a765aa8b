import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, Process, ROOT } from '../support/processes';

const run = (cwd, script) => new Process(process.execPath, ['-e', script], { cwd }).exited;

test('with no package beside it, each adapter loads, and names the peer that it misses', async () => {
  const cwd = folderWith();
  for (const name of ['package.json', 'dist/sdk', 'dist/domain']) {
    cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  }
  const script = `(async () => {
    const parley = { tools: { list: async () => ({ items: [] }) } };
    for (const name of ['ai-sdk', 'openai-agents', 'langchain'].map((name) => 'temporal-parley/' + name)) {
      for (const { parleyTools } of [require(name), await import(name)]) {
        console.log(await parleyTools(parley, { sessionId: 's', turnId: 't' }).then(() => 'ok', (error) => error.message));
      }
    }
  })()`;
  const twice = (line) => [line, line];
  expect((await run(cwd, script)).stdout.trim().split('\n')).toEqual(
    [
      'ok',
      expect.stringMatching(/npm install @openai\/agents$/),
      expect.stringMatching(/npm install @langchain\/core$/),
    ].flatMap(twice),
  );
});
