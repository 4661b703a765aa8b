import { spawn } from 'node:child_process';
import { withModel } from '../support/model';
import { withParley } from '../support/parley';
import { allEnd, directory, gatedAgent, linesOf, outcome, start, until } from './support';

const LOST = { status: 'failed', attempts: 1, error: { kind: 'worker_lost' } };

test.concurrent('kill -9 of the worker leaves no child, loses what had begun, and repeats only what is safe', () => {
  const notes = directory();
  const command = `sleep 55 & printf '%s\\n' $PPID $$ $! >> ${notes}/pids; wait`;
  return withModel([[['bash', { command }]]], ({ baseUrl, requests }) => {
    const { agent, started, release, entered } = gatedAgent();
    const agents = {
      model: { model: 'm', baseUrl, tools: ['bash'] },
      plain: agent,
      safe: { ...agent, retrySafe: true },
    };
    return withParley({ agents, maxSubagents: 2 }, { worker: false }, async (desk) => {
      const worker = spawn(process.execPath, [`${__dirname}/worker.js`, JSON.stringify(desk.config)], {
        env: { ...process.env, PARLEY_HOME: directory() },
        stdio: ['pipe', 'ignore', 'inherit'],
      });
      let runs, pids;
      try {
        runs = [await start(desk, 'model'), await start(desk, 'safe', { prompt: 'safe' })];
        await until(() => linesOf(notes, 'pids').length === 3);
        pids = [...linesOf(notes, 'pids'), ...(await started('safe'))];
        runs.push(await start(desk, 'plain', { prompt: 'queued' }));
        await until(async () => {
          const { raw } = await desk.temporal.workflow.getHandle(runs[2].workflow_id).describe();
          return raw.pendingActivities.length > 0;
        });
      } finally {
        worker.kill('SIGKILL');
      }
      await allEnd(pids);

      ['safe', 'queued'].forEach(release);
      await desk.startWorker();

      expect(await Promise.all(runs.map((run) => outcome(desk, run)))).toMatchObject([
        LOST,
        { status: 'succeeded', attempts: 2 },
        { status: 'succeeded', attempts: 1 },
      ]);
      expect(requests).toHaveLength(1);
      expect(entered().sort()).toEqual(['queued', 'safe', 'safe']);
    });
  });
});

test.concurrent('a worker whose time to drain is up ends its children, and reports them lost', () => {
  const { agent, started } = gatedAgent();
  return withParley({ agents: { agent } }, { worker: { shutdownGraceTime: 100 } }, async (desk) => {
    const run = await start(desk, 'agent');
    const pids = await started('Go');
    await desk.stopWorker();
    await allEnd(pids);
    await desk.startWorker();
    expect(await outcome(desk, run)).toMatchObject(LOST);
  });
});

test.concurrent('a run that lasts longer than the heartbeat timeout is not taken for lost', () => {
  const run = () => new Promise((resolve) => setTimeout(resolve, 12_000, 'At last'));
  return withParley({ agents: { slow: { run } } }, {}, async (desk) => {
    expect(await outcome(desk, await start(desk, 'slow'))).toMatchObject({ status: 'succeeded', text: 'At last' });
  });
});
