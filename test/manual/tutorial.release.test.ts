import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/parley';
import { folderWith, Process, ROOT, startDev } from '../support/processes';
import { restClient } from '../support/rest';
import { isLastRelease, sample, samplesOf, shell } from './pages';

jest.setTimeout(240_000);

const PAGE = 'docs/tutorial.md';

/** The project before Parley is started. The package's own test does a real install. */
function project() {
  const folder = folderWith({ 'parley.config.ts': sample(PAGE, 'ts', 'export default') });
  // The last release's refund is an action of the configuration, and today's is a guarded tool.
  if (!isLastRelease) writeFileSync(join(folder, 'tools.ts'), sample(PAGE, 'ts', 'export const myTools'));
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/temporal-parley'));
  for (const name of ['zod', '.bin/jiti'])
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  return folder;
}

test('the tutorial runs as written: the agent is killed on the way, and the shop pays once', async () => {
  const [install, dev, runAgent, answer, confirm, approve, ...others] = samplesOf(PAGE, 'sh');
  expect([install, dev, others]).toEqual([expect.stringContaining('npm install'), 'npx parley dev\n', []]);
  const cwd = project();
  const desk = await startDev([], { cwd });
  writeFileSync(join(cwd, 'agent.mts'), sample(PAGE, 'ts', 'parleyTools').replace('http://127.0.0.1:7470', desk.url));
  const startAgent = () => new Process('bash', ['-c', runAgent], { cwd });
  const run = (script) => shell(desk, `cd "$PROJECT"\n${script}`, { PROJECT: cwd });

  const first = startAgent();
  await first.printed(/Waiting: pending/);
  expect(await run(answer)).toContain('"decision":"answer"');
  await first.printed(/Waiting: awaiting_confirmation/);
  await first.kill();

  const second = startAgent();
  await second.printed(/Waiting: awaiting_confirmation/);
  expect(await run(confirm)).toContain('"decision":"confirm"');
  // Lists come from the journal, which follows a change within a moment.
  await eventually(async () => expect((await restClient(desk.url).get('/v1/actions?awaiting=mia')).body.total).toBe(1));
  expect(existsSync(join(cwd, 'payments.txt'))).toBe(false);
  expect(await run(approve)).toMatch(/"status":"succeeded".*A-1001 300\n$/s);
  expect((await second.exited).stdout).toBe(
    'Waiting: awaiting_confirmation\nsucceeded: 300 is on its way back to you.\n',
  );
  expect((await startAgent().exited).stdout).toBe('succeeded: 300 is on its way back to you.\n');
  expect(readFileSync(join(cwd, 'payments.txt'), 'utf8')).toBe('A-1001 300\n');
});
