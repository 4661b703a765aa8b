import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { runAgent } from '../../src/activities/agents/run';
import { groupsStopped } from '../../src/activities/agents/group';
import { withModel } from '../support/model';
import { allEnd, context, directory, DIST, linesOf, until } from './support';

afterAll(groupsStopped);

const line = (message: object) => `echo '${JSON.stringify({ jsonrpc: '2.0', id: 1, ...message })}'`;
const ANSWER = line({ result: { text: 'Done' } });
const DONE = { kind: 'text', text: 'Done' };
const GRANDCHILD = 'sleep 50 & echo $! >> pids';
const failure = (error: object) => ({ kind: 'failed', error });

/** Runs a shell script as the child, and sees that it and every process that it noted in `pids` end. */
async function supervise(script: string, { cwd = directory(), ctx = {}, ...agent } = {}) {
  const result = await runAgent({ command: ['sh', '-c', `echo $$ >> pids; ${script}`], cwd, ...agent }, context(ctx));
  await allEnd(linesOf(cwd, 'pids'));
  return result;
}

const ECHO = `process.stdin.once('data', (line) => {
  const seen = { ...JSON.parse(line), env: process.env, cwd: process.cwd(), files: fs.readdirSync('.'), argv: process.argv };
  console.log(JSON.stringify({ jsonrpc: '2.0', id: seen.id, result: { text: JSON.stringify(seen) } }));
})`;
async function inspect(agent = {}, options = {}) {
  const result = await runAgent({ command: [process.execPath, '-e', ECHO, '$HOME; *'], ...agent }, context(), options);
  return JSON.parse(result.kind === 'text' && result.text);
}

test.concurrent('a child that answers and never exits has answered', async () => {
  expect(await supervise(`trap '' TERM; ${GRANDCHILD}; ${ANSWER}; wait`)).toEqual(DONE);
});

test.concurrent('a child that dies while a grandchild holds its stdout has crashed', async () => {
  const result = await supervise(`${GRANDCHILD}; echo Out of luck >&2; exit 3`);
  expect(result).toMatchObject({ ...failure({ kind: 'crashed', exit_code: 3 }), stderr: 'Out of luck' });
});

test.concurrent('a child that is killed has crashed, by that signal', async () => {
  expect(await supervise('kill -9 $$')).toMatchObject(failure({ kind: 'crashed', signal: 'SIGKILL' }));
});

test.concurrent('a child that never reads a long prompt can still answer', async () => {
  const ctx = { prompt: '\u0001'.repeat(256 * 1024) };
  expect(await supervise(`${ANSWER}; sleep 50`, { ctx })).toEqual(DONE);
  expect(await supervise(`exec 0<&-; ${ANSWER}`, { ctx })).toEqual(DONE);
});

test.concurrent(
  'an answer counts with a character split across writes, and with no newline before the exit',
  async () => {
    const script = String.raw`printf '{"jsonrpc":"2.0","id":1,"result":{"text":"\347\225'; sleep 0.2; printf '\214"}}'`;
    expect(await supervise(script)).toEqual({ kind: 'text', text: '界' });
  },
);

test.concurrent('output that is not the response is skipped, an answer with another id included', async () => {
  const noise = `head -n 1; echo Starting; echo '{"id":1,"level":30}'; ${line({ id: 2, result: { text: 'Other' } })}`;
  expect(await supervise(`${noise}; ${ANSWER}`)).toEqual(DONE);
  expect(await supervise(noise)).toMatchObject(failure({ kind: 'crashed', exit_code: 0 }));
});

test.concurrent('an error response keeps its code, and a malformed or oversized one breaks the protocol', async () => {
  const error = { code: -32000, message: 'No luck' };
  expect(await supervise(line({ error }))).toEqual(failure({ kind: 'agent_error', ...error }));
  expect(await supervise(line({ result: { text: 7 } }))).toMatchObject(failure({ kind: 'protocol' }));
  const endless = `printf '{"id":1,"result":{"text":"'; head -c 17000000 /dev/zero; sleep 50`;
  expect(await supervise(endless)).toMatchObject(failure({ kind: 'protocol' }));
});

test.concurrent('a child that ignores SIGTERM is killed at its timeout', async () => {
  const result = await supervise(`trap '' TERM; ${GRANDCHILD}; echo Thinking >&2; wait`, { timeoutS: 4 });
  expect(result).toMatchObject({ ...failure({ kind: 'timed_out' }), stderr: 'Thinking' });
});

