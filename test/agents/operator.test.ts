import { eventually, operator, sharedParley, unique } from '../support/parley';
import { allEnd, gatedAgent, outcome, start } from './support';

const { agent, started, release, entered } = gatedAgent();
// With no cache, every workflow task replays the whole history. The SDK then stalls local activities unless it takes
// one task at a time.
const desk = sharedParley(
  { maxSubagents: 8, unknownNameWaitS: 1, agents: { gated: agent, safe: { ...agent, retrySafe: true } } },
  { worker: { maxCachedWorkflows: 0, maxConcurrentWorkflowTaskExecutions: 1 } },
);
const entriesOf = (prompt: string) => entered().filter((name) => name === prompt).length;

async function running(name = 'gated') {
  const prompt = unique();
  const run = await start(desk, name, { prompt });
  return { run, prompt, pids: await started(prompt), cli: operator(run.workflow_id) };
}

test.concurrent('the temporal command alone starts a run, reads it and gets its answer', async () => {
  const [prompt, cli] = [unique(), operator(unique('by hand'))];
  await cli.start('parleySubagent', desk.taskQueue, { session_id: 7, agent: 'gated', prompt });
  await started(prompt);
  await cli.signal('cancel', 'malformed');
  expect(await cli.state()).toMatchObject({ status: 'running', session_id: '7' });
  release(prompt);
  const result = await cli.result();
  expect(result).toMatchObject({ status: 'succeeded', text: prompt });
  expect(await outcome(desk, result)).toEqual(result);
});

test.concurrent('a run started by hand for an agent that the worker lacks fails, and says so', async () => {
  const cli = operator(unique());
  await cli.start('parleySubagent', desk.taskQueue, { session_id: 's', agent: 'nobody', prompt: 'Go' });
  expect((await cli.result()).error).toEqual({ kind: 'agent_error', message: expect.stringContaining('"nobody"') });
});

test.concurrent.each([
  ['the cancel signal', (cli) => cli.signal('cancel')],
  ['Cancel', (cli) => cli.cancel()],
  ['Terminate', (cli) => cli.terminate()],
])('after %s, the child dies and the run reads as cancelled, in lists too', async (_what, act) => {
  const { run, pids, cli } = await running();
  await act(cli);
  expect(await outcome(desk, run)).toMatchObject({ status: 'cancelled' });
  await allEnd(pids);
  await eventually(async () => {
    const { items } = await desk.parley.subagents.list({ session_id: run.session_id, status: 'cancelled' });
    expect(items).toMatchObject([{ id: run.id }]);
  });
});

test.concurrent.each([
  ['gated', 'FirstWorkflowTask'],
  ['safe', 'FirstWorkflowTask'],
  ['safe', 'LastWorkflowTask'],
])('a Reset in mid-run of the %s agent to its %s kills the child and starts no other', async (name, type) => {
  const { run, prompt, pids, cli } = await running(name);
  // A later workflow task to reset to, with the activity still open.
  await cli.signal('cancel', 'malformed');
  await cli.state();
  await cli.reset('--type', type);
  await allEnd(pids);
  expect(await cli.result()).toMatchObject({ id: run.id, status: 'failed', error: { kind: 'worker_lost' } });
  expect(await outcome(desk, run)).toMatchObject({ status: 'failed' });
  expect(entriesOf(prompt)).toBe(1);
});

test.concurrent('a Reset of a finished run keeps an answer from before its point, and never runs again', async () => {
  const { prompt, cli } = await running('safe');
  release(prompt);
  const done = await cli.result();
  await cli.reset('--type', 'LastWorkflowTask');
  expect(await cli.result()).toEqual(done);
  await cli.reset();
  expect((await cli.result()).error.message).toContain('reset');
  expect(entriesOf(prompt)).toBe(1);
});
