import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { trustDirectory } from '../../src/agent/trust';
import { converse, directory, linesOf } from './support';

const on = (command: string, matcher?: string, timeout?: number) => ({
  matcher,
  hooks: [{ type: 'command', command, timeout }],
});
const homeWith = (hooks: object) => directory({ 'hooks.json': { hooks } });
const write = (path: string) => ['write', { path, content: 'x' }];

test.concurrent('a hook that exits 2 blocks the tools it matches, and the model sees why', async () => {
  const home = homeWith({ PreToolUse: [on('cat > seen; echo No writing >&2; exit 2', 'bash|write|rea')] });
  const cwd = directory({ 'a.txt': 'text' });
  const run = await converse([[write('b.txt'), ['read', { path: 'a.txt' }]], 'ok'], {}, { home, cwd });
  expect(run.results).toEqual([expect.stringContaining('No writing'), 'text']);
  expect(existsSync(`${cwd}/b.txt`)).toBe(false);
  expect(JSON.parse(linesOf(cwd, 'seen')[0])).toEqual({
    event_type: 'PreToolUse',
    project_dir: cwd,
    tool_name: 'write',
    tool_input: { path: 'b.txt', content: 'x' },
  });
});

test.concurrent('a denial that is printed as JSON blocks too, and a matcher may be a list', async () => {
  const prints = (said: object, matcher: string) => on(`echo '${JSON.stringify(said)}'`, matcher);
  const home = homeWith({
    PreToolUse: [
      prints({ hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'Frozen' } }, 'bash, write'),
      prints({ decision: 'block', reason: 'Private' }, 'grep | find'),
      prints({ continue: true, hookSpecificOutput: { permissionDecision: 'allow' } }, 'read'),
    ],
  });
  const cwd = directory({ 'a.txt': 'text' });
  const calls = [write('b.txt'), ['grep', { pattern: 't' }], ['read', { path: 'a.txt' }]];
  const { results } = await converse([calls, 'ok'], {}, { home, cwd });
  expect(results).toEqual([
    expect.stringMatching(/blocked.*Frozen/),
    expect.stringMatching(/blocked.*Private/),
    'text',
  ]);
  expect(existsSync(`${cwd}/b.txt`)).toBe(false);
});

test.concurrent('hooks after a tool that exit with 1 or time out only warn', async () => {
  const home = homeWith({
    PostToolUse: [on('echo Oops >&2; exit 1'), on('sleep 50', '*', 0.2)],
    Typo: [],
    SessionStart: [{ hooks: [{ type: 'prompt', prompt: 'For another tool' }] }],
  });
  const run = await converse([[write('a.txt')], 'ok'], {}, { home });
  expect(run.results).toEqual(['Wrote 1 bytes to a.txt.']);
  expect(run.stderr).toMatch(
    /Typo hooks.*never run[^]*SessionStart hooks.*never run[^]*ended with 1: Oops[^]*timed out after 0.2 s/,
  );
});

test.concurrent.each([
  ['times out', on('sleep 50', '*', 0.2)],
  ['is not there', on('./no-such-guard')],
  ['is not a program', on('/dev/null')],
  ['cannot be started', on('true\0')],
  ['names a script that is not there', on(`'${process.execPath}' no-such-guard.js`)],
  ['crashes', on('echo Oops >&2; exit 1')],
  ['is killed', on('kill -9 $$')],
])('a hook before a tool that %s blocks the call', async (_fault, hook) => {
  const run = await converse([[write('a.txt')], 'ok'], {}, { home: homeWith({ PreToolUse: [hook] }) });
  expect(run.results).toEqual([expect.stringMatching(/A hook blocked this call: .*timed out or could not run/)]);
  expect(run.stderr).toMatch(/The call is blocked/);
});

test.concurrent('a hook after a tool sees its response and can only add text', async () => {
  const home = homeWith({ PostToolUse: [on('echo Lint failed >&2; exit 2'), on('cat > seen; echo Formatted')] });
  const cwd = directory();
  const run = await converse([[write('a.txt')], 'ok'], {}, { home, cwd });
  expect(run.results).toEqual(['Wrote 1 bytes to a.txt.\n\nLint failed\n\nFormatted']);
  expect(JSON.parse(linesOf(cwd, 'seen')[0]).tool_response).toBe('Wrote 1 bytes to a.txt.');
});

test.concurrent('a Stop hook that always blocks makes the model go on five times', async () => {
  const home = homeWith({ Stop: [on('echo Run the tests >&2; exit 2')] });
  const run = await converse(({ messages }) => `After ${messages.at(-1).content}`, {}, { home });
  expect(run.requests).toHaveLength(6);
  expect(run.result).toEqual({ text: 'After Run the tests' });
});

test.concurrent.each([
  ['is malformed', { PreToolUse: [on('exit 2'), { hooks: 'exit 2' }] }, /hooks\.json is malformed/],
  ['misspells an event', { pre_tool_use: [on('exit 2')] }, /no event\. The events are PreToolUse/],
  ['mistypes an event', { PreToolUs: [on('exit 2')] }, /"PreToolUs" is no event/],
  ['swaps two letters of an event', { PerToolUse: [on('exit 2')] }, /"PerToolUse" is no event/],
])('a file that %s fails the run before any tool is called', async (_how, hooks, reason) => {
  const cwd = directory();
  const run = await converse([[write('a.txt')], 'ok'], {}, { home: homeWith(hooks), cwd });
  expect(run.error.message).toMatch(reason);
  expect(readdirSync(cwd)).toEqual([]);
});

test.concurrent.each(['{ not json', '{"hooks": {"Stop": "exit 2"}}'])(
  'a malformed file that holds no guard only warns: %s',
  async (text) => {
    const run = await converse([[write('a.txt')], 'ok'], {}, { home: directory({ 'hooks.json': text }) });
    expect(run.results).toEqual(['Wrote 1 bytes to a.txt.']);
    expect(run.stderr).toMatch(/hooks\.json are off.*malformed/);
  },
);

test("a project's hooks run only under a trusted directory", async () => {
  const home = (process.env.PARLEY_HOME = directory());
  const hooks = { hooks: { Stop: [on('echo ran >> log')] } };
  const top = directory({ 'work/app/.parley/hooks.json': hooks, 'work-too/.parley/hooks.json': hooks });
  symlinkSync(`${top}/work`, `${top}/link`);
  const runsIn = async (dir: string) => {
    const { stderr } = await converse(['ok'], {}, { home, cwd: `${top}/${dir}` });
    return [linesOf(top, dir, 'log'), stderr.includes('parley trust')];
  };

  expect(await runsIn('work/app')).toEqual([[], true]);
  expect(await trustDirectory(`${top}/link`)).toBe(`${top}/work`);
  await trustDirectory(`${top}/work`);
  expect(linesOf(home, 'trusted')).toEqual([`${top}/work`]);
  expect(await runsIn('work/app')).toEqual([['ran'], false]);
  expect(await runsIn('work-too')).toEqual([[], true]);
  await expect(trustDirectory(`${top}/missing`)).rejects.toThrow('not a directory');
});