test.concurrent('a child that floods without end is still stopped by an abort', async () => {
  const [cwd, aborter] = [directory(), new AbortController()];
  const result = supervise(`yes '{' & echo $! >> pids; wait`, { cwd, ctx: { signal: aborter.signal } });
  await until(() => linesOf(cwd, 'pids').length === 2);
  aborter.abort();
  expect(await result).toMatchObject(failure({ kind: 'worker_lost' }));
});

test.concurrent('a program or a directory that does not exist is a crash that names it', async () => {
  const missing = `${directory()}/missing`;
  for (const agent of [{ command: [missing] }, { command: ['true'], cwd: missing }]) {
    const error = { kind: 'crashed', message: expect.stringContaining(missing) };
    expect(await runAgent(agent, context())).toEqual(failure(error));
  }
});

test.concurrent('a child gets only the named variables, no tools, no shell, and a new directory', async () => {
  Object.assign(process.env, { PARLEY_TEST_NAMED: 'yes', PARLEY_TEST_OTHER: 'no' });
  const seen = await inspect({ model: 'm', env: ['PARLEY_TEST_NAMED', 'PARLEY_TEST_UNSET'] });
  const extra = Object.keys(seen.env).filter((name) => !/^(PATH|HOME|PARLEY_HOME|LANG.*|LC_.*|__CF_.*)$/.test(name));
  expect(extra).toEqual(['PARLEY_TEST_NAMED']);
  expect(seen.params).toEqual({ prompt: 'Go', model: 'm', tools: ['none'] });
  expect(seen).toMatchObject({ method: 'subagent/run', files: [], argv: [process.execPath, '$HOME; *'] });
  await until(() => !existsSync(seen.cwd));
});

test.concurrent('a run can narrow the tools of its agent, and never widen them', async () => {
  const toolsOf = async (tools?: string[]) => (await inspect({ tools: ['read', 'grep'] }, { tools })).params.tools;
  const granted = await Promise.all([undefined, ['grep', 'bash'], ['bash'], []].map(toolsOf));
  expect(granted).toEqual([['read', 'grep'], ['grep'], ['none'], ['none']]);
});

test.concurrent("a variable's value is hidden in stderr and in an error", async () => {
  process.env.PARLEY_TEST_KEY = 'sk-hunter2';
  const script = `echo "Key $PARLEY_TEST_KEY" >&2; sleep 0.2; ${line({ error: { code: 1, message: 'Bad sk-hunter2' } })}`;
  expect(await supervise(script, { env: ['PARLEY_TEST_KEY'] })).toMatchObject({
    error: { message: 'Bad [PARLEY_TEST_KEY]' },
    stderr: 'Key [PARLEY_TEST_KEY]',
  });
});

/** A process that does nothing but supervise one run, and prints the result. */
function supervisorProcess(agent: object, flags: string[] = []) {
  const script = `require(${JSON.stringify(`${DIST}/activities/agents/run.js`)})
    .runAgent(${JSON.stringify(agent)}, { prompt: 'Go', signal: new AbortController().signal })
    .then((result) => console.log(JSON.stringify(result)))`;
  const env = { PATH: process.env.PATH, PARLEY_HOME: directory() };
  return spawn(process.execPath, [...flags, '-e', script], { env, stdio: ['ignore', 'pipe', 'inherit'] });
}

test('floods on both streams, each larger than the heap, do not keep the answer from counting', async () => {
  const flood = 'head -c 150000000 /dev/zero';
  const script = `${flood} >&2; ${flood}; echo; yes | head -n 200000; ${ANSWER}`;
  const { stdout } = supervisorProcess({ command: ['sh', '-c', script] }, ['--max-old-space-size=96']);
  const result = JSON.parse(await text(stdout));
  expect(result).toMatchObject(DONE);
  expect(result.stderr).toHaveLength(4096);
});

test('when the supervisor is killed, our child, its commands and its directory all go', () => {
  const notes = directory();
  const command = `trap '' TERM HUP; sleep 50 & printf '%s\\n' $PWD $PPID $$ $! > ${notes}/seen; wait`;
  return withModel([[['bash', { command }]]], async ({ baseUrl }) => {
    const supervisor = supervisorProcess({ model: 'm', baseUrl, tools: ['bash'] });
    await until(() => linesOf(notes, 'seen').length === 4).finally(() => supervisor.kill('SIGKILL'));
    const [cwd, ...pids] = linesOf(notes, 'seen');
    await allEnd(pids);
    await until(() => !existsSync(cwd));
  });
});
